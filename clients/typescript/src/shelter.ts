/** Lets episodes go on while the service is away. It keeps nothing on disk. */

import type { Connection, SendOptions } from "./connection.js";
import { ConflictError, LedgerError, UnavailableError } from "./errors.js";
import { asJson, asTerm, type Fields, newKey } from "./fields.js";
import type { Conditions, Receipt, Schemas } from "./types.js";

export type Closing = "report_outcome" | "discard_episode";
type Standing = Schemas["Standing"];
/** Asks the service for ids, and so may meet the outage too. */
type Lookup<T> = (how: SendOptions) => Promise<T>;

const REFRESH_MS = 5_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 3_000;
const PROMPTLY = { patienceMs: 10_000 };
const ONCE = { ...PROMPTLY, once: true };
const WHY_DISCARDED = "The agent never got these lessons, because the memory was away.";

/** For one project of one server. */
export class Shelter {
  readonly #connection: Connection;
  readonly #project: string;
  /** By model and metric, since those decide which incumbents are proven harmful. */
  readonly #standing = new Map<string, Standing>();
  readonly #freshUntil = new Map<string, number>();
  #latest: Standing | undefined;
  /** While anything waits the service counts as away, so that only one call is held up by it. */
  readonly #waiting: (() => Promise<unknown>)[] = [];

  constructor(connection: Connection, project: string) {
    this.#connection = connection;
    this.#project = project;
  }

  async open(fields: Fields, findLessons: Lookup<string[]>): Promise<Schemas["OpenedEpisode"]> {
    const opening: Fields = { key: newKey(), ...fields };
    if (this.#waiting.length) return this.#offline(opening);
    try {
      opening.lessons &&= await findLessons(PROMPTLY);
      const opened = await this.#connection.send(this.#project, "open_episode", opening, PROMPTLY);
      await this.#refresh(opening);
      return opened;
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      this.#later(() => this.#withdraw(opening), error);
      return this.#offline(opening);
    }
  }

  /** Sends an outcome or a discard. There is no receipt if it has to wait. */
  async close(operation: Closing, fields: Fields, findId: Lookup<string>) {
    const body = { key: newKey(), ...fields };
    const send = async (how: SendOptions): Promise<Receipt> =>
      this.#connection.send(this.#project, operation, body, { ...how, id: await findId(how) });
    asJson(body); // refuses NaN now, even if the outcome has to wait
    try {
      if (!this.#waiting.length) return await send(PROMPTLY);
      this.#later(() => send(ONCE));
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      this.#later(() => send(ONCE), error);
    }
    return undefined;
  }

  async flush(timeoutMs: number): Promise<boolean> {
    const deadline = Date.now() + timeoutMs;
    while (this.#waiting.length && Date.now() < deadline) {
      await new Promise((resume) => setTimeout(resume, FIRST_PAUSE_MS));
    }
    return !this.#waiting.length;
  }

  async #refresh(opening: Fields): Promise<void> {
    const { model, metric = "success" } = opening;
    if (Date.now() < (this.#freshUntil.get(receiver(opening)) ?? 0)) return;
    this.#freshUntil.set(receiver(opening), Date.now() + REFRESH_MS);
    try {
      const query = { model, metric };
      this.#latest = await this.#connection.send(this.#project, "get_standing", query, ONCE);
      this.#standing.set(receiver(opening), this.#latest);
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
    }
  }

  #offline(opening: Fields): Schemas["OpenedEpisode"] {
    const own = this.#standing.get(receiver(opening));
    const conditions = (opening.conditions ?? {}) as Conditions;
    const holds = ([key, value]: [string, unknown]) =>
      key in conditions && asTerm(conditions[key]) === asTerm(value);
    const avoided = new Set(own?.lessons.filter((each) => each.avoid).map((each) => each.id));
    const kept = (this.#latest?.lessons ?? []).filter(
      (each) => !avoided.has(each.id) && Object.entries(each.scope).every(holds),
    );
    const lines = kept.map((each) => each.line).join("");
    const lessons = kept.map(({ id, text }) => ({ id, text }));
    return { id: "", lessons, prompt: lines && this.#latest?.heading + lines };
  }

  /**
   * An opening whose answer was lost would expire as a failure of lessons that nobody saw. A unit's
   * is left open, since its later turns will get them.
   */
  async #withdraw(opening: Fields): Promise<void> {
    const { id } = await this.#connection.send(this.#project, "open_episode", opening, ONCE);
    if (opening.unit !== undefined) return;
    const discard = { reason: WHY_DISCARDED };
    await this.#connection.send(this.#project, "discard_episode", discard, { ...ONCE, id });
  }

  #later(write: () => Promise<unknown>, trouble?: UnavailableError): void {
    const store = this.#latest;
    const count = this.#waiting.push(async () => {
      if (!(await this.#holds(store))) throw new LedgerError("The URL now serves another store");
      await write();
    });
    if (count > 1) return;
    console.warn(
      `${trouble?.detail}. Until it is back, episodes get the last known pinned and incumbent ` +
        "lessons and count as no evidence, and outcomes wait for as long as this process lives.",
    );
    void this.#sendAll();
  }

  /** In another store, or an earlier backup, the same id would be someone else's episode. */
  async #holds(store: Standing | undefined): Promise<boolean> {
    if (!store?.seq) return true;
    const query = { after: store.seq - 1, limit: 1 };
    const { items } = await this.#connection.send(this.#project, "list_events", query, ONCE);
    return items[0]?.hash === store.hash;
  }

  async #sendAll(): Promise<void> {
    for (let pause = FIRST_PAUSE_MS; this.#waiting[0]; ) {
      try {
        await this.#waiting[0]();
      } catch (error) {
        if (error instanceof UnavailableError) {
          await inBackground(pause);
          pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
          continue;
        }
        // A conflict means that the episode has an outcome already.
        if (!(error instanceof ConflictError)) console.warn(`A late write was dropped: ${error}`);
      }
      this.#waiting.shift();
    }
  }
}

function receiver({ model, metric = "success" }: Fields): string {
  return JSON.stringify([model, metric]);
}

/** A pause that does not keep a program from ending. */
function inBackground(ms: number): Promise<void> {
  return new Promise((resume) => (setTimeout(resume, ms) as { unref?(): void }).unref?.());
}
