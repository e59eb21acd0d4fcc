"""What is typed during a flight."""

import pytest

from crackfly.groundstation.cli.cockpit import Cockpit
from crackfly.groundstation.flight.watching import Controls


def after_typing(*lines):
    controls = Controls()
    cockpit = Cockpit(controls, asks=False)
    for line in lines:
        cockpit.obey(line)
    return {name for name in ("paused", "landing", "stopped") if getattr(controls, name)}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["land\n"], {"landing"}),
        ([" Q\r\n"], {"landing"}),
        (["PAUSE\n"], {"paused"}),
        (["p\n", "resume\n"], set()),
        (["stop\n"], {"stopped"}),
    ],
)
def test_whole_words_and_their_first_letters_are_obeyed(lines, expected):
    assert after_typing(*lines) == expected


@pytest.mark.parametrize("line", ["s\n", "don't stop\n", "lnad\n"])
def test_anything_else_does_nothing_and_is_answered_once(capsys, line):
    assert after_typing(line, line) == set()
    assert capsys.readouterr().err.count("does nothing") == 1
