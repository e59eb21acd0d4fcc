"""The boxes to track. A detector's box may hold two neighbouring cracks, or half of one; ids must not."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.extensions.tracking.tracker import working_copy
from crackfly.groundstation.vision.photographs import PhotographDetector, tile_levels
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.boxes import areas, intersections

WEAK_SHARE = 0.4  # of the detector's threshold: boxes down to this score may continue a track
CONTEXT_PX = 24
GAP_PX = 13  # crack pixels this close are one crack
MARGIN_PX = 3
SHORTEST_PX = 20
LEAST_SHARE = 0.25  # of the longest line in a box: anything shorter is a scrap of that one
_BRIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (GAP_PX, GAP_PX))


class Found(NamedTuple):
    rows: Floats  # x0, y0, x1, y1, score and class
    mask: Grey | None = None  # the crack pixels in and around the boxes, at the tracker's working size


class Finder:
    def __init__(
        self, classifier: Path | None = None, detector: Path | None = None, refine: bool = True
    ) -> None:
        self._stages = PhotographDetector(classifier, detector)
        self.threshold, self.classes = (
            self._stages.detector.card.threshold,
            self._stages.detector.card.classes,
        )
        self._segmenter = Segmenter() if refine and self.classes == ("crack",) else None

    def __call__(self, grey: Grey) -> Found:
        rows = self._rows(grey)
        if not (self._segmenter and len(rows)):
            return Found(rows)
        small = working_copy(grey)
        scale = np.array([*np.divide(grey.shape, small.shape)[::-1]] * 2 + [1, 1])
        rows /= scale
        left, top = np.maximum(rows[:, :2].min(axis=0) - CONTEXT_PX, 0).astype(int)
        right, bottom = (rows[:, 2:4].max(axis=0) + CONTEXT_PX).astype(int)
        mask = np.zeros_like(small)
        mask[top:bottom, left:right] = (
            self._segmenter(small[top:bottom, left:right]) > self._segmenter.card.threshold
        )
        return Found(one_box_a_line(rows, mask) * scale, mask)

    def _rows(self, grey: Grey) -> Floats:
        """A large frame is tiled, as in `detect`. In a small one, a shut gate makes every box weak."""
        if len(tile_levels(grey.shape, self._stages.detector.card.input_size)) > 1:
            return self._stages.look(grey)[1]
        rows = self._stages.detector(grey, WEAK_SHARE * self.threshold)
        strong = rows[:, 4] >= self.threshold
        if strong.any() and not self._stages.opens(float(self._stages.classifier(grey).max())):
            rows[strong, 4] = np.nextafter(self.threshold, 0)
        return rows


def one_box_a_line(rows: Floats, mask: Grey) -> Floats:
    """A tight box for each line of the mask that the rows claim. A row that claims none stays as it is."""
    grown = cv2.dilate(np.pad(mask, GAP_PX // 2), _BRIDGE)
    contours = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    corners, sides = np.hsplit(np.reshape([cv2.boundingRect(contour) for contour in contours], (-1, 4)), 2)
    lines = np.hstack([corners - MARGIN_PX, corners + sides - GAP_PX + 1 + MARGIN_PX]).clip(
        0, mask.shape[::-1] * 2
    )
    lengths = (lines[:, 2:] - lines[:, :2]).max(axis=1)
    inside = intersections(rows, lines) / np.minimum(areas(lines), areas(rows)[:, None]).clip(1)
    claimed = (inside > 0.5) & (lengths >= SHORTEST_PX)
    claimed &= lengths >= LEAST_SHARE * (claimed * lengths).max(axis=1, initial=0, keepdims=True)
    scores = (claimed * rows[:, 4:5]).max(axis=0)
    tight = np.column_stack([lines, scores, np.zeros(len(lines))])[scores > 0]
    return np.vstack([tight, rows[~claimed.any(axis=1)]])
