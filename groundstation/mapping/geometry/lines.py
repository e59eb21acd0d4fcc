"""Polylines, as arrays of points, and networks of them that meet at their ends."""

from collections import Counter

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.groups import connected_groups

Node = tuple[float, float]


def distances_along(path: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(np.hypot(*np.diff(path[:, :2], axis=0).T))])


def length_of(line: Floats) -> float:
    return float(np.hypot(*(line[1:, :2] - line[:-1, :2]).T).sum())


def resample(line: Floats, step: float = 1.0) -> Floats:
    """Evenly spaced points, with both ends exactly where they were."""
    along = distances_along(line)
    places = np.linspace(0, along[-1], max(round(along[-1] / step), 1) + 1)
    return np.column_stack([np.interp(places, along, column) for column in line.T])


def smooth(values: Floats, sigma: float) -> Floats:
    """Along the first axis."""
    reach = int(3 * sigma) + 1
    columns = np.ascontiguousarray(values).reshape(len(values), -1)
    return cv2.GaussianBlur(columns, (1, 2 * reach + 1), 0, sigmaY=sigma).reshape(values.shape)


def smooth_line(line: Floats, sigma: float) -> Floats:
    """Mirroring the line through its ends keeps them in place."""
    reach = min(int(3 * sigma) + 1, len(line) - 1)
    before, after = 2 * line[0] - line[reach:0:-1], 2 * line[-1] - line[-2 : -reach - 2 : -1]
    smoothed = smooth(np.concatenate([before, line, after]), sigma)[reach:-reach]
    smoothed[[0, -1]] = line[[0, -1]]
    return smoothed


def perpendicular(vectors: Floats) -> Floats:
    turned: Floats = vectors[..., ::-1] * (-1, 1)
    return turned


def normals_of(line: Floats, sigma: float = 1.5) -> Floats:
    tangents = np.gradient(smooth_line(line, sigma), axis=0)
    normals: Floats = perpendicular(tangents) / (np.hypot(*tangents.T)[:, None] + 1e-12)
    return normals


def heading_of(line: Floats) -> Floats:
    """Toward its last point, over the last few."""
    offset = line[-1] - line[max(len(line) - 1 - 10, 0)]
    heading: Floats = offset / (np.hypot(*offset) + 1e-9)
    return heading


def ends_of(line: Floats) -> tuple[Node, Node]:
    (x0, y0), (x1, y1) = line[0, :2].tolist(), line[-1, :2].tolist()
    return (x0, y0), (x1, y1)


def degrees_of(lines: list[Floats]) -> Counter[Node]:
    """How many lines end at each node: 1 at a tip, 3 or more at a junction."""
    return Counter(end for line in lines for end in ends_of(line))


def shapes_of(lines: list[Floats]) -> Floats:
    if not lines:
        return np.zeros(0, object)
    owners = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    return np.asarray(shapely.linestrings(np.concatenate(lines)[:, :2], indices=owners))


def merged(shapes: Floats) -> list[Floats]:
    """Branches from junction to junction or tip, out of pieces that meet at their ends."""
    parts = shapely.get_parts(shapes)
    parts = parts[(shapely.get_dimensions(parts) == 1) & (shapely.length(parts) > 0)]
    if not len(parts):
        return []
    branches = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(parts)))
    points, owners = shapely.get_coordinates(branches, return_index=True)
    return np.split(points, np.flatnonzero(np.diff(owners)) + 1)


def noded(lines: list[Floats]) -> list[Floats]:
    """The same network, with a junction wherever lines touch or cross."""
    return merged(np.array([shapely.union_all(shapely.multilinestrings(shapes_of(lines)))])) if lines else []


def networks_of(lines: list[Floats]) -> list[list[Floats]]:
    """The lines, sorted into groups that hang together."""
    numbers = {node: number for number, node in enumerate(degrees_of(lines))}
    links = [[numbers[end] for end in ends_of(line)] for line in lines]
    groups = connected_groups(len(numbers), links)
    networks: dict[int, list[Floats]] = {}
    for line, (start, _) in zip(lines, links, strict=True):
        networks.setdefault(groups[start], []).append(line)
    return list(networks.values())
