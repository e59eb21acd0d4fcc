"""One picture of the wall, and where it was seen well.

Everything smooth (where a frame's pixels fall, its weight, its gain) is worked out on a coarse grid of cells,
and only then stretched to full size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.canvas import WALL_GREY, Canvas, Window

CELL_PX = 8
COARSEST_SEEN = 2.6  # times the map's pixel: a coarser view does not count as having seen the wall
LEAST_SHARE = 0.12  # of the best view's weight; a worse view is left out


@dataclass(frozen=True)
class _Layer:
    frame: int
    cells: Window
    pixels: Floats
    gain: Floats
    weight: Floats
    clearance: Floats  # positive where the frame shows the wall well


def paint_mosaic(placed: PlacedFrames, canvas: Canvas, progress: Progress) -> tuple[Grey, Grey]:
    """The mosaic, plain grey where no frame shows the wall, and the coverage: 255 where seen well."""
    mosaic, coverage = canvas.blank(), canvas.blank()

    def paint(tile: Window) -> None:
        mosaic[tile], coverage[tile] = paint_window(placed, canvas, tile)

    in_parallel(paint, canvas.tiles(), "Stitching", progress)
    return mosaic, coverage


def paint_window(placed: PlacedFrames, canvas: Canvas, tile: Window) -> tuple[Grey, Grey]:
    """One part of the mosaic and of the coverage."""
    # One spare cell all round, since stretching is exact only between the centres of cells.
    rows, columns = (np.arange(side.start - CELL_PX, side.stop + 2 * CELL_PX, CELL_PX) for side in tile)
    centres_mm = canvas.to_mm(np.stack(np.meshgrid(columns, rows), axis=-1) + (CELL_PX - 1) / 2)
    box_mm = (*centres_mm[-1, 0], *centres_mm[0, -1])
    layers = [
        _layer(placed, frame, centres_mm, canvas.mm_per_px) for frame in placed.views.index.meeting(box_mm)
    ]

    best, total = np.zeros((2, len(rows), len(columns)))
    clearance = np.full(best.shape, -2 * CELL_PX, np.float32)
    for layer in layers:
        np.maximum(best[layer.cells], layer.weight, out=best[layer.cells])
        np.maximum(clearance[layer.cells], layer.clearance, out=clearance[layer.cells])
    shares = []
    for layer in layers:
        # Frames that only their poses placed would double a crack if blended, so the best one wins outright.
        least = LEAST_SHARE if placed.matched[layer.frame] and not placed.loosely_placed else 0.97
        shares.append(np.maximum(layer.weight / (best[layer.cells] + 1e-300) - least, 0))
        total[layer.cells] += shares[-1]

    picture = _stretch(np.where(total > 0, 0, WALL_GREY))
    for layer, share in zip(layers, shares, strict=True):
        _add_frame(picture, placed, layer, share / (total[layer.cells] + 1e-300), canvas.mm_per_px)
    inner = tuple(slice(CELL_PX, CELL_PX + side.stop - side.start) for side in tile)
    return cv2.convertScaleAbs(picture[inner]), (_stretch(clearance)[inner] > 0) * np.uint8(255)


def _layer(placed: PlacedFrames, frame: int, centres_mm: Floats, mm_per_px: float) -> _Layer:
    views, spare_mm = placed.views, 3 * CELL_PX * mm_per_px
    left, bottom, right, top = views.footprints_mm[frame] + np.array([-1, -1, 1, 1]) * spare_mm
    rows = slice(*np.searchsorted(-centres_mm[:, 0, 1], (-top, -bottom)))
    columns = slice(*np.searchsorted(centres_mm[0, :, 0], (left, right)))
    # The weight reaches a little past the frame, so that stretching it leaves no fringe inside.
    sight = placed.sight(frame, centres_mm[rows, columns], 1.5 * CELL_PX * mm_per_px)
    gain = placed.shading.gain_at(frame, placed.places(frame, sight.pixels))
    seen_well = sight.readable & (sight.mm_per_px < COARSEST_SEEN * mm_per_px)
    clearance = np.where(seen_well, np.minimum(sight.inside_px, 2 * CELL_PX), -2 * CELL_PX)
    return _Layer(frame, (rows, columns), sight.pixels, gain, sight.weight, clearance)


def _add_frame(picture: Floats, placed: PlacedFrames, layer: _Layer, share: Floats, mm_per_px: float) -> None:
    left, top, width, height = cv2.boundingRect((share > 0).astype(np.uint8))
    if not width:
        return
    used = (slice(max(top - 1, 0), top + height + 1), slice(max(left - 1, 0), left + width + 1))
    grey, finer = placed.read(layer.frame), mm_per_px / placed.views.mm_per_px[layer.frame]
    if finer > 1.3:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.45 * np.sqrt(finer**2 - 1))
    x, y = (_stretch(layer.pixels[used][..., axis].clip(-1e4, 4e4)) for axis in (0, 1))
    warped = cv2.remap(grey, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    row, column = (
        (cells.start + part.start) * CELL_PX for cells, part in zip(layer.cells, used, strict=True)
    )
    picture[row : row + len(x), column : column + x.shape[1]] += _stretch((share * layer.gain)[used]) * warped


def _stretch(cells: Floats) -> Floats:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_LINEAR)
