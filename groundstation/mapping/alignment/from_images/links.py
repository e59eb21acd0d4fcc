"""Which pictures show the same piece of wall. Every guess is put to the test of the pixels themselves."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.from_images.features import (
    Features,
    find_features,
    guess_homographies,
    likely_partners,
)
from crackfly.groundstation.mapping.alignment.from_images.following import PATCHES, PicturePair
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture, magnification
from crackfly.groundstation.mapping.alignment.from_images.sweeping import small_copy, sweep
from crackfly.groundstation.mapping.alignment.image_term import WeighedMatch
from crackfly.groundstation.mapping.alignment.match_graph import Pair
from crackfly.groundstation.mapping.geometry.groups import connected_groups
from crackfly.groundstation.mapping.geometry.views import apply_homography

# The long side in pixels and the number of features: a quick search, then finer ones if need be.
SEARCHES = ((280, 450), (560, 1600), (1120, 3000))
SMALL_SET = 24
FIRST_PARTNERS = 2  # tried for every picture; further ones only if they would join two groups
SWEPT_APART = (1, 3, 9, 25)  # in the order given
WEAKEST = 0.45  # of the likeness of other links: any less is another course of bricks
PLAINLY_ALIKE = 0.2
LEAST_EVIDENCE = 10.0  # for a guess that a search made
TRACKED_SURENESS = 0.1
RIVAL = 0.9  # of the best guess's likeness

Guesser = Callable[[int, int], list[Floats]]


@dataclass(frozen=True)
class PictureLink(WeighedMatch):
    second_from_first: Floats
    likeness: float  # of the fine grain, which no two bricks share
    grain: float  # its contrast
    evidence: float

    @property
    def pair(self) -> Pair:
        return min(self.first, self.second), max(self.first, self.second)

    def renumbered(self, first: int, second: int) -> "PictureLink":
        return replace(self, first=first, second=second)


class Linker:
    def __init__(self, pictures: Sequence[WorkingPicture], progress: Progress) -> None:
        self.pictures, self._progress = pictures, progress
        self._links: dict[Pair, PictureLink] = {}
        self._tracked = {
            (number - 1, number): picture.from_previous
            for number, picture in enumerate(pictures)
            if picture.from_previous is not None
        }

    @property
    def links(self) -> list[PictureLink]:
        """But for those whose joints match while the grain does not, though such grain matches elsewhere."""
        of_picture: dict[int, list[PictureLink]] = {}
        for link in self._links.values():
            for picture in link.pair:
                of_picture.setdefault(picture, []).append(link)
        return [
            link
            for link in self._links.values()
            if link.pair in self._tracked
            or not any(
                link.likeness < min(WEAKEST * other.likeness - 0.03, PLAINLY_ALIKE)
                and link.grain > 0.6 * other.grain
                for picture in link.pair
                for other in of_picture[picture]
            )
        ]

    @property
    def groups(self) -> Array:
        return connected_groups(len(self.pictures), [link.pair for link in self.links])

    def search(self) -> list[PictureLink]:
        numbers = range(len(self.pictures))
        self.attempt(self._tracked, lambda one, other: [self._tracked[one, other]], least_evidence=-np.inf)
        for pair, homography in self._tracked.items():
            self._links.setdefault(pair, _tracked_link(self.pictures[pair[0]], *pair, homography))
        features: dict[int, Features] = {}
        partners: dict[int, list[int]] = {}
        for side_px, most in SEARCHES:
            groups = self.groups
            if not groups.any():
                break
            sizes = np.bincount(groups)
            strays = [n for n in numbers if groups[n] != sizes.argmax() or sizes.max() == 1]
            # Finer features are slow to find, so in a large set only where the strays are likely to belong.
            likely = itertools.chain(strays, *(partners.get(stray, ()) for stray in strays))
            searched = numbers if not features or len(numbers) <= SMALL_SET else sorted({0, *likely})
            features |= self._finer_features(searched, features, side_px, most)
            partners = self._search_among([features[number] for number in numbers], strays)
            if side_px == SEARCHES[0][0]:
                self._search_by_sweeping()
        self._search_by_markers()
        return self.links

    def attempt(
        self, pairs: Iterable[Pair], guesser: Guesser, least_evidence: float = LEAST_EVIDENCE
    ) -> None:
        def best(pair: Pair) -> PictureLink | None:
            found = [link for guess in guesser(*pair) if (link := link_pictures(self.pictures, *pair, guess))]
            return unrivalled([link for link in found if link.evidence > least_evidence], self.pictures)

        for link in in_parallel(best, sorted(pairs), "Matching pictures", self._progress):
            if link:
                self._links[link.pair] = link

    def _finer_features(
        self, numbers: Sequence[int], coarser: dict[int, Features], side_px: int, most: int
    ) -> dict[int, Features]:
        def find(number: int) -> Features:
            return find_features(self.pictures[number], side_px, most, coarser.get(number))

        return dict(zip(numbers, in_parallel(find, numbers, "Finding features", self._progress), strict=True))

    def _search_among(self, features: list[Features], asking: list[int]) -> dict[int, list[int]]:
        """Returns the partners that it tried."""
        partners, tried = likely_partners(features, asking), set[Pair]()
        for one, others in partners.items():
            beside = [other for other in (one - 1, one + 1) if 0 <= other < len(features)]
            others[4:4] = beside
        for ranks in (slice(FIRST_PARTNERS), slice(FIRST_PARTNERS, 4), slice(4, 7), slice(7, None)):
            groups = self.groups
            pairs = {
                (min(one, other), max(one, other))
                for one, others in partners.items()
                for other in others[ranks]
                if groups[one] != groups[other]
            }
            self.attempt(pairs - tried, lambda one, other: guess_homographies(features[one], features[other]))
            tried |= pairs
        return partners

    def _search_by_sweeping(self) -> None:
        """Neighbours in the order given come first. In a large set, no others are tried."""
        if not self.groups.any():
            return
        copies, count = in_parallel(small_copy, self.pictures), len(self.pictures)

        def guess(job: tuple[int, list[int]]) -> dict[Pair, list[Floats]]:
            one, others = job
            return dict(
                zip(((one, other) for other in others), sweep(self.pictures, copies, *job), strict=True)
            )

        guesses: dict[Pair, list[Floats]] = {}
        for near, far in itertools.pairwise(SWEPT_APART):
            groups = self.groups
            jobs = [
                (
                    one,
                    [
                        other
                        for other in range(one + near, min(one + far, count))
                        if groups[other] != groups[one]
                    ],
                )
                for one in range(count)
            ]
            guesses.clear()
            for found in in_parallel(
                guess, [job for job in jobs if job[1]], "Matching pictures", self._progress
            ):
                guesses.update(found)
            self.attempt(guesses, lambda one, other: guesses[one, other])

    def _search_by_markers(self) -> None:
        groups, showing = self.groups, dict[tuple[int, int], list[int]]()
        for number, picture in enumerate(self.pictures):
            for marker in picture.markers:
                showing.setdefault((marker.number, groups[number]), []).append(number)
        pairs = {
            (min(one, other), max(one, other))
            for (key, ones), (other_key, others) in itertools.combinations(showing.items(), 2)
            if key[0] == other_key[0]
            for one, other in itertools.product(ones[:2], others[:2])
        }
        by_markers = {pair: link for pair in sorted(pairs) if (link := _marker_link(self.pictures, *pair))}
        self.attempt(by_markers, lambda one, other: [by_markers[one, other].second_from_first])
        for pair, link in by_markers.items():
            if pair not in self._links and len(link.first_rays) >= 8 and _bare(self.pictures, link):
                self._links[pair] = link


def link_pictures(
    pictures: Sequence[WorkingPicture],
    one: int,
    other: int,
    other_from_one: Floats,
    cameras: tuple[Camera, Camera] | None = None,
    levels: Sequence[int] = (3, 2, 1, 0),
) -> PictureLink | None:
    """The guess is in the rays of `cameras`, by default the pictures' own. The link is in their own."""
    cameras = cameras or (pictures[one].camera, pictures[other].camera)
    middle = apply_homography(np.linalg.inv(other_from_one), [(0.0, 0.0)])[0].clip(-0.6, 0.6) / 2
    if magnification(other_from_one, middle) * cameras[1].fx_px < cameras[0].fx_px:
        one, other, other_from_one, cameras = other, one, np.linalg.inv(other_from_one), cameras[::-1]
    followed = PicturePair(pictures[one], pictures[other], *cameras).follow(other_from_one, levels)
    if followed is None:
        return None
    rays = pictures[one].rays(followed.first_px), pictures[other].rays(followed.second_px)
    return PictureLink(
        one,
        other,
        *rays,
        followed.sureness,
        followed.second_from_first,
        *followed.finest.grain(),
        followed.evidence,
    )


def unrivalled(links: list[PictureLink], pictures: Sequence[WorkingPicture]) -> PictureLink | None:
    if not links:
        return None
    best = max(links, key=lambda link: (link.likeness + 0.1) * min(len(link.first_rays), PATCHES / 2))
    for link in links:
        rays = (link.first_rays, link.second_rays)[:: 1 if link.first == best.first else -1]
        misses = np.linalg.norm(apply_homography(best.second_from_first, rays[0]) - rays[1], axis=1)
        elsewhere = np.median(misses) * pictures[best.second].camera.fx_px > 10
        if (
            elsewhere
            and link.likeness + 0.1 > RIVAL * (best.likeness + 0.1)
            and link.first_rays.size > 0.8 * best.first_rays.size
        ):
            return None
    return best


def _tracked_link(picture: WorkingPicture, one: int, other: int, homography: Floats) -> PictureLink:
    """Where two frames of a video share too little, the frames between them still tie them, if loosely."""
    here = picture.rays((np.indices((3, 3)).reshape(2, -1).T + 1) / 4 * picture.size_px)
    sureness = np.tile(TRACKED_SURENESS * np.eye(2), (len(here), 1, 1))
    return PictureLink(
        one, other, here, apply_homography(homography, here), sureness, homography, 0.0, 0.0, 0.0
    )


def _marker_link(pictures: Sequence[WorkingPicture], one: int, other: int) -> PictureLink | None:
    """From the corners of the markers that both show once, if they lie alike in both."""
    sides = []
    for picture in (pictures[one], pictures[other]):
        numbers = [marker.number for marker in picture.markers]
        sides.append(
            {m.number: picture.rays(m.corners) for m in picture.markers if numbers.count(m.number) == 1}
        )
    shared = sorted(sides[0].keys() & sides[1].keys())
    if not shared:
        return None
    here, there = (np.concatenate([side[number] for number in shared]) for side in sides)
    homography = cv2.findHomography(here, there)[0]
    if homography is None or np.abs(apply_homography(homography, here) - there).max() > 0.004:
        return None
    return PictureLink(
        one, other, here, there, np.tile(np.eye(2), (len(here), 1, 1)), homography, 0.1, 0.0, LEAST_EVIDENCE
    )


def _bare(pictures: Sequence[WorkingPicture], link: PictureLink) -> bool:
    """Whether the wall between the markers shows nothing that would speak against them."""
    first, second = pictures[link.first], pictures[link.second]
    compared = PicturePair(first, second, first.camera, second.camera).compare(
        link.second_from_first, 2, PATCHES
    )
    return (
        compared is None
        or np.mean((compared.shifts.contrast.max(axis=1) > 1) & ~compared.shifts.found) < 0.15
    )
