"""What the vehicle is told: short trajectories that each end away from the wall and on the floor.

Stock firmware does nothing when the link is lost, so the end of the last order is all the safety there is.
While all is well, the next stage starts during the rest, and nobody sees that ending flown.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.airspace import MIN_CLEARANCE_M, PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.moves import Move, glide, hold, to_trajectory
from crackfly.flight_plans.routes import back_off, descend
from crackfly.flight_plans.trajectory import SAMPLE_S, Trajectory

MAX_PIECES = 10  # two stages and the reflexes fill the vehicle's memory
ENDING_PIECES = 3
REST_S = 2.5
CLIMB_M_S, TURN_RAD_S = 0.4, 1.0
HARMLESS_STEP_M = 0.05
_EASE = np.array([0, 0, 0, 10, -15, 6])


@dataclass(frozen=True, eq=False)
class Stage:
    trajectory: Trajectory
    end: PointM  # where the work ends, and the next stage starts
    work_s: float  # then the setpoint rests for `REST_S`, backs off and sinks
    sink_s: float

    @property
    def still_s(self) -> float:
        """For how long a second start would only set it back by a harmless step."""
        gone_m = np.linalg.norm(self.trajectory.setpoints - self.trajectory.setpoints[0], axis=1)
        return SAMPLE_S * float((gone_m > HARMLESS_STEP_M).argmax())


def work_stage(job: SurveyJob, moves: deque[Move]) -> Stage:
    """Takes as many of the waiting moves as fit. Raises if they or their ending pass too near to anything."""
    taken = [moves.popleft()]
    while moves and sum(len(move.pieces) for move in (*taken, moves[0])) <= MAX_PIECES - ENDING_PIECES:
        taken.append(moves.popleft())
    return _stage(job, taken, taken[-1].end)


def descent_stage(job: SurveyJob, here: PointM) -> Stage:
    """The path of the firmware's `land`."""
    return Stage(to_trajectory([descend(job, here)], job.wall), here, 0.0, 0.0)


def is_clear(job: SurveyJob, stage: Stage) -> bool:
    try:
        _check(job, stage.trajectory)
    except CrackflyError:
        return False
    return True


def takeoff_stage(job: SurveyJob, yaw_rad: float) -> Stage:
    """Up from the floor on the vehicle's own heading, then round to face the wall."""
    airspace, facing_rad = job.airspace, job.wall.facing_yaw_rad
    turn_rad = math.remainder(facing_rad - yaw_rad, math.tau)
    turn_s = max(1.875 * abs(turn_rad) / TURN_RAD_S, 0.3)
    climb = glide(airspace.point(job.settings.takeoff), airspace.home, CLIMB_M_S)
    stage = _stage(job, [climb, hold(airspace.home, turn_s)], airspace.home)
    yaw = stage.trajectory.coefficients[:, 3]
    yaw[1, :6] = turn_rad * _EASE / turn_s ** np.arange(6)
    yaw[:2, 0] = facing_rad - turn_rad
    return stage


def _check(job: SurveyJob, trajectory: Trajectory) -> None:
    """A vehicle that is already too near to something may still leave it."""
    at_start_m = float(job.airspace.clearance_m(trajectory.setpoints[0]))
    job.airspace.check(trajectory, min(MIN_CLEARANCE_M, at_start_m))


def _stage(job: SurveyJob, work: Sequence[Move], end: PointM) -> Stage:
    retreat = back_off(job, end)
    sink = descend(job, retreat.end)
    trajectory = to_trajectory([*work, hold(end, REST_S), retreat, sink], job.wall)
    _check(job, trajectory)
    return Stage(
        trajectory, end, sum(move.duration_s for move in work), trajectory.duration_s - sink.duration_s
    )
