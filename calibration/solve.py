"""The camera that best explains some views of a chessboard, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera

PARAMETERS = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")
FEWEST_VIEWS = 3


@dataclass(frozen=True, eq=False)
class BoardView:
    name: str
    corners_px: Floats


@dataclass(frozen=True, eq=False)
class Fit:
    camera: Camera
    views: tuple[BoardView, ...]
    residuals_px: Floats  # views, corners, 2
    sigmas: Floats  # one standard deviation of each of `PARAMETERS`; 0 for one that is held fixed

    @property
    def values(self) -> Floats:
        camera = self.camera
        return np.array([camera.fx_px, camera.fy_px, camera.cx_px, camera.cy_px, *camera.distortion])

    @cached_property
    def view_errors_px(self) -> Floats:
        return np.asarray(np.sqrt((self.residuals_px**2).sum(axis=2).mean(axis=1)))

    @property
    def error_px(self) -> float:
        return float(np.sqrt((self.view_errors_px**2).mean()))

    @property
    def doubt(self) -> float:
        """The largest standard deviation of the focal lengths and principal point ÷ the focal length."""
        return float(self.sigmas[:4].max() / abs(self.camera.fx_px))


def fit_camera(views: Sequence[BoardView], board: Board, size_px: tuple[int, int]) -> Fit | None:
    """None if the views fix nothing. k3 stays 0 unless the views demand it, as it swings wildly otherwise."""
    if len(views) < FEWEST_VIEWS:
        return None
    try:
        fit, k3_sigmas = _fit(views, board, size_px, free=8)
        return _fit(views, board, size_px, free=9)[0] if k3_sigmas > 4 else fit
    except (cv2.error, np.linalg.LinAlgError):
        return None


def fit_without_outliers(
    views: Sequence[BoardView], board: Board, size_px: tuple[int, int]
) -> tuple[Fit | None, dict[str, str]]:
    """Drops the views that fit far worse than the others, and gives the reason for each."""
    dropped: dict[str, str] = {}
    fit = fit_camera(views, board, size_px)
    while fit and len(fit.views) > max(FEWEST_VIEWS + 1, 0.6 * len(views)):
        errors_px, usual_px = fit.view_errors_px, float(np.median(fit.view_errors_px))
        # A gross outlier drags the others with it, so only the very worst go in each round.
        limit_px = max(3 * usual_px, 0.15, 0.7 * errors_px.max())
        if errors_px.max() <= limit_px:
            break
        for view, error_px in zip(fit.views, errors_px, strict=True):
            if error_px > limit_px:
                dropped[view.name] = (
                    f"its corners are {error_px:.2f} px off, against {usual_px:.2f} px in most views "
                    "(glare, movement or a bent board)"
                )
        kept = [view for view, error_px in zip(fit.views, errors_px, strict=True) if error_px <= limit_px]
        fit = fit_camera(kept, board, size_px)
    return fit, dropped


def _fit(views: Sequence[BoardView], board: Board, size_px: tuple[int, int], free: int) -> tuple[Fit, float]:
    """Also gives the step that k3 would take if it were free, in its own standard deviations."""
    points = board.corners_m.astype(np.float32)
    _, matrix, distortion, rotations, translations = cv2.calibrateCamera(
        [points] * len(views),
        [view.corners_px.astype(np.float32) for view in views],
        size_px,
        np.eye(3),
        np.zeros(5),
        flags=0 if free == 9 else cv2.CALIB_FIX_K3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7),
    )
    residuals, jacobians = [], []
    for view, rotation, translation in zip(views, rotations, translations, strict=True):
        pixels, jacobian = cv2.projectPoints(board.corners_m, rotation, translation, matrix, distortion)
        residuals.append(view.corners_px - pixels.reshape(-1, 2))
        # What a change of the board's pose could explain says nothing about the camera.
        of_pose, of_camera = np.linalg.qr(jacobian[:, :6])[0], jacobian[:, 6:]
        jacobians.append(of_camera - of_pose @ (of_pose.T @ of_camera))
    slopes, misfits = np.array(jacobians), np.reshape(residuals, (len(views), -1))
    sigmas = np.pad(_sigmas(slopes[..., :free], misfits), (0, 9 - free))
    k3_step = np.linalg.lstsq(slopes.reshape(-1, 9), misfits.ravel())[0][8]
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    camera = Camera(*size_px, fx, fy, cx, cy, tuple(distortion.ravel().tolist()))
    return Fit(camera, tuple(views), np.array(residuals), sigmas), abs(k3_step) / _sigmas(slopes, misfits)[8]


def _sigmas(jacobians: Floats, residuals: Floats) -> Floats:
    """The larger of two estimates. One takes every corner's error as independent; the other leaves out each
    view in turn, and so also feels errors that a whole view shares, such as a bent board or a moving hand."""
    views, _, free = jacobians.shape
    each = jacobians.transpose(0, 2, 1) @ jacobians
    information = each.sum(axis=0)
    noise = (residuals**2).sum() / (residuals.size - 6 * views - free)
    independent = noise * np.diag(np.linalg.inv(information))
    shifts = np.linalg.solve(information - each, jacobians.transpose(0, 2, 1) @ residuals[..., None])[..., 0]
    variances = np.maximum(independent, (views - 1) * shifts.var(axis=0))
    return np.where(independent > 0, np.sqrt(np.abs(variances)), np.inf)
