"""Finding, reading and writing images."""

import io
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from crackfly.base.arrays import Array, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000

# `read_grey` applies our own, lower limit and words the refusal.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's images in natural order (2 before 10), without stray files."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            inside = [
                file for file in path.rglob("*") if _is_image(file.relative_to(path)) and file.is_file()
            ]
            if not inside:
                raise CrackflyError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))}).")
            found += sorted(inside, key=_natural_order)
        elif path.exists():
            found.append(path)
        else:
            raise CrackflyError(f"{path} does not exist. Check the path.")
    return found


def read_grey(path: Path) -> Grey:
    """Any common image as upright 8-bit grey."""
    pixels = read_levels(path)
    return (
        pixels if pixels.dtype == np.uint8 else to_eight_bits(pixels, white_level(float(np.nanmax(pixels))))
    )


def read_levels(path: Path) -> Array:
    """Upright and grey, at the depth that the file has."""
    too_large = f"{path} has more than the limit of {MAX_PIXELS / 1e6:g} million pixels."
    try:
        image = Image.open(io.BytesIO(read_bytes(path, MAX_BYTES)))
        if image.width * image.height > MAX_PIXELS:
            raise CrackflyError(too_large)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return np.asarray(image)
        return np.array(image if image.mode == "L" else image.convert("L"))
    except Image.DecompressionBombError as error:
        raise CrackflyError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise CrackflyError(f"{path} is not an image, or is damaged or cut short.") from error


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    """Colour images are in OpenCV's order: blue, green, red."""
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: Array) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise CrackflyError(f"Cannot tell an image format from {path}. End its name in .png or .jpg.")
    write_atomically(path, encode_image(image, path.suffix.lower()))


def white_level(peak: float) -> float:
    """Sensors store 8 to 16 bits in 16-bit files, so the depth is read off the brightest value."""
    return (
        1.0 if peak <= 1 else next((2**bits - 1 for bits in (8, 10, 12) if peak < 2**bits), max(65535, peak))
    )


def to_eight_bits(pixels: Array, white: float) -> Grey:
    return cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / white)


def _is_image(relative: Path) -> bool:
    return relative.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in relative.parts)


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
