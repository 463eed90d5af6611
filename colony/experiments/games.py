"""Evolving the game: breed rules, then see what it is worth to carry a colony down their line."""

import math
import os
from pathlib import Path
from typing import Any, Final

from msgspec import Struct

from colony.assembly import open_memory
from colony.errors import StopError
from colony.experiments import run_experiment
from colony.experiments.analysis import Findings
from colony.experiments.plan import Plan, Prediction, storable_settings
from colony.folder import (
    FORMAT,
    REPORT,
    SUMMARY,
    held,
    read_run,
    read_versioned,
    refuse_overwriting,
    write_json,
    write_text,
)
from colony.lessons import FAMILY, METRIC
from colony.lessons.teacher import NO_EFFECT_KNOWN, Effect, Fate
from colony.models.cost import Cost
from colony.parts import Child
from colony.report.history import History
from colony.report.summary import Summary
from colony.running import checked_task, run_colony
from colony.settings import Budget, Settings
from lessonledger import Memory

GENERATIONS_IN_A_GAME: Final = 20
_CHOICES: Final = "choices.json"
_SET_HERE: Final = ("task", "breeder", "memory", "agent", "inherit")


class _Choices(Struct, frozen=True):
    format: int
    chosen: dict[str, Any]


class Step(Struct, frozen=True):
    """One game of the line, and the colonies that played it."""

    game: Child
    condition: str
    findings: Findings


class Carried(Struct, frozen=True):
    """A lesson of the first line of colonies: on all its evidence, and on each game's alone."""

    overall: Fate
    by_game: list[Effect]


class Descent(Struct, frozen=True):
    format: int
    games: Summary
    steps: list[Step]
    lessons: list[Carried]
    model_calls: int
    cost: Cost


def evolve_games(
    out: str | os.PathLike[str],
    *,
    games: int = 30,
    steps: int = 2,
    colonies: int = 3,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Descent:
    """Start or resume. Other keywords are fields of `Settings`; a budget is for the whole.

    More than one worker means new processes, as for `run_experiment`.
    """
    from colony.report.page import render

    folder, chosen = (
        Path(out).absolute(),
        _checked({"generations": GENERATIONS_IN_A_GAME, **settings}),
    )
    if min(games, steps, colonies) < 1:
        raise ValueError("`games`, `steps` and `colonies` must each be at least 1")
    chosen["budget"] = Budget.parse(chosen.get("budget")).share(1 + colonies * (1 + 2 * steps))
    if not (folder / "games").exists():
        refuse_overwriting(folder, SUMMARY, REPORT)
    with held(folder):
        _keep_choices(folder, chosen | {"games": games, "steps": steps, "colonies": colonies})
        breeding: dict[str, Any] = chosen | {"task": "games", "generations": games}
        bred = run_colony(folder / "games", progress=progress, **breeding)
        if bred.ended == "error":
            raise StopError(f"Stopped: {bred.reason}")
        line = _line(History(folder / "games"), steps)
        played, last_colony = _play(folder, line, chosen, colonies, workers, progress)
        descent = _descent(bred, played, last_colony)
        write_json(folder / SUMMARY, descent)
        write_text(folder / REPORT, render("games.html", descent=descent))
    return descent


def _checked(chosen: dict[str, Any]) -> dict[str, Any]:
    if taken := [name for name in _SET_HERE if name in chosen]:
        raise ValueError(f"`{taken[0]}` cannot be chosen when games are bred")
    checked_task(storable_settings(chosen | {"task": "games"}))
    return chosen


def _keep_choices(folder: Path, chosen: dict[str, Any]) -> None:
    """Refuses changed options once colonies play, since they could pick other games."""
    if (folder / "game-0").exists():
        before = read_versioned(folder / _CHOICES, _Choices).chosen
        for name in sorted(before.keys() | chosen.keys()):
            if before.get(name) != chosen.get(name):
                raise ValueError(f"{folder} was begun with another `{name}`. Choose another folder")
    write_json(folder / _CHOICES, _Choices(FORMAT, chosen))


def _line(history: History, steps: int) -> list[Child]:
    """The origin, and up to `steps` of the champion's line, evenly spaced and ending with it."""
    assert history.champion is not None
    line = history.ancestry(history.champion)
    places = {math.ceil((len(line) - 1) * step / steps) for step in range(steps + 1)}
    return [line[place] for place in sorted(places)]


def _play(
    folder: Path,
    line: list[Child],
    chosen: dict[str, Any],
    colonies: int,
    workers: int | None,
    progress: bool,
) -> tuple[list[Step], Path]:
    """An experiment in each game. Also gives the folder of a colony that was carried to the end."""
    seeds = [chosen.get("seed", 0) + each for each in range(colonies)]
    shared = {name: value for name, value in chosen.items() if name != "seed"}
    played, ancestors = [], folder
    for number, game in enumerate(line):
        plan = _plan(number, game, seeds, shared, ancestors)
        place = folder / f"game-{number}"
        findings = run_experiment(plan, place, workers=workers, progress=progress)
        if not findings.complete:
            raise StopError(f"Stopped in game {number}: {findings.troubles[0]}")
        played.append(Step(game, Settings.of(plan.settings).conditions["game"], findings))
        ancestors = place / ("carried" if number else "afresh")
    return played, ancestors / str(seeds[0])


def _plan(
    number: int, game: Child, seeds: list[int], shared: dict[str, Any], ancestors: Path
) -> Plan:
    rules = shared.get("rules", {}) | game.evaluation.details["rules"]
    arms: dict[str, dict[str, Any]] = {"afresh": {}}
    predictions = []
    if number:
        arms["carried"] = {"inherit": str(ancestors)}
        versus: dict[str, Any] = {"arm": "carried", "against": "afresh"}
        predictions = [
            Prediction(claim="A carried colony ends stronger.", expect="higher", **versus),
            Prediction(claim="It crashes less.", metric="crash_rate", expect="lower", **versus),
        ]
    return Plan(
        title=f"Game {number}: {game.name}",
        question="Do the last game's bots, tools and lessons help in this one?" if number else "",
        seeds=seeds,
        metric="strength",
        analysis="paired",
        settings=shared | {"rules": rules},
        arms=arms,
        predictions=predictions,
    )


def _descent(games: Summary, steps: list[Step], last: Path) -> Descent:
    arms = [arm for step in steps for arm in step.findings.arms]
    calls = games.model_calls + sum(arm.model_calls for arm in arms)
    cost = Cost.total([games.cost, *(arm.cost for arm in arms)])
    return Descent(FORMAT, games, steps, _lessons(last, steps), calls, cost)


def _lessons(folder: Path, steps: list[Step]) -> list[Carried]:
    run = read_run(folder)
    if run.settings.arm == "none":
        return []
    with open_memory(run.settings, run.agent, folder) as memory:
        return [
            Carried(Fate.of(each), _effects(memory, each.text, steps))
            for each in memory.decisions(family=FAMILY, metric=METRIC)
        ]


def _effects(memory: Memory, lesson: str, steps: list[Step]) -> list[Effect]:
    """Reads each game's effect from a report, since `should_act` may give the overall one."""
    effects: dict[str | None, Effect] = {}
    for group in memory.report(lesson, model=memory.model, metric=METRIC, by="game").groups:
        for game in group.breakdown or ():
            found = game.episodes or game
            effects[game.label] = found.estimate, found.low, found.high
    return [effects.get(step.condition, NO_EFFECT_KNOWN) for step in steps]
