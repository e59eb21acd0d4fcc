"""Finding, reading and writing images."""

import io
import logging
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pi_heif
from PIL import Image, ImageOps

from crackfly.base.arrays import Array, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically

WRITTEN_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
_PHONE_SUFFIXES = {".heic", ".heif", ".hif", ".avif", ".mpo"}
SUFFIXES = WRITTEN_SUFFIXES | _PHONE_SUFFIXES | {".jfif", ".jpe", ".jp2", ".j2k", ".gif", ".pnm", ".tga"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"}
# Most raw files are TIFF inside, and Pillow would read their thumbnail.
_RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".raw"}
_UNREAD_SUFFIXES = _RAW_SUFFIXES | {".srw", ".gpr", ".jxl", ".jxr", ".exr", ".hdr", ".psd"}
MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# `open_image` applies our own, lower limit and words the refusal.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class ImageListing(NamedTuple):
    images: list[Path]
    left_out: dict[Path, str]  # every other file that holds a picture, and why it is not read


def list_images(paths: Iterable[Path]) -> ImageListing:
    """Files as given, and each folder's images in natural order (2 before 10)."""
    listing = ImageListing([], {})
    for path in paths:
        if path.is_dir():
            inside = _list_folder(path)
            if not inside.images:
                first = next((f" {file.name}: {why}." for file, why in inside.left_out.items()), "")
                raise CrackflyError(f"{path} holds no images that can be read, such as JPEG or PNG.{first}")
            listing.images.extend(inside.images)
            listing.left_out.update(inside.left_out)
        elif path.exists():
            listing.images.append(path)
        else:
            raise CrackflyError(f"{path} does not exist. Check the path.")
    return listing


def find_images(paths: Iterable[Path]) -> list[Path]:
    """For callers that keep no list of skipped files: what is left out is logged as a warning."""
    images, left_out = list_images(paths)
    for file, reason in left_out.items():
        logging.getLogger("crackfly").warning("Skipped %s: %s.", file, reason)
    return images


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """As stored, with its EXIF data. Pixels are decoded on first use, so use them inside the block."""
    too_large = f"{path} has more than the limit of {MAX_PIXELS / 1e6:g} million pixels."
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise CrackflyError(f"{path} {_unread_format(path)}.")
    try:
        image = Image.open(io.BytesIO(read_bytes(path, MAX_BYTES)))
        if image.width * image.height > MAX_PIXELS:
            raise CrackflyError(too_large)
        yield image
    except Image.DecompressionBombError as error:
        raise CrackflyError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise CrackflyError(f"{path} is not an image, or is damaged or cut short.") from error


def read_grey(path: Path) -> Grey:
    """Any common image as upright 8-bit grey."""
    return as_grey(read_levels(path))


def read_levels(path: Path) -> Array:
    """Upright and grey, at the depth that the file has."""
    with open_image(path) as image:
        image.draft("L", None)  # a JPEG's colours then need no decoding
        ImageOps.exif_transpose(image, in_place=True)
        return levels_of(image)


def read_colour(path: Path) -> Array:
    """Upright, as 8-bit blue, green and red. A grey image gives three equal channels."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return cv2.cvtColor(as_grey(levels_of(image)), cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)


def levels_of(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    return np.array(image if image.mode == "L" else image.convert("L"))


def as_grey(levels: Array) -> Grey:
    return (
        levels if levels.dtype == np.uint8 else to_eight_bits(levels, white_level(float(np.nanmax(levels))))
    )


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    """Colour images are in OpenCV's order: blue, green, red."""
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: Array) -> None:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise CrackflyError(f"Cannot tell an image format from {path}. End its name in .png or .jpg.")
    write_atomically(path, encode_image(image, path.suffix.lower()))


def white_level(peak: float) -> float:
    """Sensors store 8 to 16 bits in 16-bit files, so the depth is read off the brightest value."""
    return (
        1.0 if peak <= 1 else next((2**bits - 1 for bits in (8, 10, 12) if peak < 2**bits), max(65535, peak))
    )


def to_eight_bits(pixels: Array, white: float) -> Grey:
    return cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / white)


def _list_folder(folder: Path) -> ImageListing:
    listing = ImageListing([], {})
    for file in sorted(walk_files(folder), key=_natural_order):
        suffix = file.suffix.lower()
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.name.startswith("._"):  # macOS keeps a file's attributes under its name, so prefixed
            continue
        if hidden:
            if suffix in SUFFIXES:
                listing.left_out[file] = "it is hidden, or lies in a hidden folder"
        elif suffix in SUFFIXES and file.is_file():
            listing.images.append(file)
        elif suffix in SUFFIXES:
            listing.left_out[file] = "it links to no file"
        elif suffix in _UNREAD_SUFFIXES:
            listing.left_out[file] = f"it {_unread_format(file)}"
        elif suffix in VIDEO_SUFFIXES:
            listing.left_out[file] = "it is a video"
        elif kind := _format_inside(file):
            listing.left_out[file] = (
                f"it holds a {kind} image under another ending; name it by itself to read it"
            )
    return listing


def walk_files(folder: Path) -> Iterator[Path]:
    """Follows links to folders, but enters no folder twice."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders.sort()
        if (real := Path(parent).resolve()) in entered:
            folders.clear()
        else:
            entered.add(real)
            yield from (Path(parent, name) for name in names)


def _format_inside(file: Path) -> str | None:
    if not file.is_file():
        return None
    try:
        with Image.open(file) as image:
            return image.format
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _unread_format(path: Path) -> str:
    return f"is a {path.suffix[1:].upper()} file, which crackfly cannot read; export it as JPEG, PNG or TIFF"


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
