"""What users do with all the visits to a wall. The command line and the window both call these."""

from collections.abc import Sequence
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.actions import open_review
from crackfly.groundstation.compare.history import History, history_of
from crackfly.groundstation.inspection.project import visits_of


def wall_history(folders: Sequence[Path], progress: Progress = no_progress) -> History:
    """Of these visits, or of one wall's folder. Visits that have no map are mapped first."""
    visits = list({folder.resolve(): folder for folder in folders}.values())
    if len(visits) == 1:
        visits = visits_of(visits[0])
    if len(visits) < 2:
        raise CrackflyError(
            "A history needs two visits or more. Give their folders, or the folder that holds them."
        )
    return history_of([open_review(visit, progress).crack_map for visit in visits], progress)
