function act(state, lib) {
  const { me, enemy } = state;
  if (me.cooldown === 0 && (me.x === enemy.x || me.y === enemy.y)) return "shoot";
  return "wait";
}
