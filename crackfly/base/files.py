"""Reading within limits, and writing without losing anything."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crackfly.base.errors import CrackflyError


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    with reading(path, limit_bytes):
        return path.read_bytes()


@contextmanager
def reading(path: Path, limit_bytes: int) -> Iterator[None]:
    """Refuses a file that is too large, and words a failure to read it."""
    try:
        if path.stat().st_size > limit_bytes:
            raise CrackflyError(f"{path} is larger than the limit of {limit_bytes / 1e6:g} MB.")
        yield
    except OSError as error:
        raise CrackflyError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_to_overwrite(path: Path) -> None:
    """An empty folder counts as free."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise CrackflyError(f"{path} already exists and is never overwritten. Choose another name.")
