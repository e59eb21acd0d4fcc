"""Reads a folder of labelled images, in whichever common layout it has."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.images import SUFFIXES
from crackfly.training.data import folders
from crackfly.training.data.annotations import MAX_CLASSES, read_coco, read_lines, read_voc, read_yolo
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.folders import Partners, class_folder, part_of, plain
from crackfly.training.data.records import Dataset, LabelledFile, Region, read_mask_values

MAX_FILES = 500_000
_NAME_LISTS = ("classes.txt", "classes.names", "obj.names", "labels.txt", "_darknet.labels")


def read_dataset(folder: Path, background: str | None = None) -> Dataset:
    """`background` names the class folder of sound images, if it has none of the usual names."""
    files = _list_files(folder)
    pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
    masks = [file for file in pictures if folders.is_mask(file.relative_to(folder))]
    images = sorted(set(pictures) - set(masks))
    if not images:
        raise CrackflyError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))}).")
    source = _Folder(folder, files, images)
    dataset = (
        source.coco() or source.voc() or source.yolo() or source.masks(masks) or source.classes(background)
    )
    if not dataset.classes and dataset.has_boxes:
        return replace(dataset, classes=("crack",))
    if len(dataset.classes) > MAX_CLASSES:
        raise CrackflyError(f"{folder} has more than the limit of {MAX_CLASSES} classes.")
    return dataset


def _list_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise CrackflyError(f"{folder} is not a folder. Name the folder that holds the images and labels.")
    files = []
    for file in folder.rglob("*"):
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts):
            files.append(file)
        if len(files) > MAX_FILES:
            raise CrackflyError(f"{folder} holds more than the limit of {MAX_FILES:,} files.")
    return sorted(file for file in files if file.is_file())


class _Folder:
    def __init__(self, root: Path, files: list[Path], images: list[Path]) -> None:
        self.root, self.files, self.images = root, files, images
        self.image_for = Partners(root, images)

    def coco(self) -> Dataset | None:
        records: dict[Path, LabelledFile] = {}
        for file in self._ending(".json"):
            for name, regions in (read_coco(file) or {}).items():
                given = PureWindowsPath(name)
                folders_given = () if given.anchor else given.parent.parts
                image = self.image_for.of(file.parent.joinpath(*folders_given, given.name))
                if image is None:
                    raise CrackflyError(f"{file} lists {name}, which is not in {self.root}.")
                named_part = part_of(Path(*file.stem.split("_"), "_"))
                records[image] = LabelledFile(image, self._part(image) or named_part, regions=regions)
        return self._of_regions("COCO", list(records.values())) if records else None

    def voc(self) -> Dataset | None:
        labelled = {image: read_voc(file) for image, file in self._paired(self._ending(".xml")).items()}
        return self._of_regions("Pascal VOC", self._records(labelled)) if labelled else None

    def yolo(self) -> Dataset | None:
        paired = self._paired(self._ending(".txt"))
        if not paired:
            return None
        names = self._class_names()
        records = self._records({image: read_yolo(file, names) for image, file in paired.items()})
        return self._of_regions("YOLO", records)

    def masks(self, masks: list[Path]) -> Dataset | None:
        """Classes are the images' folders, or else small numbers in the masks."""
        paired = self._paired(masks)
        if not paired:
            return None
        missing = [image for image in self.images if image not in paired]
        if missing:
            raise CrackflyError(f"{missing[0]} has no mask. A sound image needs a black one.")
        values = {
            image: np.flatnonzero(np.bincount(read_mask_values(paired[image]).ravel())) for image in paired
        }
        numbers = {int(value) for found in values.values() for value in found} - {0, UNKNOWN}
        names = self._class_names()
        records = [LabelledFile(image, self._part(image), mask_file=paired[image]) for image in self.images]
        if len(numbers) > 1 and max(numbers) <= (len(names) if names else 30):
            names = [name for name in names or () if plain(name) not in folders.BACKGROUNDS]
            names += [str(number) for number in range(len(names) + 1, max(numbers) + 1)]
            return Dataset(self.root, "masks", tuple(names), records)
        folder_of = {image: class_folder(image.relative_to(self.root)) or "crack" for image in self.images}
        spelling = _spellings(folder_of[image] for image in self.images if values[image].any()) or {
            "": "crack"
        }
        classes = tuple(sorted(set(spelling.values())))
        records = [
            replace(record, name=spelling.get(folder_of[record.file], classes[0])) for record in records
        ]
        return Dataset(self.root, "masks", classes, records)

    def classes(self, background: str | None) -> Dataset:
        names = {image: class_folder(image.relative_to(self.root)) for image in self.images}
        stray = next((image for image, name in names.items() if name is None), None)
        if stray:
            raise CrackflyError(
                f"{stray} has no label. Sort the images into a folder for each class, "
                "or add YOLO, Pascal VOC or COCO labels, or masks."
            )
        found = {str(name) for name in names.values()}
        if background and plain(background) not in map(plain, found):
            raise CrackflyError(
                f"No class folder is called '{background}'. There are: {', '.join(sorted(found))}."
            )
        sound = {plain(background)} if background else folders.BACKGROUNDS
        spelling = _spellings(name for name in sorted(found) if plain(name) not in sound)
        records = [
            LabelledFile(image, self._part(image), spelling.get(str(name))) for image, name in names.items()
        ]
        return Dataset(
            self.root, "class folders", tuple(sorted(set(spelling.values()))) or ("crack",), records
        )

    def _ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def _part(self, image: Path) -> str | None:
        return part_of(image.relative_to(self.root))

    def _paired(self, files: list[Path]) -> dict[Path, Path]:
        """Each image's label file. One that lies beside its image wins over one that only shares its name."""
        pairs = [(self.image_for.of(file), file) for file in files]
        pairs += [(self.image_for.beside(file), file) for file in files]
        paired = {image: file for image, file in pairs if image}
        homes = {file.parent for file in paired.values()} - {image.parent for image in self.images}
        orphans = [file for image, file in pairs[: len(files)] if not image and file.parent in homes]
        orphans = [file for file in orphans if file.name.lower() not in _NAME_LISTS]
        if orphans and len(paired) < len(self.images):  # its image would pass for a sound one
            raise CrackflyError(f"{orphans[0]} matches no image by name. Rename it, or move it away.")
        return paired

    def _records(self, labelled: dict[Path, tuple[Region, ...]]) -> list[LabelledFile]:
        """As these formats have it, an image without a label file shows nothing."""
        return [
            LabelledFile(image, self._part(image), regions=labelled.get(image, ())) for image in self.images
        ]

    def _of_regions(self, layout: str, records: list[LabelledFile]) -> Dataset:
        spelling = _spellings(region.name for record in records for region in record.regions or ())
        renamed = [
            replace(
                record, regions=tuple(replace(one, name=spelling[one.name]) for one in record.regions or ())
            )
            for record in records
        ]
        return Dataset(self.root, layout, tuple(sorted(set(spelling.values()))), renamed)

    def _class_names(self) -> list[str] | None:
        for file in self.files:
            if file.name.lower() in _NAME_LISTS:
                return [line for _, line in read_lines(file)]
        return next(filter(None, map(_names_in_yaml, self._ending(".yaml", ".yml"))), None)


def _names_in_yaml(file: Path) -> list[str] | None:
    from crackfly.base.yaml_files import read_yaml  # slow to import, and seldom needed

    names = {str(key).casefold(): value for key, value in read_yaml(file).items()}.get("names")
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number)) for number in range(len(names))]
    if names is not None and (not isinstance(names, list) or None in names):
        raise CrackflyError(f"{file}: 'names' should list the classes, or number them from 0.")
    return [str(name) for name in names] if names else None


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """One spelling for each class. A lone class that is unnamed, or means cracks, is called `crack`."""
    first: dict[str, str] = {}
    chosen = {name: first.setdefault(plain(name), name) for name in names}
    lone = len(first) == 1 and first.keys() <= folders.CRACKS | {"0"}
    return dict.fromkeys(chosen, "crack") if lone else chosen
