"""Straight moves from rest to rest. Any sequence of them is smooth, and never leaves its polyline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.trajectory import TERMS, Trajectory
from crackfly.flight_plans.wall import Wall

ACCELERATION_M_S2 = 0.8  # tilts the camera by under 5°

# A duration, and the share of the move done as a polynomial of the share of that duration gone.
Piece = tuple[float, tuple[float, float, float, float, float, float]]


@dataclass(frozen=True)
class Move:
    start: PointM
    end: PointM
    pieces: tuple[Piece, ...]
    leg: int | None = None  # the index of the leg that this move photographs

    @property
    def duration_s(self) -> float:
        return sum(duration_s for duration_s, _ in self.pieces)


def hold(point: PointM, duration_s: float, leg: int | None = None) -> Move:
    return Move(point, point, ((duration_s, (0, 0, 0, 0, 0, 0)),), leg)


def glide(start: PointM, end: PointM, speed_m_s: float, leg: int | None = None) -> Move:
    """A single piece of least jerk, which peaks at no more than the speed."""
    length_m = math.dist(start, end)
    duration_s = max(1.875 * length_m / speed_m_s, math.sqrt(5.774 * length_m / ACCELERATION_M_S2), 0.05)
    return Move(start, end, ((duration_s, (0, 0, 0, 10, -15, 6)),), leg)


def cruise(start: PointM, end: PointM, speed_m_s: float, leg: int | None = None) -> Move:
    """Speed up, hold the speed and slow down, or glide if that takes hardly longer and saves memory."""
    short = glide(start, end, speed_m_s, leg)
    ramp_s, steady_s = max(1.5 * speed_m_s / ACCELERATION_M_S2, 0.3), math.dist(start, end) / speed_m_s
    if steady_s < ramp_s + 0.05 or short.duration_s < steady_s + ramp_s + 0.25:
        return short
    ramps = ramp_s / steady_s  # the share of the way that the two ramps take together
    pieces = (
        (ramp_s, (0, 0, 0, ramps, -ramps / 2, 0)),
        (steady_s - ramp_s, (ramps / 2, 1 - ramps, 0, 0, 0, 0)),
        (ramp_s, (1 - ramps / 2, ramps, 0, -ramps, ramps / 2, 0)),
    )
    return Move(start, end, pieces, leg)


def to_trajectory(moves: Sequence[Move], wall: Wall) -> Trajectory:
    """The moves in the world frame, facing the wall throughout."""
    world_from_wall = wall.world_from_wall
    ends = np.array([(move.start, move.end) for move in moves for _ in move.pieces])
    ends = ends @ world_from_wall[:3, :3].T + world_from_wall[:3, 3]
    durations_s = np.array([duration_s for move in moves for duration_s, _ in move.pieces])
    shares = np.array([share for move in moves for _, share in move.pieces]) / durations_s[:, None] ** range(
        6
    )
    coefficients = np.zeros((len(durations_s), 4, TERMS))
    coefficients[:, :3, :6] = (ends[:, 1] - ends[:, 0])[:, :, None] * shares[:, None, :]
    coefficients[:, :3, 0] += ends[:, 0]
    coefficients[:, 3, 0] = wall.facing_yaw_rad
    return Trajectory(durations_s, coefficients + 0.0)  # -0.0 would be uploaded as a change
