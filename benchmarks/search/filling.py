"""Putting many lessons in a store, with vectors that are already made."""

from contextlib import closing
from functools import partial
from itertools import islice

from memory_service.bootstrap import open_service
from memory_service.service.matching.remember import write_lesson
from memory_service.similarity.encoder import Encoder
from memory_service.views import vectors

BATCH = 10_000


def fill(database, lessons, rows):
    pairs, encoder = zip(lessons, rows, strict=False), Encoder().name

    def write(batch, views):
        for lesson, vector in batch:
            vectors.save(views.log, write_lesson(views, lesson).seq, encoder, vector)

    with closing(open_service(database)) as service:
        while batch := list(islice(pairs, BATCH)):
            service.project("default").write(partial(write, batch))
