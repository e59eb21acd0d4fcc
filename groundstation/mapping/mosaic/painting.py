"""One picture of the wall, from every frame that shows it, and where it was seen well.

Everything smooth (where a frame's pixels fall, its weight, its gain) is worked out on a coarse grid of cells,
and only then stretched to full size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.alignment.placed_frames import PIXEL_POWER, PlacedFrames
from crackfly.groundstation.mapping.geometry.canvas import WALL_GREY, Canvas, Window
from crackfly.groundstation.mapping.mosaic.clarity import REGIONS, measure_clarity
from crackfly.groundstation.mapping.mosaic.coverage import BLOCK_PX, Cause, Coverage, leave_out, narrowest_mm
from crackfly.groundstation.mapping.mosaic.fusion import agreement, is_smeared, sharpened
from crackfly.groundstation.mapping.result.register import Area
from crackfly.groundstation.mapping.settings import MosaicSettings

CELL_PX = 16
LEAST_SHARE = 0.1  # of the best view's weight; a worse view is left out
MOST_SPREAD = 0.13  # of the wall's brightness, between frames of one place
DARK = 22  # the wall's grey level in a frame
_INNER = np.s_[1:-1, 1:-1]  # of the cells: one spare lies all round


@dataclass(frozen=True)
class _Layer:
    frame: int
    cells: Window
    pixels: Floats
    gain: Floats
    weight: Floats
    mm_per_px: Floats
    blur_px: Floats
    inside_px: Floats
    cause: Array


def paint_mosaic(
    placed: PlacedFrames,
    canvas: Canvas,
    not_wall: Sequence[Area],
    settings: MosaicSettings,
    progress: Progress,
) -> tuple[Grey, Coverage]:
    """The mosaic is plain grey where no frame shows the wall."""
    painter = _Painter(placed, canvas, settings)
    in_parallel(painter.paint, canvas.tiles(), "Stitching", progress)
    wall_px = leave_out(painter.seen, not_wall, canvas)
    sizes_mm = painter.narrowest_mm / (1 - max(placed.veil.likely, 0))
    return painter.mosaic, Coverage(painter.seen, painter.causes, sizes_mm, wall_px)


class _Painter:
    def __init__(self, placed: PlacedFrames, canvas: Canvas, settings: MosaicSettings) -> None:
        self._placed, self._canvas, self._settings = placed, canvas, settings
        self._clarity = measure_clarity(placed)
        self._softened = lru_cache(2000)(self._soften)
        self.mosaic, self.seen = canvas.blank(), canvas.blank()
        blocks = [-(-side // BLOCK_PX) for side in canvas.shape]
        self.causes, self.narrowest_mm = np.zeros(blocks, np.uint8), np.zeros(blocks, np.float32)

    def paint(self, tile: Window) -> None:
        blocks = tuple(slice(side.start // BLOCK_PX, -(-side.stop // BLOCK_PX)) for side in tile)
        # Stretching is exact only between the centres of cells.
        rows, columns = (
            np.arange(side.start * BLOCK_PX - CELL_PX, side.stop * BLOCK_PX + CELL_PX, CELL_PX)
            for side in blocks
        )
        centres_mm = self._canvas.to_mm(np.stack(np.meshgrid(columns, rows), axis=-1) + (CELL_PX - 1) / 2)
        frames = self._placed.meeting((*centres_mm[-1, 0], *centres_mm[0, -1]))
        layers = [layer for frame in frames if (layer := self._layer(frame, centres_mm))]
        if not layers:
            self.mosaic[tile] = WALL_GREY
            return
        shares, uneven = self._shares(layers, centres_mm.shape[:2])
        picture = _stretch(np.where(shares.any(axis=0), 0, WALL_GREY))
        pixel_mm, blur_mm, least_depth = np.zeros((3, *uneven.shape))
        for layer, share in zip(layers, shares, strict=True):
            self._add_frame(picture, layer, share[layer.cells])
            pixel_mm[layer.cells] += share[layer.cells] * layer.mm_per_px
            least_depth[layer.cells] += share[layer.cells] * self._clarity.least_depth[layer.frame]
            blur_mm[layer.cells] += share[layer.cells] * layer.mm_per_px * layer.blur_px
        if self._placed.fusable and self._canvas.gain > 1.1:
            # One frame alone is too noisy to be sharpened, and a close-up has no need.
            averaged = 1 / (np.square(shares).sum(axis=0) + 1e-9)
            coarseness = (pixel_mm / self._canvas.mm_per_px - 1) / (self._canvas.gain - 1)
            amount = np.clip(averaged / 4, 0, 1) * np.clip(coarseness, 0, 1)
            picture += _stretch(amount) * (sharpened(picture, self._canvas.gain) - picture)

        own = tuple(slice(CELL_PX, CELL_PX + side.stop - side.start) for side in tile)
        grey = cv2.convertScaleAbs(cv2.max(picture, np.zeros(1)))
        clearance, causes = self._judge(layers, uneven)
        self.mosaic[tile], self.seen[tile] = grey[own], (_stretch(clearance)[own] > 0) * np.uint8(255)
        self.causes[blocks] = _by_block(causes).min(axis=(1, 3))
        self.narrowest_mm[blocks] = narrowest_mm(
            grey[CELL_PX:-CELL_PX, CELL_PX:-CELL_PX],
            _by_block(blur_mm).mean(axis=(1, 3)),
            _by_block(least_depth).mean(axis=(1, 3)),
            self._canvas.mm_per_px,
        )

    def _layer(self, frame: int, centres_mm: Floats) -> _Layer | None:
        placed, settings, cell_mm = self._placed, self._settings, CELL_PX * self._canvas.mm_per_px
        left, bottom, right, top = placed.views.footprints_mm[frame] + np.array([-3, -3, 3, 3]) * cell_mm
        rows = slice(*np.searchsorted(-centres_mm[:, 0, 1], (-top, -bottom)))
        columns = slice(*np.searchsorted(centres_mm[0, :, 0], (left, right)))
        if not centres_mm[rows, columns].size:
            return None
        # The weight reaches a little past the frame, so that stretching it leaves no fringe inside.
        sight = placed.sight(frame, centres_mm[rows, columns], 1.5 * cell_mm)
        places, blur_px = placed.places(frame, sight.pixels), self._clarity.blur_px[frame]
        x, y = np.moveaxis((places.clip(0, 0.999) * REGIONS).astype(int), -1, 0)
        faults = {
            Cause.NO_FRAME: sight.weight == 0,
            Cause.TOO_FAR: sight.mm_per_px > settings.coarsest_view * self._canvas.frame_mm_per_px,
            Cause.EXPOSURE: ~sight.exposed,
            Cause.NO_DETAIL: np.isinf(blur_px),
            Cause.BLURRED: (blur_px > settings.most_blur_px)
            & (blur_px * sight.mm_per_px > settings.most_blur_mm),
            Cause.SMEARED: ~self._clarity.clear[frame, y, x],
        }
        cause = np.select(list(faults.values()), list(faults), Cause.SEEN)
        weight = sight.weight * np.where(cause == Cause.SEEN, 1, 1e-6)
        # At its rim a close-up counts as any frame does, or its last pixels would smear the wall.
        finer = np.minimum(sight.mm_per_px / self._canvas.frame_mm_per_px, 1)
        weight *= np.where(sight.inside_px * sight.mm_per_px < cell_mm, finer**PIXEL_POWER, 1)
        gain = placed.shading.gain_at(frame, places)
        local_px = self._clarity.local_blur_px[frame, y, x].clip(max=20)
        return _Layer(
            frame,
            (rows, columns),
            sight.pixels,
            gain,
            weight,
            sight.mm_per_px,
            local_px,
            sight.inside_px,
            cause,
        )

    def _shares(self, layers: list[_Layer], shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """What each layer gives to each cell, and where the layers do not agree."""
        placed, best = self._placed, np.full(shape, 1e-300)
        for layer in layers:
            np.maximum(best[layer.cells], layer.weight, out=best[layer.cells])
        shares, uneven = np.zeros((len(layers), *shape), np.float32), np.zeros(shape, bool)
        for layer, share in zip(layers, shares, strict=True):
            # Frames that only their poses placed would double a crack if blended, so the best one wins.
            least = LEAST_SHARE if placed.matched[layer.frame] and not placed.loosely_placed else 0.97
            share[layer.cells] = np.maximum(layer.weight / best[layer.cells] - least, 0)
        if placed.fusable and len(layers) > 2:
            cells = np.zeros_like(shares)
            for layer, levels in zip(layers, cells, strict=True):
                small = self._softened(layer.frame)
                where = (placed.places(layer.frame, layer.pixels) * small.shape[::-1] - 0.5).astype(
                    np.float32
                )
                levels[layer.cells] = layer.gain * cv2.remap(
                    small, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
                )
            weights, spread = agreement(cells, shares)
            shares *= weights
            uneven = (cv2.blur(spread, (3, 3)) > MOST_SPREAD) | is_smeared(cells, shares)
        return shares / (shares.sum(axis=0) + np.float32(1e-30)), uneven

    def _soften(self, frame: int) -> Floats:
        """So that a sample stands for its whole cell."""
        shrink = min(self._placed.views.mm_per_px[frame] / self._canvas.mm_per_px / (CELL_PX / 2), 1)
        small = cv2.resize(self._placed.read(frame), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.9)

    def _judge(self, layers: list[_Layer], uneven: Array) -> tuple[Floats, Array]:
        """Positive where some frame shows the wall well; and the least of the faults where none does."""
        clearance, causes = np.full(uneven.shape, -2.0 * CELL_PX), np.zeros(uneven.shape, int)
        for layer in layers:
            inside = np.minimum(layer.inside_px * layer.mm_per_px / self._canvas.mm_per_px, 2 * CELL_PX)
            good = np.where(layer.cause == Cause.SEEN, inside, -2 * CELL_PX)
            np.maximum(clearance[layer.cells], good, out=clearance[layer.cells])
            np.maximum(causes[layer.cells], layer.cause * (inside > 0), out=causes[layer.cells])
        # Frames that are so dark disagree by their noise alone.
        is_dark = np.median(self._placed.shading.gains[[layer.frame for layer in layers]]) > WALL_GREY / DARK
        cause = Cause.EXPOSURE if is_dark else Cause.NOT_FLAT
        return np.where(uneven, -2 * CELL_PX, clearance), np.where(uneven, cause, causes)

    def _add_frame(self, picture: Floats, layer: _Layer, share: Floats) -> None:
        left, top, width, height = cv2.boundingRect((share > 0).view(np.uint8))
        if not width:
            return
        used = (slice(max(top - 1, 0), top + height + 1), slice(max(left - 1, 0), left + width + 1))
        placed, pixels = self._placed, layer.pixels[used].clip(-1e4, 4e4)
        grey, finer = placed.read(layer.frame), self._canvas.mm_per_px / placed.views.mm_per_px[layer.frame]
        if finer > 1.3:
            last = np.subtract(grey.shape[::-1], 1)
            (x0, y0), (x1, y1) = (
                end.clip(0, last).astype(int) for end in (pixels.min((0, 1)) - 8, pixels.max((0, 1)) + 8)
            )
            grey = cv2.GaussianBlur(grey[y0 : y1 + 1, x0 : x1 + 1], (0, 0), 0.45 * np.sqrt(finer**2 - 1))
            pixels = pixels - (x0, y0)
        between = cv2.INTER_LINEAR if placed.fusable else cv2.INTER_CUBIC
        warped = cv2.remap(grey, _stretch(pixels), None, between, borderMode=cv2.BORDER_REPLICATE)
        row, column = (
            (cells.start + part.start) * CELL_PX for cells, part in zip(layer.cells, used, strict=True)
        )
        picture[row : row + len(warped), column : column + warped.shape[1]] += (
            _stretch((share * layer.gain)[used]) * warped
        )


def _stretch(cells: Floats) -> Floats:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_LINEAR)


def _by_block(cells: Array) -> Array:
    side = BLOCK_PX // CELL_PX
    return cells[_INNER].reshape((len(cells) - 2) // side, side, -1, side)
