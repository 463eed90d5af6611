// Walks and shoots at random.
const MOVES = ["up", "down", "left", "right"];
let heading = null;

function act(state, lib) {
  if (Math.random() < 0.05) return "shoot";
  if (!heading || Math.random() < 0.35) heading = MOVES[Math.floor(Math.random() * MOVES.length)];
  return heading;
}
