// Run by tests/typescript, on the packed package and against the real server at SERVER_URL.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { test, type TestContext } from "node:test";
import {
  AccessError,
  InvalidInputError,
  LedgerError,
  Memory,
  type MemoryOptions,
  NotFoundError,
  UnavailableError,
} from "lessonledger";

const TRIAL = { treated: [70, 100], control: [40, 100] } as const;

const newFolder = () => `${process.env.LESSONLEDGER_OUTBOX}/${crypto.randomUUID()}`;

function open(options: MemoryOptions = {}): Memory {
  const who = { project: crypto.randomUUID(), agent: "a", model: "m" };
  return new Memory(process.env.SERVER_URL, { ...who, outbox: newFolder(), ...options });
}

/** A fetch that counts its calls, and leaves each to `handle`. */
function watched(handle: (number: number, send: () => Promise<Response>) => Promise<Response>) {
  const calls: RequestInit[] = [];
  const spy: typeof fetch = (url, init) => handle(calls.push(init!), () => fetch(url, init));
  return { calls, fetch: spy };
}

test("a write whose answer is lost is tried again, and counts once", async () => {
  const lossy = watched(async (number, send) => {
    const response = await send();
    if (number === 1) throw new TypeError("fetch failed");
    return number === 2 ? new Response("Bad gateway", { status: 502 }) : response;
  });
  const memory = open({ fetch: lossy.fetch });
  await memory.recordTrial("Quote variables.", TRIAL);
  assert.equal(lossy.calls.length, 3);
  assert.equal((await memory.shouldAct("Quote variables.")).evidence.trials, 1);
});

test("two equal writes are two, even with a key that is undefined", async () => {
  const memory = open();
  await Promise.all([1, 2].map(() => memory.recordTrial("A.", { ...TRIAL, key: undefined })));
  assert.equal((await memory.shouldAct("A.")).evidence.trials, 2);
});

test("a refusal is not tried again, and an absence only `retries` times", async () => {
  const refusing = watched(async () => Response.json({ detail: "No." }, { status: 401 }));
  await assert.rejects(open({ fetch: refusing.fetch, token: "t" }).metrics(), AccessError);
  assert.deepEqual(
    refusing.calls.map((call) => new Headers(call.headers).get("authorization")),
    ["Bearer t"],
  );

  const busy = watched(async () => Response.json({ detail: "Busy." }, { status: 429 }));
  await assert.rejects(open({ fetch: busy.fetch, retries: 2 }).metrics(), UnavailableError);
  assert.equal(busy.calls.length, 3);
});

test("a server that never answers times out", async () => {
  const silent: typeof fetch = (_url, init) =>
    new Promise((_, reject) =>
      init!.signal!.addEventListener("abort", () => reject(init!.signal!.reason)),
    );
  await assert.rejects(
    open({ fetch: silent, timeoutMs: 10, retries: 0 }).metrics(),
    /cannot be reached.*timeout/,
  );
});

test("another program's page is no answer", async () => {
  for (const status of [200, 302, 404]) {
    const memory = open({ fetch: async () => new Response("<html>", { status }) });
    await assert.rejects(memory.remember("A."), {
      name: "LedgerError",
      message: /not as Lesson Ledger/,
    });
  }
});

test("withEpisode returns the work's result, and leaves an unreported episode open", async () => {
  const memory = open();
  const id = await memory.withEpisode("A task", (episode) => episode.id, { unit: 7 });
  assert.equal((await memory.getEpisode({ unit: 7 })).status, "open");
  await memory.reportOutcome(true, { episode: id, also: { tokens: 3 } });
  assert.deepEqual((await memory.getEpisode(id)).also, { tokens: 3 });
});

test("a refused report is not the agent's failure", async () => {
  const memory = open();
  await assert.rejects(
    memory.withEpisode(null, (episode) => episode.report(NaN)),
    InvalidInputError,
  );
  assert.equal((await memory.episodes())[0]?.status, "open");
});

/** A memory on a line that can be cut, and another that sees what has really arrived. */
function onALine(context: TestContext, options: MemoryOptions = {}) {
  const line = { state: "up" as "up" | "cut" | "losing answers" };
  const { fetch } = watched(async (_, send) => {
    const response = line.state === "cut" ? undefined : await send();
    if (!response || line.state !== "up") throw new TypeError("fetch failed");
    return response;
  });
  const memory = open({ fetch, retries: 0, ...options });
  const warn = context.mock.method(console, "warn", () => {}).mock;
  return { line, memory, direct: open({ project: memory.project }), warn };
}

test("an outage fails no task, and outcomes arrive after it", async (context) => {
  const { line, memory, direct, warn } = onALine(context);
  await direct.rememberAll([
    "Under test.",
    { text: "In use.", incumbent: true },
    { text: "Harmful.", incumbent: true },
    { text: "For Ann.", incumbent: true, scope: { user: "ann" } },
  ]);
  await direct.recordTrial("Harmful.", { treated: [10, 500], control: [400, 500] });
  const [passing, crashing] = [await memory.episode(), await memory.episode()];
  await memory.episode(null, { unit: 7 });

  line.state = "cut";
  assert.equal(await passing.report(true), undefined);
  await assert.rejects(
    crashing.run(() => Promise.reject(new RangeError("mine"))),
    RangeError,
  );
  const offline = await memory.using({ agent: "b" }).episode("A task", { lessons: ["In use."] });
  assert.deepEqual([offline.offline, offline.prompt], [true, (await direct.playbook()).prompt]);
  await offline.report(false);
  const scoped = await memory.episode(null, { unit: 7, conditions: { user: "ann" } });
  assert.deepEqual(
    scoped.lessons.map((each) => each.text),
    ["In use.", "For Ann."],
  );
  await scoped.report(true);
  await assert.rejects(memory.reportOutcome(NaN, { unit: 7 }), InvalidInputError);
  assert.deepEqual([await memory.flush(0), warn.callCount()], [false, 1]);

  line.state = "up";
  assert.ok(await memory.flush());
  assert.deepEqual(
    (await direct.episodes()).map((each) => each.value),
    [1, 0, 1],
  );
  assert.equal((await memory.episode()).offline, false);
});

test("an opening whose answer was lost is discarded", async (context) => {
  for (const unit of [undefined, "ticket"]) {
    const { line, memory, direct } = onALine(context);
    await memory.remember("In use.", { incumbent: true });
    line.state = "losing answers";
    const episode = await memory.episode(null, { unit });
    assert.ok(episode.offline);
    await episode.report(false);
    line.state = "up";
    assert.ok(await memory.flush());
    assert.deepEqual(
      (await direct.episodes()).map((each) => each.status),
      ["discarded"],
    );
  }
});

test("a unit that began offline can be reported on later, and tests nothing", async (context) => {
  const { line, memory, direct } = onALine(context);
  await memory.rememberAll(["Under test.", { text: "In use.", incumbent: true }]);
  line.state = "cut";
  assert.ok((await memory.episode(null, { unit: 7 })).offline);
  line.state = "up";
  assert.ok(await memory.flush());
  await direct.reportOutcome(true, { unit: 7 });
  assert.deepEqual((await direct.getEpisode({ unit: 7 })).candidates, []);
});

test("no task goes on without the pinned lessons, or with no outbox", async () => {
  const nowhere = () => Promise.reject(new TypeError("fetch failed"));
  for (const outbox of [newFolder(), false]) {
    await assert.rejects(open({ fetch: nowhere, retries: 0, outbox }).episode(), UnavailableError);
  }
});

test("outcomes and pinned lessons outlive the process", async () => {
  const outbox = newFolder();
  const direct = open();
  await direct.correct("pin", "Policy.", { lesson: (await direct.remember("Pinned.")).id });
  const program = (work: string) => {
    const options = JSON.stringify({ project: direct.project, model: "m", retries: 0, outbox });
    const source = `import { Memory } from "lessonledger";
      const cut = () => (globalThis.fetch = () => Promise.reject(new TypeError("fetch failed")));
      const open = () => new Memory(process.env.SERVER_URL, { ...${options}, token: "llt_hush" });
      ${work}`;
    const flags = ["--input-type=module", "-e", source];
    return execFileSync(process.execPath, flags, { stdio: "pipe", timeout: 60_000 }).toString();
  };
  program("const episode = await open().episode(); cut(); await episode.report(true);");
  assert.match(program("cut(); console.log((await open().episode()).prompt);"), /Pinned/);
  assert.equal((await direct.episodes())[0]?.status, "open");
  for (const file of readdirSync(outbox, { recursive: true })) {
    assert.equal(statSync(`${outbox}/${file}`).mode & 0o077, 0);
  }
  program("open();");
  assert.deepEqual(
    (await direct.episodes()).map((each) => each.value),
    [1],
  );
});

test("a refused outcome is kept, even with no folder to keep it in", async (context) => {
  const { line, memory, direct, warn } = onALine(context, { outbox: "/dev/null/outbox" });
  const episode = await memory.episode();
  assert.match(warn.calls[0]?.arguments[0], /LESSONLEDGER_OUTBOX/);
  await direct.reportOutcome(false, { episode: episode.id });
  line.state = "cut";
  await episode.report(true);
  line.state = "up";
  assert.equal(await memory.flush(), false);
  const [write] = await memory.unsent();
  assert.match(write!.problem!, /already reported/);
  await memory.abandon(write!);
  assert.ok(await memory.flush());
});

test("no id is carried into a store that has given it out again", async (context) => {
  context.mock.method(console, "warn", () => {});
  const [before, after] = [open(), open()];
  let served = before.project;
  const moving: typeof fetch = (url, init) =>
    fetch(String(url).replace("/projects/here/", `/projects/${served}/`), init);
  const memory = open({ project: "here", fetch: moving });
  const write = async (into: Memory, text: string) => {
    const lesson = await into.remember(text);
    return { lesson, trial: await into.recordTrial(lesson, TRIAL), episode: await into.episode() };
  };
  const { lesson, trial, episode } = await write(memory, "Rolled back.");
  await write(after, "Another's.");
  served = after.project;
  const events = await after.events();
  for (const stale of [
    () => after.recordTrial(lesson, TRIAL),
    () => after.lesson(lesson),
    () => memory.shouldAct(lesson.id),
    () => memory.correct("retract", "Mine.", { seq: trial.seq }),
    () => memory.reportOutcome(true, { episode: episode.id }),
  ]) {
    await assert.rejects(stale, (error) => error instanceof NotFoundError);
  }
  assert.equal(await episode.report(true), undefined); // which fails no task
  assert.equal((await memory.unsent()).length, 1);
  assert.deepEqual(await after.events(), events);
});

test("an outcome that waited does not go to another store", async (context) => {
  const warn = context.mock.method(console, "warn", () => {}).mock;
  const other = open();
  let place: string | undefined = "first";
  const moving: typeof fetch = (url, init) =>
    place
      ? fetch(String(url).replace("/projects/here/", `/projects/${other.project}-${place}/`), init)
      : Promise.reject(new TypeError("fetch failed"));
  const second = other.using({ project: `${other.project}-second` });
  const memory = open({ project: "here", fetch: moving, retries: 0 });
  const episode = await memory.episode();
  const theirs = await second.episode();
  assert.equal(theirs.id.split("_")[1], episode.id.split("_")[1]);
  place = undefined;
  await episode.report(true);
  place = "second";
  await memory.flush();
  assert.equal((await second.getEpisode(theirs.id)).status, "open");
  assert.match(warn.calls[1]?.arguments[0], /another store/);
});

test("what JSON would quietly change is refused", async () => {
  const memory = open();
  for (const odd of [Infinity, new Map([["a", 1]]), new Date("never"), () => 1, 1n]) {
    await assert.rejects(memory.remember("A.", { metadata: { odd } }), InvalidInputError);
  }
  assert.deepEqual(await memory.lessons(), []);
});

test("dates, other identities and any operation by name", async () => {
  const memory = open();
  await memory
    .using({ agent: "b", model: "other" })
    .recordTrial("A.", { ...TRIAL, at: new Date(0) });
  const decision = await memory.shouldAct("A.", { as_of: new Date(Date.now() + 1000) });
  assert.deepEqual(decision.other_models, [{ model: "other", action: "act" }]);
  assert.equal((await memory.request("verify")).problem, null);
  assert.equal((await memory.request("get_lesson", undefined, "les_1")).agent, "b");
});

test("a list comes whole, however many pages it takes", async () => {
  const memory = open();
  await memory.recordTrials(Array(1000).fill({ lesson: "A.", treated: [1, 2], control: [1, 2] }));
  const numbers = (await memory.events()).map((event) => event.seq);
  assert.deepEqual(
    numbers,
    Array.from({ length: 1002 }, (_, place) => place + 1),
  );
});

test("a wrong place or a missing model says so", async () => {
  assert.throws(() => new Memory("memory.db"), /HTTP address/);
  assert.throws(() => open({ project: "../other" }), /`project`/);
  await assert.rejects(open({ model: undefined }).shouldAct("A."), /`model` is needed/);
});

test("the types refuse what the server would", async () => {
  const memory = open();
  // @ts-expect-error: no such field
  await assert.rejects(memory.remember("A.", { tag: "x" }), LedgerError);
  // @ts-expect-error: no such goal
  await assert.rejects(memory.declareMetric("cost", { goal: "down" }), LedgerError);
  // @ts-expect-error: no such action
  assert.ok((await memory.shouldAct("A.")).action !== "maybe");
});

test("a question can be about some conditions, a task or a topic", async () => {
  const memory = open();
  const where = { kind: "refund" };
  await memory.recordTrial("A.", { ...TRIAL, conditions: where });
  const decision = await memory.shouldAct("A.", { where, task: "word ".repeat(20_000) });
  assert.ok(decision.belief > 0.9);
  assert.deepEqual(
    decision.segments.map((each) => [each.partition, each.label, each.action]),
    [["kind", "refund", "act"]],
  );
  assert.equal((await memory.playbook({ where })).lessons.length, 1);
  await assert.rejects(memory.playbook({ topic: 1000 }), NotFoundError);
  const episode = await memory.episode("Refund my order.");
  const topics = (await memory.topics()).map((each) => each.id);
  assert.deepEqual(topics, episode.topic === null ? [] : [episode.topic]);
});

test("reflect asks about a common failure, and again only if the model gave no answer", async () => {
  const memory = open();
  const prompts: string[] = [];
  const llm = async (prompt: string) => (prompts.push(prompt), "Confirm the postcode first.");
  assert.deepEqual(await memory.reflect(llm), []);

  for (let number = 0; number < 8; number++) {
    const { id } = await memory.episode(`Send order ${number} to my office.`);
    await memory.reportOutcome(false, { episode: id, failure: "It used the wrong postcode." });
  }
  assert.deepEqual(await memory.reflect(llm, { limit: 0 }), []);
  await assert.rejects(memory.reflect(() => Promise.reject(new Error("No credit"))), /No credit/);

  const [lesson, ...others] = await memory.reflect(llm);
  assert.deepEqual([lesson?.text, others], ["Confirm the postcode first.", []]);
  assert.equal((await memory.lesson(lesson!)).family, "distilled");
  assert.deepEqual((await memory.failures())[0]?.lessons, [lesson!.id]);
  assert.deepEqual(await memory.reflect(llm), []);
  assert.equal(prompts.length, 1);
  assert.match(prompts[0]!, /wrong postcode/);
});

/** A memory in which one kind of failure is due, thrown as some libraries do: as a plain object. */
async function failing() {
  const memory = open();
  for (let number = 0; number < 5; number++) {
    const work = () => Promise.reject({ message: "No such postcode." });
    await assert.rejects(memory.withEpisode("Send my order.", work));
  }
  return memory;
}

test("reflect refuses a wrong model or option, and leaves the kind free", async () => {
  for (const mistake of [
    (memory: Memory) => memory.reflect("gpt-5" as never),
    (memory: Memory) => memory.reflect(() => undefined as never),
    (memory: Memory) => memory.reflect(() => "Check it.", { limit: NaN }),
    (memory: Memory) => memory.reflect(() => "Check it.", { family: "x".repeat(999) }),
  ]) {
    const memory = await failing();
    await assert.rejects(mistake(memory), InvalidInputError);
    assert.equal((await memory.reflect(() => "Check it.")).length, 1);
  }
});

test("reflect takes any reply and context, and with a key asks only once", async () => {
  const memory = await failing();
  const options = { key: "night-1", context: "\0code ".repeat(50_000) };
  const first = await memory.reflect(() => `<think>${"hm ".repeat(50_000)}</think>确认\0`, options);
  assert.equal(first[0]?.text, "确认");
  assert.equal((await memory.reflect(() => assert.fail(), options))[0]?.id, first[0]?.id);
});

test("a kind of failure, an error and a date are taken as they are", async () => {
  const memory = await failing();
  const [kind] = await memory.failures();
  assert.equal(kind?.label, "No such postcode.");
  const lesson = await memory.remember("Check the postcode.", { prevents: kind });
  const [other] = await memory.rememberAll([{ text: "Wait.", prevents: new RangeError("Late") }]);
  assert.equal((await memory.lesson(lesson)).prevents, kind?.id);
  assert.ok((await memory.lesson(other!)).prevents);

  const topic = { id: 7, label: "", examples: [], episodes: 0, mean: null };
  await assert.rejects(memory.shouldAct(lesson, { topic }), /no topic 7/);
  await memory.correct("set_aside", "A bad day.", { since: new Date(0), until: new Date(4e12) });
  assert.deepEqual(await memory.changes({ since: new Date(0) }), []);
});
