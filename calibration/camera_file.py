"""`camera.yaml`. Written in the layout of ROS's `camera_info`; other tools' files are read too."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AliasPath, BeforeValidator, ConfigDict, Field, model_validator

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.yaml_files import Document, to_yaml, validate
from crackfly.calibration.camera import Camera, Response
from crackfly.calibration.camera_dialects import flat_numbers, in_our_layout, read_values
from crackfly.calibration.fisheye import may_be_fisheye

MAX_SIDE_PX = 16_384
_PLAIN_MODELS = ("plumbbob", "radtan", "radialtangential", "rationalpolynomial")


def _lower_case(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _bare(name: str) -> str:
    return re.sub(r"\W|_", "", name.lower())


_Numbers = Annotated[list[float], BeforeValidator(flat_numbers)]
_Offset = Annotated[float, Field(ge=-0.5, le=0.5)]


class _CameraInfo(Document):
    model_config = ConfigDict(extra="ignore")

    format: int = Field(default=1, ge=1, le=1)
    image_width: int | None = Field(default=None, ge=16, le=MAX_SIDE_PX)
    image_height: int | None = Field(default=None, ge=16, le=MAX_SIDE_PX)
    camera_matrix: _Numbers
    distortion_coefficients: _Numbers
    distortion_model: Annotated[str, AfterValidator(_bare)] = ""
    camera_model: str = "pinhole"  # Kalibr writes this
    fisheye_model: bool | None = None  # OpenCV's calibration sample writes this
    mount_position: tuple[_Offset, _Offset, _Offset] = (0.0, 0.0, 0.0)
    mount_tilt_deg: float = Field(default=0.0, ge=-45, le=45)
    response: Annotated[Response | None, BeforeValidator(_lower_case)] = None
    focal_sd_px: float | None = Field(default=None, ge=0, le=1e4)
    # Where a calibration keeps its σ of every parameter.
    fx_sigma_px: float | None = Field(
        default=None, ge=0, le=1e4, validation_alias=AliasPath("calibration", "sigma", "fx")
    )

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        matrix, distortion = self.camera_matrix, self.distortion_coefficients
        if len(matrix) != 9 or [matrix[3], *matrix[6:]] != [0, 0, 0, 1] or abs(matrix[1]) > 0.002 * matrix[0]:
            raise ValueError("camera_matrix must be the nine numbers fx, 0, cx, 0, fy, cy, 0, 0, 1")
        if not (10 < matrix[0] < 1e5 and 0.5 < matrix[4] / matrix[0] < 2):
            raise ValueError("the focal lengths in camera_matrix must be in pixels, and nearly equal")
        known = self.distortion_model in (*_PLAIN_MODELS, "none", "")
        if self.fisheye_model or self.camera_model.lower() != "pinhole" or not known or any(distortion[5:]):
            raise ValueError(
                "only the plumb_bob distortion model (k1, k2, p1, p2, k3) is supported, not fisheye, "
                "omnidirectional or rational ones. Make a new file with crackfly calibrate"
            )
        if len(distortion) in (1, 2, 3) or any(abs(number) > 1e4 for number in distortion):
            raise ValueError("distortion_coefficients must be k1, k2, p1, p2 and, if there is one, k3")
        return self

    @property
    def is_unnamed(self) -> bool:
        """Whether it has as many coefficients as a fisheye, and does not say that it is none."""
        named = self.distortion_model in _PLAIN_MODELS or self.fisheye_model is False
        return len(self.distortion_coefficients) == 4 and not named


def read_camera(path: Path, image_size_px: tuple[int, int] | None = None) -> Camera:
    """The image size (width, height) is needed for files that hold none."""
    return camera_from_values(read_values(path), path, image_size_px)


def write_camera(path: Path, camera: Camera, notes: dict[str, Any] | None = None) -> None:
    write_atomically(path, to_yaml(camera_values(camera) | (notes or {})))


def parse_image_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{2,5})\s*[xX×]\s*(\d{2,5})\s*", text)):
        raise CrackflyError(f"'{text}' is not an image size in pixels, such as 324x244.")
    return int(match[1]), int(match[2])


def camera_from_values(
    values: dict[str, Any], source: Path | str, image_size_px: tuple[int, int] | None = None
) -> Camera:
    if {"lower_left", "wall"} & values.keys():
        raise CrackflyError(f"{source} describes a wall or a plan, not a camera.")
    given = dict(zip(("image_width", "image_height"), image_size_px or (), strict=False))
    info = validate(_CameraInfo, given | in_our_layout(values, source), source)
    if info.image_width is None or info.image_height is None:
        raise CrackflyError(
            f"{source} does not say what image size it is for. Add image_width and image_height to it "
            "(324 and 244 for the stock AI deck), or give crackfly plan --image-size 324x244."
        )
    fx, skew, cx, _, fy, cy, *_ = info.camera_matrix
    if not (0 < cx < info.image_width and 0 < cy < info.image_height):
        raise CrackflyError(
            f"{source}: the principal point ({cx:.6g}, {cy:.6g}) lies outside an image of "
            f"{info.image_width} × {info.image_height}. Give the size that the camera was calibrated at."
        )
    distortion = (*info.distortion_coefficients, 0.0, 0.0, 0.0, 0.0, 0.0)[:5]
    camera = Camera(
        info.image_width,
        info.image_height,
        fx,
        fy,
        cx,
        cy,
        distortion,
        info.mount_position,
        info.mount_tilt_deg,
        info.response,
        info.fx_sigma_px if info.focal_sd_px is None else info.focal_sd_px,
    )
    # Of OpenCV's two calibrations, only the fisheye's fits a skew.
    if info.is_unnamed and (skew or may_be_fisheye(camera)):
        raise CrackflyError(
            f"{source} does not name its distortion model, and its four coefficients could be a fisheye's k1 "
            "to k4 as well as an ordinary lens's k1, k2, p1, p2. If they are the ordinary ones, as from "
            "cv2.calibrateCamera, add 'distortion_model: plumb_bob'. Those of cv2.fisheye are not supported."
        )
    if image_size_px:
        camera.require_frame_size(image_size_px[::-1])
    return camera


def camera_values(camera: Camera) -> dict[str, Any]:
    optional = {"response": camera.response, "focal_sd_px": camera.focal_sd_px}
    return {
        "format": 1,
        "image_width": camera.width_px,
        "image_height": camera.height_px,
        "camera_matrix": {"rows": 3, "cols": 3, "data": camera.matrix.ravel().tolist()},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": [float(k) for k in camera.distortion]},
        "mount_position": [float(offset) for offset in camera.mount_position_m],
        "mount_tilt_deg": float(camera.mount_tilt_deg),
    } | {key: value for key, value in optional.items() if value is not None}
