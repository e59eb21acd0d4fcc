"""From the mosaic to the skeleton of what the segmenter takes for cracks, tile by tile."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.geometry.canvas import TILE_PX, Canvas, Window, with_margin
from crackfly.groundstation.mapping.geometry.lines import (
    Node,
    degrees_of,
    ends_of,
    length_of,
    merged,
    resample,
    shapes_of,
)
from crackfly.groundstation.mapping.tracing.thinning import skeleton_of
from crackfly.groundstation.vision.segmenter import Segmenter

POSSIBLE = 90  # of 255: pixels this likely are traced; whole cracks are judged later
MARGIN_PX = 32
LARGEST_HOLE_PX = 120
SHORTEST_BRANCH_PX = 9.0
SHORTEST_LOOP_PX = 60.0  # a shorter one runs round a chip
LARGEST_RADIUS_PX = 48
STEPS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Layers:
    """What tracing works on. The chances run from 0 to 255, and are 0 where the wall was not seen well."""

    mosaic: Grey
    seen: Grey
    crack: Grey
    built: Grey  # of a joint, a cable or a drawn line
    knows_built_lines: bool = True  # false for a model that marks only cracks


def segment(mosaic: Grey, seen: Grey, canvas: Canvas, segmenter: Segmenter, progress: Progress) -> Layers:
    layers = Layers(mosaic, seen, canvas.blank(), canvas.blank(), segmenter.knows_built_lines)

    def run(tile: Window) -> None:
        if seen[tile].any():
            grown, inner = with_margin(tile, MARGIN_PX)
            found = segmenter.lines(np.ascontiguousarray(mosaic[grown]))
            _fill_dark_holes(found[0], mosaic[grown])
            for layer, chances in zip((layers.crack, layers.built), found, strict=False):
                layer[tile] = cv2.convertScaleAbs(chances[inner], alpha=255) & seen[tile]

    in_parallel(run, canvas.tiles(), "Finding cracks", progress)
    return layers


def _fill_dark_holes(chances: Floats, grey: Grey) -> None:
    """The segmenter may mark only the rim of a chip or of a gaping stretch."""
    mask = (chances >= POSSIBLE / 255).view(np.uint8)
    for hole in _holes(mask):
        left, top, width, height = cv2.boundingRect(hole)
        box = np.s_[max(top - 6, 0) : top + height + 6, max(left - 6, 0) : left + width + 6]
        inside = cv2.fillPoly(np.zeros_like(mask[box]), [hole - (box[1].start, box[0].start)], (1,)) > 0
        if max(width, height) < 2 * LARGEST_RADIUS_PX and np.median(grey[box][inside]) < 0.6 * np.percentile(
            grey[box], 90
        ):
            chances[box][inside] = np.maximum(chances[box][inside], 0.6)


def _holes(mask: Grey) -> list[Array]:
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [one for number, one in enumerate(outlines) if nesting[0, number, 3] >= 0]


def chances_along(lines: list[Floats], probability: Grey) -> Floats:
    """From 0 to 1, at the pixel under each point."""
    x, y = np.rint(np.concatenate([resample(line) for line in lines])).astype(int).T
    chances: Floats = probability[y.clip(0, len(probability) - 1), x.clip(0, probability.shape[1] - 1)] / 255
    return chances


def trace(probability: Grey, canvas: Canvas) -> list[Floats]:
    """Branches of the skeleton, in pixels."""
    pixels = np.concatenate(in_parallel(lambda tile: _skeleton(probability, tile), canvas.tiles()))
    return prune(_chained(_steps(pixels, canvas.shape[1] + 2)), probability)


def _chained(steps: Floats) -> list[Floats]:
    """A step costs the library a kilobyte, so a large wall's are chained in batches, away from junctions."""
    if len(steps) <= STEPS_AT_ONCE:
        return merged(np.asarray(shapely.linestrings(steps)))
    _, nodes, degrees = np.unique(steps @ (1, 1j), return_inverse=True, return_counts=True)
    plain = (degrees[nodes] <= 2).all(axis=1)
    squares = steps[plain, 0] // TILE_PX @ (1, 1j)
    batches = np.array_split(
        steps[plain][np.argsort(squares, kind="stable")], len(steps) // STEPS_AT_ONCE + 1
    )
    chains = [chain for batch in batches for chain in merged(np.asarray(shapely.linestrings(batch)))]
    return merged(shapes_of([*chains, *steps[~plain]]))


def prune(lines: list[Floats], probability: Grey) -> list[Floats]:
    """Drops the stubs and small loops that a ragged outline leaves on a skeleton."""
    for _ in range(4):
        degrees, spanned, kept = degrees_of(lines), set(), []
        stubs_left = degrees.copy()
        for length, line in sorted(((length_of(line), line) for line in lines), key=lambda one: one[0]):
            start, end = sorted(ends_of(line), key=lambda node: (degrees[node], node))
            is_stub = degrees[start] == 1 and stubs_left[end] > 2
            if (is_stub or start == end or (start, end) in spanned) and length < 6 * LARGEST_RADIUS_PX:
                shortest = SHORTEST_BRANCH_PX + 1.5 * radius_px(probability, end)
                if length < (shortest if is_stub else max(2 * shortest, SHORTEST_LOOP_PX * (start == end))):
                    stubs_left.subtract((start, end))
                    continue
            spanned.add((start, end))
            kept.append(line)
        if len(kept) == len(lines):
            break
        lines = merged(shapes_of(kept))
    return lines


def fuse_junctions(lines: list[Floats], probability: Grey) -> list[Floats]:
    """Where two cracks cross, the skeleton has two junctions a few pixels apart. They are made one."""
    degrees, kept = degrees_of(lines), []
    moves: dict[Node, Floats] = {}
    for line in lines:
        ends, middle = ends_of(line), line[len(line) // 2]
        between_junctions = ends[0] != ends[1] and all(degrees[end] > 2 and end not in moves for end in ends)
        if between_junctions and length_of(line) < 3 + 2 * radius_px(probability, middle):
            moves |= dict.fromkeys(ends, middle)
        else:
            kept.append(line)
    return [
        np.vstack([moves.get(start, start), line[1:-1], moves.get(end, end)])
        for line, (start, end) in zip(kept, map(ends_of, kept), strict=True)
    ]


def radius_px(probability: Grey, point: tuple[float, float] | Floats) -> float:
    """From a point to the nearest pixel that is not crack."""
    x, y = round(point[0]), round(point[1])
    for reach in (6, LARGEST_RADIUS_PX):
        top, left = max(y - reach, 0), max(x - reach, 0)
        rows, columns = np.nonzero(probability[top : y + reach + 1, left : x + reach + 1] < POSSIBLE)
        if len(rows):
            return float(np.hypot(rows + top - y, columns + left - x).min())
    return LARGEST_RADIUS_PX


def _skeleton(probability: Grey, tile: Window) -> Array:
    grown, (rows, columns) = with_margin(tile, 2 * LARGEST_RADIUS_PX)
    mask = (probability[grown] >= POSSIBLE).view(np.uint8)
    cv2.fillPoly(mask, [hole for hole in _holes(mask) if cv2.contourArea(hole) < LARGEST_HOLE_PX], (1,))
    pixels = skeleton_of(mask)
    own = ((pixels >= (columns.start, rows.start)) & (pixels < (columns.stop, rows.stop))).all(axis=1)
    return np.add(pixels[own], (grown[1].start, grown[0].start))


def _steps(pixels: Array, stride: int) -> Floats:
    """The links between neighbouring pixels, without those that only cut a corner or close a square."""
    codes = pixels[:, 1].astype(np.int64) * stride + pixels[:, 0]

    def has(x: int, y: int) -> Array:
        return np.isin(codes + y * stride + x, codes, kind="sort")

    right, left, below = has(1, 0), has(-1, 0), has(0, 1)
    links = {
        (1, 0): right & ~(below & has(1, 1)),
        (0, 1): below,
        (1, 1): has(1, 1) & ~right & ~below,
        (-1, 1): has(-1, 1) & ~left & ~below,
    }
    return np.concatenate(
        [np.stack([pixels[some], pixels[some] + step], axis=1) for step, some in links.items()]
    ).astype(float)
