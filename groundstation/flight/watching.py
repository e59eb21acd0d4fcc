"""How a window or a terminal watches and steers a flight, without being able to delay it."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from crackfly.base.arrays import Floats, Grey
from crackfly.flight_plans.airspace import PointM
from crackfly.groundstation.flight.safety.policy import State
from crackfly.onboard.inference.two_stage import Detection

if TYPE_CHECKING:  # it imports scipy, which would delay every flight
    from crackfly.groundstation.extensions.tracking.tracker import Sighting

CheckVerdict = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    verdict: CheckVerdict
    finding: str  # with how to mend it, unless all is well


@dataclass(frozen=True)
class FlightStatus:
    time_s: float  # since takeoff
    state: State
    reason: str  # for being in that state
    task: str
    done: float  # of the task
    position_m: PointM  # the estimate: u, v, and the distance of the vehicle's centre from the wall
    clearance_m: float  # from the propellers, by the estimate
    position_sigma_m: float  # as the vehicle's filter rates itself; 0 if it does not say
    off_course_m: float
    battery_v: float | None
    stations: int | None
    telemetry_age_s: float
    frame_age_s: float
    frames_saved: int


@dataclass(frozen=True, eq=False)
class LiveFrame:
    time_s: float  # since takeoff
    grey: Grey
    world_from_body: Floats
    trusted: bool  # so far: later telemetry may still show its pose to be wrong
    file: str | None  # within frames/, or None on the way to and from the wall
    detection: Detection
    sightings: tuple["Sighting", ...] = ()  # one box and id for each crack, if the flight tracks them
    crack_probability: Floats | None = None  # on the frames that the segmenter searched for close-ups


class Observer:
    """Override what you need. In flight, calls come from one thread of their own; a slow one misses some."""

    def checked(self, checks: list[Check]) -> None:
        """Before takeoff."""

    def confirm(self, question: str) -> bool:
        """The last word before takeoff. It may block."""
        return True

    def status(self, status: FlightStatus) -> None:
        """About twenty times a second."""

    def frame(self, frame: LiveFrame) -> None:
        """In order."""

    def notice(self, message: str) -> None:
        """A change of state or of plan, as a sentence. These are never missed."""


class Controls:
    """Safe to call from any thread, and from a signal handler."""

    def __init__(self) -> None:
        self.paused = self.landing = self.stopped = False

    def pause(self) -> None:
        """Backs off the wall and hovers, for as long as the battery allows."""
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def land(self) -> None:
        """Backs off the wall and lands there. Before takeoff, it cancels the flight."""
        self.landing = True

    def emergency_stop(self) -> None:
        """Cuts the motors. The vehicle falls, and stays locked until it is restarted."""
        self.stopped = True


class Worker:
    """Runs jobs in order on a thread. The first failure is kept for the pilot, and the rest still run."""

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self.backlog = 0
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object], unless_behind: int | None = None) -> None:
        with self._lock:
            if unless_behind is None or self.backlog < unless_behind:
                self.backlog += 1
                self._jobs.put(job)

    def finish(self, timeout_s: float | None = None) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except Exception as error:
                self.failure = self.failure or error
            with self._lock:
                self.backlog -= 1
