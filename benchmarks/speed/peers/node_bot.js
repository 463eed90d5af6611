// One bot in one Node process. The first line of input is the setup; each later one is a tick.
const fs = require("node:fs");
const vm = require("node:vm");

const buffer = Buffer.alloc(1 << 16);
function readLine() {
  let line = "";
  while (!line.endsWith("\n")) {
    const length = fs.readSync(0, buffer);
    if (length === 0) process.exit(0);
    line += buffer.toString("utf8", 0, length);
  }
  return JSON.parse(line);
}

let { source, size, walls, seed } = readLine();
walls = walls.map(([x, y]) => ({ x, y }));
// The arena's generator, so that both sides play the same games.
Math.random = () => {
  seed = (seed + 0x6d2b79f5) | 0;
  let t = Math.imul(seed ^ (seed >>> 15), seed | 1);
  t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
  return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
};
const act = vm.runInThisContext(`${source}\n;act`);
const fighter = ([x, y, hp, cooldown]) => ({ x, y, hp, cooldown });
fs.writeSync(1, "ready\n");
for (;;) {
  const [tick, me, enemy] = readLine();
  const state = { tick, size, me: fighter(me), enemy: fighter(enemy), walls: walls.slice() };
  fs.writeSync(1, `${act(state, {})}\n`);
}
