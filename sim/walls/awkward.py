"""Cracks as inspectors meet them, and the things that are taken for cracks."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.sim.walls.concrete import ConcreteWall, TrueJoint
from crackfly.sim.walls.cracks import TrueCrack, smooth_noise, wandering_path
from crackfly.sim.walls.finishes import FINISHES, Masonry

SizeMm = tuple[float, float]
Rng = np.random.Generator
Manner = Callable[[Rng, SizeMm], list[TrueCrack]]


def _across(rng: Rng, size_mm: SizeMm, width_mm: float, at: float = 0.5, waver_mm: float = 12) -> Floats:
    """Up most of the wall, at about that share of its width."""
    count = int(0.8 * size_mm[1])
    along = np.arange(count) - count / 2
    aside = waver_mm * (smooth_noise(rng, count, 90) + 0.25 * smooth_noise(rng, count, 14))
    u = at * size_mm[0] + aside + along * rng.uniform(-0.15, 0.15)
    widths = width_mm * np.exp(0.12 * smooth_noise(rng, count, 40))
    return np.column_stack([u, size_mm[1] / 2 + along, widths])


def _through(rng: Rng, corners: Floats, width_mm: float, waver_mm: float) -> Floats:
    steps = [np.linspace(a, b, int(np.hypot(*(b - a))) + 1, endpoint=False) for a, b in pairwise(corners)]
    points = np.concatenate([*steps, corners[-1:]])
    waver = np.column_stack([smooth_noise(rng, len(points), 12) for _ in range(3)])
    waver[:, :2] *= np.sin(np.linspace(0, np.pi, len(points)))[:, None] ** 0.5
    return np.column_stack([points + waver_mm * waver[:, :2], width_mm * np.exp(0.12 * waver[:, 2])])


def zigzag(rng: Rng, size_mm: SizeMm, width_mm: float = 1.5) -> list[TrueCrack]:
    """Round the grains of the aggregate."""
    course = _across(rng, size_mm, width_mm)[::3, :2]
    return [TrueCrack([_through(rng, course + rng.normal(0, 0.8, course.shape), width_mm, 0)], 0.3)]


def straight(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    return [
        TrueCrack([_across(rng, size_mm, width, at, 1.0)]) for width, at in ((1.2, 0.2), (4, 0.5), (2, 0.8))
    ]


def short(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    starts = [(share * size_mm[0], rng.uniform(0.3, 0.7) * size_mm[1]) for share in (0.2, 0.4, 0.6, 0.8)]
    return [
        TrueCrack([wandering_path(rng, start, rng.uniform(0, 6.3), rng.uniform(30, 70), rng.uniform(1.2, 4))])
        for start in starts
    ]


def chipped(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    path = _across(rng, size_mm, 1.0)
    places = path[(np.array([0.25, 0.5, 0.8]) * len(path)).astype(int)]
    return [TrueCrack([path], chips=[(u, v, rng.uniform(5, 12)) for u, v, _ in places])]


def crazing(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    from scipy.spatial import Voronoi  # slow to import

    seeds = rng.uniform(0, size_mm, (int(size_mm[0] * size_mm[1] / 55**2), 2))
    if len(seeds) < 3:
        raise _too_small(size_mm, "crazing")
    cells = Voronoi(seeds)
    ridges = [cells.vertices[ridge] for ridge in cells.ridge_vertices if min(ridge) >= 0]
    inside = [ends for ends in ridges if (np.abs(ends / size_mm - 0.5) < 0.33).all()]
    if not inside:
        raise _too_small(size_mm, "crazing")
    return [TrueCrack([_through(rng, ends, rng.uniform(0.6, 1.1), 0.6) for ends in inside], 0.25)]


def side_by_side(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    path = _across(rng, size_mm, 1.5, waver_mm=6)
    return [TrueCrack([path]), TrueCrack([np.add(path, (10, 0, 0))])]


def ring(rng: Rng, size_mm: SizeMm) -> list[TrueCrack]:
    turns = np.linspace(0, 2 * np.pi, 24)[:, None]
    radii = 0.25 * min(size_mm) * np.resize(rng.uniform(0.92, 1.08, 23), (24, 1))
    corners = np.divide(size_mm, 2) + radii * np.hstack([np.cos(turns), np.sin(turns)])
    return [TrueCrack([_through(rng, corners, 8, 0.8)], 0.12)]


def stepped(rng: Rng, size_mm: SizeMm, masonry: Masonry) -> list[TrueCrack]:
    """Up the mortar, half a unit aside in each course."""
    rows = range(int(size_mm[1] / masonry.course_mm))
    if not rows or size_mm[0] <= masonry.unit_mm:
        raise _too_small(size_mm, "a stepped crack")
    corners = np.array(
        [((row + 2) / 2 * masonry.unit_mm, (row + up) * masonry.course_mm) for row in rows for up in (0, 1)]
    )
    return [TrueCrack([_through(rng, corners[corners[:, 0] < size_mm[0]], 2.5, 1.0)])]


def _too_small(size_mm: SizeMm, manner: str) -> CrackflyError:
    return CrackflyError(f"A wall of {size_mm[0]:g} × {size_mm[1]:g} mm is too small for {manner}.")


def _one(width_mm: float, floor: float = 0.2, band: tuple[float, float] | None = None) -> Manner:
    return lambda rng, size_mm: [TrueCrack([_across(rng, size_mm, width_mm)], floor, band)]


MANNERS: dict[str, Manner] = {
    "sound": lambda rng, size_mm: [],
    "zigzag": zigzag,
    "straight": straight,
    "short": short,
    "chipped": chipped,
    "crazing": crazing,
    "side-by-side": side_by_side,
    "ring": ring,
    "gaping": _one(50, floor=0.06),
    "pale": _one(3.5, floor=1.55),
    "salts": _one(1.5, band=(11, 1.5)),
    "damp": _one(0.8, band=(9, 0.62)),
}
JOINTED_MANNERS = ("in-joint", "jointed")


def awkward_wall(
    size_mm: SizeMm, seed: int, finish: str = "concrete", manner: str = "zigzag"
) -> ConcreteWall:
    """`finish` is one of `FINISHES`, and `manner` one of `MANNERS`, `JOINTED_MANNERS` or "stepped"."""
    rng, facing, joints = np.random.default_rng([seed, 4]), FINISHES[finish], []
    if manner in JOINTED_MANNERS:
        width_mm, floor = rng.uniform(6, 12), rng.uniform(0.45, 0.65)
        joints = [TrueJoint(True, share * size_mm[0], width_mm, floor) for share in (0.3, 0.75)]
        joints.append(TrueJoint(False, rng.uniform(0.3, 0.7) * size_mm[1], rng.uniform(2, 6), 0.3))
        ends = np.array([(joints[0].position_mm, share * size_mm[1]) for share in (0.1, 0.9)])
        cracks = [TrueCrack([_through(rng, ends, 2, 0.6)])] if manner == "in-joint" else []
    elif manner == "stepped" and isinstance(facing, Masonry):
        cracks = stepped(rng, size_mm, facing)
    else:
        cracks = MANNERS[manner](rng, size_mm)
    return ConcreteWall(size_mm, seed, cracks, joints, finish=facing)
