import json
from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.base.transforms import transform_points
from crackfly.calibration.board import Board, find_corners
from crackfly.calibration.camera import AI_DECK_CAMERA, AI_DECK_MOUNT_M, Camera
from crackfly.calibration.camera_file import read_camera
from crackfly.calibration.corners import refine_corners
from crackfly.calibration.from_images import calibrate_images
from crackfly.calibration.printable import chessboard_pdf
from crackfly.calibration.result import calibrate_views
from crackfly.calibration.session import Session
from crackfly.calibration.solve import fit_camera
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.chessboard import WavedChessboard, board_poses, chessboard_views

BOARD = Board()
CAMERA = Camera(324, 244, 184.2, 181.9, 154.0, 180.0, (-0.09, 0.02, -0.002, 0.001, 0.0))
TRUTH = [184.2, 181.9, 154.0, 180.0]
SIZE = (324, 244)


@pytest.fixture(scope="module")
def frames():
    return chessboard_views(CAMERA, BOARD, 20, seed=3)


def saved(folder, images):
    for number, image in enumerate(images):
        write_image(folder / f"{number}.png", image)
    return [folder]


def in_camera_frame(views, **options):
    poses = islice(board_poses(CAMERA, BOARD, seed=3, **options), views)
    return [transform_points(np.linalg.inv(pose), BOARD.corners_m) for pose in poses]


def as_views(corners_px):
    return [BOARD.view(str(number), corners) for number, corners in enumerate(corners_px)]


def test_the_command_finds_the_camera_and_names_what_it_skips(crackfly, frames, tmp_path):
    cv2.circle(glare := np.zeros(frames[0].shape, np.uint8), (160, 110), 28, 255, -1)
    images = [
        *frames[2:],
        np.pad(frames[1], ((0, 1), (0, 1)), "edge"),
        np.maximum(frames[0], glare),
        frames[2],
    ]
    (folder,) = saved(tmp_path / "my views", images)
    (folder / "torn.png").write_bytes((folder / "0.png").read_bytes()[:500])
    output = tmp_path / "camera.yaml"
    arguments = ["calibrate", folder, "--board", "9x6", "--square", "24mm", "-o", output]
    summary = json.loads(crackfly(*arguments, "--distance", "25cm", "--json").stdout)

    camera = read_camera(output)
    assert [camera.fx_px, camera.fy_px, camera.cx_px, camera.cy_px] == pytest.approx(TRUTH, abs=0.3)
    assert camera.mount_position_m == AI_DECK_MOUNT_M
    assert 0 < summary["parameters"]["fx"]["sigma"] < 0.2
    assert summary["fields_of_view"][0]["fov_mm"][0] == pytest.approx(324 * 250 / 184.2, rel=0.002)
    reasons = {each["file"].removeprefix(str(folder))[1:]: each["reason"] for each in summary["skipped"]}
    assert set(reasons) == {"18.png", "19.png", "20.png", "torn.png"}
    assert "325 × 245" in reasons["18.png"]
    assert "adds nothing" in reasons["20.png"]
    assert Image.open(tmp_path / "camera.png").width > 1000
    assert "never overwritten" in crackfly(*arguments, exits=1).stderr


def test_dark_noisy_frames_calibrate_within_a_pixel(tmp_path):
    dark = CameraEffects(white_level=40, read_noise=2, blur_px=0.8)
    fit = calibrate_images(saved(tmp_path, chessboard_views(CAMERA, BOARD, 20, 5, dark)), BOARD).fit
    assert len(fit.views) >= 17
    assert fit.values[:4] == pytest.approx(TRUTH, abs=1)


def test_small_squares_keep_the_distortion_right(tmp_path):
    barrel = Camera(320, 240, 267, 267, 171, 117, (-0.29, 0.11, 0, 0, 0))
    fit = calibrate_images(saved(tmp_path, chessboard_views(barrel, BOARD, 13)), BOARD).fit
    assert fit.camera.distortion[0] == pytest.approx(-0.29, abs=0.01)


def test_a_large_photograph_is_refined_at_its_own_size(frames):
    large = cv2.resize(frames[0], None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    corners = (find_corners(large, BOARD) + 0.5) / 8 - 0.5
    truth = CAMERA.project(in_camera_frame(1)[0])
    assert np.linalg.norm(corners[:, None] - truth, axis=2).min(axis=1).mean() < 0.08


def test_a_corner_left_on_an_edge_is_put_back(frames):
    truth = CAMERA.project(in_camera_frame(1)[0]).reshape(6, 9, 2)
    rough = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    rough[2, 3] = (truth[2, 3] + truth[2, 4]) / 2
    assert refine_corners(frames[0], rough) == pytest.approx(truth.reshape(-1, 2), abs=0.15)


@pytest.mark.parametrize("bend_m", [0, 0.001])
def test_the_stated_uncertainty_matches_the_scatter(bend_m):
    """A board that flexes between views adds errors that the residual hardly shows."""
    rng, views = np.random.default_rng(1), in_camera_frame(15)
    sag = np.linspace(-1, 1, 9)[np.arange(54) % 9, None] ** 2 * (0, 0, bend_m)
    fits = [
        fit_camera(
            as_views(
                CAMERA.project(each + rng.normal() * sag) + rng.normal(0, 0.1, (54, 2)) for each in views
            ),
            BOARD,
            SIZE,
        )
        for _ in range(40)
    ]
    ratios = np.std([fit.values[:5] for fit in fits], axis=0) / np.mean(
        [fit.sigmas[:5] for fit in fits], axis=0
    )
    assert ratios == pytest.approx(np.ones(5), abs=0.4)


@pytest.mark.parametrize("noise_px", [0.001, 0.05, 0.3])
def test_views_that_all_face_the_board_squarely_are_refused(noise_px):
    rng = np.random.default_rng(0)
    corners = [
        CAMERA.project(each) + rng.normal(0, noise_px, (54, 2))
        for each in in_camera_frame(20, most_tilt_deg=0)
    ]
    with pytest.raises(
        CrackflyError, match=r"cannot fix the focal length.*left edge.*right edge.*top.*bottom"
    ):
        calibrate_views(as_views(corners), BOARD, SIZE)


def test_one_view_many_times_is_refused(frames, tmp_path):
    with pytest.raises(CrackflyError, match="One view cannot fix the focal length"):
        calibrate_images(saved(tmp_path, [frames[0]] * 6), BOARD)


def test_squares_counted_for_corners_are_named(frames, tmp_path):
    with pytest.raises(CrackflyError, match="9x6 inner corners, not 10x7"):
        calibrate_images(saved(tmp_path, frames[:4]), Board(10, 7))


def test_no_board_in_any_image_is_named(tmp_path):
    noise = np.random.default_rng(0).integers(40, 60, (244, 324), np.uint8)
    with pytest.raises(CrackflyError, match="No 9x6 chessboard was found in any of the 3 images"):
        calibrate_images(saved(tmp_path, [noise, 0 * noise, noise[:1, :1]]), BOARD)


def test_a_fisheye_lens_is_named():
    rng, corners = np.random.default_rng(0), []
    for turn in rng.uniform(-1, 1, (12, 3)) * (0.7, 0.9, 0.3):
        held = (BOARD.corners_m - BOARD.corners_m.mean(axis=0)) @ cv2.Rodrigues(rng.normal(0, 0.2, 3))[0]
        x, y, z = ((held + np.array([0, 0, 0.12])) @ cv2.Rodrigues(turn)[0]).T
        scale = 100 * np.arctan2(np.hypot(x, y), z) / np.hypot(x, y)
        corners.append(np.column_stack([162 + scale * x, 122 + scale * y]))
    with pytest.raises(CrackflyError, match="fisheye"):
        calibrate_views(as_views(corners), BOARD, SIZE)


def test_a_session_keeps_only_still_new_views_and_says_what_it_wants():
    session, scene = Session(BOARD), WavedChessboard(AI_DECK_CAMERA)
    assert session.add(np.full((244, 324), 50, np.uint8)).hint == "Show the whole board."
    first, second, third = (session.add(scene(time_s)) for time_s in (0.1, 0.2, 0.3))
    assert (first.kept, second.kept, third.kept) == (False, True, False)
    assert "still" in first.hint
    assert "the board at the image's bottom left corner" in third.wanted
    assert 0.05 < third.covered.mean() < 0.5
    assert not third.done
    with pytest.raises(CrackflyError, match="Add views with"):
        session.finish()


@pytest.mark.parametrize(("paper", "size_mm"), [("a4", (297, 210)), ("Letter", (279.4, 215.9))])
def test_the_printed_board_is_at_true_scale(tmp_path, paper, size_mm):
    (tmp_path / "board.pdf").write_bytes(chessboard_pdf(BOARD, paper))
    page = PdfReader(tmp_path / "board.pdf").pages[0]
    squares_mm = []

    def note(operator, operands, matrix, _):
        if operator == b"re":
            squares_mm.append([float(each) * matrix[0] * 25.4 / 72 for each in operands])

    assert "--board 9x6 --square 24mm" in page.extract_text(visitor_operand_before=note)
    squares_mm = np.array(squares_mm)
    assert [page.mediabox.width * 25.4 / 72, page.mediabox.height * 25.4 / 72] == pytest.approx(
        size_mm, abs=0.01
    )
    assert squares_mm[:, 2:] == pytest.approx(np.full((35, 2), 24), abs=0.001)
    assert np.ptp(squares_mm[:, :2], axis=0) == pytest.approx([9 * 24, 6 * 24], abs=0.001)
    assert (squares_mm[:, :2] > 10).all()
    assert (squares_mm[:, :2] + 24 + 10 < size_mm).all()


def test_a_board_too_large_for_its_paper_is_refused(crackfly, tmp_path):
    result = crackfly("chessboard", "--square", "40mm", "-o", tmp_path / "board.pdf", exits=1)
    assert "at most 24.2mm" in result.stderr
