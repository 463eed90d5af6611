import { Caller } from "./caller.js";
import { episodeOfUnit } from "./delivery.js";
import { Episode } from "./episode.js";
import { InvalidInputError } from "./errors.js";
import {
  aimed,
  described,
  ends,
  type Fields,
  given,
  situated,
  spelledOut,
  storable,
  subject,
} from "./fields.js";
import type { Closing } from "./outbox.js";
import type { Input, LessonLike, Metrics, Options, Schemas, Where } from "./types.js";

type Subject = "lesson" | "text";
type Correction = Input<"correct">;

export type LessonOptions = Options<Schemas["NewLesson"], "text">;
export type TrialOptions = Options<Schemas["NewTrial"], Subject>;
export type EpisodeOptions = Options<Schemas["NewEpisode"], "task">;
export type ReflectOptions = Options<Schemas["NewReflection"], "observation"> &
  Options<Schemas["ReflectionAnswer"], "reflection" | "reply" | "key"> & { limit?: number };
export type EpisodeName =
  { episode: string; unit?: never } | { unit: string | number; episode?: never };

const LONGEST_CONTEXT = 8_000;
const LONGEST_REPLY = 100_000;

/** A Lesson Ledger server, used as one agent on behalf of one model. */
export class Memory extends Caller {
  /** Keep a lesson for good. Advice that is already known gets its existing id. */
  async remember(text: string, options: LessonOptions = {}): Promise<Schemas["Remembered"]> {
    const lesson = await this.send("remember", aimed(this.#mine({ ...options, text })));
    if (options.incumbent) await this.transport.refresh(this.project);
    return lesson as Schemas["Remembered"];
  }

  /** Keep up to 10,000 lessons, all or none. */
  async rememberAll(lessons: readonly (string | (LessonOptions & { text: string }))[]) {
    const items = lessons.map((each) =>
      aimed(this.#mine(typeof each === "string" ? { text: each } : each)),
    );
    const kept = (await this.send("remember", items)) as Schemas["Remembered"][];
    if (items.some((each) => "incumbent" in each)) await this.transport.refresh(this.project);
    return kept;
  }

  /** Keep a new version of a lesson, with its scope and reach but none of its evidence. */
  async revise(lesson: LessonLike, text: string, options: Options<Input<"revise">, "text"> = {}) {
    const id = await this.lessonId(lesson);
    return this.send("revise", this.#mine({ ...options, text }), { id });
  }

  /** The best matches first, each with its `score` and its `action` on the model. */
  async search(query: string, options: Options<Input<"list_lessons">, "q" | "after"> = {}) {
    if (!query?.trim()) {
      throw new InvalidInputError("`query` must be some text; `lessons` lists them all");
    }
    return this.list("list_lessons", { model: this.model, limit: 10, ...given(options), q: query });
  }

  /** A lesson with its wordings, and its decision on each model. */
  async lesson(lesson: LessonLike) {
    return this.send("get_lesson", {}, { id: await this.lessonId(lesson) });
  }

  /** The project's lessons, oldest first. */
  async lessons(options: Options<Input<"list_lessons">, "q"> = {}) {
    return this.list("list_lessons", { model: this.model, ...given(options) });
  }

  /** The kinds of failure, those that happen most lately first. */
  async failures(options: Options<Input<"list_failures">> = {}) {
    return this.send("list_failures", { model: this.model, ...given(options) });
  }

  /** Have `llm` write lessons against the commonest failures, with at most `limit` calls. */
  async reflect(llm: (prompt: string) => string | Promise<string>, options: ReflectOptions = {}) {
    const { limit = 3, model, metric, context, key, ...fields } = options;
    if (typeof llm !== "function") {
      throw new InvalidInputError("`llm` is a function from a prompt to its answer");
    }
    if (!Number.isInteger(limit) || limit < 0) {
      throw new InvalidInputError(`\`limit\` must be a whole number of calls, not ${limit}`);
    }
    const quote = context && ends(storable(context), LONGEST_CONTEXT);
    const asking = this.#mine(this.onModel({ model, metric, context: quote }));
    const lessons: Schemas["Remembered"][] = [];
    for (let calls = 0; calls < limit; calls++) {
      const step = { ...asking, key: key && `${key}/${calls}` };
      const { reflection } = await this.send("begin_reflection", step);
      if (!reflection) break;
      const ending = { agent: this.agent, reflection: reflection.id };
      try {
        const reply = reflection.is_answered ? "" : asReply(await llm(reflection.prompt));
        const answer = { family: "distilled", ...given(fields), ...ending, reply };
        const { lesson } = await this.send("end_reflection", answer);
        if (lesson) lessons.push(lesson);
      } catch (error) {
        await this.send("end_reflection", ending).catch(() => {}); // releases the kind
        throw error;
      }
    }
    return lessons;
  }

  /** Record a failure. The fifth with one signature is `ripe` for a lesson. */
  async observe(text: string, options: Options<Input<"observe">, "text"> = {}) {
    return this.send("observe", this.#mine({ ...this.onModel(options), text }));
  }

  async observations(options: Options<Input<"list_observations">> = {}) {
    return this.list("list_observations", options);
  }

  /** Record a randomised comparison with and without a lesson. */
  async recordTrial(lesson: LessonLike, options: TrialOptions) {
    const trial = spelledOut(this.#mine({ ...this.onModel(options), lesson }));
    return (await this.send("record_trials", trial)) as Schemas["TrialReceipt"];
  }

  /** Record up to 10,000 trials, all or none. */
  async recordTrials(trials: readonly (TrialOptions & { lesson: LessonLike; agent?: string })[]) {
    const items = trials.map((each) => spelledOut(this.#mine(each)));
    return (await this.send("record_trials", items)) as Schemas["TrialReceipt"][];
  }

  /** Record an opinion. It is kept and shown, and never opens the gate. */
  async recordVerdict(
    lesson: LessonLike,
    verdict: Schemas["NewVerdict"]["verdict"],
    options: Options<Schemas["NewVerdict"], Subject | "verdict"> = {},
  ) {
    const fields = { ...this.onModel(options), ...subject(lesson), verdict };
    return this.send("record_verdict", this.#mine(fields));
  }

  /** Declare a metric, or correct it. Whatever is left out stays as it was. */
  async declareMetric(name: string, options: Options<Input<"declare_metric">, "name"> = {}) {
    return this.send("declare_metric", { ...options, name, agent: this.agent });
  }

  async metrics() {
    return (await this.send("list_metrics", {})).items;
  }

  /** Should this model act on a lesson yet? Test `decision.action`: the object is always truthy. */
  async shouldAct(lesson: LessonLike, options: Options<Input<"decide">, Subject> = {}) {
    return this.send("decide", { ...this.onModel(situated(options)), ...subject(lesson) });
  }

  /** The decision on every lesson, oldest lesson first. */
  async decisions(options: Options<Input<"list_decisions">> = {}) {
    return this.list("list_decisions", this.onModel(options));
  }

  /** What to follow now, with no experiment: pinned, incumbent and proven lessons. */
  async playbook(options: Options<Input<"get_playbook">> & { conditions?: Where } = {}) {
    const { conditions, where = conditions, ...rest } = options;
    return this.send("get_playbook", this.onModel(situated({ ...rest, where })));
  }

  /** The kinds of task that episodes have had, commonest first. */
  async topics(options: Input<"list_topics"> = {}) {
    return (await this.send("list_topics", { model: this.model, ...given(options) })).items;
  }

  /** Does the memory as a whole help? Measured by the episodes that had a `holdout`. */
  async gain(options: Options<Input<"measure_gain">> = {}) {
    return this.send("measure_gain", this.onModel(options));
  }

  /** A meta-analysis of a lesson, a family, or else the whole project. */
  async report(lesson?: LessonLike | null, options: Options<Input<"pool_evidence">, Subject> = {}) {
    return this.send("pool_evidence", { ...options, ...(lesson == null ? {} : subject(lesson)) });
  }

  /** Get lessons for one task, chosen at random so that its outcome is evidence on them. */
  async episode(task?: string | null, options: EpisodeOptions = {}): Promise<Episode> {
    const unit = options.unit?.toString();
    const opened = await this.transport.open(
      this.project,
      given(this.#mine({ ...this.onModel(options), task, unit, lessons: options.lessons && [] })),
      (how) => Promise.all((options.lessons ?? []).map((each) => this.lessonId(each, how))),
    );
    return new Episode(opened, async (operation, fields) => {
      if (opened.id) return this.#close(operation, fields, { episode: opened.id }, true);
      // The unit may have begun before the outage, and then its outcome counts.
      return unit === undefined ? undefined : this.#close(operation, fields, { unit });
    });
  }

  /** Opens an episode and does the work in it. An error counts as the worst outcome. */
  async withEpisode<T>(
    task: string | null,
    work: (episode: Episode) => T | Promise<T>,
    options: EpisodeOptions = {},
  ): Promise<T> {
    return (await this.episode(task, options)).run(work);
  }

  /** Say how an episode went, from any process at any time. */
  async reportOutcome(
    value: boolean | number,
    options: EpisodeName & { also?: Metrics; failure?: string | Error | undefined; key?: string },
  ) {
    const { episode, unit, ...rest } = options;
    const fields = given({ ...rest, value, failure: described(rest.failure) });
    return this.#close("report_outcome", fields, options);
  }

  /** Count an episode for nothing, after a fault that was not the agent's. */
  async discardEpisode(reason: string, name: EpisodeName) {
    return this.#close("discard_episode", { reason }, name);
  }

  /** An episode with its candidates, their chances, and its outcome. */
  async getEpisode(name: string | EpisodeName) {
    const { episode, unit } = checked(typeof name === "string" ? { episode: name } : name);
    const id = episode ?? (await episodeOfUnit((operation, by) => this.send(operation, by), unit!));
    return this.send("get_episode", {}, { id });
  }

  async episodes(options: Options<Input<"list_episodes">> = {}) {
    return this.list("list_episodes", options);
  }

  /** Any correction, with the fields of `POST /corrections`. Lessons are named by their ids. */
  async correct(
    kind: Correction["kind"],
    reason: string,
    fields: Options<Correction, "kind" | "reason"> = {},
  ) {
    const receipt = await this.send("correct", { ...fields, kind, reason, agent: this.agent });
    await this.transport.refresh(this.project);
    return receipt;
  }

  /** Each change of a lesson's action, in order. Go on from the last one's `seq` with `after`. */
  async changes(options: Options<Input<"list_changes">> = {}) {
    return this.list("list_changes", options);
  }

  /** The log, in order. */
  async events(options: Options<Input<"list_events">> = {}) {
    return this.list("list_events", options);
  }

  async #close(operation: Closing, request: Fields, name: EpisodeName, isOwn = false) {
    const write = { project: this.project, operation, request, ...checked(name) };
    return this.transport.close(write, isOwn);
  }

  #mine(fields: object) {
    return { agent: this.agent, model: this.model, ...given(fields) };
  }
}

function asReply(reply: unknown): string {
  if (typeof reply === "string") return ends(storable(reply), LONGEST_REPLY);
  const found = reply === null ? "null" : typeof reply;
  throw new InvalidInputError(`\`llm\` must return its answer as text, not ${found}`);
}

function checked({ episode, unit }: EpisodeName) {
  if ((episode == null) === (unit == null)) {
    throw new InvalidInputError("Give either `episode` or `unit`");
  }
  return { episode: episode ?? undefined, unit: unit?.toString() };
}
