"""One task of a coding agent, as an episode."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

import click

from lessonledger import Episode, InvalidInputError, LedgerError, Memory, UnavailableError
from lessonledger.methods.episodes import EpisodeOptions
from lessonledger.prompts import as_prompt
from memory_service.transfer.reading.lessons.skills import skill_files

from ..output import printable, styled_action
from . import checkout, child, delivery, skills
from .leaks import refuse_leaks

LONGEST_HOOK_OUTPUT = 10_000
"""Past this, Claude Code shows the model only the beginning of what a hook prints."""

_NOT_FOUND, _NOT_RUNNABLE, _INTERRUPTED = 127, 126, 130


@dataclass(frozen=True)
class Experiment:
    memory: Memory
    task: str | None
    options: EpisodeOptions
    check: str | None
    window: float | None
    rules: Sequence[Path]
    database: Path
    """A change to it is not the agent's work, even if it lies among the agent's files."""
    skills: Path | None = None
    """The folder in which the agent looks for skills."""

    def within(self, characters: int) -> Self:
        """Limits the lessons' length, so that any choice of them fits."""
        options = self.options.copy()
        options["max_chars"] = min(options.get("max_chars") or characters, characters)
        return replace(self, options=options)

    def open(self, folder: Path) -> Episode:
        """Opens the episode, unless it could show nothing."""
        try:
            self._prepare(folder)
        except UnavailableError:
            return self._open_unprepared(folder)
        return self.memory.episode(self.task, **self.options)

    def run(self, command: Sequence[str], file: Path | None, *, assume_delivery: bool) -> int:
        """Returns the status to exit with, which is the one that was reported."""
        folder = Path.cwd()
        channel = "variable" if assume_delivery else self._channel(command, file, folder)
        delivery.refuse_other_model(self.memory.model or "", command)
        if self.check is not None:
            delivery.refuse_blind_check(self.check, command)
        if channel in ("argument", "variable", "unknown"):
            self._refuse_overflow(command)
        experiment = self.within(LONGEST_HOOK_OUTPUT) if channel == "hooks" else self
        try:
            with child.lessons_file(file) as path, experiment.open(folder) as episode:
                return self._attempt(episode, command, path, channel)
        except KeyboardInterrupt:
            return _INTERRUPTED

    def _channel(self, command: Sequence[str], file: Path | None, folder: Path) -> delivery.Channel:
        try:
            return delivery.channel(command, file, folder)
        except InvalidInputError:
            child.fill(command, {"lessons": "", "lessons_file": ""})
            lessons = self.memory.lessons() if self.skills else []
            if {bool(each.skill) for each in lessons if each.text and not each.archived} == {True}:
                return "file"  # nothing but folders has to reach the agent
            raise

    def _refuse_overflow(self, command: Sequence[str]) -> None:
        """Refuses lessons that may not fit in an argument.

        This comes before the coins, or only the tasks that were given fewer lessons would start.
        """
        child.fill(command, {"lessons": "", "lessons_file": ""})
        with suppress(UnavailableError):
            conditions = self.options.get("conditions")
            standing = self.memory.playbook(conditions=conditions).lessons
            in_force = as_prompt(each for each in standing if not (self.skills and each.skill))
            size = sum(len(text.encode()) for text in (in_force, max(command, key=len)))
            room = max(0, (self.options.get("max_chars") or len(in_force) + 4_000) - len(in_force))
            if size + 4 * room > child.LONGEST_TEXT:
                others = (x.text for x in self.memory.lessons() if not (x.archived or x.skill))
                size += min(4 * room, sum(len(t.encode()) + 3 for t in others if t not in in_force))
            if size > child.LONGEST_TEXT:
                raise InvalidInputError(
                    f"The lessons may take {size:,} bytes, more than a variable or an argument "
                    "holds. Give them with --file or {lessons_file}"
                )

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
        installed = skill_files(self.skills) if self.skills else ()
        refuse_leaks(self.memory, self.options, folder, [*self.rules, *installed])
        if self.window is not None:
            name = self.options.get("metric") or "success"
            has_goal = any(each.name == name and each.goal for each in self.memory.metrics())
            self.memory.declare_metric(name, None if has_goal else "increase", window=self.window)

    def _attempt(
        self, episode: Episode, command: Sequence[str], file: Path, channel: delivery.Channel
    ) -> int:
        checked = self.check is not None
        try:
            with skills.handed_out(self.memory, episode, self.skills) as handout:
                text = handout.text
                environment = child.hand_over(episode, text, file) | handout.variables
                began, written = time.monotonic(), file.stat().st_mtime
                filled = child.fill(command, {"lessons": text, "lessons_file": str(file)})
                status = child.exit_status(filled, environment)
        except OSError as error:
            episode.discard(f"The command did not start: {error.strerror}.")
            hint = " Put `sh -c` before a line of shell." if " " in command[0] else ""
            click.echo(f"Error: Cannot run {command[0]!r}: {error.strerror}.{hint}", err=True)
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        _keep_if_edited(file, text)
        # The judge sees no lessons, and a check that wants a clean tree no stray file.
        file.unlink(missing_ok=True)
        gave_up = delivery.never_started(command, status, time.monotonic() - began, checked=checked)
        if gave_up and not checkout.changed_since(Path.cwd(), written, self.database):
            reason = f"The command exited with {status} as it started, and changed no file."
            episode.discard(reason)
            click.echo(f"{reason} The task is not counted.", err=True)
            return status
        said = None
        if self.check is not None:
            status, said = child.run_check(self.check)
        episode.report(status == 0, failure=said if status else None)
        if not episode.offline:
            outcome, count = "failed" if status else "passed", len(episode.lessons)
            how = f"in ${child.LESSONS}, if it reads that" if channel == "unknown" else "given"
            click.echo(f"Episode {episode.id} {outcome}. Lessons {how}: {count}.", err=True)
        if self.options.get("holdout"):
            self._show_gain()
        return status

    def _show_gain(self) -> None:
        with suppress(UnavailableError):
            gain = self.memory.gain(metric=self.options.get("metric") or "success")
            answer = f"{styled_action(gain.action)}: {printable(gain.reason)}"
            click.echo(f"All lessons together: {answer}", err=True)


def _keep_if_edited(file: Path, text: str) -> None:
    """Keeps a copy of the file if the agent edited it, as when it is told to remember something."""
    with suppress(OSError):
        if (now := file.read_text(encoding="utf-8", errors="replace")) != text:
            copy = Path(mkdtemp(prefix="lessonledger-"), file.name)
            copy.write_text(now, encoding="utf-8")
            click.echo(f"The command edited {file.name}. Its version is kept in {copy}", err=True)
