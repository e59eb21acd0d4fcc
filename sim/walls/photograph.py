"""A photograph, or any picture, hung as the wall."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.sim.walls.surface import Surface, TexelWindow


class PhotographWall(Surface):
    """Grey levels are taken as reflectance. Beyond the picture lies `surround`, by default its mean."""

    def __init__(self, picture: Grey, width_mm: float, surround: float | None = None) -> None:
        super().__init__()
        self.size_mm = (width_mm, width_mm * picture.shape[0] / picture.shape[1])
        self._surround = float(picture.mean()) / 255 if surround is None else surround
        self._sizes = {picture.shape: np.ascontiguousarray(picture[::-1])}
        self._full_shape = picture.shape

    def paint(self, window: TexelWindow) -> Floats:
        source = self._shrunk_to(window.mm_per_px)
        columns = window.u_mm * np.float32(source.shape[1] / self.size_mm[0]) - 0.5
        rows = window.v_mm * np.float32(source.shape[0] / self.size_mm[1]) - 0.5
        left, top = max(int(columns[0]) - 2, 0), max(int(rows[0]) - 2, 0)
        part = source[top : max(int(rows[-1]) + 3, 0), left : max(int(columns[-1]) + 3, 0)]
        if part.size == 0:
            return np.full(window.shape, self._surround, np.float32)
        across, up = np.meshgrid(columns - left, rows - top)
        border = (self._surround,)
        return cv2.remap(part.astype(np.float32) / 255, across, up, cv2.INTER_LINEAR, borderValue=border)

    def _shrunk_to(self, mm_per_px: float) -> Grey:
        """Averaged down to the texel size, so that fine detail darkens a texel instead of aliasing."""
        width, height = (max(1, round(side_mm / mm_per_px)) for side_mm in self.size_mm)
        full = self._sizes[self._full_shape]
        if width >= full.shape[1]:
            return full
        if (height, width) not in self._sizes:
            self._sizes[height, width] = cv2.resize(full, (width, height), interpolation=cv2.INTER_AREA)
        return self._sizes[height, width]
