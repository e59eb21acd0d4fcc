"""A Kalman filter for the visible part of a box: its four edges, and its own velocity across the frame."""

import math

import numpy as np

from crackfly.base.arrays import Floats

BORDER_PX = 6.0  # an edge this near the frame's is taken to be cut by it
_SHIFTS_EDGES = np.array([[1.0, 0], [0, 1], [1, 0], [0, 1]])


class BoxFilter:
    def __init__(self, box: Floats, moving: bool) -> None:
        """Things that stand still have next to no velocity left, once the camera's is taken out."""
        self._agility = 1.0 if moving else 0.03
        self._state = np.array([*box, 0.0, 0.0])
        speed_px = self._agility * (4 + 0.3 * max(box[2:] - box[:2]))
        self._covariance = np.diag([*_edge_variances(box), speed_px**2, speed_px**2])

    @property
    def box(self) -> Floats:
        return self._state[:4].copy()

    def predict(self, step: Floats, doubt_px: float, size: Floats) -> None:
        """`step` is the camera's part of the motion, from the frame before to this one."""
        before, turn = self.box, step[:2, :2]
        zoom = math.hypot(*turn[0])
        middle, half = (before[:2] + before[2:]) / 2, (before[2:] - before[:2]) / 2
        velocity = turn @ self._state[4:]
        moved = turn @ middle + step[:2, 2] + velocity
        box, frame = np.concatenate([moved - zoom * half, moved + zoom * half]), np.array([0, 0, *size])

        # Where the frame cuts a crack, more of it may slide in, and that can move any other edge too.
        cut = (abs(before - frame) < BORDER_PX) | (box < 0) | (box > np.tile(size, 2))
        slide_px = math.dist(moved, middle)
        spread = 0.5 + (0.02 + abs(turn[1, 0])) * half.max() + cut.any() * slide_px * np.where(cut, 1.0, 0.6)
        change = np.diag([zoom] * 4 + [1.0] * 2)
        change[:4, 4:] = _SHIFTS_EDGES
        noise = np.diag([*spread**2, *[(self._agility * (1 + 0.03 * half.max())) ** 2] * 2])
        noise[:4, :4] += doubt_px**2 * _SHIFTS_EDGES @ _SHIFTS_EDGES.T
        self._state = np.concatenate([box.clip(0, np.tile(size, 2)), velocity])
        self._covariance = change @ self._covariance @ change.T + noise

    def distances(self, boxes: Floats) -> Floats:
        """Squared Mahalanobis distances, with four degrees of freedom."""
        misses = boxes - self._state[:4]
        return np.asarray((misses * np.linalg.solve(self._innovation(), misses.T).T).sum(axis=1))

    def update(self, box: Floats) -> None:
        gain = np.linalg.solve(self._innovation(), self._covariance[:4]).T
        self._state += gain @ (box - self._state[:4])
        self._covariance -= gain @ self._covariance[:4]

    def _innovation(self) -> Floats:
        return np.asarray(self._covariance[:4, :4] + np.diag(_edge_variances(self._state[:4])))


def _edge_variances(box: Floats) -> Floats:
    """A detector is least sure where a long thing ends."""
    return np.tile((2 + 0.06 * abs(box[2:] - box[:2])) ** 2, 2)
