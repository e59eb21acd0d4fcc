from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.camera_file import camera_from_values, camera_values, read_camera, write_camera
from crackfly.flight_plans.plan import make_plan, read_plan, write_plan
from crackfly.flight_plans.wall import Wall

CAMERA = Camera(640, 480, 440.0, 437.5, 305.5, 244.0, (-0.35, 0.11, 0.001, -0.0005, 0.0))
PIXELS = np.stack(np.meshgrid(np.linspace(0, 639, 9), np.linspace(0, 479, 7)), -1).reshape(-1, 2)


def test_projection_is_that_of_opencv():
    rays = CAMERA.rays(PIXELS)
    theirs = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), CAMERA.matrix, np.array(CAMERA.distortion))[0]
    assert theirs.reshape(-1, 2) == pytest.approx(PIXELS, abs=1e-3)


@given(st.floats(-0.5, 0.3), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3))
def test_rays_invert_projection_even_where_the_polynomial_folds(k1, k2, k3):
    camera = replace(CAMERA, distortion=(k1, k2, 0.001, -0.001, k3))
    assert camera.project(camera.rays(PIXELS)) == pytest.approx(PIXELS, abs=0.01)
    assert camera.project([(5, 0, 1)])[0, 0] > camera.width_px


def test_frames_of_another_size_are_refused_and_never_scaled(tmp_path):
    write_camera(tmp_path / "camera.yaml", replace(AI_DECK_CAMERA, height_px=324))
    with pytest.raises(CrackflyError, match="324 × 324 pixels, but the frames have 324 × 244"):
        read_camera(tmp_path / "camera.yaml", (324, 244))


def test_our_file_reads_back(tmp_path):
    camera = replace(CAMERA, mount_position_m=(0.02, 0.0, -0.01), mount_tilt_deg=-5.0)
    camera = replace(camera, response="srgb", focal_sd_px=0.7)
    write_camera(tmp_path / "camera.yaml", camera)
    assert read_camera(tmp_path / "camera.yaml") == camera


def test_the_response_and_a_calibrations_sigma_reach_the_plan(tmp_path):
    write_camera(
        tmp_path / "camera.yaml", CAMERA, {"response": "sRGB", "calibration": {"sigma": {"fx": 0.4}}}
    )
    wall = Wall(lower_left=(1, 0.5, 0.5), lower_right=(1, -0.5, 0.5), height=0.5)
    write_plan(tmp_path / "plan.yaml", make_plan(wall, read_camera(tmp_path / "camera.yaml")))
    assert read_plan(tmp_path / "plan.yaml").camera == replace(CAMERA, response="srgb", focal_sd_px=0.4)


@pytest.mark.parametrize("name", ["camera.yml", "camera.json", "camera.xml", "old.yml"])
def test_a_file_saved_by_opencv_is_read(tmp_path, name):
    storage = cv2.FileStorage(str(path := tmp_path / name), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", CAMERA.matrix)
    storage.write("distortion_coefficients", np.array(CAMERA.distortion)[:, None])
    storage.release()
    if name == "old.yml":
        path.write_text("%YAML:1.0\n" + path.read_text().split("\n", 1)[1])
    assert read_camera(path) == CAMERA


def test_a_kalibr_chain_of_one_pinhole_camera_is_read(tmp_path):
    camera = {
        "camera_model": "pinhole",
        "intrinsics": [440, 437.5, 305.5, 244],
        "distortion_model": "radtan",
        "distortion_coeffs": list(CAMERA.distortion[:4]),
        "resolution": [640, 480],
    }
    assert camera_from_values({"cam0": camera}, "camchain.yaml") == CAMERA
    refusals = {
        "2 cameras": {"cam0": camera, "cam1": camera},
        "fisheye": {"cam0": camera | {"distortion_model": "equidistant"}},
        "not of a pinhole": {
            "cam0": camera | {"camera_model": "omni", "intrinsics": [1, 440, 437, 305, 244]}
        },
    }
    for cause, chain in refusals.items():
        with pytest.raises(CrackflyError, match=cause):
            camera_from_values(chain, "camchain.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "image_width: 640\nimage_height: 480\ncamera_model: plumb_bob\ncamera_matrix: MATRIX",
        "image_size: !!python/tuple [640, 480]\nintrinsic: MATRIX",
        "imageSize: !!opencv-matrix {rows: 2, cols: 1, data: [640, 480]}\nintrinsics: {data: MATRIX}",
    ],
)
def test_files_from_ros_and_from_scripts_are_read(tmp_path, text):
    text = text.replace("MATRIX", str(CAMERA.matrix.tolist())) + f"\ndist: {list(CAMERA.distortion)}"
    (tmp_path / "camera.yaml").write_text(text)
    assert read_camera(tmp_path / "camera.yaml") == CAMERA


def unnamed(focal_px, coefficients, size=(640, 480), skew=0):
    matrix = [focal_px, skew, size[0] / 2, 0, focal_px, size[1] / 2, 0, 0, 1]
    return {"width": size[0], "height": size[1], "K": matrix, "D": coefficients}


@pytest.mark.parametrize(
    "values",
    [
        unnamed(440, [-0.03, 0.05, -0.07, 0.03]),
        unnamed(300, [-0.02, 0.005, -0.003, 0.0005]),
        unnamed(300, [-0.02, 0.005, -0.003, 0.0005]) | {"distortion_model": "", "camera_model": "pinhole"},
        unnamed(190, [0.003, 0.0007, -0.002, 0.0002], (512, 512)),
        unnamed(870, [0.05, 0.01, 0, 0], (1920, 1080)),
        unnamed(400, [-1 / 6, 1 / 120, -0.0002, 0]),  # orthographic
        unnamed(220, [0, 0, 0, 0]),  # equidistant
        unnamed(183, [0.25, 0.06, 0.01, 0.005], (324, 244)),  # the deck's lens in the fisheye's model
        unnamed(600, [0.03, -0.04, 0.01, 0.002], skew=0.3),
    ],
)
def test_four_coefficients_that_may_be_a_fisheyes_are_read_only_once_named(values):
    with pytest.raises(CrackflyError, match=r"could be a fisheye's.*add 'distortion_model: plumb_bob'"):
        camera_from_values(values, "camera.yaml")
    for name in ({"distortion_model": "plumb_bob"}, {"camera_model": "plumb_bob"}, {"fisheye_model": 0}):
        bare = {key: value for key, value in values.items() if key != "distortion_model"}
        assert camera_from_values(bare | name, "camera.yaml").distortion == (*values["D"], 0)


@pytest.mark.parametrize(
    "values",
    [
        unnamed(440, [-0.35, 0.11, 0.001, -0.0005]),
        unnamed(410, [-0.11, 0.03, 0.001, -0.0005]),
        unnamed(600, [0.02, -0.01, 0.004, 0.002]),
        unnamed(3000, [0.12, -0.25, 0.001, 0], (4032, 3024)),
        unnamed(183, [-0.07, -0.03, -0.0035, -0.0002], (324, 244)),
        unnamed(400, [0, 0, 0, 0]) | {"fisheye": False, "xi": 0},
        unnamed(400, [-0.3, 0.1, 0, 0]) | {"lens": "slight fisheye", "distortion_model": "plumb_bob"},
    ],
)
def test_an_ordinary_lenss_four_coefficients_are_read(values):
    assert camera_from_values(values, "camera.yaml").distortion == (*values["D"], 0)


@pytest.mark.parametrize(
    "sign", [{"model": "OPENCV_FISHEYE"}, {"isFisheye": True}, {"model_type": "KANNALA_BRANDT"}, {"xi": 1.1}]
)
def test_another_model_is_refused_under_whichever_key_names_it(sign):
    with pytest.raises(CrackflyError, match="not fisheye, omnidirectional"):
        camera_from_values(unnamed(440, [-0.35, 0.11, 0.001, -0.0005]) | sign, "camera.yaml")


def test_plain_lists_are_read_once_the_size_is_given(tmp_path):
    values = {"camera_matrix": CAMERA.matrix.tolist(), "dist_coeff": [list(CAMERA.distortion[:4])]}
    (path := tmp_path / "camera.yaml").write_text(yaml.safe_dump(values))
    with pytest.raises(CrackflyError, match="--image-size"):
        read_camera(path)
    with pytest.raises(CrackflyError, match="outside an image of 324 × 244"):
        read_camera(path, (324, 244))
    assert read_camera(path, (640, 480)) == CAMERA


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"camera_matrix": CAMERA.matrix.T.tolist()}, "nine numbers"),
        ({"camera_matrix": [0.66, 0, 305, 0, 0.66, 244, 0, 0, 1]}, "in pixels"),
        ({"distortion_model": "equidistant"}, "fisheye"),
        ({"distortion_coefficients": [0.1] * 8}, "rational"),
        ({"mount_postion": [0, 0, 0]}, "did you mean 'mount_position'"),
        ({"mount_position": [22, 0, -10]}, "mount_position"),
        ({"K": CAMERA.matrix.tolist()}, "given twice"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(change, message):
    with pytest.raises(CrackflyError, match=message):
        camera_from_values(camera_values(CAMERA) | change, "camera.yaml")


anything = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.sampled_from(["data", "rows", 1]), inner),
    max_leaves=10,
)


@settings(max_examples=150)
@given(
    st.sampled_from(list(camera_values(CAMERA))),
    anything | st.lists(st.floats(-1e4, 1e4), min_size=5, max_size=5),
)
def test_any_value_gives_a_working_camera_or_a_message(key, value):
    try:
        camera = camera_from_values(camera_values(CAMERA) | {key: value}, "camera.yaml")
    except CrackflyError:
        return
    assert np.isfinite(camera.rays(PIXELS)).all()
