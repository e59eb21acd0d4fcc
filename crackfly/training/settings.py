"""What a user can choose about a training run."""

from dataclasses import dataclass
from pathlib import Path

from crackfly.base.errors import CrackflyError

_TASKS = ("classifier", "detector", "segmenter")
_RANGES = {
    "width": (0.01, 2),
    "size_px": (64, 1280),
    "steps": (1, 10**9),
    "minutes": (0.01, 10**6),
    "batch_size": (2, 1024),
    "learning_rate": (1e-7, 10),
    "mosaic": (0, 1),
    "label_smoothing": (0, 0.5),
    "seed": (0, 2**32),
}


@dataclass(frozen=True)
class TrainingSettings:
    task: str
    architecture: str | None = None  # None is the shipped one
    width: float | None = None  # share of the published network's channels
    size_px: int | None = None  # the side of a detector's input, off the deck
    weights: Path | None = None  # None starts from the shipped weights, if the architecture is theirs
    from_scratch: bool = False
    steps: int = 1000
    minutes: float | None = None  # if given, the budget in place of the steps
    batch_size: int = 16
    learning_rate: float | None = None
    mosaic: float = 0.0  # share of batches
    label_smoothing: float = 0.0
    seed: int = 0
    group_by: str | None = None
    background: str | None = None

    def __post_init__(self) -> None:
        if self.task not in _TASKS:
            raise CrackflyError(f"There is no task '{self.task}'. Choose from: {', '.join(_TASKS)}.")
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise CrackflyError(f"{name} must be between {least:g} and {most:g}.")
