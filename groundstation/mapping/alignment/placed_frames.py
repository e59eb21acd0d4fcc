"""The placed key frames, from which the mosaic is painted and cracks are measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.shading import Shading
from crackfly.groundstation.mapping.geometry.views import Views
from crackfly.groundstation.mapping.result.register import Area, Frames, Quality

BLURRIEST_READABLE = 0.5  # of the sharpness of a frame's neighbours in time


@dataclass(frozen=True)
class Sight:
    """How one frame shows some points of the wall."""

    pixels: Floats
    mm_per_px: Floats
    inside_px: Floats  # from the frame's border; negative outside
    readable: Array  # neither black, washed out nor badly blurred
    weight: Floats  # the best view of a point has the largest


@dataclass(frozen=True)
class Provenance:
    """What a register says of how its frames were placed."""

    wall_name: str
    quality: Quality
    frames: Frames
    not_wall: list[Area]
    cautions: list[str]


@dataclass(frozen=True)
class PlacedFrames:
    """The arrays have one entry for each of `files`."""

    files: list[str]
    store: FrameStore
    views: Views
    shading: Shading
    sharpness: Floats
    matched: Array
    scale_sd: Floats
    velocity_mm_s: Floats
    wall_from_camera_mm: Floats

    @cached_property
    def loosely_placed(self) -> bool:
        """Whether so many frames lie by their pose alone that neighbours may disagree anywhere."""
        return bool(self.matched.mean() < 0.85)

    def read(self, frame: int) -> Grey:
        return self.store.read(self.files[frame])

    def places(self, frame: int, pixels: Floats) -> Floats:
        """From 0 to 1 across a frame."""
        places: Floats = (pixels + 0.5) / self.views.size_px(frame)
        return places

    def sight(self, frame: int, points_mm: Floats, spare_mm: float = 0.0) -> Sight:
        """Of a grid of points. The weight favours, steeply, small pixels, sharp frames and their middles."""
        pixels, mm_per_px, inside_px = self.views.look(frame, points_mm)
        exposed = self.shading.exposed_at(frame, self.places(frame, pixels))
        feather_px = 0.3 * self.views.size_px(frame).min()
        middle = np.clip(inside_px / feather_px, 1e-3, 1) * (inside_px > -spare_mm / mm_per_px)
        fineness = (min(self.sharpness[frame], 1.05) / mm_per_px) ** 8
        weight = middle**3 * fineness * (exposed**4 + 1e-12) * (1.0 if self.matched[frame] else 1e-3)
        readable = (exposed > 0.9) & (self.sharpness[frame] > BLURRIEST_READABLE)
        return Sight(pixels, mm_per_px, inside_px, readable, weight)
