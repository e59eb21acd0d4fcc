"""Measuring a wall by holding the vehicle at three of its corners."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from crackfly.groundstation.ui.look.inputs import AddressField
from crackfly.groundstation.ui.look.layout import STRETCH, column, form, row
from crackfly.groundstation.ui.look.widgets import Button, Note, label
from crackfly.groundstation.ui.state.flight import URI_HINT, VEHICLE_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.channel import YES, Question
from crackfly.groundstation.ui.work.jobs import Job

ADVICE = (
    "You hold the vehicle at three corners in turn: level, facing the wall, with its front propellers "
    "pointing forward and touching it. The motors stay off."
)


class MeasuringDialog(QDialog):
    measured = Signal(object)

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._job: Job | None = None
        self.uri, self.step = AddressField(workspace.settings, "uri", URI_HINT), Note()
        self.onward = Button("Connect", self._go_on, role="primary")
        self.onward.setDefault(True)
        buttons = row(STRETCH, Button("Cancel", self.reject), self.onward)
        heading = label("Measure the wall", "heading")
        self.setLayout(
            column(
                heading,
                label(ADVICE, "muted", wrap=True),
                form({"Vehicle": self.uri}, 60),
                self.step,
                STRETCH,
                buttons,
                gap=12,
                margins=18,
            )
        )
        self.setWindowTitle(heading.text())
        self.setFixedSize(440, 280)
        self.rejected.connect(self._cancel)

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def _go_on(self) -> None:
        if self._job:
            self._job.order(YES)
        elif not self.uri.address:
            self.step.say("Type the vehicle's address first.", "warning")
        elif self._workspace.is_vehicle_free():
            self._connect()
        self.onward.setEnabled(self._job is None)

    def _connect(self) -> None:
        job = self._job = Job("Measuring the wall", tasks.measure_wall, self.uri.address)
        self.uri.remember()
        self.step.say("Connecting, and checking the base stations.")
        job.reported.connect(self._ask)
        job.progressed.connect(lambda: self.step.say(f"{job.stage or 'Cancelling'}."))
        job.failed.connect(lambda message: self.step.say(message, "danger"))
        job.succeeded.connect(self.measured)
        job.succeeded.connect(self.accept)
        job.ended.connect(self._end)
        self._workspace.jobs.add(job, VEHICLE_LANE)

    def _ask(self, corner: Question) -> None:
        self.step.say(f"Press Ready, then carry the vehicle to the {corner.words} corner and hold it still.")
        self.onward.setText("Ready")
        self.onward.setEnabled(True)

    def _end(self) -> None:
        self._job = None
        self.onward.setText("Connect")
        self.onward.setEnabled(True)
        if self.step.property("tone") != "danger":
            self.step.say("")
