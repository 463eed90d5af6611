// Never moves. Fires at an enemy in plain sight, but is sometimes slow to notice it.
function canSee(me, enemy, walls) {
  if (me.x !== enemy.x && me.y !== enemy.y) return false;
  const between = (value, a, b) => (value - a) * (value - b) <= 0;
  return !walls.some((wall) => between(wall.x, me.x, enemy.x) && between(wall.y, me.y, enemy.y));
}

function act(state, lib) {
  const { me, enemy, walls } = state;
  const alert = Math.random() < 0.5;
  return me.cooldown === 0 && alert && canSee(me, enemy, walls) ? "shoot" : "wait";
}
