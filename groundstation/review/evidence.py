"""A crack as the camera saw it, in the frames that it was measured from."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.images import read_colour
from crackfly.groundstation.inspection.folder import find_entry
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.inspection.visit import read_visit
from crackfly.groundstation.mapping.alignment.stored import load_views
from crackfly.groundstation.mapping.result.register import Crack

LONGEST_SIDE_PX = 2000


@dataclass(frozen=True, eq=False)
class SourceFrame:
    file: str
    pixels: Array  # grey, or red, green and blue
    paths_px: list[Floats]  # the crack's branches, which may run far outside the frame


class Evidence:
    def __init__(self, inspection: Path) -> None:
        files, self._views = load_views(inspection)
        self._numbers = {file: number for number, file in enumerate(files)}
        self._store = FrameStore(find_entry(inspection, "frames"), self._views.camera)
        self._in_colour = read_visit(inspection).hand_held

    def frames_of(self, crack: Crack, most: int) -> list[SourceFrame]:
        """The best views first."""
        paths_mm = [np.array(path)[:, :2] for path in crack.paths]
        return [self._frame(file, paths_mm) for file in crack.frames[:most] if file in self._numbers]

    def _frame(self, file: str, paths_mm: list[Floats]) -> SourceFrame:
        pixels = read_colour(self._store.folder / file) if self._in_colour else self._store.read(file)
        if (zoom := min(LONGEST_SIDE_PX / max(pixels.shape), 1)) < 1:
            pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        paths_px = [
            zoom * (self._views.to_pixels(self._numbers[file], path) + 0.5) - 0.5 for path in paths_mm
        ]
        return SourceFrame(
            file, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if self._in_colour else pixels, paths_px
        )
