"""The choices in a plan. Lengths are metres; a file may also give them with a unit, such as `13cm`."""

from typing import Annotated, Literal

from pydantic import Field

from crackfly.base.errors import CrackflyError
from crackfly.base.yaml_files import Document, validate
from crackfly.flight_plans.fields import (
    ANY_CASE,
    EMPTY_IS_NONE,
    Coordinate,
    Metres,
    Name,
    Number,
    Position,
    Share,
    signed_length_m,
)

MAX_KEEP_OUTS = 100


class KeepOut(Document):
    """Something on the wall that the vehicle must not fly in front of, measured from `lower_left`."""

    name: Name = ""
    left: Coordinate
    bottom: Coordinate
    width: Metres = Field(gt=0, le=100)
    height: Metres = Field(gt=0, le=100)
    depth: Metres = Field(default=0.3, ge=0, le=3)  # how far it stands out of the wall

    @property
    def box_m(self) -> tuple[float, float, float, float]:
        return self.left, self.bottom, self.left + self.width, self.bottom + self.height

    @property
    def solid_m(self) -> tuple[float, ...]:
        """Two opposite corners: u, v and the distance from the wall."""
        return *self.box_m[:2], 0, *self.box_m[2:], self.depth


class PlanSettings(Document):
    pattern: Annotated[Literal["sweep", "grid"], ANY_CASE] = "sweep"
    direction: Annotated[Literal["rows", "columns"], ANY_CASE] = "rows"
    standoff: Metres = Field(default=0.3, gt=0, le=2)  # lens to wall
    overlap: Share = Field(default=0.3, ge=0, le=0.9)

    exposure_ms: Number = Field(default=6.0, gt=0, le=500)
    blur_px: Number = Field(default=1.5, gt=0, le=10)
    frames_per_s: Number = Field(default=7.8, ge=0.2, le=200)
    max_speed_m_s: Number = Field(default=0.5, ge=0.02, le=0.8)
    viewpoint_s: Number = Field(default=3.0, ge=1, le=60)  # reaching a viewpoint of the grid and holding it
    battery_s: Number = Field(default=180.0, ge=20, le=3600)  # from takeoff to touchdown

    takeoff: Position = (0.0, 0.0, 0.0)  # world; its height is the floor's
    ceiling: Coordinate | None = None  # world height
    back_off: Metres = Field(default=0.3, ge=0.1, le=2)  # added to the standoff for travel
    position_error: Metres = Field(default=0.03, ge=0, le=0.2)  # Lighthouse stays within this 95% of the time
    floor_margin: Metres = Field(default=0.15, ge=0.08, le=10)  # margins are to the vehicle's centre
    ceiling_margin: Metres = Field(default=0.25, ge=0.1, le=10)
    side_margin: Metres = Field(default=0.0, ge=0, le=10)
    keep_out_margin: Metres = Field(default=0.2, ge=0.15, le=2)
    keep_outs: Annotated[tuple[KeepOut, ...], EMPTY_IS_NONE] = Field(default=(), max_length=MAX_KEEP_OUTS)


def parse_keep_out(text: str) -> KeepOut:
    """From `LEFT,BOTTOM,WIDTH,HEIGHT[,DEPTH]`, each with its unit."""
    lengths_m = _parse_lengths_m(
        text, (4, 5), "left,bottom,width,height[,depth], such as 2m,0m,10cm,2.5m,15cm"
    )
    keys = ("left", "bottom", "width", "height", "depth")
    return validate(KeepOut, dict(zip(keys, lengths_m, strict=False)), f"The keep-out '{text}'")


def parse_point_m(text: str) -> list[float]:
    return _parse_lengths_m(text, (3,), "x,y,z, such as 0m,-50cm,0m")


def parse_spot_m(text: str) -> tuple[float, float]:
    u, v = _parse_lengths_m(text, (2,), "u,v from the wall's lower left corner, such as 60cm,40cm")
    return u, v


def _parse_lengths_m(text: str, counts: tuple[int, ...], form: str) -> list[float]:
    parts = text.split(",")
    if len(parts) not in counts:
        raise CrackflyError(f"'{text}' should be {form}.")
    return [signed_length_m(part) for part in parts]
