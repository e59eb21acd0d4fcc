"""A flat surface of any size, painted on demand in tiles at the resolution that a view needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from crackfly.base.arrays import Floats

FINEST_MM_PER_PX = 0.025
TILE_PX = 256
CACHED_TILES = 400  # 100 MB


@dataclass(frozen=True)
class TexelWindow:
    """Texels of the surface. Texel (0, 0) has its lower left corner at the origin, and rows run up."""

    level: int  # each level doubles the size of a texel
    column: int
    row: int
    columns: int
    rows: int

    @property
    def mm_per_px(self) -> float:
        return FINEST_MM_PER_PX * 2.0**self.level

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def u_mm(self) -> Floats:
        return ((self.column + np.arange(self.columns) + 0.5) * self.mm_per_px).astype(np.float32)

    @property
    def v_mm(self) -> Floats:
        return ((self.row + np.arange(self.rows) + 0.5) * self.mm_per_px).astype(np.float32)

    def pixels(self, points_mm: Floats) -> Floats:
        """Rows of (u, v, width) in this window's pixels."""
        return np.asarray(points_mm / self.mm_per_px - (self.column + 0.5, self.row + 0.5, 0))


def window_over(low_mm: tuple[float, float], high_mm: tuple[float, float], mm_per_px: float) -> TexelWindow:
    """The coarsest window that holds the rectangle with texels no larger than `mm_per_px`."""
    level = max(0, int(np.log2(mm_per_px / FINEST_MM_PER_PX) + 1e-9))
    texel_mm = FINEST_MM_PER_PX * 2.0**level
    column, row = (int(np.floor(side / texel_mm)) for side in low_mm)
    last_column, last_row = (int(np.ceil(side / texel_mm)) for side in high_mm)
    return TexelWindow(level, column, row, last_column - column, last_row - row)


class Surface(ABC):
    def __init__(self) -> None:
        self._tile = lru_cache(CACHED_TILES)(self.paint)

    def __getstate__(self) -> dict[str, Any]:
        """A surface travels to another process without its cache."""
        return {name: value for name, value in vars(self).items() if name != "_tile"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Surface.__init__(self)

    @abstractmethod
    def paint(self, window: TexelWindow) -> Floats:
        """Reflectance from 0 to 1, float32. Concrete is about 0.55."""

    def reflectance(self, window: TexelWindow) -> Floats:
        """As `paint`, through a cache of tiles."""
        result = np.empty(window.shape, np.float32)
        for top in range(-(window.row % TILE_PX), window.rows, TILE_PX):
            for left in range(-(window.column % TILE_PX), window.columns, TILE_PX):
                tile = self._tile(
                    TexelWindow(window.level, window.column + left, window.row + top, TILE_PX, TILE_PX)
                )
                result[max(top, 0) : top + TILE_PX, max(left, 0) : left + TILE_PX] = tile[
                    max(-top, 0) : window.rows - top, max(-left, 0) : window.columns - left
                ]
        return result
