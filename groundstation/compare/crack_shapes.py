"""Matches two maps of a plain wall by the shapes of its cracks, which are all that it can be known by.

On such a wall only the poses tie one crack to the next, so each may lie some centimetres off by itself.
"""

import math

import cv2
import numpy as np
import scipy

from crackfly.base.arrays import Floats, Mask
from crackfly.groundstation.compare.pictures import ChangePicture, texture_of
from crackfly.groundstation.compare.search import Search
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines

ROUNDS = 8
NEAR_PX = 1.5
MOST_VOTERS = 60
LONGEST_PX = 200  # of a piece that is taken to lie as a whole
SHORTEST_PX = 40  # a shorter piece fits almost anywhere
LEAST_COINCIDING = 0.7  # of the lesser length: of two cracks, and of all of two maps' cracks


def match_cracks(old: ChangePicture, new: ChangePicture, pixel_mm: float) -> tuple[Floats, Floats] | None:
    """Places along the cracks on the new map and on the old one, or None if they are not the same cracks."""
    samples = {
        picture: sample_centrelines((crack.paths for crack in picture.saved.register.cracks), pixel_mm)
        for picture in (old, new)
    }

    def drawn(picture: ChangePicture, seen: Mask, mm_per_px: float) -> Floats:
        lines, last = np.zeros(seen.shape, np.float32), np.subtract(seen.shape[::-1], 1)
        columns, rows = np.clip(np.rint(samples[picture].places_mm / mm_per_px), 0, last).astype(int).T
        lines[rows, columns] = 1
        return texture_of(lines, np.ones_like(seen), 0.8, 4)

    reach_mm = 2 * math.hypot(*(each.saved.register.quality.position_uncertainty_mm for each in (old, new)))
    before, after = samples[old], samples[new]
    cracks = (after.places_mm[after.owners == owner] for owner in np.unique(after.owners))
    pieces = [piece for crack in cracks for piece in np.array_split(crack, len(crack) // LONGEST_PX + 1)]
    tree, old_sizes = scipy.spatial.KDTree(before.places_mm), np.bincount(before.owners)
    for guess in Search(old, new, pixel_mm, drawn).guesses():
        in_new, in_old = [np.empty((0, 2))], [np.empty((0, 2))]
        for places_mm in pieces:
            guessed_mm = cv2.transform(places_mm[None], guess.old_from_new)[0]
            fitted_mm = _fitted(guessed_mm + _vote(guessed_mm, tree, reach_mm, pixel_mm), tree, pixel_mm)
            apart_mm, nearest = tree.query(fitted_mm)
            close = apart_mm < NEAR_PX * pixel_mm
            partner_size = old_sizes[before.owners[nearest[close]]].max(initial=0)
            if close.sum() > max(LEAST_COINCIDING * min(len(close), partner_size), SHORTEST_PX):
                in_new.append(places_mm[close])
                in_old.append(fitted_mm[close])
        if sum(map(len, in_new)) > LEAST_COINCIDING * min(len(before), len(after)):
            return np.concatenate(in_new), np.concatenate(in_old)
    return None


def _vote(places_mm: Floats, tree: "scipy.spatial.KDTree", reach_mm: float, pixel_mm: float) -> Floats:
    """The shift that brings most of these places onto a crack."""
    voters, cell_mm = places_mm[:: len(places_mm) // MOST_VOTERS + 1], 2 * pixel_mm
    votes = [
        np.unique(np.rint((tree.data[near] - place) / cell_mm), axis=0)
        for place, near in zip(voters, tree.query_ball_point(voters, reach_mm), strict=True)
    ]
    cells, counts = np.unique(np.concatenate([np.zeros((1, 2)), *votes]), axis=0, return_counts=True)
    return np.asarray(cells[counts.argmax()] * cell_mm)


def _fitted(places_mm: Floats, tree: "scipy.spatial.KDTree", pixel_mm: float) -> Floats:
    """Turned, shifted and scaled onto the nearest crack."""
    for reach_px in np.geomspace(5, NEAR_PX, ROUNDS):
        apart_mm, nearest = tree.query(places_mm)
        if (close := apart_mm < reach_px * pixel_mm).sum() < SHORTEST_PX:
            break
        moved = cv2.estimateAffinePartial2D(
            places_mm[close], tree.data[nearest[close]], None, cv2.RANSAC, 1e6
        )[0]
        places_mm = cv2.transform(places_mm[None], moved)[0]
    return places_mm
