"""Trajectories that are uploaded before takeoff and start from wherever the setpoint is: one packet each.

Like every stage, each ends away from the wall and on the floor. The escapes are tails of one chain of steps,
so that all fit in the memory that the stages leave.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.moves import Move, to_trajectory
from crackfly.flight_plans.patterns import CLOSE_UP_STANDOFF_M
from crackfly.groundstation.flight.vehicle.stages import REST_S, Stage, is_clear

ESCAPE_M_S, SINK_M_S = 0.7, 0.4
# Drag draws a blind vehicle back to where it lost sight, unless the setpoint keeps leaving.
DIVE_M_S, DIVE_OUTWARD_M_S = 0.9, 0.4
SINK_DEPTH_M, DIVE_DEPTH_M = 0.3, 3.5  # below the floor; a blind height drifts by metres
FURTHEST_ESCAPE_M = 1.5
SLACK_M = 0.03


class ReflexStep(NamedTuple):
    duration_s: float
    out_m_s: float = 0.0
    down_m_s: float = 0.0


@dataclass(frozen=True)
class Reflex:
    number: int
    first: int  # of its pieces, among all the reflexes'
    steps: tuple[ReflexStep, ...]
    depth_m: float = SINK_DEPTH_M

    @property
    def work(self) -> tuple[ReflexStep, ...]:
        """What comes before its rest."""
        return self.steps[: self.steps.index(_REST)] if _REST in self.steps else self.steps

    @property
    def out_m(self) -> float:
        return sum(step.duration_s * step.out_m_s for step in self.work)


_REST = ReflexStep(REST_S)


def nearest_planned_m(job: SurveyJob) -> float:
    """From the wall, of any setpoint."""
    close_up_m = CLOSE_UP_STANDOFF_M + job.camera.mount_position_m[0]
    return min(job.view.distance_m, close_up_m, job.airspace.home[2])


class Reflexes:
    def __init__(self, job: SurveyJob) -> None:
        self._job, airspace = job, job.airspace
        self.clear_n_m = airspace.travel_n_m - SLACK_M
        self._far_n_m = max(airspace.travel_n_m, min(airspace.home[2], FURTHEST_ESCAPE_M))
        usual_m, most_m = (airspace.travel_n_m - n for n in (job.view.distance_m, nearest_planned_m(job)))
        wanted_m = (0.0, usual_m / 2, usual_m, most_m, self._far_n_m - job.view.distance_m)
        reaches_m = sorted({math.ceil(50 * each) / 50 for each in wanted_m}, reverse=True)
        height_m = max(job.wall.height + job.view.size_m[1], airspace.home[1]) - airspace.floor_v_m
        sink = ReflexStep((height_m + SINK_DEPTH_M) / SINK_M_S, down_m_s=SINK_M_S)
        chain = (*(_outward(far - near) for far, near in pairwise(reaches_m)), _REST, sink)
        wait = (_REST, _outward(most_m), sink)
        dive = (ReflexStep((height_m + DIVE_DEPTH_M) / DIVE_M_S, DIVE_OUTWARD_M_S, DIVE_M_S),)

        self._escapes = [Reflex(rung, rung, chain[rung:]) for rung in reversed(range(len(reaches_m)))]
        self._wait = Reflex(len(reaches_m), len(chain), wait)
        self.dive = Reflex(len(reaches_m) + 1, len(chain) + len(wait), dive, DIVE_DEPTH_M)
        self.all = (*self._escapes, self._wait, self.dive)
        self.trajectory = to_trajectory(_moves((0.0, 0.0, 0.0), (*chain, *wait, *dive)), job.wall)

    def escape(self, here: PointM, far: bool) -> Reflex:
        """The shortest that leaves a free way down, or the longest that stays within the known room."""
        free = [
            escape
            for escape in self._escapes
            if here[2] + escape.out_m >= self.clear_n_m and is_clear(self._job, self.stage(escape, here))
        ] or self._escapes[-1:]
        within = [escape for escape in free if here[2] + escape.out_m <= self._far_n_m + SLACK_M]
        return within[-1] if far and within else free[0]

    def rest(self, here: PointM) -> Reflex:
        """Stays where it is for another rest."""
        return self._escapes[0] if here[2] >= self.clear_n_m else self._wait

    def stage(self, reflex: Reflex, here: PointM) -> Stage:
        """What the reflex flies from there, as far as its depth below the floor."""
        *steps, down = reflex.steps
        down_s = max(here[1] - self._job.airspace.floor_v_m + reflex.depth_m, 0.1) / down.down_m_s
        moves = _moves(here, (*steps, down._replace(duration_s=min(down_s, down.duration_s))))
        work = moves[: len(reflex.work)]
        return Stage(
            to_trajectory(moves, self._job.wall),
            work[-1].end if work else here,
            sum(move.duration_s for move in work),
            sum(step.duration_s for step in steps),
        )


def _outward(distance_m: float) -> ReflexStep:
    return ReflexStep(distance_m / ESCAPE_M_S, ESCAPE_M_S)


def _moves(start: PointM, steps: Sequence[ReflexStep]) -> list[Move]:
    """Each at full speed from its first moment, where a smooth start would idle for 0.3 s."""
    moves = []
    for duration_s, out_m_s, down_m_s in steps:
        end = (start[0], start[1] - down_m_s * duration_s, start[2] + out_m_s * duration_s)
        moves.append(Move(start, end, ((duration_s, (0, 1, 0, 0, 0, 0)),)))
        start = end
    return moves
