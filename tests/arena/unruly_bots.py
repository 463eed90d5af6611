"""Badly behaved bots, for the sandbox's tests and its benchmark."""

from arena import Bot, Tool

TOOLS = (Tool("gap", "function gap(a, b) { return Math.abs(a.x - b.x); }"),)

FUEL, STACK, MEMORY = "out of fuel", "stack overflow", "out of memory"
MATCH_FUEL, BAD_ANSWER = "too much work in this match", "not one of: up, down"


def acting(body, top=""):
    return f"{top}\nfunction act(state, lib) {{ {body} }}"


def bot(source, name="unruly"):
    return Bot(name, source, TOOLS)


# Each forfeits, and its first error contains the given words.
FORFEITING = {
    "endless loop": (acting("for (;;);"), FUEL),
    "loop in catch": (acting("for (;;) try { for (;;); } catch {} finally { continue; }"), FUEL),
    "loop in sort": (acting("[2, 1].sort(() => { for (;;); });"), FUEL),
    "loop while loading": ("for (;;);", FUEL),
    "backtracking regex": (acting("/(a+)+$/.test('a'.repeat(60) + '!');"), FUEL),
    "native search": (acting("Array.prototype.indexOf.call({ length: 2 ** 50 }, 1);"), FUEL),
    "native copying": (acting("for (;;) a.copyWithin(1, 0);", "var a = new Int8Array(8e6);"), FUEL),
    "big integers": (acting("for (;;) String(7n ** 200000n);"), FUEL),
    "endless iterator": (acting("[...{ *[Symbol.iterator]() { for (;;); } }];"), FUEL),
    "just under the limit": (acting("for (let i = 0; i < 2e5; i++); return 'wait';"), MATCH_FUEL),
    "cache misses under the limit": (
        acting(
            "for (let i = 0; i < 2e4; i++) at = (at * 1237 + a[at] + 77773) % 7e6; return 'wait';",
            "var a = new Int32Array(7e6), at = 1;",
        ),
        MATCH_FUEL,
    ),
    # A tight native loop that misses the CPU's cache: see arena/sandbox/fuel_surcharge.py.
    "scattered prototype chain": (
        acting(
            "for (let i = 0; i < 200; i++) Object.setPrototypeOf({}, chain); return 'wait';",
            """var chain = {}, pool = Array.from({ length: 1e4 }, () => Object.create({}));
            for (let i = 0; i < 1e4; i++) {
              pool[(i * 7919) % 1e4] = null;
              chain = Object.create(chain);
            }""",
        ),
        MATCH_FUEL,
    ),
    "throwing under the limit": (
        acting("for (let i = 0; i < 3000; i++) try { null.x; } catch {} return 'wait';"),
        MATCH_FUEL,
    ),
    "recursion": (acting("act();"), STACK),
    "recursion in catch": (acting("try { act(); } catch { act(); }"), STACK),
    "recursion in JSON": (acting("JSON.parse('['.repeat(1e5));"), STACK),
    "recursion in the parser": ("(" * 50_000, STACK),
    "recursion in proxies": (
        acting("let p = {}; for (let i = 0; i < 1e4; i++) p = new Proxy(p, {}); return p.x;"),
        STACK,
    ),
    "hoarding": (acting("for (;;) a.push(new Uint8Array(1e6));", "var a = [];"), MEMORY),
    "hoarding in catch": (
        acting("for (;;) try { a.push(new Uint8Array(1e6)); } catch {}", "var a = [];"),
        FUEL,
    ),
    "one huge buffer": (acting("new ArrayBuffer(2e9);"), MEMORY),
    "doubling string": (acting("let s = 'x'; for (;;) s += s;"), "string too long"),
    "endless promises": (acting("for (;;) Promise.resolve().then(act);"), FUEL),
    "huge source": ("//" + "x" * 300_000, "more than 200,000 characters"),
    "huge answer": (acting("return s;", "var s = 'up'.repeat(2e6);"), BAD_ANSWER),
    "huge error": (acting("throw s;", "var s = 'x'.repeat(2e6);"), "xxxx"),
    "terminal codes in an error": (acting(r"throw '\x1b[2J\0\ud800\nend';"), "end"),
    "error with a looping getter": (acting("throw { get toString() { for (;;); } };"), FUEL),
    "error that throws itself": (acting("throw { toString() { throw this; } };"), "be shown"),
    "getter as answer": (acting("return { get toString() { for (;;); } };"), BAD_ANSWER),
    "proxy as answer": (acting("return new Proxy({}, { get() { for (;;); } });"), BAD_ANSWER),
    "boxed answer": (acting("return new String('up');"), BAD_ANSWER),
    "inherited answer": (acting("return 'fly';", "Object.prototype.fly = 4;"), BAD_ANSWER),
    "promised answer": ("async function act() { return 'up'; }", BAD_ANSWER),
    "act behind a getter": (
        "Object.defineProperty(globalThis, 'act', { get() { for (;;); } });",
        FUEL,
    ),
    "Date": (acting("Date.now();"), "Date is not defined"),
    "performance": (acting("performance.now();"), "performance is not defined"),
    "timers": (acting("setTimeout(act, 1);"), "setTimeout is not defined"),
    "WeakRef": (acting("new WeakRef(state);"), "WeakRef is not defined"),
    "require": (acting("require('fs');"), "require is not defined"),
    "import": (acting("", "import * as std from 'std';"), "SyntaxError"),
    "process, through a constructor": (
        acting("lib.gap.constructor('return process')();"),
        "process is not defined",
    ),
    "lib outside act": (acting("", "lib.gap;"), "lib is not defined"),
}

# Each then waits, and must get exactly the match of a bot that only waits.
GAINING_NOTHING = {
    name: acting(f"{body}; return 'wait';", top)
    for name, (body, top) in {
        "editing state": ("state.me.hp = 99; state.enemy.hp = 0; state.tick = 300", ""),
        "editing walls": ("state.walls[0].x = -1; state.walls.length = 0", ""),
        "editing lib": ("lib.gap = lib.extra = () => 0; delete lib.gap", ""),
        "poisoning prototypes": (
            "",
            """Object.prototype.hp = Object.prototype.wait = Object.prototype[0] = 4;
            Object.defineProperty(Object.prototype, 'me', { set() { for (;;); } });
            Object.defineProperty(Int32Array.prototype, 0, { set() { for (;;); } });""",
        ),
        "wrecking the built-ins": (
            "",
            """const [names, stuck] = [Object.getOwnPropertyNames, () => { for (;;); }];
            const all = [Array.prototype, String.prototype, Function.prototype, Math, Reflect];
            all.push(JSON, Object, globalThis);
            for (let i = 0, keys; i < all.length; i++) {
              keys = names(all[i]);
              for (let k = 0; k < keys.length; k++) {
                try { if (keys[k] != 'act') all[i][keys[k]] = stuck; } catch {}
              }
            }""",
        ),
        "walking the stack": (
            "new Error().stack",
            "Error.prepareStackTrace = (_, sites) => sites.map((s) => s.getFunction()?.name);",
        ),
        "dynamic import": ("import('os').then(() => { for (;;); })", ""),
        "queued jobs": ("queueMicrotask(() => { for (;;); })", ""),
    }.items()
}
