"""A run of water or a pen's stroke that touches a crack is traced with it, and would set its width."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.lines import (
    length_of,
    merged,
    networks_of,
    resample,
    shapes_of,
    smooth_line,
)
from crackfly.groundstation.mapping.geometry.valleys import valleys_along
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers, chances_along
from crackfly.groundstation.mapping.tracing.look_alikes import DARKEST_RUN, EVEN, RUN_PX

STEP_PX, SPAN = 3, 17  # between the places that are judged; and how many make a stretch
REACH_PX = 6
HEAVIER = 2.0  # than the crack, in summed darkness
WAVER_PX = 1.0
BUILT = 0.3  # the segmenter's chance of a built line, past which it is in two minds


def strangers_apart(network: list[Floats], layers: Layers, sure: float) -> list[tuple[list[Floats], bool]]:
    """Its parts, and whether each is a stranger: heavier than the rest, steady, and pale or in doubt."""
    if sum(map(length_of, network)) < 2 * SPAN * STEP_PX:
        return [(network, False)]
    signs = [_signs(line, layers, sure) for line in network]
    darkness, foreign, _ = (np.concatenate(parts) for parts in zip(*signs, strict=True))
    if not foreign.any() or np.count_nonzero(~foreign) < SPAN:
        return [(network, False)]
    least = HEAVIER * np.percentile(darkness[~foreign], 40)
    own, suspects, proven = list[Floats](), list[Floats](), set[int]()
    for line, (darkness, foreign, pale) in zip(network, signs, strict=True):
        places = np.linspace(0, len(darkness) - 1, len(line)).round().astype(int)
        is_heavy = darkness[places] > least
        cuts = [0, *np.flatnonzero(np.diff(is_heavy[:-1])) + 1, len(line) - 1]
        for start, stop in pairwise(cuts):
            piece, within = line[start : stop + 1], places[start:stop]
            # A run is uneven where the crack lies in it, but goes on from where it is even.
            is_suspect = is_heavy[start] and (foreign[within].any() or pale[within].mean() > 0.5)
            (suspects if is_suspect else own).append(piece)
            if is_suspect and foreign[within].any():
                proven.add(id(piece))
    strangers = []
    for group in networks_of(suspects):
        if proven & set(map(id, group)):
            strangers.append(merged(shapes_of(group)))
        else:
            own += group
    # If the rest is in doubt too, the whole may be one blurred crack.
    if not (strangers and own) or np.percentile(chances_along(own, layers.crack), 60) < sure:
        return [(network, False)]
    # What is cut off may be the stranger's own fading end.
    rest = [
        (one, bool(np.median(_signs(max(one, key=len), layers, sure)[0]) > 0.75 * least))
        for one in networks_of(merged(shapes_of(own)))
    ]
    return rest + [(one, True) for one in strangers]


def _signs(line: Floats, layers: Layers, sure: float) -> tuple[Floats, Array, Array]:
    """Along the line: its summed darkness, where it is foreign, and where it is pale."""
    places = resample(line, STEP_PX)
    valleys, normals = valleys_along(layers.mosaic, places, REACH_PX)
    darkness = median_filter(valleys.width * valleys.depth, 7, mode="mirror")
    is_pale = valleys.depth < DARKEST_RUN
    if len(places) < SPAN:
        return darkness, np.zeros(len(places), bool), is_pale
    middles = places + normals * valleys.centre[:, None]
    aside_px = ((middles - smooth_line(middles, 2)) * normals).sum(axis=1)
    windows = sliding_window_view([valleys.width, valleys.depth, aside_px], SPAN, axis=1)
    low, usual, high = np.moveaxis(np.sort(windows)[..., [2, SPAN // 2, -3]], -1, 0)
    is_steady = (high - low < EVEN * usual)[:2].all(axis=0) & (high[2] - low[2] < WAVER_PX)
    is_run = (usual[0] > RUN_PX) & (usual[1] < DARKEST_RUN)
    is_doubted = np.percentile(chances_along([line], layers.crack), 60) < sure
    is_doubted |= chances_along([line], layers.built).mean() > BUILT
    return darkness, np.pad(is_steady & (is_run | is_doubted), SPAN // 2, "edge"), is_pale
