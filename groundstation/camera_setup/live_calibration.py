"""Calibration from the deck's stream. The vehicle is not connected to, and stays where it stands."""

from collections.abc import Callable
from contextlib import suppress

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.calibration.session import Session, SessionStatus
from crackfly.groundstation.flight.vehicle.deck import DeckStream

TIME_LIMIT_S = 300.0


def collect_views(
    session: Session,
    deck: str,
    watch: Callable[[SessionStatus], None] = lambda status: None,
    *,
    should_stop: Callable[[], bool] = lambda: False,
    time_limit_s: float = TIME_LIMIT_S,
    clock: Clock | None = None,
) -> None:
    """Feeds the session until it has enough, time is up, or the user stops it. Then call its `finish`."""
    clock = clock or Clock()
    deadline_s = clock.now() + time_limit_s
    with DeckStream(deck, clock) as stream, suppress(KeyboardInterrupt):
        try:
            for picture in stream.frames():
                # A search that finds no board is slower than the stream, and old frames help nobody.
                if stream.latest and stream.latest.time_s - picture.time_s > 0.3:
                    continue
                watch(status := session.add(picture.grey))
                if status.done or should_stop() or clock.now() > deadline_s:
                    return
        except CrackflyError:
            # If the battery runs out part of the way through, the views in hand may still do.
            if not session.views or stream.age_s < 1:
                raise
