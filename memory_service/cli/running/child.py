"""Running the user's commands as if nothing stood between them and the shell."""

import errno
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lessonledger import Episode, InvalidInputError

LESSONS = "LESSONLEDGER_LESSONS"
LESSONS_FILE = "LESSONLEDGER_LESSONS_FILE"
EPISODE = "LESSONLEDGER_EPISODE"

_LONGEST_VARIABLE = 131_000
_PASSED_ON = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def lessons_file(path: Path | None) -> Iterator[Path]:
    """An empty file that lasts as long as the block. It never takes the place of another."""
    with TemporaryDirectory(prefix="lessonledger-") as folder:
        path = (path or Path(folder, "lessons.md")).absolute()
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise InvalidInputError(
                f"--file {path} exists, and would be lost. Name a new file that the agent reads, "
                f"such as CLAUDE.local.md, or put ${LESSONS} in its prompt"
            ) from None
        except OSError as error:
            raise InvalidInputError(f"--file {path}: {error.strerror}") from None
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def lessons_text(episode: Episode) -> str:
    return episode.prompt.lstrip("\n")


def hand_over(episode: Episode, file: Path) -> dict[str, str]:
    """Writes the lessons to the file, and returns the command's environment."""
    text = lessons_text(episode)
    if (size := len(text.encode())) > _LONGEST_VARIABLE:
        raise OSError(errno.E2BIG, f"Its lessons take {size:,} bytes, more than a variable holds")
    file.write_text(text, encoding="utf-8")
    return {**os.environ, LESSONS: text, LESSONS_FILE: str(file), EPISODE: episode.id}


def exit_status(
    command: Sequence[str] | str,
    environment: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    output: int | None = None,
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
    before = {number: signal.signal(number, pass_on) for number in heeded}
    try:
        process = subprocess.Popen(
            command, shell=isinstance(command, str), env=environment, cwd=folder, stdout=output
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
