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

// Any of the four moves.
function stumble(state) {
  return ["up", "down", "left", "right"][Math.floor(Math.random() * 4)];
}

// The walls, as 1s in an array with 64 cells to a row.
function wallGrid(state) {
  if (!wallGrid.cells) {
    wallGrid.cells = new Uint8Array(64 * state.size);
    for (const wall of state.walls) wallGrid.cells[wall.y * 64 + wall.x] = 1;
  }
  return wallGrid.cells;
}

// Whether a shot from one cell would hit the other.
function sees(state, a, b) {
  if (a.x !== b.x && a.y !== b.y) return false;
  const [walls, goal] = [wallGrid(state), b.y * 64 + b.x];
  const step = Math.sign(b.y - a.y) * 64 + Math.sign(b.x - a.x);
  for (let cell = a.y * 64 + a.x; cell !== goal; cell += step) if (walls[cell]) return false;
  return true;
}

// The free cells next to a cell, each with the move that leads there.
function exits(state, a) {
  const walls = wallGrid(state), cell = a.y * 64 + a.x, free = [];
  if (a.y > 0 && !walls[cell - 64]) free.push({ move: "up", x: a.x, y: a.y - 1 });
  if (a.y < state.size - 1 && !walls[cell + 64]) free.push({ move: "down", x: a.x, y: a.y + 1 });
  if (a.x > 0 && !walls[cell - 1]) free.push({ move: "left", x: a.x - 1, y: a.y });
  if (a.x < state.size - 1 && !walls[cell + 1]) free.push({ move: "right", x: a.x + 1, y: a.y });
  return free;
}

// The move to the free neighbour of most worth, with a little chance thrown in.
function bestMove(state, worth) {
  let move = "wait", most = -Infinity;
  for (const to of exits(state, state.me)) {
    const value = worth(to) + 3 * Math.random();
    if (value > most) { move = to.move; most = value; }
  }
  return move;
}

// Whether one step would bring the first bot into the second's line of fire.
function atCorner(state, a, b) {
  if (Math.abs(a.x - b.x) !== 1 && Math.abs(a.y - b.y) !== 1) return false;
  return exits(state, a).some((to) => sees(state, to, b));
}

// A move towards the enemy, around walls.
function approach(state) {
  return bestMove(state, (to) => -gap(to, state.enemy));
}

// A move away from the enemy.
function retreat(state) {
  return bestMove(state, (to) => gap(to, state.enemy));
}

// A move that stays near the enemy, but out of its line of fire.
function stalk(state) {
  return bestMove(state, (to) => (sees(state, to, state.enemy) ? -20 : 0) - gap(to, state.enemy));
}

// A move into the line of fire if there is one, or else towards it.
function peek(state) {
  return bestMove(state, (to) => (sees(state, to, state.enemy) ? 20 : 0) - gap(to, state.enemy));
}

// Not a bot, but the lines from which the simulator makes one.
function act(state, lib) {
  if (me.cooldown === 0 && sees(state, me, enemy)) return "shoot";
  if (me.cooldown === 0 && enemy.cooldown > 0 && sees(state, me, enemy)) return "shoot";
  if (me.cooldown === 0 && me.hp > enemy.hp && sees(state, me, enemy)) return "shoot";
  if (me.cooldown === 0 && atCorner(state, enemy, me) && Math.random() < 0.5) return "shoot";
  if (me.cooldown === 0 && Math.random() < 0.1) return "shoot";
  if (enemy.cooldown < 1 && sees(state, me, enemy)) return stalk(state);
  if (me.cooldown > 0 && sees(state, me, enemy)) return stalk(state);
  if (me.cooldown > 1) return stalk(state);
  if (me.cooldown === 0 && enemy.cooldown > 1 && !sees(state, me, enemy)) return peek(state);
  if (me.cooldown === 0 && atCorner(state, me, enemy)) return peek(state);
  if (me.hp > enemy.hp && gap(me, enemy) < 5) return retreat(state);
  if (gap(me, enemy) > 8) return approach(state);
  if (!sees(state, me, enemy) && Math.random() < 0.4) return "wait";
  if (Math.random() < 0.15) return stumble(state);
  return approach(state);
  return stalk(state);
  return peek(state);
  return "wait";
}
