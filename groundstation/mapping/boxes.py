"""The paper's map: every detection box, filled white, at its place on the wall."""

from pathlib import Path

import cv2
import numpy as np

from crackfly_base.arrays import Grey
from crackfly_base.parallel import in_parallel
from groundstation.inspection.detections import Box, read_boxes
from groundstation.mapping.canvas import Canvas
from groundstation.mapping.mosaic import COARSEST_SEEN
from groundstation.mapping.sources import Sources
from groundstation.mapping.views import OUTLINE
from onboard.inference.two_stage import TwoStage


def paint_boxes(folder: Path, sources: Sources, canvas: Canvas, two_stage: TwoStage, use_log: bool) -> Grey:
    """Of the key frames. The two stages run on those that the flight's own log does not cover."""
    logged = read_boxes(folder) if use_log else {}

    def detect(frame: int) -> list[Box]:
        file = sources.files[frame]
        return logged[file] if file in logged else two_stage(sources.read(frame)).boxes

    near = np.flatnonzero(sources.views.mm_per_px < COARSEST_SEEN * canvas.mm_per_px).tolist()
    layer, camera = canvas.blank(), sources.views.camera
    for frame, boxes in zip(near, in_parallel(detect, near), strict=True):
        for box in boxes:
            low, high = np.clip(np.reshape(box[:4], (2, 2)), 0, (camera.width_px, camera.height_px))
            outline = canvas.to_px(sources.views.to_wall(frame, low + OUTLINE * (high - low)))
            cv2.fillPoly(layer, [np.rint(outline).astype(np.int32)], (255,))
    return layer
