"""The choices for mapping an inspection again."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from crackfly.groundstation.mapping.result.severity import SCHEMES
from crackfly.groundstation.ui.look.inputs import Dropdown, PathField
from crackfly.groundstation.ui.look.layout import STRETCH, column, form, row
from crackfly.groundstation.ui.look.widgets import Button, label
from crackfly.groundstation.ui.state.workspace import Workspace

# By keyword of `map_inspection`: its label, and what is used if it is left empty.
MODELS = {"segmenter": ("Segmenter", "The shipped model"), "namer": ("Defect namer", "None: all are cracks")}


class MappingDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace, self.scheme = workspace, Dropdown()
        for name, scheme in SCHEMES.items():
            self.scheme.addItem(scheme.title, name)
        browse = partial(workspace.files.existing, "Open a model", kinds="ONNX (*.onnx)")
        self.models = {key: PathField(browse, absent) for key, (_, absent) in MODELS.items()}
        self.start = Button("Map again", self._start, role="primary")
        self.start.setDefault(True)
        advice = label("The map is made anew from the frames, and your review is applied to it.", "muted")
        fields = form(
            {"Width classes": self.scheme, **{MODELS[key][0]: each for key, each in self.models.items()}}
        )
        buttons = row(STRETCH, Button("Cancel", self.reject), self.start)
        self.setLayout(column(label("Map again", "heading"), advice, fields, buttons, gap=12, margins=18))
        self.setWindowTitle("Map again")

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if shapes := self._workspace.inspection.shapes:
            self.scheme.setCurrentIndex(self.scheme.findData(shapes.register.severity_scheme))

    def _start(self) -> None:
        self.accept()
        models = {key: field.path for key, field in self.models.items()}
        self._workspace.map_again(scheme=self.scheme.currentData(), **models)
