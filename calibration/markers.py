"""Finding ArUco markers, and their corners to a small fraction of a pixel."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.board import for_searching

# The smaller ArUco dictionaries are the first entries of these.
DICTIONARIES = (
    *(f"DICT_{bits}X{bits}_1000" for bits in (4, 5, 6, 7)),
    *("DICT_ARUCO_ORIGINAL", "DICT_ARUCO_MIP_36h12"),
    *(f"DICT_APRILTAG_{family}" for family in ("16h5", "25h9", "36h10", "36h11")),
)
SEARCH_SIDE_PX = 1600
FEWEST_MARKERS = 4

# Each marker's four corners in pixels, clockwise from its top left, by id.
Markers = dict[int, Floats]


def dictionary_in(images: Iterable[Grey]) -> str | None:
    """The dictionary of which the images show most markers, if any image shows enough for a board."""
    counts: Counter[str] = Counter()
    for grey in images:
        small = for_searching(grey, SEARCH_SIDE_PX)[0]
        _, ids, _, which = _detector(DICTIONARIES).detectMarkersMultiDict(small)
        found = set(zip(which.ravel(), ids.ravel(), strict=True)) if ids is not None and len(ids) else set()
        here = Counter(DICTIONARIES[int(index)] for index, _ in found)
        counts.update({name: count for name, count in here.items() if count >= FEWEST_MARKERS})
    return counts.most_common(1)[0][0] if counts else None


def find_markers(grey: Grey, dictionary: str) -> Markers:
    """An id that is seen twice is left out."""
    small, scale = for_searching(grey, SEARCH_SIDE_PX)
    quads, ids, _ = _detector((dictionary,)).detectMarkers(small)
    if ids is None or not len(ids):
        return {}
    corners = (np.reshape(quads, (-1, 4, 2)) + 0.5) / scale - 0.5
    cells = _dictionary(dictionary).markerSize + 2
    side_px = float(np.median(np.linalg.norm(np.diff(corners, axis=1), axis=-1)))
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), max(0.6, side_px / cells / 12))
    for _ in range(3):
        corners = _onto_edges(smooth, corners, 0.5 / cells)
    counts = Counter(ids.ravel().tolist())
    return {
        int(marker): quad
        for marker, quad in zip(ids.ravel().tolist(), corners, strict=True)
        if counts[marker] == 1 and np.isfinite(quad).all()
    }


def _onto_edges(smooth: Floats, corners: Floats, reach: float) -> Floats:
    """Fits a line to each side, where the black border brightens fastest, and meets the lines."""
    start, along = corners[:, :, None], (np.roll(corners, -1, axis=1) - corners)[:, :, None]
    across = np.roll(along, 1, axis=1)  # the side before runs outward
    shares = np.linspace(0.12, 0.88, 12)
    steps = np.linspace(-1, 1, 13)
    outward = across * np.maximum(reach, 1.5 / np.linalg.norm(across, axis=-1, keepdims=True))
    stations = start + shares[:, None] * along
    samples = (stations[..., None, :] + steps[:, None] * outward[..., None, :]).astype(np.float32)
    levels = cv2.remap(
        smooth, samples.reshape(len(corners), -1, 2), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    ).reshape(samples.shape[:-1])
    rises = np.maximum(np.diff(levels), 0) ** 2 + 1e-9
    offsets = (rises * (steps[1:] + steps[:-1]) / 2).sum(axis=-1) / rises.sum(axis=-1)
    ends = offsets @ np.linalg.pinv(np.column_stack([1 - shares, shares])).T
    first, last = start + ends[..., :1, None] * outward, start + along + ends[..., 1:, None] * outward
    first, last = (np.insert(each[:, :, 0], 2, 1, axis=-1) for each in (first, last))
    lines = np.cross(first, last)
    meetings = np.cross(np.roll(lines, 1, axis=1), lines)
    return np.asarray(meetings[..., :2] / meetings[..., 2:])


@cache
def _dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))


def _detector(names: tuple[str, ...]) -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    settings.minMarkerDistanceRate = 0.05  # the markers of a grid nearly touch
    return cv2.aruco.ArucoDetector([_dictionary(name) for name in names], settings)
