// Takes the shortest path to the enemy, and fires as soon as it sees it. Never hides.
let open = null;

// Cells are numbered on a board with a closed border, so that a step is one addition.
const cellOf = ({ x, y }, size) => (y + 1) * (size + 2) + x + 1;

function openCells({ size, walls }) {
  const cells = new Uint8Array((size + 2) ** 2);
  for (let y = 0; y < size; y++) {
    const first = cellOf({ x: 0, y }, size);
    cells.fill(1, first, first + size);
  }
  for (const wall of walls) cells[cellOf(wall, size)] = 0;
  return cells;
}

function sees(here, there, steps) {
  return steps.some((step) => {
    let cell = here;
    while (open[cell] && cell !== there) cell += step;
    return cell === there;
  });
}

// Searches breadth first from `there`, and gives the index of the first step from `here`.
function firstStep(here, there, steps) {
  const unseen = open.slice();
  const queue = [there];
  for (let i = 0; ; i++) {
    for (let way = 0; way < 4; way++) {
      const cell = queue[i] - steps[way];
      if (cell === here) return way;
      if (unseen[cell]) queue.push(cell);
      unseen[cell] = 0;
    }
  }
}

function act(state, lib) {
  const { me, enemy, size } = state;
  open ??= openCells(state);
  const [here, there] = [cellOf(me, size), cellOf(enemy, size)];
  const steps = [-(size + 2), size + 2, -1, 1];
  if (sees(here, there, steps)) return me.cooldown === 0 ? "shoot" : "wait";
  return ["up", "down", "left", "right"][firstStep(here, there, steps)];
}
