"""Camera files as OpenCV, Kalibr, ROS and people's own scripts save them, put into our layout."""

import difflib
import re
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.base.yaml_files import MAX_BYTES, parse_yaml

MAX_KEYS = 1000

# What other tools call each key, in lower case and without separators.
_OTHER_NAMES = {
    "image_width": ("imagewidth", "width"),
    "image_height": ("imageheight", "height"),
    "resolution": ("cameraresolution", "imagesize"),
    "camera_matrix": ("cameramatrix", "k", "mtx", "intrinsicmatrix", "intrinsic"),
    "distortion_coefficients": (
        *("distortioncoefficients", "distortioncoeffs", "distortion"),
        *("distcoeff", "distcoeffs", "distcoefs", "dist", "d"),
    ),
}
_OPTIONAL_KEYS = ("mount_position", "mount_tilt_deg", "distortion_model", "response", "focal_sd_px")
_OTHER_MODELS = re.compile(r"fish.?eye|equidistant|kannala|omnidir|^(equi|kb4)$", re.IGNORECASE)
_NOTHING = (None, 0, [0], "0", "0.", ["0."], "false")


def read_values(path: Path) -> dict[str, Any]:
    """From YAML, JSON or OpenCV's XML."""
    content = read_bytes(path, MAX_BYTES)
    if b"<opencv_storage" in content:
        try:
            return {entry.tag: _xml_value(entry) for entry in ElementTree.fromstring(content)}
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise CrackflyError(f"{path} is not valid XML: {error}.") from error
    # OpenCV opens its files with a line, and tags its matrices in a way, that no YAML library accepts.
    # PyYAML tags tuples, and ROS ends a message with the mark that starts another.
    foreign = rb"%YAML:1\.0|!!opencv-(nd-)?matrix|!!python/tuple|---\s*\Z"
    return parse_yaml(re.sub(foreign, b"", content), path)


def in_our_layout(values: dict[str, Any], source: Path | str) -> dict[str, Any]:
    values = _with_our_names(_only_camera(values, source), source)
    if str(values.get("camera_model")) in ("plumb_bob", "rational_polynomial"):  # some of ROS's calibrators
        values = {"distortion_model": values["camera_model"]} | values | {"camera_model": "pinhole"}
    if _names_another_model(values):
        values |= {"fisheye_model": True}
    match flat_numbers(values.get("resolution")):
        case [width, height] | {"width": width, "height": height}:
            values = {"image_width": width, "image_height": height} | values
    match flat_numbers(values.get("intrinsics")):
        case [fx, fy, cx, cy]:
            values = {"camera_matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1]} | values
        case list(matrix) if len(matrix) == 9:
            values = {"camera_matrix": matrix} | values
        case [_, _, _, _, _, *_] if "camera_matrix" not in values:
            raise CrackflyError(
                f"{source} is not of a pinhole camera, whose intrinsics are fx, fy, cx, cy. "
                "Make a new file with crackfly calibrate."
            )
    return values


def flat_numbers(given: Any) -> Any:
    """From `rows`, `cols` and `data`, from a list of rows, or from a flat list."""
    if isinstance(given, dict):
        given = next((value for key, value in given.items() if str(key).strip().lower() == "data"), given)
    if isinstance(given, list) and all(isinstance(row, list) for row in given):
        return [number for row in given for number in row]
    return given


def _names_another_model(values: dict[str, Any]) -> bool:
    """Scripts say so under keys of their own. The omnidirectional model is known by its parameter xi."""
    for key, value in values.items():
        if re.fullmatch(r"(is_?|use_?)?fish_?eye|xi", key) and flat_numbers(value) not in _NOTHING:
            return True
        # Beside a named model, such a word only describes the lens.
        may_name_it = "distortion_model" not in values and re.search(r"(model|type|lens|projection)$", key)
        if may_name_it and _OTHER_MODELS.search(str(value)):
            return True
    return False


def _xml_value(entry: ElementTree.Element) -> Any:
    words = [word.strip('"') for word in (entry.findtext("data") or entry.text or "").split()]
    return words[0] if len(words) == 1 else words


def _only_camera(values: dict[str, Any], source: Path | str) -> dict[str, Any]:
    """Kalibr saves a chain of cameras. Keys that a user added beside it are kept."""
    chain = [key for key in values if re.fullmatch(r"cam\d+", str(key).strip().lower())]
    if len(chain) > 1:
        raise CrackflyError(f"{source} holds {len(chain)} cameras. Keep only the one that took the frames.")
    return values | values[chain[0]] if chain and isinstance(values[chain[0]], dict) else values


def _with_our_names(values: dict[str, Any], source: Path | str) -> dict[str, Any]:
    """Other tools' extra keys are ignored, but not a slip in one of ours, which would silently do nothing."""
    if len(values) > MAX_KEYS:
        raise CrackflyError(f"{source} holds more than the limit of {MAX_KEYS:,} keys.")
    renamed = {}
    for key, value in values.items():
        plain = re.sub(r"\W", "_", str(key).strip().lower())
        name = next(
            (ours for ours, others in _OTHER_NAMES.items() if plain.replace("_", "") in others), plain
        )
        if (meant := _likely_meant(name)) != name:
            raise CrackflyError(f"{source}: unknown key '{key}'; did you mean '{meant}'?")
        if name in renamed:
            raise CrackflyError(f"{source}: '{name}' is given twice, in different spellings. Keep one.")
        renamed[name] = value
    return renamed


@lru_cache
def _likely_meant(name: str) -> str:
    return next(iter(difflib.get_close_matches(name, _OPTIONAL_KEYS, n=1, cutoff=0.8)), name)
