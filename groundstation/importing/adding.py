"""`crackfly import --onto`: photographs placed on an inspection's mosaic, which gives their scale."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.calibration.camera_file import camera_values
from crackfly.groundstation.importing.job import keep_copies, scratch_in, take_in
from crackfly.groundstation.mapping.alignment.from_images.account import left_out_of, listed
from crackfly.groundstation.mapping.alignment.from_images.on_mosaic import link_to_mosaic, mosaic_picture
from crackfly.groundstation.mapping.alignment.from_images.record import (
    ADDED_FOLDER,
    ADDED_NAME,
    ADDED_PREFIX,
    FlightAnchor,
    PhotographRecord,
    PlacedPhotograph,
    read_record,
    write_record,
)
from crackfly.groundstation.mapping.alignment.from_images.scales import OnMosaic
from crackfly.groundstation.mapping.alignment.from_images.solving import solve_wall
from crackfly.groundstation.mapping.alignment.stored import load_views
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.groundstation.mapping.result.crack_map import CrackMap

_ANCHOR_PLACES = np.array([(0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.8, 0.8)])
_FRAMES_FOR_AN_ANCHOR = 5


def add_photographs(
    sources: Sequence[Path], saved: CrackMap, *, camera: Path | None = None, progress: Progress = no_progress
) -> PhotographRecord:
    """Returns the record of these alone. They count from the next `map` on."""
    folder, register = saved.inspection, saved.register
    earlier = read_record(folder / ADDED_NAME) if (folder / ADDED_NAME).exists() else None
    with scratch_in(folder) as scratch:
        intake = take_in(sources, camera, scratch, progress, folder / ADDED_FOLDER)
        pictures = [mosaic_picture(saved.mosaic), *intake.pictures]
        scale = OnMosaic(register.mm_per_px * pictures[0].shrink)
        solved = solve_wall(pictures, link_to_mosaic(pictures, progress), scale, progress)
        if len(solved.frames) == 1:
            raise CrackflyError(
                f"{listed([picture.name for picture in intake.pictures])} could not be found on the map of "
                f"{folder}. Photograph the same wall, upright, and show at least "
                f"{150 * scale.mm_per_px:.0f} mm of it."
            )
        poses = solved.wall_from_camera_mm.copy()
        poses[:, :2, 3] += np.array(saved.mosaic.shape[::-1]) * register.mm_per_px / 2 - poses[0, :2, 3]
        views = Views(solved.cameras[0], homographies(poses), register.wall_size_mm, tuple(solved.cameras))
        files, mapped = load_views(folder)
        own_frames = np.flatnonzero([not file.startswith(ADDED_PREFIX) for file in files])
        files, mapped = [files[frame] for frame in own_frames], mapped.subset(own_frames)
        map_sd = register.quality.scale_uncertainty / 1.96
        record = PhotographRecord(
            scale=str(scale),
            wall_size_mm=register.wall_size_mm,
            quality=register.quality,
            photographs=[
                PlacedPhotograph(
                    file=pictures[number].name,
                    camera=camera_values(solved.cameras[frame]),
                    pose=poses[frame, :3].tolist(),
                    scale_sd=round(math.hypot(solved.scale_sd[frame], map_sd), 5),
                    anchors=_anchors(views, frame, files, mapped),
                )
                for frame, number in enumerate(solved.frames)
                if number
            ],
            left_out=left_out_of(pictures, solved, scale),
        )
        keep_copies(record, intake, scratch / ADDED_FOLDER, progress)
        (folder / ADDED_FOLDER).mkdir(exist_ok=True)
        for copy in (scratch / ADDED_FOLDER).iterdir():
            shutil.move(copy, folder / ADDED_FOLDER)
    write_record(folder / ADDED_NAME, _joined(earlier, record) if earlier else record)
    return record


def _anchors(views: Views, frame: int, files: list[str], mapped: Views) -> list[FlightAnchor]:
    anchors = []
    for own_px in _ANCHOR_PLACES * views.size_px(frame):
        place_mm = views.to_wall(frame, [own_px])
        for near in np.argsort(np.linalg.norm(mapped.axes_mm - place_mm, axis=1))[:_FRAMES_FOR_AN_ANCHOR]:
            pixels, _, inside_px = mapped.look(near, place_mm)
            if inside_px[0] > 0:
                anchors.append(
                    FlightAnchor(own_px=own_px.tolist(), frame=files[near], frame_px=pixels[0].tolist())
                )
    return anchors


def _joined(earlier: PhotographRecord, later: PhotographRecord) -> PhotographRecord:
    """What is said of a file now replaces what was said of it before."""
    now = {one.file for one in later.photographs}
    photographs = [one for one in earlier.photographs if one.file not in now] + later.photographs
    left_out = {one.file: one for one in earlier.left_out + later.left_out}
    for photograph in photographs:
        left_out.pop(photograph.file, None)
    cautions = list(dict.fromkeys(earlier.cautions + later.cautions))
    update = {"photographs": photographs, "left_out": list(left_out.values()), "cautions": cautions}
    return earlier.model_copy(update=update)
