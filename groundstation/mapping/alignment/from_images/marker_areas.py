"""Where the markers lie on the wall, each with its paper, and whether they agree in size."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.alignment.from_images.markers import CELLS, SQUARE, paper_outline
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture, sampled
from crackfly.groundstation.mapping.geometry.views import Views, apply_homography

PAPER_MARGIN = 0.25  # of the side, as `crackfly markers` prints it
_RIM = 0.06  # of the side: the paper's edge and its shadow
_PX_PER_SIDE = 36
_REACH = 5  # sides, from the square to the furthest edge of a whole sheet


@dataclass(frozen=True)
class PlacedMarker:
    number: int
    side_mm: float
    outline_mm: Floats


def place_markers(pictures: Sequence[WorkingPicture], views: Views) -> list[PlacedMarker]:
    """`views` are in working pixels. One number may have been printed twice."""
    sightings: list[list[tuple[int, int, Floats]]] = []
    for frame, picture in enumerate(pictures):
        for marker in picture.markers:
            corners_mm = views.to_wall(frame, marker.corners)
            near_mm = _side(corners_mm) / 2
            same = [
                one for one in sightings if np.linalg.norm((one[0][2] - corners_mm).mean(axis=0)) < near_mm
            ]
            if not same:
                sightings.append([])
            (same or sightings)[-1].append((marker.number, frame, corners_mm))
    placed = []
    for seen in sightings:
        corners_mm = np.median([corners for *_, corners in seen], axis=0)
        margins = [views.look(frame, corners_mm) for _, frame, _ in seen]
        best = seen[int(np.argmax([(size * inside).min() for _, size, inside in margins]))][1]
        outline_mm = _paper(pictures[best], views, best, corners_mm)
        placed.append(PlacedMarker(seen[0][0], _side(corners_mm), outline_mm))
    return sorted(placed, key=lambda marker: marker.number)


def _side(corners: Floats) -> float:
    return float(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).mean())


def _paper(picture: WorkingPicture, views: Views, frame: int, corners_mm: Floats) -> Floats:
    """All that is as white as the marker's margin and joined to it, unless the wall is as white."""
    wall_from_square = cv2.getPerspectiveTransform(SQUARE, corners_mm.astype(np.float32))
    steps = (np.arange((2 * _REACH + 1) * _PX_PER_SIDE) + 0.5) / _PX_PER_SIDE - _REACH
    places = np.stack(np.meshgrid(steps, steps), axis=-1).astype(np.float32)
    pixels = views.to_pixels(frame, cv2.perspectiveTransform(places, wall_from_square).astype(float))
    grey = cv2.blur(sampled(picture.levels[1], pixels / 2), (3, 3))
    outward = np.abs(places - 0.5).max(axis=-1) - 0.5
    margin = (outward > 0.5 / CELLS) & (outward < 0.8 / CELLS)
    white = np.abs(grey / max(np.median(grey[margin]), 1) - 1) < 0.07
    parts = cv2.connectedComponents((white | (outward < 0.8 / CELLS)).astype(np.uint8), connectivity=4)[1]
    paper = places[parts == parts[len(parts) // 2, len(parts) // 2]]
    centre, sides, angle = cv2.minAreaRect(paper)
    if len(paper) < 0.85 * np.prod(sides) * _PX_PER_SIDE**2 or max(sides) > 1.3 * _REACH:
        return paper_outline(corners_mm, PAPER_MARGIN + _RIM)
    grown = [max(side + 2 / _PX_PER_SIDE, 1 + 2 / CELLS) + 2 * _RIM for side in sides]
    return apply_homography(wall_from_square, cv2.boxPoints((centre, grown, angle)))
