"""EXIF's orientation: how a picture's stored pixels are turned, and mirrored, to show it upright."""

from pathlib import Path

import numpy as np
from PIL.ExifTags import Base

from crackfly.base.arrays import Array
from crackfly.base.images import open_image

# Whether the stored pixels are first mirrored left to right, and their quarter turns anticlockwise.
_STEPS = {1: (0, 0), 2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def orientation_of(path: Path) -> int:
    """From 1 to 8; 1 is stored upright. The HEIC decoder turns the pixels itself, and notes how."""
    with open_image(path) as image:
        tag = image.info.get("original_orientation") or image.getexif().get(Base.Orientation)
    return int(tag) if tag in _STEPS else 1


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height as the picture is shown."""
    with open_image(path) as image:
        sideways = image.getexif().get(Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size


def turned_as(pixels: Array, orientation: int, wanted: int) -> Array:
    """Pixels that are shown with one orientation, as they would be shown with another."""
    (mirrored, turns), (wanted_mirrored, wanted_turns) = _STEPS[orientation], _STEPS[wanted]
    unturned = np.rot90(pixels, -turns)
    return np.ascontiguousarray(
        np.rot90(unturned[:, :: 1 if mirrored == wanted_mirrored else -1], wanted_turns)
    )
