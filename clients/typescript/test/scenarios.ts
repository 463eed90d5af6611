// node scenarios.js FILE PROJECT: plays the scenarios that every client shares, and prints the results.

import { readFileSync } from "node:fs";
import { Episode, LedgerError, Memory } from "lessonledger";

interface Step {
  call: string;
  on?: string;
  args?: unknown[];
  options?: object;
  as?: string;
}

async function play(memory: Memory, steps: Step[]): Promise<unknown[]> {
  const named: Record<string, unknown> = { NaN };
  const results = [];
  for (const step of steps) {
    const owner: any = step.on ? named[step.on] : memory;
    const method = step.call.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    const args = filled([...(step.args ?? []), step.options], named);
    try {
      const result = await (method === "crash" ? crash(owner) : owner[method](...args));
      results.push((named[step.as ?? ""] = result));
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
      results.push({ error: error.name, detail: error.detail });
    }
  }
  return results;
}

function filled(value: any, named: Record<string, unknown>): any {
  if (typeof value === "string" && value.startsWith("$")) return named[value.slice(1)];
  if (Array.isArray(value)) return value.map((each) => filled(each, named));
  if (typeof value !== "object" || value === null) return value;
  if (value.$times) return Array(value.$times).fill(filled(value.of, named));
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [name, filled(each, named)]),
  );
}

function crash(episode: Episode): Promise<string> {
  const fault = Object.assign(new Error(), { name: "ZeroDivisionError" });
  return episode
    .run(() => Promise.reject(fault))
    .then(
      () => "swallowed",
      (error) => (error === fault ? "thrown on" : String(error)),
    );
}

const [file, project] = process.argv.slice(2);
const scenarios: Record<string, Step[]> = JSON.parse(readFileSync(file!, "utf8"));
const results = [];
for (const [number, steps] of Object.values(scenarios).entries()) {
  const who = { project: `${project}-${number}`, agent: "a", model: "m" };
  results.push(await play(new Memory(process.env.SERVER_URL, who), steps));
}
console.log(JSON.stringify(results));
