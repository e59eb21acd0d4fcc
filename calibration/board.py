"""The chessboard, and finding its corners in small, dark, noisy frames."""

import re
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.calibration.corners import board_goes_on, refine_corners
from crackfly.calibration.view import BoardView

# Larger images are searched at these sizes, and refined at their own.
QUICK_SIDE_PX, SEARCH_SIDE_PX = 400, 1000


@dataclass(frozen=True)
class Board:
    """Columns and rows count inner corners, which are one fewer than the squares."""

    columns: int = 9
    rows: int = 6
    square_m: float = 0.024

    def __post_init__(self) -> None:
        if not (3 <= self.columns <= 50 and 3 <= self.rows <= 50):
            raise CrackflyError("A board needs 3 to 50 inner corners each way, such as 9x6.")
        if not 0.001 <= self.square_m <= 1:
            raise CrackflyError("A board's squares must measure between 1 mm and 1 m.")

    @classmethod
    def parse(cls, corners: str, square_m: float | None = None) -> Self:
        if not (match := re.fullmatch(r"\s*(\d{1,3})\s*[xX×]\s*(\d{1,3})\s*", corners)):
            raise CrackflyError(f"'{corners}' is not a count of inner corners, such as 9x6.")
        return cls(int(match[1]), int(match[2]), cls.square_m if square_m is None else square_m)

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows}"

    @property
    def corners_m(self) -> Floats:
        """Rows of x, y, 0, in the order that `find_corners` gives."""
        rows, columns = np.indices((self.rows, self.columns)).reshape(2, -1)
        return np.asarray(self.square_m * np.column_stack([columns, rows, 0 * rows]))

    def view(self, name: str, corners_px: Floats) -> BoardView:
        """Counted from the corner that puts the board's rows most nearly left to right, from the front."""
        grid = corners_px.reshape(self.rows, self.columns, 2)
        if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
            grid = grid[::-1]
        upright = max(self.ways_round(grid), key=lambda each: each[self.columns - 1, 0] - each[0, 0])
        return BoardView(name, upright, np.rint(self.corners_m[:, :2] / self.square_m))

    def ways_round(self, corners_px: Floats) -> list[Floats]:
        """The corners as given, then as they are counted on the board turned round."""
        grid = corners_px.reshape(self.rows, self.columns, 2)
        turns = range(0, 4, 1 if self.rows == self.columns else 2)
        return [np.ascontiguousarray(np.rot90(grid, each).reshape(-1, 2)) for each in turns]

    @property
    def black_squares(self) -> Floats:
        """1 for black, by rows and columns of squares."""
        return np.asarray(1 - np.indices((self.rows + 1, self.columns + 1)).sum(axis=0) % 2)


def find_corners(grey: Grey, board: Board, thorough: bool = True) -> Floats | None:
    """Pixels (corners, 2) of a whole board, or None. A live stream can do without the thorough search."""
    if min(grey.shape) < 32:
        return None
    size, flags = (board.columns, board.rows), cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
    # Cheapest first. OpenCV's newer finder copes with more blur, and takes ten times as long.
    for side_px, newer in ((QUICK_SIDE_PX, False), (SEARCH_SIDE_PX, False), (SEARCH_SIDE_PX, True))[
        : 2 + thorough
    ]:
        small, scale = for_searching(grey, side_px)
        found, corners = (
            cv2.findChessboardCornersSB(small, size)
            if newer
            else cv2.findChessboardCorners(small, size, flags=flags)
        )
        if found:
            refined = refine_corners(
                grey, (corners.reshape(board.rows, board.columns, 2) + 0.5) / scale - 0.5
            )
            if refined is not None:
                # Slivers of squares around a board's edge can look like more of it, so a count decides.
                goes_on = board_goes_on(grey, refined.reshape(board.rows, board.columns, 2))
                return None if goes_on and count_corners(grey) != (max(size), min(size)) else refined
    return None


def count_corners(grey: Grey) -> tuple[int, int] | None:
    """The inner corners of whatever board the image shows, longer side first."""
    if min(grey.shape) < 32:
        return None
    found, _, layout = cv2.findChessboardCornersSBWithMeta(
        for_searching(grey)[0], (3, 3), cv2.CALIB_CB_LARGER
    )
    return (max(layout.shape), min(layout.shape)) if found and layout.size >= 20 else None


def for_searching(grey: Grey, side_px: int = SEARCH_SIDE_PX) -> tuple[Grey, Floats]:
    """At a size that OpenCV's finders work at, with the contrast that they expect, and the scale applied."""
    longest = max(grey.shape)
    scale = 2.0 if longest < 400 < side_px else min(side_px / longest, 1.0)
    size = (max(round(scale * grey.shape[1]), 16), max(round(scale * grey.shape[0]), 16))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR if scale > 1 else cv2.INTER_AREA)
    if scale > 1:
        small = cv2.GaussianBlur(small, (0, 0), 1.0)
    gain = 230 / max(float(np.sort(small[::6, ::6], axis=None)[-(small.size // 1800) - 1]), 4)
    return cv2.convertScaleAbs(small, alpha=gain), np.divide(size, grey.shape[::-1])
