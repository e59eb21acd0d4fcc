"""Gives each frame its pose, and hands it to the disk and to the models, which have a thread each."""

import math
from collections import deque
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from crackfly.base.arrays import Floats, Grey
from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.transforms import rigid
from crackfly.flight_plans.legs import SurveyJob
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.navigation.mission import Viewpoints
from crackfly.groundstation.flight.navigation.suspects import Suspects
from crackfly.groundstation.flight.recording.recorder import FlightRecord, Recorder
from crackfly.groundstation.flight.safety.policy import DISTRUST, Condition
from crackfly.groundstation.flight.vehicle.deck import Picture
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry
from crackfly.groundstation.flight.watching import LiveFrame, Worker
from crackfly.onboard.inference.two_stage import Detection

if TYPE_CHECKING:  # it imports scipy, which would delay every flight
    from crackfly.groundstation.extensions.tracking.tracker import Sighting, Tracker

AT_THE_WALL_M = 0.15  # beyond the survey's distance
WAIT_FOR_POSE_S = 0.8
DISTRUST_AFTER_S = 0.5
MOST_UNSAVED = 1000  # frames, about two minutes of them
SHOWN_BACKLOG = 8


@dataclass(frozen=True)
class LiveModels:
    two_stage: Callable[[Grey], Detection]
    suspects: Suspects | None = None
    tracker: "Tracker | None" = None
    defers_to_deck: bool = True  # whose results then stand in for `two_stage`


class FramePipeline:
    def __init__(
        self,
        job: SurveyJob,
        recorder: Recorder,
        viewpoints: Viewpoints,
        live_models: LiveModels,
        show: Callable[[LiveFrame], None],
    ) -> None:
        self._job, self._recorder, self._viewpoints, self._live_models, self._show = (
            job,
            recorder,
            viewpoints,
            live_models,
            show,
        )
        self.disk, self.models = Worker("disk"), Worker("models")
        self._waiting: deque[Picture] = deque()
        self._unjudged: deque[FlightRecord] = deque()
        self._distrusted_s: deque[tuple[float, float]] = deque(maxlen=20)
        self.judged_until_s = -math.inf
        self._is_recording = False
        self.takeoff_s = math.inf

    @property
    def has_failed(self) -> bool:
        return self.disk.failure is not None or self.disk.backlog > MOST_UNSAVED

    @property
    def saved(self) -> int:
        return self._recorder.saved

    def judge(self, conditions: Set[Condition], heard_s: float, now_s: float) -> None:
        """A frame is saved as untrusted, and trusted once no later news can show its pose to be wrong."""
        if before_s := max((DISTRUST[each] for each in conditions if each in DISTRUST), default=0):
            from_s = heard_s - before_s
            if self._distrusted_s and self._distrusted_s[-1][1] >= from_s:
                from_s = min(from_s, self._distrusted_s.pop()[0])
            self._distrusted_s.append((from_s, now_s + DISTRUST_AFTER_S))
        self.judged_until_s = heard_s - max(DISTRUST.values())
        while self._unjudged and self._unjudged[0].time_s + self.takeoff_s < self.judged_until_s:
            record = self._unjudged.popleft()
            if not self._is_doubted(record.time_s + self.takeoff_s):
                self.disk.submit(partial(self._recorder.trust_frame, record))
                self._viewpoints.add(self._job.airspace.point(record.position_m))

    def take(
        self, pictures: list[Picture], telemetry: Telemetry, course: Course, leaving: bool, is_last: bool
    ) -> None:
        """Saves from reaching the wall until `leaving` it. Each frame waits for the telemetry around it."""
        self._waiting += pictures
        while self._waiting:
            time_s = telemetry.vehicle_time_s(self._waiting[0].time_s)
            if not is_last and telemetry.pose.time_s <= time_s > telemetry.vehicle_time_s() - WAIT_FOR_POSE_S:
                return
            measured = telemetry.pose_at(time_s)
            pose = measured or course.guess_pose(time_s)
            point, picture = self._job.airspace.point(pose.position_m), self._waiting.popleft()
            at_the_wall = point[2] < self._job.view.distance_m + AT_THE_WALL_M
            self._is_recording = at_the_wall or (self._is_recording and not leaving)
            record = FlightRecord(
                self._recorder.name_for(picture) if self._is_recording else "",
                picture,
                time_s - self.takeoff_s,
                pose.position_m,
                quaternion_from_angles(pose.angles_rad),
                measured is not None and not self._is_doubted(time_s),
            )
            if record.file:
                self.disk.submit(partial(self._recorder.save_frame, record))
                if record.trusted:
                    self._unjudged.append(record)
            self.models.submit(
                partial(self._look_at, record), MOST_UNSAVED if record.file else SHOWN_BACKLOG * 4
            )

    def finish(self) -> None:
        self.models.finish()
        self.disk.finish()

    def _is_doubted(self, time_s: float) -> bool:
        return any(from_s < time_s < until_s for from_s, until_s in self._distrusted_s)

    def _look_at(self, record: FlightRecord) -> None:
        live_models, grey = self._live_models, record.picture.grey
        on_deck = record.picture.results if live_models.defers_to_deck else None
        found = (
            Detection(on_deck.score, list(on_deck.boxes), on_deck.crack)
            if on_deck
            else live_models.two_stage(grey)
        )
        world_from_body = rigid(rotation_from_quaternion(record.quaternion), record.position_m)
        sightings = self._track(record, found, world_from_body)
        probability = None
        if (
            live_models.suspects
            and record.file
            and record.trusted
            and live_models.suspects.wants(world_from_body)
        ):
            probability = live_models.suspects.search(grey, world_from_body, found.boxes)
        if record.file:
            line = {
                "file": record.file,
                "score": round(found.score, 4),
                "boxes": [[round(value, 3) for value in box] for box in found.boxes],
                "crack": found.crack,
                "source": "deck" if on_deck else "ground",
            }
            self.disk.submit(partial(self._recorder.save_detection, line))
        file = record.file or None
        self._show(
            LiveFrame(
                record.time_s, grey, world_from_body, record.trusted, file, found, sightings, probability
            )
        )

    def _track(
        self, record: FlightRecord, found: Detection, world_from_body: Floats
    ) -> tuple["Sighting", ...]:
        if not (self._live_models.tracker and record.file):
            return ()
        wall_from_camera = self._job.wall.wall_from_camera(world_from_body, self._job.camera)
        pose = wall_from_camera if record.trusted else None
        return tuple(self._live_models.tracker.update(record.picture.grey, found.boxes, pose))
