"""One robust least squares over all poses: the images give the shape, and a prior the size and place.

For a flight, the prior is the measured poses. One is taken to be wrong by a slow drift, a jitter and now and
then a step. So it is the change from one frame to the next that is trusted most, by an amount read from the
data. Photographs bring a prior of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.image_term import Equations, ImageTerm
from crackfly.groundstation.mapping.alignment.lenses import BARREL, LENS_NUMBERS, ZOOM
from crackfly.groundstation.mapping.alignment.matching import Match
from crackfly.groundstation.mapping.alignment.unknowns import (
    DELAY,
    MOUNT,
    OFFSET,
    SHUTTER,
    SLOPES,
    Unknowns,
    angles_between,
)
from crackfly.groundstation.mapping.geometry.views import homographies

__all__ = ["DELAY", "OFFSET", "SHUTTER", "Measured", "Pace", "Solution", "adjust", "minimise"]

# The standard deviation expected of each number that all frames share.
_SHARED_SD = np.array([25.0, 0.03, 0.03, 0.12, 0.03, 0.03, 0.01, 0.02])
# Of a lens whose distortion is in doubt. Frames that all face the wall cannot tell its focal length.
_LENS_SD = np.array([1e-6, 0.15, 0.03, 1e-6, 1e-6])
# Of one pose: three of position (mm), three of attitude (rad).
_POSE_SD = np.array([10.0] * 3 + [0.02] * 3)
_FRAMES_SHARING_A_DRIFT = 5
_FIRST_CHANGE_SD = np.array([4.0] * 3 + [0.02] * 3)
_LEAST_CHANGE_SD = np.array([0.5] * 3 + [0.002] * 3)
_UNTRUSTED_WEIGHT = 1e-3


@dataclass(frozen=True)
class Measured:
    """The key frames' poses as the vehicle gave them, in the order flown."""

    wall_from_camera_mm: Floats
    velocity_mm_s: Floats
    time_s: Floats
    trusted: Array


@dataclass
class Solution(Unknowns):
    match_errors_px: Floats = field(default_factory=lambda: np.zeros(0))  # the median of each match
    pose_errors_mm: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # refined less measured
    scale_sd: float = 0.0
    k1_sd: float = 0.0  # where it was solved for

    def wall_from_ray(self, measured: Measured) -> Floats:
        return homographies(self.wall_from_camera_mm, self.shared[SHUTTER] * measured.velocity_mm_s[:, :2])


@dataclass(frozen=True)
class Pace:
    unsettled_iterations: int  # in which the prior should not yet judge by the errors that it sees
    most_iterations: int = 14
    first_outlier_px: float = 40.0  # at most
    tightening: float = 5.0  # of that, in each iteration
    most_sd_px: float = np.inf  # of a match, however large the errors that the prior forces on it
    calm_mm: float = np.inf  # after a larger step it is not tightened, in the first half of the iterations
    enough_mm: float = 0.5  # a step so small ends the search


def adjust(
    measured: Measured, matches: list[Match], px_per_ray: float, start: Solution, solve_k1: bool = False
) -> Solution:
    """A flight. With `solve_k1`, `lenses[0]` corrects the camera from which the matches' rays came."""
    count = len(measured.time_s)
    lenses = start.lenses if len(start.lenses) else np.zeros((1, LENS_NUMBERS))
    solution = Solution(start.wall_from_camera_mm, start.shared, lenses[: int(solve_k1)])
    images = ImageTerm(
        matches, px_per_ray, measured.velocity_mm_s, np.zeros(count, int) if solve_k1 else None
    )
    prior = _PoseTerm(measured, matches, solve_k1)
    factors = minimise(solution, images, prior.linearise, Pace(0 if start.shared.any() else 3))

    def sd(columns: Array, gradient: Floats | float) -> float:
        whole = np.zeros(solution.count)
        whole[columns] = gradient
        return float(np.sqrt(whole @ factors.solve(whole)))

    solution.scale_sd = sd(6 * np.arange(count) + 2, 1 / (count * solution.wall_from_camera_mm[:, 2, 3]))
    solution.k1_sd = sd(solution.lens_columns(np.zeros(1, int))[:, BARREL], 1.0) if solve_k1 else 0.0
    solution.pose_errors_mm = prior.errors(solution)[:, :3]
    solution.match_errors_px = images.median_errors_px(solution)
    return solution


def minimise(
    unknowns: Unknowns, images: ImageTerm, prior: Callable[[Unknowns, bool], Equations], pace: Pace
) -> SuperLU:
    """Gauss-Newton with Cauchy weights, which tighten as the errors fall. Returns the Hessian's factors."""
    # New matches must first be allowed to pull, however far off their frames lie.
    outlier_px = min(2 * float(images.median_errors_px(unknowns).max(initial=0)), pace.first_outlier_px)
    for iteration in range(pace.most_iterations):
        settled = iteration >= pace.unsettled_iterations
        hessian, gradient = prior(unknowns, settled)
        if len(images):
            image_hessian, image_gradient = images.linearise(unknowns, outlier_px, pace.most_sd_px)
            hessian, gradient = hessian + image_hessian, gradient + image_gradient
        factors = splu(hessian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        moved_mm = _take_step(unknowns, factors.solve(-gradient))
        if settled and outlier_px < 2 and moved_mm < pace.enough_mm:
            break
        if moved_mm <= pace.calm_mm or 2 * iteration > pace.most_iterations:
            outlier_px /= pace.tightening
    return factors


def _take_step(unknowns: Unknowns, step: Floats) -> float:
    """Returns how far nearly all frames moved at most, in millimetres."""
    moves = step[: unknowns.first_shared].reshape(-1, 6)
    zooms = step[unknowns.lens_columns(np.arange(len(unknowns.lenses)))[:, ZOOM]]
    # No step may take a lens through the wall, turn it over, or leave it without a focal length.
    boldness = max(
        np.abs(moves[:, 2] / unknowns.wall_from_camera_mm[:, 2, 3]).max() / 0.4,
        np.abs(moves[:, 3:]).max() / 0.3,
        np.abs(zooms / (1 + unknowns.lenses[:, ZOOM])).max(initial=0) / 0.3,
    )
    unknowns.move(step / max(boldness, 1.0))
    return float(np.percentile(np.abs(moves[:, :3]), 95)) if boldness <= 1 else np.inf


class _PoseTerm:
    """Refined poses should stay near the measured ones, and their errors change little between frames."""

    def __init__(self, measured: Measured, matches: list[Match], solve_k1: bool) -> None:
        self._measured = measured
        self._held_sd = np.concatenate([_SHARED_SD, _LENS_SD]) if solve_k1 else _SHARED_SD
        count = len(measured.time_s)
        position = measured.wall_from_camera_mm[:, :3, 3]
        self._by_shared = np.zeros((count, 6, len(self._held_sd)))
        self._by_shared[:, 2, OFFSET] = -1
        self._by_shared[:, 2, SLOPES] = np.median(position[:, :2], axis=0) - position[:, :2]
        self._by_shared[:, :3, DELAY] = measured.velocity_mm_s
        self._by_shared[:, 3:, MOUNT] = -np.eye(3)
        jacobian = sparse.hstack(
            [sparse.eye_array(6 * count), self._by_shared.reshape(6 * count, -1)]
        ).tocsr()
        self._jacobian = sparse.vstack([jacobian, jacobian[6:] - jacobian[:-6]]).tocsr()
        gaps_s = np.abs(np.diff(measured.time_s))
        usual_s = float(np.median(gaps_s)) + 1e-6 if count > 1 else 1.0
        self._growth = np.sqrt(0.5 + 0.5 * np.minimum(gaps_s / usual_s, 200))[:, None]
        self._trust = np.where(measured.trusted, 1.0, _UNTRUSTED_WEIGHT)[:, None]
        # The wall was measured before the flight, so after a step it is the earlier poses that agree with it.
        self._earliness = np.linspace(1.6, 0.4, count)[:, None]
        joined = {(match.first, match.second) for match in matches}
        self._checked = np.array([(frame, frame + 1) in joined for frame in range(count - 1)], bool)

    def errors(self, solution: Unknowns) -> Floats:
        refined, measured = solution.wall_from_camera_mm, self._measured.wall_from_camera_mm
        angles, held = angles_between(refined, measured), np.append(solution.shared, solution.lenses)
        errors: Floats = np.hstack([(refined - measured)[:, :3, 3], angles]) + self._by_shared @ held
        return errors

    def linearise(self, solution: Unknowns, settled: bool) -> Equations:
        errors = self.errors(solution)
        changes = np.diff(errors, axis=0)
        change_sd = _FIRST_CHANGE_SD
        if settled and self._checked.sum() >= 6:
            seen = 1.48 * np.median(np.abs(changes / self._growth)[self._checked], axis=0)
            change_sd = np.maximum(seen, _LEAST_CHANGE_SD)
        weights = np.concatenate(
            [
                _cauchy(errors, _POSE_SD) * self._trust * self._earliness / _FRAMES_SHARING_A_DRIFT,
                _cauchy(changes, change_sd * self._growth) * np.minimum(self._trust[1:], self._trust[:-1]),
            ]
        ).ravel()
        weighted = self._jacobian.T @ sparse.diags_array(weights)
        held = np.concatenate([np.zeros(errors.size), self._held_sd**-2])
        gradient = weighted @ np.concatenate([errors, changes]).ravel()
        gradient[errors.size :] += np.append(solution.shared, solution.lenses) / self._held_sd**2
        return weighted @ self._jacobian + sparse.diags_array(held), gradient


def _cauchy(errors: Floats, sd: Floats) -> Floats:
    """A step moves all three axes of a position at once, so they share one weight."""
    squares = ((errors / sd) ** 2).reshape(-1, 2, 3).sum(axis=2)
    weights: Floats = np.repeat(1 / (1 + squares / 9), 3, axis=1) / sd**2
    return weights
