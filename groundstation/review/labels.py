"""A review as training data: tiles of the mosaic, each with the mask of its accepted cracks."""

from pathlib import Path

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.images import write_image
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.mask import draw_cracks

TILE_PX = 320


def export_labels(saved: CrackMap, folder: Path) -> int:
    """Writes `images/` and `masks/`, and returns the number of tiles.

    A tile goes in when it holds an accepted or a rejected crack, and none that is still unreviewed.
    """
    refuse_to_overwrite(folder)
    cracks = saved.register.cracks
    accepted = draw_cracks(saved.canvas, [crack for crack in cracks if crack.review == "accepted"])
    unreviewed = draw_cracks(saved.canvas, [crack for crack in cracks if crack.review != "accepted"])
    reviewed = accepted | draw_cracks(saved.canvas, saved.register.rejected_cracks)
    count = 0
    for top in _tile_starts(reviewed.shape[0]):
        for left in _tile_starts(reviewed.shape[1]):
            tile = np.s_[top : top + TILE_PX, left : left + TILE_PX]
            if reviewed[tile].any() and not unreviewed[tile].any():
                count += 1
                name = f"{saved.inspection.resolve().name}-n{count}.png"
                write_image(folder / "images" / name, saved.mosaic[tile])
                write_image(folder / "masks" / name, accepted[tile])
    if count == 0:
        raise CrackflyError("No part of the wall is wholly reviewed. Accept or reject more cracks first.")
    return count


def _tile_starts(side_px: int) -> list[int]:
    return [int(start) for start in np.linspace(0, max(side_px - TILE_PX, 0), -(-side_px // TILE_PX))]
