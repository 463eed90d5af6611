"""What can be bred: loading a task, and calling it."""

import math
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import cast

from msgspec.structs import replace

from colony.errors import CrashError
from colony.parts import Candidate, Child, Evaluation, Task
from colony.settings import Settings

_MEMBERS = ("brief", "language", "trait_names", "seeds", "evaluate")


def load_task(settings: Settings) -> Task:
    if settings.task == "arena":
        from colony.tasks.duel import Duel, rules_of

        return Duel(rules_of(settings), settings.maps)
    if settings.task == "matmul":
        from colony.tasks.matmul import Matmul

        return Matmul()
    if settings.task == "games":
        from colony.tasks.games import Games

        return Games(settings)
    if settings.task == "gsm8k":
        from colony.tasks.gsm8k import WordProblems

        return WordProblems(settings)
    if ":" not in settings.task:
        raise ValueError(
            f"`task` must be arena, matmul, gsm8k, games or module:object, not {settings.task!r}"
        )
    return _users_task(settings.task)


def evaluated(task: Task, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
    """The task's verdict in plain, finite numbers, which can be ranked and journalled."""
    try:
        evaluation = task.evaluate(candidate, rivals, rng)
    except CrashError as error:
        return Evaluation(error=str(error))
    if not isinstance(evaluation, Evaluation) or len(evaluation.traits) != 2:
        raise ValueError(f"A task must give an Evaluation with two traits, not {evaluation!r}")
    score, across, up = map(float, (evaluation.score, *evaluation.traits))
    if not all(map(math.isfinite, (score, across, up))):
        return Evaluation(error=evaluation.error or "Its score or a trait is not a finite number")
    return replace(evaluation, score=score, traits=(across, up))


def _users_task(name: str) -> Task:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"The task {name} cannot be loaded: {error}") from error
    task = found() if isinstance(found, type) else found
    if missing := [member for member in _MEMBERS if not hasattr(task, member)]:
        raise ValueError(f"The task {name} lacks {', '.join(missing)}")
    return cast(Task, task)
