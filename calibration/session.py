"""Calibration from a stream of frames: keeps the views that add something, and says what is still wanted."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.calibration.advice import (
    board_normal,
    covered_cells,
    distance_between_px,
    guessed_camera,
    wanted_regions,
    wanted_tilts,
)
from crackfly.calibration.board import Board, count_corners, find_corners
from crackfly.calibration.from_images import other_board
from crackfly.calibration.result import GOOD_DOUBT, MOST_DOUBT, Calibration, calibrate_views
from crackfly.calibration.solve import BoardView, Fit, fit_without_outliers

ENOUGH_VIEWS = 15
MOST_VIEWS = 60
STILL_SHARE = 0.008  # of the image's width, between frames; the rolling shutter shears a moving board
NEW_SHARE = 0.1
MISSES_BEFORE_COUNTING = 15


@dataclass(frozen=True, eq=False)
class SessionStatus:
    """A snapshot after one frame, safe to hand to another thread."""

    frame: Grey
    corners_px: Floats | None
    kept: bool
    hint: str  # what to do now
    views: int
    covered: Mask  # a coarse grid over the image
    wanted: tuple[str, ...]
    done: bool

    @property
    def progress(self) -> float:
        to_come = max(ENOUGH_VIEWS - self.views, len(self.wanted))
        return 1.0 if self.done else self.views / (self.views + to_come)


class Session:
    """Kept views are saved in `folder`, if one is given, as they come."""

    def __init__(self, board: Board, folder: Path | None = None) -> None:
        self.board, self._folder = board, folder
        self.views: list[BoardView] = []
        self._fit: Fit | None = None
        self._size_px = (1, 1)
        self._previous_px: Floats | None = None
        self._misses = 0
        self._other_boards: Counter[tuple[int, int] | None] = Counter()
        self._wanted = self._wants([])

    def add(self, frame: Grey) -> SessionStatus:
        if self.views and frame.shape[::-1] != self._size_px:
            raise CrackflyError("The frames changed size during the calibration. Start it again.")
        self._size_px = (frame.shape[1], frame.shape[0])
        corners = find_corners(frame, self.board, thorough=self._misses % 3 == 1)
        objection = self._no_board(frame) if corners is None else self._objection(corners)
        self._previous_px = corners
        if corners is not None and not objection:
            self._keep(frame, corners)
        hint = objection or (f"Kept. Next: {self._wanted[0]}." if self._wanted else "That is enough.")
        covered = covered_cells(self.views, self._size_px)
        done = not self._wanted or len(self.views) >= MOST_VIEWS
        return SessionStatus(
            frame, corners, not objection, hint, len(self.views), covered, self._wanted, done
        )

    def finish(self) -> Calibration:
        """From the views so far. Refuses if they cannot fix the focal length."""
        if not self.views:
            raise CrackflyError(
                other_board(self._other_boards, self.board, least=2)
                or f"No still view of a whole {self.board} board was seen. Hold it 25 to 40 cm from the lens."
            )
        calibration = calibrate_views(self.views, self.board, self._size_px)
        # The deck sends its sensor's levels as they are, with no tone curve.
        return replace(calibration, camera=replace(calibration.camera, response="linear"))

    def _no_board(self, frame: Grey) -> str:
        self._misses += 1
        if self.views:
            return "Show the whole board."
        if self._misses % MISSES_BEFORE_COUNTING == 0:
            self._other_boards[count_corners(frame)] += 1
        return other_board(self._other_boards, self.board, least=2) or "Show the whole board."

    def _objection(self, corners: Floats) -> str:
        self._misses, width_px = 0, self._size_px[0]
        if (
            self._previous_px is None
            or distance_between_px(corners, self._previous_px) > STILL_SHARE * width_px
        ):
            return "Hold the board still."
        nearest_px = min(
            (distance_between_px(corners, view.corners_px) for view in self.views), default=np.inf
        )
        wants_more = len(self.views) < ENOUGH_VIEWS or not self._is_sure()
        fills_a_want = len(self._wants([*self.views, BoardView("", corners)])) < len(self._wants(self.views))
        if len(self.views) < MOST_VIEWS and (
            fills_a_want or (wants_more and nearest_px > NEW_SHARE * width_px)
        ):
            return ""
        return f"Move on. Wanted: {self._wanted[0]}." if self._wanted else "That is enough."

    def _keep(self, frame: Grey, corners: Floats) -> None:
        self.views.append(BoardView(f"view-{len(self.views) + 1:02}.png", corners))
        if self._folder:
            write_image(self._folder / self.views[-1].name, frame)
        fit = fit_without_outliers(self.views, self.board, self._size_px)[0]
        self._fit = fit if fit and fit.doubt <= MOST_DOUBT else None
        self._wanted = self._wants(self.views)
        if len(self.views) < ENOUGH_VIEWS or not self._is_sure():
            self._wanted += ("more views, at other tilts and distances",)

    def _is_sure(self) -> bool:
        return self._fit is not None and self._fit.doubt <= GOOD_DOUBT

    def _wants(self, views: list[BoardView]) -> tuple[str, ...]:
        camera = self._fit.camera if self._fit else guessed_camera(self._size_px)
        normals = np.array([board_normal(view, self.board, camera) for view in views])
        return (*wanted_tilts(normals), *wanted_regions(covered_cells(views, self._size_px)))
