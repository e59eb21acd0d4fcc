"""From a guess at how two pictures overlap to exact points, or to the finding that the guess is wrong.

Patches are followed from coarse to fine, and the guess is corrected at each level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.from_images.markers import paper_outline
from crackfly.groundstation.mapping.alignment.from_images.patches import (
    GOOD_SD_PX,
    PATCH_PX,
    REACH_PX,
    Shifts,
    cut_patches,
    find_shifts,
)
from crackfly.groundstation.mapping.alignment.from_images.pictures import LEVELS, WorkingPicture, carried

PATCHES = 48  # at each level
LEAST_POINTS = 6
LEAST_SHARE = 0.3  # of the patches that show something
_LEAST_CONTRAST = (0.3, 0.2, 0.07, 0.05)  # in grey levels, at each level: any less may be rounding
_AGREEING_PX = 1.5
_MARK_LOST = 2.0  # the evidence against a guess, of a mark that the other picture lacks
_MARGIN_PX = PATCH_PX / 2 + 5
# How wrong a guess is expected to be, in pixels at the edge of the overlap: shift, stretch and perspective.
_GUESS_SD_PX = np.array([10.0, 10.0, 4.0, 4.0, 4.0, 4.0, 2.0, 2.0])


@dataclass(frozen=True)
class Followed:
    """Points are in working pixels."""

    first_px: Floats
    second_px: Floats
    sureness: Floats
    second_from_first: Floats  # of rays
    share: float  # of the patches that show something, those that agree
    finest: Shifts
    evidence: float  # the logarithm of the odds against chance, roughly


@dataclass(frozen=True)
class PatchComparison:
    """Patches of the first picture at one level, as the second shows them."""

    level: int
    centres_px: Floats
    shifts: Shifts

    @property
    def marked(self) -> Mask:
        """Patches in which either picture shows something that stands out from the grain."""
        contrast = self.shifts.contrast
        return np.asarray((contrast > 3 * np.median(contrast, axis=0) + 0.3).any(axis=1))


@dataclass(frozen=True)
class PicturePair:
    """The first should be the one whose pixels are larger. The cameras are in working pixels."""

    first: WorkingPicture
    second: WorkingPicture
    first_camera: Camera
    second_camera: Camera

    def follow(self, guess: Floats, levels: Sequence[int], patches: int = PATCHES) -> Followed | None:
        results: list[Followed] = []
        lost, finest, needless = 0.0, None, None
        for level in levels:
            if level == needless and level != levels[-1]:
                continue
            compared = self.compare(guess, level, patches)
            finest = compared.shifts if compared else finest
            if compared and (result := self._agreeing(compared, guess)):
                results.append(result)
                guess = result.second_from_first
                needless = level - 1 if len(result.first_px) > 0.85 * len(compared.centres_px) else None
            elif compared and results:
                lost += _MARK_LOST * (compared.marked & ~compared.shifts.found).sum()
        if not results or finest is None:
            return None
        # On plain paint the finest level has only a few marks, and the one before holds the rest.
        used = results[-1:] if len(results[-1].first_px) > 0.6 * patches else results[-2:]
        return Followed(
            np.concatenate([result.first_px for result in used]),
            np.concatenate([result.second_px for result in used]),
            np.concatenate([result.sureness for result in used]),
            guess,
            max(result.share for result in used),
            finest,
            sum(result.evidence for result in results) - lost,
        )

    def compare(self, guess: Floats, level: int, patches: int) -> PatchComparison | None:
        size = 2**level
        centres = self._grid(guess, size, patches)
        if len(centres) < LEAST_POINTS:
            return None
        there = self._carry(centres[:, None] + size * np.array([(0, 0), (1, 0), (0, 1)]), guess)
        steps = there[:, 1:] - there[:, :1]
        stride = np.sqrt(np.abs(np.linalg.det(steps)))
        other = int(np.clip(np.log2(np.median(stride)) + 0.45, 0, LEVELS))
        shifts = find_shifts(
            cut_patches(self.first.levels[level], centres / size, np.broadcast_to(np.eye(2), steps.shape)),
            cut_patches(self.second.levels[other], there[:, 0] / 2**other, steps / 2**other),
            _LEAST_CONTRAST[level],
        )
        return PatchComparison(level, centres, shifts)

    def _carry(self, pixels: Floats, guess: Floats) -> Floats:
        return carried(pixels, self.first_camera, guess, self.second_camera)

    def _grid(self, guess: Floats, size: int, patches: int) -> Floats:
        """Over what both show, clear of markers, which may be the same on two different walls."""
        margin = _MARGIN_PX * size
        rim = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (self.second.size_px - 1)
        rim = carried(rim, self.second_camera, np.linalg.inv(guess), self.first_camera)
        low, high = (
            np.fmax(rim.min(axis=0), 0) + margin,
            np.fmin(rim.max(axis=0), self.first.size_px) - margin,
        )
        if (high <= low).any():
            return np.zeros((0, 2))
        spacing = max(np.sqrt((high - low).prod() / (3 * patches)), 0.6 * PATCH_PX * size)
        counts = np.ceil((high - low) / spacing).astype(int) + 1
        centres: Floats = low + np.indices(counts).reshape(2, -1).T * (high - low) / (counts - 1)
        # Patches of an even size then fall on whole pixels, and are not blurred by being cut.
        centres = (np.floor(centres / size) + 0.5) * size
        corners = self._carry(
            centres[:, None] + margin * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]), guess
        )
        usable = np.asarray(((corners >= 0) & (corners < self.second.size_px)).all(axis=(1, 2)))
        for marker in self.first.markers:
            outline = paper_outline(marker.corners).astype(np.float32)
            for near in np.flatnonzero(usable):
                usable[near] = cv2.pointPolygonTest(outline, centres[near].tolist(), True) < -0.6 * margin
        centres = centres[usable]
        if len(centres) <= patches:
            return centres
        # By the golden ratio, since every third of a grid would leave whole rows out.
        return centres[np.argsort(np.arange(len(centres)) * 0.618034 % 1)[:patches]]

    def _agreeing(self, compared: PatchComparison, guess: Floats) -> Followed | None:
        found, size = compared.shifts.found, 2**compared.level
        if found.sum() < LEAST_POINTS:
            return None
        centres, information = compared.centres_px[found], compared.shifts.information[found]
        moved = centres + size * compared.shifts.shift_px[found]
        here, there = self.first_camera.rays(np.array([centres, moved]))[..., :2]
        correction, errors_px, freedom = _fit_correction(
            here, there, information, self.first_camera.fx_px / size
        )
        good = errors_px < _AGREEING_PX
        share = good.sum() / (compared.shifts.shown | found).sum()
        # Points along one joint would agree just as well anywhere else along it.
        loosest = np.linalg.eigvalsh(information[good].sum(axis=0))[0]
        if good.sum() < LEAST_POINTS or share < LEAST_SHARE or loosest < 1 / GOOD_SD_PX**2:
            return None
        values, axes = np.linalg.eigh(information)
        # How much likelier each point is here than anywhere in the search, allowing for an uneven wall.
        narrowing = np.maximum((2 * REACH_PX - 1) / np.sqrt(2 * np.pi * (1 / values + 0.2)), 1).prod(axis=1)
        odds = 0.4 + 0.6 * narrowing * np.exp(-((errors_px / (2 * GOOD_SD_PX)) ** 2) / 2)
        lost = _MARK_LOST * (compared.marked.sum() - compared.marked[found][good].sum())
        return Followed(
            centres[good],
            self._carry(moved[good], guess),
            (axes * np.sqrt(values)[:, None]).swapaxes(1, 2)[good] * GOOD_SD_PX / size,
            guess @ correction,
            float(share),
            compared.shifts,
            float(np.log(odds).sum() - freedom - lost),
        )


def _fit_correction(
    here: Floats, there: Floats, information: Floats, px_per_ray: float
) -> tuple[Floats, Floats, float]:
    """The small homography that takes rays from here to there, and each point's error as it counts.

    Returns also the evidence that the freedom to fit has used up.
    """
    middle, radius = here.mean(axis=0), np.ptp(here, axis=0).max() / 2
    (x, y), zero = ((here - middle) / radius).T, np.zeros(len(here))
    design = np.array(
        [
            [zero + 1, zero, x, y, zero, zero, -x * x, -x * y],
            [zero, zero + 1, zero, zero, x, y, -x * y, -y * y],
        ]
    ).transpose(2, 0, 1)
    shifts = (there - here)[..., None] * px_per_ray
    weighted = design.swapaxes(1, 2) @ information
    hessians, pulls = (weighted @ design).reshape(-1, 64), (weighted @ shifts)[..., 0]
    weights = np.ones(len(here))
    for outlier_px in (3.0, 1.5, 1.0, 0.7, 0.7):
        hessian = (weights @ hessians).reshape(8, 8) + np.diag(_GUESS_SD_PX**-2)
        numbers = np.linalg.solve(hessian, weights @ pulls)
        misses = shifts - design @ numbers[:, None]
        errors_px = GOOD_SD_PX * np.sqrt(misses.swapaxes(1, 2) @ information @ misses).ravel()
        weights = 1 / (1 + (errors_px / outlier_px) ** 2) ** 2
    freedom = np.linalg.slogdet(hessian * _GUESS_SD_PX**2)[1] / 2
    change = np.append(numbers, 0)[[2, 3, 0, 4, 5, 1, 6, 7, 8]].reshape(3, 3) / (px_per_ray * radius)
    ray_from_unit = np.array([[radius, 0, middle[0]], [0, radius, middle[1]], [0, 0, 1]])
    return ray_from_unit @ (np.eye(3) + change) @ np.linalg.inv(ray_from_unit), errors_px, freedom
