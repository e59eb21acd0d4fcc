"""Measuring a crack that the user drew, roughly, on a finished map."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.alignment.stored import load_placed_frames
from crackfly.groundstation.mapping.geometry.lines import length_of, normals_of, resample, smooth_line
from crackfly.groundstation.mapping.geometry.valleys import (
    across,
    centred,
    darkest_path,
    path_to,
    sample,
    valleys_along,
)
from crackfly.groundstation.mapping.measuring.widths import measure_cracks
from crackfly.groundstation.mapping.mosaic.painting import paint_window
from crackfly.groundstation.mapping.result.register import Crack, PointMm
from crackfly.groundstation.mapping.tracing.networks import Branch

SNAP_PX = 16  # of the map: how far from the crack the line may be drawn
SHORTEST_PX = 5


def measure_drawn(folder: Path, path_mm: Sequence[PointMm]) -> Crack:
    """Snaps the line to the dark line beside it, and measures that in the source frames."""
    placed, canvas = load_placed_frames(folder)
    drawn = canvas.to_px(np.clip(np.reshape(path_mm, (-1, 2)), 0, placed.views.wall_size_mm))
    if not length_of(drawn) >= SHORTEST_PX:
        raise CrackflyError(
            "That line is too short to measure. Draw along the crack, from one end to the other."
        )
    left, top = np.maximum(drawn.min(axis=0) - 4 * SNAP_PX, 0).astype(int).tolist()
    right, bottom = (drawn.max(axis=0) + 4 * SNAP_PX).astype(int).tolist()
    picture, _ = paint_window(placed, canvas, (slice(top, bottom), slice(left, right)))
    line = _snap(picture, resample(drawn - (left, top)))
    radius_px = max(2.0, 0.7 * float(np.median(valleys_along(picture, line, SNAP_PX / 2)[0].width)))
    line = centred(picture, line, radius_px, (0, 0), shapely.Polygon())
    branch = Branch(
        canvas.to_mm(np.add(line, (left, top))), radius_px * canvas.mm_per_px, np.zeros(len(line), bool)
    )
    cracks = measure_cracks([[branch]], placed)
    if not cracks:
        raise CrackflyError("No frame shows that part of the wall, so nothing can be measured there.")
    return cracks[0]


def _snap(picture: Grey, line: Floats) -> Floats:
    line = resample(smooth_line(line, SNAP_PX / 2))
    offsets = np.arange(-SNAP_PX, SNAP_PX + 1)
    points = across(line, normals_of(line), offsets)
    strip = cv2.GaussianBlur(sample(picture, points), (0, 0), 0.8)
    darkness = 1 - strip / np.maximum(np.median(strip, axis=1, keepdims=True), 1)
    usual = max(float(np.median(darkness.max(axis=1))), 0.02)
    # Of a crack and a joint side by side, the nearer is meant, even if it is fainter.
    gains = np.sqrt(np.clip(darkness / usual, 0, 1)) - 0.5 * (offsets / SNAP_PX) ** 2
    totals, came_from = darkest_path(gains, None, turn_cost=0.08)
    columns = path_to(came_from, len(line) - 1, int(totals[-1].argmax()))
    return resample(smooth_line(points[np.arange(len(line)), columns], 1.5))
