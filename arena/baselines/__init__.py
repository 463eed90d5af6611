"""The built-in opponents. Each is one file that stands alone, and can be copied as a start."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Final

from arena.bot import Bot

_WEAKEST_FIRST: Final = ("wanderer", "sentry", "charger", "hunter", "skirmisher", "tactician")

BASELINES: Final[Mapping[str, Bot]] = MappingProxyType(
    {name: Bot.from_file(Path(__file__).with_name(f"{name}.js")) for name in _WEAKEST_FIRST}
)
