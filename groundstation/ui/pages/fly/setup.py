"""The choices before a flight, and the checks that precede takeoff."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFrame

from crackfly.groundstation.flight.watching import Check
from crackfly.groundstation.ui.look.inputs import AddressField, Choice, NumberField, PathField
from crackfly.groundstation.ui.look.layout import STRETCH, column, form, panel, row, rule, scrolling, styled
from crackfly.groundstation.ui.look.widgets import Button, Checklist, label
from crackfly.groundstation.ui.shell.file_dialogs import IMAGES
from crackfly.groundstation.ui.state.flight import DECK_HINT, URI_HINT
from crackfly.groundstation.ui.state.workspace import Workspace

LABEL_PX = 50
_TONES = {"ok": "good", "warning": "warning", "failed": "danger"}
_NAMES = {"ai-deck": "AI deck", "lighthouse-deck": "Lighthouse"}
NOT_CHECKED = "The radio, decks, base stations, battery and stream are checked before every takeoff."


class Setup(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.source = Choice({"vehicle": "My vehicle", "simulator": "Simulator"})
        self.uri = AddressField(workspace.settings, "uri", URI_HINT)
        self.deck = AddressField(workspace.settings, "deck", DECK_HINT)
        self.folder = PathField(
            partial(workspace.files.folder, "A new, empty folder, or an unfinished inspection"),
            "New, named by date",
        )
        self.seed = NumberField("", 0, 1_000_000, 0, 1)
        browse = partial(workspace.files.existing, "A photograph of a wall", kinds=IMAGES)
        self.photo = PathField(browse, "None")
        self.close_ups = QCheckBox("Go back for close-ups of suspects")
        self.check = Button("Check only", tip="Nothing moves")
        self.fly = Button("Fly…", None, "drone", "primary")
        self.checks = Checklist()
        self._unchecked = label(NOT_CHECKED, "muted", wrap=True)
        self._verdict = label(role="pill")
        self._vehicle = panel(
            column(form({"Vehicle": self.uri, "AI deck": self.deck, "Folder": self.folder}, LABEL_PX))
        )
        advice = label(
            "Rehearse your plan on a generated wall, another for each number, or on a photograph.",
            "muted",
            wrap=True,
        )
        self._simulator = panel(column(advice, form({"Wall": self.seed, "Photo": self.photo}, LABEL_PX)))
        choices = (
            self.source,
            self._vehicle,
            self._simulator,
            self.close_ups,
            row(self.check, self.fly),
            2,
            rule(),
        )
        self.choices = panel(column(*choices, gap=10, margins=(14, 14, 14, 0)))
        heading = row(label("Preflight", "heading"), STRETCH, self._verdict, margins=(14, 12, 14, 8))
        results = scrolling(column(self._unchecked, self.checks, STRETCH, margins=(14, 0, 10, 12)))
        self.setLayout(column(self.choices, heading, results, gap=0, margins=1, grow=results))
        styled(self, role="card").setFixedWidth(300)
        self.source.chosen.connect(self.choose)
        self.choose("vehicle")
        self.show_checks([])

    @property
    def is_simulated(self) -> bool:
        return self.source.value == "simulator"

    def choose(self, source: str) -> None:
        self.source.show_value(source)
        for part in (self._vehicle, self.check):
            part.setVisible(not self.is_simulated)
        self._simulator.setVisible(self.is_simulated)
        self.fly.relabel("Fly the simulator" if self.is_simulated else "Fly…", "drone")

    def show_checks(self, checks: Sequence[Check]) -> None:
        """The worst first."""
        ordered = sorted(checks, key=lambda check: -list(_TONES).index(check.verdict))
        self.checks.set(
            [
                (
                    _TONES[each.verdict],
                    _NAMES.get(each.name, each.name.capitalize().replace("-", " ")),
                    each.finding,
                )
                for each in ordered
            ]
        )
        self._unchecked.setVisible(not checks)
        self._verdict.setVisible(bool(checks))
        if ordered:
            words = {"ok": "All passed", "warning": "Passed, with warnings", "failed": "Not ready"}
            styled(self._verdict, tone=_TONES[ordered[0].verdict]).setText(words[ordered[0].verdict])
