"""Measures a wall with the vehicle itself, so that an error in the room's frame cancels out in flight."""

import math
from collections.abc import Callable

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.base.transforms import transform_points
from crackfly.base.yaml_files import validate
from crackfly.flight_plans.airspace import TIPS_AHEAD_M
from crackfly.flight_plans.wall import Wall
from crackfly.groundstation.flight.preflight.checks import check_vehicle
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import Pose, Telemetry

CORNERS = ("lower left", "lower right", "upper right")
STILL_S, STILL_M, MOVED_M, PATIENCE_S = 2.0, 0.008, 0.1, 60.0
CARRY_PARAMETER = "crackfly.carryTo"  # a corner's number, or 0 for the floor
MOST_LEAN_M = 0.08
MOST_SKEW_RAD = math.radians(45)


def measure_wall(
    uri: str, ask: Callable[[str], None], clock: Clock | None = None, progress: Progress = no_progress
) -> Wall:
    """`ask` is given each corner's name, and returns once the user is on the way. The motors stay off."""
    with Link(uri, clock or Clock()) as link:
        telemetry = Telemetry(link)
        for check in check_vehicle(link, telemetry):
            if check.verdict == "failed" and check.name in ("radio", "lighthouse-deck", "stations"):
                raise CrackflyError(f"Cannot measure the wall ({check.name}). {check.finding}")
        held = [telemetry.pose]
        try:
            for number, corner in enumerate(CORNERS, 1):
                ask(corner)
                _have_carried(link, number)
                held.append(_held_pose(link, telemetry, corner, held[-1], progress))
        finally:
            _have_carried(link, 0)
    return wall_from_corners(*held[1:])


def wall_from_corners(left: Pose, right: Pose, top: Pose) -> Wall:
    """From the vehicle's poses. A wall that overhangs is put where it comes furthest into the room."""
    bottom_m = min(left.position_m[2], right.position_m[2])
    if top.position_m[2] < max(left.position_m[2], right.position_m[2]) + 0.05:
        raise CrackflyError("The upper corner is not above the lower ones. Measure again.")
    ends = {"lower_left": left.position_m, "lower_right": right.position_m}
    centres = validate(Wall, {**ends, "height": top.position_m[2] - bottom_m}, "The measured wall")
    if any(
        abs(math.remainder(pose.angles_rad[2] - centres.facing_yaw_rad, math.tau)) > MOST_SKEW_RAD
        for pose in (left, right)
    ):
        raise CrackflyError(
            "The vehicle did not face the wall, or left and right were swapped. Measure again. If it did, "
            "its heading is wrong: switch it on facing along the room's x axis."
        )
    lean_m = float(transform_points(centres.wall_from_world, top.position_m)[2])
    if abs(lean_m) > MOST_LEAN_M:
        raise CrackflyError(
            f"The upper corner lies {100 * abs(lean_m):.0f} cm off the plane of the lower ones. "
            "The wall must be upright; if it is, estimate the base stations' geometry again in cfclient."
        )
    shift_m = (max(lean_m, 0) - TIPS_AHEAD_M) * centres.world_from_wall[:3, 2]
    moved = {name: np.round(np.add((*end[:2], bottom_m), shift_m), 4).tolist() for name, end in ends.items()}
    return validate(Wall, {**moved, "height": round(centres.height, 4)}, "The measured wall")


def _have_carried(link: Link, corner: int) -> None:
    """Nobody can pick up the vehicle of `crackfly sim`, so it lends a hand. No real one has the parameter."""
    if link.is_up and link.parameter(CARRY_PARAMETER) is not None:
        link.cf.param.set_value(CARRY_PARAMETER, corner)
        link.wait(lambda: link.parameter(CARRY_PARAMETER) == corner, 1.0)


def _held_pose(link: Link, telemetry: Telemetry, corner: str, last: Pose, progress: Progress) -> Pose:
    asked_s = link.clock.now()

    def positions() -> Floats:
        return np.array([pose.position_m for pose in telemetry.recent(STILL_S)])

    def is_held() -> bool:
        waited_s, recent = link.clock.now() - asked_s, positions()
        progress(f"Hold it still at the {corner} corner", waited_s / PATIENCE_S)
        in_sight = telemetry.age_s < 0.5 and telemetry.health.lighthouse_status in (None, 2)
        still = len(recent) > 12 and recent.std(axis=0).max() < STILL_M
        return waited_s > STILL_S and in_sight and still and math.dist(recent[-1], last.position_m) > MOVED_M

    if not link.wait(is_held, PATIENCE_S):
        raise CrackflyError(
            f"The vehicle was not held still at the {corner} corner, in sight of a base station, within "
            f"{PATIENCE_S:.0f} s. Hold it from below, and stand clear of the stations' view."
        )
    return Pose(0.0, tuple(np.median(positions(), axis=0).tolist()), telemetry.pose.angles_rad)
