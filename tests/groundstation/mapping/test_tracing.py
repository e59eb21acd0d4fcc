"""Thinning and tracing hold for any mask, however ragged."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.settings import TracingSettings
from crackfly.groundstation.mapping.tracing import crack_pixels
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers
from crackfly.groundstation.mapping.tracing.networks import trace_cracks
from crackfly.groundstation.mapping.tracing.thinning import skeleton_of


def blotches(seed, size_px, share, shape=(90, 120)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random(shape), (0, 0), size_px)
    return (noise >= np.quantile(noise, 1 - share)).astype(np.uint8)


def pieces_and_holes(mask):
    background = 1 - np.pad(mask, 1)
    return cv2.connectedComponents(mask)[0], cv2.connectedComponents(background, connectivity=4)[0]


@given(st.integers(0, 10_000), st.floats(1.5, 5), st.floats(0.02, 0.7))
def test_thinning_keeps_every_piece_and_hole_and_leaves_thin_lines(seed, size_px, share):
    mask, skeleton = blotches(seed, size_px, share), np.zeros((90, 120), np.uint8)
    x, y = skeleton_of(mask).T
    skeleton[y, x] = 1
    assert mask[y, x].all()
    assert pieces_and_holes(skeleton) == pieces_and_holes(mask)
    assert not cv2.erode(np.pad(skeleton, 1), np.ones((3, 3), np.uint8)).any()


@settings(max_examples=10)
@given(
    st.integers(0, 10_000),
    st.floats(1.5, 6),
    st.floats(0.02, 1),
    st.sampled_from([(90, 120), (3, 200), (40, 40)]),
)
def test_any_mask_gives_finite_centrelines_on_the_wall(seed, size_px, share, shape):
    mask, canvas = blotches(seed, size_px, share, shape), Canvas(shape, 0.7)
    mosaic = cv2.GaussianBlur(150 - 100 * mask, (0, 0), 0.8)
    layers = Layers(
        mosaic, np.full(shape, 255, np.uint8), 255 * mask, 255 * blotches(seed + 1, size_px, 0.1, shape)
    )
    cracks, _ = trace_cracks(layers, canvas, TracingSettings())
    for branch in (branch for crack in cracks for branch in crack.branches):
        pixels = canvas.to_px(branch.points_mm)
        assert len(pixels) >= 2
        assert ((pixels > -0.51) & (pixels < np.add(shape[::-1], -0.49))).all()


def test_chaining_in_batches_gives_the_same_branches(monkeypatch):
    probability, canvas = 255 * blotches(1, 2, 0.45), Canvas((90, 120), 1.0)
    monkeypatch.setattr(crack_pixels, "prune", lambda lines, _: lines)
    whole = crack_pixels.trace(probability, canvas)
    monkeypatch.setattr(crack_pixels, "STEPS_AT_ONCE", 50)
    assert len(whole) > 30
    assert sorted(map(len, crack_pixels.trace(probability, canvas))) == sorted(map(len, whole))
