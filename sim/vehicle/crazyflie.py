"""The parts put together: packets in, packets out, and a step of time."""

import math
import struct
from collections.abc import Callable
from typing import Literal

from crackfly.onboard.emulation import guardian
from crackfly.sim.lighthouse import Vector
from crackfly.sim.vehicle import low_level
from crackfly.sim.vehicle.airframe import STEP_S, Airframe, Setpoint
from crackfly.sim.vehicle.battery import Battery
from crackfly.sim.vehicle.estimator import Estimator
from crackfly.sim.vehicle.memories import STATIONS, LighthouseData, Memories
from crackfly.sim.vehicle.planner import START, START_2, TAKEOFF, Planner
from crackfly.sim.vehicle.supervisor import Supervisor, SupervisorState
from crackfly.sim.vehicle.tables import Logs, Parameters
from crackfly.sim.vehicle.variables import CARRY_PARAMETER, PARAMETERS, log_variables

PARAMETER, STICKS, MEMORY, LOG, LOCALISATION, GENERIC, HIGH_LEVEL = 2, 3, 4, 5, 6, 7, 8
CONSOLE, SUPERVISOR, PLATFORM, LINK = 0, 9, 13, 15
APP_CHANNEL, PAYLOAD_BYTES = 2, 30
ARM, RECOVER, EMERGENCY_STOP, WATCHDOG, PERSIST_LIGHTHOUSE, STATE_BITS = 1, 2, 3, 4, 0x0B, 0x0C


class Crazyflie:
    """One power-on of a vehicle. The airframe and the Lighthouse data outlast it."""

    def __init__(
        self,
        airframe: Airframe,
        lighthouse_data: LighthouseData,
        seed: int = 0,
        protocol: int = 12,
        error_scale: float = 1.0,
        uptime_s: float = 0.0,
        has_app: bool = False,
        carry: Callable[[int], None] | None = None,
    ) -> None:
        self.airframe, self.lighthouse_data, self.protocol = airframe, lighthouse_data, protocol
        self.estimator = Estimator(airframe, lighthouse_data, seed, error_scale)
        self.battery, self.supervisor = Battery(), Supervisor(protocol, uptime_s)
        self.memories = Memories(lighthouse_data)
        self.planner = Planner(protocol, self.memories.trajectories)
        self.memories.trajectory_written = self.planner.memory_changed
        self.app = guardian.HostGuardian() if has_app else None
        self.logs = Logs(log_variables(self))
        self._carry = carry
        table = {**PARAMETERS, CARRY_PARAMETER: ("B", 0.0, 0)} if carry else PARAMETERS
        self.parameters = Parameters(table, self._set_parameter)
        self.motors_on, self.is_connected = False, True
        self.disarms_at_takeoff: Literal["before", "after"] | None = None
        self._console: list[bytes] = []
        self._uptime_ms = round(1000 * uptime_s)
        self._streamed: Setpoint | None = None
        self._streamed_s: float | None = None  # while set, the planner is outranked
        self._setpoint(self.uptime_s)  # so that the planner starts from the estimate

    @property
    def uptime_s(self) -> float:
        return self._uptime_ms / 1000

    @property
    def info(self) -> int:
        planner_bits = self.planner.is_active << 8 | self.planner.is_finished(self.uptime_s) << 9
        return self.supervisor.info | (planner_bits if self.protocol >= 10 else 0)

    @property
    def target_m(self) -> Vector:
        """`ctrltarget`, which is zero while the planner is idle."""
        return self.planner.goal[:3] if self.planner.is_active else (0.0, 0.0, 0.0)

    def print(self, text: str) -> None:
        starts = range(0, len(text), PAYLOAD_BYTES)
        self._console += [bytes([CONSOLE << 4]) + text[at : at + PAYLOAD_BYTES].encode() for at in starts]

    def step(self, push_m_s2: Vector = (0.0, 0.0, 0.0), held: bool = False) -> list[bytes]:
        """Returns the log and console packets that fall due. A vehicle `held` in a hand does not move."""
        self._uptime_ms += round(1000 * STEP_S)
        now_s, estimator = self.uptime_s, self.estimator
        estimator.step(now_s)
        setpoint = self._setpoint(now_s)
        self.motors_on = setpoint is not None
        if self.app and self._uptime_ms % guardian.PERIOD_MS < 1000 * STEP_S:
            self._run_app(self.app)
        if not held:
            error = estimator.error
            self.airframe.step(setpoint, error.error_m, error.velocity_error_m_s, push_m_s2)
        self.battery.step(self.motors_on)
        self.supervisor.step(
            now_s, self.motors_on, 0 if self._streamed_s is None else now_s - self._streamed_s
        )
        packets, self._console = self._console, []
        return packets + [bytes([LOG << 4 | 2]) + sample for sample in self.logs.samples(self._uptime_ms)]

    def receive(self, packet: bytes) -> bytes | None:
        """Returns the reply, if the firmware gives one."""
        port, channel, data = packet[0] >> 4, packet[0] & 3, packet[1:31]
        if port == LINK:
            reply = {0: data, 1: b"Bitcraze Crazyflie".ljust(30, b"\0"), 3: b""}.get(channel)
        else:
            reply = self._answer(port, channel, data) if data else None
        return None if reply is None else bytes([port << 4 | channel]) + reply

    def _run_app(self, app: guardian.HostGuardian) -> None:
        """What `onboard/controller/src/app.c` does with the firmware's calls."""
        order = app.step(
            self._uptime_ms,
            is_connected=self.is_connected,
            is_steered=self.planner.is_active,
            has_fix=self.estimator.status == 2,
            battery_v=self.battery.volts,
            setpoint_m=self.target_m,
            estimate_m=[self.estimator.position_m(axis) for axis in range(3)],
        )
        if order is guardian.GuardianOrder.GO_TO:
            goal = (*app.goal_m, self.planner.goal[3])
            self.planner.go_to(goal, guardian.PERIOD_MS / 1000, True, self.uptime_s)
        elif order is guardian.GuardianOrder.STOP_MOTORS:
            self.planner.stop()

    def _command(self, data: bytes) -> int:
        when = self.disarms_at_takeoff if self.airframe.on_floor else None
        if when == "before" and data[0] in (TAKEOFF, START, START_2):
            self.disarms_at_takeoff = None
            self.supervisor.disarm()
        result = self.planner.command(data, self.uptime_s, blocked=not self.supervisor.can_fly)
        if when == "after" and data[0] in (START, START_2):
            self.disarms_at_takeoff = None
            self.supervisor.disarm()
        return result

    def _setpoint(self, now_s: float) -> Setpoint | None:
        if not self.supervisor.can_fly:
            self.planner.stop()
        where = self.estimator.position_m
        goal = self.planner.step(now_s, (where(0), where(1), where(2), self.estimator.angle_rad(2)))
        if not self.supervisor.can_fly or self.battery.is_flat:
            return None
        if self._streamed_s is None:
            return None if goal is None else Setpoint(goal[:3], yaw_rad=goal[3])
        stale = self.supervisor.state is SupervisorState.LEVELLING
        return self._streamed.levelled() if stale and self._streamed else self._streamed

    def _answer(self, port: int, channel: int, data: bytes) -> bytes | None:
        if port == PARAMETER:
            return self.parameters.request(channel, data)
        if port == MEMORY:
            return self.memories.request(channel, data)
        if port == LOG:
            return self.logs.request(channel, data, self._uptime_ms)
        if port == HIGH_LEVEL:
            return data[:3].ljust(3, b"\0") + bytes([self._command(data)])
        if port in (STICKS, GENERIC):
            self._stream(port, channel, data)
            return None
        return self._serve(port, channel, data)

    def _stream(self, port: int, channel: int, data: bytes) -> None:
        if (port, channel) == (GENERIC, 1):
            self._streamed_s = None
            return
        decode = low_level.from_sticks if port == STICKS else low_level.from_generic
        self._streamed, self._streamed_s = decode(data, self.airframe.yaw_rad), self.uptime_s
        self.planner.stop()

    def _serve(self, port: int, channel: int, data: bytes) -> bytes | None:
        address, command, is_new = (port, channel), data[0], self.protocol >= 12
        if address == (PLATFORM, APP_CHANNEL) and self.app:
            self.app.hear(data, self._uptime_ms)
        if address == (PLATFORM, 1) and command == 0:
            return struct.pack("<BI", 0, self.protocol)
        if address == (LOCALISATION, 1) and command == PERSIST_LIGHTHOUSE:
            masks = struct.unpack_from("<HH", data[1:].ljust(4, b"\0"))
            return bytes([command, max(masks) < 2**STATIONS])
        if address == (SUPERVISOR, 0) and is_new and command == STATE_BITS:
            return struct.pack("<BH", 0x80 | command, self.info)
        if address == (SUPERVISOR, 1) and is_new:
            reply = self._supervise(data)
            return reply and bytes([0x80 | command]) + reply[1:]
        if address == ((PLATFORM, 0) if command in (ARM, RECOVER) else (LOCALISATION, 1)):
            return self._supervise(data)
        return None

    def _supervise(self, data: bytes) -> bytes | None:
        supervisor = self.supervisor
        if data[0] == ARM:
            return bytes([ARM, supervisor.arm(any(data[1:])), supervisor.can_fly])
        if data[0] == RECOVER:
            return bytes([RECOVER, supervisor.recover(), supervisor.state is not SupervisorState.CRASHED])
        if data[0] == EMERGENCY_STOP:
            supervisor.lock()
        elif data[0] == WATCHDOG:
            supervisor.feed_watchdog(self.uptime_s)
        return None

    def _set_parameter(self, name: str, value: float) -> None:
        values = self.parameters.values
        if name == "kalman.resetEstimation":
            x, y, z = (values[f"kalman.initial{axis}"] for axis in "XYZ")
            if value and math.isfinite(x + y + z):
                self.estimator.reset((x, y, z))
            return
        if name == CARRY_PARAMETER and self._carry and not self.motors_on:
            self._carry(int(value))
        if name == "stabilizer.stop" and value:
            self.supervisor.lock()
        if name == "lighthouse.systemType" and value != values[name]:
            self.lighthouse_data.wipe()
        values[name] = value
