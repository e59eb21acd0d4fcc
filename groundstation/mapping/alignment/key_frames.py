"""Choosing the few frames that the wall's area demands, and the pairs of them worth matching."""

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.views import Views

SPACING = 0.3  # the least distance between key frames, as a share of a frame's width or height
FEWEST_KEYS = 12  # the scale comes from their poses, so a small wall takes them closer together
CLOSER = 0.8  # a frame with pixels this much smaller is worth keeping beside another
BLURRED = 0.85  # of the sharpness of the frames just before and after
MIN_OVERLAP = 0.1


def choose_key_frames(views: Views, sharpness: Floats, trusted: Array) -> Array:
    """Evenly spaced frames, sharp and trusted ones first."""
    for spacing in SPACING, SPACING / 2, SPACING / 4:
        keys = _spaced(views, sharpness, trusted, spacing)
        if len(keys) >= FEWEST_KEYS:
            break
    return keys


def _spaced(views: Views, sharpness: Floats, trusted: Array, spacing: float) -> Array:
    sizes = views.footprints_mm[:, 2:] - views.footprints_mm[:, :2]
    centres = views.footprints_mm[:, :2] + sizes / 2
    covered = np.zeros(len(views), bool)
    chosen = np.zeros(len(views), bool)
    for frame in _best_first(sharpness, trusted):
        if not covered[frame]:
            chosen[frame] = True
            near = views.index.meeting(views.boxes_mm[frame])
            close = (np.abs(centres[near] - centres[frame]) < spacing * sizes[frame]).all(axis=1)
            alike = np.abs(np.log(views.mm_per_px[near] / views.mm_per_px[frame])) < -np.log(CLOSER)
            covered[near[close & alike]] = True
    return np.flatnonzero(chosen)


def _best_first(sharpness: Floats, trusted: Array) -> Array:
    return np.lexsort((np.arange(len(trusted)), sharpness < BLURRED, ~trusted))


def fill_gaps(views: Views, keys: Array, sharpness: Floats, trusted: Array) -> Array:
    """Adds the frames that show wall which no key frame shows as finely, as those at the end of a row do."""
    width_mm, height_mm = views.wall_size_mm
    footprint_mm = float(np.percentile(views.footprints_mm[:, 3] - views.footprints_mm[:, 1], 10))
    cell_mm = max(footprint_mm / 40, np.sqrt(width_mm * height_mm / 4e6))
    finest = np.full((int(height_mm / cell_mm) + 1, int(width_mm / cell_mm) + 1), np.inf, np.float32)
    # A new frame has to reach clearly past the others.
    shown, offered = ((views.outlines_mm(inset) / cell_mm).astype(np.int32) for inset in (0.005, 0.03))
    worth = views.mm_per_px * np.where(trusted, 1, 2)
    chosen, order = np.isin(np.arange(len(views)), keys), _best_first(sharpness, trusted)
    for frame in [*keys, *order[~chosen[order]]]:
        left, bottom, right, top = (views.boxes_mm[frame] / cell_mm).astype(int).tolist()
        cells = finest[bottom : top + 1, left : right + 1]
        if not chosen[frame] and cells.max() * CLOSER**2 > worth[frame]:
            offer = _filled(offered[frame], cells, (left, bottom))
            chosen[frame] = cells[offer].max(initial=0) * CLOSER**2 > worth[frame]
        if chosen[frame]:
            np.minimum(cells, worth[frame], out=cells, where=_filled(shown[frame], cells, (left, bottom)))
    return np.flatnonzero(chosen)


def _filled(outline: Array, cells: Floats, corner: tuple[int, int]) -> Array:
    mask = np.zeros(cells.shape, np.uint8)
    return cv2.fillPoly(mask, [outline], (1,), offset=(-corner[0], -corner[1])).view(bool)


def overlap(first: Floats, second: Floats) -> Floats:
    """The area that boxes share, as a share of the smaller one."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    areas = [(box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (first, second)]
    shared: Floats = np.maximum(sides, 0).prod(axis=-1) / np.maximum(np.minimum(*areas), 1.0)
    return shared


def choose_pairs(views: Views) -> Array:
    """Each frame with the next in time, and with its best neighbour in each of four directions."""
    boxes = views.footprints_mm
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    first, second = views.index.pairs().T
    shared = overlap(boxes[first], boxes[second])
    order = np.argsort(-shared, kind="stable")[: np.count_nonzero(shared > MIN_OVERLAP)]
    first, second = first[order], second[order]
    along, up = ((centres[second] - centres[first]) / sizes[first]).T
    direction = 2 * (np.abs(along) > np.abs(up)) + (along + up > 0)
    # Frames from another standoff are a direction of their own, so that close-ups join the survey.
    direction[np.abs(np.log(views.mm_per_px[second] / views.mm_per_px[first])) > 0.35] = 4
    wanted = second == first + 1
    wanted[np.unique(5 * first + direction, return_index=True)[1]] = True
    return np.unique(np.sort(np.column_stack([first, second])[wanted], axis=1), axis=0)
