"""Grouping texts into topics as they arrive, by leader clustering of their vectors.

Vectors are compared after the mean of them all is taken out, so that topics appear inside one
narrow subject as well as between subjects. An id is never used twice, and a topic's mean settles
as it grows, so an id keeps its meaning.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.runtimes import Vectors

MOST_TOPICS = 64
BAR = 0.4
"""The centred cosine at which a text belongs to a topic."""

_MOST_SEEDS = 16
_SEED_TO_TOPIC = 5.0
_LOOSELY = 0.1
_HALF_LIFE = 1000
_SEED = 0

_Float = TypeVar("_Float", np.float32, np.float64)


class Cluster(NamedTuple):
    """The state of one cluster: enough to store it, and to carry on later."""

    place: int
    id: int
    """0 for a seed: a group that came when all topics were taken, and may yet replace one."""
    mean: Vectors
    size: int
    weight: float
    """Its size with old texts counting for less, as of `seen`."""
    seen: int
    """How many texts there had been when it last changed."""


class Topics:
    def __init__(
        self,
        clusters: Iterable[Cluster] = (),
        *,
        last_id: int = 0,
        bar: float = BAR,
        most: int = MOST_TOPICS,
        centring: float = 1.0,
    ) -> None:
        """`centring` is the share of the mean that is taken out."""
        self._bar, self._most, self._centring = bar, most, centring
        self._clusters: list[Cluster] = []
        self._means: Vectors = np.zeros((0, 0), dtype=np.float32)
        self._ids, self._seen = np.zeros((2, most + _MOST_SEEDS), dtype=np.int64)
        self._weights = np.zeros(most + _MOST_SEEDS)
        self._products = np.zeros((most + _MOST_SEEDS, most + _MOST_SEEDS))
        """Of each pair of means. A text changes only one row and column."""
        self.last_id = last_id
        """Raise it to keep new topics clear of ids that were given out elsewhere."""
        self._clock = 0
        self._geometry: tuple[Vectors, Vectors, Vectors] | None = None
        self.changed: dict[int, Cluster] = {}
        """The clusters that have changed, by position. Whoever stores them clears this."""
        for cluster in sorted(clusters, key=lambda cluster: cluster.place):
            self._put(cluster)
        self.changed.clear()

    def __len__(self) -> int:
        return len(self._clusters)

    def geometry(self) -> tuple[Vectors, Vectors, Vectors]:
        """The mean of all texts, each cluster's direction from it, and each one's weight."""
        if self._geometry is None:
            means, weights = self._means[: len(self)], self._current_weights().astype(np.float32)
            # Shrunk towards zero, or the first topic would be the mean and have no direction.
            centre = self._centring * np.einsum("c,cd->d", weights, means) / (weights.sum() + 1)
            self._geometry = centre, directions(means - centre), weights
        return self._geometry

    def correlations(self) -> tuple[list[int], NDArray[np.float64]]:
        """The topics' ids, and how alike each pair is, as a matrix that is positive semidefinite.

        Two topics are alike if the same topics lie close to both.
        """
        (places,), centre = self._ids.nonzero(), self.geometry()[0]
        along = np.vecdot(self._means[places], centre) - np.vecdot(centre, centre) / 2
        products = self._products[places][:, places] - along - along[:, None]
        lengths = np.sqrt(products.diagonal().clip(1e-9))
        cosines = (products / lengths / lengths[:, None]).clip(0)
        closeness = directions(cosines * np.sqrt(cosines))
        return self._ids[places].tolist(), closeness @ closeness.T

    def find(self, vector: Vectors) -> int | None:
        """The topic that a text would be given, if that is a known one. Changes nothing."""
        if not self._clusters:
            return None
        place, cosine = self._nearest(self._cosines(vector), seeds=False)
        least = _LOOSELY if self._is_full else self._bar
        return int(self._ids[place]) if cosine >= least else None

    def mean_of(self, id: int) -> Vectors | None:
        return next((cluster.mean for cluster in self._clusters if cluster.id == id), None)

    def company(self, vector: Vectors) -> list[Vectors]:
        """The direction of all the texts so far, and of those in this one's topic."""
        if not self._clusters:
            return []
        place, cosine = self._nearest(self._cosines(vector), seeds=False)
        means = [self.geometry()[0], *([self._means[place]] if cosine >= self._bar else [])]
        return [directions(mean) for mean in means]

    def add(self, vector: Vectors) -> int | None:
        """Take in a text. Its topic is None only if all are taken and none is at all like it."""
        if not self._clusters:
            return self._start(vector).id
        cosines = self._cosines(vector)
        place, cosine = self._nearest(cosines, seeds=True)
        joined = self._join(place, vector) if cosine >= self._bar else self._start(vector)
        if joined.id != _SEED or (joined := self._promoted(joined)).id != _SEED:
            return joined.id
        place, cosine = self._nearest(cosines, seeds=False)
        return int(self._ids[place]) if cosine >= _LOOSELY else None

    @property
    def _is_full(self) -> bool:
        return int(np.count_nonzero(self._ids)) >= self._most

    def _current_weights(self) -> NDArray[np.floating]:
        count = len(self)
        return self._weights[:count] * np.exp2((self._seen[:count] - self._clock) / _HALF_LIFE)

    def _cosines(self, vector: Vectors) -> Vectors:
        centre, topics, _ = self.geometry()
        cosines: Vectors = np.vecdot(topics, directions(vector - centre))
        return cosines

    def _nearest(self, cosines: Vectors, *, seeds: bool) -> tuple[int, float]:
        if not seeds:
            cosines = np.where(self._ids[: len(cosines)] == _SEED, -1, cosines)
        place = int(cosines.argmax())
        return place, float(cosines[place])

    def _join(self, place: int, vector: Vectors) -> Cluster:
        old = self._clusters[place]
        weight = old.weight * 2 ** ((old.seen - self._clock) / _HALF_LIFE) + 1
        mean = old.mean + (vector - old.mean) / (old.size + 1)
        return self._put(Cluster(place, old.id, mean, old.size + 1, weight, self._clock + 1))

    def _start(self, vector: Vectors) -> Cluster:
        id, place = _SEED if self._is_full else self.last_id + 1, len(self)
        if place == len(self._ids):  # the seed that has waited longest makes way
            place = int(np.where(self._ids == _SEED, self._seen, self._clock + 1).argmin())
        return self._put(Cluster(place, id, vector, 1, 1.0, self._clock + 1))

    def _promoted(self, seed: Cluster) -> Cluster:
        """A seed that has grown replaces a topic that has fallen out of use, under a new id."""
        weights = np.where(self._ids[: len(self)] == _SEED, np.inf, self._current_weights())
        weakest = int(weights.argmin())
        if seed.weight < max(_SEED_TO_TOPIC, 2 * weights[weakest]):
            return seed
        self._put(self._clusters[weakest]._replace(id=_SEED))
        return self._put(seed._replace(id=self.last_id + 1))

    def _put(self, cluster: Cluster) -> Cluster:
        place = cluster.place
        if not self._clusters:
            self._means = np.zeros((len(self._ids), len(cluster.mean)), dtype=np.float32)
        self._clusters[place : place + 1] = [cluster]
        self._means[place], self._ids[place] = cluster.mean, cluster.id
        self._products[place] = self._products[:, place] = np.vecdot(self._means, cluster.mean)
        self._weights[place], self._seen[place] = cluster.weight, cluster.seen
        self.last_id, self._clock = max(self.last_id, cluster.id), max(self._clock, cluster.seen)
        self._geometry, self.changed[place] = None, cluster
        return cluster


def directions(vectors: NDArray[_Float]) -> NDArray[_Float]:
    """Each vector at length 1, or 0 if it has no length."""
    scaled: NDArray[_Float] = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-9)
    return scaled
