"""Chooses the close-ups after the survey, and calls them off when positioning is not good enough."""

from collections.abc import Callable

from flight_plans.airspace import Point
from flight_plans.legs import Job, Leg
from groundstation.flight.course import Course
from groundstation.flight.mission import Viewpoints
from groundstation.flight.suspects import Suspects
from groundstation.flight.telemetry import Telemetry

MOST_SIGMA_M = 0.025
MOST_STEP_M = 0.03


class CloseUps:
    def __init__(
        self,
        job: Job,
        suspects: Suspects,
        telemetry: Telemetry,
        course: Course,
        has_searched: Callable[[], bool],
        tell: Callable[[str], None],
    ) -> None:
        self._job, self._suspects, self._telemetry, self._course = job, suspects, telemetry, course
        self._has_searched, self._tell = has_searched, tell
        self.objection = ""

    def choose(self, viewpoints: Viewpoints, here: Point) -> list[Leg] | None:
        """None until the models have caught up with the survey."""
        if not self._has_searched():
            return None
        legs = self._suspects.legs(viewpoints, self._job.airspace.to_world(here))
        self._tell(f"Close-up passes to fly: {len(legs)}." if legs else "Nothing needs a close-up.")
        return legs

    def are_safe(self) -> bool:
        stations, course = self._telemetry.health.stations, self._course
        objections = {
            "only one base station is in use": stations is not None and stations < 2,
            "the position is too uncertain": course.steady_sigma_m > MOST_SIGMA_M,
            "the position estimate has stepped": course.steps.toward_wall_m > MOST_STEP_M,
        }
        if not self.objection and any(objections.values()):
            self.objection = next(why for why, holds in objections.items() if holds)
            self._tell(f"No more close-ups: {self.objection}.")
        return not self.objection
