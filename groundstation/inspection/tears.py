"""Signs that a frame lost packets on the way, so that its lower part is shifted, stale, blank or noise."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey

_STRIPS = 80
_MARGIN_ROWS = 6  # sensors keep odd rows at their borders
_BROKEN_SHARE = 0.5  # of the strips; chance alone gives a quarter


def strips_of(grey: Grey) -> Floats:
    """Each row as the means of short stretches, which have less noise than its pixels."""
    narrow = grey[:, :: max(1, grey.shape[1] // (8 * _STRIPS))]
    return cv2.resize(narrow.astype(np.float32), (_STRIPS, len(grey)), interpolation=cv2.INTER_AREA)[:-2]


def break_row(strips: Floats) -> int:
    """A row that differs from the one above more than nearby rows do, right across the frame, or 0."""
    changes = strips[_MARGIN_ROWS + 1 :] - strips[_MARGIN_ROWS:-1]
    steps = np.abs(changes - np.sort(changes[:, ::3], axis=1)[:, [_STRIPS // 6]])
    threes = np.maximum(np.maximum(steps[:-2], steps[1:-1]), steps[2:])
    # A packet ends in the middle of a row, so two rows share the break.
    shares = (np.maximum(steps[3:-4], steps[4:-3]) > np.maximum(threes[:-5], threes[5:])).mean(axis=1)
    return int(shares.argmax()) + _MARGIN_ROWS + 4 if shares.max() > _BROKEN_SHARE else 0


def ends_in_filler(strips: Floats) -> bool:
    """Whether rows of one value, or of noise, begin abruptly and go on to the very bottom."""
    blank = int(np.logical_and.accumulate((strips == strips[-1, 0]).all(axis=1)[::-1]).sum())
    if _MARGIN_ROWS <= blank < len(strips) - 2:
        return bool((np.abs(strips[-blank - 2] - strips[-1]) > 2).mean() > 0.95)
    roughness = np.abs(strips[1:] - strips[:-1]).mean(axis=1)
    least_below = np.minimum.accumulate(roughness[::-1])[::-1]
    most_above = np.maximum(roughness[:-15], roughness[1:-14])
    return bool((least_below[3:-12] > 4 * most_above + 8).any())


def is_rolled(grey: Grey) -> bool:
    """Whether the picture runs on from one border to the opposite one, and has a seam inside instead."""
    for lines in (grey, grey.T):
        some = np.arange(3, len(lines) - 1, len(lines) // 8)
        usual = float(np.median(_steps(lines[some], lines[some + 1]))) + 0.05
        if _steps(lines[:1], lines[-1:])[0] < 1.5 * usual:
            excess = _steps(lines[1:], lines[:-1]) - usual
            # A lens spreads any edge of the wall over more than one line.
            alone = np.maximum(excess[:-2], excess[2:]) < 0.15 * excess[1:-1]
            if (alone & (excess[1:-1] > 1.5 * usual)).any():
                return True
    return False


def _steps(lines: Grey, others: Grey) -> Floats:
    """By how much each line differs from its partner, with most noise averaged out."""
    differences = np.ascontiguousarray(lines, np.float32) - others
    return np.asarray(np.abs(cv2.blur(differences, (11, 1))).mean(axis=1))
