"""A picture with axes in millimetres, on which the reports' figures are drawn."""

import math
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.reports.palette import FAINT, INK, PAPER, Rgb

_SUBPIXEL_BITS = 4


class Chart:
    """`extent` is (x0, y0, x1, y1) in the figure's units, with y up. Margins: left, top, right, bottom."""

    def __init__(
        self,
        extent: tuple[float, float, float, float],
        size_px: tuple[int, int],
        margins_px: tuple[int, int, int, int] = (0, 0, 0, 0),
        text_px: int = 18,
        least_width_px: int = 0,
    ) -> None:
        self.extent, self.text_px = extent, text_px
        self.left, self.top = margins_px[:2]
        self.right, self.bottom = self.left + size_px[0], self.top + size_px[1]
        width = max(self.right + margins_px[2], least_width_px)
        self.image: Array = np.full((self.bottom + margins_px[3], width, 3), 255, np.uint8)

    @property
    def plot(self) -> Array:
        """The pixels inside the axes, blue first."""
        return self.image[self.top : self.bottom, self.left : self.right]

    def pixels(self, points: ArrayLike) -> Floats:
        x0, y0, x1, y1 = self.extent
        scale = np.array([(self.right - self.left) / (x1 - x0), (self.top - self.bottom) / (y1 - y0)])
        return np.asarray(
            (np.asarray(points)[..., :2] - (x0, y0)) * scale + (self.left - 0.5, self.bottom - 0.5)
        )

    def line(self, pixels: ArrayLike, colour: Rgb, thickness: int = 1) -> None:
        cv2.polylines(
            self.image, [_fixed(pixels)], False, colour[::-1], thickness, cv2.LINE_AA, _SUBPIXEL_BITS
        )

    def fill(self, pixels: ArrayLike, colour: Rgb) -> None:
        cv2.fillPoly(self.image, [_fixed(pixels)], colour[::-1], cv2.LINE_AA, _SUBPIXEL_BITS)

    def circle(self, pixel: ArrayLike, radius_px: float, colour: Rgb, thickness: int = cv2.FILLED) -> None:
        centre, radius = _fixed(pixel).tolist(), int(_fixed(radius_px))
        cv2.circle(self.image, centre, radius, colour[::-1], thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def text_width(self, text: str) -> int:
        return cv2.getTextSize((0, 0), text, (0, 0), _font(), self.text_px)[2]

    def text(self, text: str, x: float, y: float, colour: Rgb = INK, align: float = 0.0) -> None:
        """`y` is the middle of the line. `align` runs from 0, starting at `x`, to 1, ending there."""
        origin = round(x - align * self.text_width(text)), round(y + 0.36 * self.text_px)
        cv2.putText(self.image, text, origin, colour[::-1], _font(), self.text_px)

    def badge(self, text: str, pixel: Floats, colour: Rgb = INK) -> None:
        radius = max(0.8 * self.text_px, 0.6 * self.text_width(text) + 3)
        self.circle(pixel, radius + 2, PAPER)
        self.circle(pixel, radius, colour)
        self.text(text, pixel[0], pixel[1], PAPER, align=0.5)

    def axes(self, x_label: str, y_label: str) -> None:
        x0, y0, x1, y1 = self.extent
        self.line(self.pixels([(x0, y1), (x0, y0), (x1, y0)]), FAINT)
        for value in ticks(x0, x1, (self.right - self.left) / (4.5 * self.text_px)):
            x, y = self.pixels((value, y0))
            self.line([(x, y), (x, y + 6)], FAINT)
            self.text(f"{value:g}", x, y + self.text_px + 2, FAINT, align=0.5)
        for value in ticks(y0, y1, (self.bottom - self.top) / (2.5 * self.text_px)):
            x, y = self.pixels((x0, value))
            self.line([(x - 6, y), (x, y)], FAINT)
            self.text(f"{value:g}", x - 10, y, FAINT, align=1)
        self.text(x_label, (self.left + self.right) / 2, self.bottom + 2.4 * self.text_px, FAINT, align=0.5)
        self.text(y_label, 8, self.top - 1.3 * self.text_px, FAINT)

    def scale_bar(self, x: float, y: float, longest_px: float) -> None:
        px_per_mm = (self.right - self.left) / (self.extent[2] - self.extent[0])
        length_mm = round_step(longest_px / px_per_mm / 2.5)
        end = x + length_mm * px_per_mm
        self.line([(x, y - 6), (x, y), (end, y), (end, y - 6)], INK, 2)
        self.text(f"{length_mm:g} mm", end + 10, y - 3)

    def jpeg(self) -> bytes:
        return cv2.imencode(".jpg", self.image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, ... that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def ticks(low: float, high: float, most: float) -> list[float]:
    step = round_step((high - low) / max(most, 1))
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step + 1e-6) + 1)]


def font_file(weight: str) -> str:
    return str(files("font_roboto") / "files" / f"Roboto-{weight}.ttf")


def _fixed(pixels: ArrayLike) -> Array:
    return np.asarray(np.rint(np.asarray(pixels) * 2**_SUBPIXEL_BITS), np.int32)


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace(font_file("Regular"))
