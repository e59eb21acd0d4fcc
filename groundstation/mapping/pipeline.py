"""The whole way from an inspection folder to the layers in `map/` and the register of cracks."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.images import write_image
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.mapping.alignment.align import align
from crackfly.groundstation.mapping.alignment.stored import save_placement
from crackfly.groundstation.mapping.geometry.canvas import canvas_for
from crackfly.groundstation.mapping.measuring.widths import measure_cracks
from crackfly.groundstation.mapping.mosaic.boxes import paint_boxes
from crackfly.groundstation.mapping.mosaic.painting import paint_mosaic
from crackfly.groundstation.mapping.result.mask import draw_cracks
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.mapping.tracing.crack_pixels import segment
from crackfly.groundstation.mapping.tracing.networks import trace_cracks
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import TwoStage


def build_map(
    folder: Path,
    *,
    progress: Progress = no_progress,
    segmenter: Path | None = None,
    classifier: Path | None = None,
    detector: Path | None = None,
) -> Register:
    """The models are the shipped ones unless given. Nothing is written until all is worked out."""
    find_pixels, two_stage = Segmenter(segmenter), TwoStage(classifier, detector)
    placed, provenance = align(folder, progress)
    canvas = canvas_for(placed.views)
    mosaic, coverage = paint_mosaic(placed, canvas, progress)
    probability = segment(mosaic, coverage, canvas, find_pixels, progress)
    with ThreadPoolExecutor(1) as spare_core:
        # Tracing is mostly Python, which leaves a core free for the networks.
        use_log = not (classifier or detector)
        boxes = spare_core.submit(paint_boxes, folder, placed, canvas, two_stage, use_log)
        centrelines, rejected_lines = trace_cracks(
            mosaic, probability, coverage, canvas, placed.loosely_placed
        )
        del probability
        cracks = measure_cracks(centrelines, placed, progress)

    layers = {
        "mosaic": mosaic,
        "mask": draw_cracks(canvas, cracks),
        "boxes": boxes.result(),
        "coverage": coverage,
    }
    in_parallel(lambda name: write_image(folder / "map" / f"{name}.png", layers[name]), list(layers))
    save_placement(folder, placed, canvas)
    return Register(
        wall_name=provenance.wall_name,
        wall_size_mm=placed.views.wall_size_mm,
        mm_per_px=canvas.mm_per_px,
        coverage=np.floor(1e4 * cv2.countNonZero(coverage) / coverage.size) / 1e4,
        quality=provenance.quality,
        frames=provenance.frames,
        not_wall=provenance.not_wall,
        cautions=provenance.cautions,
        cracks=cracks,
        rejected_lines=rejected_lines,
    )
