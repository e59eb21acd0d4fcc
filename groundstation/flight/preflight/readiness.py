"""From two addresses to a vehicle that is fit to take off: `doctor`, and the start of every flight."""

from collections.abc import Collection
from contextlib import ExitStack

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.plan import check_room
from crackfly.groundstation.flight.piloting.pilot import Rig
from crackfly.groundstation.flight.preflight.checks import check_deck, check_vehicle
from crackfly.groundstation.flight.safety.monitor import LINK_SILENT_S
from crackfly.groundstation.flight.vehicle.controller_app import ControllerApp
from crackfly.groundstation.flight.vehicle.deck import DeckStream
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.reflexes import Reflexes
from crackfly.groundstation.flight.vehicle.stages import takeoff_stage
from crackfly.groundstation.flight.vehicle.telemetry import SupervisorFlag, Telemetry
from crackfly.groundstation.flight.watching import Check

WAIVABLE = ("firmware", "lighthouse-deck", "ai-deck", "stations", "battery")
UPLOAD_WITHIN_S = 30.0
FLOOR_SLACK_M = 0.2
FURTHEST_TAKEOFF_M = 3.0  # from where the plan has it


def doctor(
    uri: str,
    deck: str | None,
    camera: Camera | None = None,
    clock: Clock | None = None,
    progress: Progress = no_progress,
) -> list[Check]:
    """Checks whichever of the two answers, and moves nothing."""
    clock, checks = clock or Clock(), []
    link = Link(uri, clock)
    with ExitStack() as stack:
        stream = stack.enter_context(DeckStream(deck, clock)) if deck else None
        progress("Checking the vehicle", 0.0)
        try:
            checks += check_vehicle(link, Telemetry(stack.enter_context(link)))
        except CrackflyError as error:
            checks.append(Check("radio", "failed", str(error)))
        progress("Checking the deck", 0.5)
        return checks + (check_deck(stream, camera) if stream else [])


def preflight(job: SurveyJob, rig: Rig, waived: Collection[str]) -> tuple[list[Check], SurveyJob]:
    """Also returns the job as it must be flown: from where the vehicle stands, not where the plan put it."""
    stream = check_deck(rig.deck, job.camera, rig.link.maintain)
    if stream[0].verdict == "failed":
        return stream, job
    _stop_idling_motors(job, rig)
    checks = check_vehicle(rig.link, rig.telemetry) + stream
    checks = [
        Check(check.name, "warning", f"Waived: {check.finding}")
        if check.verdict == "failed" and check.name in waived
        else check
        for check in checks
    ]
    if any(check.verdict == "failed" for check in checks):
        return checks, job
    try:
        moved = _from_here(job, rig)
    except CrackflyError as error:
        return [*checks, Check("takeoff", "failed", str(error))], job
    finding = f"The plan's wall is {moved.airspace.home[2]:.2f} m away. The vehicle cannot see obstacles."
    return [*checks, Check("takeoff", "ok", finding)], moved


def prepare_takeoff(job: SurveyJob, rig: Rig) -> tuple[Reflexes, ControllerApp]:
    """Uploads all that getting up and getting away need. The motors stay off."""
    link, telemetry, commander = rig.link, rig.telemetry, rig.commander
    reflexes, app = Reflexes(job), ControllerApp(link, telemetry, job)
    health = telemetry.health
    commander.release(arm=health.supervisor is not None and not health.shows(SupervisorFlag.ARMED))
    commander.teach(reflexes)
    commander.load(takeoff_stage(job, telemetry.pose.angles_rad[2]))

    def is_sent() -> bool:
        telemetry.maintain()
        commander.tick()
        app.beat(sets_up=True)
        rig.deck.take()
        return not (commander.is_ordering or commander.is_uploading)

    def obstacle() -> str | None:
        health = telemetry.health
        obstacles = {
            "the link is too slow": not is_sent() or telemetry.age_s > LINK_SILENT_S,
            "no frames arrive": rig.deck.age_s >= 1.0,
            "it does not arm": health.supervisor is not None and not health.shows(SupervisorFlag.CAN_FLY),
            "the app on its flight controller does not answer": not app.is_ready,
        }
        return commander.failure or next((why for why, holds in obstacles.items() if holds), None)

    link.wait(is_sent, UPLOAD_WITHIN_S)
    if not link.wait(lambda: obstacle() is None, 4.0):
        raise CrackflyError(f"The vehicle cannot take off: {obstacle()}. Restart it and try again.")
    return reflexes, app


def _stop_idling_motors(job: SurveyJob, rig: Rig) -> None:
    """A flight that lost its ground station ends on the floor with the motors still running."""
    telemetry, floor_m = rig.telemetry, job.settings.takeoff[2]

    def is_flying() -> bool:
        return telemetry.health.shows(SupervisorFlag.FLYING)

    rig.link.wait(lambda: telemetry.health.supervisor is not None and telemetry.age_s < 0.5, 1.0)
    if not is_flying():
        return
    rig.link.wait(lambda: not is_flying(), 1.0)
    poses = telemetry.recent(1.0)
    if is_flying() and poses and all(pose.position_m[2] < floor_m + 0.07 for pose in poses):
        rig.commander.land(floor_m - 0.1, 1.0)
        rig.link.wait(lambda: not is_flying(), 4.0)
        rig.commander.landing_ends_s = None


def _from_here(job: SurveyJob, rig: Rig) -> SurveyJob:
    x, y, z = rig.telemetry.pose.position_m
    planned_x, planned_y, floor_m = job.settings.takeoff
    if abs(z - floor_m) > FLOOR_SLACK_M or abs(complex(x - planned_x, y - planned_y)) > FURTHEST_TAKEOFF_M:
        raise CrackflyError(
            f"The vehicle is at x {x:.2f}, y {y:.2f}, z {z:.2f} m, but the plan takes off from the floor at "
            f"{planned_x:g}, {planned_y:g}, {floor_m:g}. Put it there, or change `takeoff` in the plan."
        )
    moved = SurveyJob(
        job.wall, job.camera, job.settings.model_copy(update={"takeoff": (x, y, min(z, floor_m))})
    )
    check_room(moved)
    return moved
