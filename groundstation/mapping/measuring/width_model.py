"""The network that reads a width, with its 95% interval, from each row of a strip."""

from functools import cache
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.onboard.inference.model import Model

SHIPPED = Path(__file__).with_name("widths.onnx")
CONTEXT_ROWS = 8


def widths_of(strip: Floats) -> Floats:
    """Rows of the width, in the strip's units, and the interval's reach below and above, as logarithms."""
    padded = np.pad(strip, ((CONTEXT_ROWS, CONTEXT_ROWS), (0, 0)), mode="symmetric").T
    # Which side is left means nothing, so both are asked.
    (answers,) = _model().run(np.ascontiguousarray([padded, padded[::-1]]))
    log_width, below, above = answers.mean(axis=0)[:, CONTEXT_ROWS:-CONTEXT_ROWS].astype(float)
    return np.column_stack([np.exp(log_width), below, above])


@cache
def _model() -> Model:
    return Model(SHIPPED, "widths")
