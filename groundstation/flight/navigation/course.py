"""Where the vehicle should be, where it says it is, and how far these disagree."""

import math
from collections import deque

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.trajectory import LAG_S
from crackfly.groundstation.flight.safety.monitor import LINK_SILENT_S, OFF_COURSE_M, Readings
from crackfly.groundstation.flight.safety.steps import StepWatch
from crackfly.groundstation.flight.vehicle.commander import Commander
from crackfly.groundstation.flight.vehicle.telemetry import Pose, SupervisorFlag, Telemetry

TRAIL_S = 1.8  # the vehicle may be at any setpoint of this long ago, whichever controller it runs
SAG_SHARE = 0.6  # a vehicle with two decks flies low until its controller has learnt the weight
SETTLES_AFTER_JUMP_S = 0.5
# The filter's sigma differs from place to place, so what counts as steady follows it, slowly and not far.
STEADY_RISE_M, MOST_STEADY_M = 1e-4, 0.04  # the first is for one reading
TIPS_AHEAD_M = 0.056  # of the vehicle's centre


class Course:
    """Points are in the wall's frame, and times are the vehicle's."""

    def __init__(self, job: SurveyJob, telemetry: Telemetry, commander: Commander, stations: int) -> None:
        self._job, self._telemetry, self._commander, self._stations = job, telemetry, commander, stations
        self._outward_squared = (job.wall.world_from_wall[:3, 2] ** 2).tolist()
        self.steady_sigma_m = telemetry.health.sigma_m
        self.steps = StepWatch()
        self._jumped_s = -math.inf
        self.estimate = self.setpoint = job.airspace.point(telemetry.pose.position_m)
        self._trail: deque[tuple[float, PointM]] = deque(maxlen=400)
        self.off_course_m = 0.0

    @property
    def here(self) -> PointM:
        """Where a new order must start: the setpoint, unless the vehicle is plainly following another."""
        telemetry = self._telemetry
        believable = telemetry.age_s < LINK_SILENT_S and telemetry.health.sigma_m < 0.1
        settled = telemetry.vehicle_time_s() - self._jumped_s > SETTLES_AFTER_JUMP_S
        if not (believable and settled and self.off_course_m > OFF_COURSE_M):
            return self.setpoint
        return self.estimate[0], self.estimate[1], max(self.estimate[2], self.setpoint[2])

    def read(self, frame_age_s: float) -> Readings:
        telemetry, airspace = self._telemetry, self._job.airspace
        now_s, health, jump_m = telemetry.vehicle_time_s(), telemetry.health, telemetry.take_jump_m()
        if running := self._commander.running:
            self.setpoint = airspace.point(running.stage.trajectory.at(now_s - running.began_s)[:3])
        self._trail.append((now_s, self.setpoint))
        u, v, n = self.estimate = airspace.point(telemetry.pose.position_m)
        lately = self._lately(now_s)
        self.off_course_m = min(math.hypot(u - a, SAG_SHARE * (v - b), n - c) for a, b, c in lately)
        nearest_m = min(point[2] for point in lately)
        self._follow_estimator(now_s, jump_m, health.sigma_m)
        variances = zip(health.variance_m2 or (0, 0, 0), self._outward_squared, strict=True)
        knows_fix = health.lighthouse_status is not None and self._stations
        return Readings(
            now_s,
            clearance_m=nearest_m - TIPS_AHEAD_M,
            telemetry_age_s=telemetry.age_s,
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
        _, point = min(self._trail, key=lambda entry: abs(entry[0] + LAG_S - time_s))
        position_m = tuple(self._job.airspace.to_world(point).tolist())
        return Pose(time_s, position_m, (0.0, 0.0, self._job.wall.facing_yaw_rad))

    def _follow_estimator(self, now_s: float, jump_m: float, sigma_m: float) -> None:
        if jump_m > OFF_COURSE_M:
            self._jumped_s = now_s
        if sigma_m < max(self.steady_sigma_m, MOST_STEADY_M):
            self.steady_sigma_m += max(min(sigma_m - self.steady_sigma_m, STEADY_RISE_M), -5 * STEADY_RISE_M)
        self.steps.update(now_s, self.estimate[2], jump_m, sigma_m - self.steady_sigma_m)

    def _lately(self, now_s: float) -> list[PointM]:
        points = []
        for time_s, point in reversed(self._trail):
            points.append(point)
            if time_s < now_s - TRAIL_S:
                break
        return points
