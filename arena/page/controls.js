// The cards, the list of events and the transport. Follows board.js in one script.
const find = (selector) => document.querySelector(selector);
const ACTIONS = { u: "↑ up", d: "↓ down", l: "← left", r: "→ right", s: "shoot", w: "wait" };

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function eventsOf(seat) {
  const hits = [...frames.keys()]
    .filter((frame) => rose(frame, seat, "hits"))
    .map((frame) => {
      const { hp } = frames[frame][1 - seat];
      const text = hp ? `hits, leaving ${hp}` : "lands the knockout";
      return { seat, frame, kind: "hit", text };
    });
  const faults = replay.faults[seat].map((fault) => {
    const what = fault.kind === "load" ? "does not load" : "takes a strike";
    const where = fault.line ? ` (at or after line ${fault.line})` : "";
    const text = `${what}: ${fault.message}${where}`;
    return { seat, frame: frameOf(fault), kind: "fault", text };
  });
  return [...hits, ...faults];
}

const events = SEATS.flatMap(eventsOf).sort((a, b) => a.frame - b.frame);
for (const event of events) {
  const className = `seat-${event.seat} ${event.kind}`;
  event.row = add(add(find("#events"), "li"), "button", { className });
  event.row.onclick = () => seek(event.frame);
  add(event.row, "b", { textContent: event.frame });
  const sentence = add(event.row, "span");
  add(sentence, "bdi", { textContent: result.bots[event.seat].name });
  sentence.append(` ${event.text}`);
  const mark = add(find("#marks"), "i", { className });
  mark.style.left = `${(100 * event.frame) / Math.max(result.ticks, 1)}%`;
}

// The verdict goes where it hides neither bot.
const isClear = (height) =>
  frames.at(-1).every(({ y }) => Math.abs((y + 0.5) / rules.size - height) > 0.15);
find("#verdict").style.top = `${100 * [0.5, 0.12, 0.88].find(isClear)}%`;

function drawCard(seat, frame) {
  const part = (name) => find(`#bot-${seat} ${name}`);
  const bot = frames[frame][seat];
  const strikes = replay.faults[seat].filter((f) => f.kind !== "load" && frameOf(f) <= frame);
  [...part(".hp").children].forEach((pip, i) => pip.classList.toggle("lost", i >= bot.hp));
  part(".hp").ariaLabel = `${bot.hp} of ${rules.hp} hit points`;
  part(".gun").ariaLabel = bot.cooldown ? `ready in ${bot.cooldown}` : "ready";
  part(".gun i").style.width = `${100 * charge(bot)}%`;
  part(".action").textContent = ACTIONS[replay.moves[seat][frame - 1]] ?? "";
  part(".shots").textContent = `${bot.hits} / ${bot.shots}`;
  part(".strikes").textContent = `${strikes.length} / ${rules.strikes}`;
}

let time = 0;
let playing = false;

function draw() {
  const frame = Math.floor(time);
  drawBoard(time);
  for (const seat of SEATS) drawCard(seat, frame);
  for (const event of events) {
    event.row.classList.toggle("ahead", event.frame > frame);
    event.row.classList.toggle("now", event.frame === frame);
  }
  find("#scrub").value = frame;
  find("#clock").textContent = `${frame} / ${result.ticks}`;
  find("#verdict").hidden = frame < result.ticks;
  find("#play").classList.toggle("playing", playing);
  find("#play").ariaLabel = playing ? "Pause" : "Play";
}

let request;

function seek(frame) {
  cancelAnimationFrame(request);
  playing = false;
  time = Math.max(0, Math.min(result.ticks, frame));
  draw();
}

function advance(now, before = now) {
  // A tab that was in the background carries on from where it was.
  time += (Math.min(now - before, 100) / 1000) * find("#speed").value;
  if (time >= result.ticks) return seek(result.ticks);
  draw();
  request = requestAnimationFrame((next) => advance(next, now));
}

function togglePlay() {
  if (playing) return seek(Math.floor(time));
  if (time >= result.ticks) time = 0;
  playing = true;
  draw();
  request = requestAnimationFrame((now) => advance(now));
}

const stepBy = (ticks) => () => seek(Math.floor(time) + ticks);
const KEYS = {
  " ": togglePlay,
  ArrowLeft: stepBy(-1),
  ArrowRight: stepBy(1),
  Home: () => seek(0),
  End: () => seek(result.ticks),
};
find("#play").onclick = togglePlay;
find("#back").onclick = KEYS.ArrowLeft;
find("#forward").onclick = KEYS.ArrowRight;
find("#scrub").oninput = (event) => seek(event.target.valueAsNumber);
document.onkeydown = (event) => {
  // Space plays and pauses wherever the focus is. Enter presses a button that has it.
  const ownKey = event.key !== " " && event.target.matches("select");
  if (!KEYS[event.key] || ownKey || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  KEYS[event.key]();
};

// Firefox presses a button when Space is let go, whatever happened when it went down.
document.onkeyup = (event) => {
  if (event.key === " ") event.preventDefault();
};

// `#12` in the address opens the page paused on that tick.
const linked = () => location.hash.match(/^#(\d+)$/)?.[1];
window.onhashchange = () => linked() && seek(+linked());
seek(+(linked() ?? 0));
if (!linked() && !matchMedia("(prefers-reduced-motion: reduce)").matches) togglePlay();
