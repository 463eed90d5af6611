"""Each topic's episodes, and the clusters that assign a new task to a topic.

The episodes follow from the log. The clusters need the encoder, so they are a cache: any process
may rebuild them from the episodes' texts, and a redaction clears them. The same cache holds the
clusters of failures, under another name.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, delete, literal_column, select

from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching, upsert
from memory_service.similarity.boilerplate import Boilerplate
from memory_service.similarity.labels import label
from memory_service.similarity.topics import Cluster, Topics

from .codec import pack, unpacker
from .tables import topic_episodes, topic_means

_BOILERPLATE = -1
"""Its place among the rows of the clusters."""
_NUMBER = "<f4"
_BYTES_A_CLUSTER = 2_000
_TASKS_IN_LABEL = 16
_COMPARED = range(1, 25)
"""The topics whose first tasks show which words are common."""

_NEWEST = Statement(
    select(topic_episodes.c.seq, topic_episodes.c.number)
    .where(*matching(topic_episodes, "project", "topic"))
    .order_by(topic_episodes.c.number.desc())
    .limit(bindparam("limit"))
)
_EARLY = select(topic_episodes.c.topic, topic_episodes.c.seq).where(
    *matching(topic_episodes, "project"), topic_episodes.c.number <= bindparam("count")
)
_FIRST = Statement(_EARLY.where(*matching(topic_episodes, "topic")))
_FIRST_OF_OTHERS = Statement(
    _EARLY.where(topic_episodes.c.topic.in_([literal_column(str(id)) for id in _COMPARED]))
)
_LAST_ID = Statement(
    select(topic_episodes.c.topic)
    .where(*matching(topic_episodes, "project"))
    .order_by(topic_episodes.c.topic.desc())
    .limit(1)
)
_MEANS = select(topic_means.c.state).where(*matching(topic_means, "project", "encoder"))
_CLUSTERS = Statement(_MEANS.where(topic_means.c.place > _BOILERPLATE))
_SENTENCES = Statement(_MEANS.where(topic_means.c.place == _BOILERPLATE))
_ADD = upsert(topic_episodes, "seq")
_SAVE = upsert(topic_means, "state")
_FORGET = Statement(delete(topic_means).where(*matching(topic_means, "project")))
_unpack_cluster = unpacker(tuple[int, int, bytes, int, float, int])
_unpack_boilerplate = unpacker(Boilerplate)


class Activity(NamedTuple):
    episodes: int
    newest: list[int]
    """The events that opened its latest episodes, newest first."""


class TopicViews:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._topics: dict[str, Topics] = {}
        self._boilerplate: dict[str, Boilerplate] = {}
        self._labels: dict[tuple[tuple[int, ...], ...], str] = {}

    @property
    def size(self) -> int:
        return _BYTES_A_CLUSTER * sum(map(len, self._topics.values()))

    def add(self, seq: int, topic: int) -> None:
        number = self.activity(topic, 1).episodes + 1
        self._log.session.add(_ADD, (self._log.project, topic, number, seq))

    def activity(self, topic: int, limit: int) -> Activity:
        rows = self._log.session.rows(_NEWEST, project=self._log.project, topic=topic, limit=limit)
        return Activity(rows[0][1] if rows else 0, [seq for seq, _ in rows])

    def label(self, topic: int, until: int) -> str:
        """From its first tasks, so that it soon settles. Never stored, so redaction reaches it."""
        rows, project = self._log.session.rows, self._log.project
        own = rows(_FIRST, project=project, topic=topic, count=_TASKS_IN_LABEL)
        others = [
            row for row in rows(_FIRST_OF_OTHERS, project=project, count=1) if row[0] != topic
        ]
        key = tuple(tuple(sorted(s for _, s in each if s <= until)) for each in (own, others))
        if key not in self._labels:
            self._labels[key] = label(*(list(self.tasks(seqs).values()) for seqs in key))
        return self._labels[key] or f"topic {topic}"

    def tasks(self, episodes: Iterable[int]) -> dict[int, str]:
        """The texts that have not been redacted."""
        return {seq: task for seq in episodes if (task := self._log[seq].prose.task)}

    def last_id(self) -> int:
        row = self._log.session.first(_LAST_ID, project=self._log.project)
        return 0 if row is None else int(row[0])

    def boilerplate(self, encoder: str) -> Boilerplate:
        """It has seen no tasks if the cache is empty."""
        if encoder not in self._boilerplate:
            row = self._log.session.first(_SENTENCES, project=self._log.project, encoder=encoder)
            self._boilerplate[encoder] = _unpack_boilerplate(row[0]) if row else Boilerplate()
        return self._boilerplate[encoder]

    def clusters(self, encoder: str, make: Callable[..., Topics] = Topics) -> Topics:
        if encoder not in self._topics:
            rows = self._log.session.rows(_CLUSTERS, project=self._log.project, encoder=encoder)
            stored = (_unpack_cluster(state) for (state,) in rows)
            clusters = [
                Cluster(place, id, np.frombuffer(mean, _NUMBER), size, weight, seen)
                for place, id, mean, size, weight, seen in stored
            ]
            self._topics[encoder] = make(clusters, last_id=self.last_id())
        return self._topics[encoder]

    def restore(
        self,
        encoder: str,
        clusters: list[Cluster],
        boilerplate: Boilerplate,
        make: Callable[..., Topics] = Topics,
    ) -> None:
        self._topics[encoder] = topics = make(clusters, last_id=self.last_id())
        self._boilerplate[encoder] = boilerplate
        topics.changed.update((cluster.place, cluster) for cluster in clusters)
        self.save(encoder)

    def save(self, encoder: str) -> None:
        add, key = self._log.session.add, (self._log.project, encoder)
        changed = self.clusters(encoder).changed
        for place, id, mean, *counts in changed.values():
            add(_SAVE, (*key, place, pack((place, id, mean.astype(_NUMBER).tobytes(), *counts))))
        changed.clear()
        add(_SAVE, (*key, _BOILERPLATE, pack(self.boilerplate(encoder))))

    def forget(self) -> None:
        """Call it in the write that blanks a task."""
        self._log.session.execute(_FORGET, project=self._log.project)
        self._topics.clear()
        self._labels.clear()
        self._boilerplate.clear()
