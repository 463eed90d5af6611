"""All the wiring: from a database's location to a service that is ready for requests."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .ledger.log import Log
from .ledger.opening import open_database
from .service import Service
from .service.matching.meaning import Meaning
from .service.store import Store
from .settings import load_settings
from .views.version import bring_up_to_date


def open_service(
    location: str | os.PathLike[str], *, create: bool = True, **settings: Any
) -> Service:
    chosen = load_settings(**settings)
    database = open_database(location, create=create)
    bring_up_to_date(database, _progress_bar)
    database.finish_upgrade()
    return Service(Store(database), chosen, Meaning(chosen.encoder))


@contextmanager
def _progress_bar(log: Log) -> Iterator[Callable[[int], object]]:
    """Drawn even into a server's log, once the wait is long enough to wonder at."""
    from tqdm import tqdm

    with tqdm(desc=f"Upgrading {log.project}", total=log.head.seq, unit=" events", delay=1) as bar:
        yield bar.update
