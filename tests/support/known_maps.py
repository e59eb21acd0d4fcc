"""Maps made straight from a generated wall's truth, for testing what comes after mapping."""

import cv2
import numpy as np

from crackfly.base.images import write_image
from crackfly.groundstation.mapping.result.register import Crack, Frames, Quality, Register, write_register
from crackfly.groundstation.review.session import Review
from crackfly.sim.walls.surface import window_over

MM_PER_PX = 0.8


def known_map(folder, wall, *, moved=None, unseen_from_u_mm=None, missed=(), name=""):
    """Writes `folder/map/` and opens it. `moved` (2 × 3) takes the true wall to this map's frame."""
    moved = np.eye(2, 3) if moved is None else moved
    picture = wall.reflectance(window_over((0, 0), wall.size_mm, MM_PER_PX)) * 255
    in_pixels = moved * (1, 1, 1 / MM_PER_PX)
    mosaic = cv2.warpAffine(picture, in_pixels, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)[::-1]
    coverage = np.full(mosaic.shape, 255, np.uint8)
    if unseen_from_u_mm:
        coverage[:, round(unseen_from_u_mm / MM_PER_PX) :] = 0
    write_image(folder / "map/mosaic.png", mosaic.astype(np.uint8) & coverage)
    write_image(folder / "map/coverage.png", coverage)
    cracks = [crack for index, crack in enumerate(wall.cracks) if index not in missed]
    register = Register(
        wall_name=name,
        wall_size_mm=wall.size_mm,
        mm_per_px=MM_PER_PX,
        severity_scheme="bre-251",
        coverage=coverage.mean() / 255,
        quality=Quality(standoff_mm=146, position_uncertainty_mm=10, scale_uncertainty=0.01),
        frames=Frames(used=["0.png"], skipped=[]),
        cracks=[_record(id, crack, moved) for id, crack in enumerate(cracks, start=1)],
    )
    write_register(folder / "map/found.json", register)
    return Review(folder)


def _record(id, truth, moved):
    paths = [
        np.column_stack([path[:, :2] @ moved[:, :2].T + moved[:, 2], path[:, 2]]) for path in truth.paths
    ]
    points = np.vstack(paths)
    return Crack(
        id=id,
        paths=[path.tolist() for path in paths],
        length_mm=truth.length_mm,
        width_mean_mm=truth.width_mean_mm,
        width_max_mm=truth.width_max_mm,
        width_uncertainty_mm=0.3,
        width_repeatability_mm=0.05,
        mm_per_px=MM_PER_PX,
        below_resolution=truth.width_mean_mm < MM_PER_PX,
        box_mm=(*points[:, :2].min(axis=0), *points[:, :2].max(axis=0)),
        widest_at_mm=tuple(points[points[:, 2].argmax(), :2]),
        direction_deg=45,
        area_mm2=truth.length_mm * truth.width_mean_mm,
        frames=["0.png"],
    )
