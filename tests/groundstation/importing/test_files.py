"""What `import` reads, keeps, leaves out and refuses, and the markers that it reads."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from crackfly import map_inspection, refined_poses
from crackfly.api import photographs as library
from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_colour, write_image
from crackfly.calibration.camera_file import write_camera
from crackfly.groundstation.importing.lens_guesses import guess_lens
from crackfly.groundstation.inspection.folder import read_inspection
from crackfly.groundstation.mapping.alignment.from_images.markers import find_markers
from crackfly.groundstation.mapping.result.register import read_register
from crackfly.groundstation.rehearsal.scoring import score_cracks
from crackfly.sim.phone import aimed_at
from crackfly.sim.walls.generate import generate_wall
from tests.support.photographs import SIZE_MM, SMALL_PHONE, against_truth, photograph, true_views, views_of


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taken")
    return folder, *photograph(folder, 4, widths_mm=(1.0, 3.0))


@pytest.fixture
def photos(taken, tmp_path):
    return shutil.copytree(taken[0], tmp_path / "фото 1")


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_from_a_folder_as_phones_leave_it_to_a_measured_map_in_colour(crackfly, taken, photos, tmp_path):
    _, wall, truth = taken
    for number, suffix in ((2, ".png"), (3, ".tiff"), (4, ".avif")):
        path = photos / f"IMG_000{number}.jpg"
        Image.open(path).save(path.with_suffix(suffix), quality=95, speed=10)
        path.unlink()
    exif = Image.Exif()
    exif[Base.Orientation], exif[Base.DateTime] = 6, "2026:05:04 10:20:30"
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSMapDatum] = "somewhere private"
    Image.open(photos / "IMG_0001.jpg").rotate(90, expand=True).save(
        photos / "IMG_0001.jpg", quality=95, exif=exif
    )
    (photos / "IMG_0005.jpg").rename(photos / "IMG_0005, left.jpg")
    shutil.copy(photos / "IMG_0006.jpg", photos / "twin.jpg")
    (photos / "short.jpg").write_bytes((photos / "IMG_0006.jpg").read_bytes()[:9000])
    (photos / "raw.dng").write_bytes(b"II*\0")
    write_image(photos / "pocket.png", np.zeros((600, 800), np.uint8))
    before, folder = contents(photos), tmp_path / "wall"

    result = crackfly("import", photos, "-o", folder, "--marker", "4cm", "--name", "North", "--json")
    said = json.loads(result.stdout)
    reasons = {one["file"]: one["reason"] for one in said["left_out"]}
    for file, word in {
        "twin.jpg": "same",
        "short.jpg": "cut short",
        "raw.dng": "DNG",
        "pocket.png": "black",
    }.items():
        assert word in reasons.pop(file)
        assert file in result.stderr
    assert (reasons, len(said["used"]), said["taken"]) == ({}, 6, "2026-05-04T10:20:30")
    assert contents(photos) == before

    register = map_inspection(folder)
    assert (register.wall_name, len(register.frames.skipped)) == ("North", 4)
    assert sorted(area.name for area in register.not_wall) == ["marker 11", "marker 3", "marker 7"]
    poses = refined_poses(folder)
    shift = np.append(poses["IMG_0001.jpg"][:2, 3] - true_position(truth), 0)
    score = score_cracks(
        register.cracks, [replace(one, paths=[p + shift for p in one.paths]) for one in wall.cracks]
    )
    assert not score.false_records
    for pairing in score.pairings:
        (record,) = pairing.records
        assert record.length_mm == pytest.approx(pairing.truth.length_mm, rel=0.03)
        assert record.width_mean_mm == pytest.approx(pairing.truth.width_mean_mm, abs=0.12)
    blue, _, red = np.median(read_colour(folder / "map" / "mosaic.png"), axis=(0, 1))
    assert 1.06 < red / blue < 1.13
    assert not any(b"somewhere private" in content for content, _ in contents(folder / "map").values())
    as_flown = read_inspection(folder)
    for file, pose in zip(as_flown.files, as_flown.wall_from_camera_mm, strict=True):
        assert pose == pytest.approx(poses[file], abs=0.01)
    assert len(as_flown.files) == 6

    (folder / "frames" / "IMG_0006.jpg").unlink()
    map_inspection(folder)
    assert read_register(folder / "map" / "cracks.json").frames.skipped[-1].reason == "the file is missing"


def true_position(truth):
    """Of the first lens: where the wall's normal through it meets the wall."""
    matrix = truth.wall_from_ray[0]
    foot = matrix @ matrix[2]
    return foot[:2] / foot[2]


@pytest.mark.parametrize(
    ("scale", "words"),
    [
        ({}, "--marker 50mm.*--ruler"),
        ({"marker": "4cm", "ruler": "1,2,300,4,5cm"}, "not both"),
        ({"marker": "0mm"}, "more than 0"),
        ({"marker": "4cm"}, "No marker was found"),
        ({"ruler": "1,2,300,4,150m"}, "Check that length"),
        ({"ruler": "1,2,300,5cm"}, "X0,Y0,X1,Y1,LENGTH"),
        ({"ruler": "1,2,300,4,5"}, "with its unit"),
        ({"ruler": "1,2,300,700,5cm"}, "outside the first image, IMG_0001.jpg"),
        ({"ruler": "1,2,nan,4,5cm"}, "outside the first image"),
        ({"ruler": (0.1, 0.2, 0.9, 0.2, "5cm")}, "px apart"),
    ],
)
def test_a_missing_or_impossible_scale_is_refused_and_leaves_nothing(taken, tmp_path, scale, words):
    with pytest.raises(CrackflyError, match=words):
        library.import_photographs(taken[0] / "IMG_0001.jpg", tmp_path / "wall", **scale)
    assert not list(tmp_path.iterdir())


def test_a_ruler_never_moves_to_another_picture_and_nothing_is_overwritten(photos, tmp_path):
    with pytest.raises(CrackflyError, match="never overwritten"):
        library.import_photographs(photos, photos, marker="4cm")
    (photos / "IMG_0001.jpg").write_bytes(b"")
    with pytest.raises(CrackflyError, match=r"first image, IMG_0001\.jpg, but it is not an image"):
        library.import_photographs(photos, tmp_path / "wall", ruler="1,2,300,4,5cm")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".avif"])
def test_a_ruler_counts_pixels_of_the_upright_picture(taken, tmp_path, suffix):
    exif, path = Image.Exif(), tmp_path / f"turned{suffix}"
    exif[Base.Orientation] = 6
    Image.open(taken[0] / "IMG_0001.jpg").rotate(90, expand=True).save(path, exif=exif, speed=10)
    record = library.import_photographs(path, tmp_path / "wall", ruler="50,300,750,300,35cm")
    assert record.wall_size_mm == pytest.approx((400, 300), abs=0.5)


def test_a_camera_file_is_taken_and_one_for_another_size_refused(taken, tmp_path):
    write_camera(tmp_path / "camera.yaml", SMALL_PHONE.camera)
    first, options = (
        taken[0] / "IMG_0001.jpg",
        {"ruler": "1,2,300,4,15cm", "camera": tmp_path / "camera.yaml"},
    )
    camera = views_of(library.import_photographs(first, tmp_path / "wall", **options)).camera
    assert camera.matrix == pytest.approx(SMALL_PHONE.camera.matrix, abs=0.5)
    assert camera.distortion == pytest.approx(SMALL_PHONE.camera.distortion, abs=1e-3)
    write_camera(tmp_path / "camera.yaml", replace(SMALL_PHONE.camera, width_px=900))
    with pytest.raises(CrackflyError, match="900 × 600"):
        library.import_photographs(first, tmp_path / "other", **options)


def test_a_camera_file_turns_with_an_upright_photograph():
    camera, exif = replace(SMALL_PHONE.camera, cx_px=380.0, distortion=(0.1, 0, 0.01, -0.02, 0)), Image.Exif()
    exif[Base.Orientation] = 6
    x, y = camera.project([0.4, 0.2, 1])
    assert guess_lens((600, 800), exif, camera).camera.project([-0.2, 0.4, 1]) == pytest.approx([599 - y, x])


def test_a_video_gives_its_sharp_frames_evenly_spaced(tmp_path):
    phone, wall = replace(SMALL_PHONE, width_px=480, height_px=360), generate_wall(SIZE_MM, 3, cracks=1)
    places = np.concatenate([np.full(8, 120.0), np.linspace(120, 520, 52)])
    poses = [aimed_at((u, 200 + 8 * np.sin(u / 40)), 230, (0, 12, np.sin(u / 60 - 2))) for u in places]
    video, rng = (
        cv2.VideoWriter(tmp_path / "IMG.avi", cv2.VideoWriter.fourcc(*"MJPG"), 25, (480, 360)),
        np.random.default_rng(0),
    )
    for number, pose in enumerate(poses):
        light = phone.light(wall, pose)
        video.write(phone.develop(cv2.blur(light, (7, 1)) if number % 3 else light, rng))
    video.release()
    truth = true_views(poses, phone)
    ends = truth.to_pixels(0, np.array([(40.0, 200), (200, 200)])).ravel()
    record = library.import_photographs(tmp_path / "IMG.avi", tmp_path / "wall", ruler=(*ends, "16cm"))
    chosen = [int(one.file[4:10]) for one in record.photographs]
    assert 6 <= len(chosen) <= 12
    assert [number % 3 for number in chosen[:-1]] == [0] * (len(chosen) - 1)
    assert (chosen[0], record.left_out) == (0, [])
    assert chosen[1] > 8 and chosen[-1] >= 57
    change, _, error_mm = against_truth(record, truth, chosen)
    assert abs(abs(change) - 1) < min(record.quality.scale_uncertainty, 0.015)
    assert error_mm < 1.5


@pytest.mark.parametrize(("size_mm", "paper", "pages"), [(50, "a4", 1), (120, "letter", 6)])
def test_markers_print_at_true_size(tmp_path, size_mm, paper, pages):
    library.markers(tmp_path / "markers.pdf", size=f"{size_mm}mm", paper=paper)
    sheets = [
        np.array(page.render(4 * 25.4 / 72).to_pil().convert("L"))
        for page in pypdfium2.PdfDocument(tmp_path / "markers.pdf")
    ]
    found = [marker for sheet in sheets for marker in find_markers(sheet)]
    assert (len(sheets), sorted(marker.number for marker in found)) == (pages, list(range(6)))
    for marker in found:
        sides_mm = np.linalg.norm(marker.corners - np.roll(marker.corners, 1, axis=0), axis=1) / 4
        assert sides_mm == pytest.approx(size_mm, rel=0.004)
    with pytest.raises(CrackflyError, match="can be 10 to"):
        library.markers(tmp_path / "large.pdf", size="30cm")
