"""Frames made ready for matching: shrunk to a working size, without their shading or distortion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.geometry.compression import block_step
from crackfly.groundstation.mapping.geometry.views import OUTLINE, apply_homography, scaling
from crackfly.groundstation.mapping.result.register import BoxMm

WORKING_SIDE_PX = 480
SHRINK = 3  # from the fine image to the small one
PATCH_PX = 21
NEUTRAL = 128
SOME_TEXTURE, SURE_TEXTURE = 0.68, 1.0  # see `MatchImage.texture`
_PARALLAX_MM = 30.0
_WIDEST_RAY = 2.5
_LEAST_NOISE = 0.004  # compression removes noise, and leaves patterns of its own
_SOME_BLOCKS, _ONLY_BLOCKS = (0.017, 0.022), 0.05  # steps between a JPEG's blocks


@dataclass(frozen=True)
class MatchImage:
    fine: Grey
    small: Floats
    texture: float  # contrast over noise: 0.6 for a blank wall, 1 or more where frames are sure to match


class MatchImages:
    """Thread-safe. Call it with a frame's number."""

    def __init__(self, camera: Camera, read: Callable[[int], Grey], avoided_mm: Sequence[BoxMm] = ()) -> None:
        """The avoided boxes hold things that stand out of the wall's plane."""
        self.camera, self._read = camera, read
        self._avoided_mm = np.reshape(avoided_mm, (-1, 2, 2)) + np.array([[-_PARALLAX_MM], [_PARALLAX_MM]])
        full_size = np.array([camera.width_px, camera.height_px])
        self.source_px = max(1.0, full_size.max() / WORKING_SIDE_PX)  # in a pixel of the fine image
        self._size = np.rint(full_size / self.source_px).astype(int)
        self.px_per_ray = camera.fx_px / self.source_px
        outline = camera.rays(OUTLINE * full_size)[:, :2].clip(-_WIDEST_RAY, _WIDEST_RAY)
        self.ray_from_fine = scaling(1 / self.px_per_ray, outline.min(axis=0))
        self.fine_from_ray = np.linalg.inv(self.ray_from_fine)
        self.ray_from_small = self.ray_from_fine @ scaling(SHRINK, np.full(2, (SHRINK - 1) / 2))

        sides = np.ceil(np.ptp(outline, axis=0) * self.px_per_ray / SHRINK) * SHRINK
        rays = apply_homography(self.ray_from_fine, np.dstack(np.meshgrid(*map(np.arange, sides))))
        pixels = camera.project(np.dstack([rays, np.ones(rays.shape[:2])]))
        self.small_rows_px = pixels[
            1::SHRINK, 1::SHRINK, 1
        ]  # the frame's row at each pixel of the small image
        working = ((pixels + 0.5) * self._size / full_size - 0.5).astype(np.float32)
        self._undistortion = cv2.split(working)
        self._patch_fits = ((working > PATCH_PX / 2) & (working < self._size - PATCH_PX / 2)).all(axis=2)
        self._cached = lru_cache(600)(self._prepare)

    def __call__(self, frame: int) -> MatchImage:
        return self._cached(frame)

    def avoids(self, points_mm: Floats) -> Array:
        low, high = self._avoided_mm[:, 0], self._avoided_mm[:, 1]
        return np.asarray(((points_mm[:, None] > low) & (points_mm[:, None] < high)).all(axis=2).any(axis=1))

    def patch_fits(self, fine_points: Floats) -> Array:
        x, y = fine_points.clip(0, np.subtract(self._patch_fits.shape[::-1], 1)).astype(int).T
        fits: Array = self._patch_fits[y, x]
        return fits

    def _prepare(self, frame: int) -> MatchImage:
        grey = self._read(frame)
        blocks = block_step(grey) / self.source_px
        if self.source_px > 1:
            grey = cv2.resize(grey, self._size.tolist(), interpolation=cv2.INTER_AREA)
        if blocks > _ONLY_BLOCKS:
            fine = np.full(self._patch_fits.shape, NEUTRAL, np.uint8)
            return MatchImage(fine, np.zeros(self.small_rows_px.shape, np.float32), 0.0)
        light = cv2.add(grey, np.array([4.0]), dtype=cv2.CV_32F)
        smooth = cv2.GaussianBlur(light, (3, 3), 0.7)
        contrast = cv2.divide(smooth, cv2.blur(light, (13, 13))) - 1
        if blur_px := float(np.interp(blocks, _SOME_BLOCKS, (0, 1.5))):
            contrast = cv2.GaussianBlur(contrast, (0, 0), blur_px)  # or the blocks would match each other
        spread = _typical(contrast[::5, ::5]) + 1e-4
        noise = _typical(1 - smooth[::5, ::5] / light[::5, ::5])
        # Both are clipped, so that one joint or edge cannot outvote the texture.
        flat = cv2.remap(contrast, self._undistortion[0], self._undistortion[1], cv2.INTER_LINEAR)
        fine = cv2.addWeighted(flat, 24 / spread, flat, 0, NEUTRAL, dtype=cv2.CV_8U)
        small = cv2.resize(flat, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
        texture = spread / max(noise, _LEAST_NOISE)
        # On a blank wall, though, a crack or a mark is all that there is to go by.
        limit = (2.5 * _typical(small[::2, ::2]) + 0.5 * spread) * (1 if texture > SOME_TEXTURE else 5)
        return MatchImage(fine, np.clip(small / limit, -1, 1), texture)


def _typical(values: Floats) -> float:
    return float(np.sort(np.abs(values), axis=None)[values.size // 2])
