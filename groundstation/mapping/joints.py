"""Joints, seams and panel edges: lines that are ruler-straight, of even width, and long.

The segmenter marks a joint in scraps, if at all. So a straight stretch, of a traced line or of a dark line
beside one, is only a seed, from which the joint is followed through the mosaic itself.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from crackfly_base.arrays import Array, Floats, Grey
from groundstation.mapping.crack_pixels import radius_px
from groundstation.mapping.lines import (
    degrees_of,
    merged,
    networks_of,
    noded,
    perpendicular,
    resample,
    shapes_of,
)
from groundstation.mapping.rulers import MAX_WANDER_PX, PIECE_PX, Ruler, lay_ruler
from groundstation.mapping.valleys import find_valleys, sample, valleys_along

SEED_PX = 16
SHORTEST_PLUMB_PX = 90  # for lines that are level or upright, as built ones are
LONG_MM, LONG_PX = 300.0, 150  # a slanted line needs both, or the second and an end at the wall's edge
PLUMB_DEG = 3.0
# A crack runs along a joint where it is this many times darker than elsewhere, or where the segmenter agrees.
CRACKED, CRACKED_IF_MARKED = 1.6, 1.2
_COARSE, _RAGGED_PX = 3, 7.0  # how far the mosaic is shrunk to follow a ragged line, and its half width
_CELL_PX, _FLANK_PX, _LEAST_DEPTH = 32, 8, 0.1  # of the search for plumb lines


@dataclass(frozen=True)
class Joint:
    line: Floats
    half_width_px: float
    reason: str
    band: shapely.Geometry  # all that it covers
    sound_band: shapely.Geometry  # without the stretches where a crack runs along it


def find_joints(lines: list[Floats], mosaic: Grey, probability: Grey, mm_per_px: float) -> list[Joint]:
    """Those that the lines follow or cross."""
    seeds = [(seed, _radius_px(seed, mosaic, probability)) for seed in _straight_stretches(lines)]
    seeds = _plumb_lines_beside(lines, mosaic) + seeds
    waiting = np.ones(len(seeds), bool)
    middles = shapely.STRtree(shapely.points(np.reshape([seed.mean(axis=0) for seed, _ in seeds], (-1, 2))))
    joints = []
    for number, (seed, radius) in enumerate(seeds):
        ruler = lay_ruler(mosaic, seed, radius) if waiting[number] else None
        if ruler and _is_joint(ruler, radius, mm_per_px, mosaic.shape):
            joints.append(_joint(ruler, radius, probability, mm_per_px))
            waiting[middles.query(joints[-1].band, "dwithin", 3.0)] = False
    return joints


def find_ragged_joints(
    lines: list[Floats], known: list[Joint], mosaic: Grey, mm_per_px: float
) -> list[Joint]:
    """Formwork leaves lines that are straight only from further off, of which a small part gets marked."""
    joints: list[Joint] = []
    small = None
    for points in map(np.concatenate, networks_of(lines)):
        order = points[:, np.ptp(points, axis=0).argmax()].argsort()
        seed = points[order[[0, -1]]]
        length = float(np.hypot(*(seed[1] - seed[0])))
        if (
            length < 2 * SEED_PX
            or np.abs((points - seed[0]) @ perpendicular(seed[1] - seed[0])).max() > _RAGGED_PX * length
        ):
            continue
        if shapely.intersects_xy([joint.band for joint in known + joints], *points[len(points) // 2]).any():
            continue
        if min(mosaic.shape) < 2 * SEED_PX:
            break
        if small is None:
            small = cv2.resize(mosaic, None, fx=1 / _COARSE, fy=1 / _COARSE, interpolation=cv2.INTER_AREA)
        ruler = lay_ruler(small, (seed + 0.5) / _COARSE - 0.5, 2.0)
        if not ruler or ruler.length_px * _COARSE < max(2.5 * length, LONG_MM / mm_per_px, LONG_PX):
            continue
        if ruler.wander_px < 1.6 * MAX_WANDER_PX and len(ruler.centres) * PIECE_PX > 0.6 * ruler.length_px:
            line = (ruler.centres + 0.5) * _COARSE - 0.5
            band = shapely.buffer(shapely.linestrings(line), _RAGGED_PX, quad_segs=2)
            reason = (
                f"part of a straight line that runs on for {ruler.length_px * _COARSE * mm_per_px:.0f} mm"
            )
            joints.append(Joint(line, _RAGGED_PX, reason, band, band))
    return joints


def remove_joints(lines: list[Floats], joints: list[Joint]) -> list[Floats]:
    """What is left of the lines, with cracks joined again across the joints."""
    if not joints:
        return lines
    lines = _without_scraps(lines, joints)
    shapes, bands = shapes_of(lines), [joint.sound_band for joint in joints]
    for joint_number, line_number in shapely.STRtree(shapes).query(bands, "intersects").T:
        shapes[line_number] = shapely.difference(shapes[line_number], bands[joint_number])
    left = merged(shapes)
    tips = np.reshape([node for node, degree in degrees_of(left).items() if degree == 1], (-1, 2))
    tree = shapely.STRtree(shapely.points(tips))
    cut = [tips[np.sort(tree.query(band, "dwithin", 3.0))] for band in bands]
    links = [link for joint, ends in zip(joints, cut, strict=True) for link in _crossings(joint, ends)]
    return [resample(line) for line in noded(left + links)]


def _without_scraps(lines: list[Floats], joints: list[Joint]) -> list[Floats]:
    """A joint's look can change and lose the ruler. What lies wholly in line with it is the joint too."""
    networks = networks_of(lines)
    tree = shapely.STRtree([shapely.multilinestrings(shapes_of(network)) for network in networks])
    scraps = set()
    for joint in joints:
        for end, before in ((joint.line[0], joint.line[:32][-1]), (joint.line[-1], joint.line[-32:][0])):
            onward = shapely.buffer(shapely.linestrings([end, 2 * end - before]), joint.half_width_px + 3)
            scraps |= set(tree.query(onward, "contains").tolist())
    return [line for number, network in enumerate(networks) if number not in scraps for line in network]


def _radius_px(seed: Floats, mosaic: Grey, probability: Grey) -> float:
    """Of the dark line, which may be much wider than the scrap of it that was marked."""
    marked = radius_px(probability, seed.mean(axis=0))
    valleys, _ = valleys_along(mosaic, resample(seed, 3.0), marked + 4)
    return max(marked, float(np.median(valleys.width)) / 2)


def _straight_stretches(lines: list[Floats]) -> list[Floats]:
    """The longest first. Any crack has short straight stretches, so a slanted one must be long or alone."""
    shapes = shapely.simplify(shapes_of(lines), 1.3)
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    within = owners[1:] == owners[:-1]
    stretches, owners = np.stack([points[:-1], points[1:]], axis=1)[within], owners[1:][within]
    spans = stretches[:, 1] - stretches[:, 0]
    lengths, is_scrap = np.hypot(*spans.T), shapely.length(shapes)[owners] < 6 * SEED_PX
    long_enough = lengths >= np.where(is_scrap | (_slant_deg(spans) < 3 * PLUMB_DEG), SEED_PX, 3 * SEED_PX)
    return list(stretches[long_enough][np.argsort(-lengths[long_enough], kind="stable")])


def _plumb_lines_beside(lines: list[Floats], mosaic: Grey) -> list[tuple[Floats, float]]:
    """Seeds, with their radius, of level and upright dark lines that touch the given ones."""
    near, seeds = shapely.STRtree(shapes_of(lines)), []
    for turned in (False, True) if lines else ():
        cells = mosaic.shape[0 if turned else 1] // _CELL_PX
        if cells < 3 or min(mosaic.shape) < 4 * _FLANK_PX:
            continue
        whole = mosaic[: cells * _CELL_PX] if turned else mosaic[:, : cells * _CELL_PX]
        size = (whole.shape[1], cells) if turned else (cells, len(whole))
        means = cv2.resize(whole, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        rows, starts, radii = _level_valleys(means.T if turned else means)
        along = (starts[:, None] + (0.5, 2.5)) * _CELL_PX
        ends = np.stack([along, rows] if not turned else [rows, along], axis=-1)
        touching = np.unique(near.query(shapely.linestrings(ends), "dwithin", _CELL_PX)[0])
        seeds += list(zip(ends[touching], radii[touching].tolist(), strict=True))
    return seeds


def _level_valleys(means: Floats) -> tuple[Floats, Array, Floats]:
    """Valleys through three cells side by side: their rows at both ends, first cell, and radius."""
    means = cv2.GaussianBlur(means, (1, 5), 0, sigmaY=1.0)
    wall = np.maximum(np.minimum(means[: -2 * _FLANK_PX], means[2 * _FLANK_PX :]), 1)
    depth = 1 - means[_FLANK_PX:-_FLANK_PX] / wall
    deepest = cv2.dilate(depth, np.ones((3, 1), np.uint8))
    is_bottom = (depth > _LEAST_DEPTH) & (depth >= cv2.dilate(depth, np.ones((9, 1), np.uint8)))
    goes_on = np.minimum(deepest[:, :-2], deepest[:, 2:]) > 0.8 * depth[:, 1:-1]
    rows, starts = np.nonzero(is_bottom[:, 1:-1] & goes_on)
    nearby = np.clip(rows[:, None] + np.arange(-_FLANK_PX, _FLANK_PX + 1), 0, len(depth) - 1)
    shapes = [
        np.maximum(depth[nearby, starts[:, None] + cell] - depth[rows, starts + 1, None] / 2, 0)
        for cell in (0, 2)
    ]
    centres = np.column_stack([(shape * nearby).sum(axis=1) / shape.sum(axis=1) for shape in shapes])
    return centres + _FLANK_PX, starts, np.maximum((shapes[0] > 0).sum(axis=1) / 2, 2.0)


def _slant_deg(spans: Floats) -> Floats:
    sides = np.sort(np.abs(spans), axis=-1)
    slants: Floats = np.degrees(np.arctan2(sides[..., 0], sides[..., 1]))
    return slants


def _is_joint(ruler: Ruler, radius: float, mm_per_px: float, shape: tuple[int, ...]) -> bool:
    # A hairline beside a joint must not borrow its straightness.
    if abs(ruler.offsets[np.abs(np.gradient(ruler.profile)).argmax()]) > radius + 3:
        return False
    ends = ruler.centres[[0, -1]]
    leaves_the_wall = np.minimum(ends, shape[::-1] - ends).min() < 3 * PIECE_PX
    is_long = ruler.length_px >= LONG_PX and (leaves_the_wall or ruler.length_px * mm_per_px >= LONG_MM)
    if not is_long and (ruler.length_px < SHORTEST_PLUMB_PX or _slant_deg(ruler.heading) > PLUMB_DEG):
        return False
    # A crack may well run straight for a while, so a short line has to be flawless.
    leeway, least_found = (1.6, 0.6) if is_long else (0.7, 0.85)
    straight = ruler.wander_px <= leeway * MAX_WANDER_PX * max(1, radius / 8)
    even = is_long or np.std(ruler.strengths) < 0.15 * np.mean(ruler.strengths)
    return straight and bool(even) and len(ruler.centres) * PIECE_PX >= least_found * ruler.length_px


def _joint(ruler: Ruler, radius: float, probability: Grey, mm_per_px: float) -> Joint:
    profile, centres, beyond = ruler.profile, ruler.centres, PIECE_PX * ruler.heading
    valley = find_valleys(profile[None], ruler.offsets, radius + 2)
    is_edge = abs(profile[:4].mean() - profile[-4:].mean()) > valley.depth[0] * profile.max()
    half_width = float(max(radius, 0 if is_edge else abs(valley.centre[0]) + valley.width[0] / 2)) + 2
    line = np.concatenate([[centres[0] - beyond], centres, [centres[-1] + beyond]])
    band = sound_band = shapely.buffer(
        shapely.simplify(shapely.linestrings(line), 0.5), half_width, quad_segs=2
    )

    marked = sample(probability, centres[:, None], cv2.INTER_LINEAR)[:, 0] > 128
    darker = ruler.strengths > np.where(marked, CRACKED_IF_MARKED, CRACKED) * np.median(ruler.strengths)
    cracked = centres[np.convolve(darker, np.ones(3), "same") > 2]
    if len(cracked) and not is_edge:
        around = shapely.buffer(shapely.multipoints(cracked), half_width + 1.5 * PIECE_PX, quad_segs=2)
        sound_band = shapely.difference(band, around)
    what = "a straight edge" if is_edge else "a joint: ruler-straight and of even width"
    return Joint(line, half_width, f"{what}, for {ruler.length_px * mm_per_px:.0f} mm", band, sound_band)


def _crossings(joint: Joint, cut: Floats) -> list[Floats]:
    """Links between the cut ends that face each other across a joint, the nearest first."""
    ways = shapely.shortest_line(shapely.linestrings(joint.line), shapely.points(cut))
    feet = shapely.get_coordinates(ways).reshape(-1, 2, 2)[:, 0]
    sides = np.sign((cut - feet) @ perpendicular(joint.line[-1] - joint.line[0]))
    gaps = np.linalg.norm(cut[:, None] - cut, axis=2) * np.where(sides[:, None] == sides, 2, 1)
    np.fill_diagonal(gaps, np.inf)
    links, linked = [], np.zeros(len(cut), bool)
    for first, second in np.argwhere(gaps < 16 * joint.half_width_px)[
        np.argsort(gaps[gaps < 16 * joint.half_width_px], kind="stable")
    ]:
        # A branch that leaves its crack inside the joint shares that crack's end.
        shares = not linked[first] and gaps[first, second] < 6 * joint.half_width_px
        if shares or not linked[[first, second]].any():
            links.append(resample(cut[[first, second]]))
            linked[[first, second]] = True
    return links
