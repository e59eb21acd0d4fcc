"""The strip under the pages: the open inspection, and the work under way with its Cancel."""

from functools import partial

from PySide6.QtWidgets import QFrame

from crackfly.groundstation.ui.look.layout import STRETCH, panel, row, styled
from crackfly.groundstation.ui.look.widgets import Bar, Button, ShortLabel, label, short_path
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.work.jobs import Job


class Footer(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.place, self.work, self._bar = ShortLabel(role="small"), label(role="small"), Bar()
        self._bar.setFixedWidth(160)
        self.cancel = Button("Cancel", self._cancel, role="chip")
        self._progress = panel(row(self.work, self._bar, self.cancel, gap=10))
        self._visit = ShortLabel(role="small")
        self.leave = Button("Not a visit", partial(workspace.project.visit, None), role="chip")
        self._visiting = panel(row(self._visit, self.leave))
        self.setLayout(row(self.place, STRETCH, self._visiting, self._progress, margins=(16, 1, 12, 0)))
        styled(self, role="footer").setFixedHeight(30)
        workspace.jobs.changed.connect(self._follow)
        workspace.inspection.changed.connect(self._follow)
        workspace.project.visit_began.connect(self._follow)
        self._follow()

    def _listed(self) -> list[Job]:
        """The one that is shown comes first."""
        return sorted(
            (job for job in self._workspace.jobs.all if job.is_listed), key=lambda job: not job.process
        )

    def _follow(self) -> None:
        inspection, flight = self._workspace.inspection, self._workspace.flight
        opened = short_path(inspection.folder) if inspection.folder else "No inspection is open"
        self.place.setText(f"Recording into {short_path(flight.folder)}" if flight.is_on else opened)
        project = self._workspace.project
        self._visit.setText(
            f"The next flight or import is a visit to {self._workspace.wall_name}, {project.name}"
        )
        self._visiting.setVisible(project.visiting is not None and not flight.is_on)
        jobs = self._listed()
        is_saving = inspection.background.backlog > 0 and inspection.shapes is not None
        self._progress.setVisible(bool(jobs) or is_saving)
        self.cancel.setVisible(bool(jobs))
        if not jobs:
            self.work.setText("Saving")
            self._bar.set_share(None if is_saving else 0)
        else:
            job, others = jobs[0], f" (and {len(jobs) - 1} more)" if len(jobs) > 1 else ""
            stage = "Cancelling" if job.is_cancelled else job.stage
            self.work.setText((f"{job.title}: {stage}" if stage else job.title) + others)
            self._bar.set_share(job.done)
            self.cancel.setEnabled(not job.is_cancelled)

    def _cancel(self) -> None:
        for job in self._listed()[:1]:
            job.cancel()
