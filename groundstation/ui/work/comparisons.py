"""The jobs of the Compare page. Each imports what it needs, so that the window need not."""

from pathlib import Path
from typing import TYPE_CHECKING

from crackfly.base.arrays import Array
from crackfly.groundstation.ui.work.channel import Channel

if TYPE_CHECKING:
    from crackfly.groundstation.compare.comparison import Comparison
    from crackfly.groundstation.compare.history import History

HISTORY_PX_PER_PT = 3.0


def follow_cracks(channel: Channel, old: Path, new: Path) -> "History":
    """Over all of the wall's visits if it is in a project, and otherwise over these two."""
    from crackfly.groundstation.inspection.project import visits_of
    from crackfly.groundstation.visit_actions import wall_history

    return wall_history([*visits_of(new), old, new], channel.progress)


def history_picture(history: "History") -> Array:
    """Red, green and blue."""
    from crackfly.base.chart_files import pixels_of
    from crackfly.groundstation.compare.drawing import draw_history

    (pixels,) = pixels_of([draw_history(history)], HISTORY_PX_PER_PT)
    return pixels[..., ::-1]


def export_changes(channel: Channel, comparison: "Comparison", path: Path) -> None:
    from crackfly.groundstation.compare.export import CHANGE_WRITERS, writer_of

    writer_of(path, CHANGE_WRITERS)(comparison)


def export_history(channel: Channel, history: "History", path: Path) -> None:
    from crackfly.groundstation.compare.export import HISTORY_WRITERS, writer_of

    writer_of(path, HISTORY_WRITERS)(history)


def carry(channel: Channel, old: Path, new: Path) -> None:
    from crackfly.groundstation.actions import carry_forward

    carry_forward(old, new, channel.progress)
