"""The pixel grid that all layers of a map share. Its first row is the top of the wall."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.base.paging import paged_zeros
from crackfly.groundstation.mapping.geometry.views import Views
from crackfly.groundstation.mapping.settings import MosaicSettings

WALL_GREY = 150.0  # the usual level of the wall in a mosaic
TILE_PX, TILE_STEP_PX = 832, 32
CLOSE_UP_GAIN = 1.5  # any finer, and the rest of the wall would look blurred to the segmenter
NEAR_MM = 600.0
COARSEST_FOR_SPEED = 1.7  # frame pixels across one of the map
LARGE_PX = 16_000_000
MAX_SIDE_PX = 32_000  # OpenCV's remap stops a little above this

Window = tuple[slice, slice]  # rows, columns


@dataclass(frozen=True)
class Canvas:
    shape: tuple[int, int]
    mm_per_px: float
    gain: float = 1.0  # pixels across a usual frame's pixel
    scratch: Path | None = None  # the folder in which the layers of a large map lie while it is made

    @property
    def frame_mm_per_px(self) -> float:
        return self.gain * self.mm_per_px

    @property
    def is_large(self) -> bool:
        return math.prod(self.shape) > LARGE_PX

    def blank(self, *channels: int) -> Grey:
        if self.scratch and self.is_large:
            return paged_zeros((*self.shape, *channels), self.scratch)
        return np.zeros((*self.shape, *channels), np.uint8)

    def to_mm(self, pixels: Floats) -> Floats:
        points: Floats = (pixels * (1, -1) + (0.5, self.shape[0] - 0.5)) * self.mm_per_px
        return points

    def to_px(self, points_mm: Floats) -> Floats:
        pixels: Floats = (points_mm / self.mm_per_px - (0.5, self.shape[0] - 0.5)) * (1, -1)
        return pixels

    def tiles(self) -> list[Window]:
        """Of about equal size, so that the cores finish together."""
        rows, columns = (
            [*range(0, side, math.ceil(side / math.ceil(side / TILE_PX) / TILE_STEP_PX) * TILE_STEP_PX), side]
            for side in self.shape
        )
        return [
            (slice(top, bottom), slice(left, right))
            for top, bottom in pairwise(rows)
            for left, right in pairwise(columns)
        ]


def with_margin(tile: Window, margin_px: int) -> tuple[Window, Window]:
    """The tile grown by a margin, and the tile's own place within that."""
    rows, columns = (slice(max(side.start - margin_px, 0), side.stop + margin_px) for side in tile)
    inner = [
        slice(side.start - grown.start, side.stop - grown.start)
        for side, grown in zip(tile, (rows, columns), strict=True)
    ]
    return (rows, columns), (inner[0], inner[1])


def canvas_for(views: Views, fusable: bool, settings: MosaicSettings) -> Canvas:
    """At the resolution of the survey, or finer where close-ups or many frames together have more to show."""
    width_mm, height_mm = views.wall_size_mm
    cell_mm = math.sqrt(width_mm * height_mm) / 200
    finest = np.full((int(height_mm / cell_mm) + 1, int(width_mm / cell_mm) + 1), np.inf)
    counts = np.zeros(finest.shape, int)
    for (left, bottom, right, top), size in zip(
        (views.boxes_mm / cell_mm).astype(int), views.mm_per_px, strict=True
    ):
        cells = finest[bottom : top + 1, left : right + 1]
        np.minimum(cells, size, out=cells)
        counts[bottom : top + 1, left : right + 1] += 1
    seen = finest[np.isfinite(finest)]
    # Distant views, as on the way to the wall, set no scale unless there are hardly any others.
    seen = seen[seen <= max(3 * np.percentile(seen, 25), _coarsest_of_survey_mm(views))]
    usual = float(np.median(seen[seen > np.percentile(seen, 80) / 1.3]))
    has_close_ups = np.percentile(seen, 2) < usual / CLOSE_UP_GAIN
    enough = np.median(counts[counts > 0]) / settings.frames_for_finest_gain
    fused_gain = settings.finest_gain * math.sqrt(min(enough, 1)) if fusable else 1.0
    wanted = usual / max(fused_gain, CLOSE_UP_GAIN if has_close_ups else 1.0)
    quick = math.sqrt(width_mm * height_mm / settings.quick_pixels)
    wanted = max(wanted, min(quick, settings.fine_enough_mm, max(COARSEST_FOR_SPEED * usual, quick / 2)))
    least = max(
        math.sqrt(width_mm * height_mm / settings.most_pixels), max(width_mm, height_mm) / MAX_SIDE_PX
    )
    mm_per_px = float(f"{max(wanted, 1.005 * least):.3g}")
    shape = max(1, round(height_mm / mm_per_px)), max(1, round(width_mm / mm_per_px))
    return Canvas(shape, mm_per_px, max(usual / mm_per_px, 1.0))


def _coarsest_of_survey_mm(views: Views) -> float:
    """However much close-ups cover, neither the usual frame nor one from near the wall is a distant view."""
    away_mm = views.mm_per_px * [views.camera_of(frame).fx_px for frame in range(len(views))]
    return float(views.mm_per_px[away_mm < NEAR_MM].max(initial=1.3 * np.median(views.mm_per_px)))
