import pytest

from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import parse_length_m


@pytest.mark.parametrize(
    ("text", "metres"),
    [("13cm", 0.13), ("8.2mm", 0.0082), ("1.2m", 1.2), ("5in", 0.127), (" 1,5 M ", 1.5), ("0,125m", 0.125)],
)
def test_lengths_carry_their_unit(text, metres):
    assert parse_length_m(text) == pytest.approx(metres)


@pytest.mark.parametrize("text", ["13", "cm", "-3cm", "nanm", "13 furlongs", "1,200mm", ""])
def test_doubtful_lengths_are_refused(text):
    with pytest.raises(CrackflyError):
        parse_length_m(text)
