"""Lays out the legs that photograph the wall, or parts of it, and puts them in order.

Passes run along one axis and are stacked along the other, so rows and columns share this code.
"""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.optics import BoxM
from crackfly.flight_plans.shadows import hidden_from_pass

MAX_LEGS = 20_000
MAX_PASSES = 2_000
CLOSE_UP_STANDOFF_M = 0.2
EDGE_M = 0.12  # close-ups and detours stay this far inside the wall, which may end in a corner
CORNER_CUT_S = 0.12  # times the speed: how far short of a pass's end the trailing vehicle turns


class _Pass(NamedTuple):
    level: float  # across the direction of travel
    first: float
    last: float


def survey_legs(job: SurveyJob) -> list[Leg]:
    """The whole wall, starting from the bottom corner that is nearer to the takeoff point."""
    wall_box = (0.0, 0.0, job.wall.width_m, job.wall.height)
    passes = _passes_over(job, wall_box)
    passes = _free_parts(job, passes) + _passes_beside_keep_outs(job, passes)
    corner_u = 0.0 if job.airspace.home[0] <= job.wall.width_m / 2 + 1e-6 else job.wall.width_m
    return _legs(job, passes, (corner_u, -job.wall.height if job.axis == 0 else 0.0))


def close_up_legs(
    job: SurveyJob, boxes_m: Iterable[BoxM], start_world: ArrayLike, standoff_m: float = CLOSE_UP_STANDOFF_M
) -> list[Leg]:
    """Passes over rectangles of the wall (u0, v0, u1, v1), which follow the shape that they make together."""
    ceiling = job.wall.lower_left[2] + job.wall.height - EDGE_M + job.settings.ceiling_margin
    changes = {
        "pattern": "sweep",
        "standoff": standoff_m,
        "side_margin": max(job.settings.side_margin, EDGE_M),
        "ceiling": ceiling if job.settings.ceiling is None else min(ceiling, job.settings.ceiling),
    }
    rows, columns = (
        SurveyJob(job.wall, job.camera, job.settings.model_copy(update={**changes, "direction": direction}))
        for direction in ("rows", "columns")
    )
    if rows.airspace.heights_v_m[0] > rows.airspace.heights_v_m[1]:
        return []
    wanted = shapely.union_all([shapely.box(*box).buffer(0.002, join_style="mitre") for box in boxes_m])
    wanted &= shapely.box(0, 0, job.wall.width_m, job.wall.height)
    legs = []
    for group in shapely.get_parts(wanted.buffer(rows.view.size_m[1] / 2)):
        if not (region := wanted & group).is_empty:
            choices = [_legs_following(choice, region) for choice in (rows, columns)]
            legs += min(choices, key=lambda found: sum(leg.length_m / leg.speed_m_s + 1.5 for leg in found))
    return _nearest_first(job, legs, job.airspace.point(start_world)[:2])


def _legs_following(job: SurveyJob, region: shapely.Geometry) -> list[Leg]:
    along, across = job.axis, 1 - job.axis
    full = _passes_over(job, region.bounds)
    middle = (job.view.footprint_m[across] + job.view.footprint_m[across + 2]) / 2
    borders = [-1e3, *((low.level + high.level) / 2 + middle for low, high in pairwise(full)), 1e3]
    passes = []
    for whole, (low, high) in zip(full, pairwise(borders), strict=True):
        band = shapely.box(-1e3, low, 1e3, high) if along == 0 else shapely.box(low, -1e3, high, 1e3)
        if not (inside := region & band).is_empty:
            passes.append(_Pass(whole.level, *_span(job, inside.bounds, along)))
    return [_leg(job, each) for each in _free_parts(job, passes)]


def _passes_over(job: SurveyJob, box: BoxM) -> list[_Pass]:
    first, last = _span(job, box, job.axis)
    lowest, highest = _span(job, box, 1 - job.axis)
    spacing_m = job.view.spacing_m(1 - job.axis, job.settings.overlap)
    return [_Pass(level, first, last) for level in _spread(lowest, highest, spacing_m, MAX_PASSES)]


def _span(job: SurveyJob, box: BoxM, axis: int) -> tuple[float, float]:
    """The first and last positions of the vehicle on one axis, for its frames to reach the box's edges."""
    footprint, size = job.view.footprint_m, job.view.size_m
    slack_m = job.view.slack_m
    if axis == job.axis and job.settings.pattern == "sweep":
        slack_m += CORNER_CUT_S * job.speed_m_s
    slack_m = min(slack_m, size[axis] / 2)
    first, last = box[axis] - footprint[axis] - slack_m, box[axis + 2] - footprint[axis + 2] + slack_m
    if first > last or (box[2] - box[0] <= size[0] and box[3] - box[1] <= size[1]):
        first = last = (first + last) / 2
    low, high = job.airspace.heights_v_m if axis else _sides_u_m(job)
    return min(max(first, low), high), min(max(last, low), high)


def _sides_u_m(job: SurveyJob) -> tuple[float, float]:
    margin_m = min(job.settings.side_margin, job.wall.width_m / 2)
    return margin_m, job.wall.width_m - margin_m


def _spread(first: float, last: float, spacing_m: float, most: int) -> list[float]:
    count = math.ceil((last - first) / spacing_m - 1e-9) + 1
    if count > most:
        raise _too_much_work()
    return list(np.linspace(first, last, count).tolist())


def _too_much_work() -> CrackflyError:
    return CrackflyError(
        f"The plan would pass the limit of {MAX_PASSES:,} passes or {MAX_LEGS:,} legs. "
        "Use a larger standoff or less overlap, or plan the wall in parts."
    )


def _free_parts(job: SurveyJob, passes: Iterable[_Pass]) -> list[_Pass]:
    """What is left of the passes outside the keep-outs' margins."""
    along, across = job.axis, 1 - job.axis
    parts = list(passes)
    for box in job.airspace.barred_m.tolist():
        whole, parts = parts, []
        for level, first, last in whole:
            if not box[across] + 1e-9 < level < box[across + 2] - 1e-9:
                parts.append(_Pass(level, first, last))
                continue
            if first <= box[along]:
                parts.append(_Pass(level, first, min(last, box[along])))
            if last >= box[along + 2]:
                parts.append(_Pass(level, max(first, box[along + 2]), last))
    return parts


def _skirting(job: SurveyJob, passes: Sequence[_Pass], barred: BoxM) -> list[_Pass]:
    """Passes along both sides of a keep-out's margin, and viewpoints past it if it hides the rows' ends."""
    along, across = job.axis, 1 - job.axis
    (_, first, last), levels = passes[0], [each.level for each in passes]
    low, high = _outline_m(job, across)
    sides = [side for side in barred[across::2] if min(low, levels[0]) <= side <= max(high, levels[-1])]
    start, end = max(barred[along], first), min(barred[along + 2], last)
    if start > end:
        return []
    low, high = _outline_m(job, along)
    beyond = [edge for edge in barred[along::2] if low <= edge < first or last < edge <= high]
    levels = [level for level in levels if barred[across] < level < barred[across + 2]]
    return [_Pass(side, start, end) for side in sides] + [
        _Pass(level, edge, edge) for edge in beyond for level in levels + sides
    ]


def _outline_m(job: SurveyJob, axis: int) -> tuple[float, float]:
    """How far a detour may go on one axis."""
    if axis == 0:
        margin_m = max(job.settings.side_margin, EDGE_M)
        return margin_m, job.wall.width_m - margin_m
    lowest, highest = job.airspace.heights_v_m
    return max(lowest, 0), min(highest, job.wall.height - EDGE_M)


def _passes_beside_keep_outs(job: SurveyJob, passes: Sequence[_Pass]) -> list[_Pass]:
    """Those that see wall which the interrupted passes miss."""
    skirting = [each for barred in job.airspace.barred_m.tolist() for each in _skirting(job, passes, barred)]
    if not skirting:
        return []
    unseen = shapely.box(0, 0, job.wall.width_m, job.wall.height) - shapely.union_all(
        [shapely.box(*keep_out.box_m) for keep_out in job.settings.keep_outs]
        + [_swath(job, each) for each in _free_parts(job, passes)]
    )
    useful = []
    for each in _free_parts(job, skirting):
        if (unseen & (swath := _swath(job, each))).area > 1e-5:
            useful.append(each)
            unseen -= swath
    return useful


def _swath(job: SurveyJob, each: _Pass) -> shapely.Geometry:
    leg = _leg(job, each)
    u0, v0, u1, v1 = job.view.footprint_m
    inset = min(job.view.slack_m / math.sqrt(2), min(job.view.size_m) / 4) - 1e-6
    first, last = np.array(leg.start[:2]), np.array(leg.end[:2])
    framed = shapely.box(
        first[0] + u0 + inset, first[1] + v0 + inset, last[0] + u1 - inset, last[1] + v1 - inset
    )
    return reduce(shapely.difference, hidden_from_pass(job, first, last), framed)


def _leg(job: SurveyJob, each: _Pass) -> Leg:
    def point(position: float) -> PointM:
        u, v = (position, each.level) if job.axis == 0 else (each.level, position)
        return u, v, job.view.distance_m

    return Leg(point(each.first), point(each.last), job.speed_m_s)


def _legs(job: SurveyJob, passes: Sequence[_Pass], start_uv: tuple[float, float]) -> list[Leg]:
    if len(passes) > MAX_PASSES:
        raise _too_much_work()
    legs = []
    for whole in _nearest_first(job, [_leg(job, each) for each in passes], start_uv):
        if whole.is_viewpoint:
            legs.append(whole)
        elif job.settings.pattern == "grid":
            step = job.view.spacing_m(job.axis, job.settings.overlap) / whole.length_m
            legs += [whole.part(share, share) for share in _spread(0, 1, step, MAX_LEGS)]
        else:
            # Sorties end between legs, so no leg may take much of a battery.
            step = job.settings.battery_s / 6 * whole.speed_m_s / whole.length_m
            legs += [whole.part(*shares) for shares in pairwise(_spread(0, 1, min(step, 1), MAX_LEGS))]
        if len(legs) > MAX_LEGS:
            raise _too_much_work()
    return legs


def _nearest_first(job: SurveyJob, legs: Sequence[Leg], start_uv: ArrayLike) -> list[Leg]:
    """Always the nearest free end next, which makes a serpentine and finishes one side of a pipe first."""
    ends = np.array([(leg.start[:2], leg.end[:2]) for leg in legs]).reshape(-1, 2)
    spent = np.zeros(len(ends))
    here, ordered = np.asarray(start_uv, float), []
    for _ in legs:
        costs_m = np.linalg.norm(ends - here, axis=1) + spent
        near = np.argsort(costs_m, kind="stable")[:12]
        chosen = int(near[np.argmin(costs_m[near] + 2.0 * job.airspace.is_barred(here, ends[near]))])
        leg = legs[chosen // 2]
        ordered.append(Leg(leg.end, leg.start, leg.speed_m_s) if chosen % 2 else leg)
        spent[[chosen, chosen ^ 1]] = np.inf
        here = ends[chosen ^ 1]
    return ordered
