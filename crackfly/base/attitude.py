"""Attitudes, one or a stack, without scipy, whose import takes longer than these ever do."""

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats


def quaternion_from_angles(roll_pitch_yaw_rad: ArrayLike) -> Floats:
    """x, y, z, w, from body to world. Yaw turns first and roll last; positive pitch is nose down."""
    halves = np.asarray(roll_pitch_yaw_rad, float).T / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(halves), np.sin(halves)
    x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    return np.array([x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy]).T


def rotation_from_quaternion(quaternion: ArrayLike) -> Floats:
    x, y, z, w = (quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True)).T
    columns = [
        [0.5 - y * y - z * z, x * y + z * w, x * z - y * w],
        [x * y - z * w, 0.5 - x * x - z * z, y * z + x * w],
        [x * z + y * w, y * z - x * w, 0.5 - x * x - y * y],
    ]
    return np.asarray(2 * np.array(columns).T)
