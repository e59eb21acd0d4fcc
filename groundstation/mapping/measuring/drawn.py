"""Measuring a crack that the user drew, roughly, on a finished map."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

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
from crackfly.groundstation.mapping.result.crack_map import read_layer
from crackfly.groundstation.mapping.result.register import Crack, PointMm
from crackfly.groundstation.mapping.settings import MeasuringSettings
from crackfly.groundstation.mapping.tracing.networks import Branch, TracedCrack

SNAP_PX = 16  # of the map: how far from the crack the line may be drawn
SHORTEST_PX = 5
LEAST_DEPTH = 0.04  # of the wall's brightness
LEAST_LEAD = 2.4  # over the best way through the wall beside it


def measure_drawn(folder: Path, path_mm: Sequence[PointMm]) -> Crack:
    """Snaps the stroke to the line beside it, and measures that in the source frames."""
    placed, canvas = load_placed_frames(folder)
    drawn = canvas.to_px(np.clip(np.reshape(path_mm, (-1, 2)), 0, placed.views.wall_size_mm))
    if not length_of(drawn) >= SHORTEST_PX:
        raise CrackflyError(
            "That line is too short to measure. Draw along the crack, from one end to the other."
        )
    mosaic = read_layer(folder, "mosaic")
    line, polarity = _snap(mosaic, resample(smooth_line(resample(drawn), SNAP_PX / 2)))
    radius_px = max(2.0, 0.7 * float(np.median(valleys_along(mosaic, line, SNAP_PX / 2, polarity)[0].width)))
    line = centred(mosaic, line, radius_px, polarity=polarity)
    branch = Branch(canvas.to_mm(line), radius_px * canvas.mm_per_px, np.zeros(len(line), bool))
    cracks = measure_cracks([TracedCrack([branch])], placed, MeasuringSettings())
    if not cracks:
        raise CrackflyError("No frame shows that part of the wall, so nothing can be measured there.")
    return cracks[0]


def _snap(mosaic: Grey, stroke: Floats) -> tuple[Floats, int]:
    """Texture always offers some darkest way, so a line must clearly beat the ways beside it."""
    normals = normals_of(stroke)
    for polarity in (1, -1):
        line, depth = _best_way(mosaic, stroke, normals, polarity, SNAP_PX)
        # Narrow lanes, so that some lie between the lines where there are many.
        lanes = (stroke + normals * aside * SNAP_PX for aside in np.linspace(-4.2, 4.2, 8))
        beside = sorted(_best_way(mosaic, lane, normals, polarity, SNAP_PX // 3)[1] for lane in lanes)[2]
        if depth > max(LEAST_DEPTH, LEAST_LEAD * beside) or depth > 0.35:
            return resample(smooth_line(line, 1.5)), polarity
    raise CrackflyError("No line is there: that stroke follows nothing but the wall's own texture.")


def _best_way(
    mosaic: Grey, stroke: Floats, normals: Floats, polarity: int, reach_px: int
) -> tuple[Floats, float]:
    """The darkest or palest way near the stroke, and its usual depth."""
    offsets = np.arange(-3 * SNAP_PX, 3 * SNAP_PX + 1)
    points, near = across(stroke, normals, offsets), np.abs(offsets) <= reach_px
    strip = cv2.GaussianBlur(sample(mosaic, points), (0, 0), 0.8)
    # A crack has wall on both sides, unlike the edge of a stain.
    sides = polarity * np.array([np.median(half, axis=1) for half in np.array_split(strip, 2, axis=1)])
    wall = np.abs(sides.min(axis=0))[:, None] + 1
    darkness = polarity * (1 - strip[:, near] / wall)
    usual = max(float(np.median(darkness.max(axis=1))), 0.02)
    # Of a crack and a joint side by side, the nearer is meant, even if it is fainter.
    gains = np.sqrt(np.clip(darkness / usual, 0, 1)) - 0.5 * (offsets[near] / SNAP_PX) ** 2
    totals, came_from = darkest_path(gains, None, turn_cost=0.08)
    way = np.arange(len(stroke)), path_to(came_from, len(stroke) - 1, int(totals[-1].argmax()))
    return points[:, near][way], float(np.median(darkness[way]))
