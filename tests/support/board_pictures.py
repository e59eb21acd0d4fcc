"""Pictures of any printed pattern, such as OpenCV's own boards, on paper that may be bowed."""

from itertools import islice

import cv2
import numpy as np

from crackfly.calibration.board import Board
from crackfly.sim.chessboard import board_poses

SIZE_M = np.array([0.24, 0.168])  # of the default chessboard's squares, whose poses these are


def printed(board, size_px=(1000, 700)):
    return board.generateImage(size_px, marginSize=0)


def pictures(camera, pattern, views, seed=0, bow_m=0.0, hidden=0.0):
    """`hidden` is the share of the pattern's length that something covers, from a random end."""
    rng, (rows, columns) = (
        np.random.default_rng(seed),
        np.indices((2 * camera.height_px, 2 * camera.width_px)),
    )
    rays = camera.rays(np.dstack([columns, rows]) / 2 - 0.25).astype(np.float32)
    ink = cv2.GaussianBlur(np.pad(pattern[::-1], 50, constant_values=255), (0, 0), 1.5)
    for pose in islice(board_poses(camera, Board(), seed), views):
        directions, origin = rays @ pose[:3, :3].T.astype(np.float32), pose[:3, 3] + (0.024, 0.024, 0)
        height_m = np.zeros(rays.shape[:2], np.float32)
        for _ in range(3 if bow_m else 1):
            reach = (height_m - origin[2]) / directions[..., 2]
            shares = (origin[:2] + reach[..., None] * directions[..., :2]) / SIZE_M
            height_m = bow_m * np.sin(np.pi * shares[..., 0].clip(0, 1))
        texels = (shares * pattern.shape[::-1] + 49.5).astype(np.float32)
        seen = cv2.remap(ink, texels, None, cv2.INTER_LINEAR, borderValue=90)
        if hidden:
            seen[abs(rng.integers(2) - shares[..., 0]) < hidden] = 120
        sharp = cv2.resize(seen, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        soft = cv2.GaussianBlur(0.6 * sharp + 15, (0, 0), 0.6)
        yield (soft + rng.normal(0, 1.5, soft.shape)).clip(0, 255).astype(np.uint8)
