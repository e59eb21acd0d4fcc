"""Taking joints out of the traced lines, without breaking the cracks that cross them."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import (
    degrees_of,
    merged,
    networks_of,
    noded,
    perpendicular,
    resample,
    shapes_of,
)
from crackfly.groundstation.mapping.tracing.joints import Joint

# In half widths of the joint. A crack that crosses at a shallow angle runs far inside it.
LONGEST_CROSSING, LONGEST_FORK = 16, 6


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


def _crossings(joint: Joint, cut: Floats) -> list[Floats]:
    """Links between the cut ends that face each other across a joint, the nearest first."""
    ways = shapely.shortest_line(shapely.linestrings(joint.line), shapely.points(cut))
    feet = shapely.get_coordinates(ways).reshape(-1, 2, 2)[:, 0]
    sides = np.sign((cut - feet) @ perpendicular(joint.line[-1] - joint.line[0]))
    gaps = np.linalg.norm(cut[:, None] - cut, axis=2) * np.where(sides[:, None] == sides, 2, 1)
    np.fill_diagonal(gaps, np.inf)
    links, linked = [], np.zeros(len(cut), bool)
    near = gaps < LONGEST_CROSSING * joint.half_width_px
    for first, second in np.argwhere(near)[np.argsort(gaps[near], kind="stable")]:
        # A branch that leaves its crack inside the joint shares that crack's end.
        shares = not linked[first] and gaps[first, second] < LONGEST_FORK * joint.half_width_px
        if shares or not linked[[first, second]].any():
            links.append(resample(cut[[first, second]]))
            linked[[first, second]] = True
    return links
