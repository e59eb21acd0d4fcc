"""Chooses the close-ups after the survey, and calls them off when positioning is not good enough."""

from collections.abc import Callable

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.navigation.mission import Viewpoints
from crackfly.groundstation.flight.navigation.suspects import Suspects
from crackfly.groundstation.flight.piloting.pilot import Rig
from crackfly.groundstation.flight.watching import Worker

MOST_SIGMA_M = 0.025
MOST_STEP_M = 0.03


class CloseUps:
    def __init__(
        self,
        job: SurveyJob,
        suspects: Suspects,
        rig: Rig,
        course: Course,
        models: Worker,
        tell: Callable[[str], None],
    ) -> None:
        self._job, self._suspects, self._rig, self._course = job, suspects, rig, course
        self._models, self._tell = models, tell
        self._is_asked = False
        self._legs: list[Leg] | None = None
        self.objection = ""

    def choose(self, viewpoints: Viewpoints, here: PointM) -> list[Leg] | None:
        """None until the models' thread has got through the survey's frames, and then through this."""

        def lay_out() -> None:
            legs = self._suspects.legs(viewpoints, self._job.airspace.to_world(here))
            self._tell(f"Close-up passes to fly: {len(legs)}." if legs else "Nothing needs a close-up.")
            self._legs = legs

        if not self._is_asked:
            self._is_asked = True
            self._models.submit(lay_out)
            self._rig.link.clock.catch_up(lambda: not self._models.backlog)
        return self._legs

    def are_safe(self) -> bool:
        stations, course = self._rig.telemetry.health.stations, self._course
        objections = {
            "only one base station is in use": stations is not None and stations < 2,
            "the position is too uncertain": course.steady_sigma_m > MOST_SIGMA_M,
            "the position estimate has stepped": course.steps.toward_wall_m > MOST_STEP_M,
            "a draught has pushed the vehicle toward the wall": course.was_pushed,
        }
        if not self.objection and any(objections.values()):
            self.objection = next(why for why, holds in objections.items() if holds)
            self._tell(f"No more close-ups: {self.objection}.")
        return not self.objection
