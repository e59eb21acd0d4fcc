import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.labels.json_files import read_json
from crackfly.training.data.labels.xml_files import read_xml
from crackfly.training.data.labels.yolo import read_yolo
from crackfly.training.data.split import photograph_of, split
from tests.support.labelled_images import voc, wall, write_set, write_text


@pytest.mark.parametrize("layout", ["class folders", "YOLO", "Pascal VOC", "COCO", "masks"])
def test_every_layout_gives_the_same_labels(tmp_path, layout):
    boxes = write_set(tmp_path, layout, 4)
    write_text(tmp_path / "README.txt", "Photographs of the east wall")
    write_text(tmp_path / "__MACOSX/images/._wall0.png", "")
    dataset = read_dataset(tmp_path)
    assert (dataset.layout, dataset.classes, len(dataset.records)) == (layout, ("crack",), 4)
    for record in dataset.records:
        example, box = dataset.load(record), boxes.get(record.file.stem)
        assert example.main_label == (-1 if box is None else 0)
        if box is not None and dataset.has_boxes:
            assert example.boxes[0, :4] == pytest.approx(box, abs=3 if layout == "masks" else 0.01)


@pytest.mark.parametrize(
    "text",
    [
        "1 0.5 0.25 0.2 0.1",
        "\ufeff\r\n# checked\r\n1\t0.5\t0.25\t0.2\t0.1 \r\n\r\n",
        "1,0.5,0.25,0.2,0.1,",
        "1;0,5;0,25;0,2;0,1",
        "1.0 .5 2.5e-1 0.2 0.1",
    ],
)
def test_yolo_text_as_people_save_it(tmp_path, text):
    write_text(tmp_path / "a.txt", text)
    (region,) = read_yolo(tmp_path / "a.txt", ["crack", "spall"]).regions
    assert region.name == "spall" and region.corners.ravel() == pytest.approx([0.4, 0.2, 0.6, 0.3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 120 80 30 40", "shares of the image"),
        ("2 0.5 0.5 0.1 0.1", "list 2 classes"),
        ("crack 0.5 0.5 0.1 0.1", "only numbers"),
        ("0 0.5 0.5 0.1", "4 numbers"),
        ("0 nan 0.5 0.1 0.1", "outside the image"),
    ],
)
def test_bad_yolo_lines_are_named(tmp_path, text, message):
    write_text(tmp_path / "a.txt", f"\n{text}")
    with pytest.raises(CrackflyError, match=f"line 2.*{message}"):
        read_yolo(tmp_path / "a.txt", ["crack", "spall"])


SAMPLES = {
    read_xml: voc("crack", (1, 2, 30, 40), (50, 60)),
    lambda path: ("YOLO", [read_yolo(path, None)]): "0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.9 0.1 0.5 0.8\n",
    read_json: json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.png", "width": 60, "height": 50}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "segmentation": []}],
            "categories": [{"id": 1, "name": "crack"}],
        }
    ),
}
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([b"", b"0", b"-", b"e99", b'"', b" ", b"\xff", b"[]"])),
    max_size=3,
)


@pytest.mark.parametrize(("read", "sample"), SAMPLES.items(), ids=["voc", "yolo", "coco"])
@given(edits=EDITS)
def test_damaged_label_files_are_read_or_refused(tmp_path_factory, read, sample, edits):
    content, path = bytearray(sample.encode()), tmp_path_factory.getbasetemp() / "damaged"
    for share, replacement in edits:
        content[int(share * len(content)) : int(share * len(content)) + 1] = replacement
    path.write_bytes(content)
    try:
        _, found = read(path) or ("", [])
        assert edits or found
        assert all(np.isfinite(region.corners).all() for marks in found for region in marks.regions)
    except CrackflyError as error:
        assert edits and str(path) in str(error)


def test_named_classes_polygons_and_parts(tmp_path):
    write_text(tmp_path / "data.yaml", "names: {0: Spall, 1: crack}")
    for part, label in (("train", 0), ("Valid", 1)):
        write_image(tmp_path / part / "images/a.JPG", wall(0, (40, 80))[0])
        write_text(tmp_path / part / "labels/A.txt", f"{label} 0 0 0.5 0 0.5 1 0 1")
    dataset = read_dataset(tmp_path)
    by_part = {record.part: dataset.load(record) for record in dataset.records}
    assert dataset.has_masks and dataset.classes == ("Spall", "crack")
    assert (by_part["val"].mask[:, :39] == 2).all() and not by_part["val"].mask[:, 41:].any()
    assert by_part["train"].main_label == 0


def test_masks_name_classes_by_folder_or_by_palette_index(tmp_path):
    for name, value in (("Free", 0), ("Fray", 255), ("Break", 1)):
        write_image(tmp_path / "folders/images" / name / "a.png", wall(0, (8, 8))[0])
        write_image(tmp_path / "folders/masks" / name / "a.png", np.full((8, 8), value, np.uint8))
    dataset = read_dataset(tmp_path / "folders")
    assert dataset.classes == ("Break", "Fray")
    assert [dataset.load(record).mask.max() for record in dataset.records] == [1, 2, 0]

    write_image(tmp_path / "palette/a.jpg", wall(0, (3, 3))[0])
    write_text(tmp_path / "palette/classes.txt", "background\ncrack\nspall")
    mask = Image.fromarray(np.diag([0, 1, 2]).astype(np.uint8))
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    mask.save(tmp_path / "palette/a_mask.png")
    dataset = read_dataset(tmp_path / "palette")
    assert dataset.classes == ("crack", "spall")
    assert dataset.load(dataset.records[0]).mask.diagonal().tolist() == [0, 1, 2]


def test_labels_that_match_no_image_are_not_taken_for_sound_walls(tmp_path):
    write_set(tmp_path, "YOLO", 4)
    (tmp_path / "labels/wall2.txt").rename(tmp_path / "labels/wall 2.txt")
    with pytest.raises(CrackflyError, match=r"wall 2\.txt"):
        read_dataset(tmp_path)


def test_a_missing_or_misshapen_mask_is_named(tmp_path):
    write_set(tmp_path, "masks", 2)
    write_image(tmp_path / "masks/wall0.png", np.zeros((5, 6), np.uint8))
    dataset = read_dataset(tmp_path)
    with pytest.raises(CrackflyError, match="6 × 5, but its image is 128 × 96"):
        dataset.load(dataset.records[0])
    (tmp_path / "masks/wall1.png").unlink()
    with pytest.raises(CrackflyError, match=r"wall1\.png has no mask"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("stem", "photograph"),
    [
        ("7069-101", "7069"),
        ("IMG_0042", "img_0042"),
        ("IMG_0042_x256_y512", "img_0042"),
        ("wall3 (2)", "wall3"),
        ("pier_jpg.rf.9f3a", "pier"),
    ],
)
def test_tiles_and_copies_belong_to_their_photograph(stem, photograph):
    assert photograph_of(stem) == photograph


def test_a_split_is_seeded_balanced_and_leak_free(tmp_path):
    for photograph, tile in np.ndindex(30, 2):
        name = f"{'Cracked' if photograph % 3 else 'Sound'}/{photograph}-{tile}.png"
        write_image(tmp_path / name, np.array([[photograph, tile]], np.uint8))
    write_image(tmp_path / "Sound/renamed.png", np.array([[3, 0]], np.uint8))
    dataset = read_dataset(tmp_path)
    first, again, other = (
        {one.file.stem: one.part for one in split(dataset, seed).records} for seed in (1, 1, 2)
    )
    assert first == again != other
    for parts in (first, other):
        assert parts["renamed"] == parts["3-0"] and all(parts[f"{n}-0"] == parts[f"{n}-1"] for n in range(30))
        assert Counter(parts[f"{n}-0"] for n in range(30) if n % 3) == {"train": 12, "val": 4, "test": 4}
    with pytest.raises(CrackflyError, match="too few to split"):
        split(dataset, 1, group_by="^")
