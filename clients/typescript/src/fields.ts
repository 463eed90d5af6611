/** From a method's arguments to a request's fields. */

import { InvalidInputError } from "./errors.js";
import type { LessonLike, Where } from "./types.js";

export type Fields = Record<string, unknown>;

export const LESSON_ID = /^les_[1-9][0-9]{0,17}$/;
const ARM = [
  ["count", "total"],
  ["mean", "sd", "total"],
];
const SHAPES = {
  treated: ARM,
  control: ARM,
  paired: [["treated_only", "control_only", "both", "neither"]],
};

/** The id of a lesson that the caller holds, and so knows by its text. It is sent as a string. */
export class LessonId extends String {
  constructor(
    id: string,
    readonly text: string,
  ) {
    super(id);
  }
}

export function environment(name: string): string | undefined {
  return globalThis.process?.env[name];
}

export async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return [...new Uint8Array(hash, 0, 8)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Starts with the time, so that new keys sit together in the database's index. */
export function newKey(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return `${Date.now().toString(16)}-${btoa(String.fromCharCode(...bytes))}`;
}

export function given(fields: object): Fields {
  const kept: Fields = Object.create(null); // in which "__proto__" is a key like any other
  for (const [name, value] of Object.entries(fields)) if (value != null) kept[name] = value;
  return kept;
}

export function subject(lesson: LessonLike): { lesson: string } | { text: string } {
  if (typeof lesson === "string") return LESSON_ID.test(lesson) ? { lesson } : { text: lesson };
  const { id, text } = (lesson ?? {}) as { id: string; text?: unknown };
  if (typeof id !== "string" || typeof text !== "string") return { lesson: id };
  return { lesson: new LessonId(id, text) as unknown as string };
}

/** Arms and pairs given as arrays get their names, and `lesson` may be a text. */
export function spelledOut({ lesson, ...trial }: Fields): Fields {
  for (const [field, shapes] of Object.entries(SHAPES)) {
    const figures = trial[field];
    if (!Array.isArray(figures)) continue;
    const names = shapes.find((shape) => shape.length === figures.length);
    if (!names) {
      const choices = shapes.map((shape) => `(${shape.join(", ")})`).join(" or ");
      throw new InvalidInputError(`\`${field}\` must be ${choices}`);
    }
    trial[field] = Object.fromEntries(names.map((name, place) => [name, figures[place]]));
  }
  return lesson == null ? trial : { ...trial, ...subject(lesson as LessonLike) };
}

export function terms(where: Where): string[] {
  if (Array.isArray(where)) return where;
  return Object.entries(given(where)).map(([key, value]) => `${key}:${asTerm(value)}`);
}

/** A value as the server spells it when it compares conditions. */
export function asTerm(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== "number") return String(value);
  if (Number.isInteger(value)) return BigInt(value).toString();
  return Math.abs(value) < 1e-4 ? value.toExponential().replace(/-(\d)$/, "-0$1") : String(value);
}

/** Refuses what `JSON.stringify` would quietly change, such as NaN into null or a Map into {}. */
export function asJson(payload: unknown): string {
  try {
    return JSON.stringify(payload, function (this: Fields, field, value: unknown) {
      if (typeof value === "string") return value;
      const original = this[field];
      if (
        (typeof value === "number" && !Number.isFinite(value)) ||
        (original instanceof Date && value === null) ||
        typeof value === "function" ||
        typeof value === "symbol" ||
        value instanceof Map ||
        value instanceof Set ||
        value instanceof Promise
      ) {
        throw new TypeError(`\`${field}\` is ${String(original).slice(0, 40)}`);
      }
      return value;
    });
  } catch (error) {
    throw new InvalidInputError(`The request cannot be sent as JSON: ${(error as Error).message}`);
  }
}

/** Cuts the middle out of a long text, since its start and end say the most. */
export function ends(text: string, length: number): string {
  const letters = text.length > length ? [...text] : [];
  if (letters.length <= length) return text;
  return `${letters.slice(0, length / 2 - 3).join("")}\n…\n${letters.slice(-length / 2).join("")}`;
}

export function storable(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, "");
}

const LONGEST_FAILURE = 20_000;

/** A failure as text that the service will take. An error gives its name and message. */
export function described(failure: unknown): string | undefined {
  if (failure == null) return undefined;
  // Some libraries throw plain objects, and an error from another realm is no `Error` here.
  const { message } = failure as { message?: unknown };
  const other = typeof message === "string" ? message : "";
  const text = typeof failure === "string" || failure instanceof Error ? `${failure}` : other;
  return ends(storable(text), LONGEST_FAILURE);
}

/** A lesson's fields, where `prevents` may be a kind of failure or an error. */
export function aimed({ prevents, ...lesson }: Fields): Fields {
  const isText = typeof prevents === "string" || prevents instanceof Error;
  return given({ ...lesson, prevents: isText ? described(prevents) : idOf(prevents) });
}

const LONGEST_TASK = 4000;

/** A question's fields. It travels in a URL, so a long task loses its middle. */
export function situated({ task, topic, ...question }: Fields): Fields {
  const short = typeof task === "string" ? ends(task, LONGEST_TASK) : task;
  return { ...question, task: short, topic: idOf(topic) };
}

function idOf(named: unknown): unknown {
  return (named as { id?: unknown } | null | undefined)?.id ?? named;
}
