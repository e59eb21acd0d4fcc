"""From linked pictures to their poses and cameras, for the part that holds together on one plane."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import SuperLU

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.bundle_adjustment import Pace, minimise
from crackfly.groundstation.mapping.alignment.from_images.first_poses import (
    first_poses,
    likeliest_zoom,
    pose_by_markers,
    similarity,
)
from crackfly.groundstation.mapping.alignment.from_images.hand_held import HandHeld
from crackfly.groundstation.mapping.alignment.from_images.links import PictureLink, link_pictures
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture
from crackfly.groundstation.mapping.alignment.from_images.scales import (
    SPANS_OF_A_MARKER,
    MarkerScale,
    OnMosaic,
    Scale,
    spans_of,
)
from crackfly.groundstation.mapping.alignment.image_term import ImageTerm
from crackfly.groundstation.mapping.alignment.key_frames import choose_pairs
from crackfly.groundstation.mapping.alignment.lenses import corrected_camera, corrected_rays
from crackfly.groundstation.mapping.alignment.match_graph import Pair
from crackfly.groundstation.mapping.alignment.unknowns import Unknowns
from crackfly.groundstation.mapping.geometry.groups import connected_groups
from crackfly.groundstation.mapping.geometry.views import Views, apply_homography, homographies

WORST_LINK_PX = 2.5  # working pixels, or this many times the usual error if that is more:
WORST_LINK_RATIO = 6.0
UNKNOWN_FOCAL_SD = 0.2  # past this, the focal length is searched for
CROOKED = 0.04  # the difference between a marker's sides, as a share
MAX_ROUNDS = 12
_SAMPLES = 48


@dataclass(frozen=True)
class SolvedWall:
    """The arrays have one entry for each of `frames`, by whose places in it the links are numbered."""

    frames: list[int]
    wall_from_camera_mm: Floats
    cameras: list[Camera]  # at full size
    scale_sd: Floats  # what the adjustment leaves open, as a share of any length
    links: list[PictureLink]
    errors_px: Floats  # of each link, in working pixels
    groups: Array  # of all pictures, by the links that fit
    misfits: list[PictureLink]  # true matches on some other plane, numbered as all pictures are


def solve_wall(
    pictures: Sequence[WorkingPicture], links: list[PictureLink], scale: Scale, progress: Progress
) -> SolvedWall:
    misfits: list[PictureLink] = []
    pictures = list(pictures)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        progress("Placing pictures", 0.0)
        groups = connected_groups(len(pictures), [link.pair for link in links])
        frames = np.flatnonzero(groups == _best_group(pictures, groups, scale)).tolist()
        inside = [link for link in links if groups[link.first] == groups[frames[0]]]
        adjustment = _Adjustment(pictures, frames, inside, scale)
        wrong = [inside[number] for number in adjustment.misfits(spare=rounds_left > 4)]
        if wrong and rounds_left:
            misfits += wrong
            cut = {link.pair for link in wrong}
            links = [link for link in links if link.pair not in cut]
            continue
        adjustment.tighten(progress)
        square = iter(
            adjustment.square_markers() if isinstance(scale, MarkerScale) else itertools.repeat(True)
        )
        flat = {frame: [one for one in pictures[frame].markers if next(square)] for frame in frames}
        if not rounds_left or all(len(flat[frame]) == len(pictures[frame].markers) for frame in frames):
            break
        for frame in frames:
            pictures[frame] = replace(pictures[frame], markers=flat[frame])
    return SolvedWall(
        frames,
        adjustment.unknowns.wall_from_camera_mm,
        adjustment.cameras(),
        adjustment.scale_sds(),
        adjustment.links,
        adjustment.errors_px(),
        groups,
        misfits,
    )


def _best_group(pictures: Sequence[WorkingPicture], groups: Array, scale: Scale) -> int:
    """The largest that has a scale."""
    if not isinstance(scale, MarkerScale):
        return int(groups[0])
    marked = np.bincount(groups, [len(picture.markers) for picture in pictures]) > 0
    if not marked.any():
        raise CrackflyError(
            "No marker lies flat on the wall that the pictures show, so there is no scale. "
            "Fix the markers flat on that wall, or give --ruler X0,Y0,X1,Y1,LENGTH."
        )
    return int(np.argmax(np.bincount(groups) * marked))


class _Adjustment:
    def __init__(
        self, pictures: Sequence[WorkingPicture], frames: list[int], links: list[PictureLink], scale: Scale
    ) -> None:
        number = {frame: place for place, frame in enumerate(frames)}
        self.links = [link.renumbered(number[link.first], number[link.second]) for link in links]
        self._pictures, self._fixed = [pictures[frame] for frame in frames], isinstance(scale, OnMosaic)
        tracked = [number[n] for n in frames if pictures[n].from_previous is not None and n - 1 in number]
        self._prior = HandHeld(
            self._pictures, np.array(tracked, int), spans_of(scale, self._pictures), self._fixed
        )
        unknown = np.array([picture.lens.focal_sd > UNKNOWN_FOCAL_SD for picture in self._pictures])
        zooms = np.where(unknown, likeliest_zoom(self.links, unknown) if unknown.any() else 1.0, 1.0)
        is_alone = isinstance(scale, MarkerScale) and not self.links
        poses = (
            pose_by_markers(self._prior.spans) if is_alone else first_poses(self.links, zooms, self._fixed)
        )
        self.unknowns: Unknowns = self._prior.start(poses, zooms)
        start = self.unknowns.wall_from_camera_mm
        self._strains = np.array([similarity(link, start, zooms, link.first)[2] for link in self.links])
        self._factors = self._adjust(Pace(3, 30, first_outlier_px=60, tightening=2.5))

    def errors_px(self) -> Floats:
        return self._images().median_errors_px(self.unknowns)

    def fitting(self) -> Array:
        errors_px = self.errors_px()
        usual_px = float(np.percentile(errors_px, 30, method="lower")) if len(errors_px) else 0.0
        return errors_px <= min(max(WORST_LINK_RATIO * usual_px, WORST_LINK_PX), 3 * WORST_LINK_PX)

    def misfits(self, spare: bool) -> list[int]:
        """A link across a corner can bend all others. With `spare`, only the likeliest cause is named."""
        wrong = np.flatnonzero(~self.fitting())
        if spare and len(wrong):
            strained = self._strains[wrong] >= 0.5 * self._strains[wrong].max()
            wrong = wrong[
                strained | (self.errors_px()[wrong] > 10 * WORST_LINK_PX + 10 * np.median(self.errors_px()))
            ]
        return [int(number) for number in wrong]

    def square_markers(self) -> list[bool]:
        """For each sighting of a marker. One that is not square on the map lies on some other plane."""
        spans, unknowns = self._prior.spans, self.unknowns
        excess = spans.excess(unknowns.wall_from_camera_mm[spans.frames], unknowns.lenses[spans.frames])
        allowed = CROOKED + 3 * spans.sd[::SPANS_OF_A_MARKER]
        return list(np.ptp(excess.reshape(-1, SPANS_OF_A_MARKER), axis=1) < allowed)

    def cameras(self) -> list[Camera]:
        lenses = zip(self._pictures, self.unknowns.lenses, strict=False)
        return [corrected_camera(picture.lens.camera, lens) for picture, lens in lenses]

    def tighten(self, progress: Progress) -> None:
        """Links the neighbours that the poses now reveal, and lets each picture's lens differ a little."""
        cameras = [one.shrunk(camera) for one, camera in zip(self._pictures, self.cameras(), strict=True)]
        views = views_of(self.unknowns.wall_from_camera_mm, cameras)[0]

        def follow(pair: Pair) -> PictureLink | None:
            one, other = pair
            guess = views.ray_from_wall[other] @ views.wall_from_ray[one]
            return link_pictures(self._pictures, one, other, guess, (cameras[one], cameras[other]), (2, 0))

        new = {(one, other) for one, other in choose_pairs(views).tolist()} - {
            link.pair for link in self.links
        }
        found = in_parallel(follow, sorted(new), "Placing pictures", progress)
        self.links += [link for link in found if link and link.evidence > 0]
        self._prior.is_rough = False
        usual_px = float(np.median(self.errors_px())) if self.links else 0.0
        self._factors = self._adjust(Pace(0, 20, first_outlier_px=10, tightening=3, most_sd_px=usual_px))
        self.links = [link for link, fits in zip(self.links, self.fitting(), strict=True) if fits]

    def scale_sds(self) -> Floats:
        """From maps drawn at random among those that fit the pictures as well."""
        factors, rng = self._factors, np.random.default_rng(0)
        roots = np.sqrt(np.abs(factors.U.diagonal()))[:, None]
        pulls = factors.L @ (roots * rng.standard_normal((self.unknowns.count, _SAMPLES)))
        places = np.array([(0.5, 0.5), (0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
        probes = np.array([picture.rays(places * picture.size_px) for picture in self._pictures])
        probes = (probes[:, :, None] + 1e-3 * np.array([(0, 0), (1, 0), (0, 1)])).reshape(len(probes), -1, 2)

        def log_sizes(step: Floats) -> Floats:
            moved = copy.copy(self.unknowns)
            moved.move(step)
            rays = corrected_rays(probes, moved.lenses[: len(probes), None])
            points = apply_homography(homographies(moved.wall_from_camera_mm), rays).reshape(
                len(probes), -1, 3, 2
            )
            sizes: Floats = np.log(np.linalg.norm(points[:, :, 1:] - points[:, :, :1], axis=-1))
            return sizes

        steps = factors.solve(pulls[factors.perm_r]).T
        changes = (np.array([log_sizes(0.01 * step) for step in steps]) - log_sizes(0 * steps[0])) / 0.01
        # Square on, a tilt foreshortens only in the second order, which those small steps miss.
        tilts = steps[:, self.unknowns.pose_columns(np.arange(len(probes)))[:, 3:5]]
        foreshortening = (tilts**2).sum(axis=2).mean(axis=0) / 2
        sds: Floats = np.sqrt((changes**2).mean(axis=(0, 2, 3)) + foreshortening**2)
        return sds

    def _images(self) -> ImageTerm:
        count, px_per_ray = len(self._pictures), [picture.camera.fx_px for picture in self._pictures]
        return ImageTerm(self.links, px_per_ray, np.zeros((count, 3)), np.arange(count))

    def _adjust(self, pace: Pace) -> SuperLU:
        unknowns = self.unknowns
        distance_mm = float(np.median(unknowns.wall_from_camera_mm[:, 2, 3]))
        pace = replace(pace, calm_mm=0.03 * distance_mm, enough_mm=5e-4 * distance_mm)
        return minimise(unknowns, self._images(), self._prior.linearise, pace)


def views_of(wall_from_camera_mm: Floats, cameras: Sequence[Camera]) -> tuple[Views, Floats]:
    """On the smallest wall that holds what they show well. Returns also the poses on that wall."""
    unbounded = Views(cameras[0], homographies(wall_from_camera_mm), (np.inf, np.inf), tuple(cameras))
    places = np.stack(np.meshgrid(*[np.linspace(0, 1, 17)] * 2), axis=-1).reshape(-1, 2)
    shown = []
    for frame in range(len(cameras)):
        points_mm = unbounded.to_wall(frame, places * unbounded.size_px(frame) - 0.5)
        shown.append(points_mm[unbounded.look(frame, points_mm)[1] < 1.8 * unbounded.mm_per_px[frame]])
    low, high = np.concatenate(shown).min(axis=0), np.concatenate(shown).max(axis=0)
    poses = wall_from_camera_mm.copy()
    poses[:, :2, 3] -= low
    width_mm, height_mm = (high - low).round(1).tolist()
    return Views(cameras[0], homographies(poses), (width_mm, height_mm), tuple(cameras)), poses
