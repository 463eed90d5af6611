"""Building a store of some shape, and copying it to either database."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psycopg

from benchmarks import texts
from lessonledger import Memory
from memory_service.bootstrap import open_service
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.runtimes import MiniLM
from memory_service.views import vectors
from tests.shared_data import REPOSITORY

from .shapes import MODEL, lesson_id, project_name

_BATCH = 10_000
_REAL_VECTORS = _TEXTS = 1_000


def file_name(shape):
    """It changes with the code that lays a store out, so that a kept one is never stale."""
    folders = ("migrations", "memory_service/ledger", "memory_service/views")
    files = sorted(file for folder in folders for file in (REPOSITORY / folder).rglob("*.py"))
    recipe = repr(replace(shape, title="")).encode() + b"".join(map(Path.read_bytes, files))
    return f"{zlib.crc32(recipe):08x}.db"


def build(shape, path):
    """Through the client, as users would fill it, except that the vectors are made in bulk."""
    random, lessons = np.random.default_rng(0), list(shape.lesson_bodies())
    rows = vectors_of([lesson["text"] for lesson in lessons], random)
    for project in map(project_name, range(shape.projects)):
        add_lessons(path, project, lessons, rows)
        with Memory.open(path, project=project, model=MODEL, encoder="none") as memory:
            _add_evidence(memory, shape, random)
        if shape.episodes:
            with Memory.open(path, project=project, model=MODEL) as memory:
                add_episodes(memory, shape.episodes, random)


def add_lessons(path, project, lessons, rows):
    """Fill an empty project with lessons whose vectors, the `rows`, are already made."""
    with Memory.open(path, project=project, encoder="none") as memory:
        for start in range(0, len(lessons), _BATCH):
            last = memory.remember_all(lessons[start : start + _BATCH])[-1]
    assert last.id == lesson_id(len(lessons) - 1)
    with closing(open_service(path)) as service:
        service.project(project).write(partial(_save_vectors, rows))


def add_episodes(memory, count, random):
    """The texts come round again and are encoded once, which halves the time that this takes."""
    tasks, failures = (cycle(islice(each(), _TEXTS)) for each in (texts.queries, texts.failures))
    with patch.object(MiniLM, "embed", cache(MiniLM.embed)):
        for number, task in zip(range(count), tasks, strict=False):
            passed = bool(random.random() < 0.5)
            episode = memory.episode(task, key=f"past-{number}")
            episode.report(passed, failure=None if passed else next(failures))


def random_vectors(count, random):
    rows = random.standard_normal((count, 384), dtype=np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def copy(built, location):
    if is_postgres(location):
        _copy_to_postgres(built, location)
    else:
        shutil.copyfile(built, location)
        with Path(location).open("rb") as file:
            os.fsync(file.fileno())  # or the first timed commit would pay for it


def size(location):
    if not is_postgres(location):
        return Path(location).stat().st_size
    with psycopg.connect(location) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def is_postgres(location):
    return location.startswith("postgresql://")


def vectors_of(lessons, random):
    """The first are real, so that a query has close matches. An exact search reads all alike."""
    rows = random_vectors(len(lessons), random)
    rows[:_REAL_VECTORS] = Encoder().encode(lessons[:_REAL_VECTORS])
    return rows


def _save_vectors(rows, views):
    encoder = Encoder().name
    for seq, row in enumerate(rows, 1):
        vectors.save(views.log, seq, encoder, row)


def _add_evidence(memory, shape, random):
    for start in range(0, shape.trials, _BATCH):
        memory.record_trials(shape.trial_bodies(random, min(_BATCH, shape.trials - start), start))
    for number in range(0, shape.corrections, 2):
        memory.merge(lesson_id(number + 1), into=lesson_id(number))
        memory.retract(shape.lessons + 10 + number)


def _copy_to_postgres(built, url):
    """Table by table, which is many times quicker than building the store again."""
    open_service(url).close()  # makes the tables
    with (
        closing(sqlite3.connect(f"file:{built}?immutable=1", uri=True)) as source,
        psycopg.connect(url, autocommit=True) as target,
    ):
        tables = target.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in tables.fetchall():
            if target.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
                continue  # filled by the migration
            rows = source.execute(f"SELECT * FROM {table}")
            columns = ", ".join(f'"{column[0]}"' for column in rows.description)
            with target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as writer:
                for row in rows:
                    writer.write_row(row)
        target.execute("VACUUM ANALYZE")
        target.execute("CHECKPOINT")
