"""Printed markers: finding them, and placing their corners to a small fraction of a pixel."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.alignment.from_images.pictures import MarkerSighting, sampled
from crackfly.groundstation.mapping.geometry.views import apply_homography

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6  # across the black square
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
LEAST_SIDE_PX = 16
DIMMEST_WHITE = 120  # a darker picture is brightened for the search
_LARGEST_MISFIT = 0.07  # of a cell: a chance pattern of bricks or windows has no such straight edges
_REACH_PX = 8.0  # to each side of an edge
_LIGHT = (np.arange(256, dtype=np.float32) / 255) ** 2.2


def marker_cells(number: int) -> Grey:
    """0 for black and 255 for white."""
    return cv2.aruco.generateImageMarker(DICTIONARY, number, CELLS)


def find_markers(grey: Grey) -> list[MarkerSighting]:
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 2 * (max(grey.shape) // 90) + 3
    settings.adaptiveThreshConstant = 12  # grain then gives few outlines to examine
    settings.minMarkerPerimeterRate = 4 * LEAST_SIDE_PX / max(grey.shape)
    settings.errorCorrectionRate = 0
    lit = cv2.convertScaleAbs(grey, alpha=max(1, DIMMEST_WHITE / (np.percentile(grey[::8, ::8], 99.5) + 1)))
    outlines, numbers, _ = cv2.aruco.ArucoDetector(DICTIONARY, settings).detectMarkers(lit)
    found = []
    for outline, number in zip(outlines, map(int, np.ravel([] if numbers is None else numbers)), strict=True):
        corners = exact_corners(grey, number, outline.reshape(4, 2))
        if corners is not None:
            found.append(MarkerSighting(number, corners))
    return found


def paper_outline(corners: Floats, margin: float = 1 / CELLS) -> Floats:
    """The black square with a margin, which is a share of its side."""
    picture_from_square = cv2.getPerspectiveTransform(SQUARE, corners.astype(np.float32))
    return apply_homography(picture_from_square, SQUARE * (1 + 2 * margin) - margin)


def exact_corners(grey: Grey, number: int, corners: Floats) -> Floats | None:
    """From every edge in the pattern.

    Blur, a camera's tone curve and a printer's ink all make black grow or shrink, which would be taken for
    size if only the outline were read. Inner edges face both ways, so that growth is solved for too.
    """
    places, to_white = _edges(number)
    cell_px = np.linalg.norm(corners[2] - corners[0]) / np.sqrt(2) / CELLS
    offsets = np.linspace(-1, 1, 29) * min(0.45, max(_REACH_PX / cell_px, 0.15))
    across = places[:, None] + to_white[:, None] * offsets[:, None] / CELLS
    x, y = places.T
    ahead = (to_white * places).sum(axis=1)
    design = np.column_stack(
        [to_white, to_white * x[:, None], to_white * y[:, None], -ahead * x, -ahead * y, np.ones(len(x))]
    )
    picture_from_square = cv2.getPerspectiveTransform(SQUARE, corners.astype(np.float32))
    for _ in range(3):
        pixels = apply_homography(picture_from_square, across)
        profiles = cv2.LUT(sampled(grey, pixels), _LIGHT)
        black, white = profiles[:, :4].mean(axis=1), profiles[:, -4:].mean(axis=1)
        clear = white > 1.5 * black + 1e-3
        if clear.mean() < 0.7:
            return None
        whiteness = (profiles.mean(axis=1) - black) / np.maximum(white - black, 1e-3)
        shifts = (0.5 - whiteness) * len(offsets) * (offsets[1] - offsets[0]) / CELLS
        numbers = np.linalg.lstsq(design[clear], shifts[clear])[0]
        change = np.append(numbers[:8], 0)[[2, 4, 0, 3, 5, 1, 6, 7, 8]].reshape(3, 3)
        picture_from_square = picture_from_square @ (np.eye(3) + change)
    misfit = CELLS * np.std((shifts - design @ numbers)[clear])
    return apply_homography(picture_from_square, SQUARE) if misfit < _LARGEST_MISFIT else None


def _edges(number: int) -> tuple[Floats, Floats]:
    """Places in the unit square on edges between black and white, and the direction of the white."""
    white = np.pad(marker_cells(number) > 0, 1, constant_values=True).astype(int)
    places, directions = [], []
    for axis, step in enumerate(np.eye(2)):
        changes = np.diff(white, axis=1 - axis)
        rows, columns = np.nonzero(changes)
        middles = np.column_stack([columns, rows]) - 0.5 + step / 2
        for along in (-0.2, 0.0, 0.2):
            places.append((middles + along * step[::-1]) / CELLS)
            directions.append(changes[rows, columns, None] * step)
    return np.concatenate(places), np.concatenate(directions)
