"""Finding the same points in two overlapping frames.

Both are warped onto the wall by their poses, which leaves little more than a shift. Correlation finds it
on small copies, and Lucas-Kanade then follows a grid of patches to a fraction of a pixel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from calibration.camera import Camera
from crackfly_base.arrays import Floats, Grey
from groundstation.mapping.views import Views, apply_homography

POINTS = 24  # at most, for a pair
MIN_POINTS = 5
WORKING_SIDE_PX = 480
SHRINK = 3  # from the working image to the small copy
PATCH_PX = 21
MIN_PEAK = 6.5  # standard deviations of the correlation
MAX_RIVAL = 0.8  # of the peak: joints and brick courses match in many places
EDGE_MARGIN_MM = 15.0  # what lies further past the wall's edge may be in another plane
ZOOMS = tuple(1.1**power for power in (1, -1, 2, -2, 3, -3, 4, -4))
_NEUTRAL = 128


@dataclass(frozen=True)
class Match:
    first: int
    second: int
    first_rays: Floats  # points, 2
    second_rays: Floats


@dataclass(frozen=True)
class _Detail:
    """A frame without its shading or distortion."""

    fine: Grey
    small: Floats
    texture: float  # the contrast of the wall's own pattern, over that of the noise


class Matcher:
    """Thread-safe."""

    def __init__(self, camera: Camera, read: Callable[[int], Grey]) -> None:
        self._read = read
        self._shrink = max(1.0, max(camera.width_px, camera.height_px) / WORKING_SIDE_PX)
        self._size = (round(camera.width_px / self._shrink), round(camera.height_px / self._shrink))
        self.px_per_ray = camera.fx_px / self._shrink
        across = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)])
        outline = camera.rays(across * (camera.width_px, camera.height_px))[:, :2].clip(-2.5, 2.5)
        low, span = outline.min(axis=0), np.ptp(outline, axis=0)
        self._ray_from_fine = _scaling(1 / self.px_per_ray, low)
        self._ray_from_small = self._ray_from_fine @ _scaling(SHRINK, np.full(2, (SHRINK - 1) / 2))
        columns, rows = (np.arange(side) for side in np.ceil(span * self.px_per_ray / SHRINK) * SHRINK)
        rays = apply_homography(self._ray_from_fine, np.stack(np.meshgrid(columns, rows), axis=-1))
        pixels = camera.project(np.dstack([rays, np.ones(rays.shape[:2])]))
        working_per_px = np.divide(self._size, (camera.width_px, camera.height_px))
        self._undistortion = ((pixels + 0.5) * working_per_px - 0.5).astype(np.float32)
        margin = PATCH_PX / 2
        self._patch_fits = (
            (self._undistortion > margin) & (self._undistortion < np.subtract(self._size, margin))
        ).all(axis=2)
        self._detail = lru_cache(600)(self._prepare)

    def texture(self, frame: int) -> float:
        return self._detail(frame).texture

    def match(self, views: Views, first: int, second: int, thorough: bool, successive: bool) -> Match | None:
        """A thorough search allows for a wrong distance, and between successive frames for any wrong pose."""
        mm_per_px = float(views.mm_per_px[[first, second]].max()) * self._shrink
        guesses = [np.eye(3)]
        if thorough and successive:
            guesses.append(views.wall_from_ray[first] @ views.ray_from_wall[second])
        if thorough:
            foot_mm = views.axes_mm[second]
            guesses += [_scaling(zoom, (1 - zoom) * foot_mm) for zoom in ZOOMS]
        for guess in guesses:
            correction = self._correlate(views, first, second, guess, SHRINK * mm_per_px)
            if correction is not None and (
                match := self._follow(views, first, second, correction, mm_per_px)
            ):
                return match
        return None

    def _prepare(self, frame: int) -> _Detail:
        grey = self._read(frame)
        if self._shrink > 1:
            grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        light = grey.astype(np.float32) + 4
        smooth = cv2.GaussianBlur(light, (3, 3), 0.7)
        contrast = cv2.divide(smooth, cv2.blur(light, (13, 13))) - 1
        spread = float(np.median(np.abs(contrast[::5, ::5]))) + 1e-4
        # Clipped, so that one joint or edge cannot outvote the texture.
        clipped = np.clip(contrast * (20 / spread), -100, 100)
        flat = cv2.remap(clipped, self._undistortion, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        small = cv2.resize(flat, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
        noise = float(np.median(np.abs(1 - smooth[::5, ::5] / light[::5, ::5])))
        return _Detail(cv2.convertScaleAbs(flat, beta=_NEUTRAL), small, spread / max(noise, 0.004))

    def _correlate(
        self, views: Views, first: int, second: int, guess: Floats, mm_per_px: float
    ) -> Floats | None:
        """The correction that puts the second frame on the first, if one shift is clearly the best."""
        guessed = apply_homography(guess, views.footprints_mm[second].reshape(2, 2)).ravel()
        boxes = np.array([views.footprints_mm[first], guessed])
        boxes = boxes.clip(-EDGE_MARGIN_MM, np.add(views.wall_size_mm * 2, EDGE_MARGIN_MM))
        sides = boxes[:, 2:] - boxes[:, :2]
        if not sides.min() > 0 or sides.max() > 4 * WORKING_SIDE_PX * mm_per_px:
            return None
        size = [cv2.getOptimalDFTSize(int(1.3 * side / mm_per_px) + 16) for side in sides.max(axis=0)]
        spectra = []
        for frame, box, side, moved in zip((first, second), boxes, sides, (np.eye(3), guess), strict=True):
            small = self._detail(frame).small
            if views.mm_per_px[frame] * self._shrink * SHRINK < 0.7 * mm_per_px:
                small = cv2.GaussianBlur(
                    small, (0, 0), 0.4 * mm_per_px / views.mm_per_px[frame] / self._shrink / SHRINK
                )
            patch_from_small = (
                np.linalg.inv(_scaling(mm_per_px, box[:2])) @ moved @ views.wall_from_ray[frame]
            )
            patch = cv2.warpPerspective(small, patch_from_small @ self._ray_from_small, size)
            patch[int(side[1] / mm_per_px) + 1 :] = patch[:, int(side[0] / mm_per_px) + 1 :] = 0
            spectra.append(cv2.dft(patch))
        surface = cv2.idft(cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
        # The surface wraps around. Its middle is made the shift that the poses predict.
        predicted = np.rint((boxes[1, :2] - boxes[0, :2]) / mm_per_px).astype(int)
        middle = np.array(size) // 2
        surface = np.roll(surface, middle - predicted, axis=(1, 0))
        surface -= cv2.blur(surface, (7, 7))
        # The sensor's own pattern matches wherever the two frames lie exactly on one another.
        unmoved = (views.axes_mm[first] - apply_homography(guess, views.axes_mm[[second]])[0]) / mm_per_px
        if np.abs(unmoved).max() > 12:
            cv2.circle(surface, ((middle + np.rint(unmoved).astype(int)) % size).tolist(), 3, (0,), -1)
        spread = float(cv2.meanStdDev(surface)[1][0, 0]) + 1e-9
        _, peak, _, place = cv2.minMaxLoc(surface)
        cv2.circle(surface, place, 4, (0,), -1)
        if peak < MIN_PEAK * spread or surface.max() > MAX_RIVAL * peak:
            return None
        shift_mm = (place - middle + predicted) * mm_per_px + boxes[0, :2] - boxes[1, :2]
        return _scaling(1.0, shift_mm) @ guess

    def _follow(
        self, views: Views, first: int, second: int, correction: Floats, mm_per_px: float
    ) -> Match | None:
        moved = apply_homography(correction, views.footprints_mm[second].reshape(2, 2))
        low = np.maximum(views.footprints_mm[first, :2], moved[0]).clip(-EDGE_MARGIN_MM)
        high = np.minimum(views.footprints_mm[first, 2:], moved[1])
        size = ((np.minimum(high, np.add(views.wall_size_mm, EDGE_MARGIN_MM)) - low) / mm_per_px).astype(int)
        if size.min() < PATCH_PX + 4:
            return None
        wall_from_patch = _scaling(mm_per_px, low)
        rays_from_patch = [
            views.ray_from_wall[first] @ wall_from_patch,
            views.ray_from_wall[second] @ np.linalg.inv(correction) @ wall_from_patch,
        ]
        fines_from_patch = [np.linalg.inv(self._ray_from_fine) @ matrix for matrix in rays_from_patch]
        starts = self._spread_points(size, fines_from_patch)
        if len(starts) < MIN_POINTS:
            return None
        patches = []
        for frame, matrix in zip((first, second), fines_from_patch, strict=True):
            fine, coarser = self._detail(frame).fine, mm_per_px / views.mm_per_px[frame] / self._shrink
            if coarser > 1.4:
                fine = cv2.GaussianBlur(fine, (0, 0), 0.7 * coarser)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            patches.append(
                cv2.warpPerspective(fine, matrix, size.tolist(), flags=flags, borderValue=(_NEUTRAL,))
            )
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
        ends, followed, _ = cv2.calcOpticalFlowPyrLK(
            patches[0], patches[1], starts, starts.copy(), winSize=(PATCH_PX,) * 2, maxLevel=1, criteria=stop
        )
        _, agreeing = cv2.estimateAffine2D(
            starts, ends, ransacReprojThreshold=1.2, maxIters=100, refineIters=0
        )
        good = (followed.ravel() & agreeing.ravel()).astype(bool)
        if good.sum() < max(MIN_POINTS, 0.35 * len(starts)):
            return None
        return Match(
            first,
            second,
            apply_homography(rays_from_patch[0], starts[good]),
            apply_homography(rays_from_patch[1], ends[good]),
        )

    def _spread_points(self, size: Floats, fines_from_patch: list[Floats]) -> Floats:
        """A grid over the part of the patch that both frames show."""
        margin = PATCH_PX / 2 + 4
        counts = np.maximum(np.rint(size * np.sqrt(1.2 * POINTS / size.prod())), 3).astype(int)
        columns, rows = (
            np.linspace(margin, side - margin, count) for side, count in zip(size, counts, strict=True)
        )
        points = np.column_stack([np.tile(columns, len(rows)), np.repeat(rows, len(columns))]).astype(
            np.float32
        )
        last = np.subtract(self._patch_fits.shape[::-1], 1)
        for matrix in fines_from_patch:
            x, y = apply_homography(matrix, points).clip(0, last).astype(int).T
            points = points[self._patch_fits[y, x]]
        return points[np.linspace(0, len(points) - 1, min(len(points), POINTS)).astype(int)]


def _scaling(factor: float, offset: Floats) -> Floats:
    return np.array([[factor, 0, offset[0]], [0, factor, offset[1]], [0, 0, 1.0]])
