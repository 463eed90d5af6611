"""Whether a command's model will get the lessons, and whether it was ever reached.

Leaving a task out because of what its coins said would bias the evidence. So whatever can be
is decided from the command alone, before the coins are flipped.
"""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal

from lessonledger import InvalidInputError

from . import child
from .rule_files import rule_files, settings_folder

Channel = Literal["argument", "variable", "file", "hooks", "unknown"]

_AGENTS = {
    "claude": re.compile(r"/(?:CLAUDE(?:\.local)?|AGENTS|\.claude/rules/.*)\.md$"),
    "codex": re.compile(r"/AGENTS(?:\.override)?\.md$"),
    "gemini": re.compile(r"/GEMINI\.md$"),
}
"""Programs that take no notice of our variables, and the files that they read unasked."""
_LEADS_UP = re.compile(
    r"\w*sh|bunx|env|exec|nice|nohup|npx|sudo|time|timeout|-.*|[\d.]+[smhd]?|\w+=.*"
)
"""A program that runs another, or one of its options."""
_THEN = ("&", "|", ";")
_DATE = re.compile(r"-(?:\d{8}|\d{4}-\d\d-\d\d|latest)$|\[.*")
_SKIP_HOOKS = {"--bare", "--safe-mode"}
_WORK_ELSEWHERE = {"--worktree", "-w", "--cloud"}
_OUR_HOOK = re.compile(r"lessonledger\b.*\brun\b.*--hook\b")
_LONGEST_SCRIPT = 1_000_000
_USAGE_ERRORS = (2, 64)
_NOT_RUN = (126, 127)
_STARTING_SECONDS = 10


def channel(command: Sequence[str], file: Path | None, folder: Path) -> Channel:
    """How the lessons get in. Refuses a command that plainly has no way to take them."""
    child.fill(command, {"lessons": "", "lessons_file": ""})
    words, agent = list(_words(command)), agent_of(command)
    text = "\n".join([*command, *_script_files(words)])
    if any("{lessons}" in word for word in command):
        return "argument"
    if re.search(rf"\b{child.LESSONS}\b", text):
        return "variable"
    if child.LESSONS_FILE in text or any("{lessons_file}" in word for word in command):
        return "file"
    if file and (agent is None or _is_read(file, agent, text, folder)):
        return "file"
    if _OUR_HOOK.search(text) or (agent == "claude" and _has_hooks(words, folder)):
        return "hooks"
    if agent is None and not _has_prompt(words):
        return "unknown"  # the user's own program, which may well read the variables
    problem = f"{agent} does not read {file}" if file else "Nothing gives the command its lessons"
    raise InvalidInputError(
        f"{problem}, so the task would show nothing. Put {{lessons}} in its prompt, or name with "
        f"--file a file that it reads. (Your own shell empties ${child.LESSONS} inside double "
        "quotes.) If it does get them in another way, add --assume-delivery"
    )


def refuse_blind_check(check: str, command: Sequence[str] = ()) -> None:
    """Refuses a check that cannot pass, which would make every task a failure."""
    words = list(_words(command))
    if (agent := agent_of(command)) and not re.search(r"\bcd\b", check):
        start = [child.program_name(word) for word in words].index(agent)
        for flag in _WORK_ELSEWHERE.intersection(words[start:]):
            raise InvalidInputError(
                f"With {flag}, {agent} works where --check would not look. Make the worktree "
                "first, and start `lessonledger run` in it"
            )
    # A path may be the agent's to make, but it cannot put a program on this shell's PATH.
    program = re.match(r"\s*([\w.+-]+)(?:\s[^|;\n]*)?$", check)
    if program and shutil.which("sh") and not shutil.which(program[1]):
        known = subprocess.run(["sh", "-c", 'command -v "$0"', program[1]], capture_output=True)
        if known.returncode:
            raise InvalidInputError(f"--check: there is no program {program[1]!r} on the PATH")


def refuse_other_model(model: str, command: Sequence[str]) -> None:
    """Refuses an agent that is given another model from the same maker.

    Any other name may be an alias or the user's own label, and so may be right.
    """
    words = [part for word in _words(command) for part in word.lower().split("=", 1)]
    for flag, theirs in pairwise(words if agent_of(command) else ()):
        one, other = (_DATE.sub("", name) for name in (model.lower(), theirs))
        if flag in ("-m", "--model") and one != other and one.split("-")[0] == other.split("-")[0]:
            raise InvalidInputError(
                f"The command uses {theirs}, but its evidence would go to {model}. "
                "Give `lessonledger run` the same --model"
            )


def never_started(command: Sequence[str], status: int, seconds: float, *, checked: bool) -> bool:
    """Whether an exit means a wrong flag or no login, provided that no file was changed.

    The agents that we know exit with 0 whatever their model answers. Of other programs only a
    usage error is taken so, and only if a check judges them: otherwise it may be their verdict.
    """
    if not 0 < status < 128 or seconds > _STARTING_SECONDS:
        return False
    places = child.scripts_in(command)
    is_one_command = not any(re.search(r"[;&|\n]", command[place]) for place in places)
    is_agent = is_one_command and agent_of(command) is not None
    return is_agent or status in _NOT_RUN or (checked and status in _USAGE_ERRORS)


def _words(command: Sequence[str]) -> Iterator[str]:
    """The arguments, with a shell's script in its own words."""
    places = child.scripts_in(command)
    for place, word in enumerate(command):
        if place in places:
            with suppress(ValueError):
                yield from _words(shlex.split(word))
        elif place == 0 or command[place - 1] not in ("-c", "-e"):  # code in another language
            yield word


def agent_of(command: Sequence[str]) -> str | None:
    """The agent that is run, directly or through a program such as `timeout` or `npx`."""
    is_a_program = True
    for word in _words(command):
        name = child.program_name(word)
        if is_a_program and name in _AGENTS:
            return name
        is_a_program = word.endswith(_THEN) or (
            is_a_program and bool(_LEADS_UP.fullmatch(word if "=" in word else name))
        )
    return None


def _has_prompt(words: Sequence[str]) -> bool:
    """Whether an argument is prose, or has the space that an empty variable leaves at one end."""
    return any(len(word.split()) > 2 or word != word.strip() for word in words[1:])


def _script_files(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        with suppress(OSError, ValueError):
            path = Path(word if Path(word).is_file() else shutil.which(word) or word)
            if path.is_file() and path.stat().st_size <= _LONGEST_SCRIPT:
                yield path.read_text(encoding="utf-8", errors="replace")


def _is_read(file: Path, agent: str, command_text: str, folder: Path) -> bool:
    """Whether the agent reads the file: by default, or because a command or rule names it."""
    if _AGENTS[agent].search(file.absolute().as_posix()) or file.name in command_text:
        return True
    return any(file.name in text for _, text in rule_files(folder))


def _has_hooks(words: Sequence[str], folder: Path) -> bool:
    places = [settings_folder(".claude"), *(each / ".claude" for each in (folder, *folder.parents))]
    files = [str(file) for place in places for file in place.glob("settings*.json")]
    return _SKIP_HOOKS.isdisjoint(words) and any(map(_OUR_HOOK.search, _script_files(files)))
