"""How long work reports its progress, and how it is cancelled."""

from collections.abc import Callable

# Called with the stage's name and the share of that stage that is done. It may raise `Cancelled`.
Progress = Callable[[str, float], None]


def no_progress(stage: str, done: float) -> None:
    """The default for callers that do not watch."""
