"""What the pictures say of each stretch of crack, gathered from the tiles in which it was read."""

from dataclasses import dataclass

import numpy as np
import scipy

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.compare.courses import NONE, Courses
from crackfly.groundstation.compare.darkness import Darkness
from crackfly.groundstation.compare.lips import Lips
from crackfly.groundstation.compare.parallax import false_jumps


@dataclass(frozen=True)
class TileReading:
    """Of the stretches that belong to one tile."""

    stretches: Array  # rising
    jumps_mm: Floats  # how far each one's left side moved against its right, in u and v
    covariance: Floats  # of the flattened jumps
    lips: tuple[Lips, Lips]  # the old and the new


@dataclass(frozen=True)
class LineJumps:
    """Of one line's stretches. Jumps are flattened."""

    stretches: Array  # rising
    seen_mm: Floats
    seen_covariance: Floats
    false_mm: Floats  # the part of what was seen that its lip's parallax accounts for
    false_covariance: Floats


@dataclass(frozen=True)
class ShiftEvidence:
    lines: dict[int, LineJumps]
    darkness: Darkness  # for each step


def gather_lines(courses: Courses, readings: list[TileReading], pixel_mm: float) -> dict[int, LineJumps]:
    stretches, firsts = np.unique(courses.stretches, return_index=True)
    lines, stretches = courses.lines[firsts[stretches != NONE]], stretches[stretches != NONE]
    parts: dict[int, list[tuple[TileReading, Array]]] = {int(line): [] for line in lines}
    for reading in readings:
        owners = lines[reading.stretches]
        for line in set(owners.tolist()):
            parts[line].append((reading, np.flatnonzero(owners == line)))
    return {line: _joined(found, pixel_mm) for line, found in parts.items()}


def flat(indices: Array) -> Array:
    """Where these stretches lie among flattened jumps."""
    return np.asarray((2 * indices[:, None] + (0, 1)).ravel())


def _joined(parts: list[tuple[TileReading, Array]], pixel_mm: float) -> LineJumps:
    stretches = np.concatenate([reading.stretches[own] for reading, own in parts])
    order = np.argsort(stretches)
    visits = []
    for visit in (0, 1):
        lips = [reading.lips[visit][own] for reading, own in parts]
        joined = Lips(
            np.concatenate([part.heights_mm for part in lips]),
            scipy.linalg.block_diag(*(part.covariance for part in lips)),
            np.concatenate([part.slants for part in lips]),
            np.concatenate([part.slant_sds for part in lips]),
            np.concatenate([part.slant_spreads for part in lips]),
        )
        visits.append(joined[order])
    blocks = (reading.covariance[np.ix_(flat(own), flat(own))] for reading, own in parts)
    return LineJumps(
        stretches[order],
        np.concatenate([reading.jumps_mm[own] for reading, own in parts])[order].ravel(),
        scipy.linalg.block_diag(*blocks)[np.ix_(flat(order), flat(order))],
        *false_jumps(visits[0], visits[1], pixel_mm),
    )
