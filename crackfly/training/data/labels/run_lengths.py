"""Masks as COCO, CVAT and Label Studio compress them. Damaged ones raise ValueError."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from crackfly.base.arrays import Array
from crackfly.base.images import MAX_PIXELS


def from_runs(runs: Sequence[int], rows: int, columns: int) -> Array:
    """Runs of unset and set pixels in turn, row by row."""
    _check_size(rows, columns)
    if sum(runs) != rows * columns:
        raise ValueError(f"a run-length mask does not fill its {columns} × {rows} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)


def from_coco(mask: dict[str, Any]) -> Array:
    rows, columns = mask["size"]
    if isinstance(mask["counts"], list):
        return from_runs(mask["counts"], columns, rows).T
    from pycocotools.mask import decode

    _check_size(rows, columns)
    return np.asarray(decode({"size": [rows, columns], "counts": mask["counts"]}))


def from_brush(packed: Sequence[int], rows: int, columns: int) -> Array:
    """Label Studio packs the red, green, blue and alpha of a canvas into a stream of bits."""
    _check_size(rows, columns)
    stream = io.StringIO(f"{int.from_bytes(bytes(packed)):0{8 * len(packed)}b}")

    def take(bits: int) -> int:
        return int(stream.read(bits), 2)

    count, value_bits, length_bits = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if count != 4 * rows * columns:
        raise ValueError(f"a brush mask does not fill its {columns} × {rows} pixels")
    canvas = bytearray()
    while len(canvas) < count:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        canvas += (
            bytes([take(value_bits)]) * length if repeats else bytes(take(value_bits) for _ in range(length))
        )
    alpha = np.frombuffer(canvas, np.uint8, count)[3::4].reshape(rows, columns)
    return np.asarray(alpha > alpha.max() // 2)


def _check_size(rows: int, columns: int) -> None:
    if not (rows > 0 and 0 < rows * columns <= MAX_PIXELS):
        raise ValueError(f"a mask of {columns} × {rows} pixels is empty or past the limit")
