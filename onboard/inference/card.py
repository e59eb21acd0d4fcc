"""What a model file says about itself, in its ONNX metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from crackfly.base.errors import CrackflyError

FORMAT = 1
METADATA_KEY = "crackfly"
TASKS = ("classifier", "detector", "segmenter", "embedder", "namer", "widths")

Anchors = tuple[tuple[tuple[float, float], ...], ...]  # level, anchor, (width, height) in input pixels


@dataclass(frozen=True)
class ModelCard:
    task: str
    architecture: str
    classes: tuple[str, ...] = ("crack",)  # without the background, which has no output
    input_size: tuple[int, int] = (324, 244)  # width, height; a segmenter takes any size
    threshold: float = 0.5
    width: float | None = None  # share of the published network's channels; None is our own layout
    strides: tuple[int, ...] = ()
    anchors: Anchors = ()
    # A box yields to a better one of its class above this intersection over union,
    max_overlap: float = 0.4
    # or above this intersection over the smaller box's area.
    max_contained: float = 0.8
    max_boxes: int = 16

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format": FORMAT, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: Path, task: str | None = None) -> "ModelCard":
        if is_from_ultralytics(metadata):
            raise CrackflyError(
                f"{source} was exported by Ultralytics. Such a model runs only on the ground, as --detector."
            )
        try:
            values = json.loads(metadata[METADATA_KEY])
            if values.pop("format") != FORMAT:
                raise CrackflyError(f"{source} is in a newer model format. Upgrade crackfly.")
            card = cls(**{key: _frozen(value) for key, value in values.items()})
            card._check()
        except (KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise CrackflyError(f"{source} is not a crackfly model. Make one with: crackfly train") from error
        if task is not None and card.task != task:
            raise CrackflyError(f"{source} is a {card.task}, but a {task} is needed here.")
        return card

    def _check(self) -> None:
        width, height = self.input_size
        sides = [side for level in self.anchors for anchor in level for side in anchor]
        sound = (
            self.task in TASKS
            and isinstance(self.classes, tuple)
            and {type(name) for name in self.classes} == {str}
            and 0 < self.threshold < 1
            and min(width, height, self.max_boxes, self.max_overlap, self.max_contained, *sides) > 0
            and len(self.strides) == len(self.anchors)
            and (self.task == "detector") == bool(sides)
        )
        if not sound:
            raise ValueError(self)


def is_from_ultralytics(metadata: Mapping[str, str]) -> bool:
    return METADATA_KEY not in metadata and "names" in metadata


def _frozen(value: Any) -> Any:
    return tuple(_frozen(item) for item in value) if isinstance(value, list) else value
