// Finds paths, uses cover and times both cooldowns. Learns the enemy's habits.

// On each tick it takes the action that is worth most against what the enemy is likely to do.
const ACTIONS = ["up", "down", "left", "right", "shoot", "wait"];
const [SHOOT, WAIT] = [4, 5];
let size, neighbours, rowOf, columnOf, reloadTicks = 5, previous = null;

// Numbers each unbroken stretch of row and column: two cells see each other if they share one.
function survey(state) {
  size = state.size;
  const wall = new Uint8Array(size * size);
  for (const { x, y } of state.walls) wall[y * size + x] = 1;
  [neighbours, rowOf, columnOf] = [[], [], []];
  for (let cell = 0; cell < size * size; cell++) {
    const x = cell % size;
    const up = cell >= size && !wall[cell - size] ? cell - size : cell;
    const down = cell < size * (size - 1) && !wall[cell + size] ? cell + size : cell;
    const left = x > 0 && !wall[cell - 1] ? cell - 1 : cell;
    const right = x < size - 1 && !wall[cell + 1] ? cell + 1 : cell;
    neighbours.push([up, down, left, right, cell, cell]);
    rowOf.push(left === cell ? cell : rowOf[left]);
    columnOf.push(up === cell ? cell : columnOf[up]);
  }
}

const sees = (a, b) => rowOf[a] === rowOf[b] || columnOf[a] === columnOf[b];
const canHide = (cell, from) => neighbours[cell].some((next) => !sees(next, from));

// Steps from `from` to each cell, plus one, searched only until `to` is reached.
function distances(from, to) {
  const steps = new Int16Array(size * size);
  const queue = [from];
  steps[from] = 1;
  for (let i = 0; !steps[to]; i++) {
    const here = queue[i];
    for (let move = 0; move < 4; move++) {
      const next = neighbours[here][move];
      if (steps[next]) continue;
      steps[next] = steps[here] + 1;
      queue.push(next);
    }
  }
  return steps;
}

// The enemy's habits: for each kind of situation, how often it did each kind of thing.
const habits = {};
function habitsIn(me, enemy) {
  const near = neighbours[enemy.cell].some((next) => sees(next, me.cell)) ||
    neighbours[me.cell].some((next) => sees(next, enemy.cell));
  const place = sees(me.cell, enemy.cell) ? "seen" : near ? "near" : "far";
  const situation = `${place} ${enemy.cooldown === 0} ${me.cooldown === 0}`;
  const shoot = enemy.cooldown > 0 ? 0 : { seen: 1, near: 0.2, far: 0.05 }[place];
  return (habits[situation] ??= { shoot, stay: 0.15, show: 0.5, hide: 0.3 });
}

const kindOfStep = (from, to, watcher) =>
  to === from ? "stay" : sees(to, watcher) ? "show" : "hide";

function learn(enemy) {
  const fired = enemy.cooldown > previous.enemy.cooldown;
  if (fired) reloadTicks = enemy.cooldown;
  const kind = fired ? "shoot" : kindOfStep(previous.enemy.cell, enemy.cell, previous.me.cell);
  habitsIn(previous.me, previous.enemy)[kind] += 1;
}

function forecast(me, enemy) {
  const counts = habitsIn(me, enemy);
  const kinds = neighbours[enemy.cell].map((to) => kindOfStep(enemy.cell, to, me.cell));
  kinds[SHOOT] = "shoot";
  return kinds.map((kind) => counts[kind] / kinds.filter((other) => other === kind).length);
}

// What a position promises to the bot on `cell`, in hit points, if the two can see each other.
function threat(cell, cooldown, target) {
  if (cooldown > 1) return 0;
  return (canHide(target, cell) ? 0.3 : 0.9) / (1 + 2 * cooldown);
}

function worth(me, mine, enemy, theirs) {
  let here = neighbours[me.cell][mine];
  let there = neighbours[enemy.cell][theirs];
  if (here === enemy.cell) here = me.cell;
  if (there === me.cell) there = enemy.cell;
  if (here === there) [here, there] = [me.cell, enemy.cell];
  const myCooldown = mine === SHOOT ? reloadTicks : Math.max(me.cooldown - 1, 0);
  const theirCooldown = theirs === SHOOT ? reloadTicks : Math.max(enemy.cooldown - 1, 0);
  const readiness = 0.02 * (theirCooldown - myCooldown);
  if (!sees(here, there)) return readiness;
  // Trading hits suits only the bot that is ahead.
  const pain = me.hp > enemy.hp ? 0.9 : 1.4;
  // A threat that is never carried out is worth little.
  const dithering = me.cooldown === 0 && sees(me.cell, enemy.cell);
  const dealt = (mine === SHOOT) + threat(here, myCooldown, there) * (dithering ? 0.3 : 1);
  const taken = (theirs === SHOOT) + 0.6 * threat(there, theirCooldown, here);
  return readiness + dealt - pain * taken;
}

function act(state, lib) {
  if (!neighbours) survey(state);
  const placed = (bot) => ({ ...bot, cell: bot.y * size + bot.x });
  const [me, enemy] = [placed(state.me), placed(state.enemy)];
  if (previous) learn(enemy);
  previous = { me, enemy };

  const chances = forecast(me, enemy);
  const total = chances.reduce((sum, chance) => sum + chance);
  const steps = distances(enemy.cell, me.cell);
  let best = WAIT, bestValue = -Infinity;
  for (let mine = 0; mine < ACTIONS.length; mine++) {
    const to = neighbours[me.cell][mine];
    const blocked = mine < SHOOT && (to === me.cell || to === enemy.cell);
    if (blocked || (mine === SHOOT && me.cooldown > 0)) continue;
    const closer = steps[to] > 0 && steps[to] < steps[me.cell];
    // A little noise keeps it from being read, and breaks stand-offs.
    let value = (closer && me.cooldown < 3 ? 0.06 : 0) + 0.05 * Math.random();
    chances.forEach((chance, theirs) => {
      if (chance) value += (chance / total) * worth(me, mine, enemy, theirs);
    });
    if (value > bestValue) [best, bestValue] = [mine, value];
  }
  return ACTIONS[best];
}
