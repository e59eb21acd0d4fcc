"""The camera that best explains some views of a board, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.calibration.adjustment import LENS_VALUES, BoardFit, Linearised, adjust
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.calibration.marker_board import MarkerBoard
from crackfly.calibration.shape import BoardShape
from crackfly.calibration.view import BoardView

PARAMETERS = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")
FEWEST_VIEWS = 3
_K3 = PARAMETERS.index("k3")

AnyBoard = Board | MarkerBoard


@dataclass(frozen=True, eq=False)
class Fit:
    camera: Camera
    views: tuple[BoardView, ...]
    residuals_px: list[Floats]  # of each view's corners
    bow: float  # of the board, as a share of its length
    sigmas: Floats  # one standard deviation of each of `PARAMETERS`; 0 for one that is held fixed

    @property
    def values(self) -> Floats:
        camera = self.camera
        return np.array([camera.fx_px, camera.fy_px, camera.cx_px, camera.cy_px, *camera.distortion])

    @cached_property
    def view_errors_px(self) -> Floats:
        return np.sqrt([(each**2).sum(axis=1).mean() for each in self.residuals_px])

    @property
    def error_px(self) -> float:
        return float(np.sqrt((self.view_errors_px**2).mean()))

    @property
    def focal_doubt(self) -> float:
        """The larger standard deviation of the two focal lengths ÷ the focal length."""
        return float(self.sigmas[:2].max() / abs(self.camera.fx_px))

    @property
    def centre_doubt(self) -> float:
        """The same for the principal point, which makes it an angle."""
        return float(self.sigmas[2:4].max() / abs(self.camera.fx_px))


def fit_camera(views: Sequence[BoardView], board: AnyBoard, size_px: tuple[int, int]) -> Fit | None:
    """None if the views fix nothing."""
    if len(views) < FEWEST_VIEWS:
        return None
    try:
        return _fit(views, board, size_px)
    except (cv2.error, np.linalg.LinAlgError):
        return None


def fit_without_outliers(
    views: Sequence[BoardView], board: AnyBoard, size_px: tuple[int, int]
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
                    "(glare, movement or a board that flexed)"
                )
        kept = [view for view, error_px in zip(fit.views, errors_px, strict=True) if error_px <= limit_px]
        fit = fit_camera(kept, board, size_px)
    return fit, dropped


def _fit(views: Sequence[BoardView], board: AnyBoard, size_px: tuple[int, int]) -> Fit:
    shape = BoardShape.spanning(views, isinstance(board, MarkerBoard) and not board.chequered)
    estimate = _with_a_flat_board(views, shape, size_px)
    everything = np.ones(len(estimate.shared), bool)
    free = np.arange(len(everything)) != _K3
    estimate, problem = adjust(views, shape, estimate, free)
    if isinstance(board, Board):
        views, estimate, problem = _all_one_way_round(views, board, shape, estimate, problem, free)
    # k3 stays 0 unless the views demand it, as it swings wildly otherwise.
    if abs(problem.step(estimate, everything)[_K3]) > 4 * problem.sigmas(everything)[_K3]:
        free = everything
        estimate, problem = adjust(views, shape, estimate, free)
    fx, fy, cx, cy, *distortion = estimate.shared[:LENS_VALUES].tolist()
    return Fit(
        Camera(*size_px, fx, fy, cx, cy, tuple(distortion)),
        tuple(views),
        problem.residuals_px,
        shape.bow(np.concatenate([view.places for view in views]), estimate.weights),
        problem.sigmas(free)[:LENS_VALUES],
    )


def _with_a_flat_board(views: Sequence[BoardView], shape: BoardShape, size_px: tuple[int, int]) -> BoardFit:
    _, matrix, distortion, rotations, translations = cv2.calibrateCamera(
        [view.flat_points.astype(np.float32) for view in views],
        [view.corners_px.astype(np.float32) for view in views],
        size_px,
        np.eye(3),
        np.zeros(5),
        flags=cv2.CALIB_FIX_K3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4),
    )
    flat = np.zeros(shape.terms(views[0].places).shape[-1])
    return BoardFit(
        np.concatenate([matrix.ravel()[[0, 4, 2, 5]], distortion.ravel(), flat]),
        np.column_stack([np.reshape(each, (-1, 3)) for each in (rotations, translations)]),
    )


def _all_one_way_round(
    views: Sequence[BoardView],
    board: Board,
    shape: BoardShape,
    estimate: BoardFit,
    problem: Linearised,
    free: Mask,
) -> tuple[Sequence[BoardView], BoardFit, Linearised]:
    """A chessboard looks the same turned round, but its bow does not. A mix of ways fits a shape that favours
    none, so the shape that one view shows by itself is tried too."""
    for guide in (None, 0, None, 1, None, None):
        shared = estimate.shared
        if guide is not None:
            worst = np.argsort([-each.std() for each in problem.residuals_px])[guide]
            alone = problem.of_view(worst)
            step = alone.step(estimate, np.arange(len(free)) >= LENS_VALUES)
            if step @ alone.pulls[0] < alone.squares / 2:  # no other shape would fit it much better
                break
            shared = shared + step
        guess = BoardFit(shared, estimate.poses)
        turned, poses = zip(*(_best_way_round(view, board, shape, guess) for view in views), strict=True)
        if any(view is not each for view, each in zip(views, turned, strict=True)):
            moved, there = adjust(turned, shape, BoardFit(shared, np.array(poses)), free)
            if there.squares < 0.95 * problem.squares:
                views, estimate, problem = turned, moved, there
                continue
        if guide is not None:
            break
    return views, estimate, problem


def _best_way_round(
    view: BoardView, board: Board, shape: BoardShape, estimate: BoardFit
) -> tuple[BoardView, Floats]:
    """The view, counted the way that fits the estimate's shape best, and its pose."""
    points = view.flat_points + shape.terms(view.places) @ estimate.weights
    lens = estimate.matrix, estimate.distortion
    best, least = (view, np.zeros(6)), np.inf
    for turns, corners_px in enumerate(board.ways_round(view.corners_px)):
        rough = cv2.solvePnP(view.flat_points, corners_px, *lens, flags=cv2.SOLVEPNP_IPPE)[1:]
        turn, shift = cv2.solvePnPRefineLM(points, corners_px, *lens, *rough)
        misfit = ((cv2.projectPoints(points, turn, shift, *lens)[0].reshape(-1, 2) - corners_px) ** 2).sum()
        if misfit < 0.95 * least:
            best = replace(view, corners_px=corners_px) if turns else view, np.ravel([turn, shift])
            least = misfit
    return best
