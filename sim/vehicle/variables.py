"""The log variables and parameters that the virtual vehicle offers, named and typed as in the firmware."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.attitude import quaternion_from_angles
from crackfly.onboard.controller.heartbeat import STATUS_VARIABLE
from crackfly.sim.vehicle.memories import CALIBRATION_START, STATIONS
from crackfly.sim.vehicle.tables import EXTENDED, READ_ONLY, Variable

if TYPE_CHECKING:
    from crackfly.sim.vehicle.crazyflie import Crazyflie

PARAMETERS: dict[str, tuple[str, float, int]] = {
    "deck.bcLighthouse4": ("B", 1, READ_ONLY),
    "deck.bcAI": ("B", 1, READ_ONLY),
    "deck.bcFlow2": ("B", 0, READ_ONLY),
    "crackfly.simulated": ("B", 1, READ_ONLY),  # no firmware has it, so a flight's files can say what flew
    "firmware.revision0": ("I", 0x51515151, READ_ONLY),
    "stabilizer.estimator": ("B", 2, 0),
    "stabilizer.controller": ("B", 1, 0),
    "stabilizer.stop": ("B", 0, 0),
    "commander.enHighLevel": ("B", 0, 0),
    "kalman.resetEstimation": ("B", 0, 0),
    **{f"kalman.initial{axis}": ("f", 0.0, 0) for axis in ("X", "Y", "Z", "Yaw")},
    "lighthouse.systemType": ("B", 2, 0),
    "lighthouse.method": ("B", 1, 0),
    "pm.lowVoltage": ("f", 3.2, EXTENDED),
    "pm.criticalLowVoltage": ("f", 3.0, EXTENDED),
}
# No firmware has this either. 1 to 3 hold the vehicle at the corners that `crackfly wall` asks for.
CARRY_PARAMETER = "crackfly.carryTo"


def log_variables(vehicle: "Crazyflie") -> dict[str, Variable]:
    estimator, battery, stations = vehicle.estimator, vehicle.battery, vehicle.lighthouse_data
    app = vehicle.app
    return {
        **_pose_variables(vehicle),
        **({STATUS_VARIABLE: ("B", lambda: app.status)} if app else {}),
        "lighthouse.status": ("B", lambda: estimator.status),
        "lighthouse.bsReceive": ("H", lambda: estimator.received),
        "lighthouse.bsActive": ("H", lambda: estimator.active),
        "lighthouse.bsGeoVal": ("H", lambda: stations.valid(0)),
        "lighthouse.bsCalVal": ("H", lambda: stations.valid(CALIBRATION_START)),
        "lighthouse.bsCalCon": ("H", lambda: estimator.received),
        "lighthouse.bsCalUd": ("H", lambda: 0),
        "lighthouse.bsAvailable": ("H", lambda: 2**STATIONS - 1),
        "pm.vbat": ("f", lambda: battery.volts),
        "pm.vbatMV": ("H", lambda: 1000 * battery.volts),
        "pm.state": ("b", lambda: battery.state),
        "pm.batteryLevel": ("B", lambda: 10 * int(np.interp(battery.volts, (3.78, 4.1), (0, 9)))),
        "supervisor.info": ("H", lambda: vehicle.info),
    }


def _pose_variables(vehicle: "Crazyflie") -> dict[str, Variable]:
    estimator = vehicle.estimator

    def quaternion() -> Floats:
        return quaternion_from_angles([estimator.angle_rad(axis) for axis in range(3)])

    def degrees(axis: int) -> float:
        return math.degrees(estimator.angle_rad(axis)) * (-1 if axis == 1 else 1)  # pitch is nose-up

    found: dict[str, Variable] = {"stateEstimateZ.quat": ("I", lambda: packed(quaternion()))}
    for axis, (name, angle) in enumerate(zip("xyz", ("roll", "pitch", "yaw"), strict=True)):
        found |= {
            f"stateEstimate.{name}": ("f", partial(estimator.position_m, axis)),
            f"stateEstimate.v{name}": ("f", partial(estimator.velocity_m_s, axis)),
            f"stateEstimate.{angle}": ("f", partial(degrees, axis)),
            f"stabilizer.{angle}": ("f", partial(degrees, axis)),
            f"kalman.state{name.upper()}": ("f", partial(estimator.position_m, axis)),
            f"stateEstimateZ.{name}": ("h", partial(lambda i: 1000 * estimator.position_m(i), axis)),
            f"stateEstimateZ.v{name}": ("h", partial(lambda i: 1000 * estimator.velocity_m_s(i), axis)),
            f"ctrltarget.{name}": ("f", partial(lambda i: vehicle.target_m[i], axis)),
            f"kalman.var{name.upper()}": ("f", partial(lambda i: estimator.error.variance_m2[i], axis)),
            f"kalman.varP{name.upper()}": ("f", partial(lambda i: 4 * estimator.error.variance_m2[i], axis)),
        }
    for axis, name in enumerate("xyzw"):
        found[f"stateEstimate.q{name}"] = ("f", partial(lambda i: float(quaternion()[i]), axis))
    return found


def packed(quaternion: Floats) -> int:
    """The index of the largest component, then a sign and nine bits for each of the others."""
    word = largest = int(np.abs(quaternion).argmax())
    for part in np.delete(quaternion * np.sign(quaternion[largest]), largest).tolist():
        word = word << 10 | (part < 0) << 9 | round(511 * math.sqrt(2) * abs(part))
    return word
