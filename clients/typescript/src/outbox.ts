/** A private folder for each server: a file for each write that waits, and the fallback cache. */

import type * as Fs from "node:fs";
import { digest, environment, type Fields } from "./fields.js";

export type Closing = "report_outcome" | "discard_episode";

export interface UnsentWrite {
  /** Sorts in the order of writing. */
  name: string;
  project: string;
  /** An opening is one that the agent went on without. */
  operation: Closing | "open_episode";
  request: Fields;
  /** Which episode a closing is for. */
  episode?: string | undefined;
  unit?: string | undefined;
  /** An event of the store that it was made for, and the hash of that store's first. */
  store?: { seq: number; hash: string; origin?: string | null | undefined } | undefined;
  /** Why it was set aside, if it was. */
  problem?: string;
  /** The service said no, so it is not tried again. */
  refused?: boolean;
}

const WRITE = "write-";
let written = 0;

export class Outbox {
  readonly #disk: { fs: typeof Fs; folder: string } | undefined;
  /** What the disk would not take. */
  readonly #inMemory = new Map<string, string>();
  #hasWarned = false;

  private constructor(disk?: { fs: typeof Fs; folder: string }) {
    this.#disk = disk;
  }

  static async open(url: string, chosen: string | undefined): Promise<Outbox> {
    try {
      // The name is computed, so that bundlers for runtimes with no file system ignore it.
      const load = (name: string) => import(/* webpackIgnore: true */ `node:${name}`);
      const [fs, os, path] = await Promise.all(["fs", "os", "path"].map(load));
      const place = chosen?.replace(/^~(?=\/|$)/, () => os.homedir()) ?? usualFolder(os);
      return new Outbox({ fs, folder: path.resolve(place, await digest(url)) });
    } catch {
      return new Outbox();
    }
  }

  get place(): string {
    return this.#disk?.folder ?? "this process";
  }

  add(write: Omit<UnsentWrite, "name">): void {
    const order = [Date.now(), written++].map((each) => String(each).padStart(15, "0"));
    this.save({ ...write, name: WRITE + [...order, crypto.randomUUID()].join("-") });
  }

  save(write: UnsentWrite): void {
    this.#put(write.name, write, true);
  }

  /** Processes may send the same ones at once: their keys make each count once. */
  writes(): UnsentWrite[] {
    const onDisk = this.#try(({ fs, folder }) => fs.readdirSync(folder)) ?? [];
    const names = new Set([...onDisk, ...this.#inMemory.keys()]);
    const inOrder = [...names].filter((name) => name.startsWith(WRITE)).sort();
    return inOrder.flatMap((name) => this.get<UnsentWrite>(name) ?? []);
  }

  remove({ name }: UnsentWrite): void {
    this.#inMemory.delete(name);
    this.#try(({ fs, folder }) => fs.rmSync(`${folder}/${name}`));
  }

  get<T>(name: string): T | undefined {
    const kept = this.#inMemory.get(name);
    if (kept !== undefined) return JSON.parse(kept);
    return this.#try(({ fs, folder }) => JSON.parse(fs.readFileSync(`${folder}/${name}`, "utf8")));
  }

  keep(name: string, note: unknown): void {
    this.#put(name, note, false);
  }

  /** Atomic: the file is written under another name, then renamed. */
  #put(name: string, value: unknown, durably: boolean): void {
    const text = JSON.stringify(value);
    const isStored = this.#try(({ fs, folder }) => {
      const draft = `${folder}/draft-${crypto.randomUUID()}`;
      fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      try {
        fs.writeFileSync(draft, text, { mode: 0o600, flush: durably });
        fs.renameSync(draft, `${folder}/${name}`);
      } finally {
        fs.rmSync(draft, { force: true });
      }
      return true;
    });
    if (isStored) return void this.#inMemory.delete(name);
    this.#inMemory.set(name, text);
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    console.warn(
      `The outbox cannot be written to ${this.#disk?.folder ?? "a disk"}, so it ends with this ` +
        "process. Set LESSONLEDGER_OUTBOX to a folder that lasts, or await memory.flush().",
    );
  }

  #try<T>(work: (disk: { fs: typeof Fs; folder: string }) => T): T | undefined {
    try {
      return this.#disk && work(this.#disk);
    } catch {
      return undefined;
    }
  }
}

/** The user's state folder, which the Python client uses too. */
function usualFolder(os: { homedir(): string; platform(): string }): string {
  const home = os.homedir();
  const bySystem: Record<string, string> = {
    darwin: `${home}/Library/Application Support`,
    win32: environment("LOCALAPPDATA") ?? home,
  };
  const base = bySystem[os.platform()] ?? (environment("XDG_STATE_HOME") || `${home}/.local/state`);
  return `${base}/lessonledger`;
}
