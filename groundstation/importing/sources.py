"""What the user's paths hold: photographs, or a video."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.images import SUFFIXES, VIDEO_SUFFIXES, list_images

MAX_PICTURES = 1500


def list_photographs(sources: Sequence[Path]) -> tuple[list[Path], dict[Path, str]]:
    """In order, and what is left out with the reason. Inspections hold only copies and maps."""
    images, left_out = list_images(sources)
    inspections = [
        found.parent for source in sources if source.is_dir() for found in source.rglob("poses.csv")
    ]
    given = set(sources)
    for image in images:
        if is_video(image):
            left_out[image] = "it is a video, which must be imported by itself"
        elif image not in given and any(image.is_relative_to(folder) for folder in inspections):
            left_out[image] = "it lies in an inspection, and is a copy or a map"
    photographs = [image for image in dict.fromkeys(images) if image not in left_out]
    if not photographs:
        example = next((f" {file.name}: {why}." for file, why in left_out.items()), "")
        raise CrackflyError(f"No photograph was given.{example}")
    if len(photographs) > MAX_PICTURES:
        raise CrackflyError(
            f"There are more than the limit of {MAX_PICTURES:,} photographs. Import them in parts."
        )
    return photographs, left_out


def video_in(sources: Sequence[Path]) -> Path | None:
    """The one video that was given, by name or as all that a folder holds."""
    if len(sources) != 1:
        return None
    files = list(sources[0].iterdir()) if sources[0].is_dir() else sources
    videos = [file for file in files if is_video(file) and not file.name.startswith("._")]
    others = [file for file in files if file.is_dir() or file.suffix.lower() in SUFFIXES]
    return videos[0] if len(videos) == 1 and not others else None


def is_video(path: Path) -> bool:
    return (
        path.suffix.lower() in VIDEO_SUFFIXES | {".ts", ".m2ts", ".flv", ".ogv", ".h264", ".mjpeg"}
        and path.is_file()
    )


def plain_name(path: Path) -> str:
    """One that every file system and poses.csv can hold."""
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", os.fsencode(path.name).decode(errors="replace")).strip(". ")
