"""Running the user's commands as if nothing stood between them and the shell."""

import os
import re
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import click

from lessonledger import Episode, InvalidInputError

LESSONS = "LESSONLEDGER_LESSONS"
LESSONS_FILE = "LESSONLEDGER_LESSONS_FILE"
EPISODE = "LESSONLEDGER_EPISODE"

LONGEST_TEXT = 131_000
"""The bytes that Linux allows in one variable or argument."""

_LAST_LINES = 20
_SECONDS_TO_DRAIN = 2
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_SHELL = re.compile(r"(?:ba|da|z|k|fi)?sh|pwsh|powershell|cmd")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c|/c|-command", re.IGNORECASE)
_PASSED_ON = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def lessons_file(path: Path | None) -> Iterator[Path]:
    """Creates an empty file for the length of the block. It never overwrites one."""
    with TemporaryDirectory(prefix="lessonledger-") as folder:
        path = (path or Path(folder, "lessons.md")).absolute()
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise InvalidInputError(
                f"--file {path} exists, and would be lost. Name a new file that the agent reads, "
                "such as CLAUDE.local.md, or put {lessons} in its prompt"
            ) from None
        except OSError as error:
            raise InvalidInputError(f"--file {path}: {error.strerror}") from None
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def lessons_text(episode: Episode) -> str:
    return episode.prompt.lstrip("\n")


def hand_over(episode: Episode, text: str, file: Path) -> dict[str, str]:
    """Writes the lessons to the file, and returns the command's environment."""
    file.write_text(text, encoding="utf-8")
    environment = {**os.environ, LESSONS: text, LESSONS_FILE: str(file), EPISODE: episode.id}
    if len(text.encode()) > LONGEST_TEXT:  # allowed only where the file delivers them
        del environment[LESSONS]
    return environment


def program_name(word: str) -> str:
    return PurePath(word).name.lower().removesuffix(".exe").removesuffix(".cmd")


def scripts_in(command: Sequence[str]) -> list[int]:
    """The indexes of the arguments that a shell will run as code: after `sh -c`, or `ssh`."""
    places, in_shell = list[int](), False
    for place, word in enumerate(command[:-1]):
        if program_name(word) == "ssh":
            return [*places, *range(place + 1, len(command))]
        if in_shell and _SCRIPT_FOLLOWS.fullmatch(word):
            places.append(place + 1)
            in_shell = False
        in_shell = in_shell or bool(_SHELL.fullmatch(program_name(word)))
    return places


def fill(command: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """Replaces each `{name}` in the arguments. A value stays text: no shell may read it."""
    for place in scripts_in(command):
        for name in values.keys() & _PLACEHOLDER.findall(command[place]):
            raise InvalidInputError(
                f"A shell would run the text of {{{name}}} as code. Give the command without a "
                f"shell, or pass it as an argument: sh -c 'agent \"$1\"' sh {{{name}}}"
            )
    return [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), w) for w in command]


def run_check(line: str, *, folder: Path | None = None, quiet: bool = False) -> tuple[int, str]:
    """Runs a shell line and shows its output. Returns its status and its last lines."""
    tail = deque[bytes](maxlen=_LAST_LINES)

    def relay(source: int, stream: int) -> None:
        with open(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65_536):
                tail.append(chunk)
                if not quiet:
                    with suppress(OSError), open(stream, "wb", closefd=False) as shown:
                        shown.write(chunk)

    pipes = {stream: os.pipe() for stream in (1, 2)}
    relays = [threading.Thread(target=relay, args=(pipes[s][0], s), daemon=True) for s in pipes]
    for each in relays:
        each.start()
    try:
        status = exit_status(line, folder=folder, output=pipes[1][1], errors=pipes[2][1])
    finally:
        for (_, end), each in zip(pipes.values(), relays, strict=True):
            os.close(end)
            each.join(_SECONDS_TO_DRAIN)  # a server that the check started may hold the pipe
    lines = click.unstyle(b"".join(tail.copy()).decode(errors="replace")).strip().splitlines()
    return status, "\n".join(lines[-_LAST_LINES:])


def exit_status(
    command: Sequence[str] | str,
    environment: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    output: int | None = None,
    errors: int | None = None,
) -> int:
    """Runs a program, or a line for the shell. A signal is passed on, and heeded once it ends."""
    received: list[int] = []
    process = None

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        # A terminal sends Ctrl-C to the command as well, and to many agents a second means "quit".
        if process is not None and (number != signal.SIGINT or not os.isatty(0)):
            process.send_signal(number)

    heeded = [each for each in _PASSED_ON if signal.getsignal(each) != signal.SIG_IGN]
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, pass_on) for number in heeded if on_main_thread}
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            env=environment,
            cwd=folder,
            stdout=output,
            stderr=errors,
        )
        if received:  # while it was starting
            process.send_signal(received[0])
        status = process.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if signal.SIGINT in received:
        raise KeyboardInterrupt
    if received:
        raise SystemExit(128 + received[0])
    return status if status >= 0 else 128 - status
