"""What really happened, which the flight code never sees."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from crackfly.flight_plans.wall import Wall
from crackfly.sim.lighthouse import Vector
from crackfly.sim.scenes import Shot
from crackfly.sim.vehicle.crazyflie import Crazyflie
from crackfly.sim.vehicle.supervisor import SupervisorState

ARM_M, PROPELLER_M = 0.046, 0.0235
IN_THE_AIR_M = 0.1
CRASH_SPEED_M_S = 2.0
WALL_PULL_M_S2, WALL_PULL_REACH_M = 0.2, 0.05  # a guess: other quadrotors are drawn toward a near wall
GUST_M_S2 = 0.8
TRACK_EVERY_S = 0.05


@dataclass
class Truth:
    least_clearance_m: float = math.inf  # from the propeller tips to the wall, in flight
    wall_contacts: int = 0
    cuts_in_the_air: int = 0
    airborne_s: float = 0.0  # with the motors running
    takeoff_s: float | None = None  # the first
    events: list[tuple[float, str]] = field(default_factory=list)
    track: list[tuple[float, float, float, float]] = field(default_factory=list)  # time, x, y, z in flight
    shots: list[Shot] = field(default_factory=list)  # in flight

    def summary(self) -> str:
        if math.isinf(self.least_clearance_m):
            return "The vehicle never flew."
        return (
            f"Flew for {self.airborne_s:.0f} s. Least clearance from the wall "
            f"{100 * self.least_clearance_m:.1f} cm, wall contacts {self.wall_contacts}, "
            f"motor cuts in the air {self.cuts_in_the_air}."
        )


class Room:
    """Holds the wall, as an endless plane, and keeps the record."""

    def __init__(self, wall: Wall, report: Callable[[float, str], None] | None = None) -> None:
        self.truth = Truth()
        self._report = report
        self._outward: list[float] = wall.world_from_wall[:2, 2].tolist()
        self._origin, self._facing_rad = wall.lower_left, wall.facing_yaw_rad
        self._clearance_m = math.inf
        self._motors_were_on = self._was_locked = False
        self._now_s = 0.0

    def push_m_s2(self, gust: bool) -> Vector:
        pull = WALL_PULL_M_S2 * math.exp(-max(self._clearance_m, 0) / WALL_PULL_REACH_M) + GUST_M_S2 * gust
        return -pull * self._outward[0], -pull * self._outward[1], 0.0

    def watch(self, now_s: float, vehicle: Crazyflie) -> None:
        truth, airframe = self.truth, vehicle.airframe
        if vehicle.motors_on:
            truth.airborne_s += now_s - self._now_s
        self._now_s = now_s
        if vehicle.motors_on != self._motors_were_on:
            self._motors_changed(vehicle)
        if (vehicle.supervisor.state is SupervisorState.LOCKED) != self._was_locked:
            self._was_locked = not self._was_locked
            self.note("locked until a restart" if self._was_locked else "restarted")
        if airframe.touchdown_m_s > CRASH_SPEED_M_S:
            self.note(f"CRASH: hit the floor at {airframe.touchdown_m_s:.1f} m/s")
        if vehicle.motors_on and not airframe.on_floor:
            self._measure_clearance(vehicle)
            if not truth.track or now_s - truth.track[-1][0] > TRACK_EVERY_S - 1e-6:
                x, y, z = airframe.position_m
                truth.track.append((now_s, x, y, z))

    def note(self, event: str) -> None:
        self.truth.events.append((self._now_s, event))
        if self._report:
            self._report(self._now_s, event)

    def _motors_changed(self, vehicle: Crazyflie) -> None:
        self._motors_were_on, height_m = vehicle.motors_on, vehicle.airframe.position_m[2]
        if vehicle.motors_on:
            self.truth.takeoff_s = self._now_s if self.truth.takeoff_s is None else self.truth.takeoff_s
            self.note("motors on")
        elif height_m > IN_THE_AIR_M and not vehicle.supervisor.tumbled:
            self.truth.cuts_in_the_air += 1
            self.note(f"CRASH: motors off at a height of {height_m:.2f} m")
        else:
            self.note("motors off")

    def _measure_clearance(self, vehicle: Crazyflie) -> None:
        airframe = vehicle.airframe
        x, y, _ = airframe.position_m
        distance_m = (x - self._origin[0]) * self._outward[0] + (y - self._origin[1]) * self._outward[1]
        arm_rad = (airframe.yaw_rad - self._facing_rad) % (math.pi / 2) - math.pi / 4
        self._clearance_m = abs(distance_m) - ARM_M * math.cos(arm_rad) - PROPELLER_M
        self.truth.least_clearance_m = min(self.truth.least_clearance_m, max(self._clearance_m, 0))
        if self._clearance_m <= 0 and not vehicle.supervisor.tumbled:
            self.truth.wall_contacts += 1
            vehicle.supervisor.tumbled = True
            airframe.velocity_m_s[:2] = [0.0, 0.0]
            self.note("CRASH: touched the wall")
