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
    guessed_camera,
    wanted_regions,
    wanted_tilts,
)
from crackfly.calibration.board import Board, count_corners, find_corners
from crackfly.calibration.from_images import other_board
from crackfly.calibration.marker_board import MarkerBoard
from crackfly.calibration.markers import dictionary_in, find_markers
from crackfly.calibration.result import Calibration, calibrate_views, is_good, is_usable
from crackfly.calibration.solve import Fit, fit_without_outliers
from crackfly.calibration.view import BoardView

ENOUGH_VIEWS = 15
MOST_VIEWS = 60
STILL_SHARE = 0.008  # of the image's width, between frames; the rolling shutter shears a moving board
NEW_SHARE = 0.1
MISSES_BEFORE_COUNTING = 15
FRAMES_BETWEEN_MARKER_SEARCHES = 5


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
    """Looks for `board`, unless it is shown a board of markers first.
    Kept views are saved in `folder`, if one is given, as they come."""

    def __init__(self, board: Board, folder: Path | None = None) -> None:
        self.board, self._folder = board, folder
        self.views: list[BoardView] = []
        self._fit: Fit | None = None
        self._size_px = (1, 1)
        self._markers: MarkerBoard | None = None
        self._frames = 0
        self._previous: BoardView | None = None
        self._misses = 0
        self._other_boards: Counter[tuple[int, int] | None] = Counter()
        self._wanted = self._wants([])

    def add(self, frame: Grey) -> SessionStatus:
        if self.views and frame.shape[::-1] != self._size_px:
            raise CrackflyError("The frames changed size during the calibration. Start it again.")
        self._size_px = (frame.shape[1], frame.shape[0])
        view = self._find(frame, f"view-{len(self.views) + 1:02}.png")
        objection = self._objection(view) if view else self._no_board(frame)
        self._previous, corners = view, view.corners_px if view else None
        self._frames += 1
        if view and not objection:
            self._keep(frame, view)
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
        calibration = calibrate_views(self.views, self._markers or self.board, self._size_px)
        # The deck sends its sensor's levels as they are, with no tone curve.
        return replace(calibration, camera=replace(calibration.camera, response="linear"))

    def _find(self, frame: Grey, name: str) -> BoardView | None:
        looks_for_markers = self._previous or self._frames % FRAMES_BETWEEN_MARKER_SEARCHES == 0
        if not self.views and not self._markers and looks_for_markers and (kind := dictionary_in([frame])):
            self._markers = MarkerBoard.seen_in(kind, [find_markers(frame, kind)])
        if self._markers:
            markers = find_markers(frame, self._markers.dictionary)
            self._markers = self._markers.having_seen([markers])
            return self._markers.view(name, frame, markers)
        corners = find_corners(frame, self.board, thorough=self._misses % 3 == 1)
        return None if corners is None else self.board.view(name, corners)

    def _no_board(self, frame: Grey) -> str:
        self._misses += 1
        if self._markers:
            return "Show more of the board."
        if self.views:
            return "Show the whole board."
        if self._misses % MISSES_BEFORE_COUNTING == 0:
            self._other_boards[count_corners(frame)] += 1
        return other_board(self._other_boards, self.board, least=2) or "Show the whole board."

    def _objection(self, view: BoardView) -> str:
        self._misses, width_px = 0, self._size_px[0]
        if self._previous is None or view.distance_px(self._previous) > STILL_SHARE * width_px:
            return "Hold the board still."
        nearest_px = min(map(view.distance_px, self.views), default=np.inf)
        wants_more = len(self.views) < ENOUGH_VIEWS or not self._is_sure()
        fills_a_want = len(self._wants([*self.views, view])) < len(self._wants(self.views))
        if len(self.views) < MOST_VIEWS and (
            fills_a_want or (wants_more and nearest_px > NEW_SHARE * width_px)
        ):
            return ""
        return f"Move on. Wanted: {self._wanted[0]}." if self._wanted else "That is enough."

    def _keep(self, frame: Grey, view: BoardView) -> None:
        self.views.append(view)
        if self._folder:
            write_image(self._folder / self.views[-1].name, frame)
        fit = fit_without_outliers(self.views, self._markers or self.board, self._size_px)[0]
        self._fit = fit if fit and is_usable(fit) else None
        self._wanted = self._wants(self.views)
        if len(self.views) < ENOUGH_VIEWS or not self._is_sure():
            self._wanted += ("more views, at other tilts and distances",)

    def _is_sure(self) -> bool:
        return self._fit is not None and is_good(self._fit)

    def _wants(self, views: list[BoardView]) -> tuple[str, ...]:
        camera = self._fit.camera if self._fit else guessed_camera(self._size_px)
        normals = np.array([board_normal(view, camera) for view in views])
        return (*wanted_tilts(normals), *wanted_regions(covered_cells(views, self._size_px)))
