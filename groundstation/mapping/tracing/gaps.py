"""Joining the pieces of one crack across small gaps."""

import math

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import (
    Node,
    degrees_of,
    ends_of,
    heading_of,
    length_of,
    noded,
    perpendicular,
    resample,
    shapes_of,
)
from crackfly.groundstation.mapping.geometry.valleys import across, sample

GAP_LIMITS_PX = (16.0, 26.0)  # of sound wall between two tips of one crack, whatever the scale
SIDE_GAP = 0.65  # as a share of that, from a tip to the side of a line
LOOSE_GAPS = 3  # times as wide, where seams between frames break every crack
BRIDGE_LIMITS_PX = (45.0, 90.0)  # likewise, of a gap that a joint or a pore hides


def bridge_gaps(lines: list[Floats], mosaic: Grey, gap_px: float, loosely_placed: bool) -> list[Floats]:
    """Joins each tip to the tip or line that lies ahead of it across the least sound wall."""
    degrees = degrees_of(lines)
    tips = {
        ends_of(toward)[1]: (number, heading_of(toward))
        for number, line in enumerate(lines)
        for toward in (line, line[::-1])
        if degrees[ends_of(toward)[1]] == 1
    }
    longest_px = float(np.clip(1.6 * gap_px, *BRIDGE_LIMITS_PX))
    gap_px = float(np.clip(gap_px, *GAP_LIMITS_PX)) * (LOOSE_GAPS if loosely_placed else 1)
    tree, bridges, joined = shapely.STRtree(shapes_of(lines)), [], set()
    for tip, (number, heading) in tips.items():
        options = []
        for other in sorted(tree.query(shapely.points(tip), "dwithin", longest_px).tolist()):
            if other != number:
                x, y = lines[other][_detours(lines[other] - tip, heading).argmin()].tolist()
                options.append((_gap_px(mosaic, tip, (x, y), heading) / SIDE_GAP, (x, y)))
            # A line's own other end may close a ring.
            if other != number or length_of(lines[number]) > 2 * longest_px:
                ends = [
                    end for end in ends_of(lines[other]) if end in tips and math.dist(tip, end) < longest_px
                ]
                options += [(_gap_px(mosaic, tip, end, (heading - tips[end][1]) / 2), end) for end in ends]
        if options and tip not in joined and min(options)[0] < gap_px:
            bridges.append(resample(np.array([tip, min(options)[1]])))
            joined.add(min(options)[1])
    return noded(lines + bridges)


def _detours(offsets: Floats, heading: Floats) -> Floats:
    """Distances, which count for more when they do not lie ahead."""
    distances = np.hypot(*offsets.T)
    detours: Floats = np.minimum(2.2 * distances - 1.2 * offsets @ heading, 1.6 * distances)
    return detours


def _gap_px(mosaic: Grey, tip: Node, target: Node, heading: Floats) -> float:
    """Dark pixels count for little, since a joint, a pore or another crack may hide the way."""
    offset = np.subtract(target, tip)
    if not 0 < np.hypot(*offset) < BRIDGE_LIMITS_PX[1]:
        return np.inf
    chord = resample(np.array([tip, target]))
    normals = perpendicular(offset) / np.hypot(*offset)
    strip = sample(mosaic, across(chord, normals, np.arange(-12, 13)), cv2.INTER_LINEAR)
    low, wall = np.sort(strip, axis=None)[[strip.size // 2, strip.size * 4 // 5]]
    dark = strip[:, 11:14].min(axis=1) < wall - max(0.04 * wall, min(3.5 * (wall - low), 0.3 * wall))
    return float(_detours(offset, heading) * (1 - 0.7 * dark.mean()))
