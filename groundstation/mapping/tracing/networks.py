"""From crack pixels to the centrelines of whole cracks, without joints, edges and specks."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.lines import (
    degrees_of,
    ends_of,
    length_of,
    networks_of,
    resample,
)
from crackfly.groundstation.mapping.geometry.valleys import centred, sample, valleys_along
from crackfly.groundstation.mapping.result.register import RejectedLine
from crackfly.groundstation.mapping.tracing.crack_pixels import fuse_junctions, prune, radius_px, trace
from crackfly.groundstation.mapping.tracing.gaps import bridge_gaps
from crackfly.groundstation.mapping.tracing.joint_removal import remove_joints
from crackfly.groundstation.mapping.tracing.joints import Joint, find_joints
from crackfly.groundstation.mapping.tracing.tips import follow_tips

SHORTEST_CRACK_PX = 24
LEAST_EVIDENCE_PX = 18.0  # the segmenter's probability, summed along a crack
LEAST_DARK_EVIDENCE_PX = 4.0  # the same, times the depth of its valley: a faint crack has to be longer
LEAST_PEAK = 0.6  # probability
LEAST_DEPTH = 0.04  # as a share of the wall's brightness


@dataclass(frozen=True)
class Branch:
    points_mm: Floats
    radius_mm: float  # the crack lies within about this distance
    in_joint: Array  # for each point
    junctions: tuple[bool, bool] = (False, False)  # whether it meets others, at its start and its end


def trace_cracks(
    mosaic: Grey, probability: Grey, coverage: Grey, canvas: Canvas, loosely_placed: bool = False
) -> tuple[list[list[Branch]], list[RejectedLine]]:
    """The branches of each crack, and the dark lines that were judged to be something else."""
    lines = dark_lines(mosaic, probability, coverage, canvas)
    joints = find_joints(lines, mosaic, probability, canvas.mm_per_px)
    return whole_cracks(lines, joints, mosaic, probability, canvas, loosely_placed)


def dark_lines(mosaic: Grey, probability: Grey, coverage: Grey, canvas: Canvas) -> list[Floats]:
    """What the segmenter is sure of somewhere, followed to its ends. In pixels."""
    networks = networks_of(trace(probability, canvas))
    lines = [line for one in networks if _likelihoods(one, probability).max() > LEAST_PEAK for line in one]
    return prune(follow_tips(lines, mosaic, probability, coverage), probability)


def whole_cracks(
    lines: list[Floats],
    joints: list[Joint],
    mosaic: Grey,
    probability: Grey,
    canvas: Canvas,
    loosely_placed: bool = False,
) -> tuple[list[list[Branch]], list[RejectedLine]]:
    lines = prune(remove_joints(lines, joints), probability)
    lines = prune(bridge_gaps(lines, mosaic, canvas.mm_per_px, loosely_placed), probability)
    rejected = [_rejected([joint.line], joint.reason, canvas) for joint in joints]
    # Beside a joint too, its darkness would be taken for the crack's.
    in_joints = shapely.union_all(shapely.buffer([joint.band for joint in joints], 2.0, quad_segs=1))
    shapely.prepare(in_joints)
    cracks = []
    for network in networks_of(fuse_junctions(lines, probability)):
        length_px, evidence = sum(map(length_of, network)), _likelihoods(network, probability).sum()
        if length_px < SHORTEST_CRACK_PX or evidence < LEAST_EVIDENCE_PX:
            continue
        branches, depth = _branches(network, mosaic, probability, canvas, in_joints)
        if depth < LEAST_DEPTH:
            rejected.append(_rejected(network, "not darker than the wall on both sides", canvas))
        elif depth * evidence < LEAST_DARK_EVIDENCE_PX:
            rejected.append(_rejected(network, "too short and faint to tell from the wall's texture", canvas))
        else:
            cracks.append(branches)
    return cracks, rejected


def _likelihoods(network: list[Floats], probability: Grey) -> Floats:
    """At each pixel along the lines."""
    points = np.concatenate([resample(line) for line in network])
    likelihoods: Floats = sample(probability, points[:, None], cv2.INTER_LINEAR)[:, 0] / 255
    return likelihoods


def _branches(
    network: list[Floats], mosaic: Grey, probability: Grey, canvas: Canvas, in_joints: shapely.Geometry
) -> tuple[list[Branch], float]:
    """Centred on the crack, with the usual depth of its valley."""
    degrees, branches, depths = degrees_of(network), [], []
    for line in sorted(network, key=length_of, reverse=True):
        probes = line[np.linspace(0, len(line) - 1, 9).astype(int)[1:-1]]
        radius = max(sorted(radius_px(probability, point) for point in probes)[-2], 2.0)
        start, end = ends_of(line)
        held = [radius_px(probability, node) + 1 if degrees[node] > 1 else 0.0 for node in (start, end)]
        line = centred(mosaic, line, radius, (held[0], held[1]), in_joints)
        depths.append(valleys_along(mosaic, line, radius)[0].depth)
        in_joint, junctions = shapely.intersects_xy(in_joints, line), (degrees[start] > 2, degrees[end] > 2)
        branches.append(Branch(canvas.to_mm(line), radius * canvas.mm_per_px, in_joint, junctions))
    return branches, float(np.median(np.concatenate(depths)))


def _rejected(lines: list[Floats], reason: str, canvas: Canvas) -> RejectedLine:
    outlines = [shapely.get_coordinates(shapely.simplify(shapely.linestrings(line), 0.7)) for line in lines]
    return RejectedLine(
        paths=[canvas.to_mm(outline).round(1).tolist() for outline in outlines], reason=reason
    )
