import os
import sys
from pathlib import Path
from typing import Any, cast

import click

from lessonledger.methods.episodes import EpisodeOptions

from ..options import (
    chosen_url,
    conditions_option,
    open_memory,
    place_options,
    project_option,
    setting,
)

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_KNOWN_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("program", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
@setting("--model", required=True, help="The model that the command uses.")
@setting("--agent", default="run", help="The name that the episode is logged in.")
@click.option("--check", metavar="SHELL", help="Judge by this command's exit status instead.")
@click.option("--task", help="Test only the lessons that are relevant to this.")
@click.option("--holdout", type=click.FloatRange(0, 1), help="The chance of giving no lessons.")
@click.option("--limit", type=int, help="The most single lessons to test at once.  [default: 20]")
@click.option("--lesson", "lessons", multiple=True, metavar="TEXT|ID", help="Test only these.")
@click.option("--family", help="Test only this family.")
@conditions_option("--where", "conditions", help="The episode's conditions.")
@click.option("--max-chars", type=int, help="The longest block of lessons.")
@setting("--metric", help="What an exit status of 0 means.  [default: success]")
@click.option("--window", type=float, metavar="SECONDS", help="How long tasks may take.")
@click.option("--key", help="Seeds the coins, so that a run repeats. Use each once.")
@click.option("--file", type=_FILE, help="Put the lessons in this new file while COMMAND runs.")
@click.option("--rules", type=_KNOWN_FILE, multiple=True, help="Another file that it reads.")
@click.option("--skills", type=_FOLDER, help="Put the skills that are given in this folder.")
@click.option("--assume-delivery", is_flag=True, help="COMMAND finds its lessons in its own way.")
@click.option("--hook", is_flag=True, help="Be a hook of Claude Code's sessions.")
@place_options
@project_option
def command(
    program: tuple[str, ...],
    model: str,
    agent: str,
    check: str | None,
    task: str | None,
    lessons: tuple[str, ...],
    window: float | None,
    file: Path | None,
    rules: tuple[Path, ...],
    skills: Path | None,
    assume_delivery: bool,
    hook: bool,
    db: str,
    url: str | None,
    project: str,
    **chosen: Any,
) -> None:
    """Run a command as an episode, and report whether it exited with 0.

    {lessons} in an argument becomes its lessons, and {lessons_file} the path of a file with them.
    They are also in $LESSONLEDGER_LESSONS and $LESSONLEDGER_LESSONS_FILE.
    """
    from ..running import child, delivery, hooks
    from ..running.experiment import Experiment
    from ..running.skills import usual_folder

    if check is not None and not check.strip():
        raise click.UsageError("--check is empty, so every task would pass.")
    if hook and (program or file or skills or chosen["key"] or check is None):
        raise click.UsageError(
            "--hook needs --check, and takes no COMMAND, --file, --skills or --key."
        )
    if not (hook or program):
        raise click.UsageError("Give the COMMAND to run, after --.")

    event = hooks.read_event(sys.stdin.buffer.read()) if hook else None
    if event and child.LESSONS_FILE in os.environ:
        hooks.pass_through(event)
        return
    memory = open_memory(db, url, project=project, agent=agent, model=model, outbox=True)
    options = cast(EpisodeOptions, chosen | {"goal": "increase", "lessons": lessons or None})
    skills = skills or usual_folder(delivery.agent_of(program))
    experiment = Experiment(memory, task, options, check, window, rules, Path(db), skills)
    if event:
        hooks.handle(event, experiment, {"db": db, "url": chosen_url(url), "project": project})
    else:
        sys.exit(experiment.run(program, file, assume_delivery=assume_delivery))
