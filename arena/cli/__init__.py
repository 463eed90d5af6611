"""The `arena` command."""

import shlex
import sys
from collections import Counter
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

import click

import arena
from arena import BASELINES, Bot, Outcome, Rules, Tool
from arena.cli import output
from arena.cli.options import (
    Commands,
    find_bot,
    json_option,
    refuse_overwriting,
    rules_option,
    tools_option,
)

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_MAX_MATCHES = 1_000_000


@click.group(cls=Commands)
@click.version_option(package_name="lessonledger")
def main() -> None:
    """Duels between JavaScript bots. A bot is a .js file, or the name of a baseline."""


@main.command()
@click.argument("first")
@click.argument("second")
@click.option("--seed", default=0, show_default=True, help="Chooses the map and the bots' luck.")
@click.option("--replay", "replay_file", type=_NEW_FILE, help="Save the replay here.")
@rules_option
@tools_option
@json_option
def match(
    first: str,
    second: str,
    seed: int,
    replay_file: Path | None,
    rules: Rules,
    tools: tuple[Tool, ...],
    as_json: bool,
) -> None:
    """Play one match."""
    if replay_file:
        refuse_overwriting(replay_file, (first, second))
    replay = arena.play(find_bot(first, tools), find_bot(second, tools), seed, rules)
    if replay_file:
        replay.save(replay_file)
    if as_json:
        output.print_json(replay.result)
    else:
        output.print_match(replay)


@main.command()
@click.argument("names", metavar="[BOT]...", nargs=-1)
@click.option("--baselines", is_flag=True, help="Add the baselines to the bots named.")
@click.option("--seeds", default=20, show_default=True, type=click.IntRange(1), help="Maps.")
@click.option("--seed", default=0, show_default=True, help="The first map's seed.")
@click.option("--workers", type=click.IntRange(1), help="Processes.  [default: one a core]")
@click.option(
    "--replays", type=click.Path(file_okay=False, path_type=Path), help="Save every replay here."
)
@rules_option
@tools_option
@json_option
def tournament(
    names: tuple[str, ...],
    baselines: bool,
    seeds: int,
    seed: int,
    workers: int | None,
    replays: Path | None,
    rules: Rules,
    tools: tuple[Tool, ...],
    as_json: bool,
) -> None:
    """Rate bots: every pair plays every map from both seats.

    With fewer than two bots, the baselines join.
    """
    from tqdm import tqdm

    if baselines or len(set(names)) < 2:
        names += tuple(BASELINES)
    bots = _find_distinct_bots(names, tools)
    if (count := len(bots) * (len(bots) - 1) * seeds) > _MAX_MATCHES:
        raise click.UsageError(f"that is {count:,} matches, and the limit is {_MAX_MATCHES:,}")
    if replays:
        replays.mkdir(parents=True, exist_ok=True)
    played = arena.play_all(arena.round_robin(bots, range(seed, seed + seeds), rules), workers)
    outcomes = []
    first_faults: dict[str, str] = {}
    for replay in tqdm(played, total=count, unit="match", leave=False, disable=None):
        outcomes.append(game := Outcome.of(replay))
        for name, faults in zip((game.first, game.second), replay.faults, strict=True):
            if faults:
                where = f"{game.first} v {game.second}, seed {game.seed}"
                first_faults.setdefault(name, f"{name} faulted in {where}, {faults[0]}")
        if replays:
            stem = ",".join(quote(name, safe="") for name in (game.first, game.second))
            replay.save(replays / f"{stem},{game.seed}.json")
    for line in first_faults.values():
        click.echo(line, err=True)
    ratings = arena.rate(outcomes)
    if as_json:
        output.print_json({"matches": count, "ratings": ratings})
    else:
        output.print_ratings(ratings)


def _find_distinct_bots(names: tuple[str, ...], tools: tuple[Tool, ...]) -> list[Bot]:
    """Files of the same name, from different folders, go by their paths."""
    bots = {name: find_bot(name, tools) for name in names}
    counts = Counter(bot.name for bot in bots.values())
    return [
        Bot(path, bot.source, bot.tools) if counts[bot.name] > 1 else bot
        for path, bot in bots.items()
    ]


@main.command()
@click.argument("name", metavar="BOT")
@click.option("--seeds", default=5, show_default=True, type=click.IntRange(1), help="Maps.")
@rules_option
@tools_option
def check(name: str, seeds: int, rules: Rules, tools: tuple[Tool, ...]) -> None:
    """Try a bot against every baseline. Exits with 1 at the first error."""
    bot = find_bot(name, tools)
    report = arena.check_bot(bot, rules, opponents=list(BASELINES.values()), seeds=range(seeds))
    if report.fault:
        last = report.replays[-1]
        output.print_fault(bot, report.fault)
        again = ["arena", "match", name, last.result.bots[1].name, "--seed", str(last.seed)]
        same = " (with the same options)" if tools or rules != Rules() else ""
        click.echo(f"\nTo see it again{same}: {shlex.join(again)}")
        sys.exit(1)
    output.print_check(report.replays)


@main.command()
@click.argument(
    "replay_file", metavar="REPLAY", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--out", type=_NEW_FILE, help="The page.  [default: REPLAY, ending in .html]")
@click.option(
    "--open/--no-open", "show", default=None, help="Open a browser.  [default: in a terminal]"
)
def watch(replay_file: Path, out: Path | None, show: bool | None) -> None:
    """Turn a replay into one self-contained HTML page."""
    page = out or replay_file.with_suffix(".html")
    replay = arena.Replay.load(replay_file)
    refuse_overwriting(page, [replay_file])
    page.write_text(arena.replay_page(replay), encoding="utf-8")
    click.echo(page)
    if sys.stdout.isatty() if show is None else show:
        click.launch(page.resolve().as_uri())


@main.command("baselines")
@click.argument("name", required=False, type=click.Choice(list(BASELINES)))
def show_baselines(name: str | None) -> None:
    """List the baselines, weakest first, or print the source of one."""
    if name:
        click.echo(BASELINES[name].source, nl=False)
        return
    for bot in BASELINES.values():
        comment = takewhile(lambda line: line.startswith("//"), bot.source.splitlines())
        click.echo(f"{bot.name:<11}{''.join(line[2:] for line in comment)}")
