"""A lamp that flickers lays bands across the frames of a rolling shutter, at another place in each."""

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.inspection.folder import Inspection
from crackfly.groundstation.inspection.frames import FrameStore, row_levels
from crackfly.groundstation.mapping.alignment.from_images.pictures import pixels_of
from crackfly.groundstation.mapping.alignment.match_images import MatchImages
from crackfly.groundstation.mapping.alignment.matching import FramePair
from crackfly.groundstation.mapping.geometry.views import Views, homographies

SAMPLED_PAIRS, FEWEST_PAIRS = 16, 4
LEAST_BANDS = 0.015  # their deviation, as a share of the brightness
LEAST_EVENNESS = 0.7  # the correlation between a frame's two halves, since bands lie along its rows
MOST_LIKENESS = 0.5  # the correlation between two frames' bands at the same places of the wall


def flickers(inspection: Inspection, store: FrameStore) -> bool:
    """Bed joints and level shadows make bands too, but those keep their place on the wall."""
    files, camera = inspection.files, inspection.camera
    firsts = range(0, len(files) - 1, 1 + len(files) // SAMPLED_PAIRS)
    if len(firsts) < FEWEST_PAIRS:
        return False
    pairs = [[store.read(files[first + side]) for side in (0, 1)] for first in firsts]

    def levels(columns: slice) -> Floats:
        return np.array([[row_levels(grey[:, columns]) for grey in pair] for pair in pairs])

    left, right = levels(slice(camera.width_px // 2)), levels(slice(camera.width_px // 2, None))
    shared = np.median((np.diff(left, axis=1) * np.diff(right, axis=1)).mean(axis=2))
    if shared < max(2 * LEAST_BANDS**2, LEAST_EVENNESS * np.median(np.diff(left, axis=1).var(axis=2))):
        return False
    bands = levels(slice(None))
    bands -= bands.mean(axis=(0, 1))  # the vignetting
    steadied = FrameStore(store.folder, camera, flicker=True)
    images = MatchImages(camera, lambda frame: steadied.read(files[frame]))
    views = Views(camera, homographies(inspection.wall_from_camera_mm), inspection.wall.size_mm)
    at_same_places = []
    for first, both in zip(firsts, bands, strict=True):
        if match := FramePair(images, views, first, first + 1).match():
            pixels = pixels_of(camera, np.array([match.first_rays, match.second_rays]))
            rows = np.rint(pixels[..., 1]).astype(int).clip(0, camera.height_px - 1)
            at_same_places.append(np.take_along_axis(both, rows, axis=1))
    return (
        len(at_same_places) >= FEWEST_PAIRS and np.corrcoef(np.hstack(at_same_places))[0, 1] < MOST_LIKENESS
    )
