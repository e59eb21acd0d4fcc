"""What the bundle adjustment solves for, in the order of its equations: poses, shared numbers, lenses."""

from dataclasses import dataclass, field

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.lenses import LENS_NUMBERS

# What all frames of a flight share: the wall's offset (mm) and its two slopes, the frames' delay (s), the
# camera's turn on its mount (3, rad), and the shutter's sweep (s a ray).
OFFSET, SLOPES, DELAY, MOUNT, SHUTTER = 0, slice(1, 3), 3, slice(4, 7), 7
SHARED_NUMBERS = 8


@dataclass
class Unknowns:
    wall_from_camera_mm: Floats
    shared: Floats = field(default_factory=lambda: np.zeros(SHARED_NUMBERS))
    lenses: Floats = field(default_factory=lambda: np.zeros((0, LENS_NUMBERS)))

    @property
    def first_shared(self) -> int:
        return 6 * len(self.wall_from_camera_mm)

    @property
    def count(self) -> int:
        return self.first_shared + SHARED_NUMBERS + self.lenses.size

    def pose_columns(self, frames: Array) -> Array:
        """Three of position and three of attitude, both along the wall's axes."""
        return np.asarray(6 * frames[..., None] + np.arange(6))

    def lens_columns(self, lenses: Array) -> Array:
        first = self.first_shared + SHARED_NUMBERS
        return np.asarray(first + LENS_NUMBERS * lenses[..., None] + np.arange(LENS_NUMBERS))

    def move(self, step: Floats) -> None:
        moves, shared, lenses = np.split(step, [self.first_shared, self.first_shared + SHARED_NUMBERS])
        self.wall_from_camera_mm = moved_poses(self.wall_from_camera_mm, moves.reshape(-1, 6))
        self.shared = self.shared + shared
        self.lenses = self.lenses + lenses.reshape(-1, LENS_NUMBERS)


def moved_poses(wall_from_camera_mm: Floats, moves: Floats) -> Floats:
    # Cayley's form: a true rotation, and equal to the rotation vector's to second order.
    half = np.cross(np.eye(3), moves[:, None, 3:]) / 2
    poses = wall_from_camera_mm.copy()
    poses[:, :3, :3] = np.linalg.solve(np.eye(3) - half, np.eye(3) + half) @ poses[:, :3, :3]
    poses[:, :3, 3] += moves[:, :3]
    return poses


def angles_between(turned: Floats, original: Floats) -> Floats:
    """For two stacks of poses: the small turn from one to the other, about the wall's axes."""
    turn = turned[:, :3, :3] @ original[:, :3, :3].transpose(0, 2, 1)
    angles: Floats = (turn - turn.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
    return angles
