"""A map's mosaic, looked at anywhere and at any coarser resolution."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.crack_map import CrackMap

if TYPE_CHECKING:
    from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames

BLUR_PX = 0.65  # σ of a frame, lens and pixel together
# Linear interpolation moves fine texture by hundredths of a sample, so samples must be finer than pixels.
COARSEST_SAMPLE_PX = 0.7
UNLIKE_PIXELS = 1.3  # two visits whose pixels differ more than this resolve a wall differently
DARK_GREY = 10.0  # keeps the logarithm of black from being all noise
# A mosaic keeps its frames' coding. A plain power undoes sRGB's, whatever gain each frame was given.
_LIGHT = np.rint(255 * (np.arange(256) / 255) ** 2.2).astype(np.uint8)


@dataclass(frozen=True)
class WallPatch:
    """A part of one mosaic. Places are arrays (rows, columns, 2) in that map's millimetres."""

    grey: Floats
    seen: Grey
    origin_mm: Floats  # of the first pixel's centre
    mm_per_px: float

    def grey_at(self, places_mm: Floats) -> Floats:
        return cv2.remap(
            self.grey, self._pixels(places_mm, 1), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def log_at(self, places_mm: Floats) -> Floats:
        return cv2.log(self.grey_at(places_mm) + DARK_GREY)

    def seen_at(self, places_mm: Floats) -> Mask:
        pixels = self._pixels(places_mm, len(self.seen) / len(self.grey))
        return np.asarray(cv2.remap(self.seen, pixels, None, cv2.INTER_NEAREST) == 255)

    def _pixels(self, places_mm: Floats, zoom: float) -> Floats:
        step = np.array([1, -1]) * zoom / self.mm_per_px
        matrix = np.column_stack([np.diag(step), (zoom - 1) / 2 - self.origin_mm * step])
        return cv2.transform(places_mm.astype(np.float32, copy=False), matrix)


class ChangePicture:
    def __init__(self, saved: CrackMap) -> None:
        register = saved.register
        self.saved, self.size_mm = saved, np.array(register.wall_size_mm)
        # Release 0.1 did not state the frames' pixel.
        measured_at = [crack.mm_per_px for crack in register.cracks] or [0.0]
        self.frame_mm_per_px = register.frame_mm_per_px or max(
            register.mm_per_px, float(np.median(measured_at))
        )
        self.seen_mm2 = cv2.countNonZero(saved.coverage) * register.mm_per_px**2
        self.frames = _frames_of(saved)
        coded = self.frames is not None and self.frames.views.camera.response == "srgb"
        self._levels = [(cv2.LUT(saved.mosaic, _LIGHT) if coded else saved.mosaic, saved.coverage)]

    def patch(self, places_mm: Floats, mm_per_px: float, spare_px: float = 4.0) -> WallPatch:
        """Around these places, as blurred as a camera with this pixel would have seen it."""
        own_mm = self.saved.register.mm_per_px
        level = max(0, math.floor(math.log2(COARSEST_SAMPLE_PX * mm_per_px / own_mm)))
        (grey, seen), shrink = self._level(level), 2**level
        corners = (self.saved.pixels(bounds_of(places_mm, spare_px * mm_per_px)) + 0.5) / shrink
        last = np.array(grey.shape[::-1]) - 1
        left, top = np.clip(corners.min(axis=0), 0, last).astype(int)
        right, bottom = np.clip(corners.max(axis=0), 0, last).astype(int) + 1
        part: Floats = grey[top:bottom, left:right].astype(np.float32)
        step_mm = own_mm * shrink
        missing_mm = BLUR_PX * math.sqrt(max(mm_per_px**2 - self.frame_mm_per_px**2, 0))
        if missing_mm > 0.3 * step_mm:
            part = cv2.GaussianBlur(part, (0, 0), missing_mm / step_mm)
        corner_mm = self.saved.canvas.to_mm(np.array([left, top]) * shrink - 0.5)
        if step_mm > COARSEST_SAMPLE_PX * mm_per_px:
            part, step_mm = cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4), step_mm / 2
        return WallPatch(
            part, seen[top:bottom, left:right], corner_mm + np.array([0.5, -0.5]) * step_mm, step_mm
        )

    def _level(self, level: int) -> tuple[Grey, Grey]:
        while len(self._levels) <= level:
            grey, seen = (
                cv2.resize(
                    np.pad(layer, ((0, len(layer) % 2), (0, layer.shape[1] % 2)), "edge"),
                    None,
                    fx=0.5,
                    fy=0.5,
                    interpolation=cv2.INTER_AREA,
                )
                for layer in self._levels[-1]
            )
            self._levels.append((grey, seen))
        return self._levels[level]


def _frames_of(saved: CrackMap) -> "PlacedFrames | None":
    """None where a map was kept without their placement."""
    from crackfly.groundstation.mapping.alignment.stored import load_placed_frames

    try:
        return load_placed_frames(saved.inspection)[0]
    except CrackflyError:
        return None


def bounds_of(places: Floats, spare: float = 0.0) -> Floats:
    """The lower left and upper right corners of the box around some places."""
    u, v = places[..., 0], places[..., 1]
    return np.array([[u.min() - spare, v.min() - spare], [u.max() + spare, v.max() + spare]], float)


def grid_of(first_mm: Floats, shape: tuple[int, int], mm_per_px: float) -> Floats:
    """Places whose rows run up the wall, so that turns keep their sense."""
    u, v = (first_mm[axis] + mm_per_px * np.arange(shape[1 - axis]) for axis in (0, 1))
    places_mm: Floats = cv2.merge(np.meshgrid(u.astype(np.float32), v.astype(np.float32)))
    return places_mm


def texture_of(logs: Floats, usable: Mask, fine_px: float, coarse_px: float) -> Floats:
    """The detail between two sizes, which leaves out noise and lighting. Zero where not usable."""
    weight, box = usable.astype(np.float32), (2 * round(1.2 * coarse_px) + 1,) * 2
    lighting = cv2.blur(cv2.blur(logs * weight, box), box) / (cv2.blur(cv2.blur(weight, box), box) + 1e-6)
    texture: Floats = cv2.GaussianBlur((logs - lighting) * weight, (0, 0), fine_px)
    return texture
