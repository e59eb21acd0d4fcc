"""Strips of known width: real cracks shrunk through a camera, and drawn ones with all that hides a width."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.evaluation.widths.real_cracks import RealCrack
from crackfly.groundstation.mapping.geometry.lines import (
    distances_along,
    normals_of,
    resample,
    smooth,
    smooth_line,
)
from crackfly.groundstation.mapping.geometry.valleys import across
from crackfly.groundstation.mapping.measuring.strips import OFFSETS, against_the_wall
from crackfly.sim.walls.cracks import smooth_noise
from crackfly.sim.walls.strokes import ink, segments_of

ROWS, FEWEST_ROWS = 24, 9
MOST_DISAGREEMENT = 0.35  # between the two readings of a stretch, for its width to count as known
LEAST_CONTRAST = 0.35  # of a floor against the wall
SURELY_RESOLVED_PX = 8.0
LEAST_DEPTH = 0.035  # a fainter line would not have been found
CRUMBLED_SHARE = 0.65  # of the wide drawn cracks; real ones teach how fine ones look
FINE = 3  # pixels in a unit, while a scene is painted
_SHAPE, _MARGIN = (34 * FINE, 40 * FINE), 13 * FINE

WidthLesson = tuple[Floats, Floats]  # a strip, and the true width in each row


def shrunk(rng: Generator, crack: RealCrack, walls: Sequence[Grey]) -> WidthLesson | None:
    lengths = np.array([len(path) for path in crack.paths])
    path = crack.paths[rng.choice(len(lengths), p=lengths**2 / (lengths**2).sum())]
    # The photograph must be sharper than the camera, and the path must fill some rows.
    unit_px = path[:, 2].mean() / _width_in_units(rng)
    if not 1.3 < unit_px < 0.8 * len(path) / FEWEST_ROWS:
        return None
    count = round(1.3 * ROWS * unit_px)
    path = path[rng.integers(max(len(path) - count, 0) + 1) :][:count]
    if abs(path[:, 3].mean()) > MOST_DISAGREEMENT * path[:, 2].mean():
        return None
    low = np.maximum(path[:, :2].min(axis=0) - 14 * unit_px, 0).astype(int)
    high = (path[:, :2].max(axis=0) + 14 * unit_px).astype(int)
    light: Floats = crack.grey[low[1] : high[1], low[0] : high[0]].astype(np.float32) / crack.wall
    zoom = FINE / unit_px
    light = cv2.resize(
        light, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    scene = _wall(rng, walls, (len(light) + 2 * _MARGIN, light.shape[1] + 2 * _MARGIN))
    scene[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = light
    path = (path + np.append(0.5 - low, (0, 0))) * zoom + (_MARGIN - 0.5, _MARGIN - 0.5, 0, 0)
    if rng.random() < 0.05:
        scene *= _band(rng, path[:: max(round(2 / zoom), 1)], scene.shape)
    lesson = _through_a_camera(rng, scene, path)
    return lesson if lesson and (crack.width_px > SURELY_RESOLVED_PX or _is_dark_enough(*lesson)) else None


def _is_dark_enough(strip: Floats, widths: Floats) -> bool:
    """A broad, faint line is a hairline that even the photograph blurred, so its true width is not known."""
    darkness = -strip.mean(axis=0)[np.abs(OFFSETS) <= widths.mean() / 2 + 3].sum() / 2
    return bool(darkness > LEAST_CONTRAST * widths.mean())


def drawn(rng: Generator, walls: Sequence[Grey]) -> WidthLesson | None:
    width, count = FINE * _width_in_units(rng), 2 * _SHAPE[1]
    headings = rng.uniform(0, 0.3) * smooth_noise(rng, count, _between(rng, 30, 300) + 4 * width)
    headings += (
        rng.uniform(0, 0.7) * (rng.random() < 0.5) * smooth_noise(rng, count, _between(rng, 2, 10) + width)
    )
    points = 0.6 * np.cumsum([np.cos(headings), np.sin(headings)], axis=1).T
    swelling = rng.uniform(0, 0.25) * smooth_noise(rng, count, _between(rng, 15, 300) + 2 * width)
    if rng.random() < 0.1:  # a chip
        size = FINE * rng.uniform(2, 9)
        chip = 2 * np.sqrt(
            np.maximum((size / 2) ** 2 - (0.6 * (np.arange(count) - rng.uniform(60, 180))) ** 2, 0)
        )
        swelling = np.maximum(swelling, np.log(chip / width + 1e-9))
    path = np.column_stack(
        [points - points.mean(axis=0) + np.divide(_SHAPE[::-1], 2), width * np.exp(swelling)]
    )[:: 2 if width < 8 else 4]
    covered = ink(_SHAPE, segments_of([path]))
    if rng.random() < np.interp(width / FINE, (1.5, 3.5), (0, CRUMBLED_SHARE)):
        return _crumbled(rng, path, covered, _wall(rng, walls, _SHAPE))
    if rng.random() < 0.12:  # a neighbour
        apart = rng.choice((-1, 1)) * (width + FINE * rng.uniform(1.5, 11))
        covered = np.maximum(
            covered, ink(_SHAPE, segments_of([path * (1, 1, _between(rng, 0.6, 1.6)) + (0, apart, 0)]))
        )
    wall = beside = _wall(rng, walls, _SHAPE)
    # A band would hide a finer crack altogether, and be measured in its place.
    may_be_hidden = width > 0.35 * FINE
    if may_be_hidden and rng.random() < 0.2:
        beside = wall * _band(rng, path, _SHAPE)
    elif may_be_hidden and rng.random() < 0.15:  # a joint, mortar, or the edge of a recess
        low, high = (
            rng.uniform(-6, 1) * FINE - width / 2,
            rng.uniform(0, 8 if rng.random() < 0.7 else 30) * FINE + width / 2,
        )
        high = max(high, low + 2 * width + 3 * FINE)  # or it would be the crack's own shoulder
        aside = np.arange(_SHAPE[0])[:, None] - np.interp(
            np.arange(_SHAPE[1]), *smooth_line(path[:, :2], 12).T
        )
        beside = wall * np.where(
            (aside > low) & (aside < high), np.float32(_between(rng, 0.45, 1.8)), np.float32(1)
        )
    floor = rng.choice(
        [rng.normal(0.2, 0.04), rng.uniform(0.02, 0.57), rng.uniform(1.3, 1.9)], p=[0.57, 0.37, 0.06]
    )
    inside = np.float32(floor) * (beside if floor > 1 or rng.random() < 0.7 else np.minimum(wall, beside))
    return _through_a_camera(rng, beside + (inside - beside) * covered, path)


def _crumbled(rng: Generator, path: Floats, covered: Floats, wall: Floats) -> WidthLesson | None:
    """Sloping sides and rubble, round a darker core. Its width is read as a photographed crack's is."""
    width = float(np.median(path[:, 2]))
    core = path * (1, 1, rng.uniform(0.15, 0.6))
    core[:, 1] += (
        (path[:, 2] - core[:, 2]) / 2 * np.tanh(1.5 * smooth_noise(rng, len(path), _between(rng, 2, 30)))
    )
    grain = cv2.GaussianBlur(
        rng.standard_normal(_SHAPE, np.float32), (0, 0), 0.4 + width * _between(rng, 0.05, 0.4)
    )
    sides = cv2.GaussianBlur(covered, (0, 0), 0.3 + width * rng.uniform(0, 0.45))
    density = rng.uniform(0.35, 1.1) * sides * np.exp(rng.uniform(0.1, 0.45) * grain / grain.std())
    density *= np.exp(rng.uniform(0, 0.35) * smooth_noise(rng, _SHAPE[1], _between(rng, 1, 4) * width))
    density += rng.uniform(0, 1.2) * (rng.random() < 0.7) * ink(_SHAPE, segments_of([core]))
    light = np.exp(-density)
    x, y = np.rint(path[:, :2]).astype(int).clip(0, np.subtract(_SHAPE[::-1], 1)).T
    share = (light < (1 + np.median(light[y, x])) / 2).sum() / covered.sum()
    return _through_a_camera(rng, wall * light, path * (1, 1, share))


def _width_in_units(rng: Generator) -> float:
    """Even in its logarithm, so that doubt favours no width; but wide cracks have more forms to learn."""
    return _between(rng, 0.15, 8.5) if rng.random() < 0.8 else float(rng.triangular(3, 5.5, 8.5))


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _wall(rng: Generator, walls: Sequence[Grey], shape: tuple[int, ...]) -> Floats:
    photograph = walls[int(rng.integers(len(walls)))]
    shrink = _between(rng, 0.3, 1.3)
    texture = np.log(
        cv2.resize(photograph, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA) + np.float32(5)
    )
    texture = np.pad(
        texture,
        [(0, max(want - have, 0)) for want, have in zip(shape, texture.shape, strict=True)],
        "symmetric",
    )
    texture = texture[: shape[0], : shape[1]]
    return np.asarray(
        np.exp(_between(rng, 0.3, 2.5) * (texture - np.median(texture[::5, ::5])).clip(-0.4, 0.4)), np.float32
    )


def _band(rng: Generator, path: Floats, shape: tuple[int, ...]) -> Floats:
    """Of salts or damp. A narrower one would look like the grey shoulders of a real crack, which count."""
    width = 2.5 * float(np.median(path[:, 2])) + FINE * rng.uniform(2.5, 15)
    band = cv2.polylines(
        np.zeros(shape, np.uint8), [np.rint(path[:, :2]).astype(np.int32)], False, (1,), round(width)
    )
    soft = cv2.GaussianBlur(band.astype(np.float32), (0, 0), _between(rng, 0.6, width / 3))
    return np.asarray(1 + np.float32(_between(rng, 0.45, 1.9) - 1) * soft)


def _through_a_camera(rng: Generator, scene: Floats, path: Floats) -> WidthLesson | None:
    """As one frame or the mean of several would show it, along a centreline that is a little off."""
    blur = rng.choice(
        [rng.uniform(0.55, 0.8), rng.uniform(0.8, 1.15), rng.uniform(1.15, 1.8)], p=[0.85, 0.13, 0.02]
    )
    light: Floats = cv2.GaussianBlur(scene, (0, 0), FINE * np.sqrt(blur**2 - 0.03))
    if rng.random() < 0.08:  # a phone sharpens
        light += rng.uniform(0.2, 1) * (light - cv2.GaussianBlur(light, (0, 0), FINE * rng.uniform(0.8, 1.6)))
    if rng.random() < 0.08:  # haze, or a black level above zero
        light += np.float32(rng.uniform(0, 0.3))
    line = smooth_line(resample(path[:, :2]), FINE * rng.uniform(0.6, 1.2) + 0.15 * path[:, 2].mean())
    widths = np.interp(
        np.linspace(0, 1, len(line)),
        distances_along(path) / distances_along(path)[-1],
        smooth(path[:, 2].copy(), 0.6),
    )
    rows = resample(np.column_stack([line, smooth(widths, 1.2 * FINE + 0.2 * widths.mean())]), FINE)
    inside = np.flatnonzero(
        ((rows[:, :2] > 3 * FINE) & (rows[:, :2] < np.subtract(scene.shape[::-1], 3 * FINE))).all(axis=1)
    )
    if len(inside) < FEWEST_ROWS + 2:
        return None
    rows = rows[inside[0] + 1 : inside[-1]]
    rows = rows[rng.integers(max(len(rows) - ROWS, 0) + 1) :][:ROWS]
    astray = _between(rng, 0.04, 0.5) * (rng.normal() + smooth_noise(rng, len(rows), 4))
    points = across(rows[:, :2], normals_of(rows[:, :2], 1.2), FINE * (OFFSETS + astray[:, None])).astype(
        np.float32
    )
    noise = rng.standard_normal((len(light) // FINE + 1, light.shape[1] // FINE + 1), np.float32)

    def read(picture: Floats, places: Floats) -> Floats:
        return cv2.remap(picture, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    if rng.random() < 0.3:
        strip = read(light[::FINE, ::FINE].copy(), points / FINE) + _between(rng, 0.005, 0.04) * read(
            noise, points / FINE
        )
    else:
        strip = read(light, points) + _between(rng, 0.003, 0.02) * read(noise, points / FINE)
    strip = against_the_wall(strip.clip(1e-3))
    usual = np.median(strip, axis=0)
    if np.ptp(usual[np.abs(OFFSETS) <= 2 + rows[:, 2].mean() / FINE / 2]) < max(
        LEAST_DEPTH, strip[:, :8].std() / 2
    ):
        return None
    repeated = np.pad(np.arange(len(rows)), (0, ROWS - len(rows)), "symmetric")
    return strip[repeated], (rows[repeated, 2] / FINE).clip(0.02)
