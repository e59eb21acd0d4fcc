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
BIAS = 0.04  # of the measure, on clear frames
THINNEST = 0.12  # the width model has learnt to allow for less
LEAST_DIMMING = 0.025  # of a usual patch, between its two frames
PAIRS, FEWEST_PAIRS, LEAST_CORRELATION = 24, 5, 0.85
PATCH, PATCHES = 12, (12, 9)  # a patch's side in cells; and patches across and down a frame
_SHARES = np.arange(-1, 0.8, 0.01)


class Veil(NamedTuple):
    """As shares of a frame's usual light. It is negative where the darkest levels were cut off."""

    likely: float = 0.0
    most: float = THICKEST_UNSEEN

    def under(self, light: Floats) -> "Veil":
        """In that frame, where nothing can be darker than the veil."""
        darkest = float(cv2.blur(light, (2, 2)).min() / (np.median(light[::8, ::8]) + 1e-3))
        return Veil(min(self.likely, darkest), min(self.most, darkest))


def measure_veil(views: Views, light: Callable[[int], Floats], pairs: Array) -> Veil:
    """From pairs of overlapping frames, in linear light."""
    chosen = pairs[:: len(pairs) // PAIRS + 1]
    samples = [one for first, second in chosen if len(one := _patches(views, light, first, second))]
    if (
        len(samples) < FEWEST_PAIRS
        or np.median(np.ptp(np.concatenate(samples)[:, :2], axis=1)) < LEAST_DIMMING
    ):
        return Veil()
    misfits = np.array([_misfits(one) for one in samples])
    draws = np.random.default_rng(0).integers(len(misfits), size=(100, len(misfits)))
    shares = (_SHARES[misfits[draws].sum(axis=1).argmin(axis=1)] - BIAS) / (1 - BIAS)
    least, likely, most = np.percentile(shares, (2.5, 50, 97.5)).tolist()
    if most < -2 * THINNEST:
        return Veil(likely, 0.0)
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

    def compared(sigma: float) -> tuple[Floats, Floats]:
        """The logarithm of the ratio of the two contrasts at that scale, and the textures' correlation."""
        here, there = (
            cv2.GaussianBlur(one, (0, 0), sigma) / cv2.GaussianBlur(one, (0, 0), 2 * sigma) - 1
            for one in pictures
        )
        own, other, shared = (
            by_patch(one * two) - by_patch(one) * by_patch(two) + 1e-10
            for one, two in ((here, here), (there, there), (here, there))
        )
        return np.log(np.abs(own / other)) / 2, shared / np.sqrt(np.abs(own * other))

    (fine, _), (coarse, correlation) = compared(1.0), compared(2.0)
    inside = by_patch((inside_px < 0.06 * size_px[0]).astype(np.float32)) == 0
    # A soft corner costs the fine scale four times as much as the coarse, and a veil costs both alike.
    rows = np.column_stack([*map(by_patch, pictures), coarse + (coarse - fine) / 3])
    return rows.compress(inside & (correlation > LEAST_CORRELATION), 0)


def _misfits(patches: Floats) -> Floats:
    """For each share that the veil might have."""
    left = np.log((1 - _SHARES[:, None, None] / patches[:, :2]).clip(0.02))
    return np.asarray(np.abs(left[..., 0] - left[..., 1] - patches[:, 2]).sum(axis=1))
