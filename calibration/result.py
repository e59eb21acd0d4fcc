"""A calibration that has been judged fit to use, or the reason why the views cannot give one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crackfly.base.arrays import Mask
from crackfly.base.errors import CrackflyError
from crackfly.calibration.advice import (
    board_normal,
    covered_cells,
    guessed_camera,
    spread_deg,
    wanted_regions,
    wanted_tilts,
)
from crackfly.calibration.board import Board
from crackfly.calibration.camera import AI_DECK_MOUNT_M, Camera
from crackfly.calibration.camera_file import write_camera
from crackfly.calibration.solve import FEWEST_VIEWS, PARAMETERS, AnyBoard, Fit, fit_without_outliers
from crackfly.calibration.view import BoardView

# A width on the wall is as uncertain as the focal length. These are standard deviations ÷ focal length.
GOOD_DOUBT = 0.004
MOST_DOUBT = 0.015
# An error in the principal point is nearly a turn of the camera, which the map's alignment takes up.
GOOD_CENTRE_DOUBT = 0.008
MOST_CENTRE_DOUBT = 0.04
MOST_ERROR_RAD = 0.007  # of the corners' directions; 1.3 px on the AI deck
LEAST_SPREAD_DEG = 15.0
DISTANCES_M = (0.13, 0.2, 0.3, 0.5)


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    board: AnyBoard
    fit: Fit
    covered: Mask
    wanted: tuple[str, ...]  # views that would improve it
    skipped: dict[str, str]  # name and reason

    @property
    def is_good(self) -> bool:
        return is_good(self.fit)

    def summary(self, distances_m: Sequence[float] = DISTANCES_M) -> dict[str, Any]:
        fit, camera = self.fit, self.camera
        return {
            "image_size": [camera.width_px, camera.height_px],
            "verdict": "good" if self.is_good else "usable",
            "parameters": {
                name: {"value": float(value), "sigma": float(sigma)}
                for name, value, sigma in zip(PARAMETERS, fit.values, fit.sigmas, strict=True)
            },
            "board": {"kind": describe_board(self.board), "bow": fit.bow},
            "error_px": fit.error_px,
            "coverage": float(self.covered.mean()),
            "views": [
                {"file": view.name, "error_px": float(error_px)}
                for view, error_px in zip(fit.views, fit.view_errors_px, strict=True)
            ],
            "skipped": [{"file": name, "reason": reason} for name, reason in self.skipped.items()],
            "wanted": list(self.wanted),
            "fields_of_view": [
                {
                    "distance_m": far,
                    "fov_mm": camera.field_of_view_mm(far),
                    "fov_with_distortion_mm": camera.true_field_of_view_mm(far),
                    "mm_per_px": camera.mm_per_px(far),
                }
                for far in distances_m
            ],
        }

    def write(self, path: Path) -> None:
        sigmas = {
            name: float(f"{sigma:.2g}") for name, sigma in zip(PARAMETERS, self.fit.sigmas, strict=True)
        }
        account = {"views": len(self.fit.views), "error_px": round(self.fit.error_px, 3), "sigma": sigmas}
        write_camera(path, self.camera, {"calibration": account})


def is_good(fit: Fit) -> bool:
    return fit.focal_doubt <= GOOD_DOUBT and fit.centre_doubt <= GOOD_CENTRE_DOUBT


def is_usable(fit: Fit) -> bool:
    return fit.focal_doubt <= MOST_DOUBT and fit.centre_doubt <= MOST_CENTRE_DOUBT


def describe_board(board: AnyBoard) -> str:
    return f"chessboard of {board} inner corners" if isinstance(board, Board) else str(board)


def calibrate_views(
    views: Sequence[BoardView],
    board: AnyBoard,
    size_px: tuple[int, int],
    skipped: dict[str, str] | None = None,
) -> Calibration:
    fit, dropped = fit_without_outliers(views, board, size_px)
    if fit:
        _refuse_bad_model(fit)
        views = fit.views
    camera = fit.camera if fit and fit.focal_doubt <= MOST_DOUBT else guessed_camera(size_px)
    normals = np.array([board_normal(view, camera) for view in views])
    covered = covered_cells(views, size_px)
    tilts, regions = wanted_tilts(normals), wanted_regions(covered)
    tilted = spread_deg(normals) >= LEAST_SPREAD_DEG
    if not (fit and tilted and is_usable(fit)):
        more = "; ".join(tilts or regions) or "the board nearer, sharper and in better light"
        count = "One view" if len(views) == 1 else f"These {len(views)} views"
        raise CrackflyError(
            f"{count} {_what_is_loose(fit if tilted else None, len(views))}. Add views with: {more}."
        )
    if camera.is_like_ai_deck:
        camera = replace(camera, mount_position_m=AI_DECK_MOUNT_M)
    camera = replace(camera, focal_sd_px=float(f"{fit.sigmas[:2].max():.2g}"))
    return Calibration(camera, board, fit, covered, (*tilts, *regions), (skipped or {}) | dropped)


def _what_is_loose(fit: Fit | None, views: int) -> str:
    if views < FEWEST_VIEWS:
        return f"cannot fix the focal length, as it takes at least {FEWEST_VIEWS} different ones"
    if fit is None or not fit.focal_doubt < 1:
        return "cannot fix the focal length"
    if fit.focal_doubt > MOST_DOUBT:
        return (
            f"cannot fix the focal length to better than {fit.focal_doubt:.1%}; the limit is {MOST_DOUBT:.1%}"
        )
    return (
        f"fix the focal length to {fit.focal_doubt:.1%}, but the principal point only to "
        f"{fit.sigmas[2:4].max():.0f} px"
    )


def _refuse_bad_model(fit: Fit) -> None:
    camera = fit.camera
    side_px = max(camera.width_px, camera.height_px)
    # Views that leave the focal length loose may give any value for it, so the image's size bounds the limit.
    if fit.error_px <= MOST_ERROR_RAD * np.clip(camera.fx_px, 0.35 * side_px, side_px):
        return
    misfit = f"No pinhole camera fits these views: the best leaves the corners {fit.error_px:.1f} px off."
    if side_px / abs(camera.fx_px) > 2.1 or _bulges(fit):
        raise CrackflyError(f"{misfit} The lens looks like a fisheye, which crackfly does not support.")
    raise CrackflyError(
        f"{misfit} Use a stiff board, hold it still, and take every view with one camera and zoom."
    )


def _bulges(fit: Fit) -> bool:
    return fit.camera.distortion[0] < -0.4
