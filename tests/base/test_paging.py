import sys
import time
from pathlib import Path

import numpy as np
import pytest

from crackfly.base.paging import RELEASE_EVERY_S, paged_zeros


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_paged_picture_keeps_its_pixels_and_not_their_memory(tmp_path):
    before_mb, picture = resident_mb(), paged_zeros((12_000, 10_001), tmp_path)
    assert not picture.any()
    picture[:] = np.arange(10_001) % 251
    deadline = time.monotonic() + 10
    while resident_mb() > before_mb + 40 and time.monotonic() < deadline:
        time.sleep(RELEASE_EVERY_S)
    assert resident_mb() < before_mb + 40
    assert (picture[::500] == np.arange(10_001) % 251).all()
    assert not list(tmp_path.iterdir())
