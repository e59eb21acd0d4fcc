"""Pictures of a map's findings: to be named by a model, or sorted into folders to teach one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.images import write_image
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.inspection.project import wall_of
from crackfly.groundstation.mapping.result.crack_map import CrackMap

if TYPE_CHECKING:
    from crackfly.groundstation.extensions.naming.namer import Namer

SIDES_PX = (96, 256)  # a long finding is shown in part, since shrinking it would lose its texture
SURE = 2 / 3  # a name must be twice as likely as all the others together

Paths = Sequence[Sequence[Sequence[float]]]


def picture_of(saved: CrackMap, paths: Paths) -> Grey:
    """A square of the mosaic, centred on the finding's line as far as the wall's edges allow."""
    points = saved.pixels(np.vstack([np.array(path) for path in paths]))
    low, high = points.min(axis=0), points.max(axis=0)
    middle = points[np.hypot(*(points - (low + high) / 2).T).argmin()]
    size = np.array(saved.mosaic.shape[::-1])
    side = min(int(np.clip(1.3 * (high - low).max(), *SIDES_PX)), *size)
    left, top = (middle - side / 2).clip(0, size - side).astype(int)
    return saved.mosaic[top : top + side, left : left + side]


def name_findings(saved: CrackMap, namer: "Namer", progress: Progress = no_progress) -> dict[int, str]:
    """A name for each crack's id. One that the model is unsure of keeps the kind that it has."""
    names = {}
    for done, crack in enumerate(saved.register.cracks):
        progress("Naming findings", done / len(saved.register.cracks))
        answer = namer(picture_of(saved, crack.paths))
        names[crack.id] = answer.name if answer.probability >= SURE else crack.kind
    return names


def export_examples(saved: CrackMap, folder: Path) -> int:
    """One picture of each finding, in a folder for its kind. Gives their number.

    The folder may hold other walls' examples already, so that a collection can grow.
    """
    register, wall = saved.register, saved.inspection.resolve().name
    if visited := wall_of(saved.inspection):  # a project's visits are named by their dates
        wall = f"{visited.name} {wall}"
    cracks = [(crack.kind, crack) for crack in register.cracks]
    cracks += [
        ("rejected" if crack.kind == "crack" else crack.kind, crack) for crack in register.rejected_cracks
    ]
    findings: list[tuple[str, str, Paths]] = [
        (kind, f"finding{crack.id}", crack.paths) for kind, crack in cracks
    ]
    findings += [("rejected", f"line{n}", line.paths) for n, line in enumerate(register.rejected_lines, 1)]
    if not findings:
        raise CrackflyError(f"The map of {saved.inspection} holds no findings to take examples from.")
    files = [folder / _folder_name(kind) / f"{wall} {name}.png" for kind, name, _ in findings]
    # An example that the user has since moved to another folder must not come back under its old kind.
    earlier = {file.name: file for file in folder.glob("*/*.png")}
    for file in files:
        refuse_to_overwrite(earlier.get(file.name, file))
    for file, (_, _, paths) in zip(files, findings, strict=True):
        write_image(file, picture_of(saved, paths))
    return len(files)


def _folder_name(kind: str) -> str:
    return re.sub(r"[^\w -]+", "-", kind).strip(" -")[:60] or "unnamed"
