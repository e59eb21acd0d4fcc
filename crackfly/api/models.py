"""Running the models on photographs."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from crackfly.api.paths import File, optional_path
from crackfly.base.arrays import Grey, Mask
from crackfly.base.errors import CrackflyError
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import Detection

Images = File | Iterable[File | Grey]


def detect(
    images: Images, *, classifier: File | None = None, detector: File | None = None, gate: bool = True
) -> list[Detection]:
    """Both stages on files, folders or grey arrays, in order."""
    stages = PhotographDetector(optional_path(classifier), optional_path(detector), gate)
    return [stages(grey) for grey in each_grey(images)]


def masks(images: Images, *, segmenter: File | None = None) -> list[Mask]:
    """Each image's crack pixels, as booleans at its own size."""
    segment = Segmenter(optional_path(segmenter))
    return [segment.mask(grey) for grey in each_grey(images)]


def each_grey(images: Images) -> Iterator[Grey]:
    for image in [images] if isinstance(images, str | PathLike) else images:
        if isinstance(image, str | PathLike):
            yield from map(read_grey, find_images([Path(image)]))
        elif image.ndim == 2 and image.dtype == "uint8" and image.size:
            yield image
        else:
            raise CrackflyError("Give arrays in a list, each of them grey: rows by columns of uint8.")
