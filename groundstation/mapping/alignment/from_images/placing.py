"""Placed frames from the record that `import` left."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.images import list_images
from crackfly.base.progress import Progress
from crackfly.calibration.camera_file import camera_from_values
from crackfly.flight_plans.wall import read_wall
from crackfly.groundstation.inspection.folder import find_entry
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.from_images.record import (
    IMPORTED_NAME,
    PlacedPhotograph,
    read_record,
)
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames, Provenance
from crackfly.groundstation.mapping.alignment.shading import Shading, estimate_shading
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.groundstation.mapping.result.register import Frames, SkippedFrame

NOT_IMPORTED = "it was not imported with the others; add it with `crackfly import --onto`"


def align_from_images(folder: Path, progress: Progress) -> tuple[PlacedFrames, Provenance]:
    record, frames_folder = read_record(folder / IMPORTED_NAME), find_entry(folder, "frames")
    photographs, skipped = intact(record.photographs, frames_folder)
    if not photographs:
        raise CrackflyError(
            f"No picture in {frames_folder} can be used. {skipped[0].file}: {skipped[0].reason}."
        )
    known = {photograph.file for photograph in record.photographs}
    strangers = [path.name for path in list_images([frames_folder]).images if path.name not in known]
    skipped += [SkippedFrame(file=name, reason=NOT_IMPORTED) for name in strangers]
    progress("Reading photographs", 0.0)
    poses = np.array([photograph.wall_from_camera_mm for photograph in photographs])
    placed = placed_photographs(photographs, poses, frames_folder, record.wall_size_mm)
    frames = Frames(used=placed.files, skipped=record.left_out + skipped, stitched=placed.files)
    name = read_wall(find_entry(folder, "wall.yaml")).name
    response = (
        "Linear, as the camera file says"
        if placed.views.camera.response == "linear"
        else "sRGB, as most cameras give it"
    )
    quality = record.quality.model_copy(update={"response": response})
    return placed, Provenance(name, quality, frames, record.not_wall, record.cautions)


def intact(
    photographs: list[PlacedPhotograph], folder: Path
) -> tuple[list[PlacedPhotograph], list[SkippedFrame]]:
    kept, skipped = [], []
    for photograph in photographs:
        path = folder / photograph.file
        if not path.is_file():
            skipped.append(SkippedFrame(file=photograph.file, reason="the file is missing"))
        elif path.stat().st_size != photograph.size_bytes:
            skipped.append(
                SkippedFrame(file=photograph.file, reason="the file has changed since it was imported")
            )
        else:
            kept.append(photograph)
    return kept, skipped


def placed_photographs(
    photographs: list[PlacedPhotograph],
    wall_from_camera_mm: Floats,
    folder: Path,
    wall_size_mm: tuple[float, float],
) -> PlacedFrames:
    files, count = [photograph.file for photograph in photographs], len(photographs)
    views = views_from(photographs, wall_from_camera_mm, wall_size_mm)
    store = FrameStore(folder, max(views.cameras, key=lambda camera: camera.width_px * camera.height_px))
    return PlacedFrames(
        files,
        store,
        views,
        _without_hidden(estimate_shading(views, lambda frame: store.read(files[frame])), photographs),
        np.ones(count),
        np.ones(count, bool),
        np.array([photograph.scale_sd for photograph in photographs]),
        np.zeros((count, 3)),
        wall_from_camera_mm,
    )


def views_from(
    photographs: list[PlacedPhotograph], wall_from_camera_mm: Floats, wall_size_mm: tuple[float, float]
) -> Views:
    cameras = tuple(camera_from_values(one.camera, f"The camera of {one.file}") for one in photographs)
    return Views(cameras[0], homographies(wall_from_camera_mm), wall_size_mm, cameras)


def _without_hidden(shading: Shading, photographs: list[PlacedPhotograph]) -> Shading:
    exposed = shading.exposed.copy()
    for shown, photograph in zip(exposed, photographs, strict=True):
        for outline in photograph.hidden:
            corners = np.clip(outline, -10, 10) * shown.shape[::-1] - 0.5
            cv2.fillPoly(shown, [np.rint(corners).astype(np.int32)], (0,))
    return replace(shading, exposed=exposed)
