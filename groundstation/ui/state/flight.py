"""The window's hold on a flight. There is one at a time, real or simulated."""

import time
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.flight.watching import FlightStatus
from crackfly.groundstation.ui.work.channel import CANCEL, YES, Question
from crackfly.groundstation.ui.work.flights import PAUSE, RESUME, STOP, Ending
from crackfly.groundstation.ui.work.jobs import Job, Jobs

VEHICLE_LANE = "vehicle"
URI_HINT, DECK_HINT = "radio://…", "HOST or HOST:PORT"
SILENT_S = 1.0
PILOT_LOST = (
    "crackfly's pilot stopped unexpectedly. The vehicle's last order backs off the wall and ends on the "
    "floor, but its motors may still be running: switch it off."
)


class Flight(QObject):
    began = Signal()
    changed = Signal()  # not for each status
    reported = Signal(object)
    ended = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self.job: Job | None = None
        self.is_paused = False
        self._reset(Path(), is_simulated=False)

    @property
    def is_on(self) -> bool:
        return self.job is not None

    @property
    def is_airborne(self) -> bool:
        return self.is_on and self.status is not None

    @property
    def silent_s(self) -> float | None:
        """The age of what is known of the vehicle, once it is too old to trust."""
        if self.job is None or self.status is None or self.status.state is State.LANDED:
            return None
        age_s = self.status.telemetry_age_s + time.monotonic() - self._heard_s
        return age_s if age_s > SILENT_S else None

    def start(self, job: Job, folder: Path, is_simulated: bool) -> None:
        self._reset(folder, is_simulated)
        self.job = job
        job.must_finish, job.is_listed, job.if_lost = True, False, PILOT_LOST
        job.reported.connect(self._hear)
        job.succeeded.connect(lambda ending: setattr(self, "ending", ending))
        job.ended.connect(self._end)
        self.began.emit()
        self._jobs.add(job, VEHICLE_LANE)
        self.changed.emit()

    def take_off(self) -> None:
        if self.question:
            self._order(YES)

    def toggle_pause(self) -> None:
        if self.is_airborne and not self.is_landing:
            self.is_paused = not self.is_paused
            self._order(PAUSE if self.is_paused else RESUME)

    def land(self) -> None:
        """Before takeoff, this cancels the flight."""
        self.is_landing = self.is_on
        self._order(CANCEL)

    def emergency_stop(self) -> None:
        self._order(STOP)
        self.land()  # which also answers a question that is still open

    def set_speed(self, speed: float) -> None:
        if self.job and self.is_simulated:
            self.job.order(speed)

    def _order(self, order: str) -> None:
        if self.job:
            self.job.order(order)
            self.question = ""
            self.changed.emit()

    def _reset(self, folder: Path, is_simulated: bool) -> None:
        self.folder, self.is_simulated = folder, is_simulated
        self.status: FlightStatus | None = None
        self.ending: Ending | None = None
        self.question, self._heard_s = "", 0.0
        self.is_paused = self.is_landing = False

    def _hear(self, news: object) -> None:
        if isinstance(news, FlightStatus):
            before, self.status, self._heard_s = self.status, news, time.monotonic()
            if before is None or before.state is not news.state:
                self.changed.emit()
        elif isinstance(news, Question) and not self.is_landing:
            self.question = news.words
            self.changed.emit()
        self.reported.emit(news)

    def _end(self) -> None:
        self.job, self.question, self.is_paused = None, "", False
        self.changed.emit()
        self.ended.emit()
