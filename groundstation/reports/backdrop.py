"""The wall as a picture to draw on: in its own colours, and hatched where it is unknown."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Grey, Mask
from crackfly.base.charts import Rgb
from crackfly.groundstation.mapping.result.crack_map import CrackMap, read_layer
from crackfly.groundstation.reports.palette import LESS_SHARP, NOT_SEEN

WALL_LEVEL = 180  # frames are dark, so a wall's median is shown this bright, if its highlights allow
OFF_WALL = 244
NARROWEST_STEP_MM = 0.02  # of a grey level in `narrowest.png`
CLEARLY_WORSE = 1.5
CLEAR_BAND_MM = 40.0


class Backdrop:
    def __init__(self, saved: CrackMap) -> None:
        self.saved, self.register = saved, saved.register

    @cached_property
    def mosaic(self) -> Array:
        """Grey, or blue, green and red."""
        return read_layer(self.saved.inspection, "mosaic", cv2.IMREAD_ANYCOLOR)

    @cached_property
    def less_sharp(self) -> Grey | None:
        """255 where a crack had to be clearly wider to show than the register says. None if nowhere."""
        if self.register.narrowest_crack_mm is None or not (self.saved.folder / "narrowest.png").exists():
            return None
        worse = (self.saved.layer("narrowest") > self.less_sharp_mm / NARROWEST_STEP_MM) * np.uint8(255)
        # A crack's own darkness counts against the wall around it, and must not be hatched over.
        scale, height_mm = (
            np.divide(worse.shape[::-1], self.register.wall_size_mm),
            self.register.wall_size_mm[1],
        )
        cracks = *self.register.cracks, *self.register.rejected_cracks
        paths = [np.array(path)[:, :2] for crack in cracks for path in crack.paths]
        lines = [((path * (1, -1) + (0, height_mm)) * scale).astype(np.int32) for path in paths]
        cv2.polylines(worse, lines, False, (0,), int(np.clip(CLEAR_BAND_MM * scale[0], 1, 255)))
        return worse if worse.any() else None

    @property
    def less_sharp_mm(self) -> float:
        return CLEARLY_WORSE * (self.register.narrowest_crack_mm or 0)

    def photograph(self, box_mm: ArrayLike, size_px: tuple[int, int]) -> Array:
        """Of any box, which may reach past the wall."""
        return self._cut(self.mosaic, box_mm, size_px, OFF_WALL, self._gain)

    def hatched(self, box_mm: ArrayLike, size_px: tuple[int, int]) -> Array:
        picture, coverage = (
            self.photograph(box_mm, size_px),
            self._cut(self.saved.coverage, box_mm, size_px, 255),
        )
        if picture.ndim == 2:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        unseen = coverage < 200
        if self.less_sharp is not None:
            _hatch(picture, (self._cut(self.less_sharp, box_mm, size_px, 0) > 127) & ~unseen, LESS_SHARP, -1)
        picture[unseen] = picture[unseen] // 2 + 120
        _hatch(picture, unseen, NOT_SEEN, 1)
        return picture

    @cached_property
    def _gain(self) -> float:
        stride = max(self.mosaic.shape) // 300 + 1
        some = self.mosaic[::stride, ::stride]
        usual, bright = np.percentile(some[some > 0], (50, 99)) if some.any() else (255, 255)
        return float(max(min(WALL_LEVEL / usual, 255 / bright), 1))

    def _cut(
        self, layer: Array, box_mm: ArrayLike, size_px: tuple[int, int], outside: int, gain: float = 1
    ) -> Array:
        """A layer of any size covers the whole wall."""
        (u0, v0, u1, v1), (width_mm, height_mm) = np.ravel(box_mm), self.register.wall_size_mm
        sides = np.array(layer.shape[1::-1])
        low, high = np.array([(u0, height_mm - v1), (u1, height_mm - v0)]) * sides / (width_mm, height_mm)
        first = np.clip(np.floor(low).astype(int) - 2, 0, sides - 1)
        last = np.clip(np.ceil(high).astype(int) + 2, first + 1, sides)
        part, zoom = layer[first[1] : last[1], first[0] : last[0]], np.array(size_px) / (high - low)
        if zoom.max() < 1:
            size = np.maximum(np.rint((last - first) * zoom), 1).astype(int)
            while part.shape[0] >= 2 * size[1] and part.shape[1] >= 2 * size[0]:
                # Halving averages four pixels too, several times as fast.
                half = part.shape[1] // 2, part.shape[0] // 2
                part = cv2.resize(part, half, interpolation=cv2.INTER_LINEAR)
            part = cv2.resize(part, size.tolist(), interpolation=cv2.INTER_AREA)
        step = zoom * (last - first) / part.shape[1::-1]
        matrix = np.column_stack([np.diag(step), (first - low) * zoom + step / 2 - 0.5])
        part = cv2.convertScaleAbs(part, alpha=gain)
        picture = cv2.warpAffine(
            part, matrix, size_px, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        (left, top), (right, bottom) = np.rint(np.clip([-low * zoom, (sides - low) * zoom], 0, None)).astype(
            int
        )
        picture[:top] = picture[bottom:] = picture[:, :left] = picture[:, right:] = outside
        return picture


def _hatch(picture: Array, where: Mask, colour: Rgb, lean: int) -> None:
    if where.any():
        rows, columns = np.nonzero(where)
        on_line = (rows + lean * columns) % 16 < 3
        picture[rows[on_line], columns[on_line]] = colour[::-1]
