"""The flight of the distance trial: a few viewpoints around a known crack, from each of several distances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.plan import Plan, check_room, make_job, plan_legs
from crackfly.flight_plans.preview import NEAR_EDGE_M
from crackfly.flight_plans.wall import Wall

DISTANCES_M = (0.15, 0.2, 0.25, 0.3, 0.4)
MAX_DISTANCES = 10
HOLD_S = 2.0
# Where the spot falls in the frame, as shares of its size from the middle. Cracks near a border are missed
# more often, so a trial with the crack always centred would flatter every distance.
_PLACES = ((-0.22, -0.15), (0.22, -0.15), (0.22, 0.15), (-0.22, 0.15))

Spot = tuple[float, float]  # u and v on the wall, in metres


@dataclass(frozen=True)
class TrialStation:
    """One viewpoint of the trial, and what is truly in front of it."""

    standoff_m: float
    spot: Spot
    cracked: bool
    leg: Leg


@dataclass(frozen=True)
class TrialPlan:
    plan: Plan
    stations: tuple[TrialStation, ...]

    @property
    def risks(self) -> list[str]:
        """Passing the wall's end is allowed, since the wall may be a small board."""
        found = [f"The trial ends with the propellers {100 * self.plan.clearance_m:.0f} cm from the wall."]
        places_m = [station.leg.start[0] for station in self.stations]
        for side, beyond_m in (("left", -min(places_m)), ("right", max(places_m) - self.plan.wall.width_m)):
            if beyond_m > -NEAR_EDGE_M:
                room_cm = 100 * (beyond_m + NEAR_EDGE_M)
                found.append(
                    f"It needs {math.ceil(room_cm)} cm of free air beyond the wall's {side} end. "
                    "If that is a corner of the room, choose a spot further from it."
                )
        return found


def plan_trial(
    wall: Wall,
    camera: Camera,
    distances_m: Sequence[float] = DISTANCES_M,
    crack: Spot | None = None,
    sound: Spot | None = None,
    **settings: Any,
) -> TrialPlan:
    """The crack passes through a spot, by default the wall's middle. A sound spot counts false alarms.

    The furthest distance comes first, so that a flight which is cut short has risked least.
    """
    far_to_near = sorted(set(distances_m), reverse=True)
    if not 0 < len(far_to_near) <= MAX_DISTANCES or (-np.diff(far_to_near) < 0.0199).any():
        raise CrackflyError(f"Give up to {MAX_DISTANCES} distances, each at least 2 cm from the others.")
    spots = {True: crack or (wall.width_m / 2, wall.height / 2)} | ({False: sound} if sound else {})
    jobs = [make_job(wall, camera, **settings | {"standoff": far, "pattern": "grid"}) for far in far_to_near]
    check_room(jobs[-1])
    stations = tuple(
        TrialStation(job.settings.standoff, spot, cracked, leg)
        for job in jobs
        for cracked, spot in spots.items()
        for leg in _viewpoints(job, spot)[:: 1 if cracked else 2]
    )
    return TrialPlan(plan_legs(jobs[0], [station.leg for station in stations]), stations)


def _viewpoints(job: SurveyJob, spot: Spot) -> list[Leg]:
    if not (0 <= spot[0] <= job.wall.width_m and 0 <= spot[1] <= job.wall.height):
        raise CrackflyError(f"The spot at u {spot[0]:g} m, v {spot[1]:g} m is not on the wall.")
    view = job.view
    centres = spot - np.reshape(view.footprint_m, (2, 2)).mean(axis=0) + np.multiply(_PLACES, view.size_m)
    lowest, highest = job.airspace.heights_v_m
    if centres[:, 1].min() < lowest or centres[:, 1].max() > highest:
        raise CrackflyError(
            f"Unsafe plan: seeing the spot at v {spot[1]:g} m from {100 * job.settings.standoff:g} cm would "
            "take the vehicle too near the floor or ceiling. Choose a spot further from both."
        )
    return [
        Leg((u, v, view.distance_m), (u, v, view.distance_m), job.speed_m_s, HOLD_S)
        for u, v in centres.tolist()
    ]
