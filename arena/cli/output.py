"""Results as text for a terminal."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import click
import msgspec

from arena import Bot, Fault, Rating, Replay


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is set to the left, and the others to the right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        click.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def print_match(replay: Replay) -> None:
    bots = replay.result.bots
    click.echo(f"{replay.result}.\n")
    print_table(
        ["bot", "hp", "hits", "shots", "strikes", "aggression", "mobility"],
        (
            [b.name, b.hp, b.hits, b.shots, b.strikes, f"{b.aggression:.2f}", f"{b.mobility:.2f}"]
            for b in bots
        ),
    )
    for bot, faults in zip(bots, replay.faults, strict=True):
        if faults:
            click.echo(f"\n{bot.name}, {faults[0]}")


def print_ratings(ratings: Iterable[Rating]) -> None:
    print_table(
        ["bot", "rating", "95% interval", "won", "drawn", "lost"],
        (
            [r.name, f"{r.rating:.0f}", f"{r.low:.0f} to {r.high:.0f}", r.wins, r.draws, r.losses]
            for r in ratings
        ),
    )


def print_fault(bot: Bot, fault: Fault) -> None:
    """The fault, with the lines of the source in which to look for it."""
    click.echo(f"{bot.name}, {fault}")
    if fault.line:
        lines = bot.source.split("\n")[fault.line - 1 : fault.line + 3]
        for number, line in enumerate(lines, fault.line):
            shown = "".join(each if each.isprintable() else " " for each in line[:120])
            click.echo(f"{number:>5} | {shown}")


def print_check(replays: Sequence[Replay]) -> None:
    """How the bot in seat 0 fared."""
    scores: dict[str, list[float]] = {}
    for replay in replays:
        scores.setdefault(replay.result.bots[1].name, []).append(replay.result.score(0))
    mine = [replay.result.bots[0] for replay in replays]
    click.echo(f"{mine[0].name} played {len(replays)} matches without an error.\n")
    print_table(
        ["against", "won", "drawn", "lost"],
        ([name, *map(games.count, (1, 0.5, 0))] for name, games in scores.items()),
    )
    click.echo(
        f"\nAggression {fmean(bot.aggression for bot in mine):.2f}, "
        f"mobility {fmean(bot.mobility for bot in mine):.2f}. At most "
        f"{max(bot.fuel for bot in mine) / replays[0].rules.match_fuel:.1%} of a match's fuel used."
    )
