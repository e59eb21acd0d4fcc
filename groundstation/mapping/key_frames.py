"""Choosing the few frames that the wall's area demands, and the pairs of them worth matching."""

import numpy as np

from crackfly_base.arrays import Array, Floats
from groundstation.mapping.views import Views

SPACING = 0.27  # the least distance between key frames, as a share of a frame's width or height
CLOSER = 0.8  # a frame with pixels this much smaller is worth keeping beside another
BLURRED = 0.85  # of the sharpness of the frames just before and after
MIN_OVERLAP = 0.1


def choose_key_frames(views: Views, sharpness: Floats, trusted: Array) -> Array:
    """Evenly spaced frames, sharp and trusted ones first."""
    sizes = views.footprints_mm[:, 2:] - views.footprints_mm[:, :2]
    centres = views.footprints_mm[:, :2] + sizes / 2
    covered = np.zeros(len(views), bool)
    chosen = np.zeros(len(views), bool)
    for frame in _best_first(sharpness, trusted):
        if not covered[frame]:
            chosen[frame] = True
            near = views.index.meeting(views.boxes_mm[frame])
            close = (np.abs(centres[near] - centres[frame]) < SPACING * sizes[frame]).all(axis=1)
            alike = np.abs(np.log(views.mm_per_px[near] / views.mm_per_px[frame])) < -np.log(CLOSER)
            covered[near[close & alike]] = True
    return np.flatnonzero(chosen)


def _best_first(sharpness: Floats, trusted: Array) -> Array:
    return np.lexsort((np.arange(len(trusted)), sharpness < BLURRED, ~trusted))


def fill_gaps(views: Views, keys: Array, sharpness: Floats, trusted: Array) -> Array:
    """Adds the frames that reach past all key frames, as those at the end of a row do."""
    chosen, order = np.isin(np.arange(len(views)), keys), _best_first(sharpness, trusted)
    probes = np.array([(x, y) for x in (0.05, 0.5, 0.95) for y in (0.05, 0.5, 0.95)])
    rays = views.camera.rays(probes * (views.camera.width_px, views.camera.height_px))
    reach = np.abs(rays[:, :2]).max()
    on_wall = rays @ views.wall_from_ray.transpose(0, 2, 1)
    points_mm = np.clip(on_wall[..., :2] / np.maximum(on_wall[..., 2:], 1e-3), 0, views.wall_size_mm)
    points = np.concatenate([points_mm, np.ones_like(points_mm[..., :1])], axis=-1)
    corners = views.camera.rays([(0, 0), (views.camera.width_px - 1, views.camera.height_px - 1)])[:, :2]
    low, high = corners[0] + 0.02 * reach, corners[1] - 0.02 * reach
    for frame in order[~chosen[order]]:
        near = views.index.meeting(views.boxes_mm[frame])
        sharp_enough = views.mm_per_px[near] * CLOSER**2 < views.mm_per_px[frame]
        others = near[chosen[near] & sharp_enough & (trusted[near] >= trusted[frame])]
        back = points[frame] @ views.ray_from_wall[np.append(others, frame)].transpose(0, 2, 1)
        seen = ((back[..., :2] > low * back[..., 2:]) & (back[..., :2] < high * back[..., 2:])).all(axis=2)
        chosen[frame] = (seen[-1] & ~seen[:-1].any(axis=0)).any()
    return np.flatnonzero(chosen)


def overlap(first: Floats, second: Floats) -> Floats:
    """The area that boxes share, as a share of the smaller one."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    areas = [(box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (first, second)]
    shared: Floats = np.maximum(sides, 0).prod(axis=-1) / np.maximum(np.minimum(*areas), 1.0)
    return shared


def choose_pairs(views: Views) -> list[tuple[int, int]]:
    """Each frame with the next in time, and with its best neighbour in each of four directions."""
    boxes = views.footprints_mm
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    pairs = set()
    for frame in range(len(views)):
        near = views.index.meeting(views.boxes_mm[frame])
        near = near[near != frame]
        shared = overlap(boxes[near], boxes[frame])
        along, up = ((centres[near] - centres[frame]) / sizes[frame]).T
        direction = 2 * (np.abs(along) > np.abs(up)) + (along + up > 0)
        # Frames from another standoff are a direction of their own, so that close-ups join the survey.
        direction[np.abs(np.log(views.mm_per_px[near] / views.mm_per_px[frame])) > 0.35] = 4
        best = {int(direction[at]): int(near[at]) for at in np.argsort(shared) if shared[at] > MIN_OVERLAP}
        following = near[(near == frame + 1) & (shared > MIN_OVERLAP)].tolist()
        pairs |= {(min(frame, other), max(frame, other)) for other in [*best.values(), *following]}
    return sorted(pairs)
