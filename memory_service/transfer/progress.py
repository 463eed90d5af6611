"""A progress bar, drawn on stderr only when that is a terminal."""

from typing import NoReturn

from tqdm import tqdm


def progress_bar(doing: str, total: int, unit: str) -> "tqdm[NoReturn]":
    return tqdm(desc=doing, total=total, unit=f" {unit}", disable=None, leave=False)
