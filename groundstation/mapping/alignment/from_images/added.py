"""Photographs that were added to an inspection become further placed frames."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.mapping.alignment.from_images.first_poses import turned_on_wall
from crackfly.groundstation.mapping.alignment.from_images.pictures import sampled
from crackfly.groundstation.mapping.alignment.from_images.placing import (
    intact,
    placed_photographs,
    views_from,
)
from crackfly.groundstation.mapping.alignment.from_images.record import (
    ADDED_FOLDER,
    ADDED_NAME,
    ADDED_PREFIX,
    PlacedPhotograph,
    read_record,
)
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames, Provenance
from crackfly.groundstation.mapping.alignment.shading import Shading
from crackfly.groundstation.mapping.geometry.views import Views
from crackfly.groundstation.mapping.result.register import SkippedFrame

ADRIFT = "the frames that it was placed on are no longer in the map"


def with_added(folder: Path, placed: PlacedFrames, provenance: Provenance) -> tuple[PlacedFrames, Provenance]:
    record = read_record(folder / ADDED_NAME)
    photographs, skipped = intact(record.photographs, folder / ADDED_FOLDER)
    numbers = {file: number for number, file in enumerate(placed.files)}
    poses = [_anchored_pose(photograph, placed.views, numbers) for photograph in photographs]
    held = [(one, pose) for one, pose in zip(photographs, poses, strict=True) if pose is not None]
    adrift = [one for one, pose in zip(photographs, poses, strict=True) if pose is None]
    skipped = record.left_out + skipped + [SkippedFrame(file=one.file, reason=ADRIFT) for one in adrift]
    names = [ADDED_PREFIX + one.file for one, _ in held]
    if held:
        kept, kept_poses = zip(*held, strict=True)
        added = placed_photographs(
            list(kept), np.array(kept_poses), folder / ADDED_FOLDER, placed.views.wall_size_mm
        )
        placed = _joined(placed, added, names)
    frames = provenance.frames
    update = {
        "used": frames.used + names,
        "stitched": frames.stitched + names,
        "skipped": frames.skipped
        + [SkippedFrame(file=ADDED_PREFIX + one.file, reason=one.reason) for one in skipped],
    }
    cautions = provenance.cautions + record.cautions
    return placed, replace(provenance, frames=frames.model_copy(update=update), cautions=cautions)


def _anchored_pose(photograph: PlacedPhotograph, mapped: Views, numbers: dict[str, int]) -> Floats | None:
    """It follows the frames that it was placed on, wherever this map has put them."""
    anchors = [anchor for anchor in photograph.anchors if anchor.frame in numbers]
    if len({anchor.own_px for anchor in anchors}) < 2:
        return None
    pose = photograph.wall_from_camera_mm
    own = views_from([photograph], pose[None], mapped.wall_size_mm)
    then = own.to_wall(0, [anchor.own_px for anchor in anchors]) @ (1, 1j)
    now = np.concatenate([mapped.to_wall(numbers[one.frame], [one.frame_px]) for one in anchors]) @ (1, 1j)
    change, shift = np.linalg.lstsq(np.vander(then, 2), now)[0]
    pose = turned_on_wall(pose, np.angle(change))
    pose[:3, 3] = abs(change) * pose[:3, 3] + (shift.real, shift.imag, 0)
    return pose


def _joined(placed: PlacedFrames, added: PlacedFrames, names: list[str]) -> PlacedFrames:
    views, shading, count = placed.views, placed.shading, len(placed.files)
    flat_fields = in_parallel(lambda frame: _flat_field(added, frame, placed), range(len(names)))
    return replace(
        placed,
        files=placed.files + names,
        views=Views(
            views.camera,
            np.concatenate([views.wall_from_ray, added.views.wall_from_ray]),
            views.wall_size_mm,
            (*map(views.camera_of, range(count)), *added.views.cameras),
        ),
        shading=Shading(
            np.concatenate([np.broadcast_to(shading.flat_field, shading.exposed.shape), flat_fields]),
            np.append(shading.gains, np.ones(len(names))),
            np.concatenate([shading.exposed, added.shading.exposed]),
        ),
        key_frames=np.append(placed.keys, count + added.keys),
        sharpness=np.concatenate([placed.sharpness, added.sharpness]),
        matched=np.concatenate([placed.matched, added.matched]),
        scale_sd=np.concatenate([placed.scale_sd, added.scale_sd]),
        velocity_mm_s=np.concatenate([placed.velocity_mm_s, added.velocity_mm_s]),
        wall_from_camera_mm=np.concatenate([placed.wall_from_camera_mm, added.wall_from_camera_mm]),
    )


def _flat_field(added: PlacedFrames, frame: int, placed: PlacedFrames) -> Floats:
    """What makes a photograph as bright as the map under it, in each of its parts."""
    rows, columns = added.shading.exposed.shape[1:]
    own = cv2.resize(
        added.read(frame)[::4, ::4].astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA
    )
    places = (np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1) + 0.5) / (columns, rows)
    points_mm = added.views.to_wall(frame, (places * added.views.size_px(frame)).reshape(-1, 2)).reshape(
        places.shape
    )
    sums, counts = np.zeros((2, rows, columns))
    for other in np.intersect1d(
        placed.views.index.meeting(added.views.boxes_mm[frame]), placed.keys
    ).tolist():
        sight = placed.sight(other, points_mm)
        gain = placed.shading.gain_at(other, placed.places(other, sight.pixels))
        seen = (sight.inside_px > 0) & sight.exposed
        sums += seen * np.log(
            np.maximum(own, 1) / np.maximum(sampled(placed.read(other), sight.pixels) * gain, 1)
        )
        counts += seen
    usual = sums.sum() / max(counts.sum(), 1)
    smooth_sums, smooth_counts = (
        cv2.GaussianBlur(one, (0, 0), columns / 8) for one in (sums + 0.01 * usual, counts + 0.01)
    )
    return np.asarray(np.exp(smooth_sums / smooth_counts), np.float32)
