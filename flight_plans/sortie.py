"""Legs compiled into a checked flight, and shared out between batteries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.moves import Move, to_trajectory
from crackfly.flight_plans.routes import descend, fly_leg, go_home
from crackfly.flight_plans.trajectory import Trajectory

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
    legs: tuple[Leg, ...]
    moves: tuple[Move, ...]
    trajectory: Trajectory
    clearance_m: float  # the least, at the propeller tips

    @property
    def duration_s(self) -> float:
        return TAKEOFF_S + self.trajectory.duration_s

    @property
    def spans(self) -> tuple[LegSpan, ...]:
        ends_s = np.cumsum([move.duration_s for move in self.moves]).tolist()
        return tuple(
            LegSpan(move.leg, end_s - move.duration_s, end_s)
            for move, end_s in zip(self.moves, ends_s, strict=True)
            if move.leg is not None
        )


def compile_sortie(job: SurveyJob, legs: Sequence[Leg]) -> Sortie:
    """From the hover over the takeoff point, along the legs, and back to the floor. Refused if unsafe."""
    here, moves = job.airspace.home, []
    for index, leg in enumerate(legs):
        moves += fly_leg(job, here, leg, index)
        here = leg.end
    moves += [*go_home(job, here), descend(job, job.airspace.home)]
    trajectory = to_trajectory(moves, job.wall)
    return Sortie(tuple(legs), tuple(moves), trajectory, job.airspace.check(trajectory))


def split_into_sorties(job: SurveyJob, legs: Sequence[Leg]) -> list[list[Leg]]:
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
