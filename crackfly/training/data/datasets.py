"""Reads a folder of labelled images, in whichever common layout it has."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.images import list_images, walk_files
from crackfly.training.data.labels import folders, lists
from crackfly.training.data.labels.folders import Partners, class_folder, part_named, part_of, plain
from crackfly.training.data.labels.json_files import read_json
from crackfly.training.data.labels.marks import MAX_CLASSES
from crackfly.training.data.labels.masks import (
    INVERTED_SHARE,
    legend_of,
    read_mask_values,
    tone_words,
    tones_of,
)
from crackfly.training.data.labels.pictures import sort_pictures
from crackfly.training.data.labels.placing import FiledMarks, place
from crackfly.training.data.labels.xml_files import read_xml
from crackfly.training.data.labels.yolo import read_yolo
from crackfly.training.data.records import Dataset, LabelledFile

MAX_FILES = 500_000


def read_dataset(folder: Path, background: str | None = None, prefer_masks: bool = False) -> Dataset:
    """`background` names the class folder of sound images, if it has none of the usual names. Of a set
    with both boxes and masks, the boxes are read unless `prefer_masks`."""
    source = _Folder(folder, background)
    drawn = source.drawn()
    useful = drawn and any(record.names for record in drawn.records) and (drawn.has_masks or not prefer_masks)
    dataset = (None if useful else source.masked()) or drawn or source.sorted_by_class()
    if dataset is drawn and source.masks:
        source.notes.append(
            source.left_out(source.masks, f"the {dataset.layout} labels are read, not the masks")
        )
    if len(dataset.classes) > MAX_CLASSES:
        raise CrackflyError(f"{folder} has more than the limit of {MAX_CLASSES} classes.")
    return replace(dataset, classes=dataset.classes or ("crack",), notes=(*dataset.notes, *source.notes))


class _Folder:
    def __init__(self, root: Path, background: str | None) -> None:
        self.root, self.files, self.background = root, _list_files(root), background
        self.sound_names = {plain(background)} if background else folders.BACKGROUNDS
        pictures, left_out = list_images([root])
        self.images, self.masks, previews = sort_pictures(root, pictures)
        if not self.images:
            raise CrackflyError(f"{root} holds no photographs, only masks or previews.")
        self.image_for = Partners(root, self.images)
        self.masks += [file for file in self._ending(".mat") if folders.is_mask(file.relative_to(root))]
        self.parts = {image: part_of(image.relative_to(root)) for image in self.images}
        self.parts |= lists.listed_parts(self.files, self.images, self.image_for)
        self.notes = [self.left_out(previews, "they are previews")] if previews else []
        for reason in dict.fromkeys(left_out.values()):
            self.notes.append(self.left_out([file for file in left_out if left_out[file] == reason], reason))

    def drawn(self) -> Dataset | None:
        """From files of boxes, outlines or tags."""
        by_layout = self._marks_by_layout()
        if not by_layout:
            return None
        layout = max(
            by_layout, key=lambda name: sum(bool(each.marks.regions) for each in by_layout[name].values())
        )
        # Each tool's own images are kept, where a set was labelled with several.
        labelled = {
            image: filed for found in by_layout.values() for image, filed in found.items()
        } | by_layout[layout]
        regions, notes = place(labelled)
        if not any(regions.values()) and any(filed.marks.tags for filed in labelled.values()):
            tags = {image: next(iter(filed.marks.tags), None) for image, filed in labelled.items()}
            return self._labelled_part(self._of_classes(layout, tags), tags, sound_otherwise=False)
        spelling = _spellings(each.name for found in regions.values() for each in found)
        drawn = set(map(plain, spelling))
        vague = {
            image
            for image, filed in labelled.items()
            if not regions[image] and (filed.marks.has_points or drawn & set(map(plain, filed.marks.tags)))
        }
        if vague:
            notes.append(self.left_out(sorted(vague), "they are not sound, but have only points or a tag"))
        records = [
            LabelledFile(
                image,
                self.parts[image],
                regions=tuple(replace(each, name=spelling[each.name]) for each in regions.get(image, ())),
            )
            for image in self.images
            if image not in vague
        ]
        dataset = Dataset(
            self.root, layout, tuple(sorted(set(spelling.values()))), records, notes=tuple(notes)
        )
        one_for_each = len({filed.file for filed in labelled.values()}) == len(labelled)
        return self._labelled_part(dataset, labelled, sound_otherwise=one_for_each and layout != "COCO")

    def masked(self) -> Dataset | None:
        """Classes are the masks' values, or else the images' folders."""
        paired = self._one_mask_each()
        if not paired:
            if self.masks:
                raise CrackflyError(f"{self.masks[0]} seems to be a mask, but matches no image by name.")
            return None
        tones = {image: tones_of(read_mask_values(mask)) for image, mask in paired.items()}
        legend = legend_of(
            list(tones.values()), lists.mask_names(self.files), lists.class_colours(self.files)
        )
        numbers = {image: set(legend.apply(np.array(list(found))).tolist()) for image, found in tones.items()}
        own = {image: self._shared_folder(image, mask) or legend.names[0] for image, mask in paired.items()}
        by_folder = len(legend.names) == 1
        spelling = _spellings(
            [own[image] for image in paired if 1 in numbers[image]] if by_folder else legend.names
        )
        classes = tuple(sorted(set(spelling.values()))) if by_folder else legend.names
        records = []
        for image in self.images:
            name = spelling.get(own.get(image, "")) if by_folder else None
            names = (name,) if name else legend.names
            shown = tuple(each for number, each in enumerate(names, 1) if number in numbers.get(image, ()))
            regions = None if image in paired else ()
            records.append(LabelledFile(image, self.parts[image], name, regions, paired.get(image), shown))
        notes = [f"The masks' background is {tone_words(legend.background)}, not 0."] * bool(
            legend.background
        )
        if full := [
            paired[image] for image, found in tones.items() if legend.share_marked(found) > INVERTED_SHARE
        ]:
            notes.append(f"Nearly all of {self._some(full)} is marked. Check for inverted masks.")
        dataset = self._labelled_part(
            Dataset(self.root, "masks", classes, records, legend, tuple(notes)), paired, None
        )
        missing = [each.file for each in dataset.records if not (each.mask_file or self._is_sound(each.file))]
        if missing:
            raise CrackflyError(f"{missing[0]} has no mask. A sound image needs an empty one.")
        return dataset

    def sorted_by_class(self) -> Dataset:
        names = {image: class_folder(image.relative_to(self.root)) for image in self.images}
        labelled = [image for image, name in names.items() if name]
        dataset = self._of_classes("class folders", names)
        dataset = self._labelled_part(dataset, labelled, None) if labelled else dataset
        if stray := next((record.file for record in dataset.records if names[record.file] is None), None):
            raise CrackflyError(
                f"{stray} has no label. Sort the images into a folder for each class, or add masks, or "
                "labels from YOLO, Pascal VOC, COCO, LabelMe, Label Studio or CVAT."
            )
        found = {str(names[image]) for image in labelled}
        if self.background and not self.sound_names & set(map(plain, found)):
            raise CrackflyError(
                f"No class folder is called '{self.background}'. There are: {', '.join(sorted(found))}."
            )
        return dataset

    def _of_classes(self, layout: str, names: Mapping[Path, str | None]) -> Dataset:
        spelling = _spellings(
            sorted({name for name in names.values() if name and plain(name) not in self.sound_names})
        )
        records = [
            LabelledFile(image, self.parts[image], spelling.get(names.get(image) or ""))
            for image in self.images
        ]
        return Dataset(self.root, layout, tuple(sorted(set(spelling.values()))), records)

    def _marks_by_layout(self) -> dict[str, dict[Path, FiledMarks]]:
        found: dict[str, dict[Path, FiledMarks]] = {}
        alone: dict[Path, tuple[str, FiledMarks]] = {}
        foreign = []
        for file in self._ending(".json", ".xml"):
            read = read_json(file) if file.suffix.lower() == ".json" else read_xml(file)
            foreign += [] if read or not self.image_for.of(file) else [file]
            layout, all_marks = read or ("", [])
            for marks in all_marks:
                if marks.image is None:
                    alone[file] = layout, FiledMarks(file, marks)
                    continue
                if not (image := self.image_for.named(marks.image, file)):
                    raise CrackflyError(f"{file} lists {marks.image}, which is not in {self.root}.")
                if marks.regions or image not in found.setdefault(layout, {}):
                    found.setdefault(layout, {})[image] = FiledMarks(file, marks)
                if len(all_marks) > 1:
                    self.parts[image] = self.parts[image] or part_named(file.stem)
        for image, file in self._paired(list(alone)).items():
            found.setdefault(alone[file][0], {})[image] = alone[file][1]
        # labelImg saves in whichever format its button shows, so one set may hold several.
        covered = {image for marked in found.values() for image in marked}
        texts = self._ending(".txt")
        if found:
            texts = [file for file in texts if (own := self.image_for.beside(file)) and own not in covered]
        if paired := self._paired(texts):
            names = lists.class_names(self.files)
            found["YOLO"] = {
                image: FiledMarks(file, read_yolo(file, names)) for image, file in paired.items()
            }
        if foreign and not found and not self.masks:
            self.notes.append(
                self.left_out(foreign, "they are named after images, but hold no labels in a known layout")
            )
        return found

    def _one_mask_each(self) -> dict[Path, Path]:
        """A mask of classes wins over one of instances, and one of cracks over those of other things."""
        instances = {file for file in self.masks if "segmentationobject" in plain(str(file))}
        masks = [file for file in self.masks if file not in instances] or self.masks
        images = {file: image for file in masks if (image := self._image_of(file))}
        of_cracks = {
            file: images[file] for file in images if folders.says_cracks(file.relative_to(self.root))
        }
        contested = set(of_cracks.values()) & {images[file] for file in images.keys() - of_cracks.keys()}
        paired = self._paired(list(of_cracks) if contested else masks)
        if spare := sorted(images.keys() - set(paired.values())):
            example = next(iter(paired.values())).relative_to(self.root)
            self.notes.append(self.left_out(spare, f"one mask is read for each image, such as {example}"))
        return paired

    def _paired(self, files: list[Path]) -> dict[Path, Path]:
        """Each image's label file. One that lies beside its image wins over one that only shares its name."""
        pairs = [(self._image_of(file), file) for file in files]
        pairs += [(self.image_for.beside(file), file) for file in files]
        paired = {image: file for image, file in pairs if image}
        homes = {file.parent for file in paired.values()}
        orphans = [file for image, file in pairs[: len(files)] if not image and file.parent in homes]
        orphans = [
            file
            for file in orphans
            if file.name.lower() not in lists.NAME_LISTS and not part_named(file.stem)
        ]
        if orphans and len(paired) < len(self.images):  # its image would pass for a sound one
            apart = homes - {image.parent for image in self.images}
            if orphan := next((file for file in orphans if file.parent in apart), None):
                raise CrackflyError(f"{orphan} matches no image by name. Rename it, or move it away.")
            self.notes.append(self.left_out(orphans, "they match no image by name"))
        return paired

    def _image_of(self, file: Path) -> Path | None:
        """Also for `0012_truth.png`, and for `0012.jpg.json`."""
        if (image := self.image_for.of(file)) or (file.suffix.lower() == ".txt" and "." not in file.stem):
            return image
        shorter = file.with_stem(re.sub(r"(?<=.)[-_ .][^\W\d_]+$", "", file.stem))
        return self.image_for.of(shorter) or self.image_for.loosely(file)

    def _labelled_part(
        self, dataset: Dataset, labelled: Collection[Path], sound_otherwise: bool | None
    ) -> Dataset:
        """Leaves out a part that has no label at all, and copies of images that lie in a part. Other images
        without a label are sound, or left out, or with None kept for the caller to judge."""
        notes, labelled, dropped = list(dataset.notes), set(labelled), set[Path]()

        def drop(images: Iterable[Path], reason: str) -> None:
            if fresh := [image for image in images if image not in dropped]:
                dropped.update(fresh)
                notes.append(self.left_out(fresh, reason))

        bare = [image for image in self.images if image not in labelled]
        known = {self.parts[image] for image in self.images if image in labelled or self._is_sound(image)}
        empty = sorted({part for part in self.parts.values() if part} - known)
        for part in empty:
            drop(
                (image for image in bare if self.parts[image] == part),
                f"the part '{part}' has no labels at all",
            )
        in_parts = {(image.name, image.stat().st_size) for image in labelled if self.parts[image]}
        copies = (
            image
            for image in self.images
            if not self.parts[image] and (image.name, image.stat().st_size) in in_parts
        )
        drop(copies, "they are copies of images in a part")
        if sound_otherwise is False:
            drop(bare, "the labels do not list them")
        elif sound_otherwise and (count := len(set(bare) - dropped)):
            notes.append(
                f"{count} of the sound images have no label file, and are taken as sound for that reason."
            )
        records = [record for record in dataset.records if record.file not in dropped]
        return replace(dataset, records=records, notes=tuple(notes), unlabelled_parts=tuple(empty))

    def _shared_folder(self, image: Path, mask: Path) -> str | None:
        if mask.stem.lower() == "label":  # LabelMe gives each image a folder of its own
            return None
        ours, theirs = (class_folder(file.relative_to(self.root)) for file in (image, mask))
        return (
            ours
            if ours and (theirs is None or plain(theirs) == plain(ours)) and ours != self._only_folder
            else None
        )

    @property
    def _only_folder(self) -> str | None:
        """The name of a folder that holds every image says nothing of their class."""
        first, last = (self.images[end].relative_to(self.root).parent for end in (0, -1))
        return first.name if first == last and len(first.parts) == 1 else None

    def _is_sound(self, image: Path) -> bool:
        return plain(class_folder(image.relative_to(self.root)) or "") in self.sound_names

    def _ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def left_out(self, files: list[Path], reason: str) -> str:
        return f"Left out {self._some(files)}: {reason}."

    def _some(self, files: list[Path]) -> str:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        return f"{files[0].relative_to(self.root)}{more}"


def _list_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise CrackflyError(f"{folder} is not a folder. Name the folder that holds the images and labels.")
    files = []
    for file in walk_files(folder):
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts):
            files.append(file)
        if len(files) > MAX_FILES:
            raise CrackflyError(f"{folder} holds more than the limit of {MAX_FILES:,} files.")
    return sorted(file for file in files if file.is_file())


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """One spelling for each class. Classes that all mean cracks, or a lone unnamed one, are `crack`."""
    first: dict[str, str] = {}
    chosen = {name: first.setdefault(plain(name), name) for name in names}
    only_cracks = first.keys() <= folders.CRACKS or (len(first) == 1 and next(iter(first)).isdigit())
    return dict.fromkeys(chosen, "crack") if only_cracks else chosen
