"""The logic of the flight controller's app, built for this machine."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from functools import cache

from crackfly.onboard import controller
from crackfly.onboard.emulation import toolchain

PERIOD_MS = 50


class GuardianOrder(IntEnum):
    LEAVE_ALONE = 0
    GO_TO = 1
    STOP_MOTORS = 2


@cache
def _library() -> ctypes.CDLL:
    sources = [controller.SOURCES / "guardian.c", toolchain.SOURCES / "guardian_host.c"]
    with toolchain.build_folder() as folder:
        return toolchain.load_library(folder, [f"-I{controller.SOURCES}", *sources])


class HostGuardian:
    """One power-on of the app."""

    def __init__(self) -> None:
        self._c = _library()
        self._state = ctypes.create_string_buffer(self._c.guardian_size())
        self.goal_m = (0.0, 0.0, 0.0)

    @property
    def status(self) -> int:
        return int(self._c.guardian_status(self._state))

    def hear(self, packet: bytes, now_ms: int) -> None:
        self._c.guardian_hear(self._state, packet, ctypes.c_size_t(len(packet)), ctypes.c_uint32(now_ms))

    def step(
        self,
        now_ms: int,
        *,
        is_connected: bool,
        is_steered: bool,
        has_fix: bool,
        battery_v: float,
        setpoint_m: Sequence[float],
        estimate_m: Sequence[float],
    ) -> GuardianOrder:
        points = (ctypes.c_float * 6)(*setpoint_m, *estimate_m)
        flags, volts = (is_connected, is_steered, has_fix), ctypes.c_float(battery_v)
        order = self._c.guardian_host_step(self._state, ctypes.c_uint32(now_ms), *flags, volts, points)
        self.goal_m = points[0], points[1], points[2]
        return GuardianOrder(order)
