"""The whole way from an inspection folder to the layers in `map/` and the register of cracks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from crackfly.base.arrays import Array
from crackfly.base.images import write_image
from crackfly.base.paging import hand_back_freed_memory
from crackfly.base.parallel import in_parallel, without_blas_threads
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.mapping.alignment.align import align
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.alignment.stored import save_placement
from crackfly.groundstation.mapping.geometry.canvas import Canvas, canvas_for
from crackfly.groundstation.mapping.measuring.widths import measure_cracks
from crackfly.groundstation.mapping.mosaic.boxes import paint_boxes
from crackfly.groundstation.mapping.mosaic.colour import in_colour
from crackfly.groundstation.mapping.mosaic.coverage import Cause
from crackfly.groundstation.mapping.mosaic.painting import paint_mosaic
from crackfly.groundstation.mapping.result.mask import draw_cracks
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.mapping.settings import DEFAULT_SETTINGS, MapSettings
from crackfly.groundstation.mapping.tracing.crack_pixels import segment
from crackfly.groundstation.mapping.tracing.networks import trace_cracks
from crackfly.groundstation.mapping.tracing.probe import finds_test_crack
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import TwoStage


@without_blas_threads()
def build_map(
    folder: Path,
    *,
    progress: Progress = no_progress,
    segmenter: Path | None = None,
    classifier: Path | None = None,
    detector: Path | None = None,
    settings: MapSettings = DEFAULT_SETTINGS,
) -> Register:
    """The models are the shipped ones unless given. Nothing is written until all is worked out."""
    find_pixels, two_stage = Segmenter(segmenter), TwoStage(classifier, detector)
    placed, provenance = align(folder, progress)
    canvas = replace(canvas_for(placed.views, placed.fusable, settings.mosaic), scratch=folder)
    mosaic, coverage = paint_mosaic(placed, canvas, provenance.not_wall, settings.mosaic, progress)
    for box_mm in provenance.off_plane:
        coverage.doubt(box_mm, Cause.NOT_FLAT, canvas)
    if not finds_test_crack(find_pixels):
        coverage.doubt((0, 0, *placed.views.wall_size_mm), Cause.BROKEN_MODEL, canvas)
    _make_room(placed, canvas)
    layers = segment(mosaic, coverage.seen, canvas, find_pixels, progress)
    _make_room(placed, canvas)
    with ThreadPoolExecutor(1) as spare_core:
        # Tracing is mostly Python, which leaves a core free for the networks.
        boxes = spare_core.submit(
            paint_boxes, folder, placed, canvas, two_stage, not (classifier or detector)
        )
        traced, rejected_lines = trace_cracks(layers, canvas, settings.tracing, placed.loosely_placed)
        del layers
        cracks = measure_cracks(traced, placed, settings.measuring, progress)
    _make_room(placed, canvas)

    pictures: dict[str, Callable[[], Array]] = {
        "mosaic": lambda: in_colour(mosaic, placed, canvas),
        "mask": lambda: draw_cracks(canvas, cracks),
        "boxes": boxes.result,
        "coverage": lambda: coverage.seen,
        "narrowest": coverage.narrowest_layer,
    }
    in_parallel(lambda name: write_image(folder / "map" / f"{name}.png", pictures[name]()), list(pictures))
    save_placement(folder, placed, canvas)
    _make_room(placed, canvas)
    return Register(
        wall_name=provenance.wall_name,
        wall_size_mm=placed.views.wall_size_mm,
        mm_per_px=canvas.mm_per_px,
        frame_mm_per_px=round(canvas.frame_mm_per_px, 4),
        coverage=coverage.share,
        unseen=coverage.unseen(provenance.not_wall, canvas),
        narrowest_crack_mm=coverage.usual_narrowest_mm(),
        quality=provenance.quality,
        frames=provenance.frames,
        not_wall=provenance.not_wall,
        cautions=provenance.cautions + coverage.cautions(provenance.not_wall, canvas),
        cracks=cracks,
        rejected_lines=rejected_lines,
    )


def _make_room(placed: PlacedFrames, canvas: Canvas) -> None:
    """Between the stages of a large map, whose later ones need few of the frames."""
    if canvas.is_large:
        placed.store.forget()
        hand_back_freed_memory()
