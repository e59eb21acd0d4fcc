"""Haze, a misted lens or a black level above zero: light that lies evenly over a frame and pales every crack.

The lens dims the wall toward a frame's corners, but not the veil. So under a veil, a patch of wall has less
contrast in the corner of one frame than in the middle of the next.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.views import Views

THICKEST_UNSEEN = 0.5  # that is allowed for where the frames cannot tell
SOFT_CORNERS = 0.06  # they look like this much
THINNEST = 0.12  # the width model has learnt to allow for less
LEAST_DIMMING = 0.025  # of a usual patch, between its two frames
PAIRS, FEWEST_PATCHES, LEAST_CORRELATION = 24, 30, 0.85
PATCH, PATCHES = 12, (12, 9)  # a patch's side in cells; and patches across and down a frame
_SHARES = np.arange(-0.3, 0.8, 0.01)


class Veil(NamedTuple):
    """As shares of a frame's usual light."""

    likely: float = 0.0
    most: float = THICKEST_UNSEEN

    def under(self, light: Floats) -> "Veil":
        """In that frame, where nothing can be darker than the veil."""
        darkest = float(cv2.blur(light, (2, 2)).min() / (np.median(light[::8, ::8]) + 1e-3))
        return Veil(min(self.likely, darkest), min(self.most, darkest))


def measure_veil(views: Views, light: Callable[[int], Floats], pairs: Array) -> Veil:
    """From pairs of overlapping frames, in linear light."""
    chosen = pairs[:: len(pairs) // PAIRS + 1]
    samples = [_patches(views, light, first, second) for first, second in chosen]
    levels = np.concatenate([np.zeros((0, 3)), *samples])[:, :2]
    if len(levels) < FEWEST_PATCHES or np.median(np.ptp(levels, axis=1)) < LEAST_DIMMING:
        return Veil()
    misfits = np.array([_misfits(one) for one in samples])
    draws = np.random.default_rng(0).integers(len(misfits), size=(100, len(misfits)))
    shares = (_SHARES[misfits[draws].sum(axis=1).argmin(axis=1)] - SOFT_CORNERS) / (1 - SOFT_CORNERS)
    least, likely, most = np.percentile(shares, (2.5, 50, 97.5)).tolist()
    return Veil(likely if least > THINNEST else 0.0, most if most > THINNEST else 0.0)


def _patches(views: Views, light: Callable[[int], Floats], first: int, second: int) -> Floats:
    """For each patch that both show: its level in each, and the logarithm of the ratio of its contrasts."""
    cells = np.multiply(PATCHES, PATCH)
    knots = np.stack(np.meshgrid(*((np.arange(side // 4) + 0.5) * 4 / side for side in cells)), axis=-1)
    size_px = views.size_px(first)
    points_mm = views.to_wall(first, (knots * size_px - 0.5).reshape(-1, 2)).reshape(knots.shape)
    pixels, _, inside_px = views.look(second, points_mm)
    places = cv2.resize(((pixels + 0.5) / size_px).clip(-1, 2).astype(np.float32), cells.tolist())
    own, other = (
        cv2.resize(light(frame), cells.tolist(), interpolation=cv2.INTER_AREA) + 1
        for frame in (first, second)
    )
    moved = cv2.remap(
        other / np.median(other), (places * cells - 0.5).astype(np.float32), None, cv2.INTER_CUBIC
    )
    pictures = own / np.median(own), moved.clip(1e-3)

    def by_patch(values: Floats) -> Floats:
        return cv2.resize(values, PATCHES, interpolation=cv2.INTER_AREA)[1:-1, 1:-1].ravel()

    # Coarse texture, which a lens's softness spares.
    here, there = (
        cv2.GaussianBlur(one, (0, 0), 1.3) / cv2.GaussianBlur(one, (0, 0), 3) - 1 for one in pictures
    )
    energies = by_patch(here**2) + 1e-12, by_patch(there**2) + 1e-12
    alike = by_patch(here * there) > LEAST_CORRELATION * np.sqrt(energies[0] * energies[1])
    usable = alike & (by_patch((inside_px < 0.06 * size_px[0]).astype(np.float32)) == 0)
    log_ratios = np.log(energies[0] / energies[1]) / 2
    return np.column_stack([*map(by_patch, pictures), log_ratios]).compress(usable, 0)


def _misfits(patches: Floats) -> Floats:
    """For each share that the veil might have."""
    left = np.log((1 - _SHARES[:, None, None] / patches[:, :2]).clip(0.02))
    return np.asarray(np.abs(left[..., 0] - left[..., 1] - patches[:, 2]).sum(axis=1))
