"""Placed frames from a flight: measured poses, refined by the images."""

from pathlib import Path

from crackfly.base.progress import Progress
from crackfly.groundstation.inspection.folder import read_inspection
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames, Provenance
from crackfly.groundstation.mapping.alignment.placement import place_frames
from crackfly.groundstation.mapping.alignment.screening import screen_frames
from crackfly.groundstation.mapping.alignment.shading import estimate_shading
from crackfly.groundstation.mapping.result.register import Frames, SkippedFrame


def align_from_poses(folder: Path, progress: Progress) -> tuple[PlacedFrames, Provenance]:
    inspection = read_inspection(folder)
    store = FrameStore(inspection.frames_folder, inspection.camera)
    inspection, sharpness = screen_frames(inspection, store, progress)
    placement = place_frames(inspection, store, sharpness, progress)
    keys = placement.keys
    files, views = [inspection.files[key] for key in keys], placement.views.subset(keys)
    placed = PlacedFrames(
        files,
        store,
        views,
        estimate_shading(views, lambda frame: store.read(files[frame])),
        sharpness[keys],
        placement.matched[keys],
        placement.scale_sd[keys],
        placement.velocity_mm_s[keys],
        placement.wall_from_camera_mm[keys],
    )
    inspection = inspection.without(placement.faults)
    frames = Frames(
        used=inspection.files,
        skipped=[SkippedFrame(file=file, reason=why) for file, why in sorted(inspection.skipped.items())],
        stitched=files,
        placed_by_pose=[file for file, matched in zip(files, placed.matched, strict=True) if not matched],
    )
    return placed, Provenance(inspection.wall.name, placement.quality, frames, [], [])
