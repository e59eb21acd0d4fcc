"""Lays out separate cracks and joints on a wall, from a seed."""

import numpy as np
import shapely

from crackfly.base.errors import CrackflyError
from crackfly.sim.walls.awkward import JOINTED_MANNERS, MANNERS, awkward_wall
from crackfly.sim.walls.concrete import ConcreteWall, TrueJoint
from crackfly.sim.walls.cracks import TrueCrack, branching_paths
from crackfly.sim.walls.finishes import FINISHES, Masonry

SEPARATION_MM = 40  # between cracks, so that each is one record beyond dispute
EDGE_MM = 15
JOINT_SPACING_MM = 1400
ATTEMPTS = 400


def generate_wall(
    size_mm: tuple[float, float],
    seed: int,
    *,
    cracks: int | None = None,
    widths_mm: tuple[float, float] = (1.0, 5.0),
    lengths_mm: tuple[float, float] = (200.0, 700.0),
    floors: tuple[float, float] = (0.15, 0.25),
    joints: bool = True,
    texture: float = 1.0,
    finish: str = "concrete",
    manner: str | None = None,
) -> ConcreteWall:
    """About two cracks a square metre, unless `cracks` says how many, or `manner` names an awkward kind."""
    manners = [*MANNERS, *JOINTED_MANNERS, *["stepped"] * isinstance(FINISHES.get(finish), Masonry)]
    for name, known in ((finish, FINISHES), (manner or "sound", manners)):
        if name not in known:
            raise CrackflyError(
                f"The simulator has no '{name}' for this wall. Choose from: {', '.join(known)}."
            )
    if manner:
        return awkward_wall(size_mm, seed, finish, manner)
    rng = np.random.default_rng([seed, 0])
    count = max(1, round(2 * size_mm[0] * size_mm[1] / 1e6)) if cracks is None else cracks
    free = shapely.box(EDGE_MM, EDGE_MM, size_mm[0] - EDGE_MM, size_mm[1] - EDGE_MM)
    # One width from each slice of the range, so that even a few cracks span it.
    widths = np.exp(
        np.interp((rng.permutation(count) + rng.random(count)) / max(count, 1), (0, 1), np.log(widths_mm))
    )
    placed: list[TrueCrack] = []
    outlines: list[shapely.Geometry] = []
    for width in widths:
        for attempt in range(ATTEMPTS):
            length = min(rng.uniform(*lengths_mm), max(size_mm)) * (1 - 0.9 * attempt / ATTEMPTS)
            start = (rng.uniform(0, size_mm[0]), rng.uniform(0, size_mm[1]))
            branches = int(rng.integers(1 + min(int(length // 200), 2)))
            heading = rng.uniform(0, 2 * np.pi)
            paths = branching_paths(
                rng, start, heading, length, width, branches=branches, narrowest=widths_mm[0]
            )
            outline = shapely.simplify(shapely.MultiLineString([path[:, :2] for path in paths]), 2)
            if free.contains(outline) and not shapely.dwithin(outline, outlines, SEPARATION_MM).any():
                placed.append(TrueCrack(paths, rng.uniform(*floors)))
                outlines.append(outline)
                break
        else:
            raise CrackflyError(f"{count} cracks do not fit on a wall of {size_mm[0]:g} × {size_mm[1]:g} mm.")
    grooves = _lay_joints(rng, size_mm) if joints and finish == "concrete" else []
    return ConcreteWall(size_mm, seed, placed, grooves, texture, FINISHES[finish])


def _lay_joints(rng: np.random.Generator, size_mm: tuple[float, float]) -> list[TrueJoint]:
    laid = []
    for upright, side_mm in zip((True, False), size_mm, strict=True):
        count = max(round(side_mm / JOINT_SPACING_MM), int(upright))
        for index in range(count):
            position_mm = side_mm * (index + rng.uniform(0.25, 0.75)) / count
            laid.append(TrueJoint(upright, position_mm, rng.uniform(2, 7), rng.uniform(0.25, 0.6)))
    return laid
