"""The network that reads a width, with its 95% interval, from each row of a strip."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import erf

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import smooth
from crackfly.groundstation.mapping.measuring.strips import OFFSETS
from crackfly.onboard.inference.model import Model

SHIPPED = Path(__file__).with_name("widths.onnx")
CONTEXT_ROWS, ALONG_ROWS = 8, 6.0
BLUR, FLANK = 0.8, 2.5  # in units: σ of a usual strip, and how far past a crack's edge its darkness is summed


def widths_of(strip: Floats, is_processed: bool) -> Floats:
    """Rows of the width, in the strip's units, and the interval's reach below and above, as logarithms."""
    padded = np.pad(strip, ((CONTEXT_ROWS, CONTEXT_ROWS), (0, 0)), mode="symmetric").T
    # Which side is left means nothing, so both are asked.
    (answers,) = _model().run(np.ascontiguousarray([padded, padded[::-1]]))
    log_width, below, above = answers.mean(axis=0)[:, CONTEXT_ROWS:-CONTEXT_ROWS].astype(float)
    widths = np.exp(log_width)
    usual, width = smooth(-strip, ALONG_ROWS), smooth(widths, ALONG_ROWS)
    darkness = (usual * np.clip(2 * (width[:, None] / 2 + FLANK - np.abs(OFFSETS)), 0, 1)).sum(axis=1) / 2
    if is_processed:
        # A phone blurs and sharpens until a black hairline looks like a crisp grey band.
        if_black = np.log(width / np.maximum(darkness, 0.2 * width))
        below = np.maximum(below, if_black * np.interp(width, (3.5, 5), (1, 0)))
    return np.column_stack([widths * _by_darkness(usual, darkness, width), below, above])


def _by_darkness(usual: Floats, darkness: Floats, width: Floats) -> Floats:
    """The factor that takes the network's widths halfway to those of physics, where a crack shows its floor.

    There the summed darkness over the floor's is the width. The network tends to read only a dark core.
    """
    depth = np.maximum(usual[:, np.abs(OFFSETS) <= 1].max(axis=1), 1e-3)
    trenches = np.linspace(0.1, 16, 160)
    spread = trenches / erf(trenches / (2 * np.sqrt(2) * BLUR))  # darkness over depth, of each
    ratio = np.interp(darkness / depth, spread, trenches) / width
    # Far more than that is damp or a neighbour, which the network knows better.
    belief = np.interp(width, (1.8, 2.8), (0, 0.5)) * np.interp(ratio, (0.7, 0.8, 1.6, 2), (0, 1, 1, 0))
    return np.asarray(ratio**belief)


@cache
def _model() -> Model:
    return Model(SHIPPED, "widths")
