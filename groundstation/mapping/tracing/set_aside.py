"""A line that is not taken for a crack is still listed, with its size."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.lines import length_of, resample
from crackfly.groundstation.mapping.geometry.valleys import valleys_along
from crackfly.groundstation.mapping.mosaic.coverage import CRACK_CONTRAST
from crackfly.groundstation.mapping.result.register import RejectedLine

_SEARCH_PX, _BLUR_WIDTH_PX = 8, 1.5  # the latter in a frame's pixels
_FAINT = 0.08


def set_aside(lines: list[Floats], kind: str, reason: str, mosaic: Grey, canvas: Canvas) -> RejectedLine:
    """The width is rough: what the line looks like, less the blur."""
    outlines = [shapely.get_coordinates(shapely.simplify(shapely.linestrings(line), 1.0)) for line in lines]
    valleys, _ = valleys_along(mosaic, resample(max(lines, key=len), 3.0), _SEARCH_PX, polarity=0)
    seen_px, depth = float(np.median(valleys.width)), float(np.median(valleys.depth))
    width_px = max(np.sqrt(max(seen_px**2 - (_BLUR_WIDTH_PX * canvas.gain) ** 2, 0)), seen_px * min(depth, 1))
    if depth < _FAINT:  # its outline is mostly the wall's grain, so its darkness tells more
        width_px = min(width_px, seen_px * depth / CRACK_CONTRAST)
    return RejectedLine(
        paths=[canvas.to_mm(outline).round(1).tolist() for outline in outlines],
        reason=reason,
        kind=kind,
        length_mm=round(sum(map(length_of, outlines)) * canvas.mm_per_px),
        width_mm=float(f"{width_px * canvas.mm_per_px:.{1 + (width_px > 4)}g}"),
    )
