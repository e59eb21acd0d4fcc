import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.base.yaml_files import Document, parse_yaml, read_yaml, validate


class Shelf(Document):
    shelf_height: float
    name: str = ""


def load(content):
    return validate(Shelf, parse_yaml(content, Path("shelf.yaml")), "shelf.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_typed_on_windows_read_the_same(encoding):
    assert load("Shelf Height: 2\r\n\r\nNAME: Süd\r\n".encode(encoding)) == Shelf(shelf_height=2, name="Süd")


BOMB = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 8)}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shelf_heigth: 2", "did you mean 'shelf_height'"),
        ("name: x", "shelf_height: is missing"),
        ("shelf_height: 2\nshelf_height: 3", "line 2: 'shelf_height' is given twice"),
        ("shelf_height: 1,5", "found '1,5'"),
        ("shelf_height: .nan", "finite"),
        ("shelf_height:2", "space after each colon"),
        ("name:\n\tx: 1", "tab"),
        ("a: " + "[" * 3000 + "]" * 3000, "nests deeper"),
        ("a: &loop [*loop]", "nests deeper"),
        (BOMB, "more than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(CrackflyError, match=cause):
        load(text.encode())


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "huge.yaml").write_bytes(b"#" * 2_000_000)
    with pytest.raises(CrackflyError, match="limit of 1 MB"):
        read_yaml(tmp_path / "huge.yaml")


PIECES = [
    "a",
    ": ",
    "\n",
    " ",
    "[",
    "]",
    "{",
    "}",
    "&x",
    "*x",
    "<<",
    "!!int ",
    "!!timestamp ",
    "? ",
    "- ",
    "1",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_nonsense_gives_a_message_and_never_a_crash(pieces):
    with contextlib.suppress(CrackflyError):
        assert isinstance(parse_yaml(("a: " + "".join(pieces)).encode(), Path("x")), dict)


def test_a_pasted_no_break_space_is_a_space():
    assert load("shelf_height:\N{NO-BREAK SPACE}2".encode()).shelf_height == 2
