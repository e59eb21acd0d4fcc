"""A crack is long, and the segmenter is sure of some of it. A fleck of dirt or a twig's edge is neither."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats

SMOOTHING_PX, GAP_PX, SHORTEST_PX = 0.8, 8, 30
SURE, LEAST_SURE_SHARE = 0.6, 0.2  # of the way from the threshold to 1; and of a mark's pixels


def without_stray_marks(probability: Floats, threshold: float) -> Floats:
    """Smoothed, and held to the threshold on marks that are too short or nowhere sure."""
    smooth = cv2.GaussianBlur(probability, (0, 0), SMOOTHING_PX)
    marked = smooth > threshold
    joined = cv2.dilate(marked.view(np.uint8), np.ones((GAP_PX + 1,) * 2))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    owners, chances = labels[marked], smooth[marked]
    sure = np.bincount(owners, chances > threshold + SURE * (1 - threshold), count)
    spans_px = np.hypot(*(stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]] - GAP_PX).T)
    kept = (spans_px > SHORTEST_PX) & (sure > LEAST_SURE_SHARE * np.bincount(owners, minlength=count))
    smooth[marked] = np.where(kept[owners], chances, 0.99 * threshold)
    return smooth
