"""Finding the same points in two overlapping frames.

Both are warped onto the wall by their poses, which leaves little more than a shift. Correlation finds it
on small copies, and Lucas-Kanade then follows a grid of patches to a fraction of a pixel.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.alignment.match_images import (
    NEUTRAL,
    PATCH_PX,
    SHRINK,
    SOME_TEXTURE,
    WORKING_SIDE_PX,
    MatchImages,
)
from crackfly.groundstation.mapping.geometry.views import Views, apply_homography, scaling

POINTS, MIN_POINTS = 24, 5  # for a pair
MIN_PEAK = 6.0  # standard deviations of the correlation
MAX_RIVAL = 0.8  # of the peak: joints and brick courses match in many places
EDGE_MARGIN_MM = 15.0  # what lies further past the wall's edge may be in another plane
ZOOMS = tuple(1.085 ** (sign * power) for power in range(1, 6) for sign in (1, -1))


@dataclass(frozen=True)
class Match:
    first: int
    second: int
    first_rays: Floats  # points, 2
    second_rays: Floats


class FramePair:
    """A guess, or a correction, is a homography of the wall that moves the second frame onto the first."""

    def __init__(self, images: MatchImages, views: Views, first: int, second: int) -> None:
        self._images, self._views, self._frames = images, views, (first, second)
        self._own_mm_per_px = (views.mm_per_px[[first, second]] * images.source_px).tolist()
        self._mm_per_px = max(self._own_mm_per_px)
        self._blank = min(images(first).texture, images(second).texture) < SOME_TEXTURE
        self._limits_mm = np.add([(0, 0), views.wall_size_mm], [[-EDGE_MARGIN_MM], [EDGE_MARGIN_MM]])

    def match(self, thorough: bool = False, successive: bool = False) -> Match | None:
        """A thorough search allows for a wrong distance, and between successive frames for any wrong pose."""
        views, (first, second) = self._views, self._frames
        guesses = [np.eye(3)]
        if thorough and successive:
            guesses.append(views.wall_from_ray[first] @ views.ray_from_wall[second])
        if thorough:
            guesses += [scaling(zoom, (1 - zoom) * views.axes_mm[second]) for zoom in ZOOMS]
        for guess in guesses:
            correction = self.correlate(guess)
            if correction is not None and (match := self._follow(correction)):
                return match
        return None

    def correlate(self, guess: Floats, max_rival: float = MAX_RIVAL) -> Floats | None:
        """The correction, if one shift is clearly the best."""
        mm_per_px, boxes = SHRINK * self._mm_per_px, self._boxes_mm(guess)
        sides_px = (boxes[:, 1] - boxes[:, 0]) / mm_per_px
        if not sides_px.min() > 2 or sides_px.max() > 2 * WORKING_SIDE_PX:
            return None
        size = [cv2.getOptimalDFTSize(int(1.15 * side) + 12) for side in sides_px.max(axis=0)]
        spectra = []
        for side, moved in enumerate((np.eye(3), guess)):
            frame, (width, height) = self._frames[side], sides_px[side].astype(int) + 1
            patch_from_wall = scaling(1 / mm_per_px, -boxes[side, 0] / mm_per_px) @ moved
            patch_from_small = (
                patch_from_wall @ self._views.wall_from_ray[frame] @ self._images.ray_from_small
            )
            patch = cv2.warpPerspective(
                self._softened(self._images(frame).small, side), patch_from_small, size
            )
            patch[height:] = patch[:, width:] = 0
            spectra.append(cv2.dft(patch))
        surface = cv2.idft(cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
        # The surface wraps around. Its middle is made the shift that the poses predict.
        predicted, middle = np.rint((boxes[1, 0] - boxes[0, 0]) / mm_per_px).astype(int), np.array(size) // 2
        surface = np.roll(surface, middle - predicted, axis=(1, 0))
        surface = cv2.subtract(surface, cv2.blur(surface, (7, 7)))
        # The sensor's own pattern matches wherever the two frames lie exactly on one another.
        axes_mm = self._views.axes_mm[list(self._frames)]
        unmoved = np.rint((axes_mm[0] - apply_homography(guess, axes_mm)[1]) / mm_per_px).astype(int)
        if np.abs(unmoved).max() > 12:
            cv2.circle(surface, ((middle + unmoved) % size).tolist(), 3, (0,), -1)
        spread = float(cv2.meanStdDev(surface)[1].item())
        _, peak, _, place = cv2.minMaxLoc(surface)
        cv2.circle(surface, place, 4, (0,), -1)
        if peak <= MIN_PEAK * spread or surface.max() > max_rival * peak:
            return None
        return scaling(1.0, (place - middle + predicted) * mm_per_px + boxes[0, 0] - boxes[1, 0]) @ guess

    def _boxes_mm(self, guess: Floats) -> Floats:
        """For each frame, its lower left and its upper right corner."""
        first, second = self._views.footprints_mm[list(self._frames)].reshape(2, 2, 2)
        boxes: Floats = np.array([first, apply_homography(guess, second)]).clip(*self._limits_mm)
        return boxes

    def _softened(self, image: Floats, side: int) -> Floats:
        """A close-up is blurred to look as it would from the other frame's distance."""
        finer = self._mm_per_px / self._own_mm_per_px[side]
        return cv2.GaussianBlur(image, (0, 0), 0.5 * finer) if finer > 1.4 else image

    def _follow(self, correction: Floats) -> Match | None:
        boxes = self._boxes_mm(correction)
        low = boxes[:, 0].max(axis=0)
        size = ((boxes[:, 1].min(axis=0) - low) / self._mm_per_px).astype(int)
        if size.min() < PATCH_PX + 10:
            return None
        wall_from_patch, (first, second) = scaling(self._mm_per_px, low), self._frames
        rays_from_patch = [
            self._views.ray_from_wall[first] @ wall_from_patch,
            self._views.ray_from_wall[second] @ np.linalg.inv(correction) @ wall_from_patch,
        ]
        fines_from_patch = [self._images.fine_from_ray @ matrix for matrix in rays_from_patch]
        before, after = (
            cv2.warpPerspective(
                self._softened(self._images(frame).fine, side),
                fines_from_patch[side],
                size.tolist(),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderValue=(NEUTRAL,),
            )
            for side, frame in enumerate(self._frames)
        )
        starts = self._points(before, fines_from_patch)
        if len(starts) < MIN_POINTS:
            return None
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
        ends, followed, _ = cv2.calcOpticalFlowPyrLK(
            before, after, starts, starts.copy(), winSize=(PATCH_PX, PATCH_PX), maxLevel=1, criteria=stop
        )
        # Marks along one crack are nearly in a line, which leaves a full affine fit undetermined.
        fit = cv2.estimateAffinePartial2D if self._blank else cv2.estimateAffine2D
        agreeing = fit(starts, ends, ransacReprojThreshold=1.2, maxIters=100, refineIters=0)[1]
        good = np.logical_and(followed.ravel(), agreeing.ravel())
        if good.sum() < max(MIN_POINTS, 0.35 * len(starts)):
            return None
        rays = [
            apply_homography(matrix, points[good])
            for matrix, points in zip(rays_from_patch, (starts, ends), strict=True)
        ]
        return Match(first, second, rays[0], rays[1])

    def _points(self, patch: Grey, fines_from_patch: list[Floats]) -> Floats:
        """Within what both frames show: a grid, or on a blank wall whatever marks there are."""
        if self._blank:
            marks = cv2.goodFeaturesToTrack(
                cv2.GaussianBlur(patch, (0, 0), 2), 3 * POINTS, 0.15, 6, blockSize=11
            )
            points = np.reshape([] if marks is None else marks, (-1, 2))
        else:
            size, margin = np.array(patch.shape[::-1]), PATCH_PX / 2 + 4
            counts = np.maximum(np.rint(size * np.sqrt(1.2 * POINTS / size.prod())), 3).astype(int)
            points = margin + np.indices(counts).reshape(2, -1).T * (size - 2 * margin) / (counts - 1)
        for matrix in fines_from_patch:
            points = points[self._images.patch_fits(apply_homography(matrix, points))]
        chosen = np.arange(POINTS) * len(points) // POINTS if len(points) > POINTS else slice(None)
        return points[chosen].astype(np.float32)
