"""Lays the two pictures of the wall around each crack over each other, and reads what differs."""

from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.errors import CrackflyError
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.compare.courses import NONE, Courses
from crackfly.groundstation.compare.cuts import Cuts, cuts_of
from crackfly.groundstation.compare.darkness import Darkness, darkness_of
from crackfly.groundstation.compare.evidence import ShiftEvidence, TileReading, flat, gather_lines
from crackfly.groundstation.compare.facets import Facets
from crackfly.groundstation.compare.field import FREE_PX, Basis
from crackfly.groundstation.compare.lips import NO_LIPS, Lips, read_lips
from crackfly.groundstation.compare.pair import MapPair
from crackfly.groundstation.compare.pictures import (
    UNLIKE_PIXELS,
    ChangePicture,
    WallPatch,
    bounds_of,
    grid_of,
)
from crackfly.groundstation.compare.registration import Registration, register
from crackfly.groundstation.compare.straightening import STRAIGHT, Bend, bend_of

TILE_PX = 600
MOST_STEPS = 1200  # in a tile, which bounds the work where a wall is crazed
MARGIN_PX = 104  # of wall beside a crack
CLEAR_PX = 3.0  # from a crack's edge, so that its own darkness is not taken for texture
LIP_MARGIN_PX = 56  # enough to tell a lip from a slope
STRAIGHTEN_PAST_MM = 0.9  # finer pixels are precise enough without reading the frames again


def correlate(pair: MapPair, courses: Courses, progress: Progress) -> ShiftEvidence:
    darkness, places_mm = np.zeros((len(courses), 4)), courses.places_mm

    def read_tile(steps: Array) -> TileReading:
        tile, own = _Tile(pair, courses, places_mm, steps), courses[steps]
        darkness[steps] = tile.darkness(own)
        return tile.reading(own)

    readings = in_parallel(read_tile, _tiles(courses, pair.pixel_mm), "Comparing", progress)
    return ShiftEvidence(gather_lines(courses, readings, pair.pixel_mm), Darkness(*darkness.T))


def _tiles(courses: Courses, pixel_mm: float) -> list[Array]:
    """The steps, halved again and again into groups that lie close together. A stretch stays whole."""
    places = courses.places_mm / pixel_mm
    _, firsts, stretches = np.unique(courses.stretches, return_index=True, return_inverse=True)
    anchors = np.where((courses.stretches == NONE)[:, None], places, places[firsts[stretches]])
    waiting, tiles = [np.arange(len(courses))] if len(courses) else [], []
    while waiting:
        steps = waiting.pop()
        low, high = bounds_of(anchors[steps])
        size = high - low
        if (
            size.max() <= TILE_PX
            and size.prod() <= TILE_PX**2 / 3
            and (len(steps) <= MOST_STEPS or size.max() < 1)
        ):
            tiles.append(steps)
        else:
            axis = size.argmax()
            lower = anchors[steps, axis] < (low + high)[axis] / 2
            waiting += [steps[lower], steps[~lower]]
    return tiles


class _Tile:
    """A rectangle of the new map around some steps, with the field that lays the old map over it."""

    def __init__(self, pair: MapPair, courses: Courses, places_mm: Floats, steps: Array) -> None:
        self._pair, pixel_mm = pair, pair.pixel_mm
        around_mm = bounds_of(places_mm[steps], MARGIN_PX * pixel_mm + courses[steps].widths_mm.max() / 2)
        self._first_mm, last_mm = np.clip(around_mm, 0, pair.new.size_mm)
        columns, rows = ((last_mm - self._first_mm) / pixel_mm).astype(int) + 8
        near = np.flatnonzero(((places_mm > around_mm[0]) & (places_mm < around_mm[1])).all(axis=1))
        self.cuts: Cuts = cuts_of(courses, near, self._first_mm, pixel_mm)
        self._basis = Basis((rows, columns), len(self.cuts.stretches))
        in_new = grid_of(self._first_mm, (rows, columns), pixel_mm)
        self._in_old = pair.alignment.grid_in_old(self._first_mm, (rows, columns), pixel_mm)
        self._old, self._new = pair.old.patch(self._in_old, pixel_mm, 12), pair.new.patch(in_new, pixel_mm)
        seen = (self._old.seen_at(self._in_old) & self._new.seen_at(in_new)).astype(np.uint8)
        self._usable: Mask = cv2.erode(seen, np.ones((7, 7), np.uint8)) > self._cracked(courses[near], seen)
        self._in_new = in_new
        self._mosaic_bends = [
            _mosaic_bend(pair.old, self._old, self._in_old, pixel_mm),
            _mosaic_bend(pair.new, self._new, in_new, pixel_mm),
        ]
        found = self._register(self._new.log_at(in_new))
        self.field, self._contrast, self._noise = found.field, found.contrast, found.noise

    def reading(self, steps: Courses) -> TileReading:
        cuts, pixel_mm = self.cuts, self._pair.pixel_mm
        own = np.flatnonzero(np.isin(cuts.stretches, steps.stretches) & (cuts.stretches != NONE))
        jumps_px, covariance = np.zeros((len(own), 2)), np.eye(2 * len(own)) * FREE_PX**2
        if self.field is not None:
            # The field leads from the new picture back to the old one.
            jumps_px, covariance = (
                -self.field.weights[own],
                self.field.covariance[np.ix_(flat(own), flat(own))],
            )
        old, new = self._lips(steps) if len(own) else (NO_LIPS, NO_LIPS)
        return TileReading(
            cuts.stretches[own], jumps_px * pixel_mm, covariance * pixel_mm**2, (old[own], new[own])
        )

    def darkness(self, steps: Courses) -> Floats:
        """The columns of a `Darkness`."""
        pair, pixel_mm = self._pair, self._pair.pixel_mm
        reach_mm = steps.widths_mm / 2 + CLEAR_PX * pixel_mm + (self.field is None) * pair.slack_mm
        in_old = pair.alignment.to_old(steps.places_mm + self._back_px(steps, reach_mm) * pixel_mm)
        turn = pair.alignment.old_from_new[:, :2].T
        return np.column_stack(
            [
                darkness_of(self._old, in_old, steps.normals @ turn, reach_mm),
                darkness_of(self._new, steps.places_mm, steps.normals, reach_mm),
                self._noise * np.sqrt(reach_mm * pixel_mm),
                np.full(len(steps), self._contrast),
            ]
        )

    def _lips(self, steps: Courses) -> list[Lips]:
        pair, size = self._pair, np.array(self._usable.shape[::-1])
        spare_px = LIP_MARGIN_PX + steps.widths_mm.max() / pair.pixel_mm / 2
        low, high = bounds_of((steps.places_mm - self._first_mm) / pair.pixel_mm, spare_px).astype(int)
        low, high = np.clip(low, 0, size - 8), np.clip(high, 8, size)
        near = np.s_[low[1] : high[1], low[0] : high[0]]
        cuts = replace(self.cuts, starts=self.cuts.starts - low, ends=self.cuts.ends - low)
        return [
            read_lips(picture, places_mm[near], self._usable[near], cuts, pair.pixel_mm)
            for picture, places_mm in ((pair.old, self._in_old), (pair.new, self._in_new))
        ]

    def _back_px(self, steps: Courses, reach_mm: Floats) -> Floats:
        """To where the old picture has each step: the mean of the crack's two sides, a stretch at a time."""
        if self.field is None:
            return np.zeros((len(steps), 2))
        pieces = np.column_stack([steps.lines, steps.stretches])
        _, firsts, members, counts = np.unique(pieces, True, True, True, axis=0)
        middles = firsts + counts // 2
        across_mm = (reach_mm[:, None] * steps.normals)[middles]
        beside_mm = np.concatenate([steps.places_mm[middles] + side * across_mm for side in (-1, 1)])
        beside = (beside_mm - self._first_mm) / self._pair.pixel_mm
        back_px = self._terms(beside) @ self.field.weights - self._bend_px(beside)
        return np.asarray(back_px.reshape(2, -1, 2).mean(axis=0)[members])

    def _cracked(self, near: Courses, like: Array) -> Array:
        cracked, pixel_mm = np.zeros_like(like), self._pair.pixel_mm
        centres = np.rint((near.places_mm - self._first_mm) / pixel_mm).astype(int).tolist()
        radii = np.rint(near.widths_mm / pixel_mm / 2 + CLEAR_PX).astype(int).tolist()
        for centre, radius in zip(centres, radii, strict=True):
            cv2.circle(cracked, centre, radius, (1,), -1)
        supposed = self.cuts.stretches[self.cuts.numbers] == NONE
        ends = np.stack([self.cuts.starts[supposed], self.cuts.ends[supposed]], axis=1)
        cv2.polylines(cracked, list(np.rint(ends).astype(np.int32)), False, (1,), 2)
        return cracked

    def _terms(self, places: Floats) -> Floats:
        return self._basis.terms(places, self.cuts.influence(places))

    def _bend_px(self, places: Floats) -> Floats:
        """What the field holds before any further shift.

        The alignment has smeared a part of each jump into its own bend, so that counts. The mosaics' do not.
        """
        alignment, pixel_mm = self._pair.alignment, self._pair.pixel_mm
        bend_mm = alignment.bend_mm(self._first_mm + places * pixel_mm)
        old, new = (bend.at(places) for bend in self._mosaic_bends)
        return np.asarray(bend_mm @ np.linalg.inv(alignment.old_from_new[:, :2]).T / pixel_mm - old + new)

    def _register(self, new_logs: Floats) -> Registration:
        facets = Facets(self._usable)
        bend_px = self._bend_px(facets.places)
        to_old_mm = self._pair.alignment.old_from_new[:, :2].T * self._pair.pixel_mm

        def old_logs(applied_px: Floats) -> Floats:
            moves_mm = ((applied_px - bend_px) @ to_old_mm).astype(np.float32)
            return self._old.log_at(self._in_old + moves_mm.take(facets.labels, axis=0))

        return register(facets, self._basis, self._terms(facets.places), new_logs, old_logs, bend_px)


def _mosaic_bend(picture: ChangePicture, patch: WallPatch, places_mm: Floats, pixel_mm: float) -> Bend:
    frames = picture.frames
    # A much finer frame spans too few cells to be placed by them.
    if frames is None or pixel_mm > UNLIKE_PIXELS * picture.frame_mm_per_px:
        return STRAIGHT
    # A mosaic that was not fused has seams, and one may run along a crack.
    if pixel_mm > STRAIGHTEN_PAST_MM or not frames.fusable:
        with suppress(CrackflyError):  # the frames of an archived map may be gone
            return bend_of(frames, places_mm, patch.grey_at(places_mm), pixel_mm)
    return STRAIGHT
