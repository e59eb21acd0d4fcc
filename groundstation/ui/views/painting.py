"""Paints any part of a map, at any zoom, in a time that depends on that part alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.charts import PAPER, Rgb
from crackfly.groundstation.reports.palette import NOT_SEEN

CRACK_PIXELS: Rgb = (230, 60, 20)
SEGMENT_PX = 7  # lines are thinned out until their segments are about this long on the screen
CROWDED_PX = 30  # between lines, on average; halos would then hide more than they show
BRIGHTENING = 1.18  # lines show better on a paler wall
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class ScreenTile:
    """A square of screen pixels, counted right and down from the wall's lower left corner."""

    left_px: int
    top_px: int
    side_px: int
    px_per_mm: float


class Pyramid:
    """A layer of a map, and its halvings. `gain` keeps thin marks from fading as they shrink."""

    def __init__(
        self, layer: Grey, mm_per_px: float, gain: float = 1.0, own_from_wall: Floats | None = None
    ) -> None:
        self._levels, self._mm_per_px, self._rows = [layer], mm_per_px, len(layer)
        self._own_from_wall = np.vstack([np.eye(2, 3) if own_from_wall is None else own_from_wall, (0, 0, 1)])
        while min(layer.shape[:2]) > 64:
            layer = cv2.resize(layer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            layer = layer if gain == 1 else cv2.convertScaleAbs(layer, alpha=gain)
            self._levels.append(layer)

    def cut(self, tile: ScreenTile, outside: int = 0) -> Grey:
        shrinking = 1 / (tile.px_per_mm * self._mm_per_px)
        level = min(max(math.floor(math.log2(shrinking) + 0.35), 0), len(self._levels) - 1)
        texel_mm = self._mm_per_px * 2**level
        wall_from_tile = np.array(
            [[1, 0, tile.left_px + 0.5], [0, -1, -tile.top_px - 0.5], [0, 0, tile.px_per_mm]]
        )
        level_from_own = np.array([[1 / texel_mm, 0, -0.5], [0, -1 / texel_mm, self._rows / 2**level - 0.5]])
        matrix = level_from_own @ self._own_from_wall @ wall_from_tile / tile.px_per_mm
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (tile.side_px, tile.side_px)
        return cv2.warpAffine(self._levels[level], matrix, size, flags=flags, borderValue=(outside,) * 3)


class Strokes:
    """Lines on the wall. Each has an owner, and each of its points an index into `colours`."""

    def __init__(
        self,
        paths_mm: Sequence[Floats],
        owners: Sequence[int],
        colours: Sequence[Rgb],
        shades: ArrayLike = 0,
        thickness_px: int = 2,
        halo: Rgb | None = PAPER,
    ) -> None:
        counts = np.array([len(path) for path in paths_mm], int)
        self._points = np.concatenate([np.zeros((0, 2)), *(path[:, :2] for path in paths_mm)]).astype(
            np.float32
        )
        self._owners, self._shades = np.repeat(owners, counts), np.broadcast_to(shades, len(self._points))
        self._after_start = np.arange(len(self._points)) - np.repeat(np.cumsum(counts) - counts, counts)
        self._before_end = np.repeat(counts, counts) - 1 - self._after_start
        self._colours, self._thickness_px, self._halo = colours, thickness_px, halo
        steps = np.diff(self._points, axis=0)[self._before_end[:-1] > 0]
        self._step_mm = max(float(np.hypot(*steps.T).mean()), 0.01) if len(steps) else 1.0
        spread_mm = np.ptp(self._points, axis=0) if len(steps) else (0, 0)
        self._spacing_mm = float(max(spread_mm)) ** 2 / max(self._step_mm * len(steps), 1e-9)
        self._by_stride: dict[int, tuple[Array, Array, Floats]] = {}

    def paint(self, picture: Array, tile: ScreenTile, density: float) -> None:
        margin_px, corner = 6 * density, np.array([tile.left_px, tile.top_px])
        low_px = np.array([tile.left_px, -tile.top_px - tile.side_px]) - margin_px
        high_px = low_px + tile.side_px + 2 * margin_px
        firsts, lasts = self._within(
            low_px / tile.px_per_mm, high_px / tile.px_per_mm, tile.px_per_mm / density
        )
        ends = (
            self._points[np.stack([firsts, lasts], axis=1)] * (tile.px_per_mm, -tile.px_per_mm) - corner - 0.5
        )
        segments = np.rint(ends * 2**_SUBPIXEL_BITS).astype(np.int32)
        shades = self._shades[(firsts + lasts) // 2]
        has_room = len(segments) and self._spacing_mm * tile.px_per_mm > CROWDED_PX * density
        passes = [(segments, self._halo, self._thickness_px + 2)] if self._halo and has_room else []
        passes += [
            (segments[shades == shade], self._colours[shade], self._thickness_px)
            for shade in set(shades.tolist())
        ]
        for lines, colour, thickness_px in passes:
            cv2.polylines(
                picture, lines, False, colour, round(thickness_px * density), cv2.LINE_AA, _SUBPIXEL_BITS
            )

    def nearest(self, place_mm: ArrayLike, reach_mm: float) -> tuple[float, int] | None:
        """The distance and the owner of the nearest line, if any is within reach."""
        place = np.asarray(place_mm)
        firsts, lasts = self._within(place - reach_mm, place + reach_mm, 2 * SEGMENT_PX / reach_mm)
        along, offsets = self._points[lasts] - self._points[firsts], place - self._points[firsts]
        shares = np.clip((along * offsets).sum(axis=1) / ((along * along).sum(axis=1) + 1e-9), 0, 1)
        gaps_mm = np.hypot(*(offsets - shares[:, None] * along).T)
        if not (gaps_mm <= reach_mm).any():
            return None
        return float(gaps_mm.min()), int(self._owners[firsts[gaps_mm.argmin()]])

    def _within(self, low_mm: Floats, high_mm: Floats, px_per_mm: float) -> tuple[Array, Array]:
        stride = 2 ** max(round(math.log2(SEGMENT_PX / (px_per_mm * self._step_mm))), 0)
        if stride not in self._by_stride:
            firsts = np.flatnonzero((self._after_start % stride == 0) & (self._before_end > 0))
            lasts = firsts + np.minimum(self._before_end[firsts], stride)
            ends = self._points[firsts].T, self._points[lasts].T
            self._by_stride[stride] = firsts, lasts, np.vstack([np.minimum(*ends), np.maximum(*ends)]).copy()
        firsts, lasts, (left, bottom, right, top) = self._by_stride[stride]
        (u0, v0), (u1, v1) = low_mm.tolist(), high_mm.tolist()
        meets = np.flatnonzero((left <= u1) & (right >= u0) & (bottom <= v1) & (top >= v0))
        return firsts[meets], lasts[meets]


@dataclass(frozen=True)
class Painting:
    """From the bottom up."""

    picture: Pyramid | None = None
    ground: int = 150  # the grey where there is no picture
    coverage: Pyramid | None = None
    tints: Sequence[tuple[Pyramid, Rgb, float]] = field(default_factory=tuple)  # with their opacity
    strokes: Sequence[Strokes] = field(default_factory=tuple)

    def paint(self, tile: ScreenTile, density: float = 1.0) -> Array:
        """Red, green and blue. `density` is the screen's pixels to a logical one."""
        shape = tile.side_px, tile.side_px
        grey = self.picture.cut(tile, self.ground) if self.picture else np.full(shape, self.ground, np.uint8)
        if grey.ndim == 2:
            picture = cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=BRIGHTENING), cv2.COLOR_GRAY2RGB)
        else:  # a photograph, which is bright already
            picture = cv2.cvtColor(grey, cv2.COLOR_BGR2RGB)
        if self.coverage and (unseen := self.coverage.cut(tile, 255) < 128).any():
            steps = np.arange(tile.side_px)
            stripes = (steps[:, None] + steps + tile.left_px + tile.top_px) % round(
                12 * density
            ) < 2 * density
            _tint(picture, unseen * np.where(stripes, np.uint8(255), np.uint8(70)), NOT_SEEN, 0.9)
        for layer, colour, opacity in self.tints:
            _tint(picture, layer.cut(tile), colour, opacity)
        for strokes in self.strokes:
            strokes.paint(picture, tile, density)
        return picture


def _tint(picture: Array, amount: Grey, colour: Rgb, opacity: float) -> None:
    if amount.any():
        share = amount * np.float32(opacity / 255)
        flat = cv2.merge([np.full_like(amount, channel) for channel in colour])
        cv2.blendLinear(picture, flat, 1 - share, share, picture)
