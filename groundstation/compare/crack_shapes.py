"""Aligns two maps of a plain wall by the shapes of its cracks, which are all that it can be known by."""

import cv2
import numpy as np
import scipy

from crackfly.base.arrays import Floats, Mask
from crackfly.groundstation.compare.pictures import Picture, texture_of
from crackfly.groundstation.compare.search import Search
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines

ROUNDS = 25
NEAR_PX = 1.5
LEAST_COINCIDING = 0.7  # of the lesser of the two maps' lengths of crack


def match_cracks(old: Picture, new: Picture, pixel_mm: float) -> Floats | None:
    """`old_from_new`, or None if the cracks are not the same ones."""
    places_mm = {
        picture: sample_centrelines(
            (crack.paths for crack in picture.saved.register.cracks), pixel_mm
        ).places_mm
        for picture in (old, new)
    }

    def drawn(picture: Picture, seen: Mask, mm_per_px: float) -> Floats:
        lines = np.zeros(seen.shape, np.float32)
        columns, rows = np.clip(
            np.rint(places_mm[picture] / mm_per_px), 0, np.subtract(seen.shape[::-1], 1)
        ).T
        lines[rows.astype(int), columns.astype(int)] = 1
        return texture_of(lines, np.ones_like(seen), 0.8, 4)

    search, tree = Search(old, new, pixel_mm, drawn), scipy.spatial.KDTree(places_mm[old])
    for guess in search.guesses():
        old_from_new = guess.old_from_new
        for reach_mm in np.geomspace(3 * search.mm_per_px, NEAR_PX * pixel_mm, ROUNDS):
            apart_mm, nearest = tree.query(cv2.transform(places_mm[new][None], old_from_new)[0])
            close = apart_mm < reach_mm
            if close.sum() < 10:
                break
            pairs = places_mm[new][close], places_mm[old][nearest[close]]
            old_from_new = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1e6)[0]
        if close.sum() > LEAST_COINCIDING * min(map(len, places_mm.values())):
            return old_from_new
    return None
