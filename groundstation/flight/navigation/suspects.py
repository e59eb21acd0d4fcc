"""Where on the wall the survey saw something that deserves a closer look."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.patterns import CLOSE_UP_STANDOFF_M, close_up_legs
from crackfly.groundstation.flight.navigation.mission import DEPTH_SLACK, Viewpoints
from crackfly.onboard.inference.two_stage import ScoredBox

CELL_M = 0.03
SEARCH_EVERY = 0.22  # of a frame's smaller side, so that each place is searched some four times
VOTES = 2
LEAST_PIXELS = 4  # in a cell


class Suspects:
    def __init__(self, job: SurveyJob, segmenter: Callable[[Grey], Floats]) -> None:
        self._job, self._segmenter = job, segmenter
        self._wall_from_world = job.wall.wall_from_world
        self._votes: Counter[tuple[int, int]] = Counter()
        self._searched_at_m = np.full(2, np.inf)

    def wants(self, world_from_body: Floats) -> bool:
        """Whether a frame from there is part of the survey, and shows enough that is new."""
        position_m, view = (self._wall_from_world @ world_from_body)[:3, 3], self._job.view
        if abs(position_m[2] - view.distance_m) > DEPTH_SLACK * view.distance_m:
            return False
        return math.dist(position_m[:2], self._searched_at_m) > SEARCH_EVERY * min(view.size_m)

    def search(self, grey: Grey, world_from_body: Floats, boxes: Sequence[ScoredBox]) -> Floats:
        """A box counts whole only where the segmenter finds nothing in it. Returns the crack probability."""
        wall_from_body, camera = self._wall_from_world @ world_from_body, self._job.camera
        self._searched_at_m = wall_from_body[:2, 3]
        probability = self._segmenter(grey)
        suspect = probability > 0.5
        for box in boxes:
            left, top, right, bottom = (max(round(side), 0) for side in box[:4])
            if not suspect[top:bottom, left:right].any():
                suspect[top:bottom:4, left:right:4] = True
        wall_from_camera = self._job.wall.wall_from_camera(world_from_body, camera)
        rays, lens_m = camera.pixel_rays[suspect] @ wall_from_camera[:3, :3].T, wall_from_camera[:3, 3]
        points_m = lens_m[:2] + rays[:, :2] * lens_m[2] / np.maximum(-rays[:, 2:], 0.1)
        inside = ((points_m > 0) & (points_m < (self._job.wall.width_m, self._job.wall.height))).all(axis=1)
        cells, counts = np.unique((points_m[inside] // CELL_M).astype(int), axis=0, return_counts=True)
        self._votes.update((u, v) for u, v in cells[counts >= LEAST_PIXELS].tolist())
        return probability

    def legs(self, viewpoints: Viewpoints, start_world: Floats) -> list[Leg]:
        """Over the suspect places that no close-up has shown yet."""
        view = viewpoints.view_at(CLOSE_UP_STANDOFF_M + self._job.camera.mount_position_m[0])
        low_m, high_m = np.reshape(view.footprint_m, (2, 2))
        boxes = []
        for cell in sorted(cell for cell, votes in self._votes.items() if votes >= VOTES):
            middle_m = CELL_M * np.add(cell, 0.5)
            near = viewpoints.near(middle_m - high_m, middle_m - low_m)
            offsets_m = middle_m - near[near[:, 2] < (1 + DEPTH_SLACK) * view.distance_m, :2]
            if not ((offsets_m > low_m) & (offsets_m < high_m)).all(axis=1).any():
                u, v = cell
                boxes.append((u * CELL_M, v * CELL_M, (u + 1) * CELL_M, (v + 1) * CELL_M))
        return close_up_legs(self._job, boxes, start_world) if boxes else []
