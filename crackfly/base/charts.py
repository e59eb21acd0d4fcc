"""The one way to draw: reportlab's graphics, taking arrays. Sizes are in points, and y runs up."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from reportlab import rl_config
from reportlab.graphics import shapes
from reportlab.graphics.charts.axes import XValueAxis, YValueAxis
from reportlab.lib import colors
from reportlab.lib.utils import ImageReader

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.fonts import roboto, runs_of, width_of

Rgb = tuple[int, int, int]
Colour = Rgb | str  # or "#rrggbb", or "#rrggbbaa"

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED)
INK, FAINT, RULE, PAPER = (28, 33, 40), (96, 105, 117), (216, 222, 228), (255, 255, 255)
PALE_BLUE, PALE_RED = "#dcecf6", "#f6cdb3"

TEXT_PT = 7.5
FINEST_PT = 0.15  # lines are simplified to this, since every corner costs time

rl_config.useA85 = False  # which would make pictures a quarter larger, slowly
rl_config.shapeChecking = False


@cache
def paint(colour: Colour | None) -> Any:
    if isinstance(colour, str):
        return colors.HexColor(colour, hasAlpha=len(colour) > 7)
    return colour and colors.Color(*(channel / 255 for channel in colour))


class Chart:
    """A sheet of plots and words. `drawing` goes into a PDF as it is; `chart_files` makes pictures of it."""

    def __init__(self, width_pt: float, height_pt: float) -> None:
        self.width_pt, self.height_pt = width_pt, height_pt
        self.drawing = shapes.Drawing(width_pt, height_pt, initialFontName=roboto())

    def plot(self, box_pt: ArrayLike, extent: ArrayLike) -> "Plot":
        """Both are (x0, y0, x1, y1). An extent that runs backwards turns its axis round."""
        return Plot(self, box_pt, extent)

    def text(
        self,
        at_pt: ArrayLike,
        words: str,
        size_pt: float = TEXT_PT,
        colour: Colour = INK,
        align: float = 0.0,
        bold: bool = False,
    ) -> float:
        """One line, whose middle is at the given height. `align` is 0 to begin there, and 1 to end there."""
        words = " ".join(words.split())
        (x, y), width_pt = np.ravel(at_pt).tolist(), width_of(words, size_pt, bold)

        def write(page: Any) -> None:
            page.setFillColor(paint(colour))
            left = x - align * width_pt
            for font, piece in runs_of(words, bold):
                page.setFont(font, size_pt)
                page.drawString(left, y - 0.35 * size_pt, piece)
                left += page.stringWidth(piece)

        self.drawing.add(_OnPage(write))
        return width_pt

    def badge(self, at_pt: ArrayLike, words: str, colour: Colour = INK, size_pt: float = TEXT_PT) -> None:
        (x, y), height = np.ravel(at_pt).tolist(), 1.55 * size_pt
        width = max(height, width_of(words, size_pt, bold=True) + 0.8 * size_pt)
        corner = x - width / 2, y - height / 2
        self.drawing.add(shapes.Rect(*corner, width, height, height / 2, height / 2, **_style(colour, PAPER)))
        self.text(at_pt, words, size_pt, PAPER, 0.5, bold=True)

    def legend(self, at_pt: ArrayLike, entries: Mapping[str, Colour], title: str = "") -> None:
        """In rows from the given place, as many as it needs."""
        left, y = np.ravel(at_pt).tolist()
        x = left + (self.text(at_pt, title, colour=FAINT) + 6 if title else 0)
        for words, colour in entries.items():
            if x > left and x + 13 + width_of(words, TEXT_PT) > self.width_pt:
                x, y = left, y - 12
            self.drawing.add(shapes.Rect(x, y - 3, 10, 6, **_style(colour, None)))
            x += 22 + self.text((x + 13, y), words)


class Plot:
    """A part of a chart with units of its own. What is drawn on it is cut off at its edges."""

    def __init__(self, chart: Chart, box_pt: ArrayLike, extent: ArrayLike) -> None:
        self.chart = chart
        self.box_pt, self.extent = (np.reshape(box, (2, 2)).astype(float) for box in (box_pt, extent))
        self.pt_per_unit: Floats = np.diff(self.box_pt, axis=0)[0] / np.diff(self.extent, axis=0)[0]
        edge = shapes.Path(
            _corners(self.box_pt).ravel().tolist(), [0, 1, 1, 1, 3], True, **_style(None, None)
        )
        self._shapes = shapes.Group(edge)
        chart.drawing.add(self._shapes)

    def to_pt(self, points: ArrayLike) -> Floats:
        return np.asarray((np.asarray(points)[..., :2] - self.extent[0]) * self.pt_per_unit + self.box_pt[0])

    def line(self, points: ArrayLike, colour: Colour, width_pt: float = 0.75, dashed: bool = False) -> None:
        style = _style(None, colour, width_pt, dashed)
        del style["fillColor"]
        self._shapes.add(shapes.PolyLine(self._simplified(points), strokeLineCap=1, **style))

    def area(
        self, outline: ArrayLike, fill: Colour | None, edge: Colour | None = None, width_pt: float = 0.5
    ) -> None:
        self._shapes.add(shapes.Polygon(self._simplified(outline), **_style(fill, edge, width_pt)))

    def box(
        self, corners: ArrayLike, fill: Colour | None, edge: Colour | None = None, width_pt: float = 0.5
    ) -> None:
        self.area(_corners(np.reshape(corners, (2, 2))), fill, edge, width_pt)

    def dots(
        self, points: ArrayLike, radius_pt: float, fill: Colour | None, edge: Colour | None = None
    ) -> None:
        for x, y in self.to_pt(points).reshape(-1, 2).tolist():
            self._shapes.add(shapes.Circle(x, y, radius_pt, **_style(fill, edge, 1)))

    def picture(self, pixels: Array, corners: ArrayLike | None = None) -> None:
        """Grey, or blue, green and red, with its first row at the top. It fills the plot unless placed."""
        low, high = self.box_pt if corners is None else np.sort(self.to_pt(np.reshape(corners, (2, 2))), 0)
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
        place = *low.tolist(), *(high - low).tolist()
        self._shapes.add(_OnPage(lambda page: page.drawImage(_Jpeg(io.BytesIO(jpeg)), *place)))

    def cells(self, corners: ArrayLike, cells: Mask, colour: Colour, otherwise: Colour) -> None:
        """Stretches a grid, whose first row is the top one, over a box."""
        size = 3 * np.abs(np.diff(self.to_pt(np.reshape(corners, (2, 2))), axis=0)[0]) + 1
        stencil = cv2.resize(cells.astype(np.uint8), size.astype(int), interpolation=cv2.INTER_NEAREST)
        shades = np.array([paint(shade).bitmap_rgb()[::-1] for shade in (otherwise, colour)], np.uint8)
        self.picture(shades[stencil.astype(int)], corners)

    def axes(
        self,
        x_label: str = "",
        y_label: str = "",
        grid: bool = False,
        x_ticks: Mapping[float, str] | None = None,
    ) -> None:
        """The labels stand 10 pt above the plot and 22 pt below it. Ticks are round unless named."""
        (left, bottom), (right, top) = self.box_pt.tolist()
        for axis in (0, 1):
            ruler = self._ruler(axis, x_ticks if axis == 0 else None)
            if grid and axis == 1:
                heights = map(ruler.scale, ruler._tickValues)
                rules = (
                    shapes.Line(left, y, right, y, strokeColor=paint(RULE), strokeWidth=0.4) for y in heights
                )
                self._shapes.insert(1, shapes.Group(*rules))
            self.chart.drawing.add(ruler)
        self.chart.text(((left + right) / 2, bottom - 22), x_label, colour=FAINT, align=0.5)
        self.chart.text((max(left - 22, 0), top + 10), y_label, colour=FAINT)

    def _ruler(self, axis: int, names: Mapping[float, str] | None) -> Any:
        ruler, (first, last) = (XValueAxis, YValueAxis)[axis](), self.extent[:, axis].tolist()
        length_pt = float(np.ptp(self.box_pt[:, axis]))
        ruler.setPosition(*self.box_pt[0].tolist(), length_pt)
        ruler.valueMin, ruler.valueMax, ruler.reverseDirection = (
            min(first, last),
            max(first, last),
            first > last,
        )
        ruler.valueStep = round_step(abs(last - first) * (34, 18)[axis] / length_pt)
        ruler.labelTextFormat = names.get if names else lambda value: f"{round(value, 9):zg}"
        if names:
            ruler.valueSteps = list(names)
        ruler.strokeColor, ruler.strokeWidth = paint(FAINT), 0.5
        setattr(ruler, ("tickDown", "tickLeft")[axis], 2.5)
        ruler.labels.fontName, ruler.labels.fontSize, ruler.labels.fillColor = roboto(), 7, paint(FAINT)
        ruler.configure([(first, last)])
        return ruler

    def _simplified(self, points: ArrayLike) -> list[float]:
        corners = self.to_pt(points).astype(np.float32)
        kept: list[float] = cv2.approxPolyDP(corners, FINEST_PT, False).ravel().tolist()
        return kept


def round_step(least: float, steps: Sequence[float] = (1, 2, 5)) -> float:
    """The smallest of the steps, times a power of ten, that is at least `least`."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(step * power for step in (*steps, 10) if step * power >= least))


class _OnPage(shapes.DirectDraw):  # type: ignore[misc]
    """For what the page can do and shapes cannot: keep a JPEG as it is, and change fonts in a line."""

    def __init__(self, draw: Callable[[Any], object]) -> None:
        self._draw = draw

    def drawDirectly(self, renderer: Any) -> None:
        self._draw(renderer._canvas)


class _Jpeg(ImageReader):  # type: ignore[misc]
    """reportlab would decode it, and keep the pixels, only to tell it from other pictures."""

    _dataA = None

    def getRGBData(self) -> bytes:
        return bytes(self.fp.getvalue())


def _corners(box: Floats) -> Floats:
    (x0, y0), (x1, y1) = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def _style(
    fill: Colour | None, edge: Colour | None, width_pt: float = 0.5, dashed: bool = False
) -> dict[str, Any]:
    return {
        "fillColor": paint(fill),
        "strokeColor": paint(edge),
        "strokeWidth": width_pt,
        "strokeLineJoin": 1,
        "strokeDashArray": [2.5, 2.5] if dashed else None,
    }
