"""Our models beside the alternatives, in CPU time on one thread, in one run.

    python -m benchmarks.models_speed [--crackpot-python PYTHON]

PYTHON belongs to an environment of its own, made with: pip install 'crackpot[tensorflow]'
"""

import argparse
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.images import write_image
from crackfly.base.transforms import rigid
from crackfly.calibration.camera import AI_DECK_CAMERA as CAMERA
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.sim.render import Renderer
from crackfly.sim.walls.generate import generate_wall
from crackfly.training.export import export_float
from crackfly.training.networks.catalogue import ARCHITECTURES, build

CRACKPOT = """
import sys, time, timeit, cv2, tensorflow
cv2.setNumThreads(1)
tensorflow.config.threading.set_intra_op_parallelism_threads(1)
tensorflow.config.threading.set_inter_op_parallelism_threads(1)
from crackpot.backend.edgedetection import EdgeDetection
detector = EdgeDetection()
work = lambda: detector.detect_edges(sys.argv[1])
print(min(timeit.repeat(work, timer=time.process_time, number=1, repeat=20)))
"""


def least_ms(work: Callable[[], object], repeats: int = 40) -> float:
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def cracked_frame() -> Grey:
    wall = generate_wall((400, 300), seed=1, cracks=2, lengths_mm=(150, 250))
    pose = rigid(np.diag([1.0, -1.0, -1.0]), (0.2, 0.15, 0.3))
    return Renderer(CAMERA, wall).render(pose, np.random.default_rng(0))


def papers_stages(ours: TwoStage, folder: Path) -> TwoStage:
    """The full-size float networks, untrained, since their speed does not depend on their weights."""
    paths = []
    for card in (ours.classifier.card, ours.detector.card):
        full = replace(card, width=1.0, input_size=ARCHITECTURES[card.architecture].published_size)
        paths.append(folder / f"{card.task}.onnx")
        export_float(build(full), full, paths[-1])
    stages = TwoStage(*paths)
    stages.gated = False
    return stages


def row(name: str, ours_ms: float, other: str = "", other_ms: float | None = None) -> None:
    against = f"{other} | {other_ms:.1f} | {other_ms / ours_ms:.1f}" if other_ms else " | | "
    print(f"| {name} | {ours_ms:.1f} | {against} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crackpot-python", type=Path)
    crackpot = parser.parse_args().crackpot_python
    cv2.setNumThreads(1)
    frame, stages, segmenter, photographs = cracked_frame(), TwoStage(), Segmenter(), PhotographDetector()
    assert stages(frame).crack, "the frame must pass the gate, so that both networks run"
    print("| Work | Ours, ms | Alternative | Its ms | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        papers = papers_stages(stages, Path(name))
        ours_ms, papers_ms = (least_ms(lambda run=run: run(frame)) for run in (stages, papers))
        row("Both stages, one frame", ours_ms, "The paper's full-size float networks", papers_ms)
        crackpot_ms = None
        if crackpot:
            write_image(Path(name, "frame.png"), frame)
            printed = subprocess.check_output([crackpot, "-c", CRACKPOT, Path(name, "frame.png")], text=True)
            crackpot_ms = 1000 * float(printed.split()[-1])
        row("Segmenter, one frame", least_ms(lambda: segmenter(frame)), "Crackpot 2.0", crackpot_ms)
    for side in (4, 14):
        photograph = np.tile(frame, (side, side))
        size = f"{photograph.size / 1e6:.1f} megapixels"
        row(f"Both stages, {size}", least_ms(lambda grey=photograph: photographs(grey), 3))
        row(f"Segmenter, {size}", least_ms(lambda grey=photograph: segmenter(grey), 3))


if __name__ == "__main__":
    main()
