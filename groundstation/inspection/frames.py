"""The images of an inspection: reading them within a memory budget, and telling which are spoilt."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Condition

import cv2
import numpy as np
from cachetools import LRUCache, cached

from crackfly.base.arrays import Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import list_images, read_levels, to_eight_bits, white_level
from crackfly.calibration.camera import Camera
from crackfly.groundstation.inspection.tears import break_row, ends_in_filler, is_rolled, strips_of

CACHE_FRAMES, CACHE_BYTES = 25, (100_000_000, 300_000_000)  # so many frames are kept, within those limits
BLACK, WHITE = 6, 250  # grey levels past which nothing can be made out
MOST_NOISE = 0.45  # the mean step from a pixel to the next, as a share of the brightness
DEAD = 1.0  # the logarithm of a gain past which a pixel shows nothing of its own
STRIPS = 18  # across a frame, in which a row's brightness is read
IS_BLACK, IS_WASHED_OUT = "it is black", "it is washed out"


@dataclass(frozen=True)
class FrameVerdict:
    fault: str = ""  # empty for a good frame
    sharpness: float = 0.0  # comparable between frames of the same piece of wall
    break_row: int = 0  # where it may be torn, if anywhere
    levels: tuple[int, int] = (0, 0)  # a tenth of its pixels are darker, and a tenth brighter


class FrameStore:
    """Thread-safe. Keeps the frames read last."""

    def __init__(
        self, folder: Path, camera: Camera, pattern: Floats | None = None, flicker: bool = False
    ) -> None:
        """`pattern` is the share of its light that each pixel gets. Frames are read without it.

        With `flicker`, their rows are all made equally bright.
        """
        self.folder, self._camera, self.pattern, self.flicker = folder, camera, pattern, flicker
        room = int(np.clip(CACHE_FRAMES * camera.width_px * camera.height_px, *CACHE_BYTES))
        kept: LRUCache[Hashable, Grey] = LRUCache(room, getsizeof=lambda grey: grey.nbytes)
        self.read = cached(kept, condition=Condition())(self._read)

    def forget(self) -> None:
        self.read.cache_clear()

    def judge(self, file: str) -> FrameVerdict:
        try:
            grey = self.read(file)
        except CrackflyError:
            return FrameVerdict("the file is not an image, or is damaged or cut short")
        try:
            self._camera.require_frame_size(grey.shape, "frames like this one")
        except CrackflyError as error:
            return FrameVerdict(str(error).rstrip("."))
        levels = np.sort(grey[::4, ::4], axis=None, kind="stable")
        dark, bright = levels[len(levels) // 10], levels[-len(levels) // 10]
        if bright <= 2 * BLACK:
            return FrameVerdict(IS_BLACK)
        if dark >= WHITE - 5:
            return FrameVerdict(IS_WASHED_OUT)
        if levels[0] == levels[-1]:
            return FrameVerdict("it is one flat grey")
        if cv2.absdiff(grey[::8, 1:], grey[::8, :-1]).mean() > MOST_NOISE * levels.mean():
            return FrameVerdict("it shows only noise")
        if is_rolled(grey):
            return FrameVerdict("it is rolled: its edges have wrapped round")
        strips = strips_of(grey)
        if ends_in_filler(strips):
            return FrameVerdict("it is torn: its lower rows are missing")
        return FrameVerdict("", _sharpness(grey), break_row(strips), (int(dark), int(bright)))

    @cached_property
    def _white(self) -> float:
        """Of frames with more than 8 bits. It is decided once, or their brightness would jump."""
        files, peak = list_images([self.folder])[0], 0.0
        for file in files[:: 1 + len(files) // 50]:
            with suppress(CrackflyError):
                peak = max(peak, float(np.nanmax(read_levels(file))))
        # Linear frames that fill little of their range are stretched, or 8 bits would lose their levels.
        is_dim = self._camera.response == "linear" and peak < white_level(peak) / 3
        return 1.2 * peak + 1 if is_dim else white_level(peak)

    def _read(self, file: str) -> Grey:
        grey = read_levels(self.folder / file)
        if grey.dtype != np.uint8:
            grey = to_eight_bits(grey, self._white)
        if _is_bayer(grey):
            grey = cv2.cvtColor(grey, cv2.COLOR_BayerBG2GRAY)
        if self.pattern is not None:
            grey = _without_pattern(grey, self.pattern)
        if self.flicker:
            gains = np.exp(-row_levels(grey))[:, None] * np.ones(grey.shape[1], np.float32)
            grey = cv2.multiply(grey, gains, dtype=cv2.CV_8U)
        return grey


def row_levels(grey: Grey) -> Floats:
    """The logarithm of each row's brightness, about 0. What most of a row does not share is left out."""
    strips = np.log(
        cv2.resize(grey.astype(np.float32) + 1, (STRIPS, len(grey)), interpolation=cv2.INTER_AREA)
    )
    levels: Floats = np.median(strips - strips.mean(axis=0), axis=1)
    return levels


def _without_pattern(grey: Grey, pattern: Floats) -> Grey:
    mended = cv2.divide(grey, pattern, dtype=cv2.CV_8U)
    dead = (np.abs(np.log(pattern)) > DEAD).view(np.uint8)
    return cv2.inpaint(mended, dead, 2, cv2.INPAINT_NS) if dead.any() else mended


def _is_bayer(grey: Grey) -> bool:
    """Under a colour filter, red and blue differ from the two greens all over the frame."""
    rows, columns = (side // 2 * 2 for side in grey.shape)
    red, green, other_green, blue = (
        float(grey[row:rows:8, column:columns:8].mean()) for row in (0, 1) for column in (0, 1)
    )
    return abs(red + blue - green - other_green) + abs(red - blue) > 2 + 0.06 * (green + other_green)


def _sharpness(grey: Grey) -> float:
    """Fine detail as a share of coarser detail. Halving the frame first leaves most noise out."""
    half = cv2.pyrDown(grey).astype(np.float32)
    fine, coarse = (
        cv2.norm(cv2.Laplacian(level, -1), cv2.NORM_L1) / level.size for level in (half, cv2.pyrDown(half))
    )
    return float(fine / (coarse + 1e-3))
