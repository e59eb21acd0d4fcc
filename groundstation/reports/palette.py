"""Colours that stay apart for colour-blind readers, shared by the reports and the window."""

import numpy as np

Rgb = tuple[int, int, int]

INK: Rgb = (28, 33, 40)
FAINT: Rgb = (110, 118, 129)
RULE: Rgb = (216, 222, 228)
PAPER: Rgb = (255, 255, 255)
ACCENT: Rgb = (0, 114, 178)
NOT_SEEN: Rgb = (86, 180, 233)

# One fixed scale, so that a colour means the same width in every report.
WIDTH_STOPS_MM = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_WIDTH_COLOURS = np.array(
    [(13, 8, 135), (106, 0, 168), (177, 42, 144), (225, 90, 90), (252, 150, 40), (245, 225, 30)]
)

STATUS_COLOURS: dict[str, Rgb] = {
    "new": (213, 94, 0),
    "grown": (240, 180, 0),
    "unchanged": (0, 114, 178),
    "gone": (0, 158, 115),
    "not_seen": NOT_SEEN,
}


def width_colour(width_mm: float) -> Rgb:
    position, stops = np.log(max(width_mm, 1e-3)), np.log(WIDTH_STOPS_MM)
    red, green, blue = (int(np.interp(position, stops, channel)) for channel in _WIDTH_COLOURS.T)
    return red, green, blue
