"""Moving data in and out in bulk."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import to_builtins

from ..caller import Caller
from ..steps import Call, Steps, call, given, method
from ..wire.common import Page
from ..wire.rule_files import LIST_RULE_FILES, RuleFile
from ..wire.transfers import EXPORT, IMPORT, LIST_CHAIN_ENDS, ChainEnd, ExportedEvent, Imported


class TransferMethods(Caller):
    @method
    def import_items(
        self,
        *,
        trials: Iterable[Mapping[str, Any]] = (),
        lessons: Iterable[Mapping[str, Any]] = (),
        tasks: Mapping[str, str] | None = None,
        outdated: Iterable[Mapping[str, Any]] = (),
        files: Iterable[RuleFile | Mapping[str, Any]] = (),
        missing: Sequence[str] | None = None,
        folder: str | None = None,
        dry_run: bool = False,
    ) -> Steps[Imported]:
        """Add trials, lessons or rule files, all or nothing. What is known adds nothing."""
        items = {"trials": trials, "lessons": lessons, "outdated": outdated}
        body = {
            **{name: self._items(each) for name, each in items.items()},
            **given({"tasks": tasks, "missing": missing, "folder": folder}),
            "files": [{"agent": self.agent, **to_builtins(file)} for file in files],
            "dry_run": dry_run,
        }
        answer: Imported = yield Call(IMPORT, body)
        return answer

    @method
    def rule_files(self) -> Steps[list[str]]:
        """The paths of the imported files that still hold rules."""
        return (yield from call(LIST_RULE_FILES)).items

    @method
    def chain_ends(self) -> Steps[list[ChainEnd]]:
        """The last event of every project, at one moment."""
        return (yield from call(LIST_CHAIN_ENDS)).items

    @method
    def export_page(self, after: int = 0, until: int | None = None) -> Steps[Page[ExportedEvent]]:
        """The next events as they are stored. `lessonledger export` writes them all to a file."""
        return call(EXPORT, after=after, until=until)
