"""What a set of views covers, and which views it still wants."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.view import BoardView

GOOD_TILT_DEG = 18.0
GRID_CELLS = (12, 18)  # rows, columns

_TILTS = {"left": (1, 0), "right": (-1, 0), "top": (0, 1), "bottom": (0, -1)}
_REGIONS = (
    ("top left corner", "top edge", "top right corner"),
    ("left edge", "middle", "right edge"),
    ("bottom left corner", "bottom edge", "bottom right corner"),
)


def guessed_camera(size_px: tuple[int, int]) -> Camera:
    """Good enough to tell how a board is tilted, until there is a fit."""
    width, height = size_px
    focal_px = max(size_px) * AI_DECK_CAMERA.fx_px / AI_DECK_CAMERA.width_px
    return Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)


def board_normal(view: BoardView, camera: Camera) -> Floats:
    """The board's unit normal in the camera frame, pointing away from the lens."""
    flat = np.ascontiguousarray(camera.rays(view.corners_px)[:, :2])
    _, turn, shift = cv2.solvePnP(view.flat_points, flat, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_IPPE)
    normal = cv2.Rodrigues(turn)[0][:, 2]
    return np.asarray(normal if normal @ shift.ravel() > 0 else -normal)


def spread_deg(normals: Floats) -> float:
    """The largest angle between two of the boards."""
    return float(np.degrees(np.arccos(np.clip((normals @ normals.T).min(), -1, 1))))


def covered_cells(views: Sequence[BoardView], size_px: tuple[int, int]) -> Mask:
    """A coarse grid over the image, true where the corners of some view reached."""
    cells = np.zeros(GRID_CELLS, np.uint8)
    for view in views:
        outline = cv2.convexHull(view.corners_px.astype(np.float32)).reshape(-1, 2)
        sixteenths = 16 * ((outline + 0.5) * GRID_CELLS[::-1] / size_px - 0.5)
        cv2.fillConvexPoly(cells, np.rint(sixteenths).astype(np.int32), (1,), shift=4)
    return cells > 0


def wanted_tilts(normals: Floats) -> list[str]:
    least = np.sin(np.radians(GOOD_TILT_DEG))
    return [
        f"the board tilted by 30°, its {edge} edge further away"
        for edge, direction in _TILTS.items()
        if not (normals.reshape(-1, 3)[:, :2] @ direction > least).any()
    ]


def wanted_regions(covered: Mask) -> list[str]:
    rows, columns = GRID_CELLS
    shares = covered.reshape(3, rows // 3, 3, columns // 3).mean(axis=(1, 3))
    return [f"the board at the image's {_REGIONS[row][column]}" for row, column in np.argwhere(shares < 0.35)]
