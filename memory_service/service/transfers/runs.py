"""Per-task results that were imported before in another length. Each task counts once."""

from collections import defaultdict

from lessonledger.errors import ConflictError
from lessonledger.wire.trials import NewTrial
from memory_service.ledger.facts import Prose, Retracted, TrialRun
from memory_service.views.evidence import history
from memory_service.views.project import Views

from .. import lookup

TASKS = "tasks"
"""Where in a trial's metadata its tasks are kept."""

# Tasks that agree with an earlier run this often are taken for the same results, touched up.
_SAME_RESULTS = 0.9
_WHY_RETRACTED = Prose(reason="The same run was imported again with more tasks.")

Outcomes = dict[str, str]
Setting = tuple[str, str, str, str | None]


class Overlap:
    """How a run stands to the earlier ones of its lesson, model, metric, agent and dataset."""

    def __init__(self, tasks: str, earlier: dict[int, Outcomes]) -> None:
        self.within: int | None = None
        self.outgrown: list[int] = []
        self.remarks: list[str] = []
        self._outcomes = _outcomes(tasks) if earlier else {}
        for seq, old in earlier.items():
            if self._outcomes.items() <= old.items():
                self.within = seq
                self.remarks = [f"these tasks are already part of event {seq}."]
                return
        for seq, old in earlier.items():
            self._compare(seq, old)

    def _compare(self, seq: int, old: Outcomes) -> None:
        new = self._outcomes
        shared = new.keys() & old.keys()
        agreeing = sum(new[task] == old[task] for task in shared)
        if agreeing == len(old):
            self.outgrown.append(seq)
            self.remarks.append(
                f"the run has grown to {len(new):,} tasks from the {len(old):,} of event {seq}, "
                "and replaces it, so each task counts once."
            )
        elif shared and agreeing >= _SAME_RESULTS * len(shared):
            raise ConflictError(
                f"{agreeing:,} of these tasks repeat results in event {seq}, which also has "
                f"{len(old) - agreeing:,} that are missing or different here. If this file "
                f"corrects that one, retract event {seq} first. If it is a separate run, add a "
                "column that says so, such as run"
            )
        elif shared:
            self.remarks.append(
                f"event {seq} has {len(shared):,} of these tasks, {len(shared) - agreeing:,} of "
                "them with other results, so this is a separate run. If it is a correction, "
                f"retract event {seq}."
            )


class EarlierRuns:
    """The runs that stood when an import began. Those of one file are never compared."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._until = views.log.head.seq
        self._by_lesson: dict[str, dict[Setting, list[int]]] = {}

    def overlap(self, trial: NewTrial, tasks: str) -> Overlap:
        views = self._views
        if trial.text is None:
            wording = views.lessons.get(trial.lesson or "")
        else:
            wording = lookup.by_text(views, trial.text, trial.conditions)
        seqs = self._of(views.rulings.root(wording.id))[self._setting(trial)] if wording else []
        standing = (seq for seq in seqs if seq not in views.rulings.retracted)
        stored = {seq: views.log[seq].prose.metadata.get(TASKS) for seq in standing}
        return Overlap(tasks, {seq: _outcomes(each) for seq, each in stored.items() if each})

    def _of(self, lesson: str) -> dict[Setting, list[int]]:
        if lesson not in self._by_lesson:
            found = self._by_lesson[lesson] = defaultdict(list)
            for entry in history(self._views.log, self._views.rulings, lesson, self._until):
                if isinstance(entry.fact, TrialRun) and entry.fact.paired:
                    found[self._setting(entry.fact)].append(entry.seq)
        return self._by_lesson[lesson]

    def _setting(self, trial: NewTrial | TrialRun) -> Setting:
        return self._views.rulings.model(trial.model), trial.metric, trial.agent, trial.dataset


def retract_outgrown(views: Views, agents: dict[int, str]) -> None:
    """Retract each of these events, in the name of the agent that brings the longer run."""
    retractions = (Retracted(agent=agent, target=seq) for seq, agent in agents.items())
    views.apply_all([views.log.append(fact, _WHY_RETRACTED) for fact in retractions])


def _outcomes(tasks: str) -> Outcomes:
    return {word[:-1]: word[-1] for word in tasks.split()}
