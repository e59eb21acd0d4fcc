"""The moves that join legs to each other, to the takeoff point and to the floor."""

import math
from itertools import pairwise

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.moves import Move, cruise, glide, hold

APPROACH_M_S = 0.25  # towards the wall
DESCENT_M_S = 0.5
SETTLE_S = 0.7  # for the trailing vehicle to arrive
SHORTEST_HOLD_S = 1.2
LONGEST_CLOSE_HOP_M = 0.5
# The stock controller's integrator carries a climb too far, and brings it back slowly.
OVERSHOOT_SHARE, OVERSHOOT_FADES_S, HEIGHT_ERROR_M = 0.11, 2.4, 0.04
SINK_M = 0.05  # the last setpoint lies below the floor, so that position error cannot leave a hover


def fly_leg(job: SurveyJob, here: PointM, leg: Leg, index: int) -> list[Move]:
    """From wherever the vehicle is to the end of the leg."""
    moves = _route_to_leg(job, here, leg)
    if not leg.is_viewpoint:
        return [*moves, cruise(leg.start, leg.end, leg.speed_m_s, index)]
    spare_s = job.settings.viewpoint_s - sum(move.duration_s for move in moves)
    return [*moves, hold(leg.start, leg.hold_s or max(spare_s, SHORTEST_HOLD_S), index)]


def go_home(job: SurveyJob, here: PointM) -> list[Move]:
    return _settle(job, here) + _travel(job, _around(here, job.airspace.home, job.airspace.travel_n_m))


def back_off(job: SurveyJob, here: PointM) -> Move:
    u, v, n = here
    return glide(here, (u, v, max(n, job.airspace.travel_n_m)), job.settings.max_speed_m_s)


def descend(job: SurveyJob, here: PointM) -> Move:
    u, _, n = here
    return glide(here, (u, job.airspace.floor_v_m - SINK_M, n), DESCENT_M_S)


def _route_to_leg(job: SurveyJob, here: PointM, leg: Leg) -> list[Move]:
    hop_m, goal_n = math.dist(here[:2], leg.start[:2]), leg.start[2]
    barred = bool(job.settings.keep_outs) and bool(job.airspace.is_barred(here[:2], leg.start[:2]))
    # Close-ups are nearer to the wall than the user chose, so they travel at the survey's distance.
    lingers_close = hop_m > LONGEST_CLOSE_HOP_M and goal_n < job.view.distance_m - 0.01
    if abs(here[2] - goal_n) < 0.03 and not barred and not lingers_close:
        speed_m_s = job.settings.max_speed_m_s if leg.is_viewpoint else leg.speed_m_s
        speed_m_s = speed_m_s if hop_m < 1 else job.settings.max_speed_m_s
        return [cruise(here, leg.start, speed_m_s)] if math.dist(here, leg.start) > 1e-6 else []
    stays_near = not barred and here[2] < job.view.distance_m + 0.03
    out_n = job.view.distance_m if stays_near else job.airspace.travel_n_m
    points = _around(here, leg.start, out_n) if barred or hop_m > 0.02 else [here, leg.start]
    moves = _travel(job, points[:-1])
    # The approach and the settling after it give the overshoot some 2.5 s more.
    overshoot_m = OVERSHOOT_SHARE * abs(leg.start[1] - here[1])
    if (wait_s := OVERSHOOT_FADES_S * math.log(max(overshoot_m / HEIGHT_ERROR_M, 1)) - 1.5) > 0.2:
        moves.append(hold(points[-2], wait_s))
    if math.dist(*points[-2:]) > 1e-6:
        moves.append(cruise(points[-2], leg.start, min(APPROACH_M_S, job.settings.max_speed_m_s)))
    return [*_settle(job, here), *moves, hold(leg.start, SETTLE_S)]


def _settle(job: SurveyJob, here: PointM) -> list[Move]:
    """Leaving at once would cut the corner, and with it the end of the last pass."""
    return [hold(here, SETTLE_S)] if here[2] < job.view.distance_m + 0.03 else []


def _around(start: PointM, end: PointM, out_n: float) -> list[PointM]:
    return [start, (*start[:2], max(start[2], out_n)), (*end[:2], max(end[2], out_n)), end]


def _travel(job: SurveyJob, points: list[PointM]) -> list[Move]:
    speed_m_s = job.settings.max_speed_m_s
    return [cruise(start, end, speed_m_s) for start, end in pairwise(points) if math.dist(start, end) > 1e-6]
