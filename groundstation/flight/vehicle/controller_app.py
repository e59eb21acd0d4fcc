"""The pilot's side of the optional app on the flight controller."""

import math

from crackfly.flight_plans.legs import SurveyJob
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.reflexes import nearest_planned_m
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry
from crackfly.onboard.controller.heartbeat import STATUS_VARIABLE, GuardianStatus, Heartbeat

BEAT_EVERY_S = 0.25
WALL_SLACK_M = 0.05
OUT_OF_TOUCH_S = 1.0  # without telemetry, after which the app knows more than the pilot


class ControllerApp:
    """Does nothing on stock firmware."""

    def __init__(self, link: Link, telemetry: Telemetry, job: SurveyJob) -> None:
        self._link, self._telemetry = link, telemetry
        self.is_fitted = link.has_variable(STATUS_VARIABLE)
        self._beaten_s = -math.inf
        x, y = job.wall.world_from_wall[:2, 2].tolist()
        self._heartbeat = Heartbeat(
            uses_lighthouse=telemetry.health.lighthouse_status == 2,
            outward_x=x,
            outward_y=y,
            wall_m=x * job.wall.lower_left[0] + y * job.wall.lower_left[1],
            nearest_m=nearest_planned_m(job) - WALL_SLACK_M,
            clear_m=job.airspace.travel_n_m,
            floor_m=job.settings.takeoff[2],
        )

    @property
    def is_ready(self) -> bool:
        return not self.is_fitted or self._telemetry.health.guardian == GuardianStatus.WATCHING

    @property
    def takeover(self) -> GuardianStatus | None:
        """Why it has taken over, if it has said so."""
        status = self._telemetry.health.guardian
        return status if status is not None and status > GuardianStatus.WATCHING else None

    @property
    def is_in_charge(self) -> bool:
        """Or soon will be. An order might then only start the motors of a vehicle that has landed."""
        return self.is_fitted and (self.takeover is not None or self._telemetry.age_s > OUT_OF_TOUCH_S)

    def beat(self, sets_up: bool = False) -> None:
        now_s = self._link.clock.now()
        due = self.is_fitted and self._link.is_up and now_s - self._beaten_s >= BEAT_EVERY_S
        if due and (sets_up or not self.is_in_charge):
            self._beaten_s = now_s
            self._link.cf.appchannel.send_packet(self._heartbeat.encode(sets_up))
