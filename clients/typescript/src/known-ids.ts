/**
 * What each id meant when this client learnt it. A restored store gives its numbers out again, so
 * a request says what it expects its ids to mean, and the service refuses it if they do not.
 */

import { digest, type Fields, LESSON_ID, LessonId } from "./fields.js";
import type { Operation } from "./types.js";

const ID_FIELDS = ["lesson", "lessons", "into", "other", "by", "seq"];
const GIVE_RECEIPTS: Operation[] = [
  "record_trials",
  "record_verdict",
  "report_outcome",
  "discard_episode",
  "correct",
];
const MOST_KEPT = 20_000;
const MOST_CHECKED = 20;

export class KnownIds {
  /** By project and id: a lesson's text, and the key of the write that an event answered. */
  readonly #meanings = new Map<string, string>();

  /** The value of the `lessonledger-expects` header; empty if nothing is expected. */
  async expectations(project: string, operation: Operation, request: object, id: string) {
    const named = ([request].flat() as Fields[]).flatMap((each) => ID_FIELDS.map((f) => each[f]));
    const known = new Map<string, string>();
    for (const each of [id, ...named.flat()]) {
      if (typeof each === "object" && !(each instanceof LessonId)) continue;
      // Looking a bare id up is how to learn what it means now.
      const learnt = operation === "get_lesson" ? "" : this.#meanings.get(`${project} ${each}`);
      const meaning = each instanceof LessonId ? each.text : learnt;
      if (meaning) known.set(String(each), meaning);
    }
    // The latest ids vouch for the history before them.
    const inOrder = [...known].sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1));
    const pairs = inOrder
      .slice(-MOST_CHECKED)
      .map(async ([id, meaning]) => [id, LESSON_ID.test(id) ? await digest(meaning) : meaning]);
    return new URLSearchParams(await Promise.all(pairs)).toString();
  }

  learn(project: string, operation: Operation, request: object, answer: object): void {
    const requests = [request].flat() as Fields[];
    ([answer].flat() as Fields[]).forEach((each, place) => {
      if (GIVE_RECEIPTS.includes(operation)) this.#keep(project, each.seq, requests[place]?.key);
      for (const lesson of [each, each.items, each.lessons].flat() as (Fields | undefined)[]) {
        if (LESSON_ID.test(String(lesson?.id))) this.#keep(project, lesson?.id, lesson?.text);
      }
    });
  }

  #keep(project: string, id: unknown, meaning: unknown): void {
    if (typeof meaning === "string") this.#meanings.set(`${project} ${id}`, meaning);
    if (this.#meanings.size > MOST_KEPT) this.#meanings.delete(this.#meanings.keys().next().value!);
  }
}
