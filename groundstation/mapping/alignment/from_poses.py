"""Placed frames from a flight: measured poses, refined by the images."""

from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.inspection.folder import Inspection, read_inspection
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.blemishes import fixed_pattern
from crackfly.groundstation.mapping.alignment.flicker import flickers
from crackfly.groundstation.mapping.alignment.key_frames import choose_pairs
from crackfly.groundstation.mapping.alignment.mismatch import refuse_poor_fit
from crackfly.groundstation.mapping.alignment.placed_frames import MOSTLY_MATCHED, PlacedFrames, Provenance
from crackfly.groundstation.mapping.alignment.placement import Placement, place_frames
from crackfly.groundstation.mapping.alignment.screening import screen_frames
from crackfly.groundstation.mapping.alignment.shading import estimate_shading
from crackfly.groundstation.mapping.result.register import Area, Frames, Quality, SkippedFrame

LARGEST_OFFSET_MM = 40.0  # by which a wall may well have been measured wrongly
BRIGHTEST_CORNERS = 1.04  # against a frame's middle; every lens dims them
FUSED_ERROR_PX = 0.45  # frames that agree less well would blur each other


def align_from_poses(folder: Path, progress: Progress) -> tuple[PlacedFrames, Provenance]:
    recorded = read_inspection(folder)
    given = recorded.camera
    store = FrameStore(recorded.frames_folder, given)
    inspection, sharpness = screen_frames(recorded, store, progress)
    if flickers(inspection, store):
        store = FrameStore(store.folder, given, flicker=True)
        inspection, sharpness = screen_frames(recorded, store, progress)
    if (pattern := fixed_pattern(inspection, store)) is not None:
        store = FrameStore(store.folder, given, pattern, store.flicker)
    placement = place_frames(inspection, store, sharpness, progress)
    refuse_poor_fit(placement.error_px, int(placement.matched[placement.keys].sum()), inspection.camera)
    placed = _placed_frames(inspection, store, placement, sharpness)
    skipped = inspection.without(placement.faults).skipped
    files = np.array(placed.files)
    frames = Frames(
        used=placed.files,
        skipped=[SkippedFrame(file=file, reason=why) for file, why in sorted(skipped.items())],
        stitched=files[placed.painted].tolist(),
        placed_by_pose=files[placed.painted & ~placed.matched].tolist(),
    )
    not_wall = [
        Area(name=one.name or "Keep-out", outline_mm=[(u0, v0), (u1, v0), (u1, v1), (u0, v1)])
        for one, (u0, v0, _, u1, v1, _) in zip(inspection.keep_outs, placed.solids_mm.tolist(), strict=True)
    ]
    quality = placement.quality.model_copy(update={"response": inspection.response_words})
    cautions = inspection.cautions + _cautions(given, placed, quality)
    return placed, Provenance(inspection.wall.name, quality, frames, not_wall, cautions, placement.off_plane)


def _placed_frames(
    inspection: Inspection, store: FrameStore, placement: Placement, sharpness: Floats
) -> PlacedFrames:
    kept = np.flatnonzero([not fault for fault in placement.faults])
    files, views = [inspection.files[frame] for frame in kept], placement.views.subset(kept)
    keys, leaders = np.flatnonzero(np.isin(kept, placement.keys)), placement.leaders[kept]
    led = np.flatnonzero(np.isin(leaders, kept))
    # Key frames lie far enough apart to show the vignetting. The others only need their exposure.
    pairs = np.vstack(
        [keys[choose_pairs(views.subset(keys))], np.column_stack([np.searchsorted(kept, leaders[led]), led])]
    )
    return PlacedFrames(
        files,
        store,
        views,
        estimate_shading(views, lambda frame: store.read(files[frame]), pairs),
        sharpness[kept],
        placement.matched[kept],
        placement.scale_sd[kept],
        placement.velocity_mm_s[kept],
        placement.wall_from_camera_mm[kept],
        keys,
        fusable=placement.error_px < FUSED_ERROR_PX
        and placement.matched[placement.keys].mean() >= MOSTLY_MATCHED,
        solids_mm=inspection.solids_mm,
    )


def _cautions(given: Camera, placed: PlacedFrames, quality: Quality) -> list[str]:
    cautions, used = [], placed.views.camera
    if used.distortion != given.distortion:
        cautions.append(
            f"The frames contradict the lens distortion in camera.yaml (k1 {given.distortion[0]:.3f}), so "
            f"their own was used ({used.distortion[0]:.3f}). Calibrate the camera again."
        )
    if abs(quality.wall_offset_mm) > max(LARGEST_OFFSET_MM, 0.12 * quality.standoff_mm):
        cautions.append(
            f"By the frames, the wall is {abs(quality.wall_offset_mm):.0f} mm "
            f"{'further' if quality.wall_offset_mm > 0 else 'nearer'} than wall.yaml says. If that file "
            "is right, the focal length is wrong, or else the poses' scale and with it every size."
        )
    if placed.store.flicker:
        cautions.append(
            "The light flickered, and its bands were taken out of the frames. A crack that is perfectly "
            "straight and level may have faded with them."
        )
    light = placed.shading.flat_field  # 1 in the middle
    if light[np.ix_((2, -3), (2, -3))].min() > BRIGHTEST_CORNERS:
        cautions.append(
            "The frames are brighter at their corners than in the middle, as negatives are. If they are "
            "negatives, this map misses their cracks: invert them, and map again."
        )
    if placed.veil.likely > 0:
        cautions.append(
            f"A veil of about {placed.veil.likely:.0%} of the light lies over the frames, as from a misted "
            "lens or a raised black level. Widths allow for it, but faint cracks may be lost."
        )
    elif placed.veil.likely < 0:
        cautions.append(
            "The frames' contrast was raised, or their black level is below zero. Widths allow for it."
        )
    if placed.loosely_placed:
        cautions.append(
            "Many frames show too little texture to be aligned, as when the wall is plain or they were "
            "compressed hard. A crack may be broken or doubled where they meet, and lengths are less certain."
        )
    return cautions
