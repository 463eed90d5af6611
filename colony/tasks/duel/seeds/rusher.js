// The number of steps between two cells, walls aside.
function gap(a, b) {
  return Math.abs(a.x - b.x) + Math.abs(a.y - b.y);
}

// A move straight at the enemy, walls or not.
function rush(state) {
  const [dx, dy] = [state.enemy.x - state.me.x, state.enemy.y - state.me.y];
  if (dx !== 0 && (dy === 0 || Math.random() < 0.5)) return dx > 0 ? "right" : "left";
  return dy > 0 ? "down" : "up";
}

function act(state, lib) {
  const { me, enemy } = state;
  if (me.cooldown === 0 && gap(me, enemy) < 6) return "shoot";
  return rush(state);
}
