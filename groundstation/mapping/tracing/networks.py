"""From crack pixels to the centrelines of whole cracks, each taken, doubted or set aside."""

from dataclasses import dataclass, replace

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.lines import (
    degrees_of,
    ends_of,
    length_of,
    networks_of,
    normals_of,
)
from crackfly.groundstation.mapping.geometry.valleys import (
    across,
    centred,
    polarity_of,
    sample,
    valleys_along,
)
from crackfly.groundstation.mapping.result.register import RejectedLine
from crackfly.groundstation.mapping.settings import TracingSettings
from crackfly.groundstation.mapping.tracing.built_lines import LONG_PX, judge_built_lines
from crackfly.groundstation.mapping.tracing.crack_pixels import (
    Layers,
    chances_along,
    fuse_junctions,
    prune,
    radius_px,
    trace,
)
from crackfly.groundstation.mapping.tracing.crazing import crazed_area_mm2
from crackfly.groundstation.mapping.tracing.gaps import bridge_gaps
from crackfly.groundstation.mapping.tracing.look_alikes import (
    broad_depth,
    has_soft_sides,
    is_even_run,
    lies_in_line,
)
from crackfly.groundstation.mapping.tracing.set_aside import set_aside
from crackfly.groundstation.mapping.tracing.strangers import strangers_apart
from crackfly.groundstation.mapping.tracing.tips import follow_tips
from crackfly.groundstation.mapping.tracing.twigs import without_false_tails, without_false_twigs

LEAST_PEAK = 0.6  # probability, somewhere on a piece
SOFT_DEPTH = 0.25  # a crack that spans many pixels would be darker
BROAD = "It is broad and pale, as a stain or a blurred crack is."
STRANGER = "It touches a crack, but is smooth and even, as a run of water or a pen's stroke is."
PLAIN_DEPTH = 0.35  # a piece so dark is followed even if the segmenter is nowhere sure of it


@dataclass(frozen=True)
class Branch:
    points_mm: Floats
    radius_mm: float  # the crack lies within about this distance
    in_joint: Array  # for each point
    junctions: tuple[bool, bool] = (False, False)  # whether it meets others, at its start and its end


@dataclass(frozen=True)
class TracedCrack:
    branches: list[Branch]
    doubt: str = ""
    crazed_area_mm2: float | None = None


def trace_cracks(
    layers: Layers, canvas: Canvas, settings: TracingSettings, loosely_placed: bool = False
) -> tuple[list[TracedCrack], list[RejectedLine]]:
    rejected, cracks = judge_built_lines(layers, canvas, settings), []
    joints_mm = np.reshape(
        [(*one.paths[0][0], *one.paths[0][-1]) for one in rejected if one.kind == "joint"], (-1, 2, 2)
    )
    pieces = networks_of(trace(layers.crack, canvas))
    lines = [line for piece in pieces if _is_worth_following(piece, layers) for line in piece]
    lines = prune(follow_tips(lines, layers.mosaic, layers.crack, layers.seen), layers.crack)
    lines = prune(
        bridge_gaps(lines, layers.mosaic, settings.gap_mm / canvas.mm_per_px, loosely_placed), layers.crack
    )
    for network in networks_of(fuse_junctions(lines, layers.crack)):
        for part, is_stranger in strangers_apart(network, layers, settings.sure_probability):
            if sum(map(length_of, part)) >= settings.shortest_crack_px:
                trimmed = without_false_tails(without_false_twigs(part, layers), layers)
                match _judge(trimmed, layers, canvas, settings, joints_mm):
                    case TracedCrack() as crack:
                        cracks.append(replace(crack, doubt=STRANGER) if is_stranger else crack)
                    case RejectedLine() as line:
                        rejected.append(line)
    return cracks, rejected


def _is_worth_following(piece: list[Floats], layers: Layers) -> bool:
    if chances_along(piece, layers.crack).max() > LEAST_PEAK:
        return True
    line = max(piece, key=len)
    return len(line) > 15 and bool(np.median(valleys_along(layers.mosaic, line, 4)[0].depth) > PLAIN_DEPTH)


def _judge(
    network: list[Floats], layers: Layers, canvas: Canvas, settings: TracingSettings, joints_mm: Floats
) -> TracedCrack | RejectedLine:
    chances = chances_along(network, layers.crack)
    branches, depth = _branches(network, layers, canvas)
    in_joint = np.concatenate([branch.in_joint for branch in branches]).mean()
    # The lip of a joint throws a shadow that looks like a crack for the length of a brick.
    evidence_px = float(np.square(chances).sum()) * min(depth, 0.5) * (0.4 if in_joint > 0.5 else 1)
    longest = max(network, key=len)
    if depth < settings.least_depth:
        # On a blurred crack the line may run along one side of a valley that is too broad to be seen from it.
        if len(chances) > LONG_PX and broad_depth(longest, layers.mosaic) > 2 * settings.least_depth:
            return TracedCrack(branches, BROAD)
        return set_aside(
            network, "edge", "it does not stand out from the wall on both sides", layers.mosaic, canvas
        )
    if evidence_px < settings.least_evidence_px * (0.5 if depth > PLAIN_DEPTH else 1):
        return set_aside(
            network,
            "faint line",
            "it is too short and faint to tell from the wall's texture",
            layers.mosaic,
            canvas,
        )
    doubt = ""
    if np.percentile(chances, 60) < settings.sure_probability:
        doubt = "It may be a joint, a scratch or a stain."
    elif evidence_px < 1.5 * settings.least_evidence_px:
        doubt = "It is short and faint."
    elif depth < SOFT_DEPTH and broad_depth(longest, layers.mosaic):
        doubt = BROAD
    elif any(
        has_soft_sides(canvas.to_px(one.points_mm), one.radius_mm / canvas.mm_per_px, layers.mosaic)
        for one in branches[:3]
    ):
        doubt = "It has soft sides, as a shadow has."
    elif len(branches) == 1 and is_even_run(longest, branches[0].radius_mm / canvas.mm_per_px, layers.mosaic):
        doubt = "It is pale and even, as a run of water or paint is."
    elif lies_in_line(np.concatenate([one.points_mm for one in branches]), joints_mm, canvas.mm_per_px):
        doubt = "It lies in line with a joint."
    widest_px = max(branch.radius_mm for branch in branches[:3]) / canvas.mm_per_px
    return TracedCrack(branches, doubt, crazed_area_mm2(network, widest_px, canvas.mm_per_px, settings))


def _branches(network: list[Floats], layers: Layers, canvas: Canvas) -> tuple[list[Branch], float]:
    """Centred on the crack, with the usual depth of its valley."""
    degrees, branches, depths = degrees_of(network), [], []
    for line in sorted(network, key=length_of, reverse=True):
        probes = line[np.linspace(0, len(line) - 1, 9).astype(int)[1:-1]]
        radius = max(sorted(radius_px(layers.crack, point) for point in probes)[-2], 2.0)
        start, end = ends_of(line)
        held = [radius_px(layers.crack, node) + 1 if degrees[node] > 1 else 0.0 for node in (start, end)]
        polarity = polarity_of(layers.mosaic, line, radius)
        line = centred(layers.mosaic, line, radius, (held[0], held[1]), polarity)
        valleys = valleys_along(layers.mosaic, line, radius, polarity)[0]
        # Pale streaks are far commoner than cracks full of salts, so those have to stand out more.
        depths.append(valleys.depth * (1 if polarity > 0 else 0.5))
        beside = across(line, normals_of(line), np.array([-4, -2, 2, 4]) + radius * np.array([-1, -1, 1, 1]))
        in_joint = sample(layers.built, beside).max(axis=1) > 128
        junctions = (degrees[start] > 2, degrees[end] > 2)
        branches.append(Branch(canvas.to_mm(line), radius * canvas.mm_per_px, in_joint, junctions))
    return branches, float(np.median(np.concatenate(depths)))
