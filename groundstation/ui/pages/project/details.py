"""What a report says of the job. Each field is saved as it is typed."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from crackfly.groundstation.ui.look.inputs import PathField, TextBox
from crackfly.groundstation.ui.look.layout import column, form
from crackfly.groundstation.ui.look.widgets import label
from crackfly.groundstation.ui.shell.file_dialogs import IMAGES
from crackfly.groundstation.ui.state.workspace import Workspace

# By key of `project.yaml`.
LABELS = {
    "name": "Building",
    "address": "Address",
    "client": "Client",
    "job_number": "Job number",
    "inspector": "Inspector",
    "company": "Company",
    "logo": "Logo",
}


class DetailsForm(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        project = self._project = workspace.project
        self.logo = PathField(
            partial(workspace.files.existing, "Choose a logo", kinds=IMAGES), "For the cover"
        )
        self.fields: dict[str, QLineEdit | TextBox] = {key: QLineEdit() for key in LABELS}
        self.fields |= {"address": TextBox("Address", 46), "logo": self.logo.editor}
        self.fields["conclusions"] = TextBox(
            "Conclusions", hint="They stand on the summary page, above your signature"
        )
        for key, field in self.fields.items():
            field.textEdited.connect(partial(project.set_detail, key))
        self.logo.chosen.connect(lambda path: project.set_detail("logo", str(path)))
        rows = {words: self.logo if key == "logo" else self.fields[key] for key, words in LABELS.items()}
        conclusions = self.fields["conclusions"]
        self.setLayout(
            column(form({**rows}, 70), 2, label("Conclusions", "strong"), conclusions, grow=conclusions)
        )
        project.changed.connect(self._follow)

    def _follow(self) -> None:
        details = self._project.details
        self.setEnabled(details is not None)
        if details is None or not self._project.background.backlog:  # or what was just typed would be undone
            for key, field in self.fields.items():
                if field.text() != (text := getattr(details, key, "")) and not (details and field.hasFocus()):
                    field.setText(text)
