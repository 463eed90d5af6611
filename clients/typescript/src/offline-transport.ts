/** Lets episodes go on while the service is away, and empties the outbox once it is back. */

import type { Connection, SendOptions } from "./connection.js";
import { Delivery } from "./delivery.js";
import {
  ConflictError,
  InvalidInputError,
  LedgerError,
  NotFoundError,
  UnavailableError,
} from "./errors.js";
import { asJson, asTerm, digest, type Fields, newKey } from "./fields.js";
import { Outbox, type UnsentWrite } from "./outbox.js";
import type { Conditions, Receipt, Schemas } from "./types.js";

type Standing = Schemas["Standing"];
type Write = Omit<UnsentWrite, "name">;

const REFRESH_MS = 1_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 3_000;
const PROMPTLY = { patienceMs: 10_000 };
const ONCE = { ...PROMPTLY, once: true };
const OTHER_STORE = "It was made for another store, or for events that this one has lost.";

/** For one server. With no outbox, an outage is an error like any other. */
export class OfflineTransport {
  readonly #connection: Connection;
  readonly #outbox: Promise<Outbox | undefined>;
  readonly #freshUntil = new Map<string, number>();
  /** Why the service is away, for as long as it is. Only the call that finds out is held up. */
  #outage: UnavailableError | undefined;
  #project = "default";
  /** The passes over the outbox, one after another. */
  #passes = Promise.resolve(true);
  #isRetrying = false;
  /** Set aside in this process. Another token, or another store, may yet take them. */
  readonly #passedOver = new Set<string>();

  /** `folder` is undefined for the default. Writes left by other processes are sent at once. */
  constructor(connection: Connection, folder: string | undefined | false) {
    this.#connection = connection;
    this.#outbox = Promise.resolve(
      folder === false ? undefined : Outbox.open(connection.url, folder),
    );
    void this.#keepSending();
  }

  async open(
    project: string,
    fields: Fields,
    findLessons: (how: SendOptions) => Promise<string[]>,
  ): Promise<Schemas["OpenedEpisode"]> {
    const opening: Fields = { key: newKey(), ...fields };
    const outbox = await this.#afterBacklog();
    // Without its pinned lessons a task must not go on, so they are fetched before the first.
    if (outbox && !outbox.get(await noteOn(project))) await this.#fetch(project, opening, PROMPTLY);
    const how = outbox ? PROMPTLY : {};
    let mayHaveArrived = false;
    try {
      if (this.#outage) throw this.#outage;
      opening.lessons &&= await findLessons(how);
      mayHaveArrived = true;
      const opened = await this.#connection.send(project, "open_episode", opening, how);
      await this.refresh(project, opening);
      return opened;
    } catch (error) {
      if (!outbox || !(error instanceof UnavailableError)) throw error;
      if (mayHaveArrived || opening.unit !== undefined) {
        await this.#queue(outbox, { project, operation: "open_episode", request: opening });
      }
      this.#noteOutage(outbox, project, error);
      return offline(outbox, project, opening);
    }
  }

  /** Sends an outcome or a discard. There is no receipt if it has to wait. */
  async close(write: Write, isOwnEpisode: boolean): Promise<Receipt | undefined> {
    write.request = { key: newKey(), ...write.request };
    asJson(write.request); // refuses NaN now, even if the outcome has to wait
    const outbox = await this.#afterBacklog();
    try {
      if (this.#outage) throw this.#outage;
      return await new Delivery(write, this.#connection, outbox ? PROMPTLY : {}).send();
    } catch (error) {
      // A store that does not know its own episode was replaced, and the old one may come back.
      const wasReplaced = isOwnEpisode && error instanceof NotFoundError;
      if (!outbox || !(wasReplaced || error instanceof UnavailableError)) throw error;
      await this.#queue(outbox, write);
      if (error instanceof UnavailableError) this.#noteOutage(outbox, write.project, error);
      else await this.#pass();
      return undefined;
    }
  }

  /** Update the fallback cache of pinned and incumbent lessons. For an `opening`, only if stale. */
  async refresh(project: string, opening?: Fields): Promise<void> {
    if (opening && Date.now() < (this.#freshUntil.get(receiver(project, opening)) ?? 0)) return;
    await this.#fetch(project, opening, ONCE).catch((error) => {
      if (!(error instanceof LedgerError)) throw error;
    });
  }

  async unsent(project: string): Promise<UnsentWrite[]> {
    return (await this.#outbox)?.writes().filter((write) => write.project === project) ?? [];
  }

  async abandon(write: UnsentWrite): Promise<void> {
    (await this.#outbox)?.remove(write);
  }

  async flush(timeoutMs: number): Promise<boolean> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isLate = false;
    const sending = async () => {
      while (!(await this.#pass()) && !isLate) await pause(FIRST_PAUSE_MS, { keepsAlive: true });
    };
    await Promise.race([sending(), new Promise((end) => (timer = setTimeout(end, timeoutMs)))]);
    isLate = true;
    clearTimeout(timer);
    return !(await this.#outbox)?.writes().length;
  }

  async #fetch(project: string, opening: Fields | undefined, how: SendOptions): Promise<void> {
    const outbox = await this.#outbox;
    if (!outbox) return;
    const began = Date.now();
    const slot = opening && receiver(project, opening);
    if (slot) this.#freshUntil.set(slot, began + REFRESH_MS);
    const query = opening ? { model: opening.model, metric: opening.metric ?? "success" } : {};
    const standing = await this.#connection.send(project, "get_standing", query, how);
    outbox.keep(await noteOn(project), standing);
    if (!slot) return;
    const avoided = standing.lessons.filter((each) => each.avoid).map((each) => each.line);
    outbox.keep(await noteOn(slot), avoided);
    // Refreshing takes at most 2% of the time. An empty project has no event to know its store by.
    const rest = Math.min(Math.max(REFRESH_MS, 50 * (Date.now() - began)), 60 * REFRESH_MS);
    this.#freshUntil.set(slot, standing.seq ? began + rest : 0);
  }

  /** Queued writes go first, because an outcome's episode may still be among them. */
  async #afterBacklog(): Promise<Outbox | undefined> {
    if (!this.#outage) await this.#passes;
    return this.#outbox;
  }

  async #queue(outbox: Outbox, write: Write): Promise<void> {
    const known = outbox.get<Standing>(await noteOn(write.project));
    const store = known && { seq: known.seq, hash: known.hash, origin: known.origin };
    outbox.add({ ...write, store });
  }

  #noteOutage(outbox: Outbox, project: string, outage: UnavailableError): void {
    if (!this.#outage) warnOfOutage(outbox, outage);
    [this.#outage, this.#project] = [outage, project];
    void this.#keepSending();
  }

  async #keepSending(): Promise<void> {
    if (this.#isRetrying) return;
    this.#isRetrying = true;
    for (let ms = FIRST_PAUSE_MS; !(await this.#pass()) || this.#outage; ) {
      await pause(ms, { keepsAlive: false });
      ms = Math.min(2 * ms, LONGEST_PAUSE_MS);
    }
    this.#isRetrying = false;
  }

  /** False if the service is away. */
  #pass(): Promise<boolean> {
    return (this.#passes = this.#passes.then(async () => {
      const outbox = await this.#outbox;
      if (!outbox) return true;
      try {
        if (this.#outage) await this.#probe();
        for (let writes; (writes = this.#waiting(outbox)).length; ) {
          for (const write of writes) await this.#deliver(outbox, write);
        }
        this.#outage = undefined;
      } catch (error) {
        if (!this.#outage) warnOfOutage(outbox, error as UnavailableError);
        this.#outage = error as UnavailableError;
      }
      return !this.#outage;
    }));
  }

  /** Even a refusal shows that it is up. Writes set aside are retried: their store may be back. */
  async #probe(): Promise<void> {
    await this.#connection.send(this.#project, "list_metrics", {}, ONCE).catch((error) => {
      if (error instanceof UnavailableError) throw error;
    });
    this.#passedOver.clear();
    this.#freshUntil.clear();
  }

  #waiting(outbox: Outbox): UnsentWrite[] {
    return outbox.writes().filter((each) => !each.refused && !this.#passedOver.has(each.name));
  }

  /** Throws only if the service is away, and the write should keep its place. */
  async #deliver(outbox: Outbox, write: UnsentWrite): Promise<void> {
    const delivery = new Delivery(write, this.#connection, ONCE);
    try {
      if (!(await delivery.isForThisStore())) throw new NotFoundError(OTHER_STORE);
      await delivery.send();
      outbox.remove(write);
    } catch (error) {
      if (error instanceof UnavailableError) throw error;
      // The client reports crashes by itself, so another worker's real outcome takes precedence.
      if (error instanceof ConflictError && write.request.failed) outbox.remove(write);
      else setAside(outbox, write, error as Error);
    }
    this.#passedOver.add(write.name); // even if its file could not be removed
  }
}

function setAside(outbox: Outbox, write: UnsentWrite, error: Error): void {
  if (error.message === write.problem) return;
  const refused = error instanceof ConflictError || error instanceof InvalidInputError;
  outbox.save({ ...write, problem: error.message, refused });
  console.warn(
    `A queued ${write.operation} was not delivered, and is kept in memory.unsent(): ${error.message}`,
  );
}

function warnOfOutage(outbox: Outbox, outage: UnavailableError): void {
  console.warn(
    `${outage.detail}. Until it is back, episodes get the last known pinned and incumbent ` +
      `lessons and count as no evidence, and outcomes wait in ${outbox.place}.`,
  );
}

async function offline(outbox: Outbox, project: string, opening: Fields) {
  const known = outbox.get<Standing>(await noteOn(project));
  const avoided = new Set(outbox.get<string[]>(await noteOn(receiver(project, opening))));
  const conditions = (opening.conditions ?? {}) as Conditions;
  const holds = ([key, value]: [string, unknown]) =>
    key in conditions && asTerm(conditions[key]) === asTerm(value);
  const kept = (known?.lessons ?? []).filter(
    (each) => !avoided.has(each.line) && Object.entries(each.scope).every(holds),
  );
  const lines = kept.map((each) => each.line).join("");
  const lessons = kept.map(({ line, scope, avoid, ...lesson }) => lesson);
  return { id: "", topic: null, lessons, prompt: lines && known?.heading + lines };
}

/** The model and the metric decide which incumbents are proven harmful. */
function receiver(project: string, { model, metric = "success" }: Fields): string {
  return JSON.stringify([project, String(model).trim().toLowerCase(), metric]);
}

async function noteOn(subject: string): Promise<string> {
  return `known-${await digest(subject)}`;
}

function pause(ms: number, { keepsAlive }: { keepsAlive: boolean }): Promise<void> {
  return new Promise((resume) => {
    const timer = setTimeout(resume, ms);
    if (!keepsAlive) timer.unref?.();
  });
}
