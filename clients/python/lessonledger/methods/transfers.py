"""Moving data in and out in bulk."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..caller import Caller
from ..steps import Call, Steps, call, method
from ..wire.common import Page
from ..wire.transfers import EXPORT, IMPORT, LIST_CHAIN_ENDS, ChainEnd, ExportedEvent, Imported


class TransferMethods(Caller):
    @method
    def import_items(
        self,
        *,
        trials: Iterable[Mapping[str, Any]] = (),
        lessons: Iterable[Mapping[str, Any]] = (),
        tasks: Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> Steps[Imported]:
        """Add trials or lessons, all or nothing. One whose `key` is known adds nothing."""
        items = {"trials": self._items(trials), "lessons": self._items(lessons)}
        answer: Imported = yield Call(IMPORT, {**items, "tasks": tasks or {}, "dry_run": dry_run})
        return answer

    @method
    def chain_ends(self) -> Steps[list[ChainEnd]]:
        """The last event of every project, at one moment."""
        return (yield from call(LIST_CHAIN_ENDS)).items

    @method
    def export_page(self, after: int = 0, until: int | None = None) -> Steps[Page[ExportedEvent]]:
        """The next events as they are stored. `lessonledger export` writes them all to a file."""
        return call(EXPORT, after=after, until=until)
