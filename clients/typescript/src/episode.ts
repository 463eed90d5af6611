import { ConflictError, LedgerError } from "./errors.js";
import { type Fields, described, given } from "./fields.js";
import type { Closing } from "./outbox.js";
import type { Lesson, Metrics, Receipt, Schemas } from "./types.js";

type Details = Record<string, Metrics[string] | string | Error | null | undefined>;
type Close = (operation: Closing, fields: Fields) => Promise<Receipt | undefined>;

/** One task, with the lessons that the service chose for it. */
export class Episode {
  /** Empty if the episode is `offline`. */
  readonly id: string;
  /** Opened while the service was away, so that it tests nothing. */
  readonly offline: boolean;
  /** The id of its task's topic, if it has one. */
  readonly topic: number | null;
  readonly lessons: Lesson[];
  /** The lessons as a block to add to a prompt; empty if there are none. */
  readonly prompt: string;
  readonly #close: Close;
  #closed = false;

  constructor(opened: Schemas["OpenedEpisode"], close: Close) {
    this.id = opened.id;
    this.offline = !opened.id;
    this.topic = opened.topic;
    this.lessons = opened.lessons;
    this.prompt = opened.prompt;
    this.#close = close;
  }

  /**
   * Say how the task went, as a boolean or a number. `failure` says what went wrong: an error, a
   * grader's comment or a diff. Other fields are further metrics, as is a number of that name.
   */
  report(value: boolean | number, details: Details = {}): Promise<Receipt | undefined> {
    const { failure, ...others } = details;
    const isMetric = typeof failure === "number" || typeof failure === "boolean";
    const fields = isMetric ? { also: details } : { also: others, failure: described(failure) };
    // Set first: if the memory refuses the report, that is no failure of the agent's.
    this.#closed = true;
    return this.#close("report_outcome", given({ value, ...fields }));
  }

  /** Count this episode for nothing, after a fault that was not the agent's. */
  discard(reason: string): Promise<Receipt | undefined> {
    this.#closed = true;
    return this.#close("discard_episode", { reason });
  }

  /**
   * Does the work, and returns its result. An error is thrown on, and counts as the worst
   * outcome, or a lesson that causes crashes would look good.
   */
  async run<T>(work: (episode: this) => T | Promise<T>): Promise<T> {
    try {
      return await work(this);
    } catch (error) {
      if (!this.#closed) await this.#fail(error);
      throw error;
    }
  }

  async #fail(error: unknown): Promise<void> {
    try {
      await this.#close("report_outcome", given({ failed: true, failure: described(error) }));
    } catch (trouble) {
      if (trouble instanceof ConflictError) return; // another worker on this unit has reported
      if (!(trouble instanceof LedgerError)) throw trouble;
      console.warn(`Episode ${this.id} will count as failed when it expires: ${trouble.detail}`);
    }
  }
}
