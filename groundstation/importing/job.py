"""`crackfly import`: from photographs or a video to an inspection that `map` takes like any other."""

import csv
import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.base.parallel import without_blas_threads
from crackfly.base.progress import Progress, no_progress
from crackfly.base.yaml_files import validate
from crackfly.calibration.camera import Camera
from crackfly.calibration.camera_file import camera_from_values, read_camera, write_camera
from crackfly.flight_plans.wall import Wall, write_wall
from crackfly.groundstation.importing.scale_input import NO_SCALE, check_scale
from crackfly.groundstation.importing.sources import video_in
from crackfly.groundstation.importing.stills import Intake, look_closer_for_markers, read_stills
from crackfly.groundstation.mapping.alignment.from_images.account import account_of, listed
from crackfly.groundstation.mapping.alignment.from_images.links import Linker
from crackfly.groundstation.mapping.alignment.from_images.record import (
    IMPORTED_NAME,
    PhotographRecord,
    write_record,
)
from crackfly.groundstation.mapping.alignment.from_images.scales import MarkerScale, Ruler
from crackfly.groundstation.mapping.alignment.from_images.solving import solve_wall
from crackfly.groundstation.mapping.result.register import SkippedFrame

__all__ = ["PhotographRecord", "import_photographs", "keep_copies", "scratch_in", "take_in"]


@without_blas_threads()
def import_photographs(
    sources: Sequence[Path],
    folder: Path,
    scale: MarkerScale | Ruler | None,
    *,
    camera: Path | None = None,
    name: str = "",
    simulated: bool = False,
    progress: Progress = no_progress,
) -> PhotographRecord:
    """The folder appears whole, or not at all."""
    if scale is None:
        raise CrackflyError(NO_SCALE)
    refuse_to_overwrite(folder)
    with scratch_in(folder.absolute().parent) as scratch:
        intake = take_in(sources, camera, scratch, progress)
        if isinstance(scale, MarkerScale):
            look_closer_for_markers(intake, progress)
        check_scale(scale, intake)
        solved = solve_wall(intake.pictures, Linker(intake.pictures, progress).search(), scale, progress)
        record = account_of(intake.pictures, solved, scale)
        record.simulated = simulated
        wall, built = _wall(record, name), scratch / "inspection"
        keep_copies(record, intake, built / "frames", progress)
        _write_as_a_flight_would(built, record, wall)
        write_record(built / IMPORTED_NAME, record)
        refuse_to_overwrite(folder)
        folder.mkdir(exist_ok=True)
        for entry in built.iterdir():
            shutil.move(entry, folder)
    return record


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """On the same disk as the result, and hidden, so that it is never taken for part of one."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".crackfly-import-", dir=parent) as name:
        yield Path(name)


def take_in(
    sources: Sequence[Path],
    camera_file: Path | None,
    scratch: Path,
    progress: Progress,
    kept_in: Path | None = None,
) -> Intake:
    """`kept_in` is a folder that may hold earlier copies, whose names are then taken."""
    earlier = list(kept_in.iterdir()) if kept_in and kept_in.is_dir() else []
    camera = read_camera(camera_file) if camera_file else None
    if video := video_in(sources):
        from crackfly.groundstation.importing.video_frames import read_video

        intake = read_video(video, camera, scratch, progress, earlier)
    else:
        intake = read_stills(sources, camera, progress, earlier)
    if not intake.pictures:
        example = next((f" {file}: {why}." for file, why in intake.left_out.items()), "")
        raise CrackflyError(f"There is no picture that can be used.{example}")
    if camera:
        _check_camera(camera, intake)
    return intake


def keep_copies(record: PhotographRecord, intake: Intake, folder: Path, progress: Progress) -> None:
    """Of the pictures that are used, byte for byte. The record gains what is known of the files."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, photograph in enumerate(record.photographs):
        progress("Copying", number / len(record.photographs))
        original = intake.originals[photograph.file]
        photograph.size_bytes = shutil.copyfile(original.path, folder / photograph.file).stat().st_size
        photograph.taken = original.taken
    record.taken = min(filter(None, (photograph.taken for photograph in record.photographs)), default=None)
    record.left_out += [SkippedFrame(file=file, reason=why) for file, why in intake.left_out.items()]
    record.cautions += intake.cautions


def _check_camera(camera: Camera, intake: Intake) -> None:
    others = [picture for picture in intake.pictures if not picture.lens.calibrated]
    size = f"{camera.width_px} × {camera.height_px} pixels"
    if len(others) == len(intake.pictures):
        own = others[0].lens.camera
        raise CrackflyError(
            f"The camera file is for {size}, but {others[0].name} has {own.width_px} × {own.height_px}. "
            "Calibrate at that size, or give no camera file."
        )
    if others:
        names = listed([picture.name for picture in others])
        intake.cautions.append(f"The camera file is for {size}. For {names} the camera was solved instead.")


def _wall(record: PhotographRecord, name: str) -> Wall:
    """Photographs do not say where it stands, so it stands at the origin."""
    width_m, height_m = (side / 1000 for side in record.wall_size_mm)
    values = {"name": name, "lower_left": (0, 0, 0), "lower_right": (0, -width_m, 0), "height": height_m}
    try:
        return validate(Wall, values, "the wall")
    except CrackflyError as error:
        if name:
            validate(Wall, values | {"lower_right": (0, 1, 0), "height": 1}, "the wall")
        raise CrackflyError(
            f"By {record.scale}, the pictures show {width_m:.3g} × {height_m:.3g} m, which is too large or "
            "too small for a map. Check that length and its unit, or import the wall in parts."
        ) from error


def _write_as_a_flight_would(folder: Path, record: PhotographRecord, wall: Wall) -> None:
    """For other programs. `map` reads the record, in which each picture has its own camera."""
    camera = camera_from_values(record.photographs[0].camera, "The solved camera")
    write_camera(folder / "camera.yaml", camera)
    write_wall(folder / "wall.yaml", wall)
    table = io.StringIO()
    rows = csv.writer(table, lineterminator="\n")
    rows.writerow(["file", "time", "x", "y", "z", "qx", "qy", "qz", "qw"])
    for number, photograph in enumerate(record.photographs):
        pose = photograph.wall_from_camera_mm
        pose[:3, 3] /= 1000
        body = wall.world_from_wall @ pose @ np.linalg.inv(camera.body_from_camera)
        rows.writerow([photograph.file, number, *(f"{x:.7f}" for x in (*body[:3, 3], *_quaternion(body)))])
    write_atomically(folder / "poses.csv", table.getvalue())


def _quaternion(pose: Floats) -> Floats:
    turn = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    angle = np.linalg.norm(turn)
    return np.append(turn * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))
