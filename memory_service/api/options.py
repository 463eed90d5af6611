"""What `serve` is told, beyond its address."""

from typing import NamedTuple


class Options(NamedTuple):
    workers: int
    rate_limit: float
    """Requests a second for each token, over all the workers; 0 for no limit."""
    access_log: bool
    notify: tuple[str, ...] = ()
    """The webhooks that are told of each change of decision."""
    signing_keys: tuple[bytes, ...] = ()
