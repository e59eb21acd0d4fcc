import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import mean_width


def crack(width_mm, low_mm, high_mm):
    interval = low_mm, high_mm
    return Crack.model_construct(
        width_mean_mm=width_mm,
        width_max_mm=width_mm,
        width_interval_mm=interval,
        width_max_interval_mm=interval,
    )


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((1.093, 0.62, 2.31), "1.1 mm (0.6 to 2.4)"),
        ((0.412, 0.38, 0.451), "0.41 mm (0.38 to 0.46)"),
        ((54.7, 51.2, 58.4), "55 mm (51 to 59)"),
    ],
)
def test_a_width_shows_no_more_digits_than_are_known(sizes, words):
    assert mean_width(crack(*sizes)) == words


@given(st.floats(0.02, 80), st.floats(1.01, 3), st.floats(1.01, 3))
def test_the_interval_that_is_shown_holds_the_true_one(width_mm, below, above):
    words = mean_width(crack(width_mm, width_mm / below, width_mm * above))
    _, low, high = map(float, re.findall(r"[\d.]+", words))
    assert 0 <= low <= width_mm / below + 1e-6 < width_mm * above <= high + 1e-6


def test_a_class_is_left_open_where_the_interval_crosses_a_limit():
    scheme = find_scheme("bre-251")
    assert scheme.class_of(crack(3, 2.5, 3.6)) == "2 slight"
    assert scheme.class_of(crack(4.8, 4.2, 5.5)) == "between 2 slight and 3 moderate"
