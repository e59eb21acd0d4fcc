"""Setting aside the frames that are spoilt, and rating the sharpness of the rest."""

import itertools

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly.base.arrays import Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.inspection.folder import Inspection
from crackfly.groundstation.inspection.frames import IS_BLACK, IS_WASHED_OUT, FrameStore, FrameVerdict
from crackfly.groundstation.mapping.alignment.match_images import MatchImages
from crackfly.groundstation.mapping.alignment.matching import FramePair
from crackfly.groundstation.mapping.geometry.views import Views, homographies, scaling

TORN = "it is torn: its upper and lower parts do not belong together"
FROZEN = "it repeats the picture before it, as a frozen stream does"
_LEAST_PART_PX = 400  # of the small image, for a correlation to mean something


def screen_frames(inspection: Inspection, store: FrameStore, progress: Progress) -> tuple[Inspection, Floats]:
    """Sharpness is about 1, and less for a frame that is more blurred than its neighbours in time."""
    judged = in_parallel(store.judge, inspection.files, "Reading frames", progress)
    verdicts = dict(zip(inspection.files, judged, strict=True))
    inspection = inspection.without([verdict.fault for verdict in judged])
    inspection = inspection.without(_frozen([verdicts[file] for file in inspection.files]))
    inspection = inspection.without(_exposure_faults([verdicts[file] for file in inspection.files]))

    files = inspection.files
    images = MatchImages(inspection.camera, lambda frame: store.read(files[frame]))
    views = Views(inspection.camera, homographies(inspection.wall_from_camera_mm), inspection.wall.size_mm)
    rows = [0, *(verdicts[file].break_row for file in files), 0]
    # A break that the frames before and after have too is a line on the wall.
    suspects = [
        (frame, row) for frame, row in enumerate(rows[1:-1]) if row and not (rows[frame] and rows[frame + 2])
    ]
    torn = in_parallel(lambda suspect: _is_torn(images, views, *suspect), suspects)
    torn_frames = {frame for (frame, _), is_torn in zip(suspects, torn, strict=True) if is_torn}
    inspection = inspection.without([TORN if frame in torn_frames else "" for frame in range(len(files))])

    sharpness = 1e-6 + np.array([verdicts[file].sharpness for file in inspection.files])
    usual = np.median(sliding_window_view(np.pad(sharpness, 4, mode="reflect"), 9), axis=1)
    return inspection, sharpness / usual


def _frozen(verdicts: list[FrameVerdict]) -> list[str]:
    """Noise makes every picture differ from the one before, even in a hover."""
    repeats = (FROZEN * (now == before) for before, now in itertools.pairwise(verdicts))
    return ["", *repeats]


def _exposure_faults(verdicts: list[FrameVerdict]) -> list[str]:
    """Frames that are nearly black or white, and so far from the rest that it cannot be the wall."""
    dark, bright = np.array([verdict.levels for verdict in verdicts]).T
    too_dark, too_bright = bright < min(25, 0.25 * np.median(bright)), dark > max(215, 1.5 * np.median(dark))
    return [str(fault) for fault in np.select([too_dark, too_bright], [IS_BLACK, IS_WASHED_OUT], "")]


def _is_torn(images: MatchImages, views: Views, frame: int, break_row: int) -> bool:
    """A joint or a faulty sensor row looks like a tear too, so the frames before and after are witnesses."""
    witnesses, accused = [one for one in (frame - 1, frame + 1) if 0 <= one < len(views)], False
    # If the poses speak against it, the fault may be theirs: so the frames are also tried at equal distances.
    for at_equal_distance, witness in itertools.product((False, True), witnesses):
        if at_equal_distance and not accused:
            break
        zoom = views.mm_per_px[frame] / views.mm_per_px[witness] if at_equal_distance else 1.0
        guess = scaling(zoom, (1 - zoom) * views.axes_mm[witness])
        correction = FramePair(images, views, frame, witness).correlate(guess, max_rival=1.0)
        if correction is not None:
            agreements = _agreements(images, views, frame, witness, correction, break_row)
            worse, better = np.min(agreements), np.max(agreements)
            if worse > 0.25:
                return False
            accused |= bool(better > 0.45 and worse < 0.12)
    return accused


def _agreements(
    images: MatchImages, views: Views, frame: int, witness: int, correction: Floats, row: int
) -> list[float]:
    """The correlation with the witness above and below a row; NaN where there is too little to compare."""
    own, ray_from_small = images(frame).small, images.ray_from_small
    own_from_other = views.ray_from_wall[frame] @ correction @ views.wall_from_ray[witness] @ ray_from_small
    other = cv2.warpPerspective(
        images(witness).small, np.linalg.inv(ray_from_small) @ own_from_other, own.shape[::-1]
    )
    shared = (own != 0) & (other != 0)
    # Only near the break, since a wrong distance spoils the agreement too, but gradually.
    parts = [
        shared & (np.abs(images.small_rows_px - row - side) < 0.85 * abs(side))
        for side in np.array([-30, 30]) * images.source_px
    ]
    energies = [float(np.linalg.norm(own[part]) * np.linalg.norm(other[part])) for part in parts]
    contrasts = [energy / max(part.sum(), 1) for energy, part in zip(energies, parts, strict=True)]
    return [
        float(own[part] @ other[part]) / energy
        # A part that is blank, as past the wall's edge, agrees with nothing.
        if part.sum() > _LEAST_PART_PX and contrast > 0.4 * max(contrasts)
        else np.nan
        for part, energy, contrast in zip(parts, energies, contrasts, strict=True)
    ]
