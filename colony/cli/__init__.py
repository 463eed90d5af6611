"""The `colony` command."""

import logging
from pathlib import Path
from typing import Any

import click

from colony.cli.options import Commands, given, setting_options
from colony.folder import REPORT
from colony.report.summary import Summary
from colony.running import publish, run_colony

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(cls=Commands)
def main() -> None:
    """Breed programs with a language model, and learn from their crashes."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("stamina").setLevel(logging.ERROR)


@main.command()
@click.option("--out", type=_FOLDER, required=True, help="The run's folder. A used one resumes.")
@setting_options()
def run(out: Path, **options: Any) -> None:
    """Start or resume a run. With no --llm, the model is simulated."""
    summary = run_colony(out, progress=True, **given(options))
    _describe(summary, out)
    if summary.ended == "error":
        raise click.ClickException(f"Stopped: {summary.reason}")
    if summary.ended == "budget":
        click.echo(f"Stopped: {summary.reason}. Run it again with a larger --budget to go on.")


@main.command()
@click.argument("folder", type=_FOLDER)
def report(folder: Path) -> None:
    """Write a run's summary and report again, even while it runs."""
    _describe(publish(folder), folder)


@main.command()
@click.argument("folder", type=_FOLDER)
@setting_options("task", "maps", "rules")
def rescore(folder: Path, **options: Any) -> None:
    """Evaluate a run's children again, with no model calls."""
    from colony.rescoring import RESCORED, rescore_run

    scores = rescore_run(folder, **given(options))
    changed = sum(each.before != each.after for each in scores)
    click.echo(f"{len(scores):,} evaluated again, {changed:,} changed: {folder / RESCORED}")


@main.command()
@click.argument("plan")
@click.option("--out", type=_FOLDER, help="The experiment's folder.  [default: the plan's name]")
@click.option("--workers", type=click.IntRange(1, 256), help="Processes.  [default: one a core]")
@click.option("--scheduler", help="A Dask scheduler's address, in place of local processes.")
@click.option("--memory", help="The memory that colonies share. By default, one in the folder.")
def experiment(plan: str, out: Path | None, **where: Any) -> None:
    """Run every arm of PLAN on every seed, and grade its predictions.

    PLAN is a TOML file, or the name of a shipped plan: see `colony plans`.
    """
    from colony.experiments import run_experiment
    from colony.report.page import experiment_text

    out = out or Path(Path(plan).stem)
    click.echo(experiment_text(run_experiment(plan, out, progress=True, **where)))
    click.echo(f"Report: {out / REPORT}")


@main.command()
@click.option("--out", type=_FOLDER, default="games", show_default=True, help="A used one resumes.")
@click.option("--games", default=30, show_default=True, help="Games to breed.")
@click.option(
    "--steps", default=2, show_default=True, help="Descendant games for colonies to play."
)
@click.option("--colonies", default=3, show_default=True, help="Carried, and as many afresh.")
@click.option("--generations", default=20, show_default=True, help="For a colony, in each game.")
@click.option("--workers", type=click.IntRange(1, 256), help="Processes.  [default: one a core]")
@setting_options(
    *("seed", "concurrency", "arm", "library", "maps", "rules", "llm", "model", "max_tokens"),
    *("temperature", "deadline", "budget", "price", "heed", "mistakes", "superstition"),
)
def games(out: Path, **options: Any) -> None:
    """Breed the arena's rules, carry colonies from game to game, and compare with fresh ones."""
    from colony.games import evolve_games

    descent = evolve_games(out, progress=True, **given(options))
    click.echo(f"{descent.games.children:,} games bred on {descent.games.model}.")
    for step in descent.steps:
        click.echo(f"{step.game.name} scores {step.game.score:.2f}: {step.condition}")
        for each in step.findings.grades:
            click.echo(f"  {each.prediction.claim} {each.grade.capitalize()}: {each.found}")
    click.echo(f"{descent.model_calls:,} model calls, cost {descent.cost}.\nReport: {out / REPORT}")


@main.command()
@click.argument("name", required=False)
def plans(name: str | None) -> None:
    """List the shipped plans, or print one to edit."""
    from colony.experiments.plan import SHIPPED, find_plan, read_plan

    if name:
        click.echo(find_plan(name).read_text("utf-8"), nl=False)
    for each, path in () if name else SHIPPED.items():
        click.echo(f"{each:<14}{read_plan(path)[0].title}")


def _describe(summary: Summary, folder: Path) -> None:
    click.echo(
        f"{summary.generations:,} generations on {summary.model}: {summary.crashes:,} crashes, "
        f"{summary.coverage:.0%} of the archive filled, {len(summary.lessons)} lessons.\n"
        f"{summary.model_calls:,} model calls, cost {summary.cost}."
    )
    if summary.unborn:
        click.echo(f"{summary.unborn:,} calls gave no code; the journal says why.")
    for board, leader in summary.boards.items():
        facts = ", ".join(f"{value} {name}" for name, value in leader.details.items())
        click.echo(f"On the {board} board, {leader.name} leads: {facts or leader.score}")
    if summary.simulated and "general" in summary.boards:
        click.echo("The simulated model wrote only what it knows by heart: nothing was discovered.")
    for winner in summary.winners:
        click.echo(f"On unseen questions, {winner}")
    for each in summary.records:
        score = f"won {each.wins}, drew {each.draws}, lost {each.losses}"
        click.echo(f"On new maps, {summary.champion} v {each.opponent}: {score}")
    click.echo(f"Report: {folder / REPORT}")
