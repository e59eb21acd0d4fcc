"""Signs that a frame lost packets on the way, so that its lower part is shifted, stale, blank or noise."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey

_STRIPS = 80
_ALIKE = 0.55  # a correlation between neighbouring lines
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
        if _likeness(lines[[-1, 0]])[0] > _ALIKE:
            likeness = _likeness(lines)
            around = np.minimum(likeness[:-2], likeness[2:])
            if ((around > _ALIKE) & (likeness[1:-1] < 0.45 * around)).any():
                return True
    return False


def _likeness(lines: Grey) -> Floats:
    """The correlation of each line's texture with that of the next."""
    light = np.ascontiguousarray(lines, np.float32)
    texture = cv2.blur(light, (5, 1)) - cv2.blur(light, (21, 1))
    texture /= np.linalg.norm(texture, axis=1, keepdims=True) + 1e-3
    return np.asarray((texture[1:] * texture[:-1]).sum(axis=1))
