/** Sending an outcome, now or from the outbox, and making up for an opening that got no answer. */

import type { Connection, SendOptions } from "./connection.js";
import { ConflictError, NotFoundError } from "./errors.js";
import type { UnsentWrite } from "./outbox.js";
import type { Answer, Operation, Receipt } from "./types.js";

type Write = Omit<UnsentWrite, "name">;

const WHY_DISCARDED = "The agent never got these lessons, because the memory was away.";
const HAS_CHECK_DIGITS = /^ep_\d+_\d+$/;

/** The requests that one write takes. */
export class Delivery {
  readonly #write: Write;
  readonly #connection: Connection;
  readonly #how: SendOptions;

  constructor(write: Write, connection: Connection, how: SendOptions) {
    this.#write = write;
    this.#connection = connection;
    this.#how = how;
  }

  async send(): Promise<Receipt | undefined> {
    const { operation, request, episode, unit } = this.#write;
    if (operation === "open_episode") return void (await this.#withdraw());
    const id = episode ?? (await episodeOfUnit(this.#ask, unit!));
    try {
      return await this.#ask(operation, request, id);
    } catch (error) {
      // An episode whose lessons nobody saw ignores its outcome.
      if (!(error instanceof ConflictError)) throw error;
      if ((await this.#ask("get_episode", {}, id)).status !== "discarded") throw error;
      const discard = await this.#discard(id); // gets the first one's receipt
      if ((await this.#event(discard.seq))?.reason !== WHY_DISCARDED) throw error;
      return discard;
    }
  }

  /** Whether the store that answers is the write's own, or a backup that can check its id. */
  async isForThisStore(): Promise<boolean> {
    const { store, episode } = this.#write;
    if (!store?.seq || (await this.#event(store.seq))?.hash === store.hash) return true;
    if (episode !== undefined && !HAS_CHECK_DIGITS.test(episode)) return false;
    return !!store.origin && (await this.#event(1))?.hash === store.origin;
  }

  /** An opening that did arrive would expire as a failure of lessons that nobody saw. */
  async #withdraw(): Promise<void> {
    const { request } = this.#write;
    // A unit gets an episode that tests nothing, so that any worker can report on it later.
    const empty = { lessons: [], limit: 0, holdout: 0, task: undefined, key: `${request.key}-0` };
    const opening = request.unit === undefined ? request : { ...request, ...empty };
    const { id } = await this.#ask("open_episode", opening);
    if ((await this.#event(Number(id.split("_")[1])))?.key !== request.key) return;
    await this.#discard(id).catch((error) => {
      if (!(error instanceof ConflictError)) throw error;
    });
  }

  #discard(id: string) {
    return this.#ask("discard_episode", { reason: WHY_DISCARDED }, id);
  }

  async #event(seq: number) {
    return (await this.#ask("list_events", { after: seq - 1, limit: 1 })).items[0];
  }

  readonly #ask: Ask = (operation, fields, id) =>
    this.#connection.send(this.#write.project, operation, fields, { ...this.#how, id });
}

type Ask = <O extends Operation>(operation: O, fields: object, id?: string) => Promise<Answer<O>>;

export async function episodeOfUnit(ask: Ask, unit: string): Promise<string> {
  const [found] = (await ask("list_episodes", { unit })).items;
  if (!found) throw new NotFoundError(`\`unit\` '${unit}' has no episode in this project`);
  return found.id;
}
