import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crackfly.groundstation.ui.views.painting import Painting, Pyramid, ScreenTile, Strokes

MM_PER_PX = 0.8
places = st.tuples(st.integers(100, 900), st.integers(100, 600))
zooms = st.floats(0.15, 3)


def tile_around(place_mm, px_per_mm):
    return ScreenTile(
        round(place_mm[0] * px_per_mm) - 90, round(-place_mm[1] * px_per_mm) - 100, 192, px_per_mm
    )


def centre_mm(weights, tile):
    row, column = (np.indices(weights.shape) * weights).sum(axis=(1, 2)) / weights.sum() + 0.5
    return np.array([tile.left_px + column, -tile.top_px - row]) / tile.px_per_mm


@given(places, zooms, st.integers(700, 707))
def test_picture_and_lines_agree_on_a_place_at_any_zoom(place_px, px_per_mm, rows):
    (column, row), layer = place_px, np.zeros((rows, 1001), np.uint8)
    layer[row - 16 : row + 16, column - 16 : column + 16] = 200
    place_mm = np.array([column, rows - row]) * MM_PER_PX
    tile = tile_around(place_mm, px_per_mm)
    cross = [place_mm + np.outer((-12, 12), axis) for axis in np.eye(2)]
    for painting in (
        Painting(Pyramid(layer, MM_PER_PX), 0),
        Painting(None, 0, strokes=[Strokes(cross, [1, 1], [(255, 0, 0)], halo=None)]),
    ):
        assert np.abs(centre_mm(painting.paint(tile)[..., 0], tile) - place_mm).max() * px_per_mm < 0.7


@given(st.floats(0, 1), st.floats(-30, 30))
def test_a_click_finds_the_nearest_line_within_reach(along, off_mm):
    dense = np.column_stack([np.linspace(0, 500, 400), np.zeros(400)])
    strokes = Strokes([dense, np.array([(0, 15.0), (500, 15.0)])], [7, -1], [(0, 0, 0)])
    gap_mm, owner = min((abs(off_mm), 7), (abs(off_mm - 15), -1))
    found = strokes.nearest((500 * along, off_mm), 10)
    if abs(gap_mm - 10) > 1e-3 and abs(off_mm - 7.5) > 1e-3:
        assert (found and found[1]) == (owner if gap_mm < 10 else None)
