"""Photographs are placed from their pixels alone, and what does not belong is named."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

import crackfly
from crackfly.base.images import read_colour, read_grey, write_image
from crackfly.base.transforms import rigid
from crackfly.groundstation.importing.job import import_photographs
from crackfly.groundstation.importing.scale_input import MarkerScale, Ruler
from crackfly.sim.phone import MarkedWall, StuckMarker, aimed_at, hand_held_poses
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from tests.support.photographs import (
    MARKERS,
    SIZE_MM,
    SMALL_PHONE,
    against_truth,
    photograph,
    true_views,
    views_of,
)

MIXED = [
    aimed_at((320, 200), 620),
    aimed_at((180, 200), 190, (10, 5, 0)),
    aimed_at((450, 220), 260, (0, -30, 90)),
    aimed_at((320, 150), 330, (30, 0, 0)),
]
WIDE_LENS = replace(SMALL_PHONE, exif=False, focal_mm=21, k1=-0.12)


def imported(tmp_path, scale=None, sources=None):
    return import_photographs(sources or [tmp_path / "photos"], tmp_path / "wall", scale or MarkerScale(40))


def names(*numbers):
    return [f"IMG_{number:04d}.jpg" for number in numbers]


@pytest.mark.parametrize(
    "case",
    [
        {"tilt_deg": 16, "phone": WIDE_LENS},
        {"finish": "brick", "texture": 0.3},
        {"texture": 0.15},
        {"poses": MIXED},
    ],
    ids=["tilted, with an unknown wide lens", "bricks", "plain paint", "mixed distances"],
)
def test_photographs_in_any_order_are_placed_at_true_scale(tmp_path, case):
    _, truth = photograph(tmp_path / "photos", **case)
    first, *others = sorted((tmp_path / "photos").iterdir())
    record = imported(tmp_path, sources=[first, *np.random.default_rng(0).permutation(others)])
    change, _, error_mm = against_truth(record, truth)
    assert (record.left_out, record.cautions) == ([], [])
    assert abs(abs(change) - 1) < 0.003 < record.quality.scale_uncertainty < 0.02
    assert abs(np.angle(change, deg=True)) < 0.3
    assert error_mm < 0.4
    assert views_of(record).camera.fx_px == pytest.approx(truth.camera.fx_px, rel=0.02)


def test_a_ruler_in_a_tilted_first_picture_scales_the_whole_wall(tmp_path):
    poses = hand_held_poses(SIZE_MM, (3, 2), SMALL_PHONE, 2)
    poses[0] = aimed_at((160, 280), 330, (0, 25, 0))
    _, truth = photograph(tmp_path / "photos", poses=poses, markers=[])
    start, end = truth.to_pixels(0, np.array([(60.0, 250), (260, 250)]))
    record = imported(tmp_path, Ruler(tuple(start), tuple(end), 200))
    change, _, error_mm = against_truth(record, truth)
    assert abs(abs(change) - 1) < 0.003
    assert error_mm < 0.3


@pytest.mark.parametrize("turn_deg", [(0, 40, 0), (-35, 15, 0)])
def test_markers_square_up_one_photograph_from_far_aside(tmp_path, turn_deg):
    _, truth = photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 640, turn_deg)])
    record = imported(tmp_path)
    assert record.cautions == []
    assert abs(against_truth(record, truth)[0]) == pytest.approx(1, abs=0.04)


def test_shaken_photographs_do_not_claim_that_a_fine_crack_would_have_shown(tmp_path):
    photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 520)], markers=[])
    picture, narrowest_mm = read_grey(tmp_path / "photos/IMG_0001.jpg"), []
    for shake_px in (1, 15):
        write_image(file := tmp_path / f"{shake_px}.png", cv2.blur(picture, (1, shake_px)))
        crackfly.import_photographs(file, tmp_path / file.stem, ruler=(100, 300, 700, 300, "50cm"))
        narrowest_mm.append(crackfly.map_inspection(tmp_path / file.stem).narrowest_crack_mm or np.inf)
    assert narrowest_mm[1] > 2.5 * narrowest_mm[0]


def test_the_soft_half_of_a_photograph_does_not_claim_what_the_sharp_half_shows(tmp_path):
    photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 520)], markers=[])
    picture = read_grey(tmp_path / "photos/IMG_0001.jpg")
    picture[:, :400] = cv2.GaussianBlur(picture, (0, 0), 6)[:, :400]
    write_image(tmp_path / "soft.png", picture)
    crackfly.import_photographs(tmp_path / "soft.png", tmp_path / "wall", ruler=(100, 300, 700, 300, "50cm"))
    crackfly.map_inspection(tmp_path / "wall")
    soft, sharp = np.array_split(read_grey(tmp_path / "wall/map/narrowest.png"), 2, axis=1)
    assert np.median(soft) > 2 * np.median(sharp)


@pytest.mark.parametrize("edit", ["cropped", "dark"])
def test_cropped_and_dark_photographs_are_placed(tmp_path, edit):
    photograph(tmp_path / "photos", tilt_deg=12)
    for number, file in enumerate(sorted((tmp_path / "photos").iterdir())):
        picture = Image.open(file)
        box = (130, 0, 800, 560) if number in (1, 4) else None
        edited = picture.crop(box) if edit == "cropped" else picture.point(lambda level: level // 9)
        edited.save(file, quality=97, exif=picture.getexif())
    record = imported(tmp_path)
    assert not record.left_out
    middles = {area.name: shapely.Polygon(area.outline_mm).centroid for area in record.not_wall}
    assert middles["marker 3"].distance(middles["marker 11"]) == pytest.approx(530, rel=0.008)


def test_the_scale_of_one_photograph_is_as_uncertain_as_stated(tmp_path):
    """A ruler cannot tell the tilt, so sizes elsewhere in the picture scatter with it."""
    photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 400)], markers=[])
    ends = np.array([(250.0, 300), (550, 300)])
    record = imported(tmp_path, Ruler(tuple(ends[0]), tuple(ends[1]), 200))
    assert "taken to face the wall" in record.cautions[0]
    rng, errors = np.random.default_rng(0), []
    for turn in rng.normal(0, (4.5, 4.5, 0), (200, 3)):
        piece = rng.uniform((100, 75), (700, 525)) + rng.normal(0, 3, (2, 2))
        sizes = [
            np.linalg.norm(np.diff(views.to_wall(0, [*ends, *piece]), axis=0)[::2], axis=1)
            for views in (views_of(record), true_views([aimed_at((0, 0), 400, turn)]))
        ]
        errors.append(np.diff(np.log(sizes[0] / sizes[1])).item())
    assert 0.85 < np.mean(np.abs(errors) < record.quality.scale_uncertainty) < 1


def test_another_wall_is_named_though_it_has_the_same_bricks_and_markers(tmp_path):
    look = {"finish": "brick", "texture": 0.3}
    poses = [aimed_at((u, 140), 330, (3, u / 100, 0)) for u in (150, 320, 490)]
    _, truth = photograph(tmp_path / "photos", 1, poses=poses, **look)
    photograph(tmp_path / "other", 2, poses=poses[:2], **look)
    for number, path in enumerate(sorted((tmp_path / "other").iterdir()), 7):
        path.rename(tmp_path / "photos" / names(number)[0])
    record = imported(tmp_path)
    assert [frame.file for frame in record.left_out] == names(7, 8)
    assert "another wall" in record.left_out[0].reason
    assert "IMG_0007.jpg and IMG_0008.jpg" in record.cautions[0]
    assert against_truth(record, truth)[2] < 0.3


def photograph_corner(folder, poses, turn_deg):
    """At u = 640 a second wall comes forward."""
    walls = [MarkedWall(generate_wall(SIZE_MM, 1, cracks=0), MARKERS), generate_wall(SIZE_MM, 2, cracks=0)]
    first_from_second = rigid(cv2.Rodrigues(np.radians([0.0, -turn_deg, 0]))[0], (640, 0, 0))
    beyond = PhotographWall(np.zeros((2, 2), np.uint8), 3640, surround=1.0)
    for number, pose in enumerate(poses, 1):
        first = SMALL_PHONE.light(walls[0], pose)
        share = SMALL_PHONE.light(beyond, rigid(np.eye(3), (3000, 1500, 0)) @ pose)
        second = (
            SMALL_PHONE.light(walls[1], np.linalg.inv(first_from_second) @ pose) if share.max() > 0.5 else 0
        )
        picture = SMALL_PHONE.develop(first + share * (second - first), np.random.default_rng(number))
        SMALL_PHONE.save(folder / names(number)[0], picture)


def test_round_a_corner_only_one_plane_is_mapped(tmp_path):
    turn_deg = 40
    second = rigid(cv2.Rodrigues(np.radians([0.0, -turn_deg, 0]))[0], (640, 0, 0))
    poses = [aimed_at((u, 200), 330, (0, tilt, 0)) for u, tilt in ((150, 0), (290, 4), (420, -5))]
    poses += [
        aimed_at((640, 200), 380, (0, -turn_deg / 2, 0)),
        aimed_at((600, 230), 400, (5, -turn_deg / 3, 0)),
    ]
    poses += [second @ aimed_at((u, 200), 300, (4, 0, 0)) for u in (230, 360)]
    photograph_corner(tmp_path / "photos", poses, turn_deg)
    record = imported(tmp_path)
    reasons = {frame.file: frame.reason for frame in record.left_out}
    assert set(names(6, 7)) <= reasons.keys() <= set(names(4, 5, 6, 7))
    assert any("corner" in reason for reason in reasons.values())
    assert all(name in " ".join(record.cautions) for name in names(4, 5, 6, 7))
    assert against_truth(record, true_views(poses))[2] < 1
    assert not any(one.hidden for one in record.photographs[:3])


def test_a_second_plane_that_every_picture_shows_is_not_wall(tmp_path):
    poses = [aimed_at((u, 200), 520, (tilt, -tilt, 0)) for u, tilt in ((500, 0), (560, 8), (600, -6))]
    photograph_corner(tmp_path / "photos", poses, 60)
    record = imported(tmp_path)
    assert all(name in record.cautions[0] for name in ["corner", *names(2, 3)])
    change, shift, _ = against_truth(record, true_views(poses))
    outside = shapely.union_all([shapely.Polygon(area.outline_mm) for area in record.not_wall])
    places = change * np.array([760 + 200j, 600 + 200j, 400 + 100j]) + shift
    assert shapely.contains_xy(outside, places.real, places.imag).tolist() == [True, False, False]


def test_what_hides_the_wall_in_one_picture_is_not_used(tmp_path):
    photograph(
        tmp_path / "photos", poses=[aimed_at((u, 200), 480, (0, u / 50 - 6, 0)) for u in (260, 320, 380)]
    )
    path = tmp_path / "photos" / names(2)[0]
    picture = read_colour(path)
    leaves = cv2.resize(np.random.default_rng(0).integers(0, 160, (20, 20, 3), np.uint8), (200, 200))
    picture[250:450, 300:500] = leaves
    SMALL_PHONE.save(path, picture)
    record = imported(tmp_path)
    assert [len(one.hidden) for one in record.photographs] == [0, 1, 0]
    hidden = shapely.Polygon(np.array(record.photographs[1].hidden[0]) * (800, 600))
    assert hidden.contains(shapely.box(310, 260, 490, 440))
    assert hidden.area < 800 * 600 / 3


def test_markers_cover_their_paper_and_one_of_another_size_is_named(tmp_path):
    markers = [*MARKERS[:2], StuckMarker(3, (330, 340), 40, 10, margin=0.7), StuckMarker(9, (60, 340), 30)]
    _, truth = photograph(tmp_path / "photos", markers=markers)
    record = imported(tmp_path)
    change, shift, _ = against_truth(record, truth)
    assert abs(abs(change) - 1) < 0.003
    assert ["marker 9 measures 30.0 mm" in caution for caution in record.cautions] == [True]
    areas = [shapely.Polygon(area.outline_mm) for area in record.not_wall]
    assert len(areas) == len(markers)
    for marker in markers:
        centre = change * complex(*marker.centre_mm) + shift
        (area,) = [area for area in areas if area.contains(shapely.Point(centre.real, centre.imag))]
        assert 1 < area.area / (marker.side_mm * (1 + 2 * marker.margin)) ** 2 < 1.5
