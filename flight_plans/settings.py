"""The choices in a plan. Lengths are metres; a file may also give them with a unit, such as `13cm`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from crackfly_base.errors import CrackflyError
from crackfly_base.lengths import parse_length_m
from crackfly_base.yaml_files import Document

MAX_KEEP_OUTS = 100


def _metres(given: Any) -> Any:
    if not (isinstance(given, str) and given.strip()[-1:].isalpha()):
        return given
    try:
        sign = -1 if given.strip().startswith("-") else 1
        return sign * parse_length_m(given.strip().removeprefix("-"))
    except CrackflyError:
        raise ValueError("should be metres, or a length with its unit such as 13cm") from None


def _lower_case(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _share(given: Any) -> Any:
    return (
        float(given.strip()[:-1]) / 100 if isinstance(given, str) and given.strip().endswith("%") else given
    )


Metres = Annotated[float, BeforeValidator(_metres)]
Coordinate = Annotated[Metres, Field(ge=-1000, le=1000)]


class KeepOut(Document):
    """Something on the wall that the vehicle must not fly in front of, measured from `lower_left`."""

    name: str = ""
    left: Coordinate
    bottom: Coordinate
    width: Metres = Field(gt=0, le=100)
    height: Metres = Field(gt=0, le=100)
    depth: Metres = Field(default=0.3, ge=0, le=3)  # how far it stands out of the wall

    @property
    def box_m(self) -> tuple[float, float, float, float]:
        return self.left, self.bottom, self.left + self.width, self.bottom + self.height


class Settings(Document):
    pattern: Annotated[Literal["sweep", "grid"], BeforeValidator(_lower_case)] = "sweep"
    direction: Annotated[Literal["rows", "columns"], BeforeValidator(_lower_case)] = "rows"
    standoff: Metres = Field(default=0.3, gt=0, le=2)  # lens to wall
    overlap: Annotated[float, BeforeValidator(_share)] = Field(default=0.3, ge=0, le=0.9)

    exposure_ms: float = Field(default=6.0, gt=0, le=500)
    blur_px: float = Field(default=1.5, gt=0, le=10)
    frames_per_s: float = Field(default=7.8, ge=0.2, le=200)
    max_speed_m_s: float = Field(default=0.5, ge=0.02, le=0.8)
    viewpoint_s: float = Field(default=3.0, ge=1, le=60)  # reaching a viewpoint of the grid and holding it
    battery_s: float = Field(default=180.0, ge=20, le=3600)  # from takeoff to touchdown

    takeoff: tuple[Coordinate, Coordinate, Coordinate] = (0.0, 0.0, 0.0)  # world; its height is the floor's
    ceiling: Coordinate | None = None  # world height
    back_off: Metres = Field(default=0.3, ge=0.1, le=2)  # added to the standoff for travel
    position_error: Metres = Field(default=0.03, ge=0, le=0.2)  # Lighthouse stays within this 95% of the time
    floor_margin: Metres = Field(default=0.15, ge=0.08, le=10)  # margins are to the vehicle's centre
    ceiling_margin: Metres = Field(default=0.25, ge=0.1, le=10)
    side_margin: Metres = Field(default=0.0, ge=0, le=10)
    keep_out_margin: Metres = Field(default=0.2, ge=0.15, le=2)
    keep_outs: tuple[KeepOut, ...] = Field(default=(), max_length=MAX_KEEP_OUTS)
