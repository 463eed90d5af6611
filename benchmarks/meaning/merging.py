"""How well lessons are merged and related, beside the cosine alone."""

import json
from collections import Counter
from pathlib import Path

from memory_service.similarity.sameness import relation, should_merge
from memory_service.similarity.wording import canonical

SETS = sorted((Path(__file__).parent / "data").glob("*_pairs.jsonl"))
COSINE_ALONE = 0.9


def measure(path, encoder):
    """Count each outcome, keyed by its name and by whether the pair is truly the same."""
    counts = Counter()
    for pair in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        a, b = pair["a"], pair["b"]
        first, second = encoder.encode([a, b])
        cosine = float(first @ second)
        identical = canonical(a) == canonical(b)
        merged = identical or should_merge(a, b, cosine)
        outcomes = {
            "pairs": True,
            "merged": merged,
            "offered": merged or relation(a, b, cosine) is not None,
            "cosine": cosine >= COSINE_ALONE,
            "contradicts": not merged and relation(a, b, cosine) == "contradicts",
            "likely_same": not merged and relation(a, b, cosine) == "likely_same",
        }
        counts.update((name, pair["same"]) for name, happened in outcomes.items() if happened)
    return counts


COLUMNS = {
    "False merges": ("merged", False),
    "Duplicates merged": ("merged", True),
    "Merged or related": ("offered", True),
    f"Cosine ≥ {COSINE_ALONE}: false merges": ("cosine", False),
    f"Cosine ≥ {COSINE_ALONE}: duplicates merged": ("cosine", True),
    "Different, but `likely_same`": ("likely_same", False),
    "Duplicate, but `contradicts`": ("contradicts", True),
}


def report(encoder, paths):
    results = [measure(path, encoder) for path in paths]
    print("| |", " | ".join(f"`{path.name}`" for path in paths), "|")
    print("| --- " * (len(paths) + 1) + "|")
    for title, (name, same) in COLUMNS.items():
        shares = [(counts[name, same], counts["pairs", same]) for counts in results]
        cells = [f"{part}/{whole} ({part / max(whole, 1):.0%})" for part, whole in shares]
        print(f"| {title} |", " | ".join(cells), "|")
