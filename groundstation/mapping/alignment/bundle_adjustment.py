"""One robust least squares over all poses: the images give the shape, the measured poses the size and place.

A measured pose is taken to be wrong by a slow drift, a jitter and now and then a step. So it is the change
from one frame to the next that is trusted most, by an amount read from the data.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.matching import POINTS, Match
from crackfly.groundstation.mapping.geometry.views import homographies

# What all frames share, with the standard deviation expected of each: the wall's offset (mm) and its two
# slopes, the frames' delay (s), the camera's turn on its mount (3, rad), and the shutter's sweep (s a ray).
OFFSET, SLOPES, DELAY, MOUNT, SHUTTER = 0, slice(1, 3), 3, slice(4, 7), 7
_SHARED_SD = np.array([25.0, 0.03, 0.03, 0.12, 0.03, 0.03, 0.01, 0.02])
# Of one pose: three of position (mm), three of attitude (rad).
_POSE_SD = np.array([10.0] * 3 + [0.02] * 3)
_FRAMES_SHARING_A_DRIFT = 5
_FIRST_CHANGE_SD = np.array([4.0] * 3 + [0.02] * 3)
_LEAST_CHANGE_SD = np.array([0.5] * 3 + [0.002] * 3)
_LEAST_MATCH_SD_PX = 0.15
_UNTRUSTED_WEIGHT = 1e-3
MAX_ITERATIONS = 14


@dataclass(frozen=True)
class Measured:
    """The key frames' poses as the vehicle gave them, in the order flown."""

    wall_from_camera_mm: Floats
    velocity_mm_s: Floats
    time_s: Floats
    trusted: Array


@dataclass
class Solution:
    wall_from_camera_mm: Floats
    shared: Floats = field(default_factory=lambda: np.zeros(len(_SHARED_SD)))
    match_errors_px: Floats = field(default_factory=lambda: np.zeros(0))  # the median of each match
    pose_errors_mm: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # refined less measured
    scale_sd: float = 0.0

    def wall_from_ray(self, measured: Measured) -> Floats:
        return homographies(self.wall_from_camera_mm, self.shared[SHUTTER] * measured.velocity_mm_s[:, :2])


def adjust(measured: Measured, matches: list[Match], px_per_ray: float, start: Solution) -> Solution:
    """Gauss-Newton with Cauchy weights, which tighten as the errors fall."""
    solution = Solution(start.wall_from_camera_mm.copy(), start.shared.copy())
    images, prior = _ImageTerm(matches, measured, px_per_ray), _PoseTerm(measured, matches)
    count, fresh = len(measured.time_s), not start.shared.any()
    # New matches must first be allowed to pull, however far off their frames lie.
    outlier_px = min(2 * float(images.median_errors_px(solution).max()), 40.0) if matches else 0.0
    for iteration in range(MAX_ITERATIONS):
        settled = iteration >= 3 or not fresh
        hessian, gradient = prior.linearise(solution, settled)
        if matches:
            image_hessian, image_gradient = images.linearise(solution, outlier_px)
            hessian, gradient = hessian + image_hessian, gradient + image_gradient
        factors = splu(hessian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        moved_mm = _take_step(solution, factors.solve(-gradient))
        if settled and outlier_px < 2 and moved_mm < 0.5:
            break
        outlier_px /= 5
    scale_gradient = np.zeros(len(gradient))
    scale_gradient[2 : 6 * count : 6] = 1 / (count * solution.wall_from_camera_mm[:, 2, 3])
    solution.scale_sd = float(np.sqrt(scale_gradient @ factors.solve(scale_gradient)))
    solution.pose_errors_mm = prior.errors(solution)[:, :3]
    solution.match_errors_px = images.median_errors_px(solution) if matches else np.zeros(0)
    return solution


def _take_step(solution: Solution, step: Floats) -> float:
    """Returns how far nearly all frames moved at most, in millimetres."""
    poses = solution.wall_from_camera_mm
    moves, shared = step[: 6 * len(poses)].reshape(-1, 6), step[6 * len(poses) :]
    # No step may take a lens through the wall, or turn it over.
    caution = 1 / max(1.0, np.abs(moves[:, 2] / poses[:, 2, 3]).max() / 0.4, np.abs(moves[:, 3:]).max() / 0.3)
    poses[:, :3, 3] += caution * moves[:, :3]
    poses[:, :3, :3] = _rotations(caution * moves[:, 3:]) @ poses[:, :3, :3]
    solution.shared += caution * shared
    return float(np.percentile(np.abs(moves[:, :3]), 95)) if caution == 1 else np.inf


class _ImageTerm:
    """The two rays of a matched point should meet the wall in one place."""

    def __init__(self, matches: list[Match], measured: Measured, px_per_ray: float) -> None:
        self._px_per_ray = px_per_ray
        self._frames = np.array([(match.first, match.second) for match in matches], int).reshape(-1, 2)
        self._velocity = measured.velocity_mm_s[self._frames][:, :, None, :2]
        self._rays = np.zeros((len(matches), 2, POINTS, 3))
        self._rays[..., 2] = 1
        self._present = np.zeros((len(matches), POINTS), bool)
        for number, match in enumerate(matches):
            self._rays[number, :, : len(match.first_rays), :2] = match.first_rays, match.second_rays
            self._present[number, : len(match.first_rays)] = True
        self._unknowns = 6 * len(measured.time_s) + len(_SHARED_SD)
        of_poses = (6 * self._frames[:, :, None] + np.arange(6)).reshape(-1, 12)
        self._columns = np.column_stack([of_poses, np.full(len(matches), 6 * len(measured.time_s) + SHUTTER)])

    def median_errors_px(self, solution: Solution) -> Floats:
        return self._medians(np.linalg.norm(self._residuals(solution)[0], axis=2))

    def linearise(self, solution: Solution, least_outlier_px: float) -> tuple[sparse.sparray, Floats]:
        residuals, jacobian = self._residuals(solution)
        errors = np.linalg.norm(residuals, axis=2)
        medians = self._medians(errors)
        typical = max(_LEAST_MATCH_SD_PX, float(np.median(medians)))
        outlier = max(3 * typical, least_outlier_px)
        weights = (
            self._present / (1 + (errors / outlier) ** 2) / (1 + (medians[:, None] / (2 * outlier)) ** 2)
        )
        weighted = (jacobian * (weights / (1.2 * typical) ** 2)[..., None, None]).reshape(len(errors), -1, 13)
        blocks = weighted.transpose(0, 2, 1) @ jacobian.reshape(weighted.shape)
        pulls = np.einsum("pki,pk->pi", weighted, residuals.reshape(len(errors), -1))
        places = (np.repeat(self._columns, 13, axis=1).ravel(), np.tile(self._columns, 13).ravel())
        hessian = sparse.csr_array((blocks.ravel(), places), shape=(self._unknowns,) * 2)
        return hessian, np.bincount(self._columns.ravel(), pulls.ravel(), self._unknowns)

    def _medians(self, errors: Floats) -> Floats:
        ordered = np.sort(np.where(self._present, errors, np.inf), axis=1)
        medians: Floats = ordered[np.arange(len(errors)), self._present.sum(axis=1) // 2]
        return medians

    def _residuals(self, solution: Solution) -> tuple[Floats, Floats]:
        """In pixels, since in millimetres they would reward shrinking the whole map."""
        poses = solution.wall_from_camera_mm[self._frames]
        rays = self._rays @ poses[..., :3, :3].swapaxes(-1, -2)
        lens, slope = poses[:, :, None, :3, 3], rays[..., :2] / np.minimum(rays[..., 2:], -0.05)
        sweep = self._velocity * self._rays[..., 1:2]
        hits = lens[..., :2] - lens[..., 2:] * slope + solution.shared[SHUTTER] * sweep
        distances = lens[..., 2:].sum(axis=1)
        residuals = (hits[:, 0] - hits[:, 1]) * 2 * self._px_per_ray / distances

        x, y, n = slope[..., 0], slope[..., 1], np.broadcast_to(lens[..., 2], slope.shape[:-1])
        one, zero = np.ones_like(x), np.zeros_like(x)
        along = np.stack([one, zero, -x, n * x * y, -n * (1 + x * x), n * y], axis=-1)
        up = np.stack([zero, one, -y, n * (1 + y * y), -n * x * y, -n * x], axis=-1)
        by_pose = np.stack([along, up], axis=-2)
        jacobian = np.concatenate(
            [by_pose[:, 0], -by_pose[:, 1], (sweep[:, 0] - sweep[:, 1])[..., None]], axis=-1
        )
        jacobian *= (2 * self._px_per_ray / distances)[..., None]
        jacobian[..., [2, 8]] -= (residuals / distances)[..., None]
        return residuals, jacobian


class _PoseTerm:
    """Refined poses should stay near the measured ones, and their errors change little between frames."""

    def __init__(self, measured: Measured, matches: list[Match]) -> None:
        self._measured = measured
        count = len(measured.time_s)
        position = measured.wall_from_camera_mm[:, :3, 3]
        self._by_shared = np.zeros((count, 6, len(_SHARED_SD)))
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

    def errors(self, solution: Solution) -> Floats:
        refined, measured = solution.wall_from_camera_mm, self._measured.wall_from_camera_mm
        turn = refined[:, :3, :3] @ measured[:, :3, :3].transpose(0, 2, 1)
        angles = (turn - turn.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
        errors: Floats = (
            np.hstack([(refined - measured)[:, :3, 3], angles]) + self._by_shared @ solution.shared
        )
        return errors

    def linearise(self, solution: Solution, settled: bool) -> tuple[sparse.sparray, Floats]:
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
        held = np.concatenate([np.zeros(errors.size), _SHARED_SD**-2])
        gradient = weighted @ np.concatenate([errors, changes]).ravel()
        gradient[errors.size :] += solution.shared / _SHARED_SD**2
        return weighted @ self._jacobian + sparse.diags_array(held), gradient


def _cauchy(errors: Floats, sd: Floats) -> Floats:
    """A step moves all three axes of a position at once, so they share one weight."""
    squares = ((errors / sd) ** 2).reshape(-1, 2, 3).sum(axis=2)
    weights: Floats = np.repeat(1 / (1 + squares / 9), 3, axis=1) / sd**2
    return weights


def _rotations(vectors: Floats) -> Floats:
    """Cayley's form: a true rotation, and equal to the rotation vector's to second order."""
    half = np.cross(np.eye(3), vectors[:, None, :]) / 2
    return np.linalg.solve(np.eye(3) - half, np.eye(3) + half)
