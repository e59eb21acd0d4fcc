"""Finding the same points in two overlapping frames.

Both are warped onto the wall by their poses, which leaves little more than a shift. Correlation finds it
on small copies, and Lucas-Kanade then follows a grid of patches to a fraction of a pixel.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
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
POSE_REACH_MM = 25.0  # by which the poses of two neighbouring frames seldom disagree
LATE_REACH = 0.45  # of the standoff: late frames of opposite passes disagree so far, which blemishes can show
ZOOMS = tuple(1.085 ** (sign * power) for power in range(1, 6) for sign in (1, -1))


@dataclass(frozen=True)
class Match:
    first: int
    second: int
    first_rays: Floats  # points, 2
    second_rays: Floats

    def __len__(self) -> int:
        return len(self.first_rays)


class FramePair:
    """A guess, or a correction, is a homography of the wall that moves the second frame onto the first."""

    def __init__(self, images: MatchImages, views: Views, first: int, second: int) -> None:
        self._images, self._views, self._frames = images, views, (first, second)
        self._own_mm_per_px = (views.mm_per_px[[first, second]] * images.source_px).tolist()
        self._mm_per_px = max(self._own_mm_per_px)
        self._blank = min(images(first).texture, images(second).texture) < SOME_TEXTURE
        self._by_blemishes = False  # whether they, and not a pattern, gave the last corrections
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
            if match := self._best_of(self._corrections(guess, MAX_RIVAL)):
                return match
        return None

    def _best_of(self, corrections: list[Floats]) -> Match | None:
        best, correction = None, np.eye(3)
        for one in corrections:
            # A slide along a joint holds for a few points too. If nearly all agree on another, it wins.
            least = max(0.8 * POINTS, 2 * len(best)) if best else 0
            if least <= POINTS and (match := self.follow(one)) and len(match) >= least:
                best, correction = match, one
        if not best:
            return None
        # On tiles, a shift by whole tiles wins by its larger overlap, while the poses' own fits as well.
        axes_mm = self._views.axes_mm[list(self._frames)]
        moved_mm = math.dist(axes_mm[1], apply_homography(correction, axes_mm)[1])
        late_mm = LATE_REACH * self._mm_per_px * self._images.px_per_ray * self._by_blemishes
        if moved_mm > max(POSE_REACH_MM, late_mm):
            posed = self.follow(np.eye(3), far=True)
            if posed and len(posed) >= 0.8 * len(best):
                return posed
        return best

    def correlate(self, guess: Floats, max_rival: float = MAX_RIVAL) -> Floats | None:
        """The correction, if one shift is clearly the best."""
        corrections = self._corrections(guess, max_rival)
        return corrections[-1] if corrections else None

    def _corrections(self, guess: Floats, max_rival: float) -> list[Floats]:
        """The clearly best shift comes last. A pipe or a recess may give that, so a lesser one that lies far
        nearer to what the poses say is the wall's, and comes before it."""
        mm_per_px, boxes = SHRINK * self._mm_per_px, self._boxes_mm(guess)
        sides_px = (boxes[:, 1] - boxes[:, 0]) / mm_per_px
        if not sides_px.min() > 2 or sides_px.max() > 2 * WORKING_SIDE_PX:
            return []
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
        # The surface wraps around. Its middle is made the shift that the poses predict.
        predicted, middle = np.rint((boxes[1, 0] - boxes[0, 0]) / mm_per_px).astype(int), np.array(size) // 2
        axes_mm = self._views.axes_mm[list(self._frames)]
        unmoved = np.rint((axes_mm[0] - apply_homography(guess, axes_mm)[1]) / mm_per_px).astype(int)

        def surface_of(spectrum: Floats) -> Floats:
            surface = np.roll(cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT), middle - predicted, axis=(1, 0))
            surface = cv2.subtract(surface, cv2.blur(surface, (7, 7)))
            # The sensor's own pattern matches wherever the two frames lie exactly on one another.
            if np.abs(unmoved).max() > 12:
                cv2.circle(surface, ((middle + unmoved) % size).tolist(), 3, (0,), -1)
            return surface

        cross = cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True)
        surface, reach_px = surface_of(cross), POSE_REACH_MM / mm_per_px
        places, self._by_blemishes = [_clear_peak(surface, max_rival)], False
        if places[0] is not None:
            reach_px = min(math.dist(places[0], middle) / 2, math.dist(places[0], middle) - 4, reach_px)
            places.insert(0, _peak_near(surface, middle, reach_px, 0.12) if reach_px > 0 else None)
        elif not self._blank:
            # Courses and joints put their energy in a few frequencies. Without those, blemishes decide.
            whitened = surface_of(_whitened(cross))
            clear = _clear_peak(whitened, 0.7 * max_rival)
            places, self._by_blemishes = [clear or _peak_near(whitened, middle, reach_px, 0.35)], bool(clear)
        shifts_mm = [(place - middle + predicted) * mm_per_px for place in places if place]
        return [scaling(1.0, shift_mm + boxes[0, 0] - boxes[1, 0]) @ guess for shift_mm in shifts_mm]

    def _boxes_mm(self, guess: Floats) -> Floats:
        """For each frame, its lower left and its upper right corner."""
        first, second = self._views.footprints_mm[list(self._frames)].reshape(2, 2, 2)
        boxes: Floats = np.array([first, apply_homography(guess, second)]).clip(*self._limits_mm)
        return boxes

    def _softened(self, image: Floats, side: int) -> Floats:
        """A close-up is blurred to look as it would from the other frame's distance."""
        finer = self._mm_per_px / self._own_mm_per_px[side]
        return cv2.GaussianBlur(image, (0, 0), 0.5 * finer) if finer > 1.4 else image

    def follow(
        self, correction: Floats, far: bool = False, is_wall: Callable[[Floats], Array] | None = None
    ) -> Match | None:
        """The correction must be right to a few pixels, or with `far`, to about ten."""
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
        starts = starts[~self._images.avoids(apply_homography(wall_from_patch, starts))]
        if len(starts) < MIN_POINTS:
            return None
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
        ends, followed, _ = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            starts,
            starts.copy(),
            winSize=(PATCH_PX, PATCH_PX),
            maxLevel=1 + far,
            criteria=stop,
        )
        # Marks along one crack are nearly in a line, which leaves a full affine fit undetermined.
        fit = cv2.estimateAffinePartial2D if self._blank else cv2.estimateAffine2D
        on_wall = is_wall(apply_homography(wall_from_patch, starts)) if is_wall else np.zeros(0, bool)
        voters = on_wall if on_wall.sum() > MIN_POINTS else np.ones(len(starts), bool)
        motion = fit(
            starts[voters], ends[voters], ransacReprojThreshold=1.2, maxIters=100, refineIters=5 * far
        )[0]
        if motion is None:
            return None
        misses_px = np.hypot(*(starts @ motion[:, :2].T + motion[:, 2] - ends).T)
        good = np.logical_and(followed.ravel(), misses_px < 1.2)
        if good[voters].sum() < max(MIN_POINTS, (0.6 if far else 0.28) * voters.sum()):
            return None
        rays = [
            apply_homography(matrix, points[good])
            for matrix, points in zip(rays_from_patch, (starts, ends), strict=True)
        ]
        return Match(first, second, rays[0], rays[1])

    def _points(self, patch: Grey, fines_from_patch: list[Floats]) -> Floats:
        """Within what both frames show: a grid, or on a blank wall whatever marks there are."""

        def fits(points: Floats) -> Array:
            first, second = (
                self._images.patch_fits(apply_homography(one, points)) for one in fines_from_patch
            )
            return np.asarray(first & second)

        if self._blank:
            marks = cv2.goodFeaturesToTrack(
                cv2.GaussianBlur(patch, (0, 0), 2), 3 * POINTS, 0.15, 6, blockSize=11
            )
            points = np.reshape([] if marks is None else marks, (-1, 2))
        else:
            size, margin = np.array(patch.shape[::-1]), PATCH_PX / 2 + 4
            counts = np.maximum(np.rint(size * np.sqrt(1.2 * POINTS / size.prod())), 3).astype(int)
            points = margin + np.indices(counts).reshape(2, -1).T * (size - 2 * margin) / (counts - 1)
            corners = _onto_corners(patch, points, (size - 2 * margin) / (counts - 1))
            points = np.where(fits(corners)[:, None], corners, points)
        points = points[fits(points)]
        chosen = np.arange(POINTS) * len(points) // POINTS if len(points) > POINTS else slice(None)
        return points[chosen].astype(np.float32)


def _clear_peak(surface: Floats, max_rival: float) -> tuple[int, int] | None:
    spread = float(cv2.meanStdDev(surface)[1].item())
    _, peak, _, (x, y) = cv2.minMaxLoc(surface)
    rival = cv2.circle(surface.copy(), (x, y), 4, (0,), -1).max()
    return (x, y) if peak > MIN_PEAK * spread and rival <= max_rival * peak else None


def _peak_near(
    surface: Floats, middle: Floats, reach_px: float, least_share: float
) -> tuple[int, int] | None:
    """Of peaks that are all alike, the one that the poses point to."""
    least = max(MIN_PEAK * float(surface.std()), least_share * float(surface.max()))
    peaks = np.argwhere((surface >= cv2.dilate(surface, np.ones((5, 5)))) & (surface > least))[:, ::-1]
    distances = np.hypot(*(peaks - middle).T)
    nearest, second, *_ = *np.sort(distances), np.inf, np.inf
    return tuple(peaks[distances.argmin()].tolist()) if nearest < min(reach_px, second / 2) else None


def _whitened(spectrum: Floats) -> Floats:
    """In OpenCV's packed layout, where a product with its own conjugate fills only the real places."""
    power = cv2.blur(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True), (4, 2))
    whitened: Floats = spectrum / np.sqrt(np.abs(power) + np.float32(np.median(power[::3, ::3])) + 1e-12)
    return whitened


def _onto_corners(patch: Grey, points: Floats, spacing_px: Floats) -> Floats:
    """On a straight joint a patch would slide, so each moves to the most telling place in its cell."""
    small = cv2.resize(patch, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    merit = cv2.cornerMinEigenVal(small, 3)
    merit[:4] = merit[-4:] = merit[:, :4] = merit[:, -4:] = 0
    steps = np.linspace(-0.35, 0.35, 9)
    options = points[:, None] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * spacing_px
    x, y = np.moveaxis((options / 4).astype(int).clip(0, np.subtract(small.shape[::-1], 1)), -1, 0)
    moved: Floats = options[np.arange(len(points)), merit[y, x].argmax(axis=1)]
    return moved
