"""Charts drawn with Pillow, for the pictures of a calibration and of a plan."""

import io
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from crackfly.base.arrays import Floats, Mask
from crackfly.base.files import write_atomically

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
INK, GREY, PALE, PALE_BLUE, PALE_RED = "#222222", "#8a8a8a", "#e9e9e9", "#dcecf6", "#f6cdb3"
_FINE = 2  # everything is drawn this much larger and then shrunk, for smooth lines
_MAKER = "crackfly"


class PictureSheet:
    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (_FINE * width, _FINE * height), "white")
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def text(self, at: ArrayLike, words: str, size: int = 14, colour: str = INK, anchor: str = "lm") -> float:
        """Returns the width. The built-in font has few signs beyond ASCII."""
        font, words = ImageFont.load_default(_FINE * size), " ".join(words.split())
        self._draw.text(_fine(at)[0], words, colour, font, anchor)
        return font.getlength(words) / _FINE

    def line(self, points: ArrayLike, colour: str, width: float = 1) -> None:
        self._draw.line(_fine(points), colour, round(_FINE * width))

    def box(self, corners: ArrayLike, fill: str | None = None, outline: str | None = None) -> None:
        self._draw.rectangle(_fine(np.sort(np.reshape(corners, (2, 2)), axis=0)), fill, outline, _FINE)

    def dots(self, points: ArrayLike, colour: str, radius: float) -> None:
        for point in _fine(points):
            self._draw.circle(point, _FINE * radius, colour)

    def cells(self, corners: ArrayLike, cells: Mask, colour: str) -> None:
        """Stretches a grid, whose first row is the top one, over a box."""
        low, high = np.rint(_FINE * np.sort(np.reshape(corners, (2, 2)), axis=0)).astype(int)
        width, height = np.maximum(high - low, 1).tolist()
        stencil = Image.fromarray(cells).resize((width, height), Image.Resampling.NEAREST)
        self._image.paste(colour, (int(low[0]), int(low[1])), stencil)

    def legend(self, x: float, y: float, entries: dict[str, str]) -> None:
        for label, colour in entries.items():
            self.box([(x, y - 6), (x + 16, y + 6)], colour)
            x += 44 + self.text((x + 22, y), label, 13)

    def png(self) -> bytes:
        output, notes = io.BytesIO(), PngImagePlugin.PngInfo()
        notes.add_text("Software", _MAKER)
        self._image.reduce(_FINE).save(output, "PNG", pnginfo=notes, compress_level=3)
        return output.getvalue()


@dataclass(frozen=True)
class Axes:
    """Maps data to a sheet: `origin` is where data (0, 0) falls."""

    origin: tuple[float, float]
    scale: tuple[float, float]

    def __call__(self, points: ArrayLike) -> Floats:
        return np.asarray(np.reshape(points, (-1, 2)) * self.scale + self.origin)


def round_ticks(low: float, high: float, most: int = 10) -> list[float]:
    power = 10 ** np.floor(np.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= high - low)
    return [float(step * index) for index in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]


def write_picture_beside(path: Path, png: bytes) -> Path:
    """As STEM.png. An earlier picture of ours is replaced; any other file is left, and a number added."""
    names = (f"{path.stem}{'' if number == 1 else f'-{number}'}.png" for number in count(1))
    target = next(file for file in map(path.with_name, names) if not file.exists() or _is_ours(file))
    write_atomically(target, png)
    return target


def _is_ours(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == _MAKER
    except (OSError, Image.DecompressionBombError):
        return False


def _fine(points: ArrayLike) -> list[tuple[float, float]]:
    return [(x, y) for x, y in (_FINE * np.reshape(points, (-1, 2))).tolist()]
