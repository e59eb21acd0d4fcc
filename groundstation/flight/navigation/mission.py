"""What is left to fly, judged from the frames in hand, so that a resumed flight needs no other memory."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.moves import Move
from crackfly.flight_plans.optics import FieldOfView, speed_limits_m_s, view_from
from crackfly.flight_plans.routes import fly_leg, go_home

ROUNDS = 3  # at each leg, before its holes are reported instead
LANDING_S = 4.0
_BUCKET_M = 0.5
# As shares of a frame's size on the wall.
WIDEST_GAP, END_SLACK, SIDE_SLACK = 0.7, 0.16, 0.22
DEPTH_SLACK = 0.25  # of the distance from the wall
# A viewpoint that is held for a stated time wants many frames, from that very distance.
HELD_DEPTH_SLACK, LEAST_FRAMES_PER_S = 0.12, 1.5


class Viewpoints:
    """The places that trusted frames were taken from."""

    def __init__(self, job: SurveyJob) -> None:
        self._job = job
        self._buckets: dict[tuple[int, ...], list[PointM]] = defaultdict(list)

    def add(self, point: PointM) -> None:
        self._buckets[math.floor(point[0] / _BUCKET_M), math.floor(point[1] / _BUCKET_M)].append(point)

    def near(self, low_uv: Iterable[float], high_uv: Iterable[float]) -> Floats:
        spans = [
            range(math.floor(low / _BUCKET_M), math.floor(high / _BUCKET_M) + 1)
            for low, high in zip(low_uv, high_uv, strict=True)
        ]
        found = [point for key in itertools.product(*spans) for point in self._buckets.get(key, ())]
        return np.reshape(found, (-1, 3))

    def view_at(self, distance_m: float) -> FieldOfView:
        camera = self._job.camera
        return view_from(camera, distance_m - camera.mount_position_m[0], 0.0)

    def missing(self, legs: Iterable[Leg]) -> list[Leg]:
        return [part for leg in legs for part in self._missing_parts(leg)]

    def _missing_parts(self, leg: Leg) -> list[Leg]:
        size_m, ends = np.array(self.view_at(leg.start[2]).size_m), np.array([leg.start, leg.end])
        offsets = self.near(ends.min(axis=0)[:2] - size_m, ends.max(axis=0)[:2] + size_m) - leg.start
        depth_m = (HELD_DEPTH_SLACK if leg.hold_s else DEPTH_SLACK) * leg.start[2]
        offsets = offsets[np.abs(offsets[:, 2]) < depth_m, :2]
        if leg.length_m < END_SLACK * size_m.min():
            frames = (np.abs(offsets) < SIDE_SLACK * size_m).all(axis=1).sum()
            return [] if frames >= max(LEAST_FRAMES_PER_S * leg.hold_s, 1) else [leg]
        along = (ends[1] - ends[0])[:2] / leg.length_m
        beside = np.abs(offsets @ (along[1], -along[0])) < SIDE_SLACK * (np.abs(along[::-1]) @ size_m)
        frame = np.abs(along) @ size_m / leg.length_m  # as a share of the leg
        shares = offsets[beside] @ along / leg.length_m
        shares = shares[(shares > -END_SLACK * frame) & (shares < 1 + END_SLACK * frame)]
        # Two made-up frames beyond the ends turn a short start or finish into a gap like any other.
        beyond = (WIDEST_GAP - END_SLACK) * frame
        stops = [-beyond, *np.sort(shares).tolist(), 1 + beyond]
        gaps = [(a, b) for a, b in itertools.pairwise(stops) if b - a > WIDEST_GAP * frame]
        return [leg.part(min(max(a, 0), 1), max(min(b, 1), 0)) for a, b in gaps]


class Chooser(Protocol):
    def choose(self, viewpoints: Viewpoints, here: PointM) -> list[Leg] | None: ...
    def are_safe(self) -> bool: ...


class Mission:
    """The survey, and then the close-ups of the `chooser`, if it is given one."""

    def __init__(self, job: SurveyJob, survey: Sequence[Leg], viewpoints: Viewpoints) -> None:
        self._job, self._survey, self.viewpoints = job, survey, viewpoints
        self.chooser: Chooser | None = None
        self.close_ups: list[Leg] | None = None
        self._waiting = deque(viewpoints.missing(survey))
        self._handed: list[Leg] = []
        self._rounds = 1
        self._whole_s, self._left_s = _duration_s(survey), _duration_s(self._waiting)
        self._done = 0.0
        self._has_begun = self.is_over = False

    @property
    def task(self) -> str:
        return "Surveying" if self.close_ups is None else "Taking close-ups"

    def done(self, ahead_s: float) -> float:
        """The share of the present task, given how much of what was handed out is still to fly."""
        self._done = max(self._done, 1 - (self._left_s + ahead_s) / max(self._whole_s, 1e-9))
        return min(self._done, 1.0)

    def holes(self) -> tuple[list[Leg], list[Leg]]:
        """Of the survey, and of the close-ups."""
        return self.viewpoints.missing(self._survey), self.viewpoints.missing(self.close_ups or ())

    def take_back(self) -> None:
        """After an interruption, whatever was handed out and not photographed comes first."""
        unseen = self.viewpoints.missing(self._handed)
        self._waiting.extendleft(reversed(unseen))
        self._left_s += _duration_s(unseen)
        self._handed, self.is_over = [], False

    def next_moves(
        self, here: PointM, settled: bool, flown_s: float, frames_per_s: float | None
    ) -> list[Move]:
        """Nothing means wait, unless it `is_over`. `settled` says that earlier moves are all filmed."""
        if not self._waiting and settled:
            self._begin_round(here)
        if not self._waiting:
            return []
        if self.close_ups and self.chooser and not self.chooser.are_safe():
            self.is_over = True
            return []
        leg = self._slowed(self._waiting[0], frames_per_s)
        moves = fly_leg(self._job, here, leg, 0)
        needed_s = sum(move.duration_s for move in (*moves, *go_home(self._job, leg.end))) + LANDING_S
        if flown_s + needed_s > self._job.settings.battery_s and self._has_begun:
            self.is_over = True
            return []
        self._has_begun = True
        self._handed.append(self._waiting.popleft())
        self._left_s -= _duration_s(self._handed[-1:])
        return moves

    def _begin_round(self, here: PointM) -> None:
        if self._rounds < ROUNDS:
            self.take_back()
            self._rounds += bool(self._waiting)
        if self._waiting:
            return
        if self.chooser is None or self.close_ups is not None:
            self.is_over = True
        elif (legs := self.chooser.choose(self.viewpoints, here)) is not None:
            self.close_ups, self._waiting, self._rounds, self.is_over = legs, deque(legs), 1, not legs
            self._whole_s, self._left_s, self._done = _duration_s(legs), _duration_s(legs), float(not legs)

    def _slowed(self, leg: Leg, frames_per_s: float | None) -> Leg:
        job = self._job
        if frames_per_s is None or frames_per_s > 0.8 * job.settings.frames_per_s:
            return leg
        settings = job.settings.model_copy(update={"frames_per_s": frames_per_s})
        axis = int(abs(leg.end[1] - leg.start[1]) > abs(leg.end[0] - leg.start[0]))
        limits = speed_limits_m_s(job.camera, settings, leg.start[2] - job.camera.mount_position_m[0], axis)
        return replace(leg, speed_m_s=min(leg.speed_m_s, limits["frame rate"]))


def _duration_s(legs: Iterable[Leg]) -> float:
    return sum(leg.length_m / leg.speed_m_s + 1 for leg in legs)
