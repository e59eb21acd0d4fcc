"""Compiling C with Zig's compiler, which comes as a wheel and targets both this machine and the GAP8."""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.onboard import firmware

SOURCES = Path(__file__).with_name("src")
INFERENCE = [firmware.SOURCES / name for name in ("boxes.c", "detect.c", "layer.c", "levels.c")]
APP = [firmware.SOURCES / name for name in ("app.c", "camera.c", "link.c", "wire.c")]


@contextmanager
def build_folder() -> Iterator[Path]:
    # Windows cannot delete a library that is loaded.
    with tempfile.TemporaryDirectory(prefix="crackfly-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def compile_c(output: Path, arguments: Iterable[str | Path]) -> Path:
    flags = ["-std=gnu99", "-O2", "-s", "-ffreestanding", f"-I{firmware.SOURCES}", "-o", str(output)]
    command = [sys.executable, "-m", "ziglang", "cc", *flags, *map(str, arguments)]
    # A build takes a second, so nothing is kept between builds.
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(output.parent))
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", env=os.environ | caches)
    if "No module named ziglang" in run.stderr:
        raise ModuleNotFoundError(run.stderr, name="ziglang")
    if run.returncode:
        raise CrackflyError(f"The C compiler failed: {' '.join(run.stderr.splitlines()[:3])}")
    return output


def load_library(folder: Path, arguments: Iterable[str | Path]) -> ctypes.CDLL:
    """Each library has global state of its own."""
    # On Linux the process lends its C library, which spares Zig several seconds of building one.
    linking = ["-nostdlib", "-Wl,-Bsymbolic"] if sys.platform == "linux" else []
    return ctypes.CDLL(str(compile_c(folder / "library.so", ["-shared", "-fPIC", *linking, *arguments])))


def write_source(folder: Path, name: str, text: str) -> Path:
    (folder / name).write_text(text, encoding="ascii")
    return folder / name
