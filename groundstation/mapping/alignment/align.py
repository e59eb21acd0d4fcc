"""The one way into alignment. Nothing after it knows who held the camera."""

from pathlib import Path

from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.alignment.from_images.placing import align_from_images
from crackfly.groundstation.mapping.alignment.from_images.record import ADDED_NAME, IMPORTED_NAME
from crackfly.groundstation.mapping.alignment.from_poses import align_from_poses
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames, Provenance


def align(folder: Path, progress: Progress) -> tuple[PlacedFrames, Provenance]:
    aligned = (align_from_images if (folder / IMPORTED_NAME).exists() else align_from_poses)(folder, progress)
    if not (folder / ADDED_NAME).exists():
        return aligned
    from crackfly.groundstation.mapping.alignment.from_images.added import with_added

    return with_added(folder, *aligned)
