"""Accuracy, honesty of the uncertainty, and speed of calibration, beside OpenCV's tutorial.

Usage: python -m benchmarks.calibration [FOLDER of OpenCV's left01.jpg to left14.jpg]
"""

import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.images import find_images, read_grey, write_image
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.calibration.from_images import calibrate_images
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.chessboard import chessboard_views
from tests.support.board_pictures import pictures, printed

BOARD = Board()
CAMERA = Camera(324, 244, 183.4, 182.0, 154.1, 180.2, (-0.08, 0.015, -0.002, 0.001, 0.0))
TRUTH = np.array([183.4, 182.0, 154.1, 180.2])
LIGHT = {"normal": CameraEffects(), "dark": CameraEffects(white_level=40, read_noise=2, blur_px=0.8)}
REPEATS = 30


def tutorial(folder: Path, half_window_px: int = 11) -> Floats:
    """fx, fy, cx, cy, k1 and the number of views used, by the steps of OpenCV's calibration tutorial."""
    found = []
    for path in find_images([folder]):
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        whole, corners = cv2.findChessboardCorners(grey, (BOARD.columns, BOARD.rows))
        if whole:
            found.append(cv2.cornerSubPix(grey, corners, (half_window_px,) * 2, (-1, -1), (3, 30, 0.001)))
    if len(found) < 3:
        return np.full(6, np.nan)
    points = [BOARD.corners_m.astype(np.float32)] * len(found)
    _, matrix, distortion, *_ = cv2.calibrateCamera(points, found, grey.shape[::-1], None, None)
    return np.array([*matrix.ravel()[[0, 4, 2, 5]], distortion.ravel()[0], len(found)])


def ours(folder: Path) -> Floats:
    fit = calibrate_images([folder], BOARD).fit
    return np.array([*fit.values[:5], len(fit.views), *fit.sigmas[:4]])


METHODS = {
    "crackfly": ours,
    "OpenCV's tutorial": tutorial,
    "the same, window tuned to 4 px": partial(tutorial, half_window_px=4),
}


def simulated(folder: Path) -> None:
    print(
        "| Light | Method | Views used | RMS error of fx, fy, cx, cy | Worst | Error ÷ stated σ, RMS | Time |"
    )
    print("|---|---|---|---|---|---|---|")
    for light, effects in LIGHT.items():
        runs: dict[str, list[Floats]] = {name: [] for name in METHODS}
        times_s = dict.fromkeys(METHODS, 0.0)
        for seed in range(100, 100 + REPEATS):
            for number, view in enumerate(chessboard_views(CAMERA, BOARD, 20, seed, effects)):
                write_image(folder / f"{number}.png", view)
            for name, method in METHODS.items():
                began_s = time.process_time()
                runs[name].append(method(folder))
                times_s[name] += (time.process_time() - began_s) / REPEATS
        for name, results in runs.items():
            table = np.array(results)
            errors_px = table[:, :4] - TRUTH
            ratios = np.sqrt(((errors_px / table[:, 6:]) ** 2).mean(axis=0)) if name == "crackfly" else []
            print(
                f"| {light} | {name} | {np.nanmean(table[:, 5]):.1f} | "
                f"{np.sqrt(np.nanmean(errors_px**2)):.2f} px | "
                f"{np.nanmax(abs(errors_px)):.2f} px | {', '.join(f'{ratio:.2f}' for ratio in ratios)} | "
                f"{times_s[name]:.2f} s |",
                flush=True,
            )


def real_boards(folder: Path) -> None:
    """Bowed paper, and boards of markers of which a quarter is hidden."""
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    chessboard = np.kron(255 - 255 * BOARD.black_squares, np.ones((100, 100))).astype(np.uint8)
    boards = {
        "Chessboard, bowed 0.5 mm": (chessboard, 0.0005, 0),
        "Chessboard, bowed 3 mm": (chessboard, 0.003, 0),
        "ArUco grid, bowed 1.5 mm": (printed(cv2.aruco.GridBoard((6, 4), 1, 0.2, markers)), 0.0015, 0.25),
        "ChArUco, bowed 1.5 mm": (printed(cv2.aruco.CharucoBoard((7, 5), 1, 0.75, markers)), 0.0015, 0.25),
    }
    print("| Board | Views used | RMS error of fx | Error ÷ stated σ, RMS | RMS error, taken as flat |")
    print("|---|---|---|---|---|")
    for name, (pattern, bow_m, hidden) in boards.items():
        rows = []
        for seed in range(100, 100 + REPEATS // 3):
            for number, view in enumerate(pictures(CAMERA, pattern, 20, seed, bow_m, hidden)):
                write_image(folder / f"{number}.png", view)
            fit = calibrate_images([folder], BOARD).fit
            points = [view.flat_points.astype(np.float32) for view in fit.views]
            corners = [view.corners_px.astype(np.float32) for view in fit.views]
            flat_px = cv2.calibrateCamera(points, corners, (324, 244), None, None)[1][0, 0]
            error_px = fit.values[0] - TRUTH[0]
            rows.append((len(fit.views), error_px, error_px / fit.sigmas[0], flat_px - TRUTH[0]))
        views, error_px, ratio, flat_px = np.sqrt(np.mean(np.square(rows), axis=0))
        print(f"| {name} | {views:.1f} | {error_px:.2f} px | {ratio:.2f} | {flat_px:.2f} px |", flush=True)


def photographs(folder: Path, halved: Path) -> None:
    for path in find_images([folder]):
        half = cv2.resize(read_grey(path), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        write_image(halved / f"{path.stem}.png", half)
    print("| Size | Method | Views used | fx | cx, cy | k1 | Time |\n|---|---|---|---|---|---|---|")
    for size, images in {"640 × 480": folder, "320 × 240": halved}.items():
        for name, method in METHODS.items():
            fx, _, cx, cy, k1, views = method(images)[:6]
            best_s = min(timeit.repeat(partial(method, images), timer=time.process_time, number=1, repeat=3))
            print(
                f"| {size} | {name} | {views:.0f} | {fx:.1f} | {cx:.1f}, {cy:.1f} | {k1:.3f} | "
                f"{best_s:.2f} s |"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) > 1:
            photographs(Path(sys.argv[1]), Path(scratch) / "halved")
            print()
        simulated(Path(scratch) / "simulated")
        print()
        real_boards(Path(scratch) / "boards")
