/** Who is asking, and what all of a memory's methods are made from. */

import { Connection, type ConnectionOptions, type SendOptions } from "./connection.js";
import { InvalidInputError } from "./errors.js";
import { environment, given, subject } from "./fields.js";
import type { UnsentWrite } from "./outbox.js";
import { OfflineTransport } from "./offline-transport.js";
import type { Answer, Input, LessonLike, Operation } from "./types.js";

const MAX_PAGE = 1_000;
const PROJECT_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;

export interface Identity {
  project?: string | undefined;
  agent?: string | undefined;
  /** The model that gets the lessons. */
  model?: string | undefined;
}

export interface MemoryOptions extends Identity, ConnectionOptions {
  /**
   * The folder in which outcomes wait while the service is away: by default LESSONLEDGER_OUTBOX, or
   * else the user's state folder. With false, an outage is an UnavailableError.
   */
  outbox?: string | boolean | undefined;
}

export type Item<O extends Operation> = Answer<O> extends { items: (infer Each)[] } ? Each : never;

export class Caller {
  readonly project: string;
  readonly agent: string;
  readonly model: string | undefined;
  #connection: Connection;
  #transport: OfflineTransport;

  constructor(url = "http://127.0.0.1:8420", options: MemoryOptions = {}) {
    this.project = options.project ?? "default";
    this.agent = options.agent ?? "anonymous";
    this.model = options.model;
    if (!PROJECT_NAME.test(this.project)) {
      throw new InvalidInputError(
        "`project` must be up to 100 letters, digits, dots, dashes and underscores, " +
          `beginning with a letter or digit: ${JSON.stringify(this.project.slice(0, 120))}`,
      );
    }
    this.#connection = new Connection(url, { ...options });
    const { outbox = true } = options;
    const folder = outbox === true ? environment("LESSONLEDGER_OUTBOX") || undefined : outbox;
    this.#transport = new OfflineTransport(this.#connection, folder !== "off" && folder);
  }

  /** This memory as another agent, model or project. */
  using(identity: Identity): this {
    const Kind = this.constructor as new (url: undefined, options: MemoryOptions) => this;
    const { project, agent, model } = this;
    const other = new Kind(undefined, { project, agent, model, ...given(identity), outbox: false });
    other.#connection = this.#connection;
    other.#transport = this.#transport;
    return other;
  }

  /** Wait for the outbox to be sent, as before a machine is thrown away. True if all was. */
  async flush(timeoutMs = 30_000): Promise<boolean> {
    return this.#transport.flush(timeoutMs);
  }

  /** This project's writes that wait, or that were set aside with a `problem`, in order. */
  async unsent(): Promise<UnsentWrite[]> {
    return this.#transport.unsent(this.project);
  }

  /** Delete an unsent write. */
  async abandon(write: UnsentWrite): Promise<void> {
    return this.#transport.abandon(write);
  }

  /** Any operation of the API, by its `operationId`. `id` is the one in its path. */
  request<O extends Operation>(operation: O, input?: Input<O>, id?: string): Promise<Answer<O>> {
    return this.send(operation, input ?? {}, { id });
  }

  protected send<O extends Operation>(operation: O, fields: object, options?: SendOptions) {
    return this.#connection.send(this.project, operation, fields, options);
  }

  protected get transport(): OfflineTransport {
    return this.#transport;
  }

  /** Up to `limit` items, or else all of them, from as many pages as that takes. */
  protected async list<O extends Operation>(operation: O, query: object): Promise<Item<O>[]> {
    const { limit = Infinity, ...fields } = given(query) as { limit?: number; after?: unknown };
    const items: Item<O>[] = [];
    do {
      const size = Math.min(MAX_PAGE, limit - items.length);
      if (size <= 0) break;
      const page = await this.send(operation, { ...fields, limit: size });
      items.push(...(page as { items: Item<O>[] }).items);
      fields.after = (page as { next: unknown }).next;
    } while (fields.after != null);
    return items;
  }

  /** The options, with this memory's model unless they name another. */
  protected onModel(options: object): object {
    const fields = { model: this.model, ...given(options) };
    if (fields.model === undefined) {
      throw new InvalidInputError("`model` is needed: pass it here, or when opening the memory");
    }
    return fields;
  }

  /** For the calls that take only ids: a text is looked up, and passed on as it is if unknown. */
  protected async lessonId(lesson: LessonLike, options?: SendOptions): Promise<string> {
    const named = subject(lesson);
    if ("lesson" in named) return named.lesson;
    const decision = await this.send("decide", { ...named, model: "any" }, options);
    return decision.lesson ?? [...named.text].slice(0, 40).join("");
  }
}
