"""What tells a joint from a crack: it belongs to a pattern, runs from edge to edge, and has clean sides."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects, label, median_filter

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.lines import (
    length_of,
    normals_of,
    perpendicular,
    resample,
    smooth_line,
)
from crackfly.groundstation.mapping.geometry.valleys import (
    Valleys,
    centred,
    polarity_of,
    sample,
    valleys_along,
)
from crackfly.groundstation.mapping.tracing.crack_pixels import POSSIBLE, Layers, chances_along, radius_px

_EDGE_PX, _LOOK_PX = 12, 48  # past a line's end
_PARALLEL = np.sin(np.radians(3))


@dataclass(frozen=True)
class Stroke:
    line: Floats
    radius_px: float
    valleys: Valleys  # at each point
    depth: float
    length_px: float  # from end to end
    is_straight: bool
    is_clean: bool  # it neither wavers nor changes its darkness
    wander_px: float  # from its own smoothed course
    meanders: bool  # far more than a joint or a taut cable, and yet it keeps its course
    free_ends: int  # that meet neither another line nor the edge of what was seen
    crack_chance: float
    is_built: bool  # by the segmenter


def examine(line: Floats, layers: Layers, most_waver_px: float) -> Stroke:
    line = smooth_line(resample(line), 2)
    probes = line[np.linspace(0, len(line) - 1, 7).astype(int)[1:-1]]
    marked = float(
        np.median([max(radius_px(one, probe) for one in (layers.built, layers.crack)) for probe in probes])
    )
    polarity = polarity_of(layers.mosaic, line, marked + 2)
    # The mark may be a mere scrap of the line.
    seen = np.median(valleys_along(layers.mosaic, resample(line, 4.0), marked + 6, polarity)[0].width) / 2
    radius = float(max(marked, seen, 2.0))
    built_chance, crack_chance = _chances(line, layers)
    built = built_chance > crack_chance
    is_straight = _bow_px(line) < 3 + radius / 2 + 0.02 * length_of(line[[0, -1]])
    middle = centred(layers.mosaic, line, radius + 1, polarity=polarity)
    if is_straight and (built or not layers.knows_built_lines):
        for _ in range(2):
            middle = _followed_on(middle[::-1], radius, polarity, layers)
        line = middle = centred(layers.mosaic, middle, radius + 1, polarity=polarity)
    valleys, _ = valleys_along(layers.mosaic, middle, radius + 1, polarity)
    low, depth, high = np.percentile(valleys.depth, (20, 50, 80)) * (1 if polarity > 0 else 0.5)
    waver_px = 1.48 * np.median(np.hypot(*(middle - smooth_line(middle, 20)).T))
    aside_px = ((smooth_line(middle, 6) - smooth_line(middle, 50)) * normals_of(middle, 50)).sum(axis=1)
    aside_px /= max(1, radius / 5)  # the middle of a broad band wanders with every speck in it
    return Stroke(
        middle,
        radius,
        valleys,
        float(depth),
        length_of(line[[0, -1]]) + 1e-9,
        is_straight,
        is_clean=bool(waver_px < most_waver_px and high - low < 0.2 * depth + 0.03),
        wander_px=float(np.median(np.abs(aside_px))),
        meanders=_meanders(middle, aside_px),
        free_ends=sum(_ends_freely(toward, radius, layers) for toward in (line, line[::-1])),
        crack_chance=crack_chance,
        is_built=built,
    )


def is_built(line: Floats, layers: Layers) -> bool:
    built_chance, crack_chance = _chances(line, layers)
    return built_chance > crack_chance


def _chances(line: Floats, layers: Layers) -> tuple[float, float]:
    """Of a built line and of a crack. The line was traced at half size, and may lie beside a thin mark."""
    courses = (line, line + 1)  # thinning errs toward the top left
    built, crack = np.array(
        [[chances_along([one], layer).mean() for one in courses] for layer in (layers.built, layers.crack)]
    )
    best = (built + crack).argmax()
    return float(built[best]), float(crack[best])


def siblings(strokes: list[Stroke]) -> list[tuple[int, int]]:
    """For each: how many built lines run the same way, and how many of those are as long and as dark."""
    headings = np.array([np.arctan2(*(one.line[-1] - one.line[0])) for one in strokes])
    lengths, depths = np.reshape([(one.length_px, one.depth) for one in strokes], (-1, 2)).T
    built = np.array([one.is_straight and one.is_built for one in strokes], bool)
    counts = []
    for number, stroke in enumerate(strokes):
        parallel = built & (
            np.abs(np.sin(headings - headings[number])) < _PARALLEL + 2 * stroke.radius_px / stroke.length_px
        )
        parallel[number] = False
        alike = (np.abs(lengths / stroke.length_px - 1) < 0.2) & (depths > 0.6 * stroke.depth)
        counts.append((int(parallel.sum()), int((parallel & alike).sum())))
    return counts


def opened_stretches(stroke: Stroke, least_depth: float, shortest_px: int) -> list[Floats]:
    """Where a joint has a dark core that the rest of it lacks. Dirt would darken its whole width."""
    depths, widths = (
        median_filter(one, 31, mode="nearest") for one in (stroke.valleys.depth, stroke.valleys.width)
    )
    sound = depths <= np.percentile(depths, 12)
    depth, width_px = np.median(depths[sound]), np.median(widths[sound])
    if depth < least_depth or width_px < 6 or stroke.free_ends or not stroke.is_straight:
        return []
    opened = median_filter((depths > 1.2 * depth) & (widths < 1.02 * width_px), 31)
    spans = [span for (span,) in find_objects(label(opened)[0]) if span.stop - span.start >= shortest_px]
    return [stroke.line[span] for span in spans if np.median(widths[span]) < 0.92 * width_px]


def continues_a_crack(stroke: Stroke, layers: Layers) -> bool:
    """Whether a crack runs on from either of its ends. One that only crosses there is soon passed."""
    onward = np.arange(-_EDGE_PX, 2.5 * _LOOK_PX)[:, None, None]
    fan = np.linspace(-1, 1, 25)[:, None] * (6 + 0.2 * np.abs(onward))
    for line in (stroke.line, stroke.line[::-1]):
        heading = _heading(line, _LOOK_PX)
        chances = sample(layers.crack, line[-1] + onward * heading + fan * perpendicular(heading))
        if np.count_nonzero(chances.max(axis=1) > POSSIBLE) > 0.6 * _LOOK_PX:
            return True
    return False


def _meanders(line: Floats, aside: Floats) -> bool:
    chord_px = length_of(line[[0, -1]])
    if chord_px < 300 or length_of(line) > 1.4 * chord_px:
        return False
    bends = np.count_nonzero(np.diff(np.sign(aside[np.abs(aside) > 1])))
    return bool(np.median(np.abs(aside)) > 1.5 and bends >= 3)


def _bow_px(line: Floats) -> float:
    return float(np.percentile(np.abs((line - line[0]) @ perpendicular(_heading(line, len(line)))), 90))


def _heading(line: Floats, over: int) -> Floats:
    span = line[-1] - line[max(len(line) - over, 0)]
    heading: Floats = span / (np.hypot(*span) + 1e-9)
    return heading


def _followed_on(line: Floats, radius: float, polarity: int, layers: Layers) -> Floats:
    """Straight on past its last point, as far as the mosaic shows it. The segmenter may mark only scraps."""
    depth = np.median(valleys_along(layers.mosaic, line[::3], radius + 1, polarity)[0].depth)
    while len(line) < sum(layers.seen.shape):
        heading = _heading(line, 4 * _LOOK_PX)
        onward = line[-1] + np.arange(1, _LOOK_PX)[:, None] * heading
        onward = onward[np.logical_and.accumulate(_is_seen(onward, layers))]
        if len(onward) < 5:
            break
        valleys, normals = valleys_along(layers.mosaic, onward, radius + 1, polarity)
        shows = valleys.depth > max(0.4 * depth, 0.04)
        # A line that crosses hides it for a few pixels.
        count = int(np.cumsum(np.where(shows, 1, -1)).argmax()) + 1
        if (
            count < 5
            or shows[:count].sum() < 5
            or np.std(valleys.centre[:count][shows[:count]]) > 1 + radius / 4
        ):
            break
        aside = np.linspace(0, np.median(valleys.centre[:count][shows[:count]]), count)[:, None]
        line = np.concatenate([line, onward[:count] + aside * normals[:count]])
    return line


def _ends_freely(line: Floats, radius: float, layers: Layers) -> bool:
    """Whether sound wall lies beyond its last point and on both sides of that."""
    heading = _heading(line, _LOOK_PX)
    if not _is_seen(line[-1] + np.arange(radius + _EDGE_PX)[:, None] * heading, layers).all():
        return False
    aside = np.outer((radius + 6, radius + 20), perpendicular(heading))
    return bool(max(chances_along([line[-1] + side * aside], layers.built).mean() for side in (-1, 1)) < 0.15)


def _is_seen(points: Floats, layers: Layers) -> Array:
    on_wall = np.asarray(((points >= 0) & (points <= np.subtract(layers.seen.shape[::-1], 1))).all(axis=1))
    x, y = (np.rint(points).astype(int) * on_wall[:, None]).T
    return np.asarray(on_wall & (layers.seen[y, x] > 0))
