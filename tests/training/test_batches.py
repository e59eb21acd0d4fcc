import cv2
import numpy as np
import pytest
import torch

from crackfly.onboard.inference.levels import network_input
from crackfly.training.data.camera import deck_levels, photograph
from crackfly.training.data.example import Example, Shape
from crackfly.training.data.pool import Pool
from crackfly.training.data.stacking import stack_examples
from crackfly.training.data.views import RandomViews, draw_views, mosaic
from crackfly.training.scenes.compose import generate_scene
from crackfly.training.scenes.library import Library
from tests.support.labelled_images import box_of, wall


def cracked(seed, side=160):
    grey, mask = wall(seed, (side, side), (20, 40, 0.6, side * 0.8), width=4)
    mask = mask.view(np.uint8)
    (contour,), _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return Example(grey, mask, [Shape.from_polygon(0, contour[:, 0] + 0.5)])


def pool_of(example):
    return Pool.from_arrays(stack_examples([example], 2), torch.device("cpu"))


@pytest.mark.parametrize("four", [False, True])
def test_boxes_and_masks_follow_the_picture(four):
    torch.manual_seed(0)
    views = RandomViews((0.6, 1.0), (0, 1), turn_rad=0.8, overhang=0, barrel=0.3)
    batch = draw_views(pool_of(cracked(0)), 120, (120, 90), views)
    batch = mosaic(batch) if four else batch
    assert batch.grey[batch.masks == 1].mean() < 70 and batch.grey[batch.masks == 0].mean() > 120
    errors_px = []
    for mask, boxes, labels in zip(
        batch.masks.numpy(), batch.boxes.numpy(), batch.box_labels.numpy(), strict=True
    ):
        if len(found := boxes[labels >= 0]):
            hull = [*found[:, :2].min(axis=0), *found[:, 2:].max(axis=0)]
            errors_px.append(np.abs(hull - box_of(mask[0] == 1)).max())
    # A crack that grazes the border makes the end of its box a matter of rounding.
    assert len(errors_px) > 25 and np.quantile(errors_px, 0.85) < 4


def test_a_small_whole_object_is_kept_and_a_cut_sliver_is_in_doubt():
    grey = wall(0, (100, 100))[0]
    for corner, kept in ((45, True), (-8, False)):
        shape = Shape.from_polygon(0, np.array([[0, 0], [9, 0], [9, 9], [0, 9]]) + corner)
        batch = draw_views(
            pool_of(Example(grey, shapes=[shape])), 8, (100, 100), RandomViews((1.0, 1.0), overhang=0)
        )
        assert (batch.labels == 0).tolist() == [kept] * 8
        assert batch.sure.all() == kept


def test_training_sees_the_levels_that_the_deck_computes():
    torch.manual_seed(0)
    frames = photograph(torch.from_numpy(cracked(1).grey).float().repeat(8, 1, 1, 1), himax_share=0.5)
    for frame, levels in zip(frames, deck_levels(frames), strict=True):
        assert np.array_equal(levels.numpy(), network_input(frame[0].byte().numpy(), (160, 160))[0])


def test_scenes_are_seeded_and_their_masks_mark_dark_lines():
    sound = Example(wall(0, (256, 256))[0], np.zeros((256, 256), np.uint8))
    street = Example(wall(4, (416, 416))[0], np.zeros((416, 416), np.uint8))
    wide, fine, weathered = cracked(2, 227), cracked(3, 256), cracked(5, 416)
    library = Library([cracked(1, 416)], [sound], [sound], [wide], [fine], [weathered], [street])
    scenes = [generate_scene(seed, library) for seed in range(60)]
    assert np.array_equal(scenes[7].grey, generate_scene(7, library).grey)
    darker = [scene.grey[scene.mask == 1].mean() < scene.grey.mean() for scene in scenes if scene.shapes]
    assert 20 < len(darker) < 50 and np.mean(darker) > 0.85
