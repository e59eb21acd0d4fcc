"""Where the vehicle should be, where it says it is, and how far these disagree."""

import math
from collections import deque

from crackfly.flight_plans.airspace import TIPS_AHEAD_M, PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.trajectory import LAG_S
from crackfly.groundstation.flight.safety.monitor import LINK_SILENT_S, OFF_COURSE_M, Readings
from crackfly.groundstation.flight.safety.steps import StepWatch
from crackfly.groundstation.flight.vehicle.commander import Commander
from crackfly.groundstation.flight.vehicle.telemetry import Pose, SupervisorFlag, Telemetry

TRAIL_S = 1.8  # the vehicle may be at any setpoint of this long ago, whichever controller it runs
SAG_SHARE = 0.6  # a vehicle with two decks flies low until its controller has learnt the weight
SETTLES_AFTER_JUMP_S = 0.5
OTHER_SETPOINT_M = 0.1
# The filter's sigma differs from place to place, so what counts as steady follows it, slowly and not far.
STEADY_RISE_M, MOST_STEADY_M = 1e-4, 0.04  # the first is for one reading


class Course:
    """Points are in the wall's frame, and times are the vehicle's."""

    def __init__(self, job: SurveyJob, telemetry: Telemetry, commander: Commander, stations: int) -> None:
        self._job, self._telemetry, self._commander, self._stations = job, telemetry, commander, stations
        self._outward_squared = (job.wall.world_from_wall[:3, 2] ** 2).tolist()
        self.steady_sigma_m = telemetry.health.sigma_m
        self.steps = StepWatch()
        self.was_pushed = False  # toward the wall, at some time in this flight
        self._jumped_s = -math.inf
        self.estimate = self.setpoint = job.airspace.point(telemetry.pose.position_m)
        self._trail: deque[tuple[float, PointM]] = deque(maxlen=400)
        self.off_course_m = 0.0

    @property
    def is_in_touch(self) -> bool:
        return self._telemetry.age_s <= LINK_SILENT_S

    @property
    def reported(self) -> PointM | None:
        """The vehicle's own word on its setpoint, if that is fresh."""
        setpoint_m = self._telemetry.setpoint_m
        return self._job.airspace.point(setpoint_m) if setpoint_m and self.is_in_touch else None

    @property
    def here(self) -> PointM:
        """Where a new order will start: our setpoint, unless the vehicle is plainly following another."""
        telemetry = self._telemetry
        if reported := self.reported:
            agrees = math.dist(reported, self._setpoint_at(telemetry.pose.time_s)) < OTHER_SETPOINT_M
            return self.setpoint if agrees else reported
        believable = self.is_in_touch and telemetry.health.sigma_m < 0.1
        settled = telemetry.vehicle_time_s() - self._jumped_s > SETTLES_AFTER_JUMP_S
        if not (believable and settled and self.off_course_m > OFF_COURSE_M):
            return self.setpoint
        return self.estimate[0], self.estimate[1], max(self.estimate[2], self.setpoint[2])

    def read(self, frame_age_s: float) -> Readings:
        telemetry, airspace = self._telemetry, self._job.airspace
        now_s, age_s, pose = telemetry.vehicle_time_s(), telemetry.age_s, telemetry.pose
        health, jump_m = telemetry.health, telemetry.take_jump_m()
        if running := self._commander.running:
            self.setpoint = airspace.point(running.stage.trajectory.point_at(now_s - running.began_s)[:3])
        self._trail.append((now_s, self.setpoint))
        u, v, n = self.estimate = airspace.point(pose.position_m)
        lately = self._lately(now_s - min(age_s, LINK_SILENT_S))
        self.off_course_m = min([math.hypot(u - a, SAG_SHARE * (v - b), n - c) for a, b, c in lately])
        nearest_m = min([point[2] for point in lately])
        self._follow_estimator(now_s, jump_m, health.sigma_m)
        variances = zip(health.variance_m2 or (0, 0, 0), self._outward_squared, strict=True)
        knows_fix = health.lighthouse_status is not None and self._stations
        return Readings(
            now_s,
            clearance_m=nearest_m - TIPS_AHEAD_M,
            telemetry_age_s=age_s,
            frame_age_s=frame_age_s,
            battery_v=health.battery_v,
            motors_locked=health.shows(
                SupervisorFlag.LOCKED | SupervisorFlag.CRASHED | SupervisorFlag.TUMBLED
            ),
            has_fix=health.lighthouse_status == 2 if knows_fix else None,
            stations_short=health.stations is not None and health.stations < self._stations,
            jump_m=jump_m,
            stepped_share=self.steps.toward_wall_m / (self._job.view.distance_m - TIPS_AHEAD_M),
            sigma_rise_m=health.sigma_m - self.steady_sigma_m,
            sigma_rise_toward_wall_m=math.sqrt(sum(a * b for a, b in variances)) - self.steady_sigma_m,
            off_course_m=self.off_course_m,
            too_close_m=nearest_m - n,
        )

    def guess_pose(self, time_s: float) -> Pose:
        """For a frame that no telemetry covers: the setpoint, with the controller's lag."""
        position_m = tuple(self._job.airspace.to_world(self._setpoint_at(time_s - LAG_S)).tolist())
        return Pose(time_s, position_m, (0.0, 0.0, self._job.wall.facing_yaw_rad))

    def _follow_estimator(self, now_s: float, jump_m: float, sigma_m: float) -> None:
        if jump_m > OFF_COURSE_M:
            self._jumped_s = now_s
        if sigma_m < max(self.steady_sigma_m, MOST_STEADY_M):
            self.steady_sigma_m += max(min(sigma_m - self.steady_sigma_m, STEADY_RISE_M), -5 * STEADY_RISE_M)
        self.steps.update(now_s, self.estimate[2], jump_m, sigma_m - self.steady_sigma_m)

    def _setpoint_at(self, time_s: float) -> PointM:
        return next((point for when_s, point in reversed(self._trail) if when_s <= time_s), self.setpoint)

    def _lately(self, stamp_s: float) -> list[PointM]:
        """The setpoints that a pose with this stamp may be following."""
        points = []
        for time_s, point in reversed(self._trail):
            if time_s <= stamp_s + 0.1:
                points.append(point)
            if time_s < stamp_s - TRAIL_S:
                break
        return points or [self.setpoint]
