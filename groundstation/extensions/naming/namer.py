"""The fused-feature classifier at run time. Its network holds the backbone, the scaling and the head."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.extensions.naming.handcrafted import handcrafted
from crackfly.groundstation.extensions.naming.objects import standing_out
from crackfly.groundstation.extensions.tracking.appearance import crop_input
from crackfly.onboard.inference.levels import fit, network_input
from crackfly.onboard.inference.model import Model
from crackfly.onboard.inference.two_stage import Detector

PICTURE_SIZE = (256, 256)
OBJECT_SIZE = (32, 32)
MAX_OBJECTS = 6
WITH_DETECTOR = "+detector"  # ends the architecture's name, if a detector finds the objects

FindObjects = Callable[[Grey], Floats]


def detector_beside(namer: Path) -> Path:
    return namer.with_name("objects.onnx")


def describe(grey: Grey, find_objects: FindObjects = standing_out) -> dict[str, Floats]:
    """The network's inputs for the picture and its three mirror images, whose features it averages."""
    picture = fit(grey, PICTURE_SIZE)
    mirrored = (picture, picture[::-1], picture[:, ::-1], picture[::-1, ::-1])
    each = [_inputs(np.ascontiguousarray(view), find_objects) for view in mirrored]
    return {name: np.concatenate([inputs[name] for inputs in each]) for name in each[0]}


def _inputs(picture: Grey, find_objects: FindObjects) -> dict[str, Floats]:
    boxes = find_objects(picture)[:MAX_OBJECTS]
    objects = np.zeros((1, MAX_OBJECTS, *OBJECT_SIZE), np.float32)
    for place, box in enumerate(boxes):
        objects[0, place] = crop_input(picture, box, OBJECT_SIZE)[0, 0]
    return {
        "image": network_input(picture, PICTURE_SIZE),
        "objects": objects,
        "present": (np.arange(MAX_OBJECTS) < len(boxes)).astype(np.float32)[None],
        "handcrafted": handcrafted(picture)[None],
    }


@dataclass(frozen=True)
class Naming:
    name: str
    probability: float


class Namer(Model):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "namer")
        with_detector = self.card.architecture.endswith(WITH_DETECTOR)
        self._find_objects: FindObjects = Detector(detector_beside(path)) if with_detector else standing_out

    def __call__(self, grey: Grey) -> Naming:
        probabilities = self.run(**describe(grey, self._find_objects))[0][0]
        return Naming(self.card.classes[int(probabilities.argmax())], float(probabilities.max()))
