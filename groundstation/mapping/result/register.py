"""`map/cracks.json`: the cracks of one wall, and how far the map can be believed.

Places are millimetres on the wall: u to the right of its lower left corner, v up.
"""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically

MAX_BYTES = 500_000_000

PointMm = tuple[float, float]
BoxMm = tuple[float, float, float, float]  # u0, v0, u1, v1
Interval = tuple[float, float]  # low and high, at 95%
_WIDTH_KEYS = ("width_mean_mm", "width_max_mm")


class Chip(BaseModel):
    """A short, wide place on a crack, such as a spall or a tie hole. It is left out of the widths."""

    at_mm: PointMm
    width_mm: float
    length_mm: float


class GaugeReading(BaseModel):
    """An inspector's own measure of a crack at one place."""

    at_mm: PointMm
    width_mm: float
    ours_mm: float | None = None  # what the map said there before the reading was known


class Crack(BaseModel):
    """One connected crack with its branches."""

    id: int
    paths: list[list[tuple[float, float, float]]]  # u, v and width along each branch
    length_mm: float
    width_mean_mm: float
    width_max_mm: float
    width_uncertainty_mm: float  # half of the 95% interval of the mean width
    width_interval_mm: Interval  # that interval, which may be lopsided
    width_max_interval_mm: Interval
    width_repeatability_mm: float  # the part of it that differs between two flights of one crack
    below_resolution: bool
    mm_per_px: float = 0.0  # of the frames in which it was measured
    box_mm: BoxMm
    widest_at_mm: PointMm
    direction_deg: float  # 0 is horizontal and 90 vertical, anticlockwise
    area_mm2: float
    frames: list[str]  # best view first
    severity: str = ""
    kind: str = "crack"
    review: Literal["unreviewed", "accepted", "rejected"] = "unreviewed"
    note: str = ""
    doubt: str = ""  # why it may be no crack at all, if it needs a look
    chips: list[Chip] = []
    gauge_readings: list[GaugeReading] = []
    crazed_area_mm2: float | None = None  # of wall, for a mesh of cracks
    drawn: bool = False  # by the inspector, where the map had found nothing
    severity_by_width: str | None = None  # given only where the inspector chose another `severity`

    @model_validator(mode="before")
    @classmethod
    def _intervals_from_uncertainty(cls, values: Any) -> Any:
        """Release 0.1 stored only the half-width."""
        if not isinstance(values, dict) or "width_interval_mm" in values:
            return values
        try:
            half = values["width_uncertainty_mm"]
            mean, greatest = ((max(values[key] - half, 0), values[key] + half) for key in _WIDTH_KEYS)
        except (KeyError, TypeError):
            return values
        return values | {"width_interval_mm": mean, "width_max_interval_mm": greatest}


class RejectedLine(BaseModel):
    """A dark line that was judged not to be a crack, kept for the user to review."""

    paths: list[list[PointMm]]
    reason: str
    kind: str = "line"  # such as "joint", "edge" or "faint line"
    length_mm: float | None = None
    width_mm: float | None = None


class Area(BaseModel):
    """A named part of the wall."""

    name: str
    outline_mm: list[PointMm]
    id: int | None = None  # of one that the inspector marked
    note: str = ""


class Defect(Area):
    """What the inspector outlined. Its name says what it is, such as spalling."""

    area_mm2: float


class ReviewEntry(BaseModel):
    """Who changed what, and when. Release 0.1 kept neither who nor when."""

    what: str
    by: str = ""
    at: str = ""  # ISO 8601


class Unseen(BaseModel):
    cause: str
    share: float  # of the wall


class SkippedFrame(BaseModel):
    file: str
    reason: str


class Frames(BaseModel):
    used: list[str]
    skipped: list[SkippedFrame]
    stitched: list[str] = []  # the key frames; the other used ones show the same wall again
    placed_by_pose: list[str] = []  # too little texture to be matched with a neighbour


class Quality(BaseModel):
    standoff_mm: float  # median, lens to wall
    neighbour_error_mm: float | None = None  # how well overlapping frames agree
    position_uncertainty_mm: float  # 95%
    scale_uncertainty: float  # 95%, as a share of any length
    wall_offset_mm: float = 0.0  # how much further from the vehicle the wall is than `wall.yaml` says
    frame_delay_s: float = 0.0
    response: str = ""  # how grey levels were taken to stand for light, and why


class Register(BaseModel):
    format: Literal[1] = 1
    units: Literal["mm"] = "mm"
    axes: str = "u to the right of the wall's lower left corner, v up"
    wall_name: str = ""
    simulated: bool = False  # the frames are the simulator's, and show no real wall
    notice: str = ""  # which this then says in words
    wall_size_mm: PointMm
    # Of every layer in `map/`, whose lower left corner is the wall's and whose first row is the top.
    mm_per_px: float
    frame_mm_per_px: float = 0.0  # of a usual frame; 0 in maps of release 0.1, whose layers have it
    severity_scheme: str = ""
    coverage: float
    unseen: list[Unseen] = []  # the largest first
    narrowest_crack_mm: float | None = None  # that would have shown on most of the wall that was seen
    not_wall: list[Area] = []  # free of cracks, and outside `coverage`
    cautions: list[str] = []  # limits that affect this wall, each a sentence for its report
    quality: Quality
    frames: Frames
    cracks: list[Crack]
    rejected_lines: list[RejectedLine] = []
    rejected_cracks: list[Crack] = []  # found by the map, and rejected in the user's review
    unmatched_reviews: list[str] = []  # review entries whose crack this map does not hold
    defects: list[Defect] = []
    review_log: list[ReviewEntry] = []


def read_register(path: Path) -> Register:
    try:
        return Register.model_validate(json.loads(read_bytes(path, MAX_BYTES), object_hook=_crack_if_one))
    except (ValueError, RecursionError) as error:
        raise CrackflyError(
            f"{path} is damaged or from a later version. Run `crackfly map` again."
        ) from error


def write_register(path: Path, register: Register) -> None:
    write_atomically(path, register.model_dump_json())


def _crack_if_one(values: dict[str, Any]) -> Crack | dict[str, Any]:
    """Crack by crack, since one long call would hold Python's lock and freeze the window."""
    return Crack.model_validate(values) if "width_mean_mm" in values else values
