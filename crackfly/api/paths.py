"""Paths as callers give them."""

from os import PathLike
from pathlib import Path

File = str | PathLike[str]


def optional_path(file: File | None) -> Path | None:
    return None if file is None else Path(file)
