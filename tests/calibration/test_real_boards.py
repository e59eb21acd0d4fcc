"""Boards and pictures as people have them: bowed, made of markers, partly hidden, and tagged by phones."""

from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey, write_image
from crackfly.base.orientation import orientation_of, turned_as
from crackfly.base.transforms import transform_points
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.calibration.from_images import calibrate_images
from crackfly.calibration.result import calibrate_views
from crackfly.calibration.session import Session
from crackfly.calibration.solve import fit_camera
from crackfly.sim.chessboard import board_poses, chessboard_views
from tests.support.board_pictures import pictures, printed

CAMERA = Camera(480, 360, 380.0, 378.0, 247.0, 171.0, (-0.12, 0.04, 0.0, 0.0, 0.0))
TRUTH, SIZE = [380, 378, 247, 171], (480, 360)


def dictionary(name):
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))


def saved(folder, images):
    for number, image in enumerate(images):
        write_image(folder / f"{number}.png", image)
    return [folder]


@pytest.mark.parametrize("board", [Board(9, 6), Board(7, 7)], ids=str)
def test_a_warped_board_held_any_way_round_gives_a_focal_length_within_its_sigma(board):
    rng, errors = np.random.default_rng(0), []
    x, y = (board.corners_m[:, :2] / board.corners_m.max(axis=0)[:2]).T
    for seed in range(12):
        height_m = rng.normal(0, 0.002, 3) @ [np.sin(np.pi * x), np.sin(np.pi * y), (x * y) ** 2]
        points = board.corners_m + height_m[:, None] * (0, 0, -1)
        views = []
        for pose in islice(board_poses(CAMERA, board, seed), 15):
            corners = CAMERA.project(transform_points(np.linalg.inv(pose), points))
            spin = rng.integers(4)
            # The camera is rolled about its axis, so the picture turns about the principal point.
            turned = ((corners - TRUTH[2:]) / TRUTH[:2] @ (1, 1j) * 1j**spin).view(float).reshape(-1, 2)
            views.append(board.view("", turned * TRUTH[:2] + TRUTH[2:] + rng.normal(0, 0.1, corners.shape)))
        fit = fit_camera(views, board, SIZE)
        errors.append((fit.values[0] - TRUTH[0]) / fit.sigmas[0])
        assert fit.error_px < 0.15, "the fit leaves more than the noise"
    assert 0.5 < np.sqrt(np.mean(np.square(errors))) < 1.5


def test_a_bowed_chessboard_is_measured_and_allowed_for(tmp_path):
    pattern = np.kron(255 - 255 * Board().black_squares, np.ones((100, 100))).astype(np.uint8)
    fit = calibrate_images(saved(tmp_path, pictures(CAMERA, pattern, 10, bow_m=0.004)), Board()).fit
    assert fit.values[:4] == pytest.approx(TRUTH, abs=0.7)
    assert fit.bow == pytest.approx(4 * (1 - np.sin(0.1 * np.pi)) / 192, rel=0.1)


@pytest.mark.parametrize(
    ("board", "named"),
    [
        (cv2.aruco.GridBoard((6, 4), 1, 0.2, dictionary("DICT_6X6_250")), "ArUco grid of 6x4 markers"),
        (cv2.aruco.CharucoBoard((8, 6), 1, 0.7, dictionary("DICT_4X4_50")), "ChArUco board of 8x6 squares"),
    ],
    ids=["grid", "charuco"],
)
def test_a_partly_hidden_board_of_markers_needs_no_description(tmp_path, board, named):
    images = pictures(CAMERA, printed(board), 12, bow_m=0.002, hidden=0.25)
    calibration = calibrate_images(saved(tmp_path, images), Board())
    assert named in calibration.summary()["board"]["kind"]
    assert len(calibration.fit.views) >= 10
    assert calibration.fit.values[:4] == pytest.approx(TRUTH, abs=2)


def test_a_stream_of_markers_calibrates_as_linear():
    grid, session = cv2.aruco.GridBoard((6, 4), 1, 0.2, dictionary("DICT_5X5_100")), Session(Board())
    for frame in pictures(CAMERA, printed(grid), 8, hidden=0.2):
        session.add(frame)
        session.add(frame)
    camera = session.finish().camera
    assert (camera.fx_px, camera.response) == (pytest.approx(380, abs=2), "linear")
    assert 0 < camera.focal_sd_px < 2


@pytest.fixture(scope="module")
def frames():
    return chessboard_views(CAMERA, Board(), 8)


@pytest.mark.parametrize("tags", [(1, 3), (1, 6), (6, 8, 6)])
def test_pictures_that_a_phone_tagged_differently_are_one_camera(tmp_path, frames, tags):
    for number, frame in enumerate(frames):
        exif = Image.Exif()
        exif[0x0112] = tags[number % len(tags)]
        Image.fromarray(frame).save(tmp_path / f"{number}.jpg", exif=exif, quality=95)
    fit = calibrate_images([tmp_path], Board()).fit
    assert len(fit.views) == 8
    assert fit.values[:4] == pytest.approx(TRUTH if tags[0] == 1 else [378, 380, 359 - 171, 247], abs=0.7)


@pytest.mark.parametrize("tag", range(1, 9))
def test_every_orientation_is_undone(tmp_path, tag):
    stored, exif = np.arange(6, dtype=np.uint8).reshape(2, 3), Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(stored).save(path := tmp_path / "tagged.png", exif=exif)
    np.testing.assert_array_equal(turned_as(read_grey(path), orientation_of(path), 1), stored)


def test_a_part_of_the_board_is_not_taken_for_the_board(tmp_path, frames):
    with pytest.raises(CrackflyError, match="9x6 inner corners, not 7x6"):
        calibrate_images(saved(tmp_path, frames[:3]), Board(7, 6))


def test_a_loose_principal_point_is_not_blamed_on_the_focal_length(monkeypatch):
    board, rng = Board(), np.random.default_rng(0)
    poses = islice(board_poses(CAMERA, board, 0), 10)
    corners = [CAMERA.project(transform_points(np.linalg.inv(pose), board.corners_m)) for pose in poses]
    views = [board.view("", each + rng.normal(0, 0.3, each.shape)) for each in corners]
    monkeypatch.setattr("crackfly.calibration.result.MOST_CENTRE_DOUBT", 0.001)
    with pytest.raises(CrackflyError, match=r"fix the focal length to 0\.\d%, but the principal point only"):
        calibrate_views(views, board, SIZE)


def test_the_true_field_of_view_ends_at_the_edges_of_the_image():
    centred = Camera(481, 361, 380, 380, 240, 180, CAMERA.distortion)
    width_mm, height_mm = centred.true_field_of_view_mm(0.3)
    edges = centred.project([(width_mm / 2, 0, 300), (0, height_mm / 2, 300)])
    assert edges.diagonal() == pytest.approx([480.5, 360.5], abs=0.01)
    assert width_mm > 1.04 * centred.field_of_view_mm(0.3)[0]
