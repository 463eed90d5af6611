"""What an operator can set. Each setting is also a LESSONLEDGER_* environment variable."""

import os
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from lessonledger.errors import InvalidInputError

PREFIX = "LESSONLEDGER_"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    proven_chance: Annotated[float, Meta(ge=0.5, le=1)] = 0.95
    """How often episodes give a proven lesson. What is held back lets it be retired."""
    encoder: str | None = None
    """A hub name or a folder, instead of the default; `none` matches by text alone."""


def load_settings(**chosen: Any) -> Settings:
    """The given settings, then those in the environment, then the defaults."""
    named = {name: os.environ.get(PREFIX + name.upper()) for name in Settings.__struct_fields__}
    values = {name: v for source in (named, chosen) for name, v in source.items() if v is not None}
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"Bad setting: {error}") from None
