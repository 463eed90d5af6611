"""What can be bred."""

import pkgutil
import sys
from pathlib import Path
from typing import cast

from colony.parts import Task
from colony.settings import Settings

_MEMBERS = ("brief", "language", "trait_names", "seeds", "evaluate")


def load_task(settings: Settings) -> Task:
    if settings.task == "arena":
        from colony.tasks.duel import Duel

        return Duel.of(settings)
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
