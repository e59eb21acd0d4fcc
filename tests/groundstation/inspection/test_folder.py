"""Folders as people make them: each reads like the clean one, or is refused with its cause."""

import shutil
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.calibration.camera_file import write_camera
from crackfly.flight_plans.wall import Wall, wall_ahead, write_wall
from crackfly.groundstation.inspection import table
from crackfly.groundstation.inspection.folder import read_inspection
from crackfly.groundstation.inspection.frames import FrameStore

HEADER = ["file", "time", "x", "y", "z", "qx", "qy", "qz", "qw"]
AHEAD = wall_ahead(1.0, 0.8)
TO_THE_LEFT = Wall(lower_left=(-0.5, 1, 0.4), lower_right=(0.5, 1, 0.4), height=0.8)
ANGLES_DEG = np.array([(1.5, -2, 3), (-1, 2.5, -2), (2, 1, 1), (0.5, -1.5, -3)])  # roll, pitch, yaw
PICTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(30, 200, (244, 324), np.uint8), (0, 0), 2)


def rows_for(wall):
    heading = Rotation.from_euler("z", wall.facing_yaw_rad)
    turns = heading * Rotation.from_euler("xyz", ANGLES_DEG, degrees=True)
    places = heading.apply([(0.68, 0.3 - 0.2 * number, 0.7) for number in range(4)])
    return [
        [
            f"{number:03d}.png",
            *(f"{value:.6f}" for value in (number / 2, *places[number], *turns[number].as_quat())),
        ]
        for number in range(4)
    ]


ROWS = rows_for(AHEAD)


def text_of(header=HEADER, rows=ROWS, separator=","):
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


def scaled(factor):
    return [[*row[:2], *(str(factor * float(cell)) for cell in row[2:5]), *row[5:]] for row in ROWS]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mur 壁 1"
    write_wall(folder / "wall.yaml", AHEAD)
    write_camera(folder / "camera.yaml", AI_DECK_CAMERA)
    (folder / "poses.csv").write_text(text_of())
    for row in ROWS:
        write_image(folder / "frames" / row[0], PICTURE)
    return folder


def read_with(folder, text):
    (folder / "poses.csv").write_bytes(text.encode())
    return read_inspection(folder)


def assert_same(first, second):
    assert (first.files, first.skipped) == (second.files, second.skipped)
    np.testing.assert_allclose(first.time_s, second.time_s, atol=1e-6)
    np.testing.assert_allclose(first.wall_from_camera_mm, second.wall_from_camera_mm, atol=2e-3)


def test_poses_come_out_in_the_walls_frame_in_millimetres(folder):
    poses = read_inspection(folder).wall_from_camera_mm
    np.testing.assert_allclose(poses[0, :3, 3], (200, 290, 298), atol=2)
    np.testing.assert_allclose(poses[0, :3, :3], np.diag([1, -1, -1]), atol=0.06)


SPELLINGS = {
    "semicolons and decimal commas": text_of(separator=";").replace(".", ",").replace(",png", ".png"),
    "quoted decimal commas": text_of(
        rows=[[row[0], *(f'"{cell.replace(".", ",")}"' for cell in row[1:])] for row in ROWS]
    ),
    "tabs": text_of(separator="\t"),
    "spaces": text_of(separator="  "),
    "spaces after commas": text_of(separator=", "),
    "byte-order mark and CRLF": "\ufeff" + text_of().replace("\n", "\r\n"),
    "CR alone": text_of().replace("\n", "\r"),
    "upper case": text_of().upper(),
    "reordered, with a further column": text_of(
        ["note", *HEADER[::-1]], [["a b", *row[::-1]] for row in ROWS]
    ),
    "title and empty rows": "North wall, 3 May\n\n" + text_of().replace("\n", "\n,,,,,,,,\n\n"),
    "separator line": "sep=;\n" + text_of(separator=";"),
    "header as a comment": "# " + text_of(),
    "remark below": text_of() + "Flown on Monday\n",
    "unsorted, and a row twice": text_of(rows=[ROWS[2], ROWS[0], ROWS[3], ROWS[1], ROWS[0]]),
    "two files joined": text_of(rows=ROWS[:2]) + text_of(rows=ROWS[2:]),
    "units in the header": text_of(
        ["File name", "time (s)", "x [mm]", "y_mm", "Z mm", *HEADER[5:]], scaled(1000)
    ),
    "a row of units": text_of(rows=[["", "s", "mm", "mm", "mm"], *scaled(1000)]),
    "a total": text_of(rows=[*ROWS, ["Total", *["2.5"] * 8]]),
    "full-width digits": text_of().translate({code: code + 0xFEE0 for code in b"0123456789-."}),
    "Windows paths": text_of(rows=[[f"C:\\wall\\frames\\{row[0]}", *row[1:]] for row in ROWS]),
    "bare numbers as names": text_of(rows=[[str(number), *row[1:]] for number, row in enumerate(ROWS)]),
    "typographic minus": text_of().replace("-", "−"),
    "time since 1970": text_of(rows=[[row[0], str(1.7e9 + float(row[1])), *row[2:]] for row in ROWS]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_of_the_poses_reads_like_the_clean_file(folder, spelling):
    assert_same(read_inspection(folder), read_with(folder, SPELLINGS[spelling]))


@pytest.mark.parametrize("wall", [AHEAD, TO_THE_LEFT], ids=["ahead", "to the left"])
@pytest.mark.parametrize(
    ("titles", "factors"),
    [
        ("roll pitch yaw", 1),
        ("roll pitch yaw", np.pi / 180),
        ("Roll(°) Pitch(°) Yaw(°)", 1),
        ("roll_rad pitch_rad yaw_rad", np.pi / 180),
        ("stateEstimate.roll stateEstimate.pitch stateEstimate.yaw", (1, -1, 1)),
    ],
)
def test_angles_read_like_the_quaternion(folder, wall, titles, factors):
    write_wall(folder / "wall.yaml", wall)
    rows = rows_for(wall)
    angles = np.add(ANGLES_DEG, (0, 0, np.degrees(wall.facing_yaw_rad))) * factors
    with_angles = [[*row[:5], *map(str, three)] for row, three in zip(rows, angles, strict=True)]
    assert_same(
        read_with(folder, text_of(rows=rows)),
        read_with(folder, text_of(HEADER[:5] + titles.split(), with_angles)),
    )


REFUSALS = {
    "millimetres": text_of(rows=scaled(1000)),
    "centimetres": text_of(rows=scaled(100)),
    "no column z": text_of([*HEADER[:4], "height", *HEADER[5:]]),
    "two columns named 'x'": text_of([*HEADER, "X"]),
    "no header row": text_of(header=[]),
    "lists no frames": text_of(rows=[]),
    "decimal commas": text_of().replace("0.", "0,"),
    "time should be a plain number": text_of(rows=[[row[0], "noon", *row[2:]] for row in ROWS]),
    "no rotation": text_of(rows=[[*row[:5], "0", "0", "0", "0"] for row in ROWS]),
    "looks away": text_of(rows=[[*row[:5], "-0.5", "0.5", "-0.5", "0.5"] for row in ROWS]),
    "upside down": text_of(
        [*HEADER[:5], "qw", "qx", "qy", "qz"], [[*row[:5], row[5], row[8], *row[6:8]] for row in ROWS]
    ),
    "file is missing": text_of().replace(".png", ".jpg"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_poses_that_cannot_be_right_are_refused_with_the_cause(folder, cause):
    with pytest.raises(CrackflyError, match=cause):
        read_with(folder, REFUSALS[cause])


def test_swapped_corners_are_refused(folder):
    write_wall(
        folder / "wall.yaml", Wall(lower_left=AHEAD.lower_right, lower_right=AHEAD.lower_left, height=0.8)
    )
    with pytest.raises(CrackflyError, match="swapped"):
        read_inspection(folder)


def test_millimetres_are_refused_even_where_the_wall_stands_at_the_origin(folder):
    write_wall(folder / "wall.yaml", Wall(lower_left=(0, 0.5, 0), lower_right=(0, -0.5, 0), height=0.8))
    rows = [[*row[:2], "-130", str(1000 * float(row[3])), "300", *row[5:]] for row in ROWS]
    with pytest.raises(CrackflyError, match="millimetres"):
        read_with(folder, text_of(rows=rows))


def test_a_torn_last_line_and_a_frame_without_a_row_are_named(folder):
    write_image(folder / "frames" / "extra.png", PICTURE)
    inspection = read_with(folder, text_of()[:-30])
    assert inspection.files == ["000.png", "001.png", "002.png"]
    assert "line 5" in inspection.skipped["003.png"]
    assert "no row" in inspection.skipped["extra.png"]


def test_stray_files_and_the_letter_case_of_names_make_no_difference(folder):
    clean = read_inspection(folder)
    for name in ("Thumbs.db", "._000.png", "notes.txt"):
        (folder / "frames" / name).write_bytes(b"stray")
    for name, other in (("frames", "Frames"), ("poses.csv", "Poses.CSV"), ("wall.yaml", "wall.yml")):
        (folder / name).rename(folder / other)
    assert_same(clean, read_inspection(folder))


def test_a_name_cannot_lead_out_of_the_folder(folder):
    write_image(folder / "outside.png", PICTURE)
    assert (
        read_with(folder, text_of().replace("003.png", "../outside.png")).skipped["../outside.png"]
        == "the file is missing"
    )


@pytest.mark.parametrize("entry", ["frames", "poses.csv", "camera.yaml", "wall.yaml"])
def test_a_missing_entry_is_named(folder, entry):
    shutil.move(folder / entry, folder.parent)
    with pytest.raises(CrackflyError, match=f"has no {entry}"):
        read_inspection(folder)


def test_too_many_frames_are_refused(folder, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(CrackflyError, match="limit of 3 frames"):
        read_inspection(folder)


def test_colour_deep_turned_and_bayer_frames_read_like_the_grey_one(folder):
    frames, exif = folder / "frames", Image.Exif()
    exif[0x0112] = 6
    write_image(frames / "colour.png", cv2.cvtColor(PICTURE, cv2.COLOR_GRAY2BGR))
    write_image(frames / "deep.png", PICTURE.astype(np.uint16) * 257)
    Image.fromarray(np.rot90(PICTURE)).save(frames / "turned.png", exif=exif)
    write_image(
        frames / "bayer.png", (PICTURE * np.tile([[0.95, 1.1], [1.1, 0.6]], (122, 162))).astype(np.uint8)
    )
    store = FrameStore(frames, AI_DECK_CAMERA)
    for file in ("000.png", "colour.png", "deep.png", "turned.png", "bayer.png"):
        assert store.judge(file).fault == ""
        assert np.abs(store.read(file).astype(int) - PICTURE).mean() <= (1.5 if file == "bayer.png" else 0)


def test_a_flat_frame_and_one_of_noise_are_not_pictures_of_a_sound_wall(folder):
    write_image(folder / "flat.png", np.full_like(PICTURE, 100))
    write_image(folder / "noise.png", np.random.default_rng(0).integers(0, 255, PICTURE.shape, np.uint8))
    store = FrameStore(folder, AI_DECK_CAMERA)
    assert "flat" in store.judge("flat.png").fault
    assert "noise" in store.judge("noise.png").fault


SCRAPS = st.sampled_from(
    [",", ";", '"', "\n", "\r", "\0", "nan", "1e308", "-", " ", "x", "1e18", "#", "\\", "/"]
)


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 350), st.integers(0, 9), SCRAPS | st.text(max_size=3)), max_size=5
    )
)
def test_damaged_poses_give_rigid_finite_poses_or_a_message(folder, edits):
    text = text_of()
    for place, length, scrap in edits:
        text = text[:place] + scrap + text[place + length :]
    with suppress(CrackflyError):
        poses = read_with(folder, text).wall_from_camera_mm
        np.testing.assert_allclose(np.linalg.det(poses), 1)
        assert ((poses[:, 2, 3] > 0) & (poses[:, 2, 3] < 15_001)).all()
