"""Paths as callers give them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

File = str | PathLike[str]


def optional_path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def listed_paths(files: File | Iterable[File]) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]
