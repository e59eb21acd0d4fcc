"""Lays one map over another by the wall's texture, and refuses two maps of different walls."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.compare.crack_shapes import match_cracks
from crackfly.groundstation.compare.pictures import ChangePicture, bounds_of, grid_of, texture_of
from crackfly.groundstation.compare.search import Guess, Search, evened
from crackfly.groundstation.inspection.visit import read_visit

TILE_PX, REACH_PX = 32, 6
MOST_TILES = 120
CRACK_HUMP_PX = 40
LEAST_LIKENESS = 0.36  # of two tiles. Unrelated ones reach about 0.25
LEAST_MATCHES = 3
LEAST_AGREEING = 0.5  # of the tiles that both maps saw
LEAST_LEAD = 2.0
MOST_SCALE_CHANGE = 0.15
LEAST_SHARED, MOST_BEND = 0.75, 0.005  # of two flown walls
PLAIN_CONTRAST = 0.003  # of brightness, a few pixels across. Smooth concrete has twice this


class DifferentWalls(CrackflyError):
    """The two maps have no piece of wall in common."""


@dataclass(frozen=True)
class Alignment:
    old_from_new: Floats  # 2 × 3, in millimetres
    residual_mm: float | None = None  # None where the pictures could not be matched
    # What a turn, shift and scale leave, since each map is slightly bent: smooth humps on the new map.
    humps_at_mm: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    humps_mm: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    hump_width_mm: float = 1.0

    def to_old(self, places_mm: Floats) -> Floats:
        places_mm = places_mm[..., :2]
        moved: Floats = places_mm @ self.old_from_new[:, :2].T + self.old_from_new[:, 2]
        return moved + self.bend_mm(places_mm)

    def bend_mm(self, places_mm: Floats) -> Floats:
        return np.asarray(_humps(places_mm, self.humps_at_mm, self.hump_width_mm) @ self.humps_mm)

    def to_new(self, places_mm: Floats) -> Floats:
        back = np.linalg.inv(self.old_from_new[:, :2]).T
        found: Floats = (places_mm[..., :2] - self.old_from_new[:, 2]) @ back
        for _ in range(3):
            found = found + (places_mm[..., :2] - self.to_old(found)) @ back
        return found

    def grid_in_old(self, first_mm: Floats, shape: tuple[int, int], mm_per_px: float) -> Floats:
        """`to_old` of a grid of places. It is worked out at every eighth, since the bend is gentle."""
        rows, columns = (side // 8 + 3 for side in shape)
        coarse = self.to_old(grid_of(first_mm - 4.5 * mm_per_px, (rows, columns), 8 * mm_per_px))
        fine = cv2.resize(coarse.astype(np.float32), None, fx=8, fy=8, interpolation=cv2.INTER_LINEAR)
        return np.ascontiguousarray(fine[8 : 8 + shape[0], 8 : 8 + shape[1]])

    @property
    def scale(self) -> float:
        return float(np.sqrt(np.linalg.det(self.old_from_new[:, :2])))

    @property
    def turn_deg(self) -> float:
        return float(np.degrees(np.arctan2(self.old_from_new[1, 0], self.old_from_new[0, 0])))


def align(old: ChangePicture, new: ChangePicture, pixel_mm: float) -> Alignment:
    for picture in (old, new):
        if not picture.seen_mm2:
            raise CrackflyError(f"{picture.saved.inspection} saw none of its wall, so it cannot be compared.")
    plain = [_is_plain(picture) for picture in (old, new)]
    cracked = [bool(picture.saved.register.cracks) for picture in (old, new)]
    if any(plain) and all(cracked) and (matched := match_cracks(old, new, pixel_mm)):
        stride = max(CRACK_HUMP_PX // 2, len(matched[0]) // (4 * MOST_TILES))
        in_new, in_old = (places_mm[::stride].copy() for places_mm in matched)
        return replace(_through(in_new, in_old, 2 * stride * pixel_mm, 0.01), residual_mm=pixel_mm)
    if alignment := _by_texture(old, new, 1.5 * pixel_mm):
        # Between its few marks, a plain wall's map rests on the poses alone.
        return replace(alignment, residual_mm=None) if all(plain) else alignment
    # Where a plain wall had no crack at one visit, its declared place is all there is to go by.
    if all(plain) and not all(cracked) and np.allclose(old.size_mm, new.size_mm, rtol=0.02):
        return Alignment(np.eye(2, 3))
    raise DifferentWalls(
        f"{old.saved.inspection} and {new.saved.inspection} do not show the same wall: their textures do "
        "not match. Choose two visits that share a good part of one wall, not painted or rendered since."
    )


def _by_texture(old: ChangePicture, new: ChangePicture, finest_mm: float) -> Alignment | None:
    search = Search(old, new, finest_mm)
    for guess in search.guesses():
        alignment, agreeing = _refine(old, new, guess, search.mm_per_px, finest_mm)
        if (
            agreeing > LEAST_AGREEING
            and abs(alignment.scale - 1) < MOST_SCALE_CHANGE
            and search.at(alignment.turn_deg, alignment.scale).lead > LEAST_LEAD
            and not _only_borders(old, new, alignment)
        ):
            return alignment
    return None


def _only_borders(old: ChangePicture, new: ChangePicture, alignment: Alignment) -> bool:
    """Whether two flown walls share only a part, and even that does not fit as two true maps would."""
    if any(read_visit(picture.saved.inspection).hand_held for picture in (old, new)):
        return False
    shared_mm = np.ptp(_shared_box_mm(old, new, alignment), axis=0)
    bend_mm = np.hypot(*alignment.bend_mm(alignment.humps_at_mm).T).max()
    smaller_mm2 = min(old.size_mm.prod(), new.size_mm.prod())
    return bool(shared_mm.prod() < LEAST_SHARED * smaller_mm2 and bend_mm > MOST_BEND * shared_mm.max())


def _shared_box_mm(old: ChangePicture, new: ChangePicture, alignment: Alignment) -> Floats:
    corners_mm = old.size_mm * np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    return np.clip(bounds_of(alignment.to_new(corners_mm)), 0, new.size_mm)


def _refine(
    old: ChangePicture, new: ChangePicture, guess: Guess, coarsest_mm: float, finest_mm: float
) -> tuple[Alignment, float]:
    """Also gives the share of the tiles that agreed, at the resolution where most did."""
    alignment, agreeing = Alignment(guess.old_from_new), 0.0
    finest_mm = max(finest_mm, coarsest_mm / 9)
    for mm_per_px in np.geomspace(coarsest_mm, finest_mm, 2 + int(math.log(coarsest_mm / finest_mm, 3))):
        centres_mm, spacing_mm = _tile_centres(old, new, alignment, mm_per_px)
        shifts_mm = np.reshape([_shift(old, new, alignment, at, mm_per_px) for at in centres_mm], (-1, 2))
        fitted = _fit(alignment, centres_mm, shifts_mm, mm_per_px, spacing_mm)
        if fitted is not None:
            alignment, agreeing = fitted, max(agreeing, len(fitted.humps_mm) / len(centres_mm))
    return alignment, agreeing


def _tile_centres(
    old: ChangePicture, new: ChangePicture, alignment: Alignment, mm_per_px: float
) -> tuple[Floats, float]:
    """Evenly over the wall that both saw, and their spacing."""
    low, high = _shared_box_mm(old, new, alignment)
    spacing_mm = max(math.sqrt((high - low).prod() / MOST_TILES), 0.6 * TILE_PX * mm_per_px)
    counts = np.maximum(((high - low) / spacing_mm).astype(int), 1)
    centres_mm = grid_of((low + high - (counts - 1) * spacing_mm) / 2, (counts[1], counts[0]), spacing_mm)
    centres_mm = centres_mm.reshape(-1, 2)
    return centres_mm[new.saved.saw(centres_mm) & old.saved.saw(alignment.to_old(centres_mm))], spacing_mm


def _shift(
    old: ChangePicture, new: ChangePicture, alignment: Alignment, centre_mm: Floats, mm_per_px: float
) -> Floats:
    """How far from its expected place the old map shows this tile of the new one; NaN if nowhere near."""
    side = TILE_PX + 2 * REACH_PX
    first_mm = centre_mm - (side - 1) / 2 * mm_per_px
    textures = []
    for picture, places_mm in (
        (old, alignment.grid_in_old(first_mm, (side, side), mm_per_px)),
        (new, grid_of(first_mm, (side, side), mm_per_px)),
    ):
        patch = picture.patch(places_mm, mm_per_px)
        textures.append(evened(patch.log_at(places_mm), patch.seen_at(places_mm)))
    inner = textures[1][REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
    likeness = cv2.matchTemplate(textures[0], inner, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    if best < LEAST_LIKENESS or not 0 < min(x, y) <= max(x, y) < 2 * REACH_PX:
        return np.full(2, np.nan)
    before, after = likeness[[y, y - 1], [x - 1, x]], likeness[[y, y + 1], [x + 1, x]]
    between = (after - before) / (2 * (2 * best - before - after) + 1e-9)
    return np.asarray((np.array([x, y]) + between - REACH_PX) * mm_per_px)


def _fit(
    guess: Alignment, centres_mm: Floats, shifts_mm: Floats, mm_per_px: float, spacing_mm: float
) -> Alignment | None:
    found = np.isfinite(shifts_mm[:, 0])
    if found.sum() < LEAST_MATCHES:
        return None
    in_new, shifted = centres_mm[found].astype(float), centres_mm[found] + shifts_mm[found]
    _, agreeing = cv2.estimateAffinePartial2D(in_new, shifted, ransacReprojThreshold=2.5 * mm_per_px)
    if agreeing.sum() < LEAST_MATCHES:
        return None
    in_new, in_old = in_new[agreeing[:, 0] > 0], guess.to_old(shifted[agreeing[:, 0] > 0])
    return _through(in_new, in_old, 2.5 * spacing_mm, 0.1)


def _through(in_new: Floats, in_old: Floats, width_mm: float, smoothing: float) -> Alignment:
    rigid = Alignment(cv2.estimateAffinePartial2D(in_new, in_old, ransacReprojThreshold=1e6)[0])
    humps = _humps(in_new, in_new, width_mm) + smoothing * np.eye(len(in_new))
    heights_mm = np.linalg.solve(humps, in_old - rigid.to_old(in_new))
    bent = replace(rigid, humps_at_mm=in_new, humps_mm=heights_mm, hump_width_mm=width_mm)
    return replace(bent, residual_mm=float(np.percentile(np.hypot(*(bent.to_old(in_new) - in_old).T), 90)))


def _humps(places_mm: Floats, centres_mm: Floats, width_mm: float) -> Floats:
    u, v = (places_mm[..., axis, None] - centres_mm[:, axis] for axis in (0, 1))
    return np.asarray(np.exp((u * u + v * v) / (-2 * width_mm**2)))


def _is_plain(picture: ChangePicture) -> bool:
    mm_per_px = max(2 * picture.frame_mm_per_px, math.sqrt(picture.size_mm.prod()) / 300)
    columns, rows = np.ceil(picture.size_mm / mm_per_px).astype(int)
    places_mm = grid_of(np.zeros(2), (rows, columns), mm_per_px)
    patch = picture.patch(places_mm, mm_per_px)
    seen = patch.seen_at(places_mm)
    texture = texture_of(patch.log_at(places_mm), seen, 1, 4)[seen]
    return not texture.size or 1.48 * float(np.median(abs(texture))) < PLAIN_CONTRAST
