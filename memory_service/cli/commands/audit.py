import math
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
import msgspec

from lessonledger import InvalidInputError, LedgerError, UnavailableError
from lessonledger.wire.common import Goal

from ..options import (
    chosen_url,
    json_option,
    open_memory,
    place_options,
    project_option,
    setting,
)
from ..output import flat, print_json, printable
from ..reflecting import chat_model, llm_options

if TYPE_CHECKING:
    from ..auditing.subjects import Subject

_KNOWN = click.Path(exists=True, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_GOALS = ("increase", "decrease")
_HARM, _NO_ANSWER, _INTERRUPTED = 1, 2, 130


def _guardrails(
    _context: click.Context, _option: object, names: tuple[str, ...]
) -> dict[str, Goal]:
    parts = (each.rpartition(":") for each in names)
    return {
        (name if goal in _GOALS else name + colon + goal): cast(Goal, goal)
        if goal in _GOALS
        else "decrease"
        for name, colon, goal in parts
    }


@click.command("audit")
@click.argument("path", type=_KNOWN)
@click.argument("program", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--tasks",
    "task_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="JSON lines or CSV with `task`, and any `id`, `check` and `ref`; or a .txt of lines.",
)
@setting("--model", help="The model that the command uses.")
@setting("--agent", default="run", help="The name that the pairs are logged in.")
@click.option("--check", metavar="SHELL", help="Judge by this command's exit status instead.")
@click.option(
    "--budget", type=click.IntRange(2), default=1500, show_default=True, help="The most runs."
)
@click.option("-j", "--jobs", type=click.IntRange(1, 1000), default=1, help="Runs at once.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 10**6, min_open=True),
    default=1800,
    show_default=True,
    metavar="SECONDS",
    help="After this, a run is ended and has failed.",
)
@click.option(
    "--by",
    type=click.Choice(["rule", "section"]),
    default="rule",
    show_default=True,
    help="Test each list item and paragraph, or whole sections.",
)
@click.option("--against", metavar="REF", help="Only compare with PATH as it was in this commit.")
@setting("--metric", default="success", help="Judge by this one of the scores, or by `seconds`.")
@click.option("--goal", type=click.Choice(_GOALS), help="Which way is good, for a new --metric.")
@click.option(
    "--guardrail",
    "guardrails",
    multiple=True,
    metavar="METRIC[:increase]",
    callback=_guardrails,
    help="A score that no rule may worsen. Lower is better, unless it says otherwise.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write the proposal here.")
@click.option("--prune", is_flag=True, help="Also propose cutting rules that give no benefit.")
@click.option("--improve", is_flag=True, help="Also write new rules from failures, and test them.")
@llm_options
@click.option("--html", type=_FILE, help="Put a copy of the page here.")
@click.option("--markdown", type=_FILE, help="Write a summary for a pull request here.")
@click.option("--link", "linked", type=_KNOWN, multiple=True, help="Share this, as for .venv.")
@click.option("--hide", "hidden", type=_KNOWN, multiple=True, help="Leave this out of checkouts.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep journals, output and reports under this folder.",
)
@click.option("--fresh", is_flag=True, help="Do not take up an unfinished audit.")
@click.option("--no-setup-checks", is_flag=True, help="Go on even if all runs end alike.")
@click.option("--seed", type=int, help="Seeds the coins and the order of the tasks.")
@click.option("--dry-run", is_flag=True, help="List the rules, and what the budget can find.")
@json_option
@place_options
@project_option
def command(path: Path, **options: Any) -> None:
    """Find out which lines of a rule file, or which skills, help on a set of tasks.

    COMMAND runs in a fresh checkout, with some of PATH's rules cut. {task} in an argument becomes
    the task, which is also in $LESSONLEDGER_TASK. If it is stopped, the same command goes on.

    Exits with 1 if --against proves harm, and with 2 if the audit could not be done.
    """
    from memory_service.transfer.reading import ReadError

    try:
        sys.exit(_audit(path, options))
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command goes on from here.", err=True)
        sys.exit(_INTERRUPTED)
    except (LedgerError, ReadError, OSError) as error:
        problem = f"{path}: {error}" if isinstance(error, ReadError) else str(error)
        hint = "\nThe same command goes on from here." * isinstance(error, UnavailableError)
        click.echo(f"Error: {printable(problem)}{hint}", err=True)
        sys.exit(_NO_ANSWER)
    except click.ClickException as error:
        error.show()
        sys.exit(_NO_ANSWER)  # click's own 1 would say that harm is proven


def _audit(path: Path, options: dict[str, Any]) -> int:
    from ..auditing import improving, subjects, terminal
    from ..auditing.runner import Recipe
    from ..auditing.session import Session
    from ..auditing.task_file import read_task_file

    _check_usage(path, options)
    subject, against = _subject(path, options), options["against"]
    tasks = read_task_file(options["task_file"]) if options["task_file"] else []
    if options["dry_run"]:
        _describe(subject, len(tasks), options)
        return 0
    if isinstance(subject, subjects.Versions) and subject.is_unchanged:
        _say_unchanged(path, options)
        return 0
    url, db = chosen_url(options["url"]), options["db"]
    who = {name: options[name] for name in ("project", "agent", "model")}
    store = url or (db if "://" in db else str(Path(db).expanduser().resolve()))
    ours = [Path(store + suffix) for suffix in ("", "-wal", "-shm", "-lock")]
    metrics = [options["metric"], *options["guardrails"]]
    session = Session(
        memory=open_memory(db, url, create=True, **who),
        subject=subject,
        name=path.as_posix(),
        tasks=tasks,
        recipe=Recipe(options["program"], options["check"], options["timeout"], metrics),
        check_setup=not options["no_setup_checks"],
        hidden=[*map(_location, options["hidden"]), *ours],
        linked=list(map(_location, options["linked"])),
        **{
            n: options[n]
            for n in ("against", "goal", "guardrails", "budget", "jobs", "prune", "seed")
        },
    )
    with session.folder(options["folder"], store, fresh=options["fresh"]) as folder:
        added = None
        if options["improve"]:
            with chat_model(options["llm"], options["llm_model"] or options["model"]) as llm:
                audit, diff, added = improving.run(session, folder, llm)
        else:
            audit, diff = session.run(folder)
        for option, name in (("html", "report.html"), ("markdown", "report.md")):
            if options[option]:
                options[option].write_bytes((folder / name).read_bytes())
        if options["output"] and added:
            options["output"].write_bytes(added.proposal.encode(errors="surrogateescape"))
        elif options["output"]:
            subject.put(
                [n for n, rule in enumerate(audit.rules) if not rule.cut], options["output"]
            )
        if options["as_json"]:
            print_json(msgspec.to_builtins(audit) | {"improvement": added} if added else audit)
        else:
            terminal.print_audit(audit, diff)
            for line in ["", *added.in_words()] if added else ():
                click.echo(flat(line))
        page = options["html"] or folder / "report.html"
        click.echo(f"\nReport: {page}\nEach run's output: {folder / 'runs'}", err=True)
        session.finish(folder, audit)
    return _HARM if against and audit.comparison and audit.comparison.harms else 0


def _check_usage(path: Path, options: dict[str, Any]) -> None:
    """All that could go wrong with the reports' places is found now, and not in the morning."""
    needed = {"--tasks": "task_file", "--model": "model", "the COMMAND, after --": "program"}
    for name, option in needed.items():
        if not (options[option] or options["dry_run"]):
            raise click.UsageError(f"Give {name}.")
    if options["check"] is not None and not options["check"].strip():
        raise click.UsageError("--check is empty, so every task would pass.")
    if math.isnan(options["timeout"]):
        raise click.UsageError("--timeout must be a number.")
    if options["against"] and (options["output"] or options["prune"] or options["by"] != "rule"):
        raise click.UsageError("--against judges no single rule: drop -o, --prune and --by.")
    _check_improving(path, options)
    if path.is_dir() and options["by"] != "rule":
        raise click.UsageError("--by is for a file. Each skill of a folder is tested whole.")
    for option in ("output", "html", "markdown"):
        if (target := options[option]) and not target.absolute().parent.is_dir():
            raise click.UsageError(f"--{option} {target}: there is no folder {target.parent}.")
    if (target := options["output"]) and (target.exists() if path.is_dir() else target.is_dir()):
        raise click.UsageError(f"-o {target} exists. Name a new place for the proposal.")


def _check_improving(path: Path, options: dict[str, Any]) -> None:
    if options["improve"] and (options["against"] or path.is_dir()):
        raise click.UsageError("--improve adds rules to one file, and does not go with --against.")
    if options["improve"] and not (options["llm"] or options["dry_run"]):
        raise click.UsageError("--improve needs --llm, the URL of a model that writes the rules.")


def _subject(path: Path, options: dict[str, Any]) -> "Subject":
    from ..auditing.subjects import RuleDocument, SkillFolder, Versions

    if options["against"]:
        return Versions(path, options["against"])
    subject = SkillFolder(path) if path.is_dir() else RuleDocument(path, options["by"])
    if not subject.parts:
        wanted = "skills, which are folders with a SKILL.md" if path.is_dir() else "rules"
        raise InvalidInputError(f"{path} holds no {wanted}")
    return subject


def _location(path: Path) -> Path:
    from memory_service.transfer.reading.lessons.rule_files import location

    return location(path)


def _describe(subject: "Subject", tasks: int, options: dict[str, Any]) -> None:
    from memory_service.evidence.audits import FEWEST_TASKS, findable_effect
    from memory_service.web.figures import cut

    budget, parts = options["budget"], subject.parts
    effect = findable_effect(budget // 2, tasks or None, is_comparison=bool(options["against"]))
    if options["as_json"]:
        rules = [
            {"text": p.text, "line": p.line, "tokens": p.tokens, "kept": p.keep} for p in parts
        ]
        print_json(
            {"runs": 0, "budget": budget, "tasks": tasks, "findable": effect, "rules": rules}
        )
        return
    room = shutil.get_terminal_size().columns - 22
    click.echo("Line  Tokens" if parts else printable(subject.document or "Nothing has changed."))
    for part in parts:
        mark = "keep" if part.keep else ""
        click.echo(
            f"{part.line or '':>4}  {part.tokens:>6}  {mark:4}  {cut(flat(part.text), room)}"
        )
    if 0 < tasks < FEWEST_TASKS:
        click.echo(f"\nA proof takes at least {FEWEST_TASKS} tasks, so {tasks} can prove nothing.")
        return
    on = f" on {tasks:,} tasks" if tasks else ""
    click.echo(
        f"\n{budget:,} runs{on} will usually find an effect of about {100 * effect:.0f} points or "
        f"more, if it shows on at least {FEWEST_TASKS} tasks."
    )
    if parts:
        click.echo("Every pair tests every rule, so more rules need no more runs.")


def _say_unchanged(path: Path, options: dict[str, Any]) -> None:
    from memory_service.web.documents.prose import blocks_as_markdown

    said = f"{path} is the same as in {options['against']}, so nothing was run."
    if options["markdown"]:
        options["markdown"].write_text(blocks_as_markdown([said]), encoding="utf-8")
    if options["as_json"]:
        print_json({"runs": 0, "rules": [], "comparison": None})
    click.echo(printable(said), err=options["as_json"])
