"""Running the models on photographs."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from crackfly.api.paths import File, optional_path
from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.onboard.inference.two_stage import Detection


def detect(
    images: File | Iterable[File | Grey], *, classifier: File | None = None, detector: File | None = None
) -> list[Detection]:
    """Both stages on files, folders or grey arrays, in order."""
    stages = PhotographDetector(optional_path(classifier), optional_path(detector))
    detections = []
    for image in [images] if isinstance(images, str | PathLike) else images:
        if isinstance(image, str | PathLike):
            detections += [stages(read_grey(file)) for file in find_images([Path(image)])]
        elif image.ndim == 2 and image.dtype == "uint8" and image.size:
            detections.append(stages(image))
        else:
            raise CrackflyError("Give arrays in a list, each of them grey: rows by columns of uint8.")
    return detections
