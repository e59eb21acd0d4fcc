import os
import subprocess
import sys

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def crackfly():
    """Runs the real command in a process of its own, and checks its exit code."""

    def run(*arguments, exits=0, timeout=300, **options):
        command = [sys.executable, "-m", "crackfly.groundstation.cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
        assert result.returncode == exits, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
