"""`detections.jsonl`: the boxes that the two stages drew on each frame during the flight."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from crackfly.base.files import read_bytes

MAX_BYTES = 200_000_000

LoggedBox = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # x0, y0, x1, y1, score


class _Line(BaseModel):
    file: str
    boxes: list[LoggedBox]


def read_boxes(folder: Path) -> dict[str, list[LoggedBox]]:
    """By file. The log is optional, and a frame whose line is torn is simply left out."""
    path, boxes = folder / "detections.jsonl", {}
    for text in read_bytes(path, MAX_BYTES).splitlines() if path.exists() else ():
        with suppress(ValidationError):
            line = _Line.model_validate_json(text)
            boxes[line.file] = line.boxes
    return boxes
