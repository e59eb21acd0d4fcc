"""The paper's map: every detection box, filled white, at its place on the wall."""

from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.inspection.detections import LoggedBox, read_boxes
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.views import OUTLINE
from crackfly.onboard.inference.two_stage import TwoStage

FARTHEST = 2.6  # times the usual distance: a box from further off would cover sound wall


def paint_boxes(
    folder: Path, placed: PlacedFrames, canvas: Canvas, two_stage: TwoStage, use_log: bool
) -> Grey:
    """Of the key frames. The two stages run on those that the flight's own log does not cover."""
    logged = read_boxes(folder) if use_log else {}

    def detect(frame: int) -> list[LoggedBox]:
        file = placed.files[frame]
        if file in logged:
            return logged[file]
        # The networks take 324 pixels, so most of a photograph's would only cost time.
        skip = max(len(grey := placed.read(frame)) // 700, 1)
        boxes = two_stage(np.ascontiguousarray(grey[::skip, ::skip])).boxes
        return [(skip * x0, skip * y0, skip * x1, skip * y1, score) for x0, y0, x1, y1, score in boxes]

    near = placed.keys[placed.views.mm_per_px[placed.keys] < FARTHEST * canvas.frame_mm_per_px].tolist()
    layer = canvas.blank()
    for frame, boxes in zip(near, in_parallel(detect, near), strict=True):
        for box in boxes:
            low, high = np.clip(np.reshape(box[:4], (2, 2)), 0, placed.views.size_px(frame))
            outline = canvas.to_px(placed.views.to_wall(frame, low + OUTLINE * (high - low)))
            cv2.fillPoly(layer, [np.rint(outline).astype(np.int32)], (255,))
    return layer
