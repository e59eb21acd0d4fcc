"""The choices in mapping that a person might change. Sizes in frame pixels hold at any standoff."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MosaicSettings:
    finest_gain: float = 2.0  # map pixels across a frame's pixel, where many frames overlap
    frames_for_finest_gain: float = 8.0  # that see a usual place; with fewer, the gain is less
    # Photographs with far finer pixels are mapped at up to this, for speed. Widths still come from them.
    fine_enough_mm: float = 0.4
    quick_pixels: int = 8_000_000  # a map of fewer keeps all their detail
    most_pixels: int = 320_000_000  # the largest wall from 30 cm; past this, the map's pixel grows
    coarsest_view: float = 2.6  # times the usual frame's pixel; a coarser view has not seen the wall
    # Wall counts as out of focus where the blur's σ is past both of these.
    most_blur_px: float = 2.0
    most_blur_mm: float = 2.0


@dataclass(frozen=True)
class TracingSettings:
    shortest_crack_px: float = 22.0  # of the map
    gap_mm: float = 20.0  # of sound wall between two pieces of one crack
    least_depth: float = 0.04  # by which a crack differs from the wall, as a share of its brightness
    least_evidence_px: float = 6.5  # length × probability × depth: a faint crack has to be longer
    sure_probability: float = 0.75  # a crack whose mean is lower is marked for review
    joint_waver_px: float = 0.3  # a line that strays less from a ruler may be a joint
    crazing_cells: int = 5  # a network that closes this many is one record of crazing


@dataclass(frozen=True)
class MeasuringSettings:
    chip_ratio: float = 1.7  # a short stretch so much wider than its surroundings, or more on a ragged crack
    longest_chip_mm: float = 25.0


@dataclass(frozen=True)
class MapSettings:
    mosaic: MosaicSettings = MosaicSettings()
    tracing: TracingSettings = TracingSettings()
    measuring: MeasuringSettings = MeasuringSettings()


DEFAULT_SETTINGS = MapSettings()
