"""A first guess at a picture's camera: from a camera file, from its EXIF data, or from what is usual."""

import math
from dataclasses import replace
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.from_images.pictures import LensGuess

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
USUAL_FOCAL_MM = 30.0  # as on full frame
EXIF_FOCAL_SD = 0.05  # it is rounded, and holds for a lens focused far away
UNKNOWN_FOCAL_SD = 0.4
CALIBRATED_FOCAL_SD = 0.005
_SENSOR_SHAPES = (1, 4 / 3, 3 / 2, 16 / 9)
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_QUARTER_TURNS = {6: 1, 3: 2, 8: 3}  # clockwise, by EXIF orientation


def guess_lens(size_px: tuple[int, int], exif: Image.Exif | None, given: Camera | None) -> LensGuess:
    """`size_px` is that of the upright picture. A given camera is used if it is for this size."""
    tags = {**exif, **exif.get_ifd(IFD.Exif)} if exif else {}
    if given:
        turns = _QUARTER_TURNS.get(int(_number(tags, Base.Orientation)), 0)
        for camera in (_turned(given, turns), given):
            if (camera.width_px, camera.height_px) == size_px:
                sd = max(CALIBRATED_FOCAL_SD, (camera.focal_sd_px or 0) / camera.fx_px)
                held = replace(camera, mount_position_m=(0.0, 0.0, 0.0), mount_tilt_deg=0.0)
                return LensGuess(replace(held, response=camera.response or "srgb"), sd, calibrated=True)
    diagonal_px, focal_px = math.hypot(*size_px), _exif_focal_px(size_px, tags)
    known = 0.15 < focal_px / diagonal_px < 30
    if not known:
        focal_px = diagonal_px * USUAL_FOCAL_MM / FULL_FRAME_DIAGONAL_MM
    camera = Camera(*size_px, focal_px, focal_px, (size_px[0] - 1) / 2, (size_px[1] - 1) / 2, response="srgb")
    name = " ".join(str(tags[tag]) for tag in (Base.Make, Base.Model, Base.FocalLength) if tag in tags)
    is_cropped = min(abs(max(size_px) / min(size_px) / shape - 1) for shape in _SENSOR_SHAPES) > 0.008
    focal_sd = EXIF_FOCAL_SD if known and not is_cropped else UNKNOWN_FOCAL_SD
    return LensGuess(camera, focal_sd, name=name, is_cropped=is_cropped)


def _exif_focal_px(size_px: tuple[int, int], tags: dict[int, Any]) -> float:
    """0 if the tags do not tell."""
    if equivalent_mm := _number(tags, Base.FocalLengthIn35mmFilm):
        return math.hypot(*size_px) * equivalent_mm / FULL_FRAME_DIAGONAL_MM
    unit_mm = _MM_PER_UNIT.get(int(_number(tags, Base.FocalPlaneResolutionUnit)), 25.4)
    taken_px = max(_number(tags, Base.ExifImageWidth), _number(tags, Base.ExifImageHeight)) or max(size_px)
    px_per_mm = _number(tags, Base.FocalPlaneXResolution) / unit_mm * max(size_px) / taken_px
    return _number(tags, Base.FocalLength) * px_per_mm


def _number(tags: dict[int, Any], tag: int) -> float:
    try:
        value = float(tags.get(tag, 0))
    except (TypeError, ValueError):
        return 0.0
    return value if 0 < value < 1e9 else 0.0


def _turned(camera: Camera, quarters: int) -> Camera:
    for _ in range(quarters):
        k1, k2, p1, p2, k3 = camera.distortion
        camera = replace(
            camera,
            width_px=camera.height_px,
            height_px=camera.width_px,
            fx_px=camera.fy_px,
            fy_px=camera.fx_px,
            cx_px=camera.height_px - 1 - camera.cy_px,
            cy_px=camera.cx_px,
            distortion=(k1, k2, p2, -p1, k3),
        )
    return camera
