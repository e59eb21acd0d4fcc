"""`review.json`: the user's edits, in order.

An edit names its crack by places along it, never by id, since a new map may number its cracks otherwise.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically
from crackfly.groundstation.mapping.result.register import PointMm

FILE_NAME = "review.json"
MAX_BYTES = 50_000_000

Anchor = Annotated[list[PointMm], Field(min_length=1)]


class Annotate(BaseModel):
    """Sets those of the crack's fields that are given."""

    action: Literal["annotate"] = "annotate"
    crack: Anchor
    review: Literal["unreviewed", "accepted", "rejected"] | None = None
    note: str | None = None
    kind: str | None = None


class Merge(BaseModel):
    action: Literal["merge"] = "merge"
    cracks: Annotated[list[Anchor], Field(min_length=2)]


class Split(BaseModel):
    action: Literal["split"] = "split"
    crack: Anchor
    at_mm: PointMm


class Draw(BaseModel):
    action: Literal["draw"] = "draw"
    path_mm: Annotated[list[PointMm], Field(min_length=2)]


Edit = Annotate | Merge | Split | Draw


class _ReviewFile(BaseModel):
    format: Literal[1] = 1
    edits: list[Annotated[Edit, Field(discriminator="action")]]


def read_edits(inspection: Path) -> list[Edit]:
    path = inspection / FILE_NAME
    if not path.exists():
        return []
    try:
        return _ReviewFile.model_validate_json(read_bytes(path, MAX_BYTES)).edits
    except ValidationError as error:
        raise CrackflyError(
            f"{path} is damaged or from a later version ({error.errors()[0]['msg']}). "
            "Mend it, or move it away to go on without the review."
        ) from error


def write_edits(inspection: Path, edits: list[Edit]) -> None:
    write_atomically(inspection / FILE_NAME, _ReviewFile(edits=edits).model_dump_json(exclude_none=True))
