"""Piecewise polynomials as the firmware flies them, and its two byte formats.

The four axes are x, y, z in metres and yaw in radians, in the world frame.
"""

import bisect
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats

MEMORY_BYTES = 4096
PLAIN_PIECE_BYTES = 132
TERMS = 8

# The stock position controller has a gain of 2/s and no feed-forward, so the vehicle trails by this long.
LAG_S = 0.5
SAMPLE_S = 0.05

# Radians for one stored unit of yaw in the compressed format. The format says a tenth of a degree, but
# firmware from before July 2026 reads ten radians. Plans therefore fly in the plain format.
COMPRESSED_YAW_RAD = math.radians(0.1)
OLD_COMPRESSED_YAW_RAD = 10.0


@dataclass(frozen=True, eq=False)
class Trajectory:
    durations_s: Floats  # pieces
    coefficients: Floats  # pieces, 4 axes, 8 powers of the seconds since the piece began, lowest first

    @cached_property
    def starts_s(self) -> Floats:
        return np.asarray(np.cumsum(self.durations_s) - self.durations_s)

    @cached_property
    def duration_s(self) -> float:
        return float(self.durations_s.sum())

    def at(self, times_s: ArrayLike, derivative: int = 0) -> Floats:
        """The setpoint (..., 4) or its derivative. Outside the trajectory its nearest end is held."""
        times = np.asarray(times_s, float)
        held = np.minimum(np.maximum(times, 0), self.duration_s)
        pieces = self.starts_s.searchsorted(held, side="right") - 1
        powers = (held - self.starts_s[pieces])[..., None] ** np.arange(TERMS - derivative)
        terms = self.coefficients[pieces][..., derivative:]
        if not derivative:
            return np.asarray(terms @ powers[..., None])[..., 0]
        factors = [math.perm(power, derivative) for power in range(derivative, TERMS)]
        return np.asarray((terms @ (powers * factors)[..., None])[..., 0] * (held == times)[..., None])

    def point_at(self, time_s: float) -> list[float]:
        """As `at`, in plain floats, which are several times quicker for one point."""
        starts_s, terms = self._as_lists
        time_s = min(max(time_s, 0.0), self.duration_s)
        piece = max(bisect.bisect_right(starts_s, time_s) - 1, 0)
        t = time_s - starts_s[piece]
        return [
            a + t * (b + t * (c + t * (d + t * (e + t * (f + t * (g + t * h))))))
            for a, b, c, d, e, f, g, h in terms[piece]
        ]

    @cached_property
    def _as_lists(self) -> tuple[list[float], list[list[list[float]]]]:
        return self.starts_s.tolist(), self.coefficients.tolist()

    @cached_property
    def setpoints(self) -> Floats:
        """Positions (samples, 3), one every `SAMPLE_S`, until the vehicle has caught up with the end."""
        return self.at(np.arange(0, self.duration_s + 4 * LAG_S, SAMPLE_S))[:, :3]

    @cached_property
    def flown(self) -> Floats:
        """Where the trailing vehicle is at the times of `setpoints`."""
        weights = np.exp(-np.arange(0, 10 * LAG_S, SAMPLE_S) / LAG_S)
        weights[0] /= 2  # the trapezoid rule
        weights /= weights.sum()
        start = self.setpoints[0]
        axes = [np.convolve(axis, weights)[: len(axis)] for axis in (self.setpoints - start).T]
        return np.asarray(start + np.column_stack(axes))


def encode_plain(trajectory: Trajectory) -> bytes:
    rows = np.column_stack([trajectory.coefficients.reshape(-1, 4 * TERMS), trajectory.durations_s])
    return rows.astype("<f4").tobytes()


def decode_plain(data: bytes, pieces: int) -> Trajectory:
    """Raises ValueError if the data ends before the last piece does."""
    rows = np.frombuffer(data, "<f4", pieces * (4 * TERMS + 1)).astype(float).reshape(pieces, -1)
    return Trajectory(rows[:, -1], rows[:, :-1].reshape(pieces, 4, TERMS))


def decode_compressed(data: bytes, yaw_unit_rad: float = COMPRESSED_YAW_RAD) -> Trajectory:
    """Like the firmware, this reads up to a segment of no duration, whatever count was declared.

    Raises ValueError if the data ends inside a segment.
    """
    units = (0.001, 0.001, 0.001, yaw_unit_rad)
    durations_s, pieces, offset = [], [], 8
    try:
        ends = list(struct.unpack_from("<4h", data))
        while offset + 3 <= len(data):
            kinds, duration_ms = struct.unpack_from("<BH", data, offset)
            if not duration_ms:
                break
            offset += 3
            durations_s.append(duration_ms / 1000)
            for axis, unit in enumerate(units):
                count = (0, 1, 3, 7)[kinds >> 2 * axis & 3]
                points = [ends[axis], *struct.unpack_from(f"<{count}h", data, offset)]
                ends[axis], offset = points[-1], offset + 2 * count
                pieces.append(unit * _bezier_coefficients(points, durations_s[-1]))
    except struct.error as error:
        raise ValueError("the compressed trajectory is cut short") from error
    if not pieces:
        durations_s = [0.0]
        pieces = [unit * _bezier_coefficients([end], 1.0) for end, unit in zip(ends, units, strict=True)]
    return Trajectory(np.array(durations_s), np.reshape(pieces, (-1, 4, TERMS)))


def _bezier_coefficients(points: Sequence[int], duration_s: float) -> Floats:
    coefficients = np.zeros(TERMS)
    for power in range(len(points)):
        coefficients[power] = (
            math.comb(len(points) - 1, power) * np.diff(points, power)[0] / duration_s**power
        )
    return coefficients
