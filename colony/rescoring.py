"""Judging a run's children again, after the evaluator has changed."""

from pathlib import Path
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import asdict, replace

from colony.assembly import population_of, seasons_of
from colony.chance import stream
from colony.folder import FORMAT, write_json
from colony.parts import Evaluation
from colony.report.history import History
from colony.settings import Settings
from colony.tasks import evaluated, load_task

RESCORED: Final = "rescored.json"


class Rescored(Struct, frozen=True):
    name: str
    before: Evaluation
    after: Evaluation


def rescore_run(folder: Path, **changes: Any) -> list[Rescored]:
    """In order of birth, against a population that is rebuilt from the new scores."""
    history = History(folder)
    settings = Settings.of(asdict(history.run.settings) | changes)
    task, population = load_task(settings), population_of(settings)
    seasons, scores = seasons_of(settings, task, population), []
    for child in history.named.values():
        if seasons and child.number:
            seasons.before(child.number)
        if child.status in ("scored", "crashed"):
            rng = stream(settings.seed, "evaluation", child.name)
            evaluation = evaluated(task, child.candidate, population.members, rng)
            scores.append(Rescored(child.name, child.evaluation, evaluation))
            if evaluation.error is None:
                population.admit(replace(child, status="scored", evaluation=evaluation))
    write_json(folder / RESCORED, {"format": FORMAT, "changes": changes, "children": scores})
    return scores
