"""One small set, saved as each tool and each public crack set saves it, must read as the same set."""

import base64
import json
from itertools import groupby

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools.mask import encode
from scipy.io import savemat

from crackfly.base.errors import CrackflyError
from crackfly.base.images import encode_image, write_image
from crackfly.training.data.datasets import read_dataset
from tests.support.labelled_images import box_of, voc, wall, write_set, write_text

SHAPE = (96, 128)
WALLS = {f"w{n}": wall(n, SHAPE, (12, 14 + 4 * n, 0.3, 70) if n < 3 else None, width=4) for n in range(4)}
CRACKED = {name: mask for name, (_, mask) in WALLS.items() if mask.any()}


def photographs(folder, pattern="{}.jpg"):
    for name, (grey, _) in WALLS.items():
        write_image(folder / pattern.format(name), grey)


def masks(folder, pattern, paint=lambda mask: mask * np.uint8(255)):
    for name, (_, mask) in WALLS.items():
        write_image(folder / pattern.format(name), paint(mask))


def outline(mask):
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return max(contours, key=len).reshape(-1, 2) + 0.5


def runs(pixels):
    return [0] * int(pixels[0]) + [len(list(run)) for _, run in groupby(pixels)]


def cropped(mask):
    x0, y0, x1, y1 = box_of(mask).astype(int).tolist()
    return x0, y0, mask[y0:y1, x0:x1]


def coco(folder, segmentation, size=SHAPE[::-1]):
    images = [{"id": name, "file_name": f"{name}.jpg", "width": size[0], "height": size[1]} for name in WALLS]
    marks = [
        {"image_id": name, "category_id": 1, "segmentation": segmentation(mask)}
        for name, mask in CRACKED.items()
    ]
    content = {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "crack"}]}
    write_text(folder / "result.json", json.dumps(content))
    write_text(
        folder / "texts.json", json.dumps(content | {"annotations": [{"image_id": "w0", "caption": "a"}]})
    )


def labelme(folder, shape):
    for name, mask in CRACKED.items():
        content = {"shapes": [{"label": "Crack"} | shape(mask)], "imageWidth": 128, "imageHeight": 96}
        write_text(folder / f"{name}.json", json.dumps(content))


def labelme_mask(mask):
    left, top, pixels = cropped(mask)
    picture = base64.b64encode(encode_image(pixels * np.uint8(255))).decode()
    return {"shape_type": "mask", "points": [[left, top], (box_of(mask)[2:] - 1).tolist()], "mask": picture}


def label_studio(folder, value):
    sizes = {"original_width": 128, "original_height": 96}
    tasks = [
        {
            "data": {"image": f"/data/upload/3/0a1b2c3d-{name}.jpg"},
            "annotations": [{"result": [sizes | {"value": value(mask)}] if mask.any() else []}],
        }
        for name, (_, mask) in WALLS.items()
    ]
    write_text(folder / "project-3.json", json.dumps(tasks))


def brush(mask):
    bits = f"{4 * mask.size:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for is_set, run in groupby(np.repeat(mask.ravel(), 4)):
        bits += f"111{len(list(run)) - 1:016b}{255 * int(is_set):08b}"
    return {"brushlabels": ["crack"], "rle": np.packbits(list(map(int, bits))).tolist()}


def turned_rectangle(mask):
    x0, y0, x1, y1 = box_of(mask)
    sides = {"x": x1 / 1.28, "y": y0 / 0.96, "width": (y1 - y0) / 1.28, "height": (x1 - x0) / 0.96}
    return sides | {"rotation": 90, "rectanglelabels": ["crack"]}


def cvat(folder, shape):
    images = "".join(
        f'<image name="{name}.jpg" width="128" height="96">{shape(mask) if mask.any() else ""}</image>'
        for name, (_, mask) in WALLS.items()
    )
    write_text(folder / "annotations.xml", f"<annotations><version>1.1</version>{images}</annotations>")


def cvat_mask(mask):
    left, top, pixels = cropped(mask)
    place = f'left="{left}" top="{top}" width="{pixels.shape[1]}" height="{pixels.shape[0]}"'
    return f'<mask label="crack" rle="{str(runs(pixels.ravel()))[1:-1]}" {place}/>'


def create_ml(folder):
    for name, mask in CRACKED.items():
        x0, y0, x1, y1 = box_of(mask)
        place = {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2, "width": x1 - x0, "height": y1 - y0}
        entry = {"image": f"{name}.jpg", "annotations": [{"label": "crack", "coordinates": place}]}
        write_text(folder / f"{name}.json", json.dumps([entry]))


def in_two_pieces(mask):
    """Its outlines, with a gap of one column."""
    left = np.arange(SHAPE[1]) < 40
    return [outline(mask & side).ravel().tolist() for side in (left, ~np.roll(left, 1) & ~left)]


def labelme_xml(folder):
    for name, mask in CRACKED.items():
        points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in outline(mask))
        things = f"<object><name>crack</name><polygon>{points}</polygon></object>"
        things += things.replace("crack</name>", "spall</name><deleted>1</deleted>")
        write_text(folder / f"{name}.xml", f"<annotation>{things}</annotation>")


def voc_and_yolo(folder):
    write_text(folder / "classes.txt", "crack")
    write_text(folder / "w0.xml", voc("crack", box_of(CRACKED["w0"]), SHAPE))
    for name in ("w1", "w2"):
        low, high = box_of(CRACKED[name]).reshape(2, 2) / SHAPE[::-1]
        write_text(folder / f"{name}.txt", " ".join(map(str, [0, *(low + high) / 2, *(high - low)])))


def polygon_in_percent(mask):
    return {"points": (outline(mask) / (1.28, 0.96)).tolist()}


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    write_text(path, json.dumps(content))


def coloured(mask):
    return mask[..., None] * np.array([83, 50, 250], np.uint8)


DRAWN = {
    "COCO runs": lambda to: coco(to, lambda mask: {"size": SHAPE, "counts": runs(mask.T.ravel())}),
    "COCO packed runs": lambda to: coco(
        to, lambda mask: {"size": SHAPE, "counts": encode(np.asfortranarray(mask))["counts"].decode()}
    ),
    "LabelMe polygons": lambda to: labelme(to, lambda mask: {"points": outline(mask).tolist()}),
    "LabelMe lines": lambda to: labelme(
        to, lambda mask: {"shape_type": "linestrip", "points": outline(mask).tolist()}
    ),
    "LabelMe masks": lambda to: labelme(to, labelme_mask),
    "Label Studio polygons": lambda to: label_studio(
        to, lambda mask: {"polygonlabels": ["crack"]} | polygon_in_percent(mask)
    ),
    "Label Studio polygons without a class": lambda to: label_studio(to, polygon_in_percent),
    "COCO polygons of one crack": lambda to: coco(to, in_two_pieces),
    "CVAT polygons for LabelMe": labelme_xml,
    "labelImg boxes in two formats": voc_and_yolo,
    "Label Studio brush": lambda to: label_studio(to, brush),
    "Label Studio turned boxes": lambda to: label_studio(to, turned_rectangle),
    "CVAT masks": lambda to: cvat(to, cvat_mask),
    "CVAT polygons": lambda to: cvat(
        to, lambda mask: f'<polygon label="crack" points="{";".join(f"{x},{y}" for x, y in outline(mask))}"/>'
    ),
    "labelImg Create ML boxes": create_ml,
    "labelImg boxes of size 0": lambda to: [
        write_text(to / f"{name}.xml", voc("crack", box_of(mask), (0, 0))) for name, mask in CRACKED.items()
    ],
}
MASKED = {
    "DeepCrack": ("test_img/{}.jpg", "test_lab/{}.png"),
    "CRACK500": ("traincrop/{}.jpg", "traincrop/{}.png"),
    "folders of any name": ("photos/{}.jpg", "truth/{}.bmp"),
    "any ending": ("{}.jpg", "{}_truth.png"),
    "LabelMe's folders": ("{}_json/img.png", "{}_json/label.png"),
    "compressed": ("rgb/{}.jpg", "BW/{}.jpg"),
    "black on white": ("images/{}.jpg", "masks/{}.png", lambda mask: ~mask * np.uint8(255)),
    "black on white, compressed": ("images/{}.jpg", "masks/{}.jpg", lambda mask: ~mask * np.uint8(255)),
    "a word for each kind": ("a/image_{}.jpg", "b/mask_{}.png"),
    "an ending for each kind": ("{}_img.jpg", "{}_lab.png"),
    "red on white, smoothed": (
        "images/{}.jpg",
        "masks/{}.png",
        lambda mask: 255 - cv2.GaussianBlur(mask[..., None] * np.uint8([255, 255, 0]), (3, 3), 0),
    ),
    "1 and 2": ("images/{}.jpg", "masks/{}.png", lambda mask: mask + np.uint8(1)),
    "in colour": ("JPEGImages/{}.jpg", "SegmentationClass/{}.png", coloured),
    "on a clear layer": (
        "images/{}.jpg",
        "masks/{}.png",
        lambda mask: mask[..., None] * np.uint8([0, 0, 0, 255]),
    ),
}


def assert_the_set(folder, least_overlap=0.9):
    dataset = read_dataset(folder)
    assert (dataset.classes, len(dataset.records)) == (("crack",), 4)
    assert "crack in 3; 1 sound" in dataset.describe()[0]
    for record, (_, mask) in zip(dataset.records, WALLS.values(), strict=True):
        example = dataset.load(record)
        assert example.boxes[:, :4].ravel() == pytest.approx(box_of(mask) if mask.any() else [], abs=3)
        if dataset.has_masks:
            assert ((example.mask > 0) & mask).sum() >= least_overlap * ((example.mask > 0) | mask).sum()
    return dataset


@pytest.mark.parametrize("tool", DRAWN)
def test_each_tools_labels_give_the_set(tmp_path, tool):
    photographs(tmp_path)
    DRAWN[tool](tmp_path)
    dataset = assert_the_set(tmp_path, 0.55 if "lines" in tool else 0.75 if "polygons" in tool else 1)
    assert dataset.has_masks == ("boxes" not in tool)


@pytest.mark.parametrize("layout", MASKED)
def test_a_mask_is_never_taken_for_a_photograph(tmp_path, layout):
    photographs(tmp_path, MASKED[layout][0])
    masks(tmp_path, *MASKED[layout][1:])
    photographs(tmp_path / "SegmentationClassVisualization")
    assert "previews" in assert_the_set(tmp_path).notes[-1]


def test_crackforests_matlab_masks_are_read(tmp_path):
    photographs(tmp_path / "image")
    (tmp_path / "groundTruth").mkdir()
    for name, (_, mask) in WALLS.items():
        savemat(
            tmp_path / "groundTruth" / f"{name}.mat", {"groundTruth": {"Segmentation": mask + np.uint8(1)}}
        )
    assert_the_set(tmp_path)


def test_masks_name_their_classes_by_colour_grey_or_unknown(tmp_path):
    photographs(tmp_path / "images")
    corner = np.zeros(SHAPE, bool)
    corner[-9:, -9:] = True
    write_text(
        tmp_path / "labelmap.txt", "# label:color_rgb\nbackground:0,0,0::\nspall:0,9,0::\ncrack:250,50,83::"
    )
    paints = {
        ("spall", "crack"): lambda mask: coloured(mask) + corner[..., None] * np.uint8([0, 9, 0]),
        ("grey 128", "crack"): lambda mask: mask * np.uint8(255) + corner * np.uint8(128),
        ("crack",): lambda mask: mask + corner * np.uint8(255),
    }
    for classes, paint in paints.items():
        if len(classes) == 1:
            (tmp_path / "labelmap.txt").unlink()
        masks(tmp_path, "masks/{}.png", paint)
        dataset = read_dataset(tmp_path)
        assert dataset.classes == classes
        np.testing.assert_array_equal(dataset.load(dataset.records[0]).mask == len(classes), CRACKED["w0"])


@pytest.mark.parametrize("drawn", ["as shown", "as stored"])
@pytest.mark.parametrize("tag", [6, 8])
def test_labels_that_give_a_turned_photograph_its_stored_size_land_on_the_cracks(tmp_path, drawn, tag):
    exif, turns = Image.Exif(), 1 if tag == 6 else -1
    exif[0x0112] = tag
    for name, (grey, _) in WALLS.items():
        Image.fromarray(np.rot90(grey, turns)).save(tmp_path / f"{name}.jpg", exif=exif)
    seen = (lambda mask: mask) if drawn == "as shown" else lambda mask: np.rot90(mask, turns).copy()
    coco(tmp_path, lambda mask: [outline(seen(mask)).ravel().tolist()], size=SHAPE)
    assert drawn in assert_the_set(tmp_path, 0.75).notes[0]
    photographs(tmp_path)
    with pytest.raises(CrackflyError, match="swaps the width and height"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {
            "data.yaml": "val: /home/lab/set/held.txt\nnames: [crack]",
            "held.txt": "./images/wall1.png\nimages/wall2.png",
        },
        {"ImageSets/Main/val.txt": "wall1\nwall2\nwall0", "ImageSets/Main/train.txt": "wall0"},
    ],
)
def test_lists_say_which_images_are_held_back(tmp_path, files):
    write_set(tmp_path, "YOLO", 4)
    for name, text in files.items():
        write_text(tmp_path / name, text)
    assert [record.part == "val" for record in read_dataset(tmp_path).records] == [False, True, True, False]


@pytest.mark.parametrize("layout", ["Pascal VOC", "masks", "class folders"])
def test_a_part_without_labels_is_not_a_part_of_sound_walls(tmp_path, layout):
    write_set(tmp_path / "train", layout, 4)
    photographs(tmp_path / "test" / "images")
    dataset = read_dataset(tmp_path)
    assert {record.part for record in dataset.records} == {"train"}
    assert "'test' has no labels at all" in dataset.notes[0]


def test_copies_beside_the_parts_are_not_trained_on(tmp_path):
    for home in ("", "test"):
        write_set(tmp_path / home, "masks", 4)
    assert [record.part for record in read_dataset(tmp_path).records] == ["test"] * 4


def test_masks_that_match_no_photograph_are_refused(tmp_path):
    photographs(tmp_path / "photos")
    masks(tmp_path, "truth/other{}.png")
    with pytest.raises(CrackflyError, match="seems to be a mask"):
        read_dataset(tmp_path)


def test_label_studio_finds_the_files_that_it_renamed_and_the_class_beside_a_shape(tmp_path):
    def as_exported(tasks):
        for task in tasks:
            task["data"]["image"] = task["data"]["image"].replace("-w", "-north_wall_w")
            for shape in (results := task["annotations"][0]["result"])[:]:
                for more in ({"labels": ["Crack"]}, {"choices": ["wide"]}):
                    results.append(shape | {"value": shape["value"] | more})

    photographs(tmp_path, "north wall ({}).jpg")
    label_studio(tmp_path, polygon_in_percent)
    edit_json(tmp_path / "project-3.json", as_exported)
    assert_the_set(tmp_path, 0.75)


def test_label_studios_short_export_gives_the_class_under_any_name(tmp_path):
    photographs(tmp_path)
    write_image(tmp_path / "runs/detect/train/train_batch0.jpg", WALLS["w0"][0])
    tasks = [
        {
            "image": f"/data/{name}.jpg",
            "annotation_id": 1,
            "state": "Crack" if name in CRACKED else "No crack",
        }
        for name in WALLS
    ]
    write_text(tmp_path / "project-3.json", json.dumps(tasks))
    assert "crack in 3; 1 sound" in read_dataset(tmp_path).describe()[0]
    write_text(tmp_path / "project-3.json", json.dumps([task | {"site": "north"} for task in tasks]))
    with pytest.raises(CrackflyError, match="site, state"):
        read_dataset(tmp_path)


def test_labelmes_ignored_areas_are_no_class(tmp_path):
    photographs(tmp_path)
    DRAWN["LabelMe polygons"](tmp_path)
    ignored = {"label": "__ignore__", "points": [[100, 70], [120, 70], [120, 90]]}
    edit_json(tmp_path / "w0.json", lambda content: content["shapes"].append(ignored))
    assert_the_set(tmp_path, 0.75)


@pytest.mark.parametrize(
    ("layout", "mark"),
    [
        ("LabelMe", {"shape_type": "point", "points": [[50, 40]]}),
        ("Label Studio", {"x": 40, "y": 40, "width": 0.5, "keypointlabels": ["crack"]}),
        ("CVAT", '<points label="crack" points="50,40"/>'),
        ("CVAT", '<tag label="Crack"/>'),
    ],
)
def test_an_image_that_is_marked_without_a_region_is_not_taken_as_sound(tmp_path, layout, mark):
    photographs(tmp_path)
    write, drawn = {
        "LabelMe": (labelme, {"points": [[9, 9], [50, 9], [50, 40]]}),
        "Label Studio": (label_studio, {"points": [[9, 9], [50, 9], [50, 40]]}),
        "CVAT": (cvat, '<polygon label="crack" points="9,9;50,9;50,40"/>'),
    }[layout]
    write(tmp_path, lambda mask: mark if mask is CRACKED["w0"] else drawn)
    summary, note, *_ = read_dataset(tmp_path).describe()
    assert "crack in 2; 1 sound" in summary and "Left out w0.jpg" in note


def test_a_label_whose_photograph_was_renamed_is_named(tmp_path):
    photographs(tmp_path)
    DRAWN["LabelMe polygons"](tmp_path)
    (tmp_path / "w0.jpg").rename(tmp_path / "stairs.jpg")
    assert "Left out w0.json: they match no image by name." in read_dataset(tmp_path).notes


@pytest.mark.parametrize("pattern", ["masks/KIND/{}.png", "masks/{}_KIND.png"])
def test_of_a_mask_for_each_class_that_of_cracks_is_read(tmp_path, pattern):
    photographs(tmp_path / "images")
    masks(tmp_path, pattern.replace("KIND", "crack"))
    masks(tmp_path, pattern.replace("KIND", "spall"), lambda mask: np.flip(mask) * np.uint8(255))
    assert "spall" in assert_the_set(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, crack\n2, spall"),
        ("labelmap.txt", "background:0,0,0::\ncrack:250,50,83::\nspall:0,9,0::"),
    ],
)
def test_numbered_masks_take_their_names_from_the_list_beside_them(tmp_path, file, text):
    photographs(tmp_path)
    masks(tmp_path, "{}_mask.png", lambda mask: mask * np.uint8(2))
    write_text(tmp_path / file, text)
    assert "crack in 0, spall in 3" in read_dataset(tmp_path).describe()[0]


def test_folders_that_number_the_classes_differently_are_refused(tmp_path):
    photographs(tmp_path, "{}_json/img.png")
    masks(tmp_path, "{}_json/label.png", lambda mask: mask.view(np.uint8))
    for name in WALLS:
        write_text(tmp_path / f"{name}_json/label_names.txt", "_background_\n" + "crack" * (name in CRACKED))
    assert_the_set(tmp_path)
    write_text(tmp_path / "w1_json/label_names.txt", "_background_\nspall")
    with pytest.raises(CrackflyError, match="number the classes differently"):
        read_dataset(tmp_path)


def test_one_inverted_mask_is_named(tmp_path):
    photographs(tmp_path / "images")
    masks(tmp_path, "masks/{}.png")
    assert not read_dataset(tmp_path).notes
    write_image(tmp_path / "masks/w1.png", ~CRACKED["w1"] * np.uint8(255))
    assert "w1.png is marked" in read_dataset(tmp_path).notes[0]
