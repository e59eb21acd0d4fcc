"""Setpoints that a ground station streams (ports 3 and 7). Any of them outranks the planner."""

import math
import struct

from crackfly.sim.vehicle.airframe import GRAVITY_M_S2, Setpoint

HOVER_THRUST = 44_000  # of 65,535, with both decks
POSITION = 7
VELOCITY, HOVER = (1, 8), (5, 10)  # in each pair, the older form counts yaw rate clockwise


def from_sticks(data: bytes, yaw_rad: float) -> Setpoint | None:
    """No thrust, which `close_link()` sends, means motors off."""
    roll_deg, pitch_deg, yaw_rate_deg_s, thrust = struct.unpack_from("<fffH", data.ljust(14, b"\0"))
    if thrust < 1000 or not math.isfinite(roll_deg + pitch_deg + yaw_rate_deg_s):
        return None
    ahead, left = (-GRAVITY_M_S2 * math.sin(math.radians(angle)) for angle in (pitch_deg, roll_deg))
    lift_m_s2 = GRAVITY_M_S2 * (thrust / HOVER_THRUST - 1)
    return Setpoint(
        acceleration_m_s2=(*_to_world(ahead, left, yaw_rad), lift_m_s2),
        yaw_rate_rad_s=-math.radians(yaw_rate_deg_s),
    )


def from_generic(data: bytes, yaw_rad: float) -> Setpoint | None:
    """Kinds that are not simulated stop the motors, as unknown kinds do in the firmware."""
    kind, first, second, third, fourth = struct.unpack_from("<B4f", data.ljust(17, b"\0"))
    if not math.isfinite(first + second + third + fourth):
        return None
    if kind == POSITION:
        return Setpoint((first, second, third), yaw_rad=math.radians(fourth))
    if kind in VELOCITY:
        rate = math.radians(-fourth if kind == VELOCITY[0] else fourth)
        return Setpoint(velocity_m_s=(first, second, third), yaw_rate_rad_s=rate)
    if kind in HOVER:
        rate = math.radians(-third if kind == HOVER[0] else third)
        return Setpoint((None, None, fourth), (*_to_world(first, second, yaw_rad), None), yaw_rate_rad_s=rate)
    return None


def _to_world(ahead: float, left: float, yaw_rad: float) -> tuple[float, float]:
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return cos * ahead - sin * left, sin * ahead + cos * left
