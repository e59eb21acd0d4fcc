"""Pictures that lie on the disk, of which only the parts in use take memory."""

import ctypes
import math
import mmap
import platform
import tempfile
import time
import weakref
from pathlib import Path
from threading import Thread

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError

RELEASE_EVERY_S = 0.05
_ZEROS = bytes(1 << 20)


def paged_zeros(shape: tuple[int, ...], folder: Path) -> Grey:
    """Its file has no name, and goes when the array does."""
    with tempfile.TemporaryFile(dir=folder) as file:
        # Written out, so that a full disk is an error here and not a crash at some later pixel.
        try:
            file.writelines(_ZEROS for _ in range(0, math.prod(shape), len(_ZEROS)))
            file.flush()
        except OSError as error:
            raise CrackflyError(f"Cannot write working files in {folder}: {error.strerror}.") from error
        pages = mmap.mmap(file.fileno(), 0)
    if hasattr(pages, "madvise"):  # Windows trims a process's pages by itself
        Thread(target=_release, args=[weakref.ref(pages)], daemon=True).start()
    return np.ndarray(shape, np.uint8, pages)


def hand_back_freed_memory() -> None:
    """glibc keeps what one stage of work has freed, in pieces too small for the next."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _release(reference: weakref.ref[mmap.mmap]) -> None:
    while (pages := reference()) is not None:
        pages.madvise(mmap.MADV_DONTNEED)
        del pages
        time.sleep(RELEASE_EVERY_S)
