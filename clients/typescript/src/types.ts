/** Readable names for the generated types. Fields keep the names that they have over HTTP. */

import type { components, operations } from "./generated/schema.js";

export type Schemas = components["schemas"];
export type Operation = keyof operations;

type Json<T> = { content: { "application/json": T } };

/** An operation's body, or else its query. */
export type Input<O extends Operation> = operations[O] extends { requestBody: Json<infer Body> }
  ? Body
  : NonNullable<operations[O]["parameters"]["query"]>;

export type Answer<O extends Operation> =
  operations[O]["responses"][200] extends Json<infer Body> ? Body : never;

export type Lesson = Schemas["Lesson"];
export type Decision = Schemas["Decision"];
export type Playbook = Schemas["Playbook"];
export type Receipt = Schemas["Receipt"];
export type Report = Schemas["Report"];

/** A lesson, its id, or its text. */
export type LessonLike = { id: string } | string;
export type Conditions = Record<string, string | number | boolean>;
export type Where = Conditions | string[];
export type Metrics = Record<string, number | boolean>;

export type Arm =
  | Schemas["Arm"]
  | readonly [count: number, total: number]
  | readonly [mean: number, sd: number, total: number];

export type Paired =
  | Schemas["Paired"]
  | readonly [treatedOnly: number, controlOnly: number, both: number, neither: number];

interface Conveniences {
  where: Where;
  as_of: number | string | Date;
  at: string | Date;
  since: string | Date;
  until: string | Date;
  topic: number | Schemas["Topic"];
  prevents: number | string | Error | Schemas["FailureKind"];
  unit: string | number;
  lessons: readonly LessonLike[];
  treated: Arm;
  control: Arm;
  paired: Paired;
}

/** A request's fields as a method takes them: all optional, less those that it has already. */
export type Options<Request, Given extends PropertyKey = never> = {
  [Field in keyof Request as Exclude<Field, Given | "agent">]?:
    (Field extends keyof Conveniences ? Conveniences[Field] : Request[Field]) | undefined;
};
