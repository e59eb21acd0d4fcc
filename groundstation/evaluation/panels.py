"""The wall of Sorilla, Chu and Chua's experiment: twelve prints on white panels, a third of them cracked."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.evaluation.scoring import choose_part
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.surface import window_over
from crackfly.training.data.dark_core import dark_core
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.records import Dataset

PX_PER_MM = 2
PRINT_MM, BORDER_MM, GAP_MM = (200, 150), 12, 5
COLUMNS, ROWS = 4, 3
PANEL_LEVEL, GAP_LEVEL = 235, 45
_PRINT_PX = (PX_PER_MM * PRINT_MM[0], PX_PER_MM * PRINT_MM[1])

# Called with whether the print is to be cracked. Gives its picture and its crack's pixels.
Prints = Callable[[bool, np.random.Generator], tuple[Grey, Mask]]


class PanelWall(NamedTuple):
    picture: Grey
    cracks_m: Floats  # points of the cracks, in the wall's frame

    @property
    def size_m(self) -> Floats:
        return np.asarray(np.divide(self.picture.shape[::-1], 1000 * PX_PER_MM))


def hang(prints: Prints, rng: np.random.Generator) -> PanelWall:
    cells, masks = [], []
    for place in rng.permutation(ROWS * COLUMNS):
        grey, mask = prints(place % 3 == 0, rng)
        small = cv2.resize(grey, _PRINT_PX, interpolation=cv2.INTER_AREA)
        cells.append(_mounted(small, PANEL_LEVEL, GAP_LEVEL))
        masks.append(
            _mounted(cv2.resize(mask * np.uint8(255), _PRINT_PX, interpolation=cv2.INTER_AREA), 0, 0)
        )
    picture, cracks = (np.block([each[row::ROWS] for row in range(ROWS)]) for each in (cells, masks))
    rows, columns = np.nonzero(cracks)
    points_px = np.column_stack([columns + 0.5, len(picture) - rows - 0.5, 0 * rows])
    return PanelWall(picture, points_px / PX_PER_MM / 1000)


def generated_print(cracked: bool, rng: np.random.Generator) -> tuple[Grey, Mask]:
    concrete = generate_wall(PRINT_MM, int(rng.integers(2**31)), cracks=int(cracked), joints=False)
    window = window_over((0, 0), PRINT_MM, 1 / PX_PER_MM)
    mask = np.zeros(window.shape, np.uint8)
    lines = [
        np.rint(window.pixels(path)[:, :2]).astype(np.int32)
        for crack in concrete.cracks
        for path in crack.paths
    ]
    cv2.polylines(mask, lines, False, (1,))
    return cv2.convertScaleAbs(concrete.reflectance(window), alpha=255), mask > 0


def prints_of(dataset: Dataset, models: Iterable[Path] = ()) -> Prints:
    """From the images that are held back, if some are. Without masks, a crack is its picture's dark core."""
    part, records = choose_part(dataset, None, models)
    has_masks = dataset.has_masks
    piles = {cracked: [each for each in records if bool(each.names) == cracked] for cracked in (False, True)}
    if not all(piles.values()):
        raise CrackflyError(
            f"The experiment needs cracked and sound images, but {dataset.folder} ({part}) lacks one kind."
        )

    def drawn(cracked: bool, rng: np.random.Generator) -> tuple[Grey, Mask]:
        example = dataset.load(piles[cracked][rng.integers(len(piles[cracked]))])
        if has_masks and example.mask is not None:
            return example.grey, (example.mask > 0) & (example.mask != UNKNOWN)
        core = cv2.morphologyEx(
            (dark_core(example.grey) == 1).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))
        )
        allowed = np.full(core.shape, cracked and not example.shapes)
        for x0, y0, x1, y1, _ in example.boxes.round().astype(int):
            allowed[y0:y1, x0:x1] = True
        return example.grey, (core > 0) & allowed

    return drawn


def _mounted(picture: Grey, panel: int, gap: int) -> Grey:
    on_panel = np.pad(picture, PX_PER_MM * BORDER_MM, constant_values=panel)
    return np.pad(on_panel, PX_PER_MM * GAP_MM // 2, constant_values=gap)
