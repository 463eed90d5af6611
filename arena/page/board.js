// Draws the board. Time is in ticks: frame n is what the bots saw on tick n, and the moves of
// that tick play out between n and n + 1.
const { replay, frames: packedFrames } = JSON.parse(document.getElementById("data").textContent);
const { rules, result } = replay;
const frames = packedFrames.map((pair) =>
  pair.map(([x, y, hp, cooldown, shots, hits]) => ({ x, y, hp, cooldown, shots, hits })),
);
const SEATS = [0, 1];
const TRAIL_TICKS = 10;
const wallKeys = new Set(replay.board.walls.map(String));
const isWall = (x, y) => wallKeys.has(`${x},${y}`);
const isOpen = (x, y) => Math.min(x, y) >= 0 && Math.max(x, y) < rules.size && !isWall(x, y);
const rose = (frame, seat, count) =>
  frame > 0 && frames[frame][seat][count] > frames[frame - 1][seat][count];
const charge = ({ cooldown }) => 1 - cooldown / Math.max(rules.cooldown, 1);

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function shape(parent, tag, attributes) {
  return parent.appendChild(set(document.createElementNS(parent.namespaceURI, tag), attributes));
}

// A rounded square for each wall, stretched to meet its neighbours.
function wallOutline([x, y]) {
  const box = (width, height) => `M${x - 0.32} ${y - 0.32}h${width}v${height}h${-width}z`;
  const [right, below] = [isWall(x + 1, y), isWall(x, y + 1)];
  if (right && below && isWall(x + 1, y + 1)) return box(1.64, 1.64);
  return box(right ? 1.64 : 0.64, 0.64) + (below ? box(0.64, 1.64) : "");
}

// The row and the column that a cell commands, as far as the walls.
function cross({ x, y }) {
  const reach = (dx, dy) => {
    let steps = 0;
    while (isOpen(x + (steps + 1) * dx, y + (steps + 1) * dy)) steps++;
    return steps + 0.43;
  };
  const row = `M${x - reach(-1, 0)} ${y}H${x + reach(1, 0)}`;
  return `${row}M${x} ${y - reach(0, -1)}V${y + reach(0, 1)}`;
}

// Shifted so that whole numbers are the middles of cells.
const field = shape(document.getElementById("board"), "g", { transform: "translate(.5 .5)" });
const gridLine = (_, i) => `M${i + 0.5} -1V${rules.size}M-1 ${i + 0.5}H${rules.size}`;
shape(field, "path", { class: "grid", d: Array.from({ length: rules.size }, gridLine).join("") });
shape(field, "path", { class: "walls", d: replay.board.walls.map(wallOutline).join("") });

const [ground, air] = [shape(field, "g", {}), shape(field, "g", {})];
const sprites = SEATS.map((seat) => {
  const layer = shape(ground, "g", { class: `seat-${seat}` });
  const piece = shape(air, "g", { class: `piece seat-${seat}` });
  // The seats differ in shape as well as in colour.
  const rx = seat === 0 ? 0.32 : 0.14;
  shape(piece, "rect", { class: "body", x: -0.32, y: -0.32, width: 0.64, height: 0.64, rx });
  return {
    piece,
    sight: shape(layer, "path", { class: "sight" }),
    trail: shape(layer, "polyline", { class: "trail" }),
    beam: shape(layer, "path", { class: "beam" }),
    burst: shape(layer, "circle", { class: "burst" }),
    reload: shape(piece, "circle", { class: "reload", r: 0.48, pathLength: 1 }),
    hp: shape(piece, "text", { y: 0.16 }),
  };
});

// A shot is brightest on the frame that it leads to, and fades until the next.
function drawShot(seat, time) {
  const frame = Math.floor(time);
  const age = time - frame;
  const [me, enemy] = [frames[frame][seat], frames[frame][1 - seat]];
  const hit = rose(frame, seat, "hits");
  const { beam, burst } = sprites[seat];
  const d = hit ? `M${me.x} ${me.y}L${enemy.x} ${enemy.y}` : cross(me);
  set(beam, { d: rose(frame, seat, "shots") ? d : "", opacity: 1 - age * age });
  beam.classList.toggle("hit", hit);
  set(burst, { cx: enemy.x, cy: enemy.y, r: hit ? 0.72 + age : 0, opacity: 1 - age });
}

function drawBot(seat, time) {
  const frame = Math.floor(time);
  const [now, next] = [frames[frame][seat], frames[Math.ceil(time)][seat]];
  const [x, y] = ["x", "y"].map((axis) => now[axis] + (next[axis] - now[axis]) * (time - frame));
  const { piece, sight, trail, reload, hp } = sprites[seat];
  const past = frames.slice(Math.max(0, frame - TRAIL_TICKS), frame + 1);
  set(piece, { transform: `translate(${x} ${y})` });
  set(trail, { points: `${past.map((pair) => [pair[seat].x, pair[seat].y]).join(" ")} ${x},${y}` });
  set(sight, { d: cross(frames[Math.round(time)][seat]), opacity: now.cooldown ? 0.03 : 0.1 });
  set(reload, { "stroke-dasharray": now.cooldown ? `${charge(now)} 2` : "none" });
  hp.textContent = now.hp;
  piece.classList.toggle("down", now.hp === 0);
  piece.classList.toggle("struck", replay.faults[seat].some((fault) => frameOf(fault) === frame));
}

// The first frame on which a fault has happened.
const frameOf = (fault) => (fault.kind === "load" ? 0 : fault.tick + 1);

function drawBoard(time) {
  for (const seat of SEATS) {
    drawBot(seat, time);
    drawShot(seat, time);
  }
}
