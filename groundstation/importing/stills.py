"""The user's photographs, read for alignment. The originals are only ever read."""

import filecmp
import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base

from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import as_grey, levels_of, open_image, read_grey
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.importing.lens_guesses import guess_lens
from crackfly.groundstation.importing.sources import list_photographs, plain_name
from crackfly.groundstation.inspection.folder import MAX_FRAME_PIXELS, MIN_FRAME_SIDE_PX
from crackfly.groundstation.mapping.alignment.from_images.markers import find_markers
from crackfly.groundstation.mapping.alignment.from_images.pictures import (
    MarkerSighting,
    WorkingPicture,
    resized,
    resized_pixels,
    shrink_for,
)

SMALL_MARKER_PX = 36  # in working pixels: a smaller one is read again at full size
_FULL_SEARCH_PX = 4200


@dataclass(frozen=True)
class Original:
    path: Path
    taken: str | None = None


@dataclass
class Intake:
    """What was given, by the name that each picture has in the inspection."""

    pictures: list[WorkingPicture] = field(default_factory=list)
    originals: dict[str, Original] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason
    cautions: list[str] = field(default_factory=list)
    first: str = ""  # the name of the first picture, even if it is left out


def read_stills(
    sources: Sequence[Path], camera: Camera | None, progress: Progress, earlier: Sequence[Path] = ()
) -> Intake:
    files, unread = list_photographs(sources)
    names = _unique_names([*files, *unread], earlier)
    intake = Intake(left_out={names[file]: why for file, why in unread.items()}, first=names[files[0]])

    def read(file: Path) -> tuple[WorkingPicture, Original] | str:
        if copy := next(
            (copy for copy in earlier if file.is_file() and filecmp.cmp(copy, file, False)), None
        ):
            return f"it was added before, as {copy.name}"
        try:
            return _read(file, names[file], camera)
        except CrackflyError as error:
            return str(error).replace(str(file), "it").rstrip(".")

    seen: dict[bytes, str] = {}
    for file, result in zip(files, in_parallel(read, files, "Reading photographs", progress), strict=True):
        name = names[file]
        if isinstance(result, str):
            intake.left_out[name] = result
        elif (twin := seen.setdefault(hashlib.sha1(result[0].levels[2].tobytes()).digest(), name)) != name:
            intake.left_out[name] = f"it is the same picture as {twin}"
        else:
            intake.pictures.append(result[0])
            intake.originals[name] = result[1]
    return intake


def look_closer_for_markers(intake: Intake, progress: Progress) -> None:
    """At full size: in pictures with a small marker, or in all if none was found."""
    none = not any(picture.markers for picture in intake.pictures)

    def closer(picture: WorkingPicture) -> WorkingPicture:
        sides = [np.linalg.norm(marker.corners[1] - marker.corners[0]) for marker in picture.markers]
        if picture.shrink == 1 or not (none or min(sides, default=np.inf) < SMALL_MARKER_PX):
            return picture
        grey = read_grey(intake.originals[picture.name].path)
        factor = min(1.0, _FULL_SEARCH_PX / max(grey.shape))
        markers = [
            MarkerSighting(marker.number, resized_pixels(marker.corners, 1 / (factor * picture.shrink)))
            for marker in find_markers(resized(grey, factor))
        ]
        return replace(picture, markers=markers) if len(markers) >= len(picture.markers) else picture

    intake.pictures = in_parallel(closer, intake.pictures, "Finding markers", progress)


def fault_of(grey: Grey) -> str:
    darkest, brightest = np.percentile(grey[::8, ::8], (1, 99))
    if brightest < 12:
        return "it is black"
    if darkest > 250:
        return "it is washed out"
    return "" if cv2.minMaxLoc(grey)[0] < cv2.minMaxLoc(grey)[1] else "it is one flat colour"


def check_size(path: Path, size_px: tuple[int, int]) -> None:
    if (
        size_px[0] * size_px[1] > MAX_FRAME_PIXELS
        or min(size_px) < MIN_FRAME_SIDE_PX
        or max(size_px) > 16_384
    ):
        raise CrackflyError(
            f"{path} has {size_px[0]} × {size_px[1]} pixels. The limits are {MIN_FRAME_SIDE_PX} to "
            f"16,384 px a side, and {MAX_FRAME_PIXELS / 1e6:g} million pixels."
        )


def _read(path: Path, name: str, camera: Camera | None) -> tuple[WorkingPicture, Original]:
    with open_image(path) as image:
        check_size(path, image.size)
        if image.format == "TIFF":
            image.load()  # it gives its size as if upright already, and its pixels once loaded
        stored_px, exif, shrink = image.size, image.getexif(), shrink_for(image.size)
        sideways = exif.get(Base.Orientation) in (5, 6, 7, 8)
        lens = guess_lens((stored_px[1], stored_px[0]) if sideways else stored_px, exif, camera)
        taken = _taken(exif)
        # JPEG pads odd sizes on the right and below, and turning would bring that to the front.
        if exif.get(Base.Orientation, 1) == 1 or not (stored_px[0] % 8 or stored_px[1] % 8):
            image.draft("L", (int(stored_px[0] / shrink), int(stored_px[1] / shrink)))
        drafted = round(stored_px[0] / image.width)
        ImageOps.exif_transpose(image, in_place=True)
        grey = resized(as_grey(levels_of(image)), drafted / shrink)
    if fault := fault_of(grey):
        raise CrackflyError(fault)
    picture = WorkingPicture(name, grey, shrink, lens, find_markers(grey))
    picture.levels  # noqa: B018  (made here, on all cores)
    return picture, Original(path, taken)


def _taken(exif: Image.Exif) -> str | None:
    text = exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal) or exif.get(Base.DateTime)
    try:
        return datetime.strptime(str(text).strip("\0 "), "%Y:%m:%d %H:%M:%S").isoformat()
    except ValueError:
        return None


def _unique_names(files: Sequence[Path], earlier: Sequence[Path]) -> dict[Path, str]:
    """Two cameras may both have an IMG_0001.JPG."""
    used, names = {copy.name.casefold() for copy in earlier}, {}
    for file in files:
        plain = Path(plain_name(file) or "picture")
        options = itertools.chain(
            [plain.name], (f"{plain.stem}-{n}{plain.suffix}" for n in itertools.count(2))
        )
        names[file] = next(name for name in options if name.casefold() not in used)
        used.add(names[file].casefold())
    return names
