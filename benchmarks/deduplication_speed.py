"""A search of 100,000 lessons against the bare encoder plus bare faiss, in CPU time.

The lessons are simulated, with random vectors: an exact search costs the same whatever they hold.
"""

import time
from statistics import median

import faiss
import numpy as np
import psutil

from memory_service.similarity.encoder import Encoder
from memory_service.similarity.entailment import Entailment
from memory_service.similarity.filters import Entry, Filter
from memory_service.similarity.index import LessonIndex

LESSONS, ROUNDS = 100_000, 40
FILTERED = Filter(labels=["all"], conditions=[("map", 1)], exclude=range(0, LESSONS, 100))
SEARCHES = {
    "Plain words": ("the bot walks into walls in round {}", Filter()),
    "An identifier": ("what to do about ERR_{}", Filter()),
    "Chinese": ("数据库连接 {}", Filter()),
    "Label, conditions and 1,000 exclusions": ("the bot walks into walls {}", FILTERED),
}


def lesson(number):
    english = f"Retry the upload when ERR_{number % 5000} comes back from service_{number}."
    chinese = f"部署之前先检查{chr(0x4E00 + number % 3000)}据库连接是否正常"
    scope = [("map", number % 3)] if number % 10 == 1 else []
    return Entry(number, english if number % 5 else chinese, ["all"], scope)


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    faiss.omp_set_num_threads(1)
    encoder, index, bare = Encoder(), LessonIndex(), faiss.IndexFlatIP(384)
    runtime = encoder.model.get()
    vectors = np.random.default_rng(0).standard_normal((LESSONS, 384), dtype=np.float32)
    faiss.normalize_L2(vectors)
    filling = seconds(index.add, [lesson(number) for number in range(LESSONS)], vectors)
    bare.add(vectors)
    del vectors

    def ours(query, where):
        index.search(query, encoder.encode_query(query), 10, where)

    def floor(query):
        bare.search(runtime.embed(query)[None], 10)

    print("| Search | Ours, ms | Bare, ms | Ratio |\n| --- | --- | --- | --- |")
    for name, (template, where) in SEARCHES.items():
        queries = map(template.format, range(ROUNDS))
        times = [(seconds(ours, query, where), seconds(floor, query)) for query in queries]
        mine, least = (1000 * median(column) for column in zip(*times, strict=True))
        print(f"| {name} | {mine:.1f} | {least:.1f} | {mine / least:.2f} |")
    task = "\n".join(lesson(number).text for number in range(2000))[:100_000]
    print(f"\nA task of 100,000 characters: {1000 * seconds(ours, task, Filter()):.0f} ms.")
    bare.reset()
    bare = None
    Entailment()("Close the file.", "Shut the file.")
    memory = psutil.Process().memory_info().rss / 1e6
    print(f"Filling the index: {filling:.1f} s. Memory with both models: {memory:.0f} MB.")


if __name__ == "__main__":
    main()
