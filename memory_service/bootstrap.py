"""All the wiring: from a database's location to a service that is ready for requests."""

import os
from typing import Any

from .ledger.opening import open_database
from .service import Service
from .service.matching.meaning import Meaning
from .service.store import Store
from .settings import load_settings


def open_service(
    location: str | os.PathLike[str], *, create: bool = True, **settings: Any
) -> Service:
    chosen = load_settings(**settings)
    store = Store(open_database(location, create=create))
    return Service(store, chosen, Meaning(chosen.encoder))
