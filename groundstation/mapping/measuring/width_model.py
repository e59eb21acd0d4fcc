"""The network that reads a width, with its 95% interval, from each row of a strip."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import median_filter

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import smooth
from crackfly.groundstation.mapping.measuring.strips import OFFSETS
from crackfly.onboard.inference.model import Model

SHIPPED = Path(__file__).with_name("widths.onnx")
CONTEXT_ROWS, ALONG_ROWS, FLOOR_ROWS = 8, 6.0, 41
BLUR, FLANK = 0.8, 2.5  # in units: σ of a usual strip, and how far past a crack's edge darkness is summed


def widths_through(likely_veil: float, most_veil: float, strip: Floats, is_processed: bool) -> Floats:
    """As `widths_of`, without the likely veil. The interval grows to hold none, and the thickest."""
    answers = {
        share: widths_of((strip / (1 - share)).clip(-1, 1.5), is_processed)
        for share in {0.0, likely_veil, most_veil}
    }
    widths, reaches = np.split(answers[likely_veil], [1], axis=1)
    others = np.log(np.column_stack([one[:, 0] for one in answers.values()]) / widths)
    return np.hstack([widths, np.hypot(reaches, np.column_stack([others.min(axis=1), others.max(axis=1)]))])


def widths_of(strip: Floats, is_processed: bool) -> Floats:
    """Rows of the width, in the strip's units, and the interval's reach below and above, as logarithms."""
    padded = np.pad(strip, ((CONTEXT_ROWS, CONTEXT_ROWS), (0, 0)), mode="symmetric").T
    # Which side is left means nothing, so both are asked.
    (answers,) = _model().run(np.ascontiguousarray([padded, padded[::-1]]))
    log_width, below, above = answers.mean(axis=0)[:, CONTEXT_ROWS:-CONTEXT_ROWS].astype(float)
    widths = np.exp(log_width)
    width = smooth(widths, ALONG_ROWS)
    if is_processed:
        # A phone blurs and sharpens until a black hairline looks like a crisp grey band.
        usual = smooth(-strip, ALONG_ROWS)
        darkness = (usual * np.clip(2 * (width[:, None] / 2 + FLANK - np.abs(OFFSETS)), 0, 1)).sum(axis=1) / 2
        if_black = np.log(width / np.maximum(darkness, 0.2 * width))
        below = np.maximum(below, if_black * np.interp(width, (3.5, 5), (1, 0)))
    return np.column_stack([widths * _by_half_depth(strip, width), below, above])


def _by_half_depth(strip: Floats, width: Floats) -> Floats:
    """The factor that takes the network's widths halfway to the width at half depth, where the floor shows.

    The network tends to read only the dark core of a crack with soft sides.
    """
    darkness = -strip.astype(np.float32)
    darkness += 0.8 * (darkness - cv2.GaussianBlur(darkness, (0, 0), 2 * BLUR, sigmaY=BLUR))
    middle = darkness[:, np.abs(OFFSETS) <= 1].mean(axis=1)
    floor = median_filter(middle, FLOOR_ROWS, mode="mirror").clip(0.03)
    slope = np.abs(np.gradient(darkness, axis=1)) + 1e-6
    inside = np.clip(0.5 + (darkness - floor[:, None] / 2) / slope, 0, 1)  # the share of each sample
    halves = smooth((inside * (np.abs(OFFSETS) < 0.9 * width[:, None] + 1.5)).sum(axis=1) / 2, ALONG_ROWS)
    ratio = np.sqrt(np.maximum(halves**2 - 1, 0.05)) / width
    # Far more than that is damp or a neighbour, which the network knows better.
    belief = np.interp(width, (2, 3), (0, 0.5)) * np.interp(ratio, (0.5, 0.7, 1.9, 2.4), (0, 1, 1, 0))
    return np.asarray(ratio**belief)


@cache
def _model() -> Model:
    return Model(SHIPPED, "widths")
