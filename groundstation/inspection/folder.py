"""An inspection folder, read and checked, with every pose in the wall's frame."""

import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.images import list_images
from crackfly.calibration.camera import Camera
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.plan import read_job
from crackfly.flight_plans.settings import KeepOut
from crackfly.flight_plans.wall import Wall, read_wall
from crackfly.groundstation.inspection.plausibility import commonest, pose_faults, refuse_implausible
from crackfly.groundstation.inspection.poses import read_poses

MAX_FRAME_PIXELS = 50_000_000
MIN_FRAME_SIDE_PX = 120
DECK_SIZES_PX = ((324, 244), (324, 324), (162, 122), (162, 162))


@dataclass(frozen=True)
class Inspection:
    """The arrays have one entry for each of `files`, in the order flown."""

    frames_folder: Path
    camera: Camera
    wall: Wall
    files: list[str]
    time_s: Floats
    wall_from_camera_mm: Floats
    trusted: Floats
    sortie: Floats
    skipped: dict[str, str]  # the reason, by file
    response_words: str  # how grey levels are taken to stand for light, and why
    keep_outs: list[KeepOut]  # of the plan
    cautions: list[str]

    @property
    def solids_mm(self) -> Floats:
        return np.asarray(1000 * np.reshape([one.solid_m for one in self.keep_outs], (-1, 6))).round(1)

    def without(self, faults: list[str]) -> Self:
        """Sets aside each frame whose entry in `faults` is not empty."""
        keep = np.array([not fault for fault in faults])
        if not keep.any():
            fault = commonest(faults)
            example = self.files[faults.index(fault)]
            raise CrackflyError(f"No frame in {self.frames_folder} can be used. {example}: {fault}.")
        return replace(
            self,
            files=[file for file, kept in zip(self.files, keep, strict=True) if kept],
            time_s=self.time_s[keep],
            wall_from_camera_mm=self.wall_from_camera_mm[keep],
            trusted=self.trusted[keep],
            sortie=self.sortie[keep],
            skipped=self.skipped | {file: why for file, why in zip(self.files, faults, strict=True) if why},
        )


def read_inspection(folder: Path) -> Inspection:
    """Opens no image. Frames that are missing, or whose pose cannot be right, are set aside."""
    frames_folder = find_entry(folder, "frames")
    camera = read_camera(find_entry(folder, "camera.yaml"))
    _check_frame_size(camera)
    camera, response_words = _with_response(camera, flown=(folder / "flight.json").exists())
    wall = read_wall(find_entry(folder, "wall.yaml"))
    images, left_out = list_images([frames_folder])
    on_disk = [path.relative_to(frames_folder).as_posix() for path in images]
    poses = read_poses(find_entry(folder, "poses.csv"), wall.facing_yaw_rad, on_disk)
    refuse_implausible(poses.world_from_body, camera, wall)

    found = _match_names([*poses.files, *poses.unreadable], on_disk)
    skipped = dict.fromkeys(sorted(set(on_disk) - set(found.values())), "it has no row in poses.csv")
    skipped |= {found.get(file, file): reason for file, reason in poses.unreadable.items()}
    skipped |= {path.relative_to(frames_folder).as_posix(): why for path, why in left_out.items()}
    files = [found.get(file, file) for file in poses.files]
    faults = [
        fault if file in found else "the file is missing"
        for file, fault in zip(poses.files, pose_faults(poses.world_from_body, camera, wall), strict=True)
    ]
    listed = Inspection(
        frames_folder,
        camera,
        wall,
        files,
        poses.time_s,
        wall.wall_from_camera_mm(poses.world_from_body, camera),
        poses.trusted,
        poses.sortie,
        skipped,
        response_words,
        *_keep_outs(folder / "plan.yaml"),
    )
    return listed.without(faults)


def find_entry(folder: Path, name: str) -> Path:
    """In any letter case, since Windows and macOS make no difference."""
    if not folder.is_dir():
        raise CrackflyError(f"{folder} is not a folder. Give the folder that holds frames/ and poses.csv.")
    if (folder / name).exists():
        return folder / name
    for entry in sorted(folder.iterdir()):
        if entry.name.lower() in (name, name.replace(".yaml", ".yml")):
            return entry
    raise CrackflyError(
        f"{folder} has no {name}. An inspection holds frames/, poses.csv, camera.yaml and wall.yaml. "
        "`crackfly import` makes one from photographs."
    )


def _with_response(camera: Camera, flown: bool) -> tuple[Camera, str]:
    names = {"linear": "Linear", "srgb": "sRGB"}
    if camera.response:
        return camera, f"{names[camera.response]}, as the camera file says"
    if flown or (camera.width_px, camera.height_px) in DECK_SIZES_PX:
        return replace(camera, response="linear"), "Linear, as the AI deck gives it"
    return replace(camera, response="srgb"), "sRGB, as most cameras give it; the camera file does not say"


def _keep_outs(plan_file: Path) -> tuple[list[KeepOut], list[str]]:
    """A map needs no plan, so one that cannot be read gives a caution."""
    try:
        keep_outs = read_job(plan_file).settings.keep_outs if plan_file.exists() else ()
    except CrackflyError as error:
        return [], [f"The plan's keep-outs are not marked on this map. {error}"]
    return list(keep_outs), []


def _check_frame_size(camera: Camera) -> None:
    size = (camera.width_px, camera.height_px)
    if size[0] * size[1] > MAX_FRAME_PIXELS or min(size) < MIN_FRAME_SIDE_PX or max(size) > 32_000:
        raise CrackflyError(
            f"camera.yaml is for frames of {size[0]} × {size[1]} px. The limits are "
            f"{MIN_FRAME_SIDE_PX} px a side at least, and {MAX_FRAME_PIXELS / 1e6:g} million pixels at most."
        )


def _match_names(listed: list[str], on_disk: list[str]) -> dict[str, str]:
    """The file that each listed name means, where only one can be meant."""
    by_spelling: dict[str, set[str]] = {}
    for file in on_disk:
        for spelling in (file, _folded(file), _bare(file), PurePosixPath(_bare(file)).stem.lstrip("0")):
            by_spelling.setdefault(spelling, set()).add(file)
    found: dict[str, str] = {}
    for name in listed:
        # A spreadsheet turns 000012 into 12.
        for spelling in (name, _folded(name), _bare(name), _bare(name).lstrip("0")):
            if len(by_spelling.get(spelling, ())) == 1:
                (found[name],) = by_spelling[spelling]
                break
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.replace("\\", "/")).casefold().removeprefix("frames/")


def _bare(name: str) -> str:
    return _folded(name).rpartition("/")[2]
