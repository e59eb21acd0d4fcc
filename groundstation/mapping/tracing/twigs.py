"""Short branches that the mask's outline made, and not the crack."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import degrees_of, ends_of, length_of, merged, shapes_of
from crackfly.groundstation.mapping.geometry.valleys import valleys_along
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers, radius_px

GAPING_PX = 14  # in radius
LONGEST_TWIG_PX = 30
FAINTEST_TWIG = 0.25  # of the main line's depth


def without_false_twigs(network: list[Floats], layers: Layers) -> list[Floats]:
    """Those that lie within a gaping crack, or lead off a plain one along next to nothing."""
    if len(network) == 1:
        return network
    main, degrees = max(network, key=len), degrees_of(network)
    radius = max(radius_px(layers.crack, main[len(main) // 2]), 2)

    def depth_of(line: Floats, radius: float) -> float:
        return float(np.median(valleys_along(layers.mosaic, line, radius)[0].depth))

    body = shapely.buffer(shapely.linestrings(main), 1.2 * radius) if radius > GAPING_PX else None
    least_depth = FAINTEST_TWIG * depth_of(main, radius)

    def is_false(line: Floats) -> bool:
        if (
            length_of(line) < LONGEST_TWIG_PX
            and min(degrees[end] for end in ends_of(line)) == 1
            and depth_of(line, 2) < least_depth
        ):
            return True
        return bool(shapely.contains(body, shapely.linestrings(line)))

    kept = [line for line in network if line is main or not is_false(line)]
    return network if len(kept) == len(network) else merged(shapes_of(kept))
