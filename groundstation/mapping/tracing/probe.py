"""A model that cannot find a plain crack must not be allowed to call a wall sound."""

import cv2
import numpy as np

from crackfly.groundstation.vision.segmenter import Segmenter

_SHAPE = (160, 256)


def finds_test_crack(segmenter: Segmenter) -> bool:
    """A model for other things than cracks only has to leave plain wall alone."""
    rng, columns = np.random.default_rng(0), np.arange(16, 241, 7)
    rows = np.cumsum(rng.normal(0, 3.5, len(columns)))
    points = np.column_stack([columns, rows - rows.mean() + _SHAPE[0] / 2]).astype(np.int32)
    crack = cv2.polylines(np.zeros(_SHAPE, np.uint8), [points], False, (1,), 2)
    wall = 150 + 18 * cv2.GaussianBlur(rng.standard_normal(_SHAPE), (0, 0), 1.2)
    chances = segmenter(cv2.GaussianBlur(wall * (1 - 0.7 * crack), (0, 0), 0.8).astype(np.uint8))
    found = chances > min(segmenter.card.threshold, 0.5)
    is_quiet = np.isfinite(chances).all() and found[crack == 0].mean() < 0.2
    return bool(is_quiet and (found[crack > 0].mean() > 0.2 or "crack" not in segmenter.card.classes))
