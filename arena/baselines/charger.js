// Runs straight at the enemy, and fires when they nearly line up, walls or not.
const MOVES = ["up", "down", "left", "right"];
let previous = null;
let detour = { move: "wait", until: 0 };

function act(state, lib) {
  const { me, enemy, tick } = state;
  const dx = enemy.x - me.x;
  const dy = enemy.y - me.y;
  if (Math.min(Math.abs(dx), Math.abs(dy)) <= 1 && me.cooldown === 0) return "shoot";

  const stuck = previous && previous.x === me.x && previous.y === me.y;
  previous = me;
  if (stuck) detour = { move: MOVES[Math.floor(Math.random() * 4)], until: tick + 3 };
  if (tick < detour.until) return detour.move;

  if (Math.random() * (Math.abs(dx) + Math.abs(dy)) < Math.abs(dx)) {
    return dx > 0 ? "right" : "left";
  }
  return dy > 0 ? "down" : "up";
}
