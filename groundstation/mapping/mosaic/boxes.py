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
from crackfly.groundstation.mapping.mosaic.painting import COARSEST_SEEN
from crackfly.onboard.inference.two_stage import TwoStage


def paint_boxes(
    folder: Path, placed: PlacedFrames, canvas: Canvas, two_stage: TwoStage, use_log: bool
) -> Grey:
    """Of the key frames. The two stages run on those that the flight's own log does not cover."""
    logged = read_boxes(folder) if use_log else {}

    def detect(frame: int) -> list[LoggedBox]:
        file = placed.files[frame]
        return logged[file] if file in logged else two_stage(placed.read(frame)).boxes

    near = np.flatnonzero(placed.views.mm_per_px < COARSEST_SEEN * canvas.mm_per_px).tolist()
    layer, camera = canvas.blank(), placed.views.camera
    for frame, boxes in zip(near, in_parallel(detect, near), strict=True):
        for box in boxes:
            low, high = np.clip(np.reshape(box[:4], (2, 2)), 0, (camera.width_px, camera.height_px))
            outline = canvas.to_px(placed.views.to_wall(frame, low + OUTLINE * (high - low)))
            cv2.fillPoly(layer, [np.rint(outline).astype(np.int32)], (255,))
    return layer
