"""A crack as the camera saw it, in the frames that it was measured from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.inspection.folder import find_entry
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.stored import load_views
from crackfly.groundstation.mapping.result.register import Crack


@dataclass(frozen=True, eq=False)
class SourceFrame:
    file: str
    grey: Grey
    paths_px: list[Floats]  # the crack's branches, which may run far outside the frame


class Evidence:
    def __init__(self, inspection: Path) -> None:
        files, self._views = load_views(inspection)
        self._numbers = {file: number for number, file in enumerate(files)}
        self._store = FrameStore(find_entry(inspection, "frames"), self._views.camera)

    def frames_of(self, crack: Crack, most: int) -> list[SourceFrame]:
        """The best views first."""
        paths_mm = [np.array(path)[:, :2] for path in crack.paths]
        return [
            SourceFrame(
                file,
                self._store.read(file),
                [self._views.to_pixels(self._numbers[file], path) for path in paths_mm],
            )
            for file in crack.frames[:most]
            if file in self._numbers
        ]
