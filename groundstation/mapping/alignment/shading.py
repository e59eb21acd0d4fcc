"""Vignetting and exposure, read from how bright one spot of wall looks in different frames."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.inspection.frames import BLACK, WHITE
from crackfly.groundstation.mapping.alignment.key_frames import choose_pairs
from crackfly.groundstation.mapping.geometry.canvas import WALL_GREY
from crackfly.groundstation.mapping.geometry.views import Views

THUMBNAIL = (32, 24)
BRIGHTEST_GREY = 235.0  # in the mosaic
_POWERS = np.array([(x, total - x) for total in range(1, 5) for x in range(total + 1)])
_SAMPLE_SD, _EXPOSURE_SD, _FALLOFF_SD = 0.03, 0.1, 0.5  # in the logarithm of brightness


@dataclass(frozen=True)
class Shading:
    """Both are at the size of a thumbnail."""

    flat_field: Floats  # the share of light that reaches each part of a frame; a stack if the cameras differ
    gains: Floats  # for each frame, what brings it to the mosaic's brightness
    exposed: Floats  # for each frame, 1 where it is neither black nor washed out

    def gain_at(self, frame: int, places: Floats) -> Floats:
        """Places run from 0 to 1 across the frame."""
        flat_field = self.flat_field[frame] if self.flat_field.ndim == 3 else self.flat_field
        gain: Floats = self.gains[frame] / _sample(flat_field, places)
        return gain

    def exposed_at(self, frame: int, places: Floats) -> Floats:
        return _sample(self.exposed[frame], places)


def estimate_shading(views: Views, read: Callable[[int], Grey], pairs: Array | None = None) -> Shading:
    """`pairs` are the overlapping frames to compare, if not each with its neighbours."""

    def shrink(frame: int) -> Floats:
        grey = read(frame)
        skip = max(1, len(grey) // 400)
        return cv2.resize(grey[::skip, ::skip].astype(np.float32), THUMBNAIL, interpolation=cv2.INTER_AREA)

    thumbnails = np.array(in_parallel(shrink, range(len(views))))
    columns, rows = ((np.arange(side) + 0.5) / side for side in THUMBNAIL)
    places = np.stack(np.meshgrid(columns, rows), axis=-1)
    log_exposures, falloff = _fit(
        views,
        choose_pairs(views) if pairs is None else pairs,
        np.log(np.maximum(thumbnails, 1)),
        places[1::4, 1::4].reshape(-1, 2),
    )
    flat_field = np.exp(_terms(places) @ falloff).astype(np.float32)
    gains = np.exp(-log_exposures)
    usual, brightest = np.percentile(
        (thumbnails / flat_field)[:, ::3, ::3] * gains[:, None, None], (50, 99.5)
    )
    gains *= min(WALL_GREY / max(usual, 1), BRIGHTEST_GREY / max(brightest, 1))
    return Shading(flat_field, gains, _exposed(thumbnails))


def _exposed(thumbnails: Floats) -> Floats:
    """A wide crack is black too, so only large black patches count as unseen."""
    patch, grown = np.ones((7, 7), np.uint8), np.ones((9, 9), np.uint8)
    black = [cv2.dilate(cv2.erode((one < BLACK).astype(np.uint8), patch), grown) for one in thumbnails]
    exposed: Floats = ((np.array(black) == 0) & (thumbnails < WHITE + 3)).astype(np.float32)
    return exposed


def _fit(views: Views, pairs: Array, logs: Floats, probes: Floats) -> tuple[Floats, Floats]:
    """Solves log brightness = wall + exposure of the frame + a polynomial of the place in the frame."""
    count = len(views)
    first, second = pairs.T
    points_mm = np.array([views.to_wall(one, probes * views.size_px(one) - 0.5) for one in range(count)])[
        first
    ]
    landed = np.zeros_like(points_mm)
    for one in np.unique(second):
        landed[second == one] = (views.to_pixels(one, points_mm[second == one]) + 0.5) / views.size_px(one)
    usable = (np.abs(landed - 0.5) < 0.48) & (points_mm > 0) & (points_mm < views.wall_size_mm)
    pair, probe = np.nonzero(usable.all(axis=2))
    first, second, here, there = first[pair], second[pair], probes[probe], landed[pair, probe]
    differences = _read(logs, first, here) - _read(logs, second, there)

    identity = scipy.sparse.eye_array(count, format="csr")
    design = scipy.sparse.hstack([identity[first] - identity[second], _terms(here) - _terms(there)]).tocsr()
    held = scipy.sparse.diags_array(np.repeat([_EXPOSURE_SD**-2, _FALLOFF_SD**-2], [count, len(_POWERS)]))
    # A slope in the falloff and a slope of exposure over the wall look alike. An evenly bright wall decides.
    middles = np.median(logs[:, 6:-6, 8:-8], axis=(1, 2))
    solution = expected = np.concatenate([middles - np.median(middles), np.zeros(len(_POWERS))])
    for outlier in (1.0, 0.06, 0.03):
        weights = _SAMPLE_SD**-2 / (1 + ((differences - design @ solution) / outlier) ** 2)
        weighted = design.T @ scipy.sparse.diags_array(weights)
        solution = scipy.sparse.linalg.splu((weighted @ design + held).tocsc(), "MMD_AT_PLUS_A").solve(
            weighted @ differences + held @ expected
        )
    return solution[:count], solution[count:]


def _terms(places: Floats) -> Floats:
    x, y = (np.vander(2 * places[..., axis].ravel() - 1, 5, increasing=True) for axis in (0, 1))
    terms: Floats = (x[:, _POWERS[:, 0]] * y[:, _POWERS[:, 1]]).reshape(*places.shape[:-1], len(_POWERS))
    return terms


def _read(thumbnails: Floats, frames: Floats, places: Floats) -> Floats:
    """Bilinear, in a different thumbnail for each place."""
    spots = np.clip(places * THUMBNAIL - 0.5, 0, np.subtract(THUMBNAIL, 1.001))
    (x, y), (right, down) = spots.astype(int).T, (spots % 1).T
    upper, lower = (
        thumbnails[frames, row, x] * (1 - right) + thumbnails[frames, row, x + 1] * right
        for row in (y, y + 1)
    )
    values: Floats = upper * (1 - down) + lower * down
    return values


def _sample(thumbnail: Floats, places: Floats) -> Floats:
    x, y = ((places[..., axis] * side - 0.5).astype(np.float32) for axis, side in enumerate(THUMBNAIL))
    return cv2.remap(thumbnail, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
