"""What a user can choose about a training run."""

from dataclasses import dataclass
from pathlib import Path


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
