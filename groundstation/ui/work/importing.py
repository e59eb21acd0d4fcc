"""The Photos page's work. Each imports what it needs, so that the window need not."""

from dataclasses import dataclass
from pathlib import Path

from crackfly.base.arrays import Array
from crackfly.groundstation.ui.work.channel import Channel


@dataclass(frozen=True)
class FirstPicture:
    heading: str
    rgb: Array


def first_picture(source: Path) -> FirstPicture:
    """The one that a ruler refers to."""
    import cv2

    from crackfly.base.images import read_colour
    from crackfly.groundstation.extensions.tracking.footage import Video
    from crackfly.groundstation.importing.sources import list_photographs, video_in

    if file := video_in([source]):
        video = Video(file)
        heading, picture = f"{file.name}, the first of {len(video)} frames", next(iter(video)).picture
        assert picture is not None
    else:
        first, *others = list_photographs([source])[0]
        heading = f"{first.name}, the first of {1 + len(others)} pictures" if others else first.name
        picture = read_colour(first)
    return FirstPicture(heading, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))


def markers(channel: Channel, file: Path, side_mm: float) -> None:
    from crackfly.groundstation.importing.marker_sheet import write_markers

    write_markers(file, side_mm)


def make(
    channel: Channel,
    source: Path,
    folder: Path,
    points_px: list[tuple[float, float]],
    length_mm: float,
    camera: Path | None,
    name: str,
) -> list[str]:
    """The length is that between the points or, without any, a marker's side. Returns what to say."""
    from crackfly.groundstation.importing.job import import_photographs
    from crackfly.groundstation.importing.scale_input import MarkerScale, Ruler
    from crackfly.groundstation.importing.wording import summary, warnings

    scale = Ruler(points_px[0], points_px[1], length_mm) if points_px else MarkerScale(length_mm)
    record = import_photographs([source], folder, scale, camera=camera, name=name, progress=channel.progress)
    return [summary(record), *warnings(record)]


def add(channel: Channel, source: Path, inspection: Path, camera: Path | None) -> list[str]:
    from crackfly.groundstation.actions import open_review
    from crackfly.groundstation.importing.adding import add_photographs
    from crackfly.groundstation.importing.wording import summary, warnings

    saved = open_review(inspection, channel.progress).crack_map
    record = add_photographs([source], saved, camera=camera, progress=channel.progress)
    return [summary(record), *warnings(record)]
