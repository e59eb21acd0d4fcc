"""Following a ruler-straight line through the mosaic, piece by piece, by its grey profile."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import perpendicular
from crackfly.groundstation.mapping.geometry.valleys import STEP_PX, offsets_to, sample

PIECE_PX = 8
MAX_MISSED_PIECES = 7  # a crack or another joint may cross the line
_CROOKED_PX = 0.9  # root mean square from the straight, past which following on is no use
_SEARCH = 4  # steps to each side of the expected place
_RECENT = 24  # pieces that give the heading, since a long joint bends a little with the map


@dataclass(frozen=True)
class StraightLine:
    centres: Floats  # of the pieces in which the line was found
    strengths: Floats  # their contrast, over that of the profile
    offsets: Floats
    profile: Floats

    @property
    def length_px(self) -> float:
        return float(np.hypot(*(self.centres[-1] - self.centres[0]))) + PIECE_PX

    @property
    def heading(self) -> Floats:
        return _direction(self.centres)

    def is_straight(self, wander_px: float, least_found: float) -> bool:
        found = len(self.centres) * PIECE_PX / self.length_px
        return _wander_px(self.centres) <= wander_px and found >= least_found


def follow_straight_line(mosaic: Grey, seed: Floats, radius_px: float) -> StraightLine | None:
    """As far as the line through the seed's two points goes on straight, both ways."""
    offsets, length = offsets_to(1.5 * radius_px + 7), float(np.hypot(*(seed[1] - seed[0])))
    heading, count = (seed[1] - seed[0]) / length, min(max(int(length / PIECE_PX), 2), 12)
    expected = seed.mean(axis=0) + (np.arange(count) - (count - 1) / 2)[:, None] * PIECE_PX * heading
    profile = np.sort(_profiles(mosaic, expected, heading, offsets), axis=0)[count // 2]
    centres, strengths = _locate(mosaic, expected, heading, offsets, profile)
    found = strengths > 0
    if found.sum() < 2 * count / 3:
        return None
    straight = StraightLine(centres[found], strengths[found], offsets, profile)
    for _ in range(2):
        straight = _grown(
            mosaic, StraightLine(straight.centres[::-1], straight.strengths[::-1], offsets, profile)
        )
    return straight


def _grown(mosaic: Grey, straight: StraightLine) -> StraightLine:
    """With pieces added after the last one, for as long as the profile is found where it is expected."""
    centres, strengths = straight.centres, straight.strengths
    while len(centres) * PIECE_PX < sum(mosaic.shape):
        recent = centres[-_RECENT:]
        if len(recent) > 8 and _wander_px(recent) > _CROOKED_PX:
            break
        heading, middle = _direction(recent), recent.mean(axis=0)
        # The longer a line has run straight, the further it is trusted across a stretch where it fades.
        may_miss = max(MAX_MISSED_PIECES, len(recent) // 2)
        ahead = (recent[-1] - middle) @ heading + PIECE_PX * np.arange(1, max(len(recent), may_miss + 3))
        expected = middle + ahead[:, None] * heading
        expected = expected[((expected >= 0) & (expected < mosaic.shape[::-1])).all(axis=1)]
        if not len(expected):
            break
        found, strength = _locate(mosaic, expected, heading, straight.offsets, straight.profile)
        hits = np.flatnonzero(strength)
        hits = hits[np.logical_and.accumulate(np.diff(hits, prepend=-1) <= may_miss + 1)]
        if len(hits) < min(2, len(expected)):
            break
        centres, strengths = (
            np.concatenate([centres, found[hits]]),
            np.concatenate([strengths, strength[hits]]),
        )
    return StraightLine(centres, strengths, straight.offsets, straight.profile)


def _profiles(mosaic: Grey, middles: Floats, heading: Floats, offsets: Floats) -> Floats:
    """The mean profile across each piece."""
    spine = (middles[:, None] + np.array([[-3], [-1], [1], [3]]) * heading).reshape(-1, 1, 2)
    grey = sample(mosaic, spine + offsets[:, None] * perpendicular(heading), cv2.INTER_LINEAR)
    profiles: Floats = grey.reshape(len(middles), 4, -1).mean(axis=1)
    return profiles


def _locate(
    mosaic: Grey, expected: Floats, heading: Floats, offsets: Floats, profile: Floats
) -> tuple[Floats, Floats]:
    """Where each piece really lies, and its strength, which is 0 where the line is not there."""
    wider = _profiles(mosaic, expected, heading, offsets_to(offsets[-1] + _SEARCH * STEP_PX))
    windows = sliding_window_view(wider, len(offsets), axis=1)
    windows, shape = windows - windows.mean(axis=2, keepdims=True), profile - profile.mean()
    likeness = windows @ shape / (np.linalg.norm(windows, axis=2) * np.linalg.norm(shape) + 1e-6)
    rows, best = np.arange(len(expected)), likeness[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (likeness[rows, best + side] for side in (-1, 0, 1))
    shifts = best - _SEARCH + np.clip((after - before) / (2 * (2 * peak - before - after).clip(1e-6)), -1, 1)
    strengths = windows[rows, best] @ shape / (shape @ shape + 1e-6)
    found = (peak > 0.7) & (peak >= np.maximum(before, after)) & (strengths > 0.3)
    return expected + (shifts * STEP_PX)[:, None] * perpendicular(heading), strengths * found


def _direction(points: Floats) -> Floats:
    spread = points - points.mean(axis=0)
    direction = (spread @ (points[-1] - points[0])) @ spread
    unit: Floats = direction / (np.hypot(*direction) + 1e-12)
    return unit


def _wander_px(centres: Floats) -> float:
    stretches = np.array_split(centres, max(len(centres) // 16, 1))
    aside = [(part - part.mean(axis=0)) @ perpendicular(_direction(part)) for part in stretches]
    return 1.25 * float(np.abs(np.concatenate(aside)).mean())
