"""Random branching cracks whose centrelines and widths are known exactly. Any unit of length will do."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats


@dataclass(frozen=True, eq=False)
class TrueCrack:
    paths: list[Floats]  # rows of (u, v, width); the trunk, then its branches
    floor: float = 0.2  # the brightness inside, as a share of the wall's
    band: tuple[float, float] | None = None  # the width and brightness of salts or damp along it
    chips: Sequence[tuple[float, float, float]] = ()  # u, v and diameter; no part of its width

    @property
    def length_mm(self) -> float:
        return float(self._step_lengths().sum())

    @property
    def width_mean_mm(self) -> float:
        widths = np.concatenate([(path[1:, 2] + path[:-1, 2]) / 2 for path in self.paths])
        return float(np.average(widths, weights=self._step_lengths()))

    @property
    def width_max_mm(self) -> float:
        return max(float(path[:, 2].max()) for path in self.paths)

    def _step_lengths(self) -> Floats:
        return np.concatenate([np.hypot(*np.diff(path[:, :2], axis=0).T) for path in self.paths])


def smooth_noise(rng: np.random.Generator, count: int, wavelength: float) -> Floats:
    """A random curve of about unit variance that changes over `wavelength` samples."""
    knots = rng.standard_normal((1, int(count / wavelength) + 4))
    stretched: Floats = cv2.resize(knots, None, fx=wavelength, fy=1, interpolation=cv2.INTER_CUBIC)[0]
    start = int(wavelength * rng.uniform(1, 2))
    return stretched[start : start + count]


def wandering_path(
    rng: np.random.Generator,
    start: tuple[float, float],
    heading_rad: float,
    length: float,
    width: float,
    roughness: float = 1.0,
) -> Floats:
    """Unit steps that drift, swerve and kink, with a width that swells and narrows toward the tips."""
    count = max(int(length), 2)
    turns = ((120, 0.3), (25, 0.25), (6, 0.25 * roughness))
    heading = heading_rad + sum(size * smooth_noise(rng, count, wavelength) for wavelength, size in turns)
    steps = np.column_stack([np.cos(heading), np.sin(heading)])
    points = start + np.cumsum(steps, axis=0) - steps[0]
    swelling = np.exp(0.15 * smooth_noise(rng, count, 60) + 0.07 * roughness * smooth_noise(rng, count, 7))
    from_tip = np.minimum(np.arange(count), np.arange(count)[::-1])
    widths = swelling * np.interp(from_tip, (0, 20), (0.65, 1))
    return np.column_stack([points, width * widths / widths.mean()])


def branching_paths(
    rng: np.random.Generator,
    start: tuple[float, float],
    heading_rad: float,
    length: float,
    width: float,
    *,
    branches: int = 0,
    roughness: float = 1.0,
    narrowest: float = 0.0,
) -> list[Floats]:
    """A trunk and its branches, which share `length` between them."""
    shares = rng.uniform(0.12, 0.25, branches) / max(1, branches / 2)
    trunk = wandering_path(rng, start, heading_rad, length * (1 - shares.sum()), width, roughness)
    paths, side = [trunk], rng.choice((-1, 1))
    for index, share in enumerate(shares):
        root = trunk[int(len(trunk) * (0.2 + 0.6 * (index + rng.uniform(0.2, 0.8)) / branches))]
        turn = side * (-1) ** index * rng.uniform(0.8, 1.3)
        branch_width = max(width * rng.uniform(0.5, 0.8), narrowest)
        origin = (root[0], root[1])
        paths.append(wandering_path(rng, origin, heading_rad + turn, length * share, branch_width, roughness))
    return paths
