"""Joints, seams and panel edges: lines that are ruler-straight, of even width, and long.

The segmenter marks a joint in scraps, if at all. So a straight stretch, of a traced line or of a dark line
beside one, is only a seed, from which the joint is followed through the mosaic itself.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import (
    length_of,
)
from crackfly.groundstation.mapping.geometry.valleys import find_valleys, sample
from crackfly.groundstation.mapping.tracing.joint_seeds import (
    PLUMB_DEG,
    RAGGED_PX,
    SEED_PX,
    find_ragged_seeds,
    find_seeds,
    slant_deg,
)
from crackfly.groundstation.mapping.tracing.straight_lines import PIECE_PX, StraightLine, follow_straight_line

SHORTEST_PLUMB_PX = 90  # for lines that are level or upright, as built ones are
LONG_MM, LONG_PX = 300.0, 150  # a slanted line needs both, or the second and an end at the wall's edge
# A crack runs along a joint where it is this many times darker than elsewhere, or where the segmenter agrees.
CRACKED, CRACKED_IF_MARKED = 1.6, 1.2
# How far a line may wander, and in what share of it the ruler must find it. A crack may well run straight
# for a while, so a short line has to be flawless.
_LONG_LEEWAY, _SHORT_LEEWAY = (0.48, 0.6), (0.21, 0.85)
_COARSE = 3  # times the mosaic is shrunk to follow a ragged line


@dataclass(frozen=True)
class Joint:
    line: Floats
    half_width_px: float
    reason: str
    band: shapely.Geometry  # all that it covers
    sound_band: shapely.Geometry  # without the stretches where a crack runs along it


def find_joints(lines: list[Floats], mosaic: Grey, probability: Grey, mm_per_px: float) -> list[Joint]:
    """Those that the lines follow or cross."""
    seeds = find_seeds(lines, mosaic, probability)
    waiting = np.ones(len(seeds), bool)
    middles = shapely.STRtree(shapely.points(np.reshape([seed.mean(axis=0) for seed, _ in seeds], (-1, 2))))
    joints = []
    for number, (seed, radius) in enumerate(seeds):
        straight = follow_straight_line(mosaic, seed, radius) if waiting[number] else None
        if straight and _is_joint(straight, radius, mm_per_px, mosaic.shape):
            joints.append(_joint(straight, radius, probability, mm_per_px))
            waiting[middles.query(joints[-1].band, "dwithin", 3.0)] = False
    return joints + _ragged_joints(lines, joints, mosaic, mm_per_px)


def _ragged_joints(lines: list[Floats], known: list[Joint], mosaic: Grey, mm_per_px: float) -> list[Joint]:
    """Formwork leaves lines that are straight only from further off, of which a small part gets marked."""
    joints: list[Joint] = []
    seeds = find_ragged_seeds(lines)
    if not seeds or min(mosaic.shape) < 2 * SEED_PX:
        return []
    small = cv2.resize(mosaic, None, fx=1 / _COARSE, fy=1 / _COARSE, interpolation=cv2.INTER_AREA)
    for seed in seeds:
        taken = shapely.intersects_xy([joint.band for joint in known + joints], *seed.mean(axis=0)).any()
        straight = None if taken else follow_straight_line(small, (seed + 0.5) / _COARSE - 0.5, 2.0)
        shortest_px = max(2.5 * length_of(seed), LONG_MM / mm_per_px, LONG_PX)
        if straight and straight.length_px * _COARSE >= shortest_px and straight.is_straight(*_LONG_LEEWAY):
            line, length_mm = (
                (straight.centres + 0.5) * _COARSE - 0.5,
                straight.length_px * _COARSE * mm_per_px,
            )
            band = shapely.buffer(shapely.linestrings(line), RAGGED_PX, quad_segs=2)
            joints.append(
                Joint(line, RAGGED_PX, f"part of a straight line {length_mm:.0f} mm long", band, band)
            )
    return joints


def _is_joint(straight: StraightLine, radius: float, mm_per_px: float, shape: tuple[int, ...]) -> bool:
    # A hairline beside a joint must not borrow its straightness.
    if abs(straight.offsets[np.abs(np.gradient(straight.profile)).argmax()]) > radius + 3:
        return False
    ends = straight.centres[[0, -1]]
    leaves_the_wall = np.minimum(ends, shape[::-1] - ends).min() < 3 * PIECE_PX
    is_long = straight.length_px >= LONG_PX and (leaves_the_wall or straight.length_px * mm_per_px >= LONG_MM)
    if not is_long and (straight.length_px < SHORTEST_PLUMB_PX or slant_deg(straight.heading) > PLUMB_DEG):
        return False
    wander_px, least_found = _LONG_LEEWAY if is_long else _SHORT_LEEWAY
    even = is_long or np.std(straight.strengths) < 0.15 * np.mean(straight.strengths)
    return bool(even) and straight.is_straight(wander_px * max(1, radius / 8), least_found)


def _joint(straight: StraightLine, radius: float, probability: Grey, mm_per_px: float) -> Joint:
    profile, centres, beyond = straight.profile, straight.centres, PIECE_PX * straight.heading
    valley = find_valleys(profile[None], straight.offsets, radius + 2)
    is_edge = abs(profile[:4].mean() - profile[-4:].mean()) > valley.depth[0] * profile.max()
    half_width = float(max(radius, 0 if is_edge else abs(valley.centre[0]) + valley.width[0] / 2)) + 2
    line = np.concatenate([[centres[0] - beyond], centres, [centres[-1] + beyond]])
    band = sound_band = shapely.buffer(
        shapely.simplify(shapely.linestrings(line), 0.5), half_width, quad_segs=2
    )

    marked = sample(probability, centres[:, None], cv2.INTER_LINEAR)[:, 0] > 128
    darker = straight.strengths > np.where(marked, CRACKED_IF_MARKED, CRACKED) * np.median(straight.strengths)
    cracked = centres[np.convolve(darker, np.ones(3), "same") > 2]
    if len(cracked) and not is_edge:
        around = shapely.buffer(shapely.multipoints(cracked), half_width + 1.5 * PIECE_PX, quad_segs=2)
        sound_band = shapely.difference(band, around)
    what = "a straight edge" if is_edge else "a joint: ruler-straight and of even width"
    return Joint(line, half_width, f"{what}, for {straight.length_px * mm_per_px:.0f} mm", band, sound_band)
