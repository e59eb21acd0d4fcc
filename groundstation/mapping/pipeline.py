"""The whole way from an inspection folder to the layers in `map/` and the register of cracks."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.images import write_image
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.inspection.folder import Inspection, read_inspection
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.alignment.placement import Placement, place_frames
from crackfly.groundstation.mapping.alignment.screening import screen_frames
from crackfly.groundstation.mapping.alignment.shading import estimate_shading
from crackfly.groundstation.mapping.alignment.stored import save_placement
from crackfly.groundstation.mapping.geometry.canvas import canvas_for
from crackfly.groundstation.mapping.measuring.widths import measure_cracks
from crackfly.groundstation.mapping.mosaic.boxes import paint_boxes
from crackfly.groundstation.mapping.mosaic.painting import paint_mosaic
from crackfly.groundstation.mapping.result.mask import draw_cracks
from crackfly.groundstation.mapping.result.register import Frames, Register, SkippedFrame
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
    inspection = read_inspection(folder)
    find_pixels, two_stage = Segmenter(segmenter), TwoStage(classifier, detector)
    store = FrameStore(inspection.frames_folder, inspection.camera)
    inspection, sharpness = screen_frames(inspection, store, progress)
    placement = place_frames(inspection, store, sharpness, progress)
    placed = _sources(inspection, store, placement, sharpness)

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
    save_placement(folder, inspection.files, placement, placed, canvas)
    return Register(
        wall_name=inspection.wall.name,
        wall_size_mm=inspection.wall.size_mm,
        mm_per_px=canvas.mm_per_px,
        coverage=np.floor(1e4 * cv2.countNonZero(coverage) / coverage.size) / 1e4,
        quality=placement.quality,
        frames=_account_of_frames(inspection.without(placement.faults), placed),
        cracks=cracks,
        rejected_lines=rejected_lines,
    )


def _sources(
    inspection: Inspection, store: FrameStore, placement: Placement, sharpness: Floats
) -> PlacedFrames:
    keys = placement.keys
    files, views = [inspection.files[key] for key in keys], placement.views.subset(keys)
    return PlacedFrames(
        files,
        store,
        views,
        estimate_shading(views, lambda frame: store.read(files[frame])),
        sharpness[keys],
        placement.matched[keys],
        placement.scale_sd[keys],
        placement.velocity_mm_s[keys],
    )


def _account_of_frames(inspection: Inspection, placed: PlacedFrames) -> Frames:
    return Frames(
        used=inspection.files,
        skipped=[
            SkippedFrame(file=file, reason=reason) for file, reason in sorted(inspection.skipped.items())
        ],
        stitched=placed.files,
        placed_by_pose=[
            file for file, matched in zip(placed.files, placed.matched, strict=True) if not matched
        ],
    )
