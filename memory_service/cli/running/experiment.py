"""One task of a coding agent, as an episode."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

from lessonledger import Episode, LedgerError, Memory, UnavailableError
from lessonledger.methods.episodes import EpisodeOptions

from ..output import printable, styled_action
from . import child
from .leaks import refuse_leaks

_NOT_FOUND, _NOT_RUNNABLE, _INTERRUPTED = 127, 126, 130


@dataclass(frozen=True)
class Experiment:
    memory: Memory
    task: str | None
    options: EpisodeOptions
    check: str | None
    window: float | None
    rules: Sequence[Path]

    def open(self, folder: Path) -> Episode:
        """Opens the episode, unless it could show nothing."""
        try:
            self._prepare(folder)
        except UnavailableError:
            return self._open_unprepared(folder)
        return self.memory.episode(self.task, **self.options)

    def run(self, command: Sequence[str], file: Path | None) -> int:
        """Returns the status to exit with, which is the one that was reported."""
        try:
            with child.lessons_file(file) as path, self.open(Path.cwd()) as episode:
                return self._attempt(episode, command, path)
        except KeyboardInterrupt:
            return _INTERRUPTED

    def _open_unprepared(self, folder: Path) -> Episode:
        """An offline episode tests nothing, and so needs no check. But the memory may be back."""
        episode = self.memory.episode(self.task, **self.options)
        try:
            if not episode.offline:
                self._prepare(folder)
        except LedgerError:
            episode.discard("The command was not started.")
            raise
        return episode

    def _prepare(self, folder: Path) -> None:
        refuse_leaks(self.memory, self.options, folder, self.rules)
        if self.window is not None:
            name = self.options.get("metric") or "success"
            has_goal = any(each.name == name and each.goal for each in self.memory.metrics())
            self.memory.declare_metric(name, None if has_goal else "increase", window=self.window)

    def _attempt(self, episode: Episode, command: Sequence[str], file: Path) -> int:
        try:
            status = child.exit_status(command, child.hand_over(episode, file))
        except OSError as error:
            episode.discard(f"The command did not start: {error.strerror}.")
            hint = " Put `sh -c` before a line of shell." if " " in command[0] else ""
            click.echo(f"Error: Cannot run {command[0]!r}: {error.strerror}.{hint}", err=True)
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        if self.check is not None:
            # The judge sees no lessons, and a check that wants a clean tree no stray file.
            file.unlink(missing_ok=True)
            status = child.exit_status(self.check)
        episode.report(status == 0)
        if not episode.offline:
            outcome, given = "failed" if status else "passed", len(episode.lessons)
            click.echo(f"Episode {episode.id} {outcome}. Lessons given: {given}.", err=True)
        if self.options.get("holdout"):
            self._show_gain()
        return status

    def _show_gain(self) -> None:
        with suppress(UnavailableError):
            gain = self.memory.gain(metric=self.options.get("metric") or "success")
            answer = f"{styled_action(gain.action)}: {printable(gain.reason)}"
            click.echo(f"All lessons together: {answer}", err=True)
