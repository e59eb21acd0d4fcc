"""What the names of files and folders say about a data set."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote

from crackfly.base.errors import CrackflyError
from crackfly.base.images import SUFFIXES

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
IMAGE_WORDS = {"images", "image", "img", "imgs", "jpegimages", "rgb"}
MASK_WORDS = {"masks", "mask", "gt", "gts", "groundtruth", "segmentationclass", "segmentationobject"}
LABEL_WORDS = {"labels", "label", "annotations", "annotation", "xmls"}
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
    *("ud", "up", "uw"),  # SDNET2018's uncracked decks, pavements and walls
}
CRACKS = {"positive", "positives", "pos", "crack", "cracks", "cracked", "withcrack", "cd", "cp", "cw"}
_KIND_WORDS = IMAGE_WORDS | MASK_WORDS | LABEL_WORDS | {"lab", "bw"}
_FILLER_WORDS = _KIND_WORDS | {"data", "set", "dataset", "obj"}
_MASK_ENDING = re.compile(r"[-_ .](mask|gt|label)$")
_MASK_START = re.compile(r"^(mask|gt|label)[-_ ]")
_PLOTS = re.compile(r"(^|/)runs/(detect|segment|classify|obb|train|val)/")
_PREVIEW = re.compile(r"visuali[sz]ations?$|(^|[-_ ])(viz|previews?|overlays?)$")
_PART_FOLDER = re.compile(rf"({'|'.join(PARTS)})(crop|data|set|images|imgs?|masks|labels)?\d*")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds one to each file


def plain(name: str) -> str:
    """`Non-cracked`, `non_cracked` and `Non Cracked` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def class_key(name: str) -> str:
    """`Cracks` and `cracked` are the class `crack`."""
    return "crack" if plain(name) in CRACKS else plain(name)


def part_of(relative: PurePath) -> str | None:
    """Also reads COCO's `train2017`, and names such as `test_img` and `valcrop`."""
    return next(filter(None, map(part_named, filter(_is_plumbing, relative.parent.parts))), None)


def part_named(name: str) -> str | None:
    parts = {PARTS[match[1]] for word in _words(name) if (match := _PART_FOLDER.fullmatch(word))}
    return parts.pop() if len(parts) == 1 else None


def class_folder(relative: PurePath) -> str | None:
    """The nearest folder that names neither a part nor a kind of file."""
    names = (
        folder
        for folder in reversed(relative.parent.parts)
        if plain(folder).isdigit() or not _is_plumbing(folder)
    )
    return next(names, None)


def is_mask(relative: PurePath) -> bool:
    words = {_words(folder)[-1] for folder in relative.parent.parts}
    stem = relative.stem.casefold()
    return bool(words & (MASK_WORDS | LABEL_WORDS) or _MASK_ENDING.search(stem) or stem == "label")


def is_preview(relative: PurePath) -> bool:
    """Such as LabelMe's `AnnotationsVisualization/` and `label_viz.png`, or Ultralytics's plots."""
    names = (*relative.parent.parts, relative.stem)
    return bool(_PLOTS.search(relative.as_posix())) or any(_PREVIEW.search(one.casefold()) for one in names)


class Partners:
    """Finds the file that goes with another: at the same place in a parallel folder, or else by name."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self._root = root
        self._by_stem: dict[str, list[Path]] = {}
        self._by_place: dict[tuple[str, ...], list[Path]] = {}
        self._by_gist: dict[tuple[str, ...], list[Path]] = {}
        for file in files:
            place = _place(file.relative_to(root))
            self._by_stem.setdefault(_as_uploaded(place[-1]), []).append(file)
            self._by_gist.setdefault(_gist(file), []).append(file)
            self._by_place.setdefault(place, []).append(file)

    def beside(self, file: Path) -> Path | None:
        return self._only(file, self._by_place.get(_place(file.relative_to(self._root)), []))

    def of(self, file: Path) -> Path | None:
        stem = _place(file.relative_to(self._root))[-1]
        return self.beside(file) or self._only(file, self._by_stem.get(_as_uploaded(stem), []))

    def loosely(self, file: Path) -> Path | None:
        """For `mask_12.png` and `image_12.jpg`."""
        return self._only(file, self._by_gist.get(gist, [])) if (gist := _gist(file)) else None

    def named(self, name: str, listing: Path) -> Path | None:
        """The file that `listing` means by a path or an address, which may be another machine's."""
        given = PureWindowsPath(unquote(name.rpartition("?d=")[2].partition("?")[0]))
        steps = [step for step in given.parts if step not in (given.anchor, "..")]
        if not steps:
            return None
        if given.suffix.lower() not in SUFFIXES:
            steps[-1] += ".png"
        return self.of(listing.parent.joinpath(*steps))

    def _only(self, file: Path, candidates: list[Path]) -> Path | None:
        if len(candidates) > 1:
            likeness = {
                each: _likeness(file.relative_to(self._root), each.relative_to(self._root))
                for each in candidates
            }
            candidates = [each for each in candidates if likeness[each] == max(likeness.values())]
        if len(candidates) > 1:
            raise CrackflyError(f"{file} could belong to {candidates[0]} or {candidates[1]}. Rename one.")
        return candidates[0] if candidates else None


def says_cracks(relative: PurePath) -> bool:
    """Such as `masks/crack/12.png` and `12_crack.png`."""
    return any(_words(name)[-1] in CRACKS for name in (relative.parent.name or ".", relative.stem))


def _as_uploaded(stem: str) -> str:
    """Label Studio also turns a name's spaces into underscores, and drops its brackets and the like."""
    return re.sub(r"[^-\w.]", "", _UPLOAD_PREFIX.sub("", stem).replace(" ", "_"))


def _gist(file: PurePath) -> tuple[str, ...]:
    return tuple(word for word in _words(file.stem) if word not in _KIND_WORDS)


def _is_plumbing(folder: str) -> bool:
    """True of `train_img`, but not of `train station`."""
    return all(
        word in _FILLER_WORDS or word.isdigit() or _PART_FOLDER.fullmatch(word) for word in _words(folder)
    )


def _likeness(one: PurePath, other: PurePath) -> tuple[int, bool, bool]:
    shared = len(set(_place(one)) & set(_place(other)))
    return shared, part_of(one) == part_of(other), one.name.casefold() == other.name.casefold()


def _words(name: str) -> list[str]:
    whole = plain(name)
    return (
        [whole] if whole in _KIND_WORDS else [plain(word) for word in re.findall(r"[^\W_]+", name) or [name]]
    )


def _place(relative: PurePath) -> tuple[str, ...]:
    """Folders and stem, without the words that tell images from labels."""
    own = (
        "".join(word for word in _words(folder) if word not in _KIND_WORDS)
        for folder in relative.parent.parts
    )
    stem = _MASK_START.sub("", _MASK_ENDING.sub("", unicodedata.normalize("NFC", relative.stem).casefold()))
    return (
        *filter(None, own),
        "img" if stem == "label" else stem,
    )  # LabelMe saves `img.png` with `label.png`
