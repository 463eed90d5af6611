"""How often a useless lesson is ever proven, overall or in a segment, looking after each task.

Fair coins are the hardest case, since they gather evidence fastest.
"""

import numpy as np

from memory_service.evidence import pieces
from memory_service.evidence.pool import Pool
from memory_service.evidence.segments import placement

CASES = {
    "64 topics, nearness and 3 random conditions": {"topics": 64, "values": (2, 5, 20)},
    "3 random conditions, and no tasks": {"topics": 0, "values": (2, 5, 20)},
    "One condition whose 32 values come in turn": {"topics": 0, "values": (32,), "in_turn": True},
}


def ever_proven(rng, tasks, topics, values, in_turn=False):
    """Overall, and in any segment."""
    pool, overall = Pool(), False
    labels = rng.integers(values, size=(tasks, len(values)))
    labels = (np.sort(labels, axis=0) if in_turn else labels).astype(str).tolist()
    for number, (given, passed) in enumerate((rng.random((tasks, 2)) < 0.5).tolist()):
        task = (int(rng.integers(topics)) + 1, int(rng.integers(101))) if topics else ()
        place = placement(zip("abc", labels[number], strict=False), *task)
        piece = pieces.from_episode(given, 0.5, passed - 0.5, numeric=False)
        pool.add_episode(piece, "simulation", (number, number), place)
        overall |= pool.helps
    return overall, pool.has_helped_somewhere


def table(seeds):
    lessons = 20 * seeds
    yield f"Of {lessons} useless lessons, in 2,000 tasks", "Ever proven", "Ever proven in a segment"
    for name, case in CASES.items():
        proven = [ever_proven(np.random.default_rng(seed), 2000, **case) for seed in range(lessons)]
        yield name, *(f"{share:.1%}" for share in np.mean(proven, axis=0))
