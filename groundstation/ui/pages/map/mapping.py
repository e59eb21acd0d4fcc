"""The choices for mapping an inspection again."""

from functools import partial

from PySide6.QtWidgets import QWidget

from crackfly.groundstation.mapping.result.recipe import read_recipe
from crackfly.groundstation.mapping.result.severity import SCHEMES
from crackfly.groundstation.ui.look.dialogs import Asking
from crackfly.groundstation.ui.look.inputs import Dropdown, PathField
from crackfly.groundstation.ui.state.workspace import Workspace

SHIPPED = "The shipped model"
# By keyword of `map_inspection`: its label, and what is used if it is left empty.
MODELS = {
    "segmenter": ("Segmenter", SHIPPED),
    "classifier": ("Classifier", SHIPPED),
    "detector": ("Detector", SHIPPED),
    "namer": ("Defect namer", "None: all are cracks"),
}


class MappingDialog(Asking):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        browse = partial(workspace.files.existing, "Open a model", kinds="ONNX (*.onnx)")
        scheme, models = Dropdown(), {key: PathField(browse, absent) for key, (_, absent) in MODELS.items()}
        fields = {MODELS[key][0]: field for key, field in models.items()}
        super().__init__(parent, "Map again", "Map again", {"Width classes": scheme, **fields})
        self._workspace, self.scheme, self.models = workspace, scheme, models
        scheme.addItem("As they are", None)
        for name, each in SCHEMES.items():
            scheme.addItem(each.title, name)
        self.accepted.connect(self._start)

    def offer(self) -> None:
        """With the choices that made the map."""
        folder, shapes = self._workspace.inspection.folder, self._workspace.inspection.shapes
        recipe = read_recipe(folder) if folder else None
        own = recipe.own_models(folder) if recipe and folder else {}
        for key, field in self.models.items():
            field.show_path(own.get(key))
        self.scheme.setCurrentIndex(self.scheme.findData(shapes.register.severity_scheme) if shapes else 0)
        self.ask("The map is made anew from the frames, and your review is applied to it.")

    def _start(self) -> None:
        models = {key: field.path for key, field in self.models.items()}
        self._workspace.map_again(scheme=self.scheme.currentData(), **models)
