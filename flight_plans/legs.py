"""The unit of photographic work, and what a plan is made from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from crackfly.calibration.camera import Camera
from crackfly.flight_plans.airspace import Airspace, PointM
from crackfly.flight_plans.optics import FieldOfView, speed_limits_m_s, view_from
from crackfly.flight_plans.settings import PlanSettings
from crackfly.flight_plans.wall import Wall


@dataclass(frozen=True)
class Leg:
    """A straight pass of the vehicle's centre along the wall, or a viewpoint if it ends where it starts."""

    start: PointM
    end: PointM
    speed_m_s: float
    hold_s: float = 0.0  # at a viewpoint; without it, what is left of `viewpoint_s` after the move there

    @property
    def length_m(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def is_viewpoint(self) -> bool:
        return self.start == self.end

    def at(self, share: float) -> PointM:
        u, v, n = (first + share * (last - first) for first, last in zip(self.start, self.end, strict=True))
        return u, v, n

    def part(self, first_share: float, last_share: float) -> Self:
        return replace(self, start=self.at(first_share), end=self.at(last_share))


@dataclass(frozen=True)
class SurveyJob:
    """A wall, a camera and the choices, with what follows directly from them."""

    wall: Wall
    camera: Camera
    settings: PlanSettings

    def has_choices_of(self, other: "SurveyJob") -> bool:
        return (self.wall, self.camera, self.settings) == (other.wall, other.camera, other.settings)

    @cached_property
    def airspace(self) -> Airspace:
        return Airspace(self.wall, self.settings)

    @cached_property
    def view(self) -> FieldOfView:
        return view_from(self.camera, self.settings.standoff, self.settings.position_error)

    @property
    def axis(self) -> int:
        """0 if passes run along u, 1 if along v."""
        return int(self.settings.direction == "columns")

    @cached_property
    def speed_limits_m_s(self) -> dict[str, float]:
        return speed_limits_m_s(self.camera, self.settings, self.settings.standoff, self.axis)

    @property
    def speed_m_s(self) -> float:
        """The fastest that the vehicle can take useful frames at."""
        return min(self.speed_limits_m_s.values())
