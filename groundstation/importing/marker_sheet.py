"""The markers as a PDF at true size, to be cut out."""

import io
from pathlib import Path

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.calibration.printable import PAPERS_MM
from crackfly.groundstation.mapping.alignment.from_images.marker_areas import PAPER_MARGIN
from crackfly.groundstation.mapping.alignment.from_images.markers import CELLS, marker_cells

SIDE_MM = 50.0
SMALLEST_MM = 10.0
MOST = 50
_BORDER_MM, _FOOT_MM = 8, 14


def write_markers(path: Path, side_mm: float = SIDE_MM, count: int = 6, paper: str = "a4") -> None:
    if path.suffix.lower() != ".pdf":
        raise CrackflyError("The markers are a PDF, which keeps their size in print. End its name in .pdf.")
    if paper.lower() not in PAPERS_MM:
        raise CrackflyError(f"'{paper}' is not a paper size. Choose from {', '.join(PAPERS_MM)}.")
    page_mm = np.array(sorted(PAPERS_MM[paper.lower()]))
    room_mm, tile_mm = page_mm - 2 * _BORDER_MM - (0, _FOOT_MM), side_mm * (1 + 2 * PAPER_MARGIN)
    if not SMALLEST_MM <= side_mm <= (largest_mm := room_mm.min() // (1 + 2 * PAPER_MARGIN)):
        raise CrackflyError(
            f"On {paper}, a marker can be {SMALLEST_MM:g} to {largest_mm:g} mm, not {side_mm:g}."
        )
    if not 1 <= count <= MOST:
        raise CrackflyError(f"There are {MOST} different markers. Ask for 1 to {MOST}.")
    refuse_to_overwrite(path)
    columns, rows = (room_mm // tile_mm).astype(int)
    output = io.BytesIO()
    canvas = Canvas(output, pagesize=tuple(page_mm * mm), invariant=True)
    canvas.setTitle(f"Markers of {side_mm:g} mm")
    canvas.setViewerPreference("PrintScaling", "None")
    for first in range(0, count, columns * rows):
        canvas.scale(mm, mm)
        for place, number in enumerate(range(first, min(first + columns * rows, count))):
            left = (page_mm[0] - columns * tile_mm) / 2 + place % columns * tile_mm
            _draw_marker(
                canvas, number, left, page_mm[1] - _BORDER_MM - (place // columns + 1) * tile_mm, side_mm
            )
        canvas.setFont("Helvetica", 3)
        canvas.drawString(
            15, 16, f"Print at 100%. A black square must measure {side_mm:g} mm, across and down."
        )
        canvas.drawString(
            15, 11, f"Cut along the lines, fix each flat on the wall, and import with --marker {side_mm:g}mm."
        )
        canvas.showPage()
    canvas.save()
    write_atomically(path, output.getvalue())


def _draw_marker(canvas: Canvas, number: int, left_mm: float, bottom_mm: float, side_mm: float) -> None:
    canvas.saveState()
    canvas.translate(left_mm + PAPER_MARGIN * side_mm, bottom_mm + PAPER_MARGIN * side_mm)
    canvas.scale(side_mm, side_mm)
    # One path, or viewers and printers leave hairlines between the cells.
    cells = canvas.beginPath()
    for row, column in np.argwhere(marker_cells(number) == 0):
        cells.rect(column / CELLS, 1 - (row + 1) / CELLS, 1 / CELLS, 1 / CELLS)
    canvas.drawPath(cells, stroke=0, fill=1)
    canvas.setStrokeGray(0.6)
    canvas.setLineWidth(0.1 / side_mm)
    canvas.rect(-PAPER_MARGIN, -PAPER_MARGIN, 1 + 2 * PAPER_MARGIN, 1 + 2 * PAPER_MARGIN)
    canvas.setFillGray(0.45)
    canvas.setFont("Helvetica", 0.05)
    canvas.drawCentredString(0.5, -0.22, f"No. {number}, {side_mm:g} mm")
    canvas.restoreState()
