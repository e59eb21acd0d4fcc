"""The least squares that fits the camera, the board's shape and every view's pose at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.calibration.shape import BoardShape
from crackfly.calibration.view import BoardView

LENS_VALUES = 9  # fx, fy, cx, cy, k1, k2, p1, p2, k3


class BoardFit(NamedTuple):
    shared: Floats  # the lens's values, then the weights of the board's shape
    poses: Floats  # each view's rotation vector and translation

    @property
    def matrix(self) -> Floats:
        fx, fy, cx, cy = self.shared[:4]
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def distortion(self) -> Floats:
        return self.shared[4:LENS_VALUES]

    @property
    def weights(self) -> Floats:
        return self.shared[LENS_VALUES:]


@dataclass(frozen=True, eq=False)
class Linearised:
    """The problem about one estimate. What a change of pose could explain is taken out of each view."""

    residuals_px: list[Floats]
    information: Floats  # views, shared, shared
    pulls: Floats  # views, shared
    pose_steps: Floats  # views, 6, 1 + shared: the best step, and how it changes with the shared values

    @property
    def squares(self) -> float:
        return float(sum((each**2).sum() for each in self.residuals_px))

    @property
    def noise(self) -> float:
        """The variance of one coordinate of one corner."""
        spare = sum(each.size - 6 for each in self.residuals_px) - self.pulls.shape[1]
        return max(self.squares / max(spare, 1), 1e-8)

    def of_view(self, index: int) -> "Linearised":
        one = slice(index, index + 1)
        return Linearised(
            self.residuals_px[one], self.information[one], self.pulls[one], self.pose_steps[one]
        )

    def restraint(self) -> Floats:
        """Holds the shape to what is plausible, where the views say little about it."""
        return np.diag(self.noise * (np.arange(self.pulls.shape[1]) >= LENS_VALUES))

    def step(self, estimate: BoardFit, free: Mask, damping: float = 0.0) -> Floats:
        total = (self.information.sum(axis=0) + self.restraint())[np.ix_(free, free)]
        pull = self.pulls.sum(axis=0) - self.restraint() @ estimate.shared
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(total + damping * np.diag(np.diag(total)), pull[free])
        return step

    def sigmas(self, free: Mask) -> Floats:
        """The larger of two estimates. One takes every corner's error as independent; the other leaves out
        each view in turn, and so also feels errors that a whole view shares, as from a flexing board."""
        each = self.information[:, free][:, :, free]
        total = each.sum(axis=0) + self.restraint()[np.ix_(free, free)]
        independent = self.noise * np.diag(np.linalg.inv(total))
        pulls = (self.pulls - self.pulls.mean(axis=0))[:, free, None]
        shifts = np.linalg.solve(total - each, pulls)[..., 0]
        variances = np.maximum(independent, (len(each) - 1) * shifts.var(axis=0))
        sigmas = np.zeros(len(free))
        sigmas[free] = np.where(independent > 0, np.sqrt(np.abs(variances)), np.inf)
        return sigmas


def adjust(
    views: Sequence[BoardView], shape: BoardShape, estimate: BoardFit, free: Mask
) -> tuple[BoardFit, Linearised]:
    """Levenberg and Marquardt's method, over the shared values that are `free` and all poses."""
    terms = [shape.terms(view.places) for view in views]
    here, damping = _linearise(views, terms, estimate), 1e-6
    for _ in range(60):
        step = here.step(estimate, free, damping)
        moved = BoardFit(estimate.shared + step, estimate.poses + here.pose_steps @ np.append(1, -step))
        there = _linearise(views, terms, moved)
        held_back = here.noise * ((moved.weights**2).sum() - (estimate.weights**2).sum())
        gain = (here.squares - there.squares - held_back) / here.noise
        if gain > 0:
            estimate, here = moved, there
        damping *= 0.1 if gain > 0 else 30
        if abs(gain) < 0.01 or damping > 1e4:
            break
    return estimate, here


def _linearise(views: Sequence[BoardView], terms: Sequence[Floats], estimate: BoardFit) -> Linearised:
    residuals, information, pulls, pose_steps = [], [], [], []
    for view, moves, pose in zip(views, terms, estimate.poses, strict=True):
        points = view.flat_points + moves @ estimate.weights
        pixels, slopes = cv2.projectPoints(points, pose[:3], pose[3:], estimate.matrix, estimate.distortion)
        residuals.append(view.corners_px - pixels.reshape(-1, 2))
        of_shape = slopes[:, 3:6].reshape(-1, 2, 3) @ cv2.Rodrigues(pose[:3])[0] @ moves
        of_pose = slopes[:, :6]
        rest = np.column_stack([residuals[-1].ravel(), slopes[:, 6:], of_shape.reshape(len(slopes), -1)])
        pose_steps.append(np.linalg.solve(of_pose.T @ of_pose, of_pose.T @ rest))
        rest = rest - of_pose @ pose_steps[-1]
        products = rest.T @ rest
        information.append(products[1:, 1:])
        pulls.append(products[1:, 0])
    return Linearised(residuals, np.array(information), np.array(pulls), np.array(pose_steps))
