"""`photographs.json`: where each photograph lies, as `import` solved it, and what was left out."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically
from crackfly.groundstation.mapping.result.register import Area, PointMm, Quality, SkippedFrame

IMPORTED_NAME = "photographs.json"  # of an inspection that was made from photographs
ADDED_NAME, ADDED_FOLDER = "added-photographs.json", "photographs"  # of those added to one later
ADDED_PREFIX = f"../{ADDED_FOLDER}/"  # which makes their names relative to frames/, as all others are
MAX_BYTES = 100_000_000

_Row = tuple[float, float, float, float]
_FileName = Annotated[str, Field(pattern=r"^[^/\\]+$")]


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class FlightAnchor(_Stored):
    """One place, in an added photograph and in a frame. The map may move, and the two move together."""

    own_px: tuple[float, float]
    frame: str
    frame_px: tuple[float, float]


class PlacedPhotograph(_Stored):
    file: _FileName
    size_bytes: int = 0
    taken: str | None = None
    camera: dict[str, Any]  # as in camera.yaml
    pose: tuple[_Row, _Row, _Row]  # wall_from_camera, in millimetres
    scale_sd: float = Field(ge=0)
    hidden: list[list[tuple[float, float]]] = []  # outlines of what is not the wall, from 0 to 1 across it
    anchors: list[FlightAnchor] = []

    @property
    def wall_from_camera_mm(self) -> Floats:
        return np.array([*self.pose, (0, 0, 0, 1)], float)


class PhotographRecord(_Stored):
    format: Literal[1] = 1
    taken: str | None = None  # the earliest
    simulated: bool = False
    scale: str
    wall_size_mm: PointMm
    quality: Quality
    photographs: list[PlacedPhotograph] = Field(min_length=1)
    left_out: list[SkippedFrame] = []
    not_wall: list[Area] = []
    cautions: list[str] = []


def read_record(path: Path) -> PhotographRecord:
    try:
        return PhotographRecord.model_validate_json(read_bytes(path, MAX_BYTES))
    except ValidationError as error:
        raise CrackflyError(
            f"{path} is damaged or from a later version. Run `crackfly import` on the photographs again."
        ) from error


def write_record(path: Path, record: PhotographRecord) -> None:
    write_atomically(path, record.model_dump_json())
