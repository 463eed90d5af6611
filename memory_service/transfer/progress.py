"""A progress bar, drawn on stderr only when that is a terminal."""

from collections.abc import Callable
from typing import NoReturn

from tqdm import tqdm

Progress = Callable[[int], object]


def progress_bar(doing: str, total: int | None = None, unit: str = "") -> "tqdm[NoReturn]":
    """With no total, it only says what is being done."""
    layout = "{desc}..." if total is None else None
    return tqdm(
        desc=doing, total=total, unit=f" {unit}", bar_format=layout, disable=None, leave=False
    )
