"""The appendix from which a wall's figures can be defended."""

import textwrap
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera_file import read_camera
from crackfly.groundstation.inspection.folder import find_entry
from crackfly.groundstation.mapping.result.recipe import read_recipe
from crackfly.groundstation.mapping.result.register import Register, ReviewEntry
from crackfly.groundstation.mapping.result.wording import greatest_width
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.content.blocks import (
    Block,
    Bullets,
    Facts,
    FactTable,
    Heading,
    Illustration,
    Listing,
    Section,
    Words,
)
from crackfly.groundstation.reports.content.walls import ReportedWall
from crackfly.groundstation.reports.elevation import lines_set_aside
from crackfly.groundstation.reports.facts import limits, line_sizes, quality_facts

MOST_LINES, NAMES_SHOWN = 25, 12
_ORIGINS = {True: "as shipped", False: "the user's own"}


def record_section(wall: ReportedWall, backdrop: Backdrop, number: str) -> Section:
    register, folder = wall.register, wall.crack_map.inspection
    facts = [
        *_camera(folder, wall.visit.hand_held),
        *quality_facts(register),
        *_software(folder),
    ]
    blocks: list[Block] = [FactTable(facts)]
    lists = {
        "Limits that apply to this wall": limits(register),
        "Pictures left out, or placed less surely": _left_out(register),
        "Edits that could not be applied": register.unmatched_reviews,
        "Rejected in review": [
            f"No. {crack.id}: {phrases.length(crack.length_mm)} long, greatest width "
            f"{greatest_width(crack)}, "
            f"at {phrases.place(crack.widest_at_mm)}. {crack.note}"
            for crack in register.rejected_cracks
        ],
    }
    blocks += [
        block for heading, lines in lists.items() if lines for block in (Heading(heading), Bullets(lines))
    ]
    blocks += [Heading("Who changed what, and when"), _log(register.review_log)]
    if register.rejected_lines:
        blocks += [Heading("Lines set aside"), *_lines(backdrop)]
    if register.cracks:
        rows = [
            (
                str(crack.id),
                f"{crack.mm_per_px:.2f} mm",
                "Yes" if crack.below_resolution else "No",
                phrases.some(crack.frames, 3),
            )
            for crack in register.cracks
        ]
        shares = {"No.": 7, "Pixel": 12, "Narrower than that": 19, "Pictures, the best first": 62}
        blocks += [Heading("Where each crack was measured"), Listing(shares, rows)]
    return Section(f"record{number}", f"Appendix B{number}. Record of {wall.title}", blocks)


def _camera(inspection: Path, hand_held: bool) -> Facts:
    try:
        camera = read_camera(find_entry(inspection, "camera.yaml"))
    except CrackflyError:
        return [("Camera", "Its file is not with this map")]
    if camera.focal_sd_px is not None:
        calibration = f"Focal length known to {camera.focal_sd_px:.2f} px, one standard deviation"
    else:
        origin = "estimated" if hand_held else "typical"
        calibration = f"None on record: the camera's figures are {origin}, or come from elsewhere"
    return [
        (
            "Camera",
            f"{camera.width_px} × {camera.height_px} px; focal length {camera.fx_px:.1f} × "
            f"{camera.fy_px:.1f} px; centre {camera.cx_px:.1f}, {camera.cy_px:.1f}",
        ),
        ("Distortion (k1, k2, p1, p2, k3)", ", ".join(f"{value:z.4g}" for value in camera.distortion)),
        ("Calibration", calibration),
    ]


def _software(inspection: Path) -> Facts:
    folder = "Inspection folder", inspection.resolve().name
    if (recipe := read_recipe(inspection)) is None:
        return [folder, ("Software and models", "Not recorded with this map")]
    models = [
        (
            f"Model: {job}",
            f"{Path(model.path).name}, {_ORIGINS[model.is_shipped]}; SHA-256 {model.sha256[:16]}",
        )
        for job, model in recipe.models.items()
    ]
    return [
        folder,
        ("Software", f"crackfly {recipe.version}; mapped {phrases.moment(recipe.made_at)}"),
        *models,
    ]


def _log(entries: list[ReviewEntry]) -> Block:
    def when(entry: ReviewEntry) -> str:
        with suppress(ValueError):
            return phrases.moment(datetime.fromisoformat(entry.at))
        return entry.at or "Not recorded"

    rows = [
        (when(each), each.by or "Not recorded", textwrap.shorten(each.what, 300, placeholder=" …"))
        for each in entries
    ]
    return (
        Listing({"When": 18, "Who": 20, "What": 62}, rows)
        if rows
        else Words("Nothing was changed in review.")
    )


def _lines(backdrop: Backdrop) -> list[Block]:
    lines = dict(enumerate(backdrop.register.rejected_lines, 1))
    largest = sorted(
        lines, key=lambda number: -(lines[number].length_mm or 0) * (lines[number].width_mm or 0)
    )
    shown = sorted(largest[:MOST_LINES])
    rows = [
        (f"L{number}", lines[number].kind, *line_sizes(lines[number]), lines[number].reason)
        for number in shown
    ]
    rest = f" The {MOST_LINES} largest of {len(lines)} are numbered; cracks.json holds them all."
    return [
        Illustration(
            lines_set_aside(backdrop, shown), "Judged not to be cracks." + rest * (len(shown) < len(lines))
        ),
        Listing({"No.": 7, "Taken for": 13, "Length": 10, "Width": 10, "Why": 60}, rows),
    ]


def _left_out(register: Register) -> list[str]:
    by_reason = defaultdict(list)
    for frame in register.frames.skipped:
        by_reason[f"Left out ({frame.reason})"].append(frame.file)
    if register.frames.placed_by_pose:
        by_reason["Placed by position alone"] = register.frames.placed_by_pose
    return [f"{reason}: {phrases.some(files, NAMES_SHOWN)}" for reason, files in by_reason.items()]
