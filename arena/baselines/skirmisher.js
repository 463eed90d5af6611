// Hit and run: draws the enemy's shot, answers it, and hides while it reloads.
const STEPS = [["up", 0, -1], ["down", 0, 1], ["left", -1, 0], ["right", 1, 0]];
let walls = null;

function sees(a, b) {
  if (a.x !== b.x && a.y !== b.y) return false;
  const [dx, dy] = [Math.sign(b.x - a.x), Math.sign(b.y - a.y)];
  for (let x = a.x, y = a.y; x !== b.x || y !== b.y; x += dx, y += dy) {
    if (walls.has(y * 100 + x)) return false;
  }
  return true;
}

function stepsFrom({ x, y }, size) {
  return STEPS.map(([move, dx, dy]) => ({ move, x: x + dx, y: y + dy })).filter(
    ({ x, y }) => Math.min(x, y) >= 0 && Math.max(x, y) < size && !walls.has(y * 100 + x),
  );
}

const anyOf = (steps) => steps[Math.floor(Math.random() * steps.length)].move;

function act(state, lib) {
  const { me, enemy, size } = state;
  walls ??= new Set(state.walls.map((wall) => wall.y * 100 + wall.x));
  const steps = stepsFrom(me, size);
  const hidden = steps.filter((to) => !sees(to, enemy));
  const exposed = steps.filter((to) => sees(to, enemy));

  if (sees(me, enemy)) {
    if (me.cooldown === 0 && (enemy.cooldown > 0 || me.hp > enemy.hp)) return "shoot";
    return hidden.length ? anyOf(hidden) : "shoot";
  }
  if (me.cooldown === 0 && exposed.length) {
    // Showing itself draws the enemy's shot; a shot of its own catches an enemy stepping out.
    return enemy.cooldown === 0 && Math.random() < 0.4 ? "shoot" : anyOf(exposed);
  }
  if (!hidden.length) return "wait";
  if (Math.random() < 0.25) return anyOf(hidden);
  const gap = (to) => Math.hypot(to.x - enemy.x, to.y - enemy.y);
  return hidden.reduce((best, to) => (gap(to) < gap(best) ? to : best)).move;
}
