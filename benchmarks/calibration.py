"""Accuracy, honesty of the uncertainty, and speed of calibration, beside OpenCV's tutorial.

Usage: python -m benchmarks.calibration [FOLDER of OpenCV's left01.jpg to left14.jpg]
"""

import sys
import tempfile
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
                began_s = timeit.default_timer()
                runs[name].append(method(folder))
                times_s[name] += (timeit.default_timer() - began_s) / REPEATS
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


def photographs(folder: Path, halved: Path) -> None:
    for path in find_images([folder]):
        half = cv2.resize(read_grey(path), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        write_image(halved / f"{path.stem}.png", half)
    print("| Size | Method | Views used | fx | cx, cy | k1 | Time |\n|---|---|---|---|---|---|---|")
    for size, images in {"640 × 480": folder, "320 × 240": halved}.items():
        for name, method in METHODS.items():
            fx, _, cx, cy, k1, views = method(images)[:6]
            best_s = min(timeit.repeat(partial(method, images), number=1, repeat=3))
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
