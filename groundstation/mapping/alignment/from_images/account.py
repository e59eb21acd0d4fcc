"""A solved wall as a record: upright, with what is not wall, what was left out, and what to beware of."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.calibration.camera_file import camera_values
from crackfly.groundstation.mapping.alignment.from_images.first_poses import turned_on_wall
from crackfly.groundstation.mapping.alignment.from_images.marker_areas import PlacedMarker, place_markers
from crackfly.groundstation.mapping.alignment.from_images.off_plane import find_off_plane
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture, pixels_of
from crackfly.groundstation.mapping.alignment.from_images.record import PhotographRecord, PlacedPhotograph
from crackfly.groundstation.mapping.alignment.from_images.scales import MarkerScale, OnMosaic, Ruler, Scale
from crackfly.groundstation.mapping.alignment.from_images.solving import SolvedWall, views_of
from crackfly.groundstation.mapping.geometry.views import Views, apply_homography, homographies
from crackfly.groundstation.mapping.result.register import Area, Quality, SkippedFrame

# No adjustment sees that a printer or a ruler is off, or that the wall bulges where the scale lies.
UNSEEN_SCALE_SD = 0.004
ODD_MARKER = 0.03  # a marker that differs from the stated size by more is named
USUAL_MARKERS_MM = (10, 290)  # the larger fills a sheet of A3
LOOSE_SCALE = 0.05  # at 95%
OFF_PLANE = "not in the wall's plane"
NAMED = 8  # pictures, in one sentence


def account_of(pictures: Sequence[WorkingPicture], solved: SolvedWall, scale: Scale) -> PhotographRecord:
    used = [pictures[frame] for frame in solved.frames]
    cameras = [picture.shrunk(camera) for picture, camera in zip(used, solved.cameras, strict=True)]
    views, poses = views_of(_upright(solved.wall_from_camera_mm), cameras)
    markers = place_markers(used, views)
    off_plane = find_off_plane(
        used, views, poses[:, :3, 3], [link.pair for link in solved.links], _elsewhere(pictures, solved)
    )
    sizes: Floats = (
        np.log([marker.side_mm / scale.side_mm for marker in markers])
        if isinstance(scale, MarkerScale)
        else np.zeros(0)
    )
    scale_sd = np.sqrt(solved.scale_sd**2 + UNSEEN_SCALE_SD**2 + _disagreement(sizes) ** 2)
    left_out = left_out_of(pictures, solved, scale)

    cautions = [_left_out_caution(left_out), _scale_caution(scale, scale_sd, len(used))]
    if isinstance(scale, MarkerScale):
        cautions += [_marker_caution(markers, scale), _unit_caution(scale)]
    elif np.bincount(solved.groups).max() > len(used):
        cautions.append(
            f"More pictures hold together without {used[0].name}, but only it has the known length. "
            "To map those, give one of them first, with a ruler in it."
        )
    if off_plane.areas_mm:
        cautions.append(_off_plane_caution(used, views, off_plane.areas_mm))
    if hiding := [picture.name for picture, hidden in zip(used, off_plane.hidden_px, strict=True) if hidden]:
        cautions.append(f"Part of {listed(hiding)} shows something other than the wall, and was not used.")
    areas = [(f"marker {marker.number}", marker.outline_mm) for marker in markers]
    return PhotographRecord(
        scale=str(scale),
        wall_size_mm=views.wall_size_mm,
        quality=_quality(solved, views, scale_sd),
        photographs=[
            PlacedPhotograph(
                file=picture.name,
                camera=camera_values(solved.cameras[frame]),
                pose=poses[frame, :3].tolist(),
                scale_sd=round(float(scale_sd[frame]), 5),
                hidden=[(one / picture.size_px).round(3).tolist() for one in off_plane.hidden_px[frame]],
            )
            for frame, picture in enumerate(used)
        ],
        left_out=left_out,
        not_wall=[
            Area(name=name, outline_mm=outline.round(1).tolist())
            for name, outline in areas + [(OFF_PLANE, outline) for outline in off_plane.areas_mm]
        ],
        cautions=[caution for caution in cautions if caution],
    )


def listed(names: Sequence[str]) -> str:
    shown = [*names[:NAMED], f"{len(names) - NAMED} more"] if len(names) > NAMED + 1 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def left_out_of(pictures: Sequence[WorkingPicture], solved: SolvedWall, scale: Scale) -> list[SkippedFrame]:
    groups, mapped = solved.groups, solved.groups[solved.frames[0]]
    bent = {groups[frame] for link in solved.misfits for frame in link.pair}
    sizes, left_out = np.bincount(groups), []
    for frame in np.flatnonzero(groups != mapped).tolist():
        if groups[frame] in bent:
            reason = "it overlaps other pictures, but not on the plane of the mapped wall, as round a corner"
        elif isinstance(scale, OnMosaic):
            reason = "it was not found on the map: it shows another wall, or too little of this one"
        elif sizes[groups[frame]] == 1:
            reason = "it matches no other picture: it shows another wall, overlaps too little, or is blurred"
        else:
            first = pictures[int(np.argmax(groups == groups[frame]))].name
            reason = (
                f"it is one of {sizes[groups[frame]]} pictures, from {first}, that match each other but not "
                "the mapped ones: they show another wall, or overlap too little"
            )
        left_out.append(SkippedFrame(file=pictures[frame].name, reason=reason))
    return left_out


def _upright(poses: Floats) -> Floats:
    middle, above = apply_homography(homographies(poses[:1])[0], [(0, 0), (0, -1e-3)])
    return turned_on_wall(poses, math.atan2(*(above - middle)))


def _elsewhere(pictures: Sequence[WorkingPicture], solved: SolvedWall) -> list[tuple[int, Floats]]:
    """Where a mapped picture matched one that lies on another plane."""
    number = {frame: place for place, frame in enumerate(solved.frames)}
    return [
        (number[frame], pixels_of(pictures[frame].camera, rays))
        for link in solved.misfits
        for frame, rays, other in (
            (link.first, link.first_rays, link.second),
            (link.second, link.second_rays, link.first),
        )
        if frame in number and other not in number
    ]


def _disagreement(log_sizes: Floats) -> float:
    """Of the markers. If most agree, one odd marker says nothing about them."""
    if len(log_sizes) < 2:
        return 0.0
    return float(np.median(np.abs(log_sizes)) if len(log_sizes) > 2 else np.abs(log_sizes).max())


def _quality(solved: SolvedWall, views: Views, scale_sd: Floats) -> Quality:
    error_mm = float(np.median(solved.errors_px) * np.median(views.mm_per_px)) if solved.links else None
    uncertainty = 1.96 * float(np.median(scale_sd))
    return Quality(
        standoff_mm=round(float(np.median(solved.wall_from_camera_mm[:, 2, 3])), 1),
        neighbour_error_mm=error_mm and round(error_mm, 3),
        position_uncertainty_mm=round(uncertainty * math.hypot(*views.wall_size_mm) / 2, 1),
        scale_uncertainty=round(uncertainty, 4),
    )


def _left_out_caution(left_out: list[SkippedFrame]) -> str:
    if not left_out:
        return ""
    names = listed([frame.file for frame in left_out])
    return f"{names} could not be joined to the rest. This map says nothing of the wall shown there."


def _scale_caution(scale: Scale, scale_sd: Floats, count: int) -> str:
    worst = 1.96 * float(scale_sd.max())
    if count == 1 and isinstance(scale, Ruler):
        return (
            "One photograph does not show its own tilt, so it was taken to face the wall squarely. "
            f"Sizes away from the known length may be off by {worst:.0%}."
        )
    if worst < LOOSE_SCALE:
        return ""
    return (
        f"Sizes may be off by up to {worst:.0%}, since the pictures hardly tell the wall's tilt, or lie far "
        "from the scale. Markers at both ends of the wall, and pictures from several places, would help."
    )


def _unit_caution(scale: MarkerScale) -> str:
    if USUAL_MARKERS_MM[0] <= scale.side_mm <= USUAL_MARKERS_MM[1]:
        return ""
    return f"Markers of {scale.side_mm:g} mm are unusual. If that unit is wrong, so is every size."


def _marker_caution(markers: list[PlacedMarker], scale: MarkerScale) -> str:
    odd = [one for one in markers if abs(one.side_mm / scale.side_mm - 1) > ODD_MARKER]
    if not odd:
        return ""
    sizes = listed([f"marker {marker.number} measures {marker.side_mm:.1f} mm" for marker in odd])
    return (
        f"The markers disagree: {sizes}, not {scale.side_mm:g} mm. "
        "Check that all are of one size, and lie flat on the wall."
    )


def _off_plane_caution(pictures: Sequence[WorkingPicture], views: Views, areas_mm: list[Floats]) -> str:
    areas = shapely.union_all([shapely.Polygon(outline).buffer(0) for outline in areas_mm])
    outlines = shapely.buffer(shapely.polygons(views.outlines_mm()), 0)
    shares = shapely.area(shapely.intersection(outlines, areas)) / shapely.area(outlines)
    names = [
        picture.name for picture, share in zip(pictures, shares, strict=True) if share >= shares.max() / 3
    ]
    return (
        f"Part of what {listed(names)} show is not in the wall's plane, as round a corner or past the wall's "
        "edge. No cracks were looked for there."
    )
