"""Real photographs and a real video through `import` and `map`.

    python -m benchmarks.real_photographs DATA [--only oxford card slab parapet] [--keep DIR]

DATA holds oxford-wall/, gauges/ and videos/. The pixels below were read off those pictures.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from crackfly.api.photographs import import_photographs
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.actions import map_inspection
from crackfly.groundstation.mapping.geometry.views import apply_homography
from crackfly.groundstation.mapping.measuring.drawn import measure_drawn
from tests.support.photographs import views_of

CARD_RULER = (295, 190, 1228, 172, "80mm")
CARD_WIDTHS_MM = np.concatenate([[1.4, 1.3, 1.2, 1.1], np.arange(100, 5, -5) / 100])
CARD_ENDS_PX = (389, 654), (1161, 637)  # the middles of the widest line and the narrowest
CARD_HALF_LINE_PX = np.array([0.5, 18])
SLAB_RULER = (1000, 1440, 3332, 1440, "30cm")
PARAPET_RULER = (400, 60, 400, 570, "90cm")  # its true height is not known


def oxford(data: Path, folder: Path) -> None:
    files = [data / f"oxford-wall/img{number}.jpg" for number in range(1, 6)]
    views = views_of(import_photographs(files, folder, ruler=(100, 300, 900, 300, "4m")))
    grid = np.stack(np.meshgrid(np.arange(10.0, 1000, 20), np.arange(10.0, 700, 20)), axis=-1).reshape(-1, 2)
    for frame in range(1, len(views)):
        published = apply_homography(np.loadtxt(data / f"oxford-wall/H1to{frame + 1}p.txt"), grid)
        shared = ((published > 0) & (published < views.size_px(frame))).all(axis=1)
        errors_px = np.linalg.norm(views.to_pixels(frame, views.to_wall(0, grid)) - published, axis=1)[shared]
        print(f"View {frame + 1}: {errors_px.mean():.2f} px from the published homography")


def card(data: Path, folder: Path) -> None:
    """The card's lines are 4 mm long and ruled, so they are measured as cracks that a user draws."""
    views = views_of(import_photographs(data / "gauges/card.jpg", folder, ruler=CARD_RULER))
    map_inspection(folder)
    middles = np.linspace(*CARD_ENDS_PX, len(CARD_WIDTHS_MM))
    lines = [views.to_wall(0, [middle - CARD_HALF_LINE_PX, middle + CARD_HALF_LINE_PX]) for middle in middles]
    widths_mm = np.array([_width_mm(folder, line) for line in lines])
    print(", ".join(f"{true:.2f}: {ours:.2f}" for true, ours in zip(CARD_WIDTHS_MM, widths_mm, strict=True)))
    errors = np.abs(widths_mm / CARD_WIDTHS_MM - 1)
    print(
        f"Mean error {np.nanmean(errors):.1%}; of lines from 0.3 mm, "
        f"{np.nanmean(errors[CARD_WIDTHS_MM > 0.29]):.1%}"
    )


def _width_mm(folder: Path, line) -> float:
    try:
        return measure_drawn(folder, line.tolist()).width_mean_mm
    except CrackflyError:
        return float("nan")


def slab(data: Path, folder: Path) -> None:
    import_photographs(data / "gauges/slab-05.jpg", folder, ruler=SLAB_RULER)
    _print_map(folder)


def parapet(data: Path, folder: Path) -> None:
    import_photographs(data / "videos/parapet.mp4", folder, ruler=PARAPET_RULER)
    _print_map(folder)


def _print_map(folder: Path) -> None:
    register = map_inspection(folder).register
    frames, size = register.frames, "{:.0f} × {:.0f} mm".format(*register.wall_size_mm)
    print(
        f"{len(frames.used)} pictures used and {len(frames.skipped)} left out; {size}; "
        f"{register.coverage:.0%} seen"
    )
    for crack in register.cracks:
        print(f"  {crack.length_mm:.0f} × {crack.width_mean_mm:.2f} mm in {crack.box_mm} {crack.doubt}")


def main() -> None:
    parts = {part.__name__: part for part in (oxford, card, slab, parapet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--keep", type=Path, help="a folder for the inspections, to look at")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            print(f"## {name}", flush=True)
            parts[name](arguments.data, folder := Path(scratch, name))
            if arguments.keep:
                shutil.copytree(folder, arguments.keep / name, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
