"""A chessboard's corners to a small fraction of a pixel.

A corner looks the same turned by half a circle, whatever the blur, the angle of view or the response of the
sensor. So each is moved to the point that its surroundings are most nearly symmetric about.
"""

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey, Mask

_REACH = 0.42  # of a square. Windows follow the shape of their own squares, and never take in the next corner
_STEPS = np.linspace(-_REACH, _REACH, 12, dtype=np.float32)
_ACROSS, _DOWN = (each.reshape(1, -1, 1) for each in np.meshgrid(_STEPS, _STEPS[6:]))
_WEIGHTS = np.exp(-(_ACROSS**2 + _DOWN**2) / (2 * 0.25**2))


def refine_corners(grey: Grey, grid_px: Floats) -> Floats | None:
    """From rough pixels (rows, columns, 2) to fine ones (corners, 2). None if they are not a chessboard's."""
    square_px = float(np.median(np.linalg.norm(np.diff(grid_px, axis=1), axis=-1)))
    left, top = origin = np.maximum(grid_px.min(axis=(0, 1)) - 2 * square_px, 0).astype(int)
    right, bottom = (grid_px.max(axis=(0, 1)) + 2 * square_px).astype(int)
    image = _with_slopes(grey[top:bottom, left:right], max(0.8, square_px / 30))
    grid_px, asymmetry = _centre_grid(image, (grid_px - origin).astype(np.float32))
    # OpenCV's finders often leave a corner or two on an edge, half a square away.
    lost = asymmetry > max(2.5 * float(np.median(asymmetry)), 0.15)
    if lost.mean() > 0.3 or np.median(asymmetry) > 0.5:
        return None
    if lost.any():
        grid_px, _ = _centre_grid(image, _from_neighbours(grid_px, lost))
    return np.asarray(grid_px.reshape(-1, 2) + origin)


def board_goes_on(grey: Grey, grid_px: Floats) -> bool:
    """Whether the corners (rows, columns, 2) are only a part of a larger chessboard."""
    for turns in range(4):
        edge, second, third = np.rot90(grid_px, turns)[:3]
        slope, bend = second - edge, third - 2 * second + edge
        swings = []
        for place in (0.5, -1.3):  # among the squares just inside, and where the white border should be
            line = edge + place * slope + place * (place - 1) / 2 * bend
            levels = _sample(grey, ((line[1:] + line[:-1]) / 2)[None].astype(np.float32))[0].astype(float)
            swings.append(np.diff(levels))
        inside, beyond = swings
        if np.mean(beyond * np.sign(inside) > 0.5 * np.abs(inside)) > 0.7:
            return True
    return False


def refine_crossings(
    grey: Grey, rough_px: Floats, across_px: Floats, down_px: Floats, reach: float
) -> tuple[Floats, Mask]:
    """Single corners, each with the sides of its square, and which of them are sound. The pattern need be
    symmetric only within `reach` squares of each."""
    square_px = float(np.median(np.linalg.norm(across_px, axis=-1)))
    scale = min(max(reach, 2.5 / square_px) / _REACH, 1)
    image = _with_slopes(grey, max(0.6, scale * square_px / 30))
    given = (each.astype(np.float32) for each in (rough_px, scale * across_px, scale * down_px))
    corners, asymmetry = _centre(image, *given)
    near = np.linalg.norm(corners - rough_px, axis=1) < _REACH * scale * square_px
    return corners.astype(float), near & (asymmetry < np.clip(2.5 * np.median(asymmetry), 0.15, 0.6))


def _with_slopes(grey: Grey, blur_px: float) -> Floats:
    """Three channels: the smoothed level, and its slopes in x and y."""
    level = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur_px)
    return cv2.merge([level, *(cv2.Sobel(level, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))])


def _centre_grid(image: Floats, grid_px: Floats) -> tuple[Floats, Floats]:
    return _centre(image, grid_px, np.gradient(grid_px, axis=1), np.gradient(grid_px, axis=0))


def _centre(image: Floats, grid_px: Floats, across: Floats, down: Floats) -> tuple[Floats, Floats]:
    """The moved corners, and the asymmetry left around each as a share of its contrast."""
    across, down = across.reshape(-1, 1, 2), down.reshape(-1, 1, 2)
    offsets = _ACROSS * across + _DOWN * down
    longest_step_px = 0.15 * np.linalg.norm(across, axis=-1, keepdims=True)
    corners = grid_px.reshape(-1, 1, 2).copy()
    for _ in range(6):
        ahead, behind = _sample(image, corners + offsets), _sample(image, corners - offsets)
        level, mismatch = (ahead + behind)[..., :1] / 2, (behind - ahead)[..., :1]
        # The last two unknowns take up a slope in the light, such as vignetting.
        slopes = np.concatenate([ahead[..., 1:] - behind[..., 1:], level * offsets], axis=-1)
        weighted = (slopes * _WEIGHTS).transpose(0, 2, 1)
        step = np.linalg.solve(weighted @ slopes + 1e-6 * np.eye(4), weighted @ mismatch)[:, None, :2, 0]
        corners += np.clip(step, -longest_step_px, longest_step_px)
        if np.abs(step).max() < 0.01:
            break
    return corners.reshape(grid_px.shape), mismatch.std(axis=(1, 2)) / (2 * level.std(axis=(1, 2)) + 1e-6)


def _from_neighbours(grid_px: Floats, lost: Mask) -> Floats:
    """Puts each lost corner where the perspective of the nearest others says that it lies."""
    places = np.indices(grid_px.shape[:2]).reshape(2, -1).T.astype(float)
    corners, known = grid_px.reshape(-1, 2).copy(), np.flatnonzero(~lost)
    for index in np.flatnonzero(lost):
        near = known[np.argsort(np.linalg.norm(places[known] - places[index], axis=1))[:12]]
        homography = cv2.findHomography(places[near], corners[near])[0]
        if homography is not None:
            corners[index] = cv2.perspectiveTransform(places[index].reshape(1, 1, 2), homography)[0, 0]
    return corners.reshape(grid_px.shape)


def _sample(image: Array, points: Floats) -> Floats:
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
