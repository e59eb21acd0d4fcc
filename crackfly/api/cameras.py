"""Calibrating a camera."""

from collections.abc import Iterable
from pathlib import Path

from crackfly.api.paths import File, listed_paths
from crackfly.base.lengths import parse_length_m
from crackfly.calibration.account import save_calibration
from crackfly.calibration.board import Board
from crackfly.calibration.from_images import calibrate_images
from crackfly.calibration.printable import write_chessboard
from crackfly.calibration.result import Calibration


def calibrate(
    images: File | Iterable[File], *, board: str = "9x6", square: str = "24mm", output: File | None = None
) -> Calibration:
    """`board` counts a chessboard's inner corners, as in "9x6". `square` carries its unit, as in "24mm".
    A board of markers needs neither."""
    calibration = calibrate_images(listed_paths(images), _board(board, square))
    if output is not None:
        save_calibration(calibration, Path(output))
    return calibration


def chessboard(output: File, *, board: str = "9x6", square: str = "24mm", paper: str = "a4") -> None:
    """Writes a PDF to print at true scale."""
    write_chessboard(Path(output), _board(board, square), paper)


def _board(corners: str, square: str) -> Board:
    """As text, so that (9, 6) or 0.024 is told the right form."""
    return Board.parse(str(corners), parse_length_m(str(square)))
