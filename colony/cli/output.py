"""Results as text for a terminal."""

import shlex
from pathlib import Path

import click

from colony.experiments.analysis import Findings
from colony.experiments.games import Descent
from colony.folder import REPORT
from colony.report.summary import Summary


def print_run(summary: Summary, folder: Path) -> None:
    backed = sum(each.action == "act" for each in summary.lessons)
    click.echo(
        f"{summary.generations:,} generations on {summary.model}: {summary.crashes:,} crashes, "
        f"{summary.coverage:.0%} of the archive filled.\n"
        f"{len(summary.lessons)} lessons, of which the evidence backs {backed}.\n"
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
        opponent = each.opponent + (" (never met)" if each.role == "unseen" else "")
        click.echo(f"On new maps, {summary.champion} v {opponent}: {score}")
    click.echo(f"Report: {folder / REPORT}")


def print_findings(findings: Findings, template: str, folder: Path) -> None:
    """Ends the command with an error if any colony was left out."""
    from colony.report.page import render

    click.echo(render(template, findings=findings, plan=findings.plan))
    click.echo(f"Report: {folder / REPORT}")
    pools = [arm.pool for arm in findings.arms if arm.pool]
    for dashboard in dict.fromkeys(pool.dashboard for pool in pools if pool.dashboard):
        click.echo(f"Dashboard: {dashboard}")
    for pool in {pool.project: pool for pool in pools}.values():
        place = ["--url" if pool.dashboard else "--db", pool.memory, "--project", pool.project]
        click.echo(f"The evidence: lessonledger report {shlex.join(place)} --by agent")
    if not findings.complete:
        raise click.ClickException("Some colonies were left out. The same command tries them again")


def print_descent(descent: Descent, folder: Path) -> None:
    click.echo(f"{descent.games.children:,} games bred on {descent.games.model}.")
    for step in descent.steps:
        click.echo(f"{step.game.name} scores {step.game.score:.2f}: {step.condition}")
        for each in step.findings.grades:
            click.echo(f"  {each.prediction.claim} {each.grade.capitalize()}: {each.found}")
    click.echo(f"{descent.model_calls:,} model calls, cost {descent.cost}.")
    click.echo(f"Report: {folder / REPORT}")
