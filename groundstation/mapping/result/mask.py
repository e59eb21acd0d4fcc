"""The cracks of a register as a layer of the map."""

import cv2
import numpy as np

from crackfly.base.arrays import Grey
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.result.register import Crack


def draw_cracks(canvas: Canvas, cracks: list[Crack]) -> Grey:
    """A layer that is 255 on these cracks, at their true width."""
    layer = canvas.blank()
    for path in (np.array(path) for crack in cracks for path in crack.paths):
        points = np.rint(canvas.to_px(path[:, :2])).astype(np.int32)
        # OpenCV draws a thick line a pixel wider than asked.
        widths = np.maximum(np.rint(path[:, 2] / canvas.mm_per_px - 0.5), 1).astype(int)
        starts = np.flatnonzero(np.diff(widths, prepend=0)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(path)], strict=True):
            cv2.polylines(layer, [points[start : stop + 1]], False, (255,), int(widths[start]))
    return layer
