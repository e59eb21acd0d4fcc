"""How a flight ended, in figures and in one sentence that claims no more than is known."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crackfly.flight_plans.legs import Leg
from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.navigation.mission import Mission
from crackfly.groundstation.flight.piloting.pilot import Pilot
from crackfly.groundstation.flight.recording.recorder import Recorder
from crackfly.groundstation.flight.safety.policy import Condition, State, in_words
from crackfly.onboard.controller.heartbeat import GuardianStatus

_RESUME = "Fly again into the same folder to add what is missing."
_REMEDIES = {
    Condition.BATTERY_LOW: "Fit a full one.",
    Condition.STATION_HIDDEN: "Clear its view of the wall, or fly on one station with --stations 1.",
    Condition.POSITION_LOST: "Clear the base stations' view of the wall.",
    Condition.POSITION_STEPPED: "Cover shiny surfaces, or estimate the stations' geometry again.",
    Condition.STREAM_STALLED: "Move nearer to the deck, or restart the vehicle.",
    Condition.OFF_COURSE: "Check the propellers, and restart the vehicle.",
    Condition.NO_LIFT_OFF: "Check the propellers and the battery, and restart the vehicle.",
    Condition.LINK_SILENT: "Bring the Crazyradio nearer, or change the channel.",
}
_TAKEOVERS = {
    GuardianStatus.LINK_LOST: f"the link was lost. {_REMEDIES[Condition.LINK_SILENT]}",
    GuardianStatus.PILOT_LOST: "the pilot's heartbeat stopped.",
    GuardianStatus.BATTERY_LOW: f"the battery is low. {_REMEDIES[Condition.BATTERY_LOW]}",
    GuardianStatus.WALL_AHEAD: "a setpoint came too near to the wall. Please report this.",
}


@dataclass(frozen=True)
class Outcome:
    folder: Path
    complete: bool  # nothing is left to fly, and the vehicle is known to have landed
    state: State
    message: str
    frames: int  # saved in this flight
    flown_s: float
    surveyed: float  # the share of the plan's path that has trusted frames, over all flights
    close_ups: int  # passes chosen in this flight
    least_clearance_m: float | None  # by the estimate
    changes: tuple[tuple[float, State, Condition], ...] = ()  # seconds after takeoff, the new state, and why
    error: Exception | None = None

    def summary(self) -> dict[str, Any]:
        return {
            "outcome": self.state.name.lower(),
            "complete": self.complete,
            "message": self.message,
            "frames": self.frames,
            "flown_s": round(self.flown_s, 1),
            "surveyed": round(self.surveyed, 3),
            "close_ups": self.close_ups,
            "least_clearance_m": self.least_clearance_m and round(self.least_clearance_m, 3),
            "changes": [
                {"time_s": round(time_s, 2), "state": state.name.lower(), "reason": reason.name.lower()}
                for time_s, state, reason in self.changes
            ],
        }


def outcome_of(
    recorder: Recorder,
    plan: Plan,
    pilot: Pilot | None,
    mission: Mission,
    disk_failure: Exception | None,
    no_close_ups: str,
) -> Outcome:
    holes, close_up_holes = mission.holes()
    surveyed = max(1 - _size(holes) / _size(list(plan.legs)), 0.0)
    if pilot is None:
        return Outcome(recorder.folder, True, State.LANDED, "Nothing was left to fly.", 0, 0.0, 1.0, 0, None)
    error = disk_failure or pilot.error
    complete = pilot.state is State.LANDED and not (holes or close_up_holes or no_close_ups or error)
    sentences = [_ending(pilot)]
    if error:
        cause = error.strerror if isinstance(error, OSError) else f"{type(error).__name__}: {error}"
        sentences.append(f"{'Saving failed' if disk_failure else 'The error was'} ({cause}).")
    elif holes:
        sentences.append(f"{surveyed:.0%} of the survey is in hand; gaps left: {len(holes)}.")
    elif no_close_ups or close_up_holes:
        sentences.append(
            f"The survey is whole, but close-ups are missing: {no_close_ups or 'not all were flown'}."
        )
    return Outcome(
        recorder.folder,
        complete,
        pilot.state,
        "The inspection is complete." if complete else " ".join([*sentences, _RESUME]),
        recorder.saved,
        pilot.changes[-1][0],
        surveyed,
        len(mission.close_ups or ()),
        pilot.least_clearance_m,
        tuple(pilot.changes),
        error,
    )


def _ending(pilot: Pilot) -> str:
    if pilot.state is State.LOST and pilot.app.is_fitted:
        return (
            "The link is lost, so no landing is confirmed. The app on the flight controller should have "
            "landed the vehicle away from the wall, and stopped its motors."
        )
    if pilot.state is State.LOST:
        return (
            "The link is lost, so the vehicle's fate is unknown. Its last order ends on the floor, away "
            "from the wall, but its motors may still be running: switch it off."
        )
    if pilot.state is State.STOPPED:
        return "The emergency stop was sent. Check the vehicle, and restart it."
    if pilot.state is State.CRASHED:
        return "The vehicle crashed or locked its motors. Check it, and restart it."
    if any(reason is Condition.HOME for _, _, reason in pilot.changes):
        return "Landed at the takeoff point. Fit a full battery."
    if takeover := pilot.app.takeover:
        return f"The app on the flight controller landed the vehicle, because {_TAKEOVERS[takeover]}"
    remedy = next((_REMEDIES[reason] for reason in pilot.why_landing if reason in _REMEDIES), "")
    return f"Landed early, because {in_words(pilot.why_landing)}. {remedy}".strip()


def _size(legs: list[Leg]) -> float:
    """A viewpoint has no length, and still counts."""
    return sum(leg.length_m + 0.01 for leg in legs)
