"""Signs that a line which the segmenter took for a crack is a stain, a shadow or a part of a joint."""

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import normals_of, perpendicular
from crackfly.groundstation.mapping.geometry.valleys import across, offsets_to, sample, valleys_along

BROAD_PX = 8.0
SOFT_SIDES = 1.9  # the width at a quarter of the depth over that at three quarters; 2.2 for a mere blur
DARKEST_SHADOW = 0.6
RUN_PX, DARKEST_RUN, EVEN = 4.5, 0.4, 0.2  # its least width; its depth; and by what share both may vary


def broad_depth(line: Floats, mosaic: Grey) -> float:
    """0 unless the line lies in a broad valley."""
    valleys, _ = valleys_along(mosaic, line, 1.5 * BROAD_PX)
    return float(np.median(valleys.depth) * (np.median(valleys.width) > BROAD_PX))


def lies_in_line(points_mm: Floats, joints_mm: Floats, mm_per_px: float) -> bool:
    """`joints_mm` holds both ends of each. A short one's direction is not known far beyond it."""
    starts, spans = joints_mm[:, :1], np.diff(joints_mm, axis=1)
    offsets, lengths = points_mm[:: len(points_mm) // 20 + 1] - starts, np.hypot(*spans.T).T + 1e-9
    along, aside = ((offsets * axis).sum(axis=2) / lengths for axis in (spans, perpendicular(spans)))
    beyond = np.maximum(np.abs(along - lengths / 2) - lengths / 2, 0)
    near = (np.abs(aside) < 5 * mm_per_px + 0.02 * beyond) & (beyond < 2.5 * lengths)
    return bool(near.all(axis=1).any())


def has_soft_sides(line: Floats, radius_px: float, mosaic: Grey) -> bool:
    """A broad crack has edges as sharp as the camera allows, and a shadow has a penumbra."""
    offsets = offsets_to(2 * radius_px + BROAD_PX)
    profile = np.median(sample(mosaic, across(line, normals_of(line, 4), offsets)), axis=0)
    darkness = 1 - profile / max(min(profile[0], profile[-1]), 1)
    outer_px, half_px, inner_px = (
        np.ptp(offsets[darkness >= share * darkness.max()]) for share in (0.25, 0.5, 0.75)
    )
    return bool(
        darkness.max() < DARKEST_SHADOW and half_px > 1.25 * BROAD_PX and outer_px > SOFT_SIDES * inner_px
    )


def is_even_run(line: Floats, radius_px: float, mosaic: Grey) -> bool:
    """A crack that is wide enough to show its floor is dark, or else its rubble makes it uneven."""
    valleys, _ = valleys_along(mosaic, line, radius_px)
    low, usual, high = np.percentile([valleys.width, valleys.depth], (15, 50, 85), axis=1)
    return bool(usual[0] > RUN_PX and usual[1] < DARKEST_RUN and (high - low < EVEN * usual).all())
