"""What the Map and Export pages show while there is no map."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from crackfly.groundstation.ui.look.layout import column, styled
from crackfly.groundstation.ui.look.widgets import Bar, Button, EmptyState
from crackfly.groundstation.ui.state.workspace import Workspace


class NoMap(QFrame):
    def __init__(self, workspace: Workspace, choose_models: Callable[[], None] | None = None) -> None:
        super().__init__()
        inspection = self._inspection = workspace.inspection
        self.open = Button("Open an inspection…", workspace.ask_for_inspection, "folder", "primary")
        self.retry = Button("Map it", workspace.map_again, "again")
        self._models, self._offers_models = Button("Models…", choose_models), choose_models is not None
        self.cancel = Button("Cancel", inspection.cancel_mapping)
        self._bar = Bar()
        self._bar.setFixedWidth(240)
        self.state = EmptyState("crack", "", "", self.open, self.retry, self._models, self._bar, self.cancel)
        styled(self, role="card").setLayout(column(self.state))
        inspection.changed.connect(self._follow)
        workspace.jobs.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        inspection, job = self._inspection, self._inspection.mapping
        if inspection.folder is None:
            self.state.say("No inspection is open", "Fly one, or open a folder of frames and poses.")
        elif inspection.is_opening:
            self.state.say(
                f"{'Mapping' if job else 'Opening'} {inspection.folder.name}",
                (job and job.stage) or "Reading",
            )
            self._bar.set_share(job.done if job else None)
        else:
            self.state.say(
                f"{inspection.folder.name} has no map to show", "Its frames and your review are as they were."
            )
        self.open.setVisible(not inspection.is_opening)
        self.retry.setVisible(not inspection.is_opening and inspection.folder is not None)
        self._models.setVisible(self._offers_models and not self.retry.isHidden())
        self._bar.setVisible(inspection.is_opening)
        self.cancel.setVisible(job is not None)
