"""What the names of files and folders say about a data set."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath

from crackfly.base.errors import CrackflyError

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
IMAGE_FOLDERS = {"images", "image", "img", "imgs", "jpegimages"}
MASK_FOLDERS = {"masks", "mask", "gt", "groundtruth", "segmentationclass", "segmentationobject"}
LABEL_FOLDERS = {"labels", "label", "annotations", "annotation"}
BACKGROUNDS = {
    *(
        "negative",
        "negatives",
        "neg",
        "background",
        "none",
        "sound",
        "free",
        "ok",
        "good",
        "normal",
        "intact",
    ),
    *("nocrack", "nocracks", "noncrack", "noncracked", "notcracked", "uncracked", "withoutcrack", "nodefect"),
}
CRACKS = {"positive", "positives", "pos", "crack", "cracks", "cracked", "withcrack"}
_MASK_ENDING = re.compile(r"[-_ .](mask|gt|label)$")


def plain(name: str) -> str:
    """`Non-cracked`, `non_cracked` and `Non Cracked` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def part_of(relative: PurePath) -> str | None:
    """Also reads COCO's `train2017`."""
    names = (plain(folder).rstrip("0123456789") for folder in relative.parent.parts)
    return next((PARTS[name] for name in names if name in PARTS), None)


def class_folder(relative: PurePath) -> str | None:
    """The nearest folder that names neither a part nor a kind of file."""
    return next(
        (folder for folder in reversed(_own_folders(relative)) if not part_of(Path(folder, "_"))), None
    )


def is_mask(relative: PurePath) -> bool:
    folders = {plain(folder) for folder in relative.parent.parts}
    return bool(folders & (MASK_FOLDERS | LABEL_FOLDERS) or _MASK_ENDING.search(relative.stem.casefold()))


class Partners:
    """Finds the file that goes with another: at the same place in a parallel folder, or else by name."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self._root = root
        self._by_stem: dict[str, list[Path]] = {}
        self._by_place: dict[tuple[str, ...], list[Path]] = {}
        for file in files:
            place = _place(file.relative_to(root))
            self._by_stem.setdefault(place[-1], []).append(file)
            self._by_place.setdefault(place, []).append(file)

    def beside(self, file: Path) -> Path | None:
        return self._only(file, self._by_place.get(_place(file.relative_to(self._root)), []))

    def of(self, file: Path) -> Path | None:
        stem = _place(file.relative_to(self._root))[-1]
        return self.beside(file) or self._only(file, self._by_stem.get(stem, []))

    @staticmethod
    def _only(file: Path, candidates: list[Path]) -> Path | None:
        if len(candidates) > 1:
            raise CrackflyError(f"{file} could belong to {candidates[0]} or {candidates[1]}. Rename one.")
        return candidates[0] if candidates else None


def _own_folders(relative: PurePath) -> list[str]:
    kinds = IMAGE_FOLDERS | MASK_FOLDERS | LABEL_FOLDERS
    return [folder for folder in relative.parent.parts if plain(folder) not in kinds]


def _place(relative: PurePath) -> tuple[str, ...]:
    return (*map(plain, _own_folders(relative)), _MASK_ENDING.sub("", relative.stem.casefold()))
