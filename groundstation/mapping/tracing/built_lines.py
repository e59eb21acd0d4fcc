"""Judging the lines that may have been built or drawn, by the signs of a joint.

The segmenter sees only a hand's breadth of wall, so its word can be overruled both ways.
"""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.lines import (
    degrees_of,
    length_of,
    networks_of,
    resample,
    shapes_of,
    smooth_line,
)
from crackfly.groundstation.mapping.result.register import RejectedLine
from crackfly.groundstation.mapping.settings import TracingSettings
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers, trace
from crackfly.groundstation.mapping.tracing.joint_signs import (
    Stroke,
    continues_a_crack,
    examine,
    is_built,
    opened_stretches,
    siblings,
)
from crackfly.groundstation.mapping.tracing.set_aside import set_aside
from crackfly.groundstation.mapping.tracing.strokes import strokes_of

SHORTEST_PX, SHORTEST_LISTED_PX, LONG_PX = 28, 60, 150
JUNCTIONS_IN_A_PATTERN, SIBLINGS_IN_A_PATTERN = 6, 3
FAINT = 0.08  # a built line of less depth could not be taken for a crack, and is not listed
DARK, SUSPECT = 0.2, 0.15  # a line so deep, with that chance of being a crack, is handed back as one
OPEN = 0.35  # the depth of head joints that have lost their mortar
WANDERING_PX = 0.7  # joints and taut cables keep nearer to their course
HANDED_BACK = 160  # of 255: enough to be traced, and too little to be beyond doubt
_SHRINK = 2


def judge_built_lines(layers: Layers, canvas: Canvas, settings: TracingSettings) -> list[RejectedLine]:
    """Returns the lines that are set aside, and amends `layers.crack` where the segmenter is overruled."""
    rejected, pattern, candidates = [], [], []
    for network in networks_of(_all_lines(layers, canvas)):
        lines = [line for line in strokes_of(network) if length_of(line) >= SHORTEST_PX]
        built = [line for line in lines if is_built(line, layers)]
        junctions = sum(degree > 2 for degree in degrees_of(network).values())
        if junctions >= JUNCTIONS_IN_A_PATTERN and len(built) > JUNCTIONS_IN_A_PATTERN:
            pattern += built
        else:
            candidates += [line for line in lines if _may_be_built(line, layers)]
    if pattern:
        rejected.append(set_aside(pattern, "joints", "a pattern of joints", layers.mosaic, canvas))
    strokes = _examined(candidates, layers, settings.joint_waver_px * canvas.gain)
    built_ones = [
        (stroke, parallels)
        for stroke, (parallels, twins) in zip(strokes, siblings(strokes), strict=True)
        if _is_set_aside(stroke, parallels, twins, bool(pattern), layers)
    ]
    for stroke, parallels in built_ones if pattern else _without_sequels(built_ones, layers):
        if stroke.depth > (FAINT if stroke.length_px > SHORTEST_LISTED_PX else DARK):
            line = smooth_line(stroke.line, 6)
            rejected.append(set_aside([line], *_words(stroke, parallels), layers.mosaic, canvas))
    return rejected


def _without_sequels(built: list[tuple[Stroke, int]], layers: Layers) -> list[tuple[Stroke, int]]:
    """Blur smooths a crack until it looks built. Where a crack runs on as a line that wanders, so does it."""
    while True:
        kept = []
        for stroke, parallels in built:
            if stroke.depth > DARK and stroke.wander_px > WANDERING_PX and continues_a_crack(stroke, layers):
                _paint(layers, stroke.line, stroke.radius_px, HANDED_BACK)
            else:
                kept.append((stroke, parallels))
        if len(kept) == len(built):
            return kept
        built = kept


def _examined(lines: list[Floats], layers: Layers, most_waver_px: float) -> list[Stroke]:
    """The longest first. Following it takes in the other scraps of the same joint."""
    lines, strokes = sorted(lines, key=length_of, reverse=True), list[Stroke]()
    shapes = shapely.STRtree(shapes_of(lines))
    waiting, bands = np.ones(len(lines), bool), np.empty(len(lines), object)
    for number, line in enumerate(lines):
        if waiting[number]:
            stroke = examine(line, layers, most_waver_px)
            course = shapely.simplify(shapely.linestrings(stroke.line), 1.5)
            band = shapely.buffer(course, 2 * stroke.radius_px + 6, quad_segs=2)
            waiting[shapes.query(band, "contains")] = False
            # A scrap that was not taken in may still lead along a joint that is already known.
            known = bands[: len(strokes)][shapely.intersects(bands[: len(strokes)], course)]
            if shapely.length(shapely.intersection(known, course)).max(initial=0) < 0.8 * course.length:
                bands[len(strokes)] = band
                strokes.append(stroke)
    return strokes


def _is_set_aside(stroke: Stroke, parallels: int, twins: int, on_masonry: bool, layers: Layers) -> bool:
    is_long = stroke.length_px >= LONG_PX
    # The lips of mortar joints throw ragged shadows, so there only the segmenter's word counts.
    if opened := [] if on_masonry else opened_stretches(stroke, DARK, LONG_PX):
        for stretch in opened:
            _paint(layers, stretch, stroke.radius_px / 2, HANDED_BACK)
        return stroke.is_built
    is_flawless = is_long and stroke.is_clean and not stroke.free_ends
    is_flawless &= stroke.crack_chance < SUSPECT or not layers.knows_built_lines
    is_one_of_many = twins >= SIBLINGS_IN_A_PATTERN and stroke.depth > OPEN and not is_long
    if stroke.is_straight and (is_flawless or is_one_of_many):
        _paint(layers, stroke.line, stroke.radius_px + 3, 0)
        return True
    stands_alone = (
        stroke.is_straight and is_long and stroke.free_ends == 2 and parallels < SIBLINGS_IN_A_PATTERN
    )
    # A line that turns may be a crack that runs on into a joint, which should not come with it.
    in_a_pattern = on_masonry or parallels >= SIBLINGS_IN_A_PATTERN
    least_chance = 2.5 * SUSPECT if in_a_pattern or (is_long and not stroke.is_straight) else SUSPECT
    is_suspect = stroke.depth > DARK and (stroke.crack_chance > least_chance or stands_alone)
    if (is_suspect and (stroke.is_built or stands_alone)) or (
        stroke.is_built and stroke.meanders and not on_masonry and stroke.depth > FAINT
    ):
        _paint(layers, stroke.line, stroke.radius_px, HANDED_BACK)
        return False
    return stroke.is_built


def _may_be_built(line: Floats, layers: Layers) -> bool:
    return is_built(line, layers) or length_of(line[[0, -1]]) > 0.93 * length_of(line[:: len(line) // 8 + 1])


def _all_lines(layers: Layers, canvas: Canvas) -> list[Floats]:
    """At half size, which is enough to tell where they run."""
    rows, columns = (-(-side // _SHRINK) for side in canvas.shape)
    half = replace(canvas, shape=(rows, columns), mm_per_px=_SHRINK * canvas.mm_per_px)
    crack, built = (
        cv2.resize(layer, (columns, rows), half.blank(), interpolation=cv2.INTER_AREA)
        for layer in (layers.crack, layers.built)
    )
    # A joint has to be followed from end to end, so a slight chance of one is enough.
    lines = trace(cv2.addWeighted(crack, 1, built, 2, 0, crack), half)
    return [((line + 0.5) * _SHRINK - 0.5).clip(0, np.subtract(canvas.shape[::-1], 1)) for line in lines]


def _paint(layers: Layers, line: Floats, radius_px: float, level: int) -> None:
    """Raises the line's chance of being a crack to that level, or with 0 clears it."""
    points, margin = np.rint(resample(line, 2.0)).astype(np.int32), int(radius_px) + 4
    for start in range(0, len(points), 50):
        piece = points[start : start + 51]
        corner = np.maximum(piece.min(axis=0) - margin, 0)
        right, bottom = piece.max(axis=0) + margin
        part = layers.crack[corner[1] : bottom, corner[0] : right]
        band = cv2.polylines(
            np.zeros_like(part), [piece - corner], False, (1,), max(round(2 * radius_px - 1), 2)
        )
        part[band > 0] = np.maximum(part[band > 0], level) if level else 0


def _words(stroke: Stroke, parallels: int) -> tuple[str, str]:
    if not stroke.is_straight:
        return "line", "it looks like a cable, a joint or a drawn line"
    signs = {
        "straight": True,
        "with clean sides": stroke.is_clean,
        "from edge to edge": not stroke.free_ends,
        "one of a pattern": parallels >= SIBLINGS_IN_A_PATTERN,
    }
    return "joint", f"it looks like a joint: {', '.join(sign for sign, holds in signs.items() if holds)}"
