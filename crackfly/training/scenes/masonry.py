"""Brick, block and tile walls, and the cracks that step through their joints."""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.walls.cracks import smooth_noise
from crackfly.training.scenes.canvas import SceneCanvas, blur, ramp
from crackfly.training.scenes.cracks import NARROWEST_MASK_PX, paint_crack, varied_widths
from crackfly.training.scenes.library import Library
from crackfly.training.scenes.surfaces import aggregate, any_surface, plain

_TABLE = 64  # courses and units repeat their random properties after this many


@dataclass(frozen=True)
class Bond:
    course: float  # the height of a unit with its joint
    lengths: Floats  # of the units in each course
    offsets: Floats  # of each course's first joint
    joint: float
    tiles: bool


def lay_masonry(canvas: SceneCanvas, library: Library) -> Bond:
    tiles = canvas.chance(0.2)
    smooth = tiles or canvas.chance(0.15)
    bond = _choose_bond(canvas, tiles)
    along, down = canvas.axes()
    if not tiles:
        down = down + canvas.scale(0.002, 0.03) * bond.course * canvas.noise(1.5 * bond.course)
    row = np.floor(down / bond.course).astype(np.int32) % _TABLE
    length = bond.lengths.take(row)
    units_along = (along - bond.offsets.take(row)) / length
    unit = row * _TABLE + np.floor(units_along).astype(np.int32) % _TABLE

    def by_unit(deviation: float) -> Floats:
        values: Floats = canvas.rng.normal(0, deviation, _TABLE**2).astype(np.float32).take(unit)
        return values

    wear = 0.0 if smooth else canvas.scale(0.03, 0.2) * min(bond.joint, 22)
    to_bed = (0.5 - np.abs(down / bond.course % 1 - 0.5)) * bond.course + by_unit(wear * 0.6)
    to_head = (0.5 - np.abs(units_along % 1 - 0.5)) * length + by_unit(wear)
    rounding = 0.5 + 3 * wear
    inside = rounding - np.hypot(*(np.maximum(rounding + bond.joint / 2 - to, 0) for to in (to_bed, to_head)))
    brick = ramp(
        inside + wear * canvas.fractal(2 * bond.joint + 4, 0.6), canvas.between(0.4, 1) * min(rounding, 2)
    )

    face = plain(canvas) if smooth else any_surface(canvas, library) * plain(canvas)
    face *= np.exp(by_unit(canvas.scale(0.03, 0.25)))
    mortar_tone = canvas.pick({(0.2, 0.8): 5, (-0.15, 0.2): 2.5, (-0.7, -0.15): 2.5})
    mortar = (aggregate(canvas) if canvas.chance(0.6) else any_surface(canvas, library)) * np.exp(
        canvas.between(*mortar_tone) + canvas.between(0, 0.18) * canvas.noise(bond.course)
    )
    if canvas.chance(0.3):  # weathered out in places
        mortar *= np.exp(-canvas.between(0.15, 0.5) * canvas.patches(2 * bond.joint + 3, 0.15, 0.8))
    if canvas.chance(0.3):  # smeared over the units' edges
        brick *= 1 - ramp(
            canvas.fractal(bond.course / 2, 0.7) - 0.4 - inside / 3 - blur(brick, bond.joint), 0.5
        )
    canvas.shade = mortar + brick * (face - mortar)
    canvas.built = (brick < 0.5) | (np.minimum(to_bed, to_head) < NARROWEST_MASK_PX / 2)
    if not smooth and canvas.chance(0.25):
        _crease_faces(canvas, brick, bond)
    if not tiles and canvas.chance(0.4):
        _shade_arrises(canvas, brick, bond)
    if canvas.chance(0.75):
        recess = bond.joint * canvas.between(0.1, 0.45)
        shadow = blur(np.maximum(canvas.cast(brick, recess) - brick, 0), 0.5 + recess / 3)
        canvas.tint(-canvas.scale(0.1, 1.0) * shadow * (1 + 0.35 * canvas.noise(bond.course / 2)))
        canvas.tint(canvas.between(0, 0.6) * canvas.relief(blur(brick, 1)))
    canvas.shade /= canvas.shade.mean()
    return bond


def _crease_faces(canvas: SceneCanvas, brick: Floats, bond: Bond) -> None:
    """The short folds that the mould or the wire leaves on every unit."""
    folds = canvas.upright(canvas.noise(bond.course * canvas.scale(0.1, 0.5), canvas.scale(2, 5)))
    folds = canvas.warp(canvas.between(0.5, 2), bond.course / 3)(folds)
    canvas.tint(-canvas.scale(0.2, 0.8) * brick * ramp(folds - canvas.between(1.3, 2), 0.8))


def _shade_arrises(canvas: SceneCanvas, brick: Floats, bond: Bond) -> None:
    """A thin, ragged shadow where the units overhang the mortar. It is on all of them, as no crack is."""
    reach = max(bond.joint * canvas.scale(0.06, 0.4), 1)
    shadow = np.maximum(canvas.cast(brick, reach) - brick, 0)
    shadow = canvas.warp(canvas.between(0.3, 0.8) + 0.15 * reach, canvas.scale(3, 9) + reach)(shadow)
    unevenness = np.maximum(1 + canvas.between(0.2, 0.7) * canvas.fractal(bond.course, 0.8), 0)
    canvas.tint(-canvas.scale(0.4, 1.4) * blur(shadow, 0.6) * unevenness)


def add_parted_joints(canvas: SceneCanvas, bond: Bond) -> None:
    """One side has moved as a block. The gap is black, and its sides are as straight as the units'."""
    if canvas.chance(0.3):
        bed = bond.course * round(canvas.between(-120, 120) / bond.course)
        route = np.array([(-330 if canvas.chance(0.6) else canvas.between(-150, 30), bed), (330, bed)])
    else:
        route = _stepped_route(canvas, bond, through_share=0)
    width = max(bond.joint * canvas.scale(0.2, 1.3), 2)
    points = _along(route + canvas.rng.uniform(-0.5, 0.5, 2) * max(bond.joint - width, 0))
    # Sliding along the courses opens the head joints and leaves the beds nearly shut.
    upright = np.abs(np.gradient(points[:, 1]))
    widths = width * np.where(upright > 0.5, 1, canvas.pick({1.0: 2, 0.5: 1, 0.25: 1}))
    widths *= np.exp(canvas.between(0, 0.15) * smooth_noise(canvas.rng, len(points), bond.course))
    points += canvas.between(0, 0.04) * bond.joint * smooth_noise(canvas.rng, len(points), 4 + width)[:, None]
    path = np.column_stack([canvas.from_axes(points.clip(-700, 700)), np.maximum(widths, 1.2)])
    paint_crack(canvas, [path], plain=canvas.chance(0.75), faint_share=0, shallowest=0.75, salt_share=0)


def add_stepped_crack(canvas: SceneCanvas, bond: Bond) -> None:
    """Along bed joints and down head joints, and now and then straight through a unit."""
    points = _along(_stepped_route(canvas, bond, canvas.pick({0.0: 2, 0.4: 1.5, 1.0: 0.8})))
    width = max(bond.joint * canvas.scale(0.12, 1.3), 1.2)
    # A crack keeps to one side of a joint, where mortar parts from brick, and crosses over at times.
    play = max(bond.joint - width, 0) / 2 + 0.5
    for axis in points.T:
        axis += play * np.tanh(2 * smooth_noise(canvas.rng, len(axis), bond.course * 0.7))
        axis += (0.4 + 0.07 * bond.joint) * smooth_noise(canvas.rng, len(axis), 5 + width)
    path = np.column_stack(
        [canvas.from_axes(points.clip(-700, 700)), varied_widths(canvas, len(points), width)]
    )
    if canvas.chance(0.2):
        path = path[: int(len(path) * canvas.between(0.5, 0.8))]
    paint_crack(canvas, [path], plain=canvas.chance(0.15), faint_share=0, shallowest=0.55, salt_share=0)


def _stepped_route(canvas: SceneCanvas, bond: Bond, through_share: float) -> Floats:
    drift = canvas.pick({-1: 1, 0: 1, 1: 1})
    bed_run = canvas.pick({0: 3, 1: 1, 4: 0.7})
    x = canvas.between(-100, 100) - drift * 150
    corners = []
    for row in range(int(-260 // bond.course), int(260 // bond.course) + 1):
        length, offset = bond.lengths[row % _TABLE], bond.offsets[row % _TABLE]
        if not canvas.chance(through_share):
            steps = (
                drift * 0.45
                + canvas.between(-0.1, 0.1)
                + (drift or 1) * canvas.count(0, bed_run) * (abs(row) < 2)
            )
            x = offset + length * round((x - offset) / length + steps)
            corners += [(x, row * bond.course), (x, (row + 1) * bond.course)]
        else:
            corners.append((x, row * bond.course))
            x += canvas.between(-0.35, 0.35) * bond.course
            corners.append((x, (row + 1) * bond.course))
    route, period = np.array(corners), bond.lengths.max()
    route[:, 0] -= period * round(route[len(route) // 2, 0] / period * 0.9)
    return route


def _along(route: Floats) -> Floats:
    """A point for each pixel of its length."""
    along = np.concatenate([[0], np.hypot(*np.diff(route, axis=0).T).cumsum()])
    return np.column_stack([np.interp(np.arange(along[-1]), along, axis) for axis in route.T])


def _choose_bond(canvas: SceneCanvas, tiles: bool) -> Bond:
    course = canvas.scale(25, 260) if tiles else canvas.scale(26, 260)
    lengths = np.full(_TABLE, course * (canvas.pick({1: 2, 2: 1}) if tiles else canvas.between(2, 3.8)))
    offsets = np.arange(_TABLE) % 2 * lengths / 2 * (not tiles or canvas.chance(0.3)) + canvas.between(0, 500)
    if not tiles:
        offsets += canvas.rng.normal(0, course * canvas.scale(0.02, 0.4), _TABLE)
        lengths[::2] /= canvas.pick({1: 3, 2: 1})
    joint = course * (canvas.scale(0.015, 0.07) if tiles else canvas.between(0.08, 0.26))
    return Bond(course, lengths.astype(np.float32), offsets.astype(np.float32), max(joint, 1.2), tiles)
