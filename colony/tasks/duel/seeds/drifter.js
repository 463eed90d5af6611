// Any of the four moves.
function stumble(state) {
  return ["up", "down", "left", "right"][Math.floor(Math.random() * 4)];
}

function act(state, lib) {
  const { me, enemy } = state;
  if (me.cooldown === 0 && Math.random() < 0.1) return "shoot";
  return stumble(state);
}
