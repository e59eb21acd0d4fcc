"""`review.json`: the user's edits, in order.

An edit names its crack by places along it, never by id, since a new map may number its cracks otherwise.
Its ties say where those places are in the frames, since a new map may also lie otherwise on the wall.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.groundstation.mapping.result.register import PointMm

FILE_NAME = "review.json"
MAX_BYTES = 50_000_000
MAX_POINTS = 20_000
MAX_NOTE = 20_000

Anchor = Annotated[list[PointMm], Field(min_length=1)]
Judgement = Literal["unreviewed", "accepted", "rejected"]


class Ties(BaseModel):
    placement: int  # a checksum of where the map had the frames
    pixels: list[tuple[float, float, str, float, float]]  # u and v then, and a frame's name, column and row


class Signed(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)  # most maps have no review yet

    by: str | None = None
    at: str | None = None
    ties: Ties | None = None


class Annotate(Signed):
    """Sets those of the crack's fields that are given."""

    action: Literal["annotate"] = "annotate"
    crack: Anchor
    seen_width_mm: float | None = None  # of the crack that the user saw
    review: Judgement | None = None
    note: str | None = None
    kind: str | None = None
    severity: str | None = None  # empty to go by width again
    number: int | None = None  # only within `Inherit`


class Merge(Signed):
    action: Literal["merge"] = "merge"
    cracks: Annotated[list[Anchor], Field(min_length=2)]


class Split(Signed):
    action: Literal["split"] = "split"
    crack: Anchor
    at_mm: PointMm


class Draw(Signed):
    action: Literal["draw"] = "draw"
    path_mm: Annotated[list[PointMm], Field(min_length=2)]


class Gauge(Signed):
    """Replaces any reading at that place. Without a width, it only takes that away."""

    action: Literal["gauge"] = "gauge"
    crack: Anchor
    at_mm: PointMm
    width_mm: float | None = Field(default=None, gt=0, le=500)


class MarkArea(Signed):
    action: Literal["mark"] = "mark"
    id: int
    outline_mm: Annotated[list[PointMm], Field(min_length=3, max_length=MAX_POINTS)]
    name: str = Field(min_length=1, max_length=60)
    not_wall: bool  # or else it is a defect of the wall
    note: str = Field(default="", max_length=MAX_NOTE)


class RemoveArea(Signed):
    action: Literal["unmark"] = "unmark"
    id: int


class Inherit(Signed):
    """Numbers, notes, verdicts and areas from the visit before."""

    action: Literal["inherit"] = "inherit"
    entries: list[Annotate]
    areas: list[MarkArea] = []


Edit = Annotate | Merge | Split | Draw | Gauge | MarkArea | RemoveArea | Inherit


class _ReviewFile(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1, 2] = 2  # 1 has only the first four actions, and neither ties nor signatures
    edits: list[Annotated[Edit, Field(discriminator="action")]]


def stored_review(inspection: Path) -> bytes | None:
    path = inspection / FILE_NAME
    return read_bytes(path, MAX_BYTES) if path.exists() else None


def decode_edits(content: bytes | None, inspection: Path) -> list[Edit]:
    try:
        return [] if content is None else _ReviewFile.model_validate_json(content).edits
    except ValidationError as error:
        raise CrackflyError(
            f"{inspection / FILE_NAME} is damaged or from a later version ({error.errors()[0]['msg']}). "
            "Mend it, or move it away to go on without the review."
        ) from error


def encode_edits(edits: list[Edit]) -> bytes:
    return _ReviewFile(edits=edits).model_dump_json(exclude_none=True).encode()
