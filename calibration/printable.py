"""The chessboard as a PDF at true scale, with rulers to check the print by."""

import io
from pathlib import Path

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.calibration.board import Board

PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9), "a3": (420.0, 297.0), "tabloid": (431.8, 279.4)}
_BORDER_MM = 12  # white around the pattern, which the corner finder needs and printers cannot reach
_FOOT_MM = 16


def write_chessboard(path: Path, board: Board, paper: str = "a4") -> None:
    if path.suffix.lower() != ".pdf":
        raise CrackflyError("The chessboard is a PDF, which keeps its scale in print. End its name in .pdf.")
    refuse_to_overwrite(path)
    write_atomically(path, chessboard_pdf(board, paper))


def chessboard_pdf(board: Board, paper: str = "a4") -> bytes:
    if paper.lower() not in PAPERS_MM:
        raise CrackflyError(f"'{paper}' is not a paper size. Choose from {', '.join(PAPERS_MM)}.")
    page_mm = np.array(PAPERS_MM[paper.lower()])
    squares = board.black_squares if board.columns >= board.rows else board.black_squares.T
    square_mm, room_mm = 1000 * board.square_m, page_mm - 2 * _BORDER_MM - (14, _FOOT_MM)
    if square_mm > (largest_mm := (room_mm / squares.shape[::-1]).min()):
        raise CrackflyError(
            f"A {board} board of {square_mm:g} mm squares does not fit on {paper}. "
            f"Use squares of at most {np.floor(10 * largest_mm) / 10:g}mm, or larger paper."
        )
    output = io.BytesIO()
    canvas = Canvas(output, pagesize=tuple(page_mm * mm), invariant=True)
    canvas.setTitle(f"Chessboard {board}, {square_mm:g} mm")
    canvas.setViewerPreference("PrintScaling", "None")
    canvas.scale(mm, mm)
    left, bottom = page_mm - _BORDER_MM - (room_mm + square_mm * np.array(squares.shape[::-1])) / 2
    for row, column in np.argwhere(squares):
        canvas.rect(
            left + column * square_mm, bottom + row * square_mm, square_mm, square_mm, stroke=0, fill=1
        )
    canvas.setFont("Helvetica", 3)
    canvas.drawString(140, 12.5, "Print at 100%. Both rulers must measure 100 mm. Glue it to something flat.")
    canvas.drawString(140, 8, f"crackfly calibrate --board {board} --square {square_mm:g}mm")
    _ruler(canvas, 28, 8, turn_deg=0)
    _ruler(canvas, 8, page_mm[1] / 2 + 50, turn_deg=-90)
    canvas.save()
    return output.getvalue()


def _ruler(canvas: Canvas, x_mm: float, y_mm: float, turn_deg: float) -> None:
    canvas.saveState()
    canvas.translate(x_mm, y_mm)
    canvas.rotate(turn_deg)
    canvas.setLineWidth(0.15)
    canvas.setFont("Helvetica", 2.5)
    canvas.line(0, 0, 100, 0)
    for mark in range(101):
        canvas.line(mark, 0, mark, 4 if mark % 10 == 0 else 3 if mark % 5 == 0 else 2)
        if mark % 10 == 0:
            canvas.drawCentredString(mark, 5, str(mark))
    canvas.restoreState()
