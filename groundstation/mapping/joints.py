"""Joints, seams and panel edges: lines that are ruler-straight, of even width, and long.

A straight stretch of a traced line is only the seed. It is followed through the mosaic itself, because the
segmenter marks a joint in scraps, if at all.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view

from crackfly_base.arrays import Floats, Grey
from groundstation.mapping.crack_pixels import radius_px
from groundstation.mapping.lines import degrees_of, merged, noded, resample, shapes_of
from groundstation.mapping.valleys import STEP_PX, across, find_valleys, offsets_to, sample

SEED_PX = 14
PIECE_PX = 8  # the line is checked in pieces of this length
MAX_MISSED_PIECES = 5  # a crack or another joint may cross it
MAX_WANDER_PX = 0.3  # root mean square, from the straight
SHORTEST_PLUMB_PX = 90  # for lines that are level or upright, as built ones are
SHORTEST_SLANTED_MM, SHORTEST_SLANTED_PX = 300.0, 150
PLUMB_DEG = 3.0
CRACKED = 1.6  # times a joint's usual darkness: here a crack runs along it
_SEARCH = 4  # steps to each side of the expected place


@dataclass(frozen=True)
class Joint:
    line: Floats
    half_width_px: float
    reason: str
    cracked_at: Floats  # points


def remove_joints(
    lines: list[Floats], mosaic: Grey, probability: Grey, mm_per_px: float
) -> tuple[list[Floats], list[Joint]]:
    """What is left of the lines, with cracks joined again across the joints."""
    joints: list[Joint] = []
    bands: list[shapely.Geometry] = []
    for seed in _seeds(lines):
        if not shapely.intersects_xy(bands, *seed.mean(axis=0)).any():
            joint = _judge(mosaic, seed, radius_px(probability, seed.mean(axis=0)), mm_per_px)
            if joint:
                joints.append(joint)
                bands.append(_band(joint))
                shapely.prepare(bands[-1])
    if not joints:
        return lines, []
    shapes = shapes_of(lines)
    for joint_number, line_number in shapely.STRtree(shapes).query(bands, "intersects").T:
        shapes[line_number] = shapely.difference(shapes[line_number], bands[joint_number])
    left = merged(shapes)
    tips = np.array([node for node, degree in degrees_of(left).items() if degree == 1]).reshape(-1, 2)
    crossings = [
        link for joint, band in zip(joints, bands, strict=True) for link in _crossings(joint, band, tips)
    ]
    return [resample(line) for line in noded(left + crossings)], joints


def _band(joint: Joint) -> shapely.Geometry:
    band = shapely.buffer(shapely.linestrings(joint.line), joint.half_width_px, quad_segs=2)
    cracked = shapely.buffer(
        shapely.multipoints(joint.cracked_at), joint.half_width_px + PIECE_PX, quad_segs=2
    )
    return shapely.difference(band, cracked) if len(joint.cracked_at) else band


def _seeds(lines: list[Floats]) -> list[Floats]:
    """Straight stretches, the longest first."""
    outlines = [shapely.get_coordinates(shape) for shape in shapely.simplify(shapes_of(lines), 1.3)]
    stretches = [np.array(ends) for outline in outlines for ends in itertools.pairwise(outline)]
    lengths = np.array([np.hypot(*(end - start)) for start, end in stretches])
    # A slanted line has to be long to be a joint, so a short slanted stretch is not worth following.
    return [
        stretches[at]
        for at in np.argsort(-lengths, kind="stable")
        if lengths[at] >= (SEED_PX if _slant_deg(stretches[at]) < 3 * PLUMB_DEG else 3 * SEED_PX)
    ]


def _slant_deg(line: Floats) -> float:
    low, high = np.sort(np.abs(line[-1] - line[0]))
    return float(np.degrees(np.arctan2(low, high)))


def _judge(mosaic: Grey, seed: Floats, radius: float, mm_per_px: float) -> Joint | None:
    offsets = offsets_to(1.5 * radius + 7)
    length = float(np.hypot(*(seed[1] - seed[0])))
    heading = (seed[1] - seed[0]) / length
    # From the seed's middle, as its ends may already bend away.
    starts = (np.arange(count := min(max(int(length / PIECE_PX), 2), 12)) - (count - 1) / 2) * PIECE_PX
    template = np.median(
        _profiles(mosaic, seed.mean(axis=0) + starts[:, None] * heading, heading, offsets), axis=0
    )
    centres, strengths = _locate(
        mosaic, seed.mean(axis=0) + starts[:, None] * heading, heading, offsets, template
    )
    if np.isnan(strengths).sum() > count / 3:
        return None
    centres, strengths = centres[~np.isnan(strengths)], strengths[~np.isnan(strengths)]
    for _ in range(2):
        centres, strengths = _grow(mosaic, centres[::-1], strengths[::-1], offsets, template)
    length = float(np.hypot(*(centres[-1] - centres[0]))) + PIECE_PX
    long_enough = max(SHORTEST_SLANTED_MM / mm_per_px, SHORTEST_SLANTED_PX)
    if length < (SHORTEST_PLUMB_PX if _slant_deg(centres) < PLUMB_DEG else long_enough):
        return None
    # A crack may well run straight for a while, so a short line has to be flawless.
    leeway, least_found = (0.7, 0.85) if length < long_enough else (1.5, 0.6)
    if (
        _wander_px(centres) > leeway * MAX_WANDER_PX * max(1, radius / 6)
        or len(centres) * PIECE_PX < least_found * length
    ):
        return None
    valley = find_valleys(template[None], offsets, radius + 2)
    is_edge = abs(template[:4].mean() - template[-4:].mean()) > valley.depth[0] * template.max()
    darker = strengths > CRACKED * np.median(strengths)
    cracked = np.convolve(darker, np.ones(3), "same") > 2 if not is_edge else np.zeros(len(darker), bool)
    heading = (centres[-1] - centres[0]) / (length - PIECE_PX)
    line = np.concatenate([[centres[0] - PIECE_PX * heading], centres, [centres[-1] + PIECE_PX * heading]])
    half_width = max(radius, 0 if is_edge else abs(valley.centre[0]) + valley.width[0] / 2) + 2
    what = "a straight edge" if is_edge else "a joint: ruler-straight and of even width"
    return Joint(line, float(half_width), f"{what}, for {length * mm_per_px:.0f} mm", centres[cracked])


def _grow(
    mosaic: Grey, centres: Floats, strengths: Floats, offsets: Floats, template: Floats
) -> tuple[Floats, Floats]:
    """Adds pieces after the last one, for as long as the profile is found where a ruler would put it."""
    while True:
        recent = centres[-24:]
        heading = _direction(recent)
        last = recent.mean(axis=0) + heading * ((recent[-1] - recent.mean(axis=0)) @ heading)
        count = min(max(len(centres), MAX_MISSED_PIECES + 1), 24)
        expected = last + np.arange(1, count + 1)[:, None] * PIECE_PX * heading
        expected = expected[((expected >= 0) & (expected < mosaic.shape[::-1])).all(axis=1)]
        if not len(expected):
            return centres, strengths
        found, strength = _locate(mosaic, expected, heading, offsets, template)
        hits = np.flatnonzero(strength > 0)
        hits = hits[np.logical_and.accumulate(np.diff(hits, prepend=-1) <= MAX_MISSED_PIECES + 1)]
        if len(hits) < min(2, len(expected)):
            return centres, strengths
        centres, strengths = (
            np.concatenate([centres, found[hits]]),
            np.concatenate([strengths, strength[hits]]),
        )
        if len(centres) * PIECE_PX > 2 * sum(mosaic.shape) or (
            len(centres) > 8 and _wander_px(centres[-24:]) > 3 * MAX_WANDER_PX
        ):
            return centres, strengths


def _profiles(mosaic: Grey, middles: Floats, heading: Floats, offsets: Floats) -> Floats:
    """The mean profile across each piece."""
    spine = (middles[:, None] + np.linspace(-3, 3, 4)[:, None] * heading).reshape(-1, 2)
    points = across(spine, np.broadcast_to(heading[::-1] * (-1, 1), spine.shape), offsets)
    return sample(mosaic, points, cv2.INTER_LINEAR).reshape(len(middles), 4, -1).mean(axis=1)


def _locate(
    mosaic: Grey, expected: Floats, heading: Floats, offsets: Floats, template: Floats
) -> tuple[Floats, Floats]:
    """Where each piece really lies, and its contrast against the template's: NaN where it is not found."""
    profiles = _profiles(mosaic, expected, heading, offsets_to(offsets[-1] + _SEARCH * STEP_PX))
    windows = sliding_window_view(profiles, len(offsets), axis=1)
    windows, shape = windows - windows.mean(axis=2, keepdims=True), template - template.mean()
    likeness = windows @ shape / (np.linalg.norm(windows, axis=2) * np.linalg.norm(shape) + 1e-6)
    rows, best = np.arange(len(expected)), likeness[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (likeness[rows, best + side] for side in (-1, 0, 1))
    shifts = best - _SEARCH + np.clip((after - before) / (2 * (2 * peak - before - after).clip(1e-6)), -1, 1)
    strengths = windows[rows, best] @ shape / (shape @ shape + 1e-6)
    found = (peak > 0.7) & (peak >= np.maximum(before, after)) & (strengths > 0.3)
    return expected + (shifts * STEP_PX)[:, None] * heading[::-1] * (-1, 1), np.where(
        found, strengths, np.nan
    )


def _direction(points: Floats) -> Floats:
    along = (points - points.mean(axis=0)) @ (points[-1] - points[0])
    direction = along @ (points - points.mean(axis=0))
    unit: Floats = direction / (np.hypot(*direction) + 1e-12)
    return unit


def _wander_px(centres: Floats) -> float:
    """Over stretches of about 130 px, since a long joint bends a little with the map."""
    stretches = np.array_split(centres, max(len(centres) // 16, 1))
    aside = [(part - part.mean(axis=0)) @ (_direction(part)[::-1] * (-1, 1)) for part in stretches]
    return 1.25 * float(np.abs(np.concatenate(aside)).mean())


def _crossings(joint: Joint, band: shapely.Geometry, tips: Floats) -> list[Floats]:
    """Links between the cut ends that face each other across a joint."""
    cut = tips[shapely.dwithin(band, shapely.points(tips), 3.0)]
    spine = shapely.linestrings(joint.line)
    feet = shapely.get_coordinates(shapely.shortest_line(spine, shapely.points(cut))).reshape(-1, 2, 2)[:, 0]
    sides = np.sign((cut - feet) @ (_direction(joint.line)[::-1] * (-1, 1)))
    gaps = np.linalg.norm(cut[:, None] - cut, axis=2) * np.where(sides[:, None] == sides, 2, 1)
    np.fill_diagonal(gaps, np.inf)
    links = []
    while len(cut) and gaps.min() < 16 * joint.half_width_px:
        pair = list(np.unravel_index(gaps.argmin(), gaps.shape))
        links.append(resample(cut[pair]))
        gaps[pair] = gaps[:, pair] = np.inf
    return links
