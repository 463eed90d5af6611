"""The `colony` command."""

import logging
from pathlib import Path
from typing import Any

import click

from colony.cli.options import (
    MODEL_SETTINGS,
    Commands,
    experiment_options,
    given,
    setting_options,
    workers_option,
)
from colony.cli.output import print_descent, print_findings, print_run
from colony.experiments import run_experiment
from colony.experiments.games import GENERATIONS_IN_A_GAME, evolve_games
from colony.experiments.plan import SHIPPED, find_plan, read_plan
from colony.experiments.sharing import QUICK, pooling_plan
from colony.rescoring import RESCORED, rescore_run
from colony.running import publish, run_colony

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(cls=Commands)
def main() -> None:
    """Breed programs with a language model, and learn from their crashes."""
    logging.basicConfig(format="%(message)s")


@main.command()
@click.option("--out", type=_FOLDER, default="run", show_default=True, help="A used one resumes.")
@setting_options()
def run(out: Path, **options: Any) -> None:
    """Start or resume a run. With no --llm, the model is simulated.

    To extend a finished run, give its folder and more --generations.
    """
    summary = run_colony(out, progress=True, **given(options))
    print_run(summary, out)
    if options["memory"] and summary.simulated and options["seed"] is None:
        click.echo(
            "To the memory, simulated runs with the same settings are one colony. "
            "Give each its own --seed, or use `colony pool`."
        )
    if summary.ended == "error":
        raise click.ClickException(f"Stopped: {summary.reason}")
    if summary.ended == "budget":
        click.echo(f"Stopped: {summary.reason}. Run it again with a larger --budget to go on.")


@main.command()
@click.argument("folder", type=_FOLDER)
def report(folder: Path) -> None:
    """Write a run's summary and report again, even while it runs."""
    print_run(publish(folder), folder)


@main.command()
@click.argument("folder", type=_FOLDER)
@setting_options("task", "maps", "rules")
def rescore(folder: Path, **options: Any) -> None:
    """Evaluate a run's children again, with no model calls."""
    scores = rescore_run(folder, **given(options))
    changed = sum(each.before != each.after for each in scores)
    click.echo(f"{len(scores):,} evaluated again, {changed:,} changed: {folder / RESCORED}")


@main.command()
@click.option("--out", type=_FOLDER, default="pool", show_default=True, help="A used one resumes.")
@click.option("--colonies", type=click.IntRange(2, 10_000), default=14, show_default=True)
@click.option("--control/--no-control", default=True, help="Also run each with its own memory.")
@click.option("--project", help="The project in the shared memory.  [default: a new one]")
@experiment_options
@setting_options(
    *("generations", "seed", "task", "concurrency", "library", "maps", "rules", "encoder"),
    *MODEL_SETTINGS,
    **QUICK,
)
def pool(out: Path, colonies: int, control: bool, **options: Any) -> None:
    """Run many colonies on one memory, and report what they learn that none could alone."""
    where = {name: options.pop(name) for name in ("workers", "scheduler", "memory", "project")}
    plan = pooling_plan(colonies, control=control, **given(options))
    print_findings(run_experiment(plan, out, progress=True, **where), "pool.txt", out)


@main.command()
@click.argument("plan")
@click.option("--out", type=_FOLDER, help="The experiment's folder.  [default: the plan's name]")
@experiment_options
def experiment(plan: str, out: Path | None, **where: Any) -> None:
    """Run every arm of PLAN on every seed, and grade its predictions.

    PLAN is a TOML file, or the name of a shipped plan: see `colony plans`.
    """
    out = out or Path(Path(plan).stem)
    print_findings(run_experiment(plan, out, progress=True, **where), "experiment.md", out)


@main.command()
@click.option("--out", type=_FOLDER, default="games", show_default=True, help="A used one resumes.")
@click.option("--games", default=30, show_default=True, help="Games to breed.")
@click.option(
    "--steps", default=2, show_default=True, help="Descendant games for colonies to play."
)
@click.option("--colonies", default=3, show_default=True, help="Carried, and as many afresh.")
@workers_option
@setting_options(
    *("generations", "seed", "concurrency", "arm", "library", "maps", "rules"),
    *MODEL_SETTINGS,
    generations=GENERATIONS_IN_A_GAME,
)
def games(out: Path, **options: Any) -> None:
    """Breed the arena's rules, carry colonies from game to game, and compare with fresh ones."""
    print_descent(evolve_games(out, progress=True, **given(options)), out)


@main.command()
@click.argument("name", required=False)
def plans(name: str | None) -> None:
    """List the shipped plans, or print one to edit."""
    if name:
        click.echo(find_plan(name).read_text("utf-8"), nl=False)
        return
    for each, path in SHIPPED.items():
        click.echo(f"{each:<14}{read_plan(path)[0].title}")
