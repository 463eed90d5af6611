// Each line of input names a function below, with its arguments. An answer that is text is an error.
import { createInterface } from "node:readline";

const [module, url, model] = process.argv.slice(2);
const { Memory } = await import(module);
const memory = new Memory(url, { model });

async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function perform(method, args, options) {
  if (method === "episode") {
    return (await memory.episode(options.task)).report(...args, { failure: options.failure });
  }
  return Object.keys(options).length ? memory[method](...args, options) : memory[method](...args);
}

const functions = {
  offers: async (method) => method in memory,
  time: (...call) => milliseconds(() => perform(...call)),
  timeBare: (bare) => milliseconds(async () => (await fetch(bare)).json()),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  console.log(JSON.stringify(await functions[name](...args).catch(String)));
}
