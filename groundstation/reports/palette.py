"""Colours that stay apart for colour-blind readers, shared by the reports and the window."""

import numpy as np

from crackfly.base.charts import Rgb

NOT_SEEN: Rgb = (86, 180, 233)
LESS_SHARP: Rgb = (230, 159, 0)
NOT_WALL: Rgb = (84, 92, 104)
DEFECT: Rgb = (166, 72, 0)
SET_ASIDE: Rgb = (0, 158, 115)

# One fixed scale, so that a colour means the same width in every report.
WIDTH_STOPS_MM = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_WIDTH_COLOURS = np.array(
    [(13, 8, 135), (106, 0, 168), (177, 42, 144), (225, 90, 90), (252, 150, 40), (245, 225, 30)]
)

STATUS_COLOURS: dict[str, Rgb] = {
    "new": (213, 94, 0),
    "grown": (240, 180, 0),
    "narrowed": (204, 121, 167),
    "gone": (40, 40, 40),
    "inconclusive": (150, 150, 150),
    "unchanged": (0, 158, 115),
    "not_seen": NOT_SEEN,
}


def width_colour(width_mm: float) -> Rgb:
    position, stops = np.log(max(width_mm, 1e-3)), np.log(WIDTH_STOPS_MM)
    red, green, blue = (int(np.interp(position, stops, channel)) for channel in _WIDTH_COLOURS.T)
    return red, green, blue
