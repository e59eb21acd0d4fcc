"""Rough poses from the links alone, for the bundle adjustment to start from.

Each picture's tilt is read from its own links, so errors do not grow along a chain. That leaves only a shift,
a turn and a scale between linked pictures.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from crackfly.base.arrays import Array, Floats
from crackfly.base.transforms import rigid
from crackfly.groundstation.mapping.alignment.from_images.links import PictureLink
from crackfly.groundstation.mapping.alignment.from_images.scales import Spans
from crackfly.groundstation.mapping.alignment.unknowns import moved_poses
from crackfly.groundstation.mapping.geometry.views import apply_homography, homographies

FACING = rigid(np.diag([1.0, -1.0, -1.0]), (0, 0, 1))  # square on, at a distance of 1
_TILT_SD = 0.4
_DEFECT_SD = 0.015
_ZOOMS = 1.25 ** np.arange(-5, 3)


def _tilted_poses() -> Floats:
    steps = np.arange(-16, 17) * 0.08
    turns = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    turns = turns[np.hypot(*turns.T) <= steps[-1]]
    return moved_poses(np.tile(FACING, (len(turns), 1, 1)), np.pad(turns, ((0, 0), (3, 1))))


_TILTED = _tilted_poses()


def likeliest_zoom(links: Sequence[PictureLink], unknown: Array) -> float:
    """The factor for the rays of the pictures whose focal length is `unknown`."""
    frames = np.flatnonzero(unknown)[:: 1 + unknown.sum() // 12]
    own = [link for link in links if link.first in frames or link.second in frames]
    costs = [
        _tilt_costs(own, np.where(unknown, zoom, 1.0))[frames].min(axis=1).sum() + (np.log(zoom) / 0.5) ** 2
        for zoom in _ZOOMS
    ]
    return float(_ZOOMS[np.argmin(costs)])


def first_poses(links: Sequence[PictureLink], zooms: Floats, first_is_square: bool) -> Floats:
    """In units of the first picture's distance. The links must join all pictures."""
    count = len(zooms)
    poses: Floats = _TILTED[_tilt_costs(links, zooms).argmin(axis=1)]
    if first_is_square:
        poses[0] = FACING
    by_pair = {link.pair: link for link in links}
    weakness = [
        1 / (0.01 + (max(link.likeness, 0) + 0.1) * min(len(link.first_rays), 24))
        for link in by_pair.values()
    ]
    graph = sparse.coo_array((weakness, np.array(list(by_pair), np.int32).reshape(-1, 2).T), (count, count))
    order, parents = breadth_first_order(minimum_spanning_tree(graph), 0, directed=False)
    for frame in order[1:].tolist():
        parent = int(parents[frame])
        link = by_pair[min(frame, parent), max(frame, parent)]
        change, shift, _ = similarity(link, poses, zooms, frame)
        poses[frame] = turned_on_wall(poses[frame], np.angle(change))
        poses[frame, :3, 3] = shift.real, shift.imag, abs(change)
    return poses


def pose_by_markers(spans: Spans) -> Floats:
    """Of a picture that has no links: the tilt at which its markers are squares of one size."""
    ends = apply_homography(homographies(_TILTED), spans.rays.reshape(-1, 2)).reshape(len(_TILTED), -1, 2, 2)
    excess = np.log(np.linalg.norm(ends[:, :, 1] - ends[:, :, 0], axis=2) / spans.length_mm)
    misfits = np.log1p(((excess - np.median(excess, axis=1, keepdims=True)) / _DEFECT_SD) ** 2).sum(axis=1)
    return np.asarray(_TILTED[[np.argmin(misfits + (1 - _TILTED[:, 2, 2] ** 2) / _TILT_SD**2)]])


def similarity(link: PictureLink, poses: Floats, zooms: Floats, frame: int) -> tuple[complex, complex, float]:
    """The turn and scale and the shift that lay one of the link's pictures on the other.

    Returns also the share of the points' spread that is left over, which is large across a corner.
    """
    on_wall = {
        one: apply_homography(homographies(poses[[one]])[0], rays * zooms[one]) @ (1, 1j)
        for one, rays in ((link.first, link.first_rays), (link.second, link.second_rays))
    }
    design = np.vander(on_wall.pop(frame), 2)
    (placed,) = on_wall.values()
    fit = np.linalg.lstsq(design, placed)[0]
    return fit[0], fit[1], float(np.std(design @ fit - placed) / np.std(placed))


def turned_on_wall(poses: Floats, angle_rad: float) -> Floats:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    turned: Floats = rigid([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)], (0, 0, 0)) @ poses
    return turned


def _tilt_costs(links: Sequence[PictureLink], zooms: Floats) -> Floats:
    """At the right tilt, a link carries the wall's two axes into two that are equally long and square."""
    costs = np.tile((1 - _TILTED[:, 2, 2] ** 2) / _TILT_SD**2, (len(zooms), 1))
    wall_axes = np.ascontiguousarray(_TILTED[:, :2, :3].transpose(1, 2, 0))
    for link in links:
        gains = [(zooms[frame], zooms[frame], 1) for frame in (link.first, link.second)]
        onward = link.second_from_first * np.outer(gains[1], np.reciprocal(gains[0]))
        for frame, homography in ((link.first, onward), (link.second, np.linalg.inv(onward))):
            along, up = homography @ wall_axes
            squares, mixed = ((along**2).sum(axis=0), (up**2).sum(axis=0)), (along * up).sum(axis=0)
            defect = np.hypot(squares[0] - squares[1], 2 * mixed) / (squares[0] + squares[1])
            facing = (along[0] * up[1] - along[1] * up[0]) ** 2 / (squares[0] * squares[1])
            costs[frame] += 4 * np.log1p((defect / _DEFECT_SD) ** 2) + (1 - facing) / _TILT_SD**2 / 2
    return costs
