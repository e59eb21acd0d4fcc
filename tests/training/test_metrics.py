import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from crackfly.training.evaluation.metrics import centreline_tally, confusion_matrix, mean_average_precision


def as_coco(by_image):
    annotations = [
        {
            "image_id": image,
            "category_id": int(row[-1]),
            "bbox": [*row[:2], *(row[2:4] - row[:2])],
            "area": 1,
            "iscrowd": 0,
            "score": row[4],
        }
        for image, rows in enumerate(by_image)
        for row in rows
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(by_image))],
        "categories": [{"id": label} for label in range(3)],
        "annotations": [one | {"id": number} for number, one in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


@given(st.integers(0, 2**32))
def test_average_precision_agrees_with_pycocotools(seed):
    rng, wanted, found = np.random.default_rng(seed), [], []
    for count in (3, *rng.integers(0, 6, 5)):
        corners = rng.uniform(0, 40, (count, 2))
        true = np.column_stack(
            [corners, corners + rng.uniform(20, 40, (count, 2)), rng.integers(0, 3, count)]
        )
        copies = np.repeat(true, rng.integers(0, 4, count), axis=0)
        scores = np.sort(rng.random(len(copies)).round(1))[::-1]
        wanted.append(true)
        found.append(
            np.column_stack([copies[:, :4] + rng.uniform(-8, 8, (len(copies), 4)), scores, copies[:, 4]])
        )
    reference = COCOeval(as_coco(wanted), as_coco(found), "bbox")
    for stage in (reference.evaluate, reference.accumulate, reference.summarize):
        stage()
    assert mean_average_precision(found, wanted) == pytest.approx(reference.stats[1])


def test_centrelines_ignore_width_and_forgive_four_pixels():
    wanted, near, far, wide = np.zeros((4, 40, 200), bool)
    wanted[20], near[24, :100], far[25], wide[17:24] = True, True, True, True
    assert centreline_tally(wide, wanted).f1 == 1
    assert centreline_tally(far, wanted).f1 == centreline_tally(np.zeros_like(far), wanted).f1 == 0
    tally = centreline_tally(near, wanted)
    assert (tally.precision, tally.recall) == (1, 0.5)


def test_confusion_has_a_row_for_each_truth():
    assert confusion_matrix(np.array([0, 0, 1]), np.array([0, 1, 1]), 2).tolist() == [[1, 1], [0, 1]]
