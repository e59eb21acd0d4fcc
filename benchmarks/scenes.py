"""The segmenter on whole scenes of about 2,000 px, in which most of the picture is sound but cluttered.

    python -m benchmarks.scenes DATA [--tuning] [--command "crackfly"]

No such photographs with masks are at hand, so each scene is pieced together from real ones: cracked drone
tiles with their masks, sound concrete with joints, holes and stains, and parts of a street.
"""

import argparse
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.real_walls import TILE_PX, drawn_mask
from crackfly.base.arrays import Grey
from crackfly.base.images import find_images, read_grey, write_image
from crackfly.training.evaluation.metrics import Tally, centreline_tally
from crackfly.training.shipped.photographs import held_out, streets

COLUMNS, ROWS = 5, 4
CRACKED, STREETS = 4, 3  # tiles of a scene
FADE_PX = 24


def scenes(data: Path, tuning: bool) -> Iterator[tuple[Grey, Grey]]:
    part = "train" if tuning else "test"
    cracked, sound = (
        [file for file in find_images([data / folder]) if held_out(file) == tuning]
        for folder in (f"uav-concrete/{part}/images", f"sdnet-walls/{part}/Non-cracked")
    )
    rng, outdoors = np.random.default_rng(0), streets(data)[1][tuning::2]

    def sound_tile(is_street: bool) -> Grey:
        if not is_street:
            return cv2.resize(read_grey(rng.choice(sound)), (TILE_PX, TILE_PX), interpolation=cv2.INTER_CUBIC)
        street = read_grey(rng.choice(outdoors))
        top, left = rng.integers(np.subtract(street.shape, TILE_PX))
        return street[top : top + TILE_PX, left : left + TILE_PX]

    for start in range(0, len(cracked) - CRACKED + 1, CRACKED):
        tiles = [(read_grey(file), drawn_mask(file)) for file in cracked[start : start + CRACKED]]
        tiles += [
            (sound_tile(number < STREETS), np.zeros((TILE_PX, TILE_PX), np.uint8))
            for number in range(COLUMNS * ROWS - CRACKED)
        ]
        places = rng.permutation(len(tiles)).reshape(ROWS, COLUMNS)
        greys = [[_faded(tiles[place][0]) for place in row] for row in places]
        yield np.block(greys), np.block([[tiles[place][1] for place in row] for row in places])


def _faded(tile: Grey) -> Grey:
    """Toward its rim a tile's brightness, but not its detail, becomes that of all, so no seam is a line."""
    ramp = np.minimum(np.minimum(np.arange(TILE_PX), np.arange(TILE_PX)[::-1]) / FADE_PX, 1)
    smooth = cv2.GaussianBlur(tile.astype(np.float32), (0, 0), FADE_PX / 2) + 1
    return (tile * (150 / smooth) ** (1 - np.outer(ramp, ramp))).clip(0, 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="takes tiles held out of the training sets")
    parser.add_argument("--command", default="crackfly", help="another installation, to compare with")
    given = parser.parse_args()
    pictures, truths = zip(*scenes(given.data, given.tuning), strict=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, picture in enumerate(pictures):
            write_image(folder / f"scenes/{number}.png", picture)
        command = [*shlex.split(given.command), "detect", folder / "scenes", "--masks", folder / "masks"]
        subprocess.run(command, check=True, capture_output=True)
        masks = [read_grey(folder / f"masks/{number}.png") for number in range(len(truths))]
    pairs = zip(masks, truths, strict=True)
    tally = sum((centreline_tally(found > 127, true > 127) for found, true in pairs), Tally())
    print("| Scenes | Precision | Recall | Centreline F1 |\n|---|---|---|---|")
    print(f"| {len(masks)} | {tally.precision:.3f} | {tally.recall:.3f} | {tally.f1:.3f} |")


if __name__ == "__main__":
    main()
