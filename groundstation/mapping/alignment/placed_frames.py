"""The placed frames, from which the mosaic is painted and cracks are measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.flight_plans.shadows import hidden_from_lens
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.key_frames import choose_pairs
from crackfly.groundstation.mapping.alignment.shading import Shading
from crackfly.groundstation.mapping.alignment.veil import Veil, measure_veil
from crackfly.groundstation.mapping.geometry.canvas import Window
from crackfly.groundstation.mapping.geometry.views import Views
from crackfly.groundstation.mapping.result.register import Area, BoxMm, Frames, Quality

MOSTLY_MATCHED = 0.85  # of the key frames
PIXEL_POWER = 6  # with which a view's weight falls as its pixel grows
_CODED = np.arange(256, dtype=np.float32) / 255
_SRGB_LIGHT = 255 * np.where(_CODED < 0.04045, _CODED / 12.92, ((_CODED + 0.055) / 1.055) ** 2.4)


@dataclass(frozen=True)
class Sight:
    """How one frame shows some points of the wall."""

    pixels: Floats
    mm_per_px: Floats
    inside_px: Floats  # from the frame's border; negative outside
    exposed: Array  # neither black, washed out nor hidden
    weight: Floats  # the best view of a point has the largest


@dataclass(frozen=True)
class Provenance:
    """What a register says of how its frames were placed."""

    wall_name: str
    quality: Quality
    frames: Frames
    not_wall: list[Area]
    cautions: list[str]
    off_plane: Sequence[BoxMm] = ()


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
    key_frames: Array | None = None  # evenly spaced ones that show the whole wall, if not all
    fusable: bool = False  # whether they agree to a fraction of a pixel, so that averaging them adds detail
    solids_mm: Floats = field(default_factory=lambda: np.zeros((0, 6)))  # what stands before the wall

    @cached_property
    def keys(self) -> Array:
        return np.arange(len(self.files)) if self.key_frames is None else self.key_frames

    @cached_property
    def painted(self) -> Array:
        """A frame that only its pose placed would add nothing but seams to the key frames."""
        return np.asarray(
            (self.matched & (not self.loosely_placed)) | np.isin(np.arange(len(self.files)), self.keys)
        )

    @cached_property
    def loosely_placed(self) -> bool:
        """Whether so many frames lie by their pose alone that neighbours may disagree anywhere."""
        return bool(self.matched[self.keys].mean() < MOSTLY_MATCHED)

    @cached_property
    def veil(self) -> Veil:
        """Over a flight's frames. Photographs cannot tell theirs, since their cameras undo the vignetting."""
        own = np.array([one for one in self.keys if self.views.camera_of(one) == self.views.camera], int)
        if (self.views.cameras and not self.fusable) or len(own) < 2:
            return Veil()
        pairs = own[choose_pairs(self.views.subset(own))]
        return measure_veil(self.views, lambda frame: self.light(frame, np.s_[:, :]), pairs)

    def veil_on(self, frame: int) -> Veil:
        veil = self.veil if self.views.camera_of(frame) == self.views.camera else Veil()
        skip = len(self.read(frame)) // 1000 + 1
        return veil.under(self.light(frame, np.s_[::skip, ::skip])) if veil.most else veil

    def meeting(self, box_mm: ArrayLike) -> list[int]:
        """The painted frames that may show a part of the box."""
        frames = self.views.index.meeting(box_mm)
        return list(frames[self.painted[frames]].tolist())

    def read(self, frame: int) -> Grey:
        return self.store.read(self.files[frame])

    def light(self, frame: int, window: Window) -> Floats:
        """A part of the frame in linear light, from 0 to 255."""
        grey = self.read(frame)[window]
        return (
            cv2.LUT(grey, _SRGB_LIGHT)
            if self.views.camera_of(frame).response == "srgb"
            else grey.astype(np.float32)
        )

    def places(self, frame: int, pixels: Floats) -> Floats:
        """From 0 to 1 across a frame."""
        places: Floats = (pixels + 0.5) / self.views.size_px(frame)
        return places

    def sight(self, frame: int, points_mm: Floats, spare_mm: float = 0.0) -> Sight:
        """Of a grid of points. The weight favours, steeply, small pixels, sharp frames and their middles."""
        pixels, mm_per_px, inside_px = self.views.look(frame, points_mm)
        exposed = self.shading.exposed_at(frame, self.places(frame, pixels))
        if len(self.solids_mm):
            exposed = exposed * ~self._behind_solids(frame, points_mm)
        feather_px = 0.3 * self.views.size_px(frame).min()
        middle = np.clip(inside_px / feather_px, 1e-3, 1) * (inside_px > -spare_mm / mm_per_px)
        sharpness = min(self.sharpness[frame], 1.05)
        # Frames that can be fused count nearly alike; of others, the best should win.
        merit = middle * sharpness**4 if self.fusable else middle**3 * sharpness**8
        weight = (
            merit / mm_per_px**PIXEL_POWER * (exposed**4 + 1e-12) * (1.0 if self.matched[frame] else 1e-3)
        )
        return Sight(pixels, mm_per_px, inside_px, exposed > 0.9, weight)

    def _behind_solids(self, frame: int, points_mm: Floats) -> Array:
        """Not their own footprints, which are no wall."""
        box, lows, highs = self.views.footprints_mm[frame], self.solids_mm[:, :2], self.solids_mm[:, 3:5]
        near = ((lows < box[2:]) & (highs > box[:2])).all(axis=1)
        within = (np.abs(2 * points_mm[..., None, :] - (lows + highs)[near]) < (highs - lows)[near]).all(-1)
        lens_mm, (u, v) = self.wall_from_camera_mm[frame, :3, 3], np.moveaxis(points_mm, -1, 0)
        return np.asarray(hidden_from_lens(self.solids_mm[near], lens_mm, u, v) & ~within.any(axis=-1))
