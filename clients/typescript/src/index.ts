export type { Identity, MemoryOptions } from "./caller.js";
export { Episode } from "./episode.js";
export {
  AccessError,
  ConflictError,
  InvalidInputError,
  LedgerError,
  NotFoundError,
  TooLargeError,
  UnavailableError,
} from "./errors.js";
export { Memory } from "./memory.js";
export type {
  EpisodeName,
  EpisodeOptions,
  LessonOptions,
  ReflectOptions,
  TrialOptions,
} from "./memory.js";
export type { UnsentWrite } from "./outbox.js";
export type * from "./types.js";
