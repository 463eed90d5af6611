// Runs inside a bot's sandbox, before the bot. Its value is the one function that the host calls:
// once to load the bot, then on every tick.
//
// The two sides talk through `mailbox`, whose layout player.py repeats. Whatever is used after
// the bot has started is captured here, so that a bot that rewrites the built-ins cannot garble
// its own answers, errors or tool counts.
(() => {
  "use strict";

  const mailbox = new ArrayBuffer(2048);
  const view = new Int32Array(mailbox, 0, 9);
  const reply = new Int32Array(mailbox, 36, 3);
  const text = new Uint16Array(mailbox, 48, 488);
  const calls = new Uint32Array(mailbox, 1024, 256);
  new Uint8Array(mailbox, 0, 32).forEach((_, i, mark) => (mark[i] = 255 - i));

  const ANSWERS = { __proto__: null, up: 0, down: 1, left: 2, right: 3, shoot: 4, wait: 5 };
  const [LOADED, THREW, BAD_ANSWER] = [6, 7, 8];
  const MESSAGE_LENGTH = 240;

  const { apply } = Reflect;
  const { freeze } = Object;
  const { imul } = Math;
  const { Function, String, eval: evaluate } = globalThis;
  const method = (fn) => Function.prototype.call.bind(fn);
  const codeAt = method(String.prototype.charCodeAt);
  const cut = method(String.prototype.slice);
  const copy = method(Array.prototype.toSpliced);
  const findBotLine = RegExp.prototype.exec.bind(/<input>:(\d+)/);

  for (const name of ["Date", "performance", "WeakRef", "FinalizationRegistry"]) {
    delete globalThis[name];
  }
  // A forgotten console.log is no reason to lose.
  const ignore = () => {};
  globalThis.console = { log: ignore, info: ignore, warn: ignore, error: ignore, debug: ignore };

  let act, size, walls, seed, toolError, failedTool;
  const lib = {};

  // QuickJS rebuilds the layout of an object unless another object has it. These hold the layout
  // of `state` and its parts after each of their properties, which makes a turn much cheaper.
  const layouts = [["tick", "size", "me", "enemy", "walls"], ["x", "y", "hp", "cooldown"]].flatMap(
    (keys) => keys.map((_, i) => Object.fromEntries(keys.slice(0, i + 1).map((key) => [key, 0]))),
  );

  // Mulberry32.
  Math.random = function random() {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };

  function report(status, message, line) {
    const length = message.length < MESSAGE_LENGTH ? message.length : MESSAGE_LENGTH;
    for (let i = 0; i < length; i++) text[i] = codeAt(message, i);
    reply[0] = status;
    reply[1] = length;
    reply[2] = line;
  }

  function reportThrow(error) {
    let message = "a value that cannot be shown was thrown";
    let line = 0;
    try {
      // QuickJS throws null when it has no memory left for an error.
      message = error === null ? "null was thrown, or memory ran out" : String(error);
      message = cut(message, 0, MESSAGE_LENGTH);
      if (failedTool && error === toolError) message = `in lib.${failedTool}: ${message}`;
      else line = +findBotLine(cut(error.stack, 0, 2000))[1];
    } catch {
      // The thrown value has no text or no stack; what was found so far stands.
    }
    report(THREW, message, line);
  }

  // Never looks inside an object, since that would run the bot's code.
  function describe(value) {
    if (typeof value === "string") return `"${cut(value, 0, 40)}"`;
    if (value === null || value === undefined) return String(value);
    return typeof value === "object" ? "an object" : `a ${typeof value}`;
  }

  function addTool(name, source, index) {
    failedTool = name;
    const found = `typeof ${name} === "function" && ${name}`;
    const tool = new Function("lib", `${source}\n;return ${found}`)(lib);
    if (typeof tool !== "function") throw `the source declares no function named ${name}`;
    const counted = function () {
      calls[index]++;
      try {
        return apply(tool, lib, arguments);
      } catch (error) {
        if (error !== toolError) failedTool = name;
        throw (toolError = error);
      }
    };
    Object.defineProperty(lib, name, { value: counted, enumerable: true });
  }

  function load(setup) {
    void layouts; // Keeps them alive.
    ({ size, seed } = setup);
    walls = setup.walls.map(([x, y]) => freeze({ x, y }));
    try {
      setup.tools.forEach(([name, source], index) => addTool(name, source, index));
    } catch (error) {
      throw (toolError = error);
    }
    failedTool = undefined;
    freeze(lib);
    try {
      act = evaluate(`${setup.source}\n;typeof act === "function" && act`);
    } catch (error) {
      // An unclosed bracket would be blamed on the line added above; the source alone tells better.
      if (error instanceof SyntaxError) evaluate(setup.source);
      throw error;
    }
    if (typeof act !== "function") throw "the source declares no function named act";
    reply[0] = LOADED;
  }

  function turn() {
    const state = {
      tick: view[0],
      size,
      me: { x: view[1], y: view[2], hp: view[3], cooldown: view[4] },
      enemy: { x: view[5], y: view[6], hp: view[7], cooldown: view[8] },
      walls: copy(walls),
    };
    const answer = act(state, lib);
    const code = typeof answer === "string" ? ANSWERS[answer] : undefined;
    if (code !== undefined) reply[0] = code;
    else report(BAD_ANSWER, describe(answer), 0);
  }

  return (setup) => {
    try {
      if (size) turn();
      else load(setup);
    } catch (error) {
      reportThrow(error);
    }
  };
})();
