"""Legs compiled into a checked flight, and shared out between batteries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crackfly_base.errors import CrackflyError
from flight_plans.airspace import MIN_CLEARANCE_M
from flight_plans.legs import Job, Leg
from flight_plans.moves import Move, to_trajectory
from flight_plans.routes import back_off, descend, fly_leg, go_home
from flight_plans.trajectory import Trajectory

TAKEOFF_S = 3.0
RESERVE = 0.15  # of a battery, for backing off and flying again when the position jumps
MAX_SORTIES = 500


class LegSpan(NamedTuple):
    """When the setpoint flies a leg. The vehicle follows `LAG_S` later."""

    leg: int  # the index among the sortie's legs
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Sortie:
    job: Job
    legs: tuple[Leg, ...]
    moves: tuple[Move, ...]  # the last one descends

    @cached_property
    def trajectory(self) -> Trajectory:
        return to_trajectory(self.moves, self.job.wall)

    @property
    def duration_s(self) -> float:
        return TAKEOFF_S + self.trajectory.duration_s

    @cached_property
    def spans(self) -> tuple[LegSpan, ...]:
        return _spans(self.moves)

    @cached_property
    def clearance_m(self) -> float:
        """Raises if it is too small. A flight that starts too near may still leave."""
        at_start_m = float(self.job.airspace.clearance_m(self.trajectory.setpoints[0]))
        return self.job.airspace.check(self.trajectory, min(MIN_CLEARANCE_M, at_start_m))


def compile_sortie(
    job: Job,
    legs: Sequence[Leg],
    start_world: ArrayLike | None = None,
    *,
    speed_share: float = 1.0,
    home: bool = True,
) -> Sortie:
    """Fly the legs from rest at a point in the air, by default the hover over the takeoff point.

    It ends on the floor: at the takeoff point or, without `home`, straight out from the last leg. With no
    legs, that makes an escape. `speed_share` slows the passes. An unsafe flight is refused.
    """
    here = job.airspace.home if start_world is None else job.airspace.point(start_world)
    slowed = tuple(replace(leg, speed_m_s=leg.speed_m_s * speed_share) for leg in legs)
    moves: list[Move] = []
    for index, leg in enumerate(slowed):
        moves += fly_leg(job, here, leg, index)
        here = leg.end
    moves += go_home(job, here) if home else [back_off(job, here)]
    sortie = Sortie(job, slowed, (*moves, descend(job, moves[-1].end if moves else here)))
    _ = sortie.clearance_m
    return sortie


def split_into_sorties(job: Job, legs: Sequence[Leg]) -> list[list[Leg]]:
    """As many legs in turn as each battery allows, counting the way there and back."""
    home, battery_s = job.airspace.home, job.settings.battery_s
    ground_s = TAKEOFF_S + descend(job, home).duration_s
    groups: list[list[Leg]] = []
    here, spent_s = home, np.inf
    for leg in legs:
        return_s = _duration_s(go_home(job, leg.end))
        spent_s += _duration_s(fly_leg(job, here, leg, 0))
        if spent_s + return_s > (1 - RESERVE) * battery_s:
            groups.append([])
            spent_s = ground_s + _duration_s(fly_leg(job, home, leg, 0))
        if spent_s + return_s > battery_s:
            raise CrackflyError(
                f"Reaching u {leg.end[0]:.1f} m, v {leg.end[1]:.1f} m and coming back takes "
                f"{spent_s + return_s:.0f} s, but a battery lasts {battery_s:.0f} s. "
                "Take off nearer to the wall, or plan it in parts."
            )
        if len(groups) > MAX_SORTIES:
            raise CrackflyError(
                f"The plan would take more than the limit of {MAX_SORTIES} batteries. "
                "Use a larger standoff or more light, or plan the wall in parts."
            )
        groups[-1].append(leg)
        here = leg.end
    return groups


def _duration_s(moves: Sequence[Move]) -> float:
    return sum(move.duration_s for move in moves)


def _spans(moves: Sequence[Move]) -> tuple[LegSpan, ...]:
    ends_s = np.cumsum([move.duration_s for move in moves]).tolist()
    return tuple(
        LegSpan(move.leg, end_s - move.duration_s, end_s)
        for move, end_s in zip(moves, ends_s, strict=True)
        if move.leg is not None
    )
