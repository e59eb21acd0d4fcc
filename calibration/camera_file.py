"""`camera.yaml`, in the layout of ROS's `camera_info`."""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict, PositiveInt

from calibration.camera import Camera
from crackfly_base.files import write_atomically
from crackfly_base.yaml_files import Document, read_yaml, to_yaml, validate


class _Matrix(Document):
    rows: int
    cols: int
    data: list[float]


class _CameraInfo(Document):
    model_config = ConfigDict(extra="ignore")

    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix
    mount_position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    mount_tilt_deg: float = 0.0


def read_camera(path: Path) -> Camera:
    return camera_from_values(read_yaml(path), path)


def write_camera(path: Path, camera: Camera) -> None:
    write_atomically(path, to_yaml(camera_values(camera)))


def camera_from_values(values: dict[str, Any], source: Path | str) -> Camera:
    info = validate(_CameraInfo, values, source)
    fx, _, cx, _, fy, cy, *_ = info.camera_matrix.data
    distortion = tuple(info.distortion_coefficients.data)
    return Camera(
        info.image_width,
        info.image_height,
        fx,
        fy,
        cx,
        cy,
        distortion,
        info.mount_position,
        info.mount_tilt_deg,
    )


def camera_values(camera: Camera) -> dict[str, Any]:
    return {
        "format": 1,
        "image_width": camera.width_px,
        "image_height": camera.height_px,
        "camera_matrix": {"rows": 3, "cols": 3, "data": camera.matrix.ravel().tolist()},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": list(camera.distortion)},
        "mount_position": list(camera.mount_position_m),
        "mount_tilt_deg": camera.mount_tilt_deg,
    }
