"""The whole way from an inspection folder to the layers in `map/` and the register of cracks."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from crackfly_base.arrays import Floats
from crackfly_base.images import write_image
from crackfly_base.parallel import in_parallel
from crackfly_base.progress import Progress, no_progress
from groundstation.inspection.folder import Inspection, read_inspection
from groundstation.inspection.frames import FrameStore
from groundstation.mapping.boxes import paint_boxes
from groundstation.mapping.canvas import canvas_for
from groundstation.mapping.crack_pixels import segment
from groundstation.mapping.measuring import measure_cracks
from groundstation.mapping.mosaic import paint_mosaic
from groundstation.mapping.placement import Placement, place_frames
from groundstation.mapping.register import Frames, Register, SkippedFrame
from groundstation.mapping.screening import screen_frames
from groundstation.mapping.shading import estimate_shading
from groundstation.mapping.sources import Sources
from groundstation.mapping.stored import save_placement
from groundstation.mapping.tracing import trace_cracks
from groundstation.vision.segmenter import Segmenter
from onboard.inference.two_stage import TwoStage


def survey(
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
    sources = _sources(inspection, store, placement, sharpness)

    canvas = canvas_for(sources.views)
    mosaic, coverage = paint_mosaic(sources, canvas, progress)
    probability = segment(mosaic, coverage, canvas, find_pixels, progress)
    with ThreadPoolExecutor(1) as spare_core:
        # Tracing is mostly Python, which leaves a core free for the networks.
        use_log = not (classifier or detector)
        boxes = spare_core.submit(paint_boxes, folder, sources, canvas, two_stage, use_log)
        centrelines, rejected_lines = trace_cracks(
            mosaic, probability, coverage, canvas, sources.loosely_placed
        )
        del probability
        cracks = measure_cracks(centrelines, sources, progress)

    layers = {"mosaic": mosaic, "mask": canvas.draw(cracks), "boxes": boxes.result(), "coverage": coverage}
    in_parallel(lambda name: write_image(folder / "map" / f"{name}.png", layers[name]), list(layers))
    save_placement(folder, inspection.files, placement, sources, canvas)
    return Register(
        wall_name=inspection.wall.name,
        wall_size_mm=inspection.wall.size_mm,
        mm_per_px=canvas.mm_per_px,
        coverage=np.floor(1e4 * cv2.countNonZero(coverage) / coverage.size) / 1e4,
        quality=placement.quality,
        frames=_account_of_frames(inspection.without(placement.faults), sources),
        cracks=cracks,
        rejected_lines=rejected_lines,
    )


def _sources(inspection: Inspection, store: FrameStore, placement: Placement, sharpness: Floats) -> Sources:
    keys = placement.keys
    files, views = [inspection.files[key] for key in keys], placement.views.subset(keys)
    return Sources(
        files,
        store,
        views,
        estimate_shading(views, lambda frame: store.read(files[frame])),
        sharpness[keys],
        placement.matched[keys],
        placement.scale_sd[keys],
        placement.velocity_mm_s[keys],
    )


def _account_of_frames(inspection: Inspection, sources: Sources) -> Frames:
    return Frames(
        used=inspection.files,
        skipped=[
            SkippedFrame(file=file, reason=reason) for file, reason in sorted(inspection.skipped.items())
        ],
        stitched=sources.files,
        placed_by_pose=[
            file for file, matched in zip(sources.files, sources.matched, strict=True) if not matched
        ],
    )
