"""Short branches and tails that the mask's outline made, and not the crack."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import degrees_of, ends_of, length_of, merged, shapes_of
from crackfly.groundstation.mapping.geometry.valleys import valleys_along
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers, radius_px

GAPING_PX = 14  # in radius
LONGEST_TWIG_PX = 30
FAINTEST_TWIG = 0.25  # of the main line's depth
LONGEST_TAIL_PX, BODY_PX = 45, 15
FAINTEST_TAIL = 0.2  # of the depth just before it: a crack that really goes on fades more slowly


def without_false_twigs(network: list[Floats], layers: Layers) -> list[Floats]:
    """Those that lie within a gaping crack, and short ones that run along next to nothing."""
    if len(network) == 1:
        return network
    main = max(network, key=len)
    radius = max(radius_px(layers.crack, main[len(main) // 2]), 2)

    def depth_of(line: Floats, radius: float) -> float:
        return float(np.median(valleys_along(layers.mosaic, line, radius)[0].depth))

    body = shapely.buffer(shapely.linestrings(main), 1.2 * radius) if radius > GAPING_PX else None
    least_depth = FAINTEST_TWIG * depth_of(main, radius)

    def is_false(line: Floats) -> bool:
        if length_of(line) < LONGEST_TWIG_PX and depth_of(line, 2) < least_depth:
            return True
        return bool(shapely.contains(body, shapely.linestrings(line)))

    kept = [line for line in network if line is main or not is_false(line)]
    return network if len(kept) == len(network) else merged(shapes_of(kept))


def without_false_tails(network: list[Floats], layers: Layers) -> list[Floats]:
    """The segmenter may carry a crack on past its end, along the wall's grain."""
    degrees, trimmed = degrees_of(network), []
    for line in network:
        for tip in ends_of(line):
            if degrees[tip] == 1 and len(line) > 2 * (LONGEST_TAIL_PX + BODY_PX):
                line = line[_tail_px(line[: LONGEST_TAIL_PX + BODY_PX], layers) :]
            line = line[::-1]
        trimmed.append(line)
    return trimmed


def _tail_px(end: Floats, layers: Layers) -> int:
    depths = valleys_along(layers.mosaic, end, max(radius_px(layers.crack, end[-1]), 2), 0)[0].depth
    start = int(np.argmax(depths > depths.max() / 2))
    if not 8 < start < LONGEST_TAIL_PX:
        return 0
    return start * bool(np.median(depths[:start]) < FAINTEST_TAIL * np.median(depths[start:][:BODY_PX]))
