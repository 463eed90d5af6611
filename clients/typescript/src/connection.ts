/** The service over HTTP. Every write has a key, so any request may be tried again. */

import {
  errorFor,
  InvalidInputError,
  LedgerError,
  TooLargeError,
  UnavailableError,
} from "./errors.js";
import { asJson, asTerm, environment, type Fields, given, newKey, terms } from "./fields.js";
import { ROUTES } from "./generated/routes.js";
import { KnownIds } from "./known-ids.js";
import type { Answer, Operation, Where } from "./types.js";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
const MAX_BODY_BYTES = 10_000_000;
const MAX_QUERY = 60_000;
const LONE_SURROGATE = /\p{Surrogate}/u;

export interface ConnectionOptions {
  /** By default LESSONLEDGER_TOKEN, where there are environment variables. */
  token?: string | undefined;
  /** For each try. Two minutes by default, since a server may be downloading its encoder. */
  timeoutMs?: number | undefined;
  /** How many more times a request is tried while the server is away. 5 by default. */
  retries?: number | undefined;
  fetch?: typeof fetch | undefined;
}

export interface SendOptions {
  /** The one in the operation's path. */
  id?: string | undefined;
  /** How long a silent server is waited for, with no retry. */
  patienceMs?: number;
  /** No retry of any kind. */
  once?: boolean;
}

export class Connection {
  readonly url: string;
  readonly #knownIds = new KnownIds();
  readonly #headers = new Headers({ "content-type": "application/json" });
  readonly #options: ConnectionOptions;

  constructor(url: string, options: ConnectionOptions) {
    if (!/^https?:\/\/[^@?#]+$/.test(url) || !URL.canParse(url)) {
      throw new InvalidInputError("`url` must be an HTTP address, such as http://127.0.0.1:8420");
    }
    this.url = url.replace(/\/+$/, "");
    this.#options = options;
    const token = options.token ?? environment("LESSONLEDGER_TOKEN");
    if (token) this.#headers.set("authorization", `Bearer ${token}`);
  }

  async send<O extends Operation>(
    project: string,
    operation: O,
    fields: object,
    { id = "", patienceMs = Infinity, once = false }: SendOptions = {},
  ): Promise<Answer<O>> {
    const { retries = 5, timeoutMs = 120_000 } = this.#options;
    const [method, route] = ROUTES[operation];
    const path = route.replace("{project}", project).replace("{id}", () => segment(id));
    const url = this.url + path + (method === "GET" ? query(given(fields)) : "");
    const payload = method === "GET" ? fields : keyed(operation, fields);
    const headers = new Headers(this.#headers);
    const request = { method, headers, body: method === "GET" ? null : body(payload) };
    const expects = await this.#knownIds.expectations(project, operation, payload, id);
    if (expects) headers.set("lessonledger-expects", expects);
    for (let attempt = 0; ; attempt++) {
      try {
        const answer = await this.#exchange(url, request, Math.min(timeoutMs, patienceMs));
        this.#knownIds.learn(project, operation, payload, answer);
        return answer as Answer<O>;
      } catch (error) {
        if (!(error instanceof UnavailableError) || once || attempt >= retries) throw error;
        if (patienceMs < Infinity && (error.cause as Error)?.name === "TimeoutError") throw error;
      }
      const longest = Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS);
      await new Promise((resume) => setTimeout(resume, (longest * (1 + Math.random())) / 2));
    }
  }

  async #exchange(url: string, request: RequestInit, timeoutMs: number): Promise<object> {
    const { fetch = globalThis.fetch } = this.#options;
    // Unlike `AbortSignal.timeout`, this leaves no timer behind for each request.
    const abort = new AbortController();
    const giveUp = () => abort.abort(new DOMException("timeout", "TimeoutError"));
    const timer = setTimeout(giveUp, timeoutMs);
    let response: Response, text: string;
    try {
      // A redirect that was followed would turn a write into a GET, which looks like success.
      response = await fetch(url, { ...request, redirect: "manual", signal: abort.signal });
      text = await response.text();
    } catch (error) {
      const { message } = ((error as Error).cause ?? error) as Error;
      const detail = `The memory at ${this.url} cannot be reached: ${message}`;
      throw new UnavailableError(detail, { cause: error });
    } finally {
      clearTimeout(timer);
    }
    const answer = parsed(text);
    if (response.ok && answer) return answer;
    const { status } = response;
    if (typeof answer?.detail === "string") throw errorFor(status, answer.detail);
    const detail = `${new URL(url).hostname} answered ${status}, but not as Lesson Ledger does`;
    // A proxy's 404 says nothing of ids.
    throw status === 404 ? new LedgerError(detail) : errorFor(status, detail);
  }
}

function parsed(text: string): Fields | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function keyed(operation: Operation, fields: object): object {
  const key = newKey();
  // An import has no key of its own: its items carry theirs.
  const single = operation === "import_items" ? {} : { key };
  return Array.isArray(fields)
    ? fields.map((each, place) => ({ key: `${key}-${place}`, ...given(each) }))
    : { ...single, ...given(fields) };
}

function body(payload: object): Uint8Array<ArrayBuffer> {
  const bytes = new TextEncoder().encode(asJson(payload));
  if (bytes.length > MAX_BODY_BYTES) {
    throw new TooLargeError(`The body is over ${MAX_BODY_BYTES.toLocaleString("en")} bytes`);
  }
  return bytes;
}

function query(fields: Fields): string {
  asJson(fields);
  const pairs = Object.entries(fields).flatMap(([name, value]) => {
    const texts = name === "where" ? terms(value as Where) : [asTerm(value)];
    return texts.map((text) => `${name}=${encoded(name, text)}`);
  });
  const text = pairs.join("&");
  if (text.length > MAX_QUERY) {
    const longest = pairs.reduce((a, b) => (b.length > a.length ? b : a));
    throw new InvalidInputError(`\`${longest.split("=")[0]}\` is too long for a URL`);
  }
  return `?${text}`;
}

/** A URL takes dots alone as steps along its path, even when they are escaped. */
function segment(id: string): string {
  return /^\.{0,2}$/.test(id) ? "-" : encoded("id", id);
}

function encoded(name: string, text: string): string {
  if (LONE_SURROGATE.test(text)) throw new InvalidInputError(`\`${name}\` holds a lone surrogate`);
  return encodeURIComponent(text);
}
