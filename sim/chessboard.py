"""A printed chessboard, held in front of the camera in one pose after another."""

from collections.abc import Iterator
from itertools import count, islice

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.render import Renderer
from crackfly.sim.walls.surface import Surface, TexelWindow

PAPER, INK, ROOM = 0.85, 0.08, 0.3  # reflectances
HOLD_S, MOVE_S = 0.7, 0.3

# Where the board is aimed, as shares of the way from the image's centre to its edges.
_AIMS = ((0, 0), (-1, -1), (1, 1), (1, -1), (-1, 1), (0, -1), (-1, 0), (0, 1), (1, 0))


class PrintedBoard(Surface):
    """The first inner corner lies at the origin, and the paper is one square wider than the pattern."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board

    def paint(self, window: TexelWindow) -> Floats:
        paper_u, pattern_u, sign_u = self._shares(window.u_mm, window.mm_per_px, self._board.columns)
        paper_v, pattern_v, sign_v = self._shares(window.v_mm, window.mm_per_px, self._board.rows)
        inked = (np.outer(pattern_v, pattern_u) + np.outer(sign_v, sign_u)) / 2
        reflectance = ROOM + (PAPER - ROOM) * np.outer(paper_v, paper_u) - (PAPER - INK) * inked
        return np.asarray(reflectance, np.float32)

    def _shares(self, centres_mm: Floats, texel_mm: float, corners: int) -> tuple[Floats, Floats, Floats]:
        """Exact means over each texel, on one axis, of the paper, the pattern and its alternating sign."""
        edges = (centres_mm + texel_mm * np.array([[-0.5], [0.5]])) / (1000 * self._board.square_m)
        pattern = np.clip(edges, -1, corners)
        integrals = np.clip(edges, -2, corners + 1), pattern, np.abs(pattern % 2 - 1)
        paper, inside, sign = ((high - low) / (edges[1] - edges[0]) for low, high in integrals)
        return paper, inside, sign


def board_poses(camera: Camera, board: Board, seed: int, most_tilt_deg: float = 45) -> Iterator[Floats]:
    """Endless `board_from_camera` poses, as a careful person would choose: tilted, and all over the image."""
    rng = np.random.default_rng(seed)
    size_px = np.array([camera.width_px, camera.height_px])
    middle_m = board.corners_m.mean(axis=0)
    outline_m = middle_m + (board.corners_m - middle_m) * (
        1 + 2.4 / (np.array([board.columns, board.rows, 2]) - 1)
    )
    for index in count():
        turn = index * 2.4 + rng.normal(0, 0.3)
        tilt = np.radians(most_tilt_deg) * rng.uniform(0.55, 1) * np.array([np.cos(turn), np.sin(turn), 0])
        spin = np.array([0, 0, rng.normal(0, 0.15)])
        rotation = cv2.Rodrigues(tilt)[0] @ cv2.Rodrigues(spin)[0] @ np.diag([1.0, -1, -1])
        distance_m = 2 * middle_m[0] * camera.fx_px / camera.width_px / rng.uniform(0.36, 0.52)
        for reach in np.arange(0.9, -2, -0.02):
            aim = camera.rays(size_px / 2 * (1 + max(reach, 0) * np.array(_AIMS[index % len(_AIMS)])))
            camera_from_board = rigid(rotation, distance_m * (1 - min(reach, 0)) * aim - rotation @ middle_m)
            pixels = camera.project(transform_points(camera_from_board, outline_m))
            board_from_camera = np.linalg.inv(camera_from_board)
            # Seen from too far to one side, the squares shrink to slivers.
            sight = board_from_camera[:3, 3] - middle_m
            if (pixels > 0).all() and (pixels < size_px).all() and sight[2] > 0.5 * np.linalg.norm(sight):
                yield board_from_camera
                break


def chessboard_views(
    camera: Camera,
    board: Board,
    views: int,
    seed: int = 0,
    effects: CameraEffects | None = None,
    most_tilt_deg: float = 45,
) -> list[Grey]:
    renderer, rng = Renderer(camera, PrintedBoard(board), effects), np.random.default_rng(seed)
    return [
        renderer.render(pose, rng) for pose in islice(board_poses(camera, board, seed, most_tilt_deg), views)
    ]


class WavedChessboard:
    """Called with the time, it gives the frame of a board that is held still, then moved on."""

    def __init__(self, camera: Camera, seed: int = 0, board: Board | None = None) -> None:
        board = board or Board()
        self._renderer = Renderer(camera, PrintedBoard(board))
        self._rng = np.random.default_rng(seed)
        self._poses = list(islice(board_poses(camera, board, seed), 90))

    def __call__(self, time_s: float) -> Grey:
        index, held_s = divmod(time_s, HOLD_S + MOVE_S)
        this, following = (self._poses[(int(index) + step) % len(self._poses)] for step in (0, 1))
        moved = max(held_s - HOLD_S, 0) / MOVE_S
        turn = cv2.Rodrigues(this[:3, :3].T @ following[:3, :3])[0]
        shift_m = following[:3, 3] - this[:3, 3]
        pose = rigid(this[:3, :3] @ cv2.Rodrigues(moved * turn)[0], this[:3, 3] + moved * shift_m)
        return self._renderer.render(pose, self._rng, shift_m / MOVE_S * (moved > 0))
