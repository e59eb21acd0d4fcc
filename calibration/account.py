"""A calibration saved, and told in words."""

from collections.abc import Sequence
from pathlib import Path

from crackfly.base.chart_files import write_picture_beside
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.calibration.picture import draw_calibration
from crackfly.calibration.result import DISTANCES_M, Calibration


def check_request(path: Path, distances_m: Sequence[float]) -> None:
    """Call this before the work starts, so that a user does not wave a board in vain."""
    refuse_to_overwrite(path)
    if path.suffix.lower() == ".png":
        raise CrackflyError("A camera file is YAML, and its picture goes beside it. End its name in .yaml.")
    if not all(0.01 <= distance_m <= 100 for distance_m in distances_m):
        raise CrackflyError("A distance for the field of view must be between 1 cm and 100 m.")


def save_calibration(
    calibration: Calibration, path: Path, distances_m: Sequence[float] = DISTANCES_M
) -> Path:
    """Writes the camera file and, beside it, its picture, whose path is returned."""
    check_request(path, distances_m)
    calibration.write(path)
    return write_picture_beside(path, draw_calibration(calibration, distances_m))


def describe(calibration: Calibration, distances_m: Sequence[float] = DISTANCES_M) -> str:
    summary, fit = calibration.summary(distances_m), calibration.fit
    lines = [f"{'View':>4}  Error, px"]
    lines += [
        f"{number:>4}  {view['error_px']:>9.3f}  {view['file']}"
        for number, view in enumerate(summary["views"], 1)
    ]
    lines += ["", "Parameters, with one standard deviation"]
    for index, (name, each) in enumerate(summary["parameters"].items()):
        digits, unit = (2, " px") if index < 4 else (5, "")
        spread = f"± {each['sigma']:.{digits}f}{unit}" if each["sigma"] else "(not needed)"
        lines.append(f"{name:>4}  {each['value']:>9.{digits}f} {spread}")
    lines += ["", "Distance  Pinhole field    With distortion  mm a pixel"]
    for each in summary["fields_of_view"]:
        pinhole, true = (
            "{:.0f} x {:.0f} mm".format(*each[key]) for key in ("fov_mm", "fov_with_distortion_mm")
        )
        lines.append(f"{100 * each['distance_m']:>5g} cm  {pinhole:<16} {true:<16} {each['mm_per_px']:.2f}")
    lines += [
        "",
        f"The {summary['board']['kind']} is out of flat by {fit.bow:.1%} of its length, and is fitted so.",
        f"{summary['verdict'].capitalize()}: the focal length is known to {fit.focal_doubt:.2%}, and the "
        f"principal point to {fit.sigmas[2:4].max():.1f} px. "
        f"{len(fit.views)} views cover {summary['coverage']:.0%} of the image.",
    ]
    if calibration.wanted:
        lines.append(f"To improve it, add views with: {'; '.join(calibration.wanted)}.")
    return "\n".join(lines)
