"""`map/placement.npz`: the refined poses and the shading, for work on a finished map."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.calibration.camera_file import camera_from_values, camera_values, read_camera
from crackfly.groundstation.inspection.folder import find_entry
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.alignment.shading import Shading
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.views import Views

NAME = "placement.npz"


def save_placement(folder: Path, placed: PlacedFrames, canvas: Canvas) -> None:
    content = io.BytesIO()
    np.savez(
        content,
        format=2,
        camera=json.dumps(camera_values(placed.views.camera)),
        fusable=placed.fusable,
        files=placed.files,
        wall_from_camera_mm=placed.wall_from_camera_mm,
        wall_from_ray=placed.views.wall_from_ray,
        wall_size_mm=placed.views.wall_size_mm,
        canvas_shape=canvas.shape,
        canvas_mm_per_px=canvas.mm_per_px,
        canvas_gain=canvas.gain,
        cameras=[json.dumps(camera_values(camera)) for camera in placed.views.cameras],
        key_frames=placed.keys,
        pattern=np.zeros(0) if placed.store.pattern is None else placed.store.pattern,
        flicker=placed.store.flicker,
        solids_mm=placed.solids_mm,
        flat_field=placed.shading.flat_field,
        gains=placed.shading.gains,
        exposed=placed.shading.exposed.astype(bool),
        sharpness=placed.sharpness,
        matched=placed.matched,
        scale_sd=placed.scale_sd,
        velocity_mm_s=placed.velocity_mm_s,
    )
    write_atomically(folder / "map" / NAME, content.getvalue())


def refined_poses(folder: str | Path) -> dict[str, Floats]:
    """`wall_from_camera` of each frame, by file: 4 × 4, in millimetres."""
    saved = _load(Path(folder))
    return dict(zip(saved["files"].tolist(), saved["wall_from_camera_mm"], strict=True))


def load_views(folder: Path) -> tuple[list[str], Views]:
    """Every frame's name, and its place on the wall."""
    saved = _load(folder)
    return saved["files"].tolist(), _views(folder, saved)


def load_placed_frames(folder: Path) -> tuple[PlacedFrames, Canvas]:
    saved = _load(folder)
    # Format 1 kept the shading of the key frames alone.
    frames = saved["key_frames"] if saved["format"] == 1 else np.arange(len(saved["files"]))
    views = _views(folder, saved).subset(frames)
    pattern = saved.get("pattern", np.zeros(0))
    flicker = bool(saved.get("flicker"))
    placed = PlacedFrames(
        saved["files"][frames].tolist(),
        FrameStore(find_entry(folder, "frames"), views.camera, pattern if pattern.size else None, flicker),
        views,
        Shading(saved["flat_field"], saved["gains"], saved["exposed"].astype(np.float32)),
        saved["sharpness"],
        saved["matched"],
        saved["scale_sd"],
        saved["velocity_mm_s"],
        saved["wall_from_camera_mm"][frames],
        np.searchsorted(frames, saved["key_frames"]),
        bool(saved.get("fusable")),
        saved.get("solids_mm", np.zeros((0, 6))),
    )
    return placed, Canvas(
        tuple(saved["canvas_shape"].tolist()),
        float(saved["canvas_mm_per_px"]),
        float(saved.get("canvas_gain", 1.0)),
    )


def _views(folder: Path, saved: dict[str, Array]) -> Views:
    if "camera" in saved:
        camera = camera_from_values(json.loads(str(saved["camera"])), NAME)
    else:
        camera = read_camera(find_entry(folder, "camera.yaml"))
    cameras = tuple(camera_from_values(json.loads(text), NAME) for text in saved.get("cameras", ()))
    return Views(camera, saved["wall_from_ray"], tuple(saved["wall_size_mm"].tolist()), cameras)


def _load(folder: Path) -> dict[str, Array]:
    path = folder / "map" / NAME
    problem = f"{path} is missing, damaged or from a later version. Run `crackfly map` again."
    try:
        with path.open("rb") as file:
            saved = dict(np.load(file))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise CrackflyError(problem) from error
    if saved.get("format") not in (1, 2):
        raise CrackflyError(problem)
    return saved
