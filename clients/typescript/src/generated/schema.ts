// Generated from /openapi.json by `python -m tests.typescript.generate`.

export interface paths {
    "/v1/chain-ends": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The last event of every project, at one moment */
        get: operations["list_chain_ends"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** All projects */
        get: operations["list_projects"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/audits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The audits, oldest first */
        get: operations["list_audits"];
        put?: never;
        /** Begin an audit of some lessons */
        post: operations["open_audit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/audits/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** An audit, with a verdict on each rule */
        get: operations["get_audit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/audits/{id}/end": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** End an audit */
        post: operations["finish_audit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/audits/{id}/pairs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Record an audit's pairs in the order in which they began, and learn what is still open */
        post: operations["record_pairs"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/changes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Every change of a lesson's action, in order */
        get: operations["list_changes"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/corrections": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Correct the record by adding to it */
        post: operations["correct"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/decision": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Should this model act on this lesson? */
        get: operations["decide"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/decisions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The decision on every lesson, for one model */
        get: operations["list_decisions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/duplicates": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The pairs of lessons that may be one or contradict, oldest first */
        get: operations["list_duplicates"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/episodes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List episodes, or find one by its unit */
        get: operations["list_episodes"];
        put?: never;
        /** Get lessons for one task */
        post: operations["open_episode"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/episodes/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** An episode and its outcome */
        get: operations["get_episode"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/episodes/{id}/discard": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Count an episode for nothing, after a fault that was not the agent's */
        post: operations["discard_episode"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/episodes/{id}/outcome": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Say how the task went */
        post: operations["report_outcome"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The log, whole and in order */
        get: operations["list_events"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The log as it is stored, with all that a restore needs */
        get: operations["export_events"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/failures": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The kinds of failure, those that happen most lately first */
        get: operations["list_failures"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/gain": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Does the memory as a whole help? The evidence of episodes with a holdout */
        get: operations["measure_gain"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/imports": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Add the trials or lessons of a file, all or nothing, leaving out those added before */
        post: operations["import_items"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/lessons": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List or search lessons */
        get: operations["list_lessons"];
        put?: never;
        /** Keep a lesson, or an array of them */
        post: operations["remember"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/lessons/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** A lesson, its wordings, and its decision on each model */
        get: operations["get_lesson"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/lessons/{id}/files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The files of a skill */
        get: operations["get_skill"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/lessons/{id}/revisions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Keep a new version of a lesson, with none of its evidence */
        post: operations["revise"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The project's metrics */
        get: operations["list_metrics"];
        put?: never;
        /** Declare a metric, or correct it */
        post: operations["declare_metric"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/models": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The models that have evidence or episodes */
        get: operations["list_models"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/observations": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The failures seen, one for each signature */
        get: operations["list_observations"];
        put?: never;
        /** Record a failure */
        post: operations["observe"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/pairs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** An audit's pairs */
        get: operations["list_pairs"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/playbook": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** What to follow now on this model, with no experiment */
        get: operations["get_playbook"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/reflections": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Become, for ten minutes, the one agent that reflects on a kind of failure */
        post: operations["begin_reflection"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/reflections/answers": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Keep the lesson or the revision that a model wrote in reply */
        post: operations["end_reflection"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/reports/pooled": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** A meta-analysis of a lesson, a family or the project, for each model and metric */
        get: operations["pool_evidence"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/rule-files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The paths of the imported files that still hold rules */
        get: operations["list_rule_files"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/standing": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The pinned and incumbent lessons of every scope, to keep for an outage */
        get: operations["get_standing"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/topics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The tasks' topics, commonest first */
        get: operations["list_topics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/trials": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Record a randomised or paired comparison, or an array of them */
        post: operations["record_trials"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/verdicts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Record an opinion, which is kept but never opens the gate */
        post: operations["record_verdict"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/projects/{project}/verify": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Check the hash chain */
        get: operations["verify"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /**
         * Alias
         * @description Say that `model` is another name for the model `into`.
         */
        Alias: {
            agent: string;
            into: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "alias";
            model: string;
            reason: string;
        };
        /**
         * AnyTime
         * @description What the gate holds. Its 90% interval and its e-values are valid however often one looks.
         */
        AnyTime: {
            e_benefit: number;
            e_harm: number;
            estimate: number | null;
            high: number | null;
            low: number | null;
        };
        /**
         * Approve
         * @description Let a lesson that awaits approval be used.
         */
        Approve: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "approve";
            lesson: string;
            reason: string;
        };
        /**
         * Archive
         * @description Stop using a lesson, perhaps in favour of another.
         */
        Archive: {
            agent: string;
            /** @default null */
            by?: string | null;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "archive";
            lesson: string;
            reason: string;
        };
        /**
         * Arm
         * @description `count` yeses of `total` tasks, or the `mean` and `sd` of `total` numbers.
         */
        Arm: {
            /** @default null */
            count?: number | null;
            /** @default null */
            mean?: number | null;
            /** @default null */
            sd?: number | null;
            total: number;
        };
        /** Assignment */
        Assignment: {
            reflection: components["schemas"]["Reflection"] | null;
        };
        /** Audit */
        Audit: {
            against: string | null;
            agent: string;
            at: string;
            comparison: components["schemas"]["Comparison"] | null;
            document: string | null;
            finished: boolean;
            goal: ("decrease" | "increase") | null;
            id: string;
            kind: ("numeric" | "yes_no") | null;
            metric: string;
            model: string;
            name: string;
            problem: string | null;
            rules: components["schemas"]["RuleVerdict"][];
            runs: number;
            tasks: number;
            tasks_run: number;
        };
        /**
         * AuditedRule
         * @description A lesson that the project knows, and its place in the audited document.
         */
        AuditedRule: {
            /** @default false */
            keep?: boolean;
            /** @default null */
            last_line?: number | null;
            /** @default null */
            lesson?: string | null;
            /** @default null */
            line?: number | null;
            /** @default null */
            text?: string | null;
            /** @default null */
            tokens?: number | null;
        };
        /** AuditEnding */
        AuditEnding: {
            agent: string;
            /** @default [] */
            cut?: number[];
            /** @default null */
            key?: string | null;
            /** @default null */
            problem?: string | null;
            runs: number;
        };
        /** AuditQuery */
        AuditQuery: {
            /** @default 0 */
            after?: number;
            /** @default 100 */
            limit?: number;
        };
        /** AuditSummary */
        AuditSummary: {
            against: string | null;
            agent: string;
            at: string;
            finished: boolean;
            id: string;
            metric: string;
            model: string;
            name: string;
            problem: string | null;
            runs: number;
            tasks: number;
        };
        /** Candidate */
        Candidate: {
            chance: number;
            given: boolean;
            lesson: string;
        };
        /**
         * Cell
         * @description One lesson on one model, with its trials and episodes together.
         */
        Cell: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            basis: ("archived" | "family" | "own" | "pinned" | "recent" | "target") | null;
            control_mean: number | null;
            discovery: ("benefit" | "harm") | null;
            e_benefit: number;
            e_harm: number;
            episodes: number;
            estimate: number | null;
            high: number | null;
            low: number | null;
            model: string;
            se: number | null;
            trials: number;
        };
        /**
         * ChainEnd
         * @description The last event of a project. Its hash vouches for every event before it.
         */
        ChainEnd: {
            /** Format: date-time */
            at: string;
            events: number;
            hash: string;
            /** @default false */
            needs_token?: boolean;
            project: string;
        };
        /**
         * Change
         * @description One lesson's action on one model and metric became another.
         */
        Change: {
            /** @enum {unknown} */
            after: "act" | "avoid" | "inert" | "trial";
            at: string;
            /** @enum {unknown} */
            before: "act" | "avoid" | "inert" | "trial";
            cause: string;
            lesson: string;
            metric: string;
            model: string;
            seq: number;
            text: string;
        };
        /** ChangeQuery */
        ChangeQuery: {
            /** @default 0 */
            after?: number;
            /** @default 100 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
            /** @default null */
            since?: string | null;
        };
        /**
         * Clustered
         * @description A t interval over the agents' own effects, in which each agent counts once.
         */
        Clustered: {
            agents: number;
            estimate: number | null;
            high: number | null;
            low: number | null;
            negative: number;
            p: number | null;
            positive: number;
            se: number | null;
        };
        /**
         * Comparison
         * @description The new version of the whole document against the old.
         */
        Comparison: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            also: components["schemas"]["MetricEffect"][];
            effect: components["schemas"]["Effect"];
            harmed: components["schemas"]["TaskEffect"][];
            helped: components["schemas"]["TaskEffect"][];
            pairs: number;
            tasks: number;
        };
        /** Decision */
        Decision: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            basis: ("archived" | "family" | "own" | "pinned" | "recent" | "target") | null;
            belief: number;
            /** @default [] */
            context?: string[];
            effect: components["schemas"]["Effect"];
            evidence: components["schemas"]["Evidence"];
            /** @default [] */
            failures?: components["schemas"]["FailureEffect"][];
            goal: ("decrease" | "increase") | null;
            lesson: string | null;
            metric: string;
            model: string;
            more_tasks: number | null;
            other_models: components["schemas"]["OtherModel"][];
            reason: string;
            segments: components["schemas"]["Segment"][];
            seq: number;
            text: string;
            waiting: components["schemas"]["Waiting"] | null;
        };
        /** DecisionQuery */
        DecisionQuery: {
            /** @default null */
            action?: ("act" | "avoid" | "inert" | "trial") | null;
            /** @default null */
            after?: string | null;
            /** @default null */
            family?: string | null;
            /** @default 100 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            model: string;
            /** @default false */
            strict?: boolean;
        };
        /**
         * Difference
         * @description The effect on `model` minus the effect on `other`.
         */
        Difference: {
            adjusted_p: number | null;
            estimate: number | null;
            high: number | null;
            low: number | null;
            model: string;
            other: string;
            p: number | null;
            se: number | null;
        };
        /** Discard */
        Discard: {
            /** @default null */
            key?: string | null;
            reason: string;
        };
        /**
         * Distinct
         * @description Rule that two lessons that look alike are different advice.
         */
        Distinct: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "distinct";
            lesson: string;
            other: string;
            reason: string;
        };
        /**
         * Duplicate
         * @description Its two lessons are in the order that `merge` takes.
         */
        Duplicate: {
            into: components["schemas"]["Lesson"];
            lesson: components["schemas"]["Lesson"];
            /**
             * @default likely_same
             * @enum {unknown}
             */
            relation?: "contradicts" | "likely_same";
        };
        /** DuplicateQuery */
        DuplicateQuery: {
            /** @default null */
            after?: string | null;
            /** @default 100 */
            limit?: number;
        };
        /**
         * Effect
         * @description Treated minus control, with a 90% interval that holds however often one looks.
         */
        Effect: {
            estimate: number | null;
            high: number | null;
            low: number | null;
        };
        /** EpisodeDetail */
        EpisodeDetail: {
            agent: string;
            also: {
                [key: string]: number;
            };
            at: string;
            candidates: components["schemas"]["Candidate"][];
            conditions: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            failure?: string | null;
            /** @default null */
            failure_kind?: number | null;
            held_out: boolean;
            id: string;
            lessons: components["schemas"]["Lesson"][];
            metric: string;
            model: string;
            prompt: string;
            /** @enum {unknown} */
            status: "discarded" | "expired" | "open" | "reported";
            task: string | null;
            topic: number | null;
            unit: string | null;
            value: number | null;
        };
        /**
         * EpisodeEffect
         * @description The average effect of giving one lesson. An episode is one task, however many it tested.
         */
        EpisodeEffect: {
            control_mean: number | null;
            count: number;
            estimate: number | null;
            given: number;
            high: number | null;
            low: number | null;
            se: number | null;
            withheld: number;
        };
        /** EpisodeQuery */
        EpisodeQuery: {
            /** @default null */
            after?: string | null;
            /** @default null */
            failure?: number | null;
            /** @default null */
            given?: boolean | null;
            /** @default null */
            lesson?: string | null;
            /** @default 100 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
            /** @default false */
            newest_first?: boolean;
            /** @default null */
            outcome?: ("crashed" | "discarded" | "expired" | "failed" | "open" | "passed") | null;
            /** @default null */
            since?: string | null;
            /** @default null */
            topic?: number | null;
            /** @default null */
            unit?: string | null;
            /** @default null */
            until?: string | null;
        };
        /** Estimate */
        Estimate: {
            estimate: number | null;
            high: number | null;
            low: number | null;
            se: number | null;
        };
        /** EventQuery */
        EventQuery: {
            /** @default 0 */
            after?: number;
            /** @default null */
            lesson?: string | null;
            /** @default 100 */
            limit?: number;
        };
        /** Evidence */
        Evidence: {
            agents: number;
            control: number;
            e_benefit: number;
            e_harm: number;
            episodes: number;
            treated: number;
            trials: number;
            verdicts: number;
        };
        /**
         * ExportedEvent
         * @description An event as it is stored. `fact`, `prose` and `labels` are hashed byte for byte.
         */
        ExportedEvent: {
            /** Format: date-time */
            at: string;
            fact: unknown;
            hash: string;
            /** @default null */
            key?: string | null;
            kind: string;
            labels?: unknown;
            /** @default null */
            labels_hash?: string | null;
            project: string;
            prose: unknown;
            /** @default null */
            request_hash?: string | null;
            /** @default null */
            salt?: string | null;
            seq: number;
            /** @default null */
            text_hash?: string | null;
        };
        /** ExportQuery */
        ExportQuery: {
            /** @default 0 */
            after?: number;
            /** @default 1000 */
            limit?: number;
            /** @default 1000000000000000000 */
            until?: number;
        };
        /**
         * Failure
         * @description A signature, with the `seq` and the text of its first observation.
         */
        Failure: {
            count: number;
            example: string;
            /** @default null */
            kind?: number | null;
            ripe: boolean;
            seq: number;
            signature: string;
        };
        /**
         * FailureEffect
         * @description A kind of failure that a lesson prevents or causes.
         */
        FailureEffect: {
            /** @enum {unknown} */
            effect: "causes" | "prevents";
            given: number;
            is_target: boolean;
            kind: number | null;
            label: string;
            proven: boolean;
            withheld: number;
        };
        /** FailureKind */
        FailureKind: {
            episodes: number;
            examples: string[];
            id: number;
            label: string;
            lessons: string[];
            observations: number;
            rate: number;
            topic: number | null;
        };
        /** FailureQuery */
        FailureQuery: {
            /** @default 100 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
        };
        /**
         * Group
         * @description One model and one metric.
         */
        Group: {
            action: ("act" | "avoid" | "inert" | "trial") | null;
            agents: number;
            any_time: components["schemas"]["AnyTime"] | null;
            basis: ("archived" | "family" | "own" | "pinned" | "recent" | "target") | null;
            breakdown: components["schemas"]["Subgroup"][] | null;
            clustered: components["schemas"]["Clustered"] | null;
            cmh_p: number | null;
            common_effect: components["schemas"]["Estimate"] | null;
            control: number;
            control_mean: number | null;
            episodes: components["schemas"]["EpisodeEffect"] | null;
            favours: ("control" | "treated") | null;
            forest: components["schemas"]["TrialRow"][];
            goal: ("decrease" | "increase") | null;
            kind: ("numeric" | "yes_no") | null;
            lesson: components["schemas"]["Lesson"] | null;
            lessons: number;
            mantel_haenszel: components["schemas"]["Estimate"] | null;
            metric: string;
            model: string;
            random_effects: components["schemas"]["RandomEffects"] | null;
            reason: string;
            rejected_alone: components["schemas"]["Rejection"][];
            remainder: components["schemas"]["Remainder"] | null;
            segments: components["schemas"]["Segment"][];
            size_weighted: components["schemas"]["Estimate"] | null;
            split: components["schemas"]["SplitCheck"] | null;
            treated: number;
            treated_mean: number | null;
            trials: number;
            warnings: string[];
        };
        /**
         * Holdout
         * @description From now on give a share of episodes no lessons, to measure the gain. 0 ends it.
         */
        Holdout: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "holdout";
            reason: string;
            share: number;
        };
        /** Import */
        Import: {
            /** @default false */
            dry_run?: boolean;
            /** @default [] */
            files?: components["schemas"]["RuleFile"][];
            /** @default null */
            folder?: string | null;
            /** @default [] */
            lessons?: components["schemas"]["NewLesson"][];
            /** @default [] */
            missing?: string[];
            /** @default [] */
            outdated?: components["schemas"]["NewLesson"][];
            /** @default {} */
            tasks?: {
                [key: string]: string;
            };
            /** @default [] */
            trials?: components["schemas"]["NewTrial"][];
        };
        /** Imported */
        Imported: {
            /** @default [] */
            changes?: components["schemas"]["RuleChange"][];
            /** @default 0 */
            known?: number;
            /** @default [] */
            lessons?: (components["schemas"]["Remembered"] | null)[];
            /** @default 0 */
            new?: number;
            /** @default [] */
            notes?: string[];
            /** @default [] */
            remarks?: components["schemas"]["Remark"][];
        };
        /** Lesson */
        Lesson: {
            /** @default [] */
            context?: string[];
            id: string;
            /** @default null */
            number?: number | null;
            /** @default null */
            skill?: string | null;
            text: string;
        };
        /** LessonDetail */
        LessonDetail: {
            agent: string;
            any_task: boolean;
            archived: boolean;
            at: string;
            awaits_approval: boolean;
            /** @default [] */
            context?: string[];
            contradicts: string[];
            decisions: components["schemas"]["Decision"][];
            examples: string[];
            family: string | null;
            id: string;
            incumbent: boolean;
            metadata: Record<string, unknown>;
            /** @default null */
            number?: number | null;
            parent: string | null;
            pinned: boolean;
            /** @default null */
            prevents?: number | null;
            /** @default [] */
            proposed?: string[];
            scope: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            skill?: string | null;
            superseded_by: string | null;
            tags: string[];
            text: string;
            wordings: components["schemas"]["Wording"][];
        };
        /** LessonQuery */
        LessonQuery: {
            /** @default null */
            after?: string | null;
            /** @default false */
            all_scopes?: boolean;
            /** @default null */
            family?: string | null;
            /** @default false */
            include_avoided?: boolean;
            /** @default 100 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            /** @default null */
            min_score?: number | null;
            /** @default null */
            model?: string | null;
            /** @default null */
            q?: string | null;
            /** @default null */
            tag?: string | null;
            /** @default [] */
            where?: string[];
        };
        /** ListedLesson */
        ListedLesson: {
            /** @default null */
            action?: ("act" | "avoid" | "inert" | "trial") | null;
            agent: string;
            any_task: boolean;
            archived: boolean;
            at: string;
            awaits_approval: boolean;
            /** @default [] */
            context?: string[];
            contradicts: string[];
            family: string | null;
            id: string;
            incumbent: boolean;
            metadata: Record<string, unknown>;
            /** @default null */
            number?: number | null;
            parent: string | null;
            pinned: boolean;
            /** @default null */
            prevents?: number | null;
            /** @default [] */
            proposed?: string[];
            scope: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            score?: number | null;
            /** @default null */
            skill?: string | null;
            tags: string[];
            text: string;
        };
        /**
         * Merge
         * @description Pool one lesson's evidence with another's.
         */
        Merge: {
            agent: string;
            into: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "merge";
            lesson: string;
            reason: string;
        };
        /** Metric */
        Metric: {
            /** @default null */
            default?: number | null;
            /** @default null */
            goal?: ("decrease" | "increase") | null;
            /** @default false */
            guardrail?: boolean;
            /** @default null */
            kind?: ("numeric" | "yes_no") | null;
            name: string;
            /** @default 0 */
            seq?: number;
            /** @default 3600 */
            window?: number;
        };
        /**
         * MetricDeclaration
         * @description Whatever is left out stays as it was.
         */
        MetricDeclaration: {
            /** @default operator */
            agent?: string;
            /** @default null */
            default?: number | boolean | null;
            /** @default null */
            goal?: ("decrease" | "increase") | null;
            /** @default null */
            guardrail?: boolean | null;
            /** @default null */
            key?: string | null;
            /** @default null */
            kind?: ("numeric" | "yes_no") | null;
            name: string;
            /** @default null */
            window?: number | null;
        };
        /**
         * MetricEffect
         * @description The effect on a further metric, such as tokens.
         */
        MetricEffect: {
            breached: boolean;
            effect: components["schemas"]["Effect"];
            goal: ("decrease" | "increase") | null;
            kind: ("numeric" | "yes_no") | null;
            metric: string;
        };
        /** NewAudit */
        NewAudit: {
            /** @default null */
            against?: string | null;
            agent: string;
            /** @default null */
            document?: string | null;
            /** @default null */
            goal?: ("decrease" | "increase") | null;
            /** @default {} */
            guardrails?: {
                [key: string]: "decrease" | "increase";
            };
            /** @default null */
            key?: string | null;
            /** @default success */
            metric?: string;
            model: string;
            /** @default  */
            name?: string;
            /** @default [] */
            rules?: components["schemas"]["AuditedRule"][];
            tasks: number;
        };
        /** NewEpisode */
        NewEpisode: {
            agent: string;
            /** @default {} */
            conditions?: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            family?: string | null;
            /** @default null */
            goal?: ("decrease" | "increase") | null;
            /** @default 0 */
            holdout?: number;
            /** @default null */
            key?: string | null;
            /** @default null */
            lessons?: string[] | null;
            /** @default 20 */
            limit?: number;
            /** @default null */
            max_chars?: number | null;
            /** @default success */
            metric?: string;
            model: string;
            /** @default null */
            task?: string | null;
            /** @default null */
            unit?: string | number | null;
        };
        /** NewLesson */
        NewLesson: {
            agent: string;
            /** @default false */
            any_task?: boolean;
            /** @default [] */
            examples?: string[];
            /** @default null */
            family?: string | null;
            /** @default false */
            incumbent?: boolean;
            /** @default null */
            key?: string | null;
            /** @default {} */
            metadata?: Record<string, unknown>;
            /** @default null */
            model?: string | null;
            /** @default null */
            prevents?: number | string | null;
            /** @default {} */
            scope?: {
                [key: string]: string | boolean | number;
            };
            /** @default [] */
            tags?: string[];
            text: string;
        };
        /** NewObservation */
        NewObservation: {
            agent: string;
            /** @default {} */
            conditions?: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            key?: string | null;
            model: string;
            text: string;
        };
        /** NewPair */
        NewPair: {
            /** @default false */
            comparison?: boolean;
            /** @default [] */
            first?: string[];
            /** @default null */
            key?: string | null;
            /** @default  */
            label?: string;
            outcomes: {
                [key: string]: [
                    number,
                    number
                ];
            };
            /** @default false */
            revisit?: boolean;
            /** @default [] */
            second?: string[];
            task: string;
        };
        /** NewPairs */
        NewPairs: {
            agent: string;
            pairs: components["schemas"]["NewPair"][];
        };
        /** NewReflection */
        NewReflection: {
            agent: string;
            /** @default  */
            context?: string;
            /** @default null */
            key?: string | null;
            /** @default null */
            metric?: string | null;
            model: string;
            /** @default null */
            observation?: number | null;
        };
        /** NewRule */
        NewRule: {
            /** @default [] */
            context?: string[];
            /** @default false */
            keep?: boolean;
            /** @default {} */
            metadata?: Record<string, unknown>;
            /** @default null */
            number?: number | null;
            /** @default null */
            skill?: components["schemas"]["SkillFiles"] | null;
            text: string;
        };
        /** NewTrial */
        NewTrial: {
            agent: string;
            /** @default null */
            at?: string | null;
            /** @default {} */
            conditions?: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            control?: components["schemas"]["Arm"] | null;
            /** @default null */
            dataset?: string | null;
            /** @default null */
            family?: string | null;
            /** @default null */
            goal?: ("decrease" | "increase") | null;
            /** @default null */
            key?: string | null;
            /** @default null */
            lesson?: string | null;
            /** @default success */
            metric?: string;
            model: string;
            /** @default null */
            note?: string | null;
            /** @default null */
            paired?: components["schemas"]["Paired"] | null;
            /** @default null */
            planned_share?: number | null;
            /** @default 1 */
            shared_control?: number;
            /** @default null */
            text?: string | null;
            /** @default null */
            treated?: components["schemas"]["Arm"] | null;
            /** @default null */
            verdict?: ("helped" | "hurt" | "no_effect") | null;
        };
        /** NewVerdict */
        NewVerdict: {
            agent: string;
            /** @default {} */
            conditions?: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            key?: string | null;
            /** @default null */
            lesson?: string | null;
            model: string;
            /** @default null */
            note?: string | null;
            /** @default null */
            text?: string | null;
            /** @enum {unknown} */
            verdict: "helped" | "hurt" | "no_effect";
        };
        /** ObservationQuery */
        ObservationQuery: {
            /** @default 0 */
            after?: number;
            /** @default 100 */
            limit?: number;
            /** @default null */
            ripe?: boolean | null;
        };
        /** Observed */
        Observed: {
            count: number;
            /** @default null */
            kind?: number | null;
            ripe: boolean;
            seq: number;
            signature: string;
        };
        /** OpenedAudit */
        OpenedAudit: {
            /** @enum {unknown} */
            goal: "decrease" | "increase";
            id: string;
            metric: string;
            rules: components["schemas"]["Lesson"][];
            states: components["schemas"]["RuleState"][];
        };
        /** OpenedEpisode */
        OpenedEpisode: {
            id: string;
            lessons: components["schemas"]["Lesson"][];
            prompt: string;
            topic: number | null;
        };
        /** OtherModel */
        OtherModel: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            model: string;
        };
        /** Outcome */
        Outcome: {
            /** @default {} */
            also?: {
                [key: string]: number | boolean;
            };
            /** @default false */
            failed?: boolean;
            /** @default null */
            failure?: string | null;
            /** @default null */
            key?: string | null;
            /** @default null */
            value?: number | boolean | null;
        };
        /** Page[AuditSummary] */
        Page_AuditSummary_: {
            items: components["schemas"]["AuditSummary"][];
            next: string | number | null;
        };
        /** Page[ChainEnd] */
        Page_ChainEnd_: {
            items: components["schemas"]["ChainEnd"][];
            next: string | number | null;
        };
        /** Page[Change] */
        Page_Change_: {
            items: components["schemas"]["Change"][];
            next: string | number | null;
        };
        /** Page[Decision] */
        Page_Decision_: {
            items: components["schemas"]["Decision"][];
            next: string | number | null;
        };
        /** Page[dict[str, typing.Any]] */
        "Page_dict_str__typing.Any__": {
            items: Record<string, unknown>[];
            next: string | number | null;
        };
        /** Page[Duplicate] */
        Page_Duplicate_: {
            items: components["schemas"]["Duplicate"][];
            next: string | number | null;
        };
        /** Page[EpisodeDetail] */
        Page_EpisodeDetail_: {
            items: components["schemas"]["EpisodeDetail"][];
            next: string | number | null;
        };
        /** Page[ExportedEvent] */
        Page_ExportedEvent_: {
            items: components["schemas"]["ExportedEvent"][];
            next: string | number | null;
        };
        /** Page[Failure] */
        Page_Failure_: {
            items: components["schemas"]["Failure"][];
            next: string | number | null;
        };
        /** Page[ListedLesson] */
        Page_ListedLesson_: {
            items: components["schemas"]["ListedLesson"][];
            next: string | number | null;
        };
        /** Page[Metric] */
        Page_Metric_: {
            items: components["schemas"]["Metric"][];
            next: string | number | null;
        };
        /** Page[RecordedPair] */
        Page_RecordedPair_: {
            items: components["schemas"]["RecordedPair"][];
            next: string | number | null;
        };
        /** Page[str] */
        Page_str_: {
            items: string[];
            next: string | number | null;
        };
        /** Page[Topic] */
        Page_Topic_: {
            items: components["schemas"]["Topic"][];
            next: string | number | null;
        };
        /**
         * Paired
         * @description Tasks run both with and without the lesson, counted by which runs came out yes.
         *
         *     A task that was run several times counts once, in shares: one that passed 70% of its runs with
         *     the lesson and 50% without adds 0.2 to `treated_only`, 0.5 to `both` and 0.3 to `neither`.
         */
        Paired: {
            both: number;
            control_only: number;
            neither: number;
            treated_only: number;
        };
        /** PairQuery */
        PairQuery: {
            /** @default 0 */
            after?: number;
            audit: string;
            /** @default 100 */
            limit?: number;
        };
        /** Period */
        Period: {
            checked: number;
            first: string;
            flagged: number;
            last: string;
        };
        /**
         * Pin
         * @description Always act on a lesson, and never withhold it.
         */
        Pin: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "pin";
            lesson: string;
            reason: string;
        };
        /** Playbook */
        Playbook: {
            lessons: components["schemas"]["Lesson"][];
            prompt: string;
        };
        /** PlaybookQuery */
        PlaybookQuery: {
            /** @default null */
            family?: string | null;
            /** @default null */
            max_chars?: number | null;
            /** @default null */
            metric?: string | null;
            model: string;
            /** @default false */
            strict?: boolean;
            /** @default null */
            task?: string | null;
            /** @default null */
            topic?: number | null;
            /** @default [] */
            where?: string[];
        };
        /**
         * Problem
         * @description An error, as RFC 9457 problem details.
         */
        Problem: {
            detail: string;
            /** @default null */
            item?: number | null;
            status: number;
            title: string;
        };
        /**
         * Quarantine
         * @description Set aside all that the agent `suspect` has written: lessons, evidence and corrections.
         */
        Quarantine: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "quarantine";
            reason: string;
            suspect: string;
        };
        /** Question */
        Question: {
            /** @default null */
            as_of?: string | null;
            /** @default null */
            lesson?: string | null;
            /** @default null */
            metric?: string | null;
            model: string;
            /** @default false */
            strict?: boolean;
            /** @default null */
            task?: string | null;
            /** @default null */
            text?: string | null;
            /** @default null */
            topic?: number | null;
            /** @default [] */
            where?: string[];
        };
        /**
         * RandomEffects
         * @description REML with the Knapp-Hartung factor floored at 1. `i2` is a fraction.
         */
        RandomEffects: {
            estimate: number | null;
            high: number | null;
            i2: number;
            low: number | null;
            prediction_high: number;
            prediction_low: number;
            q: number;
            se: number | null;
            tau2: number;
        };
        /** Receipt */
        Receipt: {
            seq: number;
        };
        /** ReceiverRow */
        ReceiverRow: {
            cells: components["schemas"]["Cell"][];
            differences: components["schemas"]["Difference"][];
            lesson: string;
            text: string;
        };
        /**
         * ReceiverTable
         * @description Lessons by models, on one metric.
         */
        ReceiverTable: {
            differences: components["schemas"]["Difference"][];
            metric: string;
            models: string[];
            rows: components["schemas"]["ReceiverRow"][];
        };
        /** RecordedPair */
        RecordedPair: {
            comparison: boolean;
            first: string[];
            label: string;
            outcomes: {
                [key: string]: [
                    number,
                    number
                ];
            };
            second: string[];
            seq: number;
            task: string;
        };
        /** Reflected */
        Reflected: {
            lesson: components["schemas"]["Remembered"] | null;
        };
        /** Reflection */
        Reflection: {
            id: number;
            is_answered: boolean;
            kind: number;
            label: string;
            prompt: string;
        };
        /** ReflectionAnswer */
        ReflectionAnswer: {
            agent: string;
            /** @default null */
            any_task?: boolean | null;
            /** @default [] */
            examples?: string[];
            /** @default null */
            family?: string | null;
            /** @default null */
            key?: string | null;
            /** @default {} */
            metadata?: Record<string, unknown>;
            reflection: number;
            /** @default null */
            reply?: string | null;
            /** @default {} */
            scope?: {
                [key: string]: string | boolean | number;
            };
        };
        /**
         * Rejection
         * @description A lesson that the pool supports, though the last word of these agents was against it.
         */
        Rejection: {
            basis: ("archived" | "family" | "own" | "pinned" | "recent" | "target") | null;
            estimate: number | null;
            judged_by: number;
            lesson: string;
            rejected_by: string[];
            text: string;
        };
        /** Related */
        Related: {
            /** @default [] */
            context?: string[];
            id: string;
            /** @default null */
            number?: number | null;
            /** @enum {unknown} */
            relation: "contradicts" | "likely_same" | "similar";
            /** @default null */
            skill?: string | null;
            text: string;
        };
        /**
         * Remainder
         * @description The trials beyond `limit`, pooled.
         */
        Remainder: {
            estimate: number | null;
            high: number | null;
            low: number | null;
            se: number | null;
            trials: number;
            weight: number;
        };
        /** Remark */
        Remark: {
            item: number;
            text: string;
        };
        /** Remembered */
        Remembered: {
            /** @default [] */
            context?: string[];
            duplicate: boolean;
            id: string;
            /** @default null */
            number?: number | null;
            related: components["schemas"]["Related"][];
            /** @default null */
            skill?: string | null;
            text: string;
        };
        /** Report */
        Report: {
            by: string | null;
            family: string | null;
            groups: components["schemas"]["Group"][];
            intervals: {
                [key: string]: string[];
            };
            lesson: components["schemas"]["Lesson"] | null;
            project: string;
            receivers: components["schemas"]["ReceiverTable"][];
            seq: number;
            where: string[];
        };
        /** ReportQuery */
        ReportQuery: {
            /** @default null */
            as_of?: string | null;
            /** @default null */
            by?: string | null;
            /** @default null */
            family?: string | null;
            /** @default null */
            lesson?: string | null;
            /** @default 40 */
            limit?: number;
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
            /** @default null */
            text?: string | null;
            /** @default [] */
            where?: string[];
        };
        /**
         * Request
         * @description A body or a query. Names are trimmed as it is built, and models' names case-folded.
         */
        Request: Record<string, unknown>;
        /**
         * RequireApproval
         * @description From now on, a new lesson is kept but not used until it is approved.
         */
        RequireApproval: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "require_approval";
            reason: string;
        };
        /**
         * Restore
         * @description Use an archived lesson again, however often it was archived.
         */
        Restore: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "restore";
            lesson: string;
            reason: string;
        };
        /**
         * Retest
         * @description Start the evidence afresh for a lesson or a model; or let a new model follow an old one.
         */
        Retest: {
            agent: string;
            /** @default null */
            follows?: string | null;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "retest";
            /** @default null */
            lesson?: string | null;
            /** @default null */
            model?: string | null;
            reason: string;
        };
        /**
         * Retract
         * @description Stop counting an event. It stays in the log.
         */
        Retract: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "retract";
            reason: string;
            seq: number;
        };
        /** Revision */
        Revision: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @default null */
            model?: string | null;
            /** @default false */
            replace?: boolean;
            text: string;
        };
        /** RuleChange */
        RuleChange: {
            item: number | null;
            /** @enum {unknown} */
            kind: "edited" | "joined" | "moved" | "new" | "removed" | "restored";
            /** @default null */
            was?: components["schemas"]["Lesson"] | null;
        };
        /** RuleFile */
        RuleFile: {
            agent: string;
            /** @default null */
            model?: string | null;
            path: string;
            /** @default null */
            replaces?: string | null;
            rules: components["schemas"]["NewRule"][];
            /** @default true */
            tracked?: boolean;
        };
        /**
         * RuleState
         * @description What the next pair needs to know of a rule.
         */
        RuleState: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            fixed: boolean;
            given: boolean | null;
            lesson: string;
            negligible: boolean;
        };
        /** RuleVerdict */
        RuleVerdict: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            also: components["schemas"]["MetricEffect"][];
            context: string[];
            cut: boolean;
            effect: components["schemas"]["Effect"];
            harmed: components["schemas"]["TaskEffect"][];
            helped: components["schemas"]["TaskEffect"][];
            kept: boolean;
            last_line: number | null;
            lean: number;
            lesson: string;
            line: number | null;
            more_runs: number | null;
            pairs: number;
            reason: string;
            text: string;
            tokens: number;
            twins: number[];
            wording: string;
        };
        /**
         * Segment
         * @description A part of the tasks, in which a lesson's effect is proven or strongly believed.
         */
        Segment: {
            /** @enum {unknown} */
            action: "act" | "avoid" | "inert" | "trial";
            belief: number;
            effect: components["schemas"]["Effect"];
            label: string;
            partition: string;
            topic: number | null;
        };
        /**
         * SetAside
         * @description Stop counting the episodes that began in a span of time, such as a bad deploy.
         */
        SetAside: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "set_aside";
            /** @default null */
            model?: string | null;
            reason: string;
            since: string;
            until: string;
        };
        /**
         * SkillFiles
         * @description A skill's folder. Each file is named by its path there, with forward slashes.
         */
        SkillFiles: {
            /** @default {} */
            binaries?: {
                [key: string]: string;
            };
            /** @default {} */
            files?: {
                [key: string]: string;
            };
            name: string;
        };
        /** SlicedQuery */
        SlicedQuery: {
            /** @default null */
            as_of?: string | null;
            /** @default null */
            metric?: string | null;
            model: string;
            /** @default false */
            strict?: boolean;
            /** @default [] */
            where?: string[];
        };
        /**
         * Split
         * @description Make a merged wording a lesson of its own again.
         */
        Split: {
            agent: string;
            /** @default null */
            key?: string | null;
            /** @enum {unknown} */
            kind: "split";
            lesson: string;
            reason: string;
        };
        /**
         * SplitCheck
         * @description Of the trials with a `planned_share`, how many missed it at p < 0.001.
         */
        SplitCheck: {
            broken: boolean;
            checked: number;
            flagged: number;
            p: number;
            worst_period: components["schemas"]["Period"] | null;
        };
        /** Standing */
        Standing: {
            /** @default null */
            agent?: string | null;
            /** @default 0 */
            corrected?: number;
            hash: string;
            heading: string;
            lessons: components["schemas"]["StandingLesson"][];
            /** @default null */
            origin?: string | null;
            seq: number;
        };
        /** StandingLesson */
        StandingLesson: {
            avoid: boolean;
            /** @default [] */
            context?: string[];
            id: string;
            line: string;
            /** @default null */
            number?: number | null;
            scope: {
                [key: string]: string | boolean | number;
            };
            /** @default null */
            skill?: string | null;
            text: string;
        };
        /** StandingQuery */
        StandingQuery: {
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
        };
        /**
         * Subgroup
         * @description The size-weighted effect of the trials with one label, and beside it that of the episodes.
         */
        Subgroup: {
            control: number;
            control_mean: number | null;
            episodes: components["schemas"]["EpisodeEffect"] | null;
            estimate: number | null;
            high: number | null;
            label: string | null;
            low: number | null;
            p: number | null;
            se: number | null;
            text: string | null;
            treated: number;
            trials: number;
        };
        /**
         * TaskEffect
         * @description One task's pairs in this audit, by which of the two runs did better.
         */
        TaskEffect: {
            label: string;
            losses: number;
            pairs: number;
            task: string;
            wins: number;
        };
        /** Topic */
        Topic: {
            episodes: number;
            examples: string[];
            id: number;
            label: string;
            mean: number | null;
        };
        /** TopicQuery */
        TopicQuery: {
            /** @default null */
            metric?: string | null;
            /** @default null */
            model?: string | null;
        };
        /** TrialReceipt */
        TrialReceipt: {
            counted: boolean;
            lesson: string;
            seq: number;
        };
        /**
         * TrialRow
         * @description One trial as it was observed. `weight` is its share of `size_weighted`, and so on.
         */
        TrialRow: {
            agent: string;
            common_weight: number | null;
            conditions: {
                [key: string]: string | boolean | number;
            };
            control: number;
            control_mean: number;
            estimate: number;
            high: number | null;
            lesson: string;
            low: number | null;
            random_weight: number | null;
            seq: number;
            text: string;
            treated: number;
            treated_mean: number;
            weight: number;
        };
        /** Verification */
        Verification: {
            events: number;
            hash: string;
            problem: string | null;
            project: string;
        };
        /**
         * Waiting
         * @description Outcomes that cannot count until an earlier episode is reported or expires.
         */
        Waiting: {
            on: string;
            outcomes: number;
        };
        /**
         * Wording
         * @description One time that an agent wrote the lesson down.
         */
        Wording: {
            agent: string;
            at: string;
            id: string;
            metadata: Record<string, unknown>;
            model: string | null;
            seq: number;
            text: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    list_chain_ends: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ChainEnd_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_projects: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_str_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_audits: {
        parameters: {
            query?: {
                after?: number;
                limit?: number;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AuditSummary_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    open_audit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewAudit"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpenedAudit"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_audit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Audit"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    finish_audit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AuditEnding"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Audit"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    record_pairs: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewPairs"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RuleState"][];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_changes: {
        parameters: {
            query?: {
                after?: number;
                limit?: number;
                metric?: string;
                model?: string;
                since?: string;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Change_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    correct: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Retract"] | components["schemas"]["Merge"] | components["schemas"]["Split"] | components["schemas"]["Distinct"] | components["schemas"]["Alias"] | components["schemas"]["Pin"] | components["schemas"]["Archive"] | components["schemas"]["Restore"] | components["schemas"]["Retest"] | components["schemas"]["Quarantine"] | components["schemas"]["SetAside"] | components["schemas"]["Holdout"] | components["schemas"]["RequireApproval"] | components["schemas"]["Approve"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    decide: {
        parameters: {
            query: {
                as_of?: string;
                lesson?: string;
                metric?: string;
                model: string;
                strict?: boolean;
                task?: string;
                text?: string;
                topic?: number;
                where?: string[];
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Decision"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_decisions: {
        parameters: {
            query: {
                action?: "act" | "avoid" | "inert" | "trial";
                after?: string;
                family?: string;
                limit?: number;
                metric?: string;
                model: string;
                strict?: boolean;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Decision_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_duplicates: {
        parameters: {
            query?: {
                after?: string;
                limit?: number;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Duplicate_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_episodes: {
        parameters: {
            query?: {
                after?: string;
                failure?: number;
                given?: boolean;
                lesson?: string;
                limit?: number;
                metric?: string;
                model?: string;
                newest_first?: boolean;
                outcome?: "crashed" | "discarded" | "expired" | "failed" | "open" | "passed";
                since?: string;
                topic?: number;
                unit?: string;
                until?: string;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_EpisodeDetail_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    open_episode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewEpisode"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpenedEpisode"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_episode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EpisodeDetail"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    discard_episode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Discard"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    report_outcome: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Outcome"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_events: {
        parameters: {
            query?: {
                after?: number;
                lesson?: string;
                limit?: number;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_dict_str__typing.Any__"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    export_events: {
        parameters: {
            query?: {
                after?: number;
                limit?: number;
                until?: number;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ExportedEvent_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_failures: {
        parameters: {
            query?: {
                limit?: number;
                metric?: string;
                model?: string;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FailureKind"][];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    measure_gain: {
        parameters: {
            query: {
                as_of?: string;
                metric?: string;
                model: string;
                strict?: boolean;
                where?: string[];
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Decision"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    import_items: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Import"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Imported"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_lessons: {
        parameters: {
            query?: {
                after?: string;
                all_scopes?: boolean;
                family?: string;
                include_avoided?: boolean;
                limit?: number;
                metric?: string;
                min_score?: number;
                model?: string;
                q?: string;
                tag?: string;
                where?: string[];
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ListedLesson_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    remember: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewLesson"][] | components["schemas"]["NewLesson"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Remembered"][] | components["schemas"]["Remembered"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_lesson: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LessonDetail"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_skill: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SkillFiles"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revise: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Revision"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Remembered"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_metrics: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Metric_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    declare_metric: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["MetricDeclaration"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Metric"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_models: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_str_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_observations: {
        parameters: {
            query?: {
                after?: number;
                limit?: number;
                ripe?: boolean;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Failure_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    observe: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewObservation"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Observed"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_pairs: {
        parameters: {
            query: {
                after?: number;
                audit: string;
                limit?: number;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_RecordedPair_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_playbook: {
        parameters: {
            query: {
                family?: string;
                max_chars?: number;
                metric?: string;
                model: string;
                strict?: boolean;
                task?: string;
                topic?: number;
                where?: string[];
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Playbook"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    begin_reflection: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewReflection"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Assignment"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    end_reflection: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ReflectionAnswer"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Reflected"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    pool_evidence: {
        parameters: {
            query?: {
                as_of?: string;
                by?: string;
                family?: string;
                lesson?: string;
                limit?: number;
                metric?: string;
                model?: string;
                text?: string;
                where?: string[];
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Report"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_rule_files: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_str_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_standing: {
        parameters: {
            query?: {
                metric?: string;
                model?: string;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Standing"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_topics: {
        parameters: {
            query?: {
                metric?: string;
                model?: string;
            };
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Topic_"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    record_trials: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewTrial"][] | components["schemas"]["NewTrial"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TrialReceipt"][] | components["schemas"]["TrialReceipt"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    record_verdict: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewVerdict"];
            };
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    verify: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                project: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Verification"];
                };
            };
            /** @description An error */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
}
