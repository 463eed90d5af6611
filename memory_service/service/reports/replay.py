"""The evidence of a lesson and its family on one model, part of the way through the log."""

import bisect
from collections.abc import Iterable

from msgspec import structs

from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool
from memory_service.views.entries import Entry
from memory_service.views.evidence import Pools, Refolded
from memory_service.views.families import FamilyKey
from memory_service.views.fold import Fold
from memory_service.views.project import Views
from memory_service.views.records import entries_of
from memory_service.views.rulings import Rulings

from .pooled import family_wordings


class Replay(Refolded):
    """An `Evidence` that takes in its entries one at a time, under the rulings given."""

    def __init__(self, views: Views, rulings: Rulings, lesson: str, model: str, until: int) -> None:
        self.rulings = rulings
        self.lesson = views.lessons[rulings.root(lesson)]
        self.own_wordings = self.wordings = set(rulings.wordings(self.lesson.id))
        if self.lesson.family is not None:
            self.wordings = family_wordings(views, rulings, self.lesson.family)
        models = rulings.model_names(rulings.model(model))
        self._entries = sorted(
            entries_of(views.log, self.wordings, models, rulings.retracted, until),
            key=lambda entry: entry[:2],
        )
        self._views = views
        self._fold = Fold(rulings)
        self._pools: dict[str, dict[tuple[str, str], Pool]] = {self.lesson.id: {}}

    def take_until(self, seq: int) -> list[Entry]:
        """The entries still to be added that counted by this event."""
        count = bisect.bisect(self._entries, seq, key=lambda entry: entry.position[0])
        taken, self._entries = self._entries[:count], self._entries[count:]
        return taken

    def add(self, entry: Entry) -> None:
        known = len(self._fold.pools)
        self._fold.add(entry)
        if len(self._fold.pools) > known:
            key, pool = next(reversed(self._fold.pools.items()))
            self._pools.setdefault(key.lesson, {})[key.model, key.metric] = pool

    def load(self, lessons: Iterable[str]) -> None:
        """They are all in memory."""

    def pools_of(self, lesson: str) -> Pools:
        return self._pools.get(lesson, {})

    def verdict_count(self, lesson: str, model: str) -> int:
        return self._fold.verdicts[lesson, model]

    def family(self, key: FamilyKey) -> Family:
        if key.name is not None:
            return super().family(key)
        # Lessons with no family can be a whole project, so the others are taken as they are now.
        fit = structs.replace(self._views.pools.family(key).fit)
        now, then = (
            each.pools_of(self.lesson.id).get(key[1:]) for each in (self._views.pools, self)
        )
        fit.replace([(now or Pool()).family_share.sums], [(then or Pool()).family_share.sums])
        return Family(fit)

    def _relatives(self, family: str | None) -> Iterable[str]:
        return self._pools
