"""What the vehicle is told: short trajectories that each end away from the wall and on the floor.

Stock firmware does nothing when the link is lost, so the end of the last order is all the safety there is.
While all is well, the next stage starts during the rest, and nobody sees that ending flown.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.flight_plans.airspace import MIN_CLEARANCE_M, PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.moves import Move, glide, hold, to_trajectory
from crackfly.flight_plans.routes import back_off, descend
from crackfly.flight_plans.trajectory import Trajectory

MAX_PIECES = 10  # a third of the vehicle's memory
ENDING_PIECES = 3
REST_S = 2.5
CLIMB_M_S, TURN_RAD_S, ESCAPE_M_S = 0.4, 1.0, 0.35
DIVE_M_S, DIVE_DEPTH_M, DEEPEST_M, DIVE_OUTWARD_M = 0.75, 0.8, 3.5, 0.6
_EASE = np.array([0, 0, 0, 10, -15, 6])


@dataclass(frozen=True, eq=False)
class Stage:
    trajectory: Trajectory
    end: PointM  # where the work ends, and the next stage starts
    work_s: float  # then the setpoint rests for `REST_S`, backs off and sinks
    sink_s: float


def work_stage(job: SurveyJob, moves: deque[Move]) -> Stage:
    """Takes as many of the waiting moves as fit. Raises if they would pass too near to anything."""
    taken = [moves.popleft()]
    while moves and sum(len(move.pieces) for move in (*taken, moves[0])) <= MAX_PIECES - ENDING_PIECES:
        taken.append(moves.popleft())
    stage = _stage(job, taken, taken[-1].end)
    at_start_m = float(job.airspace.clearance_m(stage.trajectory.setpoints[0]))
    job.airspace.check(stage.trajectory, min(MIN_CLEARANCE_M, at_start_m))
    return stage


def rest_stage(job: SurveyJob, here: PointM) -> Stage:
    return _stage(job, [], here)


def escape_stage(job: SurveyJob, here: PointM, out_n_m: float) -> Stage:
    """Straight out from the wall. It starts at full speed, where a smooth start would idle for 0.3 s."""
    end = (here[0], here[1], max(here[2], out_n_m))
    duration_s = max((end[2] - here[2]) / ESCAPE_M_S, 0.6)
    return _stage(job, [Move(here, end, ((duration_s, (0, 2, -1, 0, 0, 0)),))], end)


def dive_stage(job: SurveyJob, here: PointM) -> Stage:
    """Down at a steady speed to far below the floor, and still outward, for a position that drifts."""
    floor_v_m, out_n_m = job.airspace.floor_v_m, here[2] + DIVE_OUTWARD_M
    below, deepest = ((here[0], floor_v_m - depth_m, out_n_m) for depth_m in (DIVE_DEPTH_M, DEEPEST_M))
    moves = [
        Move(start, end, ((math.dist(start, end) / DIVE_M_S, (0, 1, 0, 0, 0, 0)),))
        for start, end in ((here, below), (below, deepest))
    ]
    return Stage(to_trajectory(moves, job.wall), below, moves[0].duration_s, moves[0].duration_s)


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


def _stage(job: SurveyJob, work: Sequence[Move], end: PointM) -> Stage:
    retreat = back_off(job, end)
    sink = descend(job, retreat.end)
    trajectory = to_trajectory([*work, hold(end, REST_S), retreat, sink], job.wall)
    return Stage(
        trajectory, end, sum(move.duration_s for move in work), trajectory.duration_s - sink.duration_s
    )
