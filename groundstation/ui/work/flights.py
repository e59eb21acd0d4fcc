"""A flight as a job, and the news that it sends to the window."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from crackfly.base.arrays import Grey
from crackfly.base.files import refuse_to_overwrite
from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.flight.watching import Check, Controls, FlightStatus, LiveFrame, Observer
from crackfly.groundstation.mapping.mosaic.live import LiveMosaic
from crackfly.groundstation.ui.work.channel import CANCEL, Channel

if TYPE_CHECKING:
    from crackfly.groundstation.flight.piloting.outcome import Outcome
    from crackfly.groundstation.rehearsal.demo import Demo

PAUSE, RESUME, STOP = "pause", "resume", "stop"  # and `CANCEL` lands; a number is the simulator's speed


@dataclass(frozen=True, eq=False)
class MarkedFrame:
    """A frame for the live view."""

    time_s: float
    grey: Grey
    boxes: list[tuple[tuple[float, ...], str]]  # each with its label


@dataclass(frozen=True)
class Ending:
    """What the window needs of an outcome, without the imports of a pilot."""

    folder: Path
    complete: bool
    state: State
    message: str
    frames: int


class _Relay(Observer):
    def __init__(self, channel: Channel, plan: Plan, asks: bool) -> None:
        self._channel, self._asks, self._mosaic = channel, asks, LiveMosaic(plan)
        self.controls = Controls()
        self.set_speed: Callable[[float], object] = lambda speed: None
        channel.tell(plan)

    def obey(self, order: str | float) -> None:
        controls = self.controls
        if isinstance(order, str):
            acts = {
                PAUSE: controls.pause,
                RESUME: controls.resume,
                CANCEL: controls.land,
                STOP: controls.emergency_stop,
            }
            acts.get(order, lambda: None)()
        else:
            self.set_speed(order)

    def checked(self, checks: list[Check]) -> None:
        self._channel.tell(checks)

    def confirm(self, question: str) -> bool:
        return not self._asks or self._channel.ask(question)

    def status(self, status: FlightStatus) -> None:
        self._channel.tell(status)

    def notice(self, message: str) -> None:
        self._channel.tell(message)

    def frame(self, frame: LiveFrame) -> None:
        tracked = [(tuple(each.box), f"Crack {each.id}") for each in frame.sightings]
        found = [(tuple(box[:4]), f"{box[4]:.0%}") for box in frame.detection.boxes]
        self._channel.tell(MarkedFrame(frame.time_s, frame.grey, tracked or found))
        if not (frame.file and frame.trusted):
            return
        if patch := self._mosaic.add(frame.grey, frame.world_from_body, frame.crack_probability):
            self._channel.tell(patch)


def fly_vehicle(channel: Channel, plan: Plan, uri: str, deck: str, folder: Path, close_ups: bool) -> Ending:
    from crackfly.groundstation.flight.fly import Options, fly

    relay = _Relay(channel, plan, asks=True)
    channel.listen(relay.obey)
    options = Options(close_ups=close_ups, track=True)
    outcome = fly(
        plan, uri, deck, folder, options, observer=relay, controls=relay.controls, progress=channel.progress
    )
    return _ending([outcome])


def fly_demo(channel: Channel, demo: "Demo | int", folder: Path) -> Ending:
    """A number is the seed of the usual demo."""
    from crackfly.groundstation.rehearsal.demo import prepare_demo
    from crackfly.groundstation.rehearsal.flight import fly_simulated

    refuse_to_overwrite(folder)  # simulated frames must never join an unfinished real inspection
    demo = prepare_demo(demo) if isinstance(demo, int) else demo
    relay = _Relay(channel, demo.plan, asks=False)
    with demo.simulation() as simulation:
        relay.set_speed = lambda speed: setattr(simulation.clock, "speed", speed)
        channel.listen(relay.obey)
        return _ending(
            fly_simulated(
                demo.plan,
                simulation,
                folder,
                replace(demo.options, track=True),
                observer=relay,
                controls=relay.controls,
                progress=channel.progress,
            )
        )


def rehearse(
    channel: Channel, plan: Plan, seed: int, close_ups: bool, photo: Path | None, folder: Path
) -> Ending:
    from crackfly.groundstation.rehearsal.own_plan import rehearsal_of

    return fly_demo(channel, rehearsal_of(plan, seed, close_ups, photo), folder)


def _ending(outcomes: "list[Outcome]") -> Ending:
    last = outcomes[-1]
    return Ending(last.folder, last.complete, last.state, last.message, sum(each.frames for each in outcomes))
