"""Rigid transforms as 4 × 4 matrices, in metres. Each is named `destination_from_source`."""

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats


def rigid(rotation: ArrayLike, translation: ArrayLike) -> Floats:
    """One transform or a stack of them, from rotation matrices and translations."""
    rotation, translation = np.asarray(rotation, float), np.asarray(translation, float)
    transform = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], translation.shape[:-1]), 4, 4))
    transform[..., :3, :3] = rotation
    transform[..., :3, 3] = translation
    transform[..., 3, 3] = 1.0
    return transform


def transform_points(destination_from_source: Floats, points: ArrayLike) -> Floats:
    moved: Floats = np.asarray(points) @ destination_from_source[:3, :3].T + destination_from_source[:3, 3]
    return moved
