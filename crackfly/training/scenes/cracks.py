"""Cracks for scenes: drawn ones, from smooth to jagged and from hairline to gaping, and real ones."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import Voronoi

from crackfly.base.arrays import Floats
from crackfly.sim.walls.cracks import smooth_noise, wandering_path
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.training.scenes.canvas import SHAPE, SIDE, SceneCanvas, blur, ramp
from crackfly.training.scenes.library import Library, cut_out_crack, random_placement

NARROWEST_MASK_PX = 2.6
FAINTEST_CONTRAST = 0.045


def add_crack(canvas: SceneCanvas, library: Library) -> None:
    painters = {
        transplant: 3.6,
        _ordinary: 4.0,
        _straight: 1.2,
        _short: 0.6,
        _gaping: 0.5,
        _crazing: 0.4,
        _pair: 0.2,
    }
    canvas.pick(painters)(canvas, library)


def _ordinary(canvas: SceneCanvas, library: Library) -> None:
    width = canvas.scale(*canvas.pick({(0.35, 1.5): 4, (1.2, 4): 3.5, (3, 10): 2, (8, 30): 0.6}))
    smooth = canvas.chance(0.25)
    paths = _branching_paths(canvas, max(width, 6 * graininess(canvas)), smooth)
    paint_crack(canvas, paths, plain=canvas.chance(0.7 if smooth else 0.1))


def add_hairline(canvas: SceneCanvas, library: Library) -> None:
    """A crack that barely beats the wall's grain, and shows by its length alone."""
    paths = _branching_paths(canvas, canvas.scale(0.8, 2.5), smooth=False)
    paint_crack(canvas, paths, faint_share=0.8)


def _straight(canvas: SceneCanvas, library: Library) -> None:
    """From shrinkage, or over a rusting bar. Unlike a joint it still wavers, and its width changes."""
    count, width = canvas.count(200, 650), max(canvas.scale(0.8, 9), 4 * graininess(canvas))
    heading = (
        canvas.count(0, 1) * np.pi / 2 + canvas.turn_rad if canvas.chance(0.6) else canvas.between(0, np.pi)
    )
    aside = canvas.scale(0.6, 3) * smooth_noise(canvas.rng, count, canvas.scale(40, 160))
    aside += canvas.scale(0.15, 0.9) * smooth_noise(canvas.rng, count, canvas.scale(4, 16))
    points = np.outer(np.arange(count) - count / 2, _direction(heading))
    points += np.outer(aside, _direction(heading + np.pi / 2)) + canvas.rng.uniform(0.2 * SIDE, 0.8 * SIDE, 2)
    path = np.column_stack([points, varied_widths(canvas, count, width)])
    paint_crack(canvas, [path], plain=canvas.chance(0.4), faint_share=0.15)


def _short(canvas: SceneCanvas, library: Library) -> None:
    for _ in range(canvas.count(1, 4)):
        width = max(canvas.scale(0.8, 6), 6 * graininess(canvas))
        start, length = canvas.rng.uniform(30, SIDE - 30, 2), canvas.scale(22, 90) + 3 * width
        path = _path(canvas, start, canvas.between(0, 2 * np.pi), length, width, canvas.chance(0.4))
        paint_crack(canvas, [path], plain=canvas.chance(0.4), faint_share=0, shallowest=0.6)


def _gaping(canvas: SceneCanvas, library: Library) -> None:
    """Black, with two ragged sides that would fit together."""
    width, heading = canvas.scale(9, 44), canvas.between(0, 2 * np.pi)
    length = canvas.between(6 * width + 80, 700)
    start = canvas.rng.uniform(0.25 * SIDE, 0.75 * SIDE, 2) - length / 2 * _direction(heading)
    path = wandering_path(canvas.rng, (start[0], start[1]), heading, length, width, canvas.between(0.5, 2))
    path[:, 2] *= np.exp(canvas.between(0, 0.1) * smooth_noise(canvas.rng, len(path), width / 2))
    paint_crack(canvas, [path[::3]], plain=canvas.chance(0.4), faint_share=0, shallowest=0.8)


def _crazing(canvas: SceneCanvas, library: Library) -> None:
    """The borders of Voronoi cells, over all or a part of the scene."""
    cell, reach = canvas.scale(22, 120), canvas.between(130, 420)
    seeds = canvas.rng.uniform(-cell, SIDE + cell, (int((SIDE / cell + 2) ** 2), 2))
    cells, centre = Voronoi(seeds), canvas.rng.uniform(0.2 * SIDE, 0.8 * SIDE, 2)
    width, wobble = max(canvas.scale(0.6, 2.6), 5 * graininess(canvas)), canvas.between(0, 0.04) * cell
    paths = []
    for ends in (cells.vertices[ridge] for ridge in cells.ridge_vertices if min(ridge) >= 0):
        if np.hypot(*(ends - centre).T).max() < reach and canvas.chance(0.92):
            share = np.linspace(0, 1, int(np.hypot(*(ends[1] - ends[0])) / 3) + 2)[:, None]
            bends = np.column_stack([smooth_noise(canvas.rng, len(share), 3) for _ in range(2)])
            points = ends[0] + share * (ends[1] - ends[0]) + wobble * np.sin(np.pi * share) * bends
            paths.append(np.column_stack([points, np.full(len(share), width * canvas.between(0.7, 1.3))]))
    if paths:
        paint_crack(canvas, paths, plain=canvas.chance(0.4), faint_share=0.3)


def _pair(canvas: SceneCanvas, library: Library) -> None:
    width = max(canvas.scale(0.8, 4), 6 * graininess(canvas))
    path = _branching_paths(canvas, width, canvas.chance(0.5))[0]
    span = path[-1, :2] - path[0, :2]
    apart = (2 * width + canvas.between(4, 14)) * np.array([-span[1], span[0], 0]) / np.hypot(*span)
    paint_crack(canvas, [path, path + apart], plain=canvas.chance(0.5), faint_share=0.1)


def _branching_paths(canvas: SceneCanvas, width: float, smooth: bool) -> list[Floats]:
    heading = canvas.between(0, 2 * np.pi)
    length = canvas.between(450, 700) if canvas.chance(0.6) else canvas.between(90, 400)
    start = canvas.rng.uniform(0.15 * SIDE, 0.85 * SIDE, 2) - length / 2 * _direction(heading)
    paths = [_path(canvas, start, heading, length, width, smooth)]
    for _ in range(canvas.pick({0: 5, 1: 2.5, 2: 1.5, 4: 0.7, 8: 0.4})):
        parent = paths[canvas.count(0, len(paths) - 1) if canvas.chance(0.4) else 0]
        root = parent[canvas.count(0, len(parent) - 1)]
        turn = heading + canvas.sign() * canvas.between(0.4, 1.7)
        branch_width = max(root[2] * canvas.between(0.4, 1), min(width, 0.7))
        paths.append(_path(canvas, root[:2], turn, canvas.scale(30, 350), branch_width, smooth))
    return paths


def graininess(canvas: SceneCanvas) -> float:
    """The contrast of the scene's fine texture, which a crack must beat to be visible."""
    log_shade = np.log(canvas.shade[60:-60, 60:-60] + 0.05)
    return 0.9 * float(np.quantile(np.abs(blur(log_shade, 0.6) - blur(log_shade, 3))[::5, ::5], 0.8))


def paint_crack(
    canvas: SceneCanvas,
    paths: Sequence[Floats],
    plain: bool = False,
    faint_share: float = 0.35,
    shallowest: float = 0.4,
    salt_share: float = 0.1,
) -> None:
    """Paths are rows of x, y and width. A plain crack is an even, flat stroke, as renderers draw them."""
    width = float(np.median(paths[0][:, 2]))
    segments = segments_of(path[:: 2 if width > 3 and len(path) > 8 else 1] for path in paths)
    covered = ink(SHAPE, segments)
    segments[:, :, 2] = np.maximum(segments[:, :, 2] + 0.6, NARROWEST_MASK_PX)
    outline = ink(SHAPE, segments)
    faintest = _faintest_contrast(canvas, width) / min(0.75 * width, 1)
    depth = (
        faintest * canvas.between(1, 2) if canvas.chance(faint_share) else canvas.between(shallowest, 0.92)
    )
    depth = min(max(depth, faintest), 0.92)
    if width < 12 and canvas.chance(0.12):  # salts or damp have spread from it
        reach = width + canvas.scale(2, 12)
        spread = np.minimum(blur(outline, reach / 2) * reach / max(width, NARROWEST_MASK_PX) * 2.5, 1)
        canvas.tint(canvas.between(0.2, 0.6) * canvas.sign() * spread * (1 + 0.1 * canvas.noise(20)))
    if 2 < width < 12 and canvas.chance(salt_share):  # or have filled it
        filling = 1 + canvas.between(0, 0.3) * canvas.fractal(30, 0.8)
        canvas.tint(max(canvas.between(0.3, 0.7), 1.5 * faintest) * blur(covered, 0.6) * filling)
    elif plain:
        canvas.shade *= 1 - depth * covered
    else:
        ragged = canvas.warp(
            canvas.between(0.1, 0.4) + canvas.between(0, 0.1) * width, canvas.scale(3, 7) + width / 2
        )
        covered, outline = ragged(covered), ragged(outline)
        if width > 3 and canvas.chance(0.6):
            crumbled = canvas.warp(canvas.between(0.4, 1.2), canvas.scale(3, 6))
            covered, outline = crumbled(covered), crumbled(outline)
        _weather(canvas, covered, width, depth)
    canvas.mask[outline > 0.5] = 1


def transplant(canvas: SceneCanvas, library: Library) -> None:
    """Multiplies a photographed crack's darkness onto the scene."""
    example = library.any_of(canvas, facades=5, wide_cracks=3, hairlines=2, weathered=2)
    log_gain, crack = cut_out_crack(example)
    if not 0.002 < crack.mean() < 0.16:  # the others are specks or pits
        return
    zoom = canvas.scale(0.3, 1.6) if crack.mean() > 0.04 else canvas.scale(0.7, 1.6)
    placement = random_placement(canvas, crack.shape, zoom, stray=110)
    if zoom < 0.7:
        log_gain, crack = blur(log_gain, 0.35 / zoom), cv2.dilate(crack, np.ones((3, 3)))
    log_gain = cv2.warpAffine(log_gain, placement, SHAPE, flags=cv2.INTER_CUBIC)
    inside = cv2.warpAffine(crack, placement, SHAPE) > 0.4
    if inside.any():
        contrast = max(-float(np.quantile(log_gain[inside], 0.35)), 0.02)
        width = 4 * float(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)[inside].mean()) - 3
        needed = _faintest_contrast(canvas, width) / contrast
        if needed > 3:
            return  # so much gain would raise the wall's grain along with the crack
        canvas.tint(np.minimum(log_gain * max(canvas.scale(0.5, 1.5), needed), 0.3))
        canvas.mask[inside] = 1


def varied_widths(canvas: SceneCanvas, count: int, width: float) -> Floats:
    swelling = canvas.between(0.1, 0.4) * smooth_noise(canvas.rng, count, canvas.scale(30, 120))
    swelling += canvas.between(0.05, 0.3) * smooth_noise(canvas.rng, count, 4 + 2 * width)
    return width * np.exp(np.clip(swelling, -0.8, 0.9))


def _faintest_contrast(canvas: SceneCanvas, width: float) -> float:
    """A wide mark must be darker than a hairline, or it is a stain."""
    return max(FAINTEST_CONTRAST * (1 + width / 3), 2.6 * graininess(canvas))


def _direction(heading_rad: Floats | float) -> Floats:
    return np.array([np.cos(heading_rad), np.sin(heading_rad)])


def _path(
    canvas: SceneCanvas, start: Floats, heading_rad: float, length: float, width: float, smooth: bool
) -> Floats:
    if smooth and canvas.chance(0.4):
        return wandering_path(
            canvas.rng, (start[0], start[1]), heading_rad, length, width, canvas.between(0, 1.5)
        )
    count = int(length)
    headings = heading_rad + canvas.between(0.03, 0.45) * smooth_noise(
        canvas.rng, count, canvas.scale(70, 250)
    )
    if smooth:
        headings += canvas.between(0.2, 0.6) * smooth_noise(canvas.rng, count, canvas.scale(6, 35))
        widths = width * np.exp(canvas.between(0, 0.3) * smooth_noise(canvas.rng, count, 120))
    else:
        jaggedness = canvas.between(0.2, 0.55)
        for run in (canvas.scale(2, 6) + width / 2, canvas.scale(8, 35) + width):
            pieces = np.cumsum(canvas.rng.random(count) < 1 / run)
            headings += jaggedness * canvas.between(0.5, 1.2) * canvas.rng.standard_normal(count + 1)[pieces]
        widths = varied_widths(canvas, count, width)
        widths *= np.interp(np.arange(count)[::-1], (0, 10 + 8 * width), (min(0.7 / width, 0.8), 1))
    return np.column_stack([start + np.cumsum(_direction(headings).T, axis=0), widths])


def _weather(canvas: SceneCanvas, covered: Floats, width: float, depth: float) -> None:
    """An uneven floor, with any of: a lit lip, dirt along it, chipped edges and a soft focus."""
    if canvas.chance(0.3):
        halo = blur(covered, width / 2 + canvas.scale(1.5, 9))
        dirt = (
            canvas.between(0.03, 0.3) * canvas.pick({-1: 3, 0.7: 1}) * min(1, 3 * depth) / (halo.max() + 1e-6)
        )
        canvas.tint(dirt * halo * (1 + 0.5 * canvas.fractal(30, 0.8)))
    if canvas.chance(0.25):
        near = blur(covered, 2 + width / 2)
        chips = ramp(near / (near.max() + 1e-6) * canvas.fractal(25, 0.6) - canvas.between(0.5, 0.9), 0.15)
        canvas.tint(chips * (canvas.between(-0.4, 0.2) + 0.08 * canvas.noise(3)) - 0.3 * canvas.relief(chips))
    if canvas.chance(0.5):
        lip = np.maximum(canvas.cast(covered, canvas.between(1, 2) + width / 8) - covered, 0)
        canvas.tint(lip * depth * canvas.between(0.1, 0.45) * (1 + 0.6 * canvas.noise(10)))
    if width > 4 and canvas.chance(0.6):
        lit_floor = canvas.cast(covered, -width * canvas.between(0.3, 0.8))
        covered = covered * (1 - canvas.between(0.2, 0.6) * blur(lit_floor, 1))
    unevenness = canvas.between(0.08, 0.4) * canvas.fractal(canvas.scale(8, 60), 0.85)
    darkness = np.minimum(covered * depth * np.clip(1 + unevenness, 0.25, 1.6), 0.95)
    canvas.shade *= 1 - (
        blur(darkness, canvas.between(0.4, 0.6 + width / 8)) if canvas.chance(0.5) else darkness
    )
