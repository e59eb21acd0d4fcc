"""The fields of a plan. Each edit makes a new draft, and each draft is shown in all the fields."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QLayout, QLineEdit, QTabWidget, QWidget

from crackfly.groundstation.ui.look.inputs import Choice, Dropdown, NumberField
from crackfly.groundstation.ui.look.layout import STRETCH, column, form, panel, row, rule, scrolling
from crackfly.groundstation.ui.look.widgets import Button, Note, ShortLabel, label
from crackfly.groundstation.ui.pages.plan.draft import Draft

LABEL_PX = 92
_METRES, _CENTIMETRES = ("m", -1000, 1000, 2, 0.05), ("cm", 0, 1000, 0, 1, 100)
# By setting: its label, then its unit, range, decimals, step and scale.
_NUMBERS: dict[str, tuple[str, tuple[Any, ...]]] = {
    "standoff": ("Standoff", ("cm", 1, 200, 1, 1, 100)),
    "overlap": ("Overlap", ("%", 0, 90, 0, 5, 100)),
    "battery_s": ("Battery lasts", ("s", 20, 3600, 0, 10)),
    "exposure_ms": ("Exposure", ("ms", 0.1, 500, 1, 1)),
    "frames_per_s": ("Frame rate", ("a second", 0.2, 200, 1, 0.5)),
    "side_margin": ("Side margin", _CENTIMETRES),
}
_SIDES = ("left", "bottom", "width", "height", "depth")


class PlanForm(QTabWidget):
    edited = Signal(object)

    def __init__(self, wall_buttons: list[Button], camera_button: Button, stations_button: Button) -> None:
        super().__init__(documentMode=True)
        self.draft = Draft()
        self.fields: dict[str, NumberField] = {}
        self._showers: list[Callable[[Draft], object]] = []
        tabs = {
            "Wall": self._wall(wall_buttons),
            "Flight": self._flight(camera_button, stations_button),
            "Keep-outs": self._keep_outs(),
        }
        for name, layout in tabs.items():
            self.addTab(scrolling(column(layout, STRETCH, margins=14)), name)
        self.tabBar().setDrawBase(False)

    def show_draft(self, draft: Draft) -> None:
        self.draft = draft
        count = len(draft.settings["keep_outs"])
        self.setTabText(2, f"Keep-outs ({count})" if count else "Keep-outs")
        for show in self._showers:
            show(draft)

    def _wall(self, buttons: list[Button]) -> QLayout:
        self.name, example = QLineEdit(placeholderText="For the report", maxLength=200), Note()
        self.name.textEdited.connect(lambda name: self.edited.emit(self.draft.with_wall(name=name)))
        advice = (
            "Only the simulator will fly this wall until you say where it stands. "
            "Measure it, open its file, or type its corners."
        )
        self._showers += [
            lambda draft: self.name.text() == draft.wall["name"] or self.name.setText(draft.wall["name"]),  # type: ignore[func-returns-value]
            lambda draft: example.say(advice if draft.is_example else ""),
        ]
        size = ("m", 0.01, 50, 2, 0.1)
        sizes: dict[str, QWidget | QLayout] = {
            "Name": self.name,
            "Width": self._number("width", size, lambda draft: draft.width_m, Draft.with_width),
            "Height": self._number(
                "height",
                size,
                lambda draft: draft.wall["height"],
                lambda draft, height: draft.with_wall(height=height),
            ),
        }
        places: dict[str, QWidget | QLayout] = {
            "": row(*(label(f"{axis}, m", "small") for axis in "xyz"), gap=4),
            "Lower left": self._point("wall", "lower_left"),
            "Lower right": self._point("wall", "lower_right"),
            "Takeoff": self._point("settings", "takeoff"),
        }
        self.ceiling = self._number(
            "ceiling",
            ("m", 0, 100, 2, 0.1),
            lambda draft: draft.settings["ceiling"] or 0,
            lambda draft, height: draft.with_settings(ceiling=height or None),
        )
        self.ceiling.setSpecialValueText("Out of reach")
        room = form(places | {"Ceiling": self.ceiling, **self._settings("side_margin")}, LABEL_PX)
        return column(example, row(*buttons, gap=4), 2, form(sizes, LABEL_PX), *_section("In the room"), room)

    def _flight(self, camera_button: Button, stations_button: Button) -> QLayout:
        self.pattern = self._choice("pattern", {"sweep": "Sweep", "grid": "Grid"})
        self.direction = self._choice("direction", {"rows": "Rows", "columns": "Columns"})
        camera, stations = ShortLabel(), ShortLabel()
        self._showers += [
            lambda draft: camera.setText(draft.camera_name),
            lambda draft: stations.setText(draft.stations_name),
        ]
        path = {**self._settings("standoff", "overlap"), "Pattern": self.pattern, "Direction": self.direction}
        vehicle = {
            "Camera": row(camera, camera_button, gap=2, grow=camera),
            "Base stations": row(stations, stations_button, gap=2, grow=stations),
            **self._settings("battery_s", "exposure_ms", "frames_per_s"),
        }
        return column(form(path, LABEL_PX), *_section("The vehicle"), form(vehicle, LABEL_PX))

    def _keep_outs(self) -> QLayout:
        self.keep_outs, name = Dropdown(), QLineEdit(placeholderText="Such as a pipe", maxLength=100)
        self.keep_outs.activated.connect(self.choose_keep_out)
        name.textEdited.connect(
            lambda words: self.edited.emit(self._with_keep_out("name", self.draft, words))
        )
        sides = {
            side.capitalize(): self._number(
                f"keep-out {side}",
                _METRES,
                partial(self._of_keep_out, side, 0),
                partial(self._with_keep_out, side),
            )
            for side in _SIDES
        }
        self.add = Button("Add", self._add_keep_out, "plus")
        self.remove = Button("Remove", self._remove_keep_out, "cross")
        fields = panel(form({"Showing": self.keep_outs, "Name": name, **sides}, LABEL_PX))
        fields.layout().setContentsMargins(0, 4, 0, 0)  # type: ignore[union-attr]

        def show(draft: Draft) -> None:
            if name.text() != (words := self._of_keep_out("name", "", draft)):
                name.setText(words)
            fields.setVisible(bool(draft.settings["keep_outs"]))
            self.remove.setEnabled(bool(draft.settings["keep_outs"]))

        self._showers.insert(0, self._list_keep_outs)
        self._showers.append(show)
        advice = (
            "Mark whatever stands out of the wall, and the vehicle flies round it. "
            "Drag a keep-out on the picture to move it, or its corner to size it."
        )
        return column(label(advice, "muted", wrap=True), 2, row(self.add, self.remove), fields)

    def choose_keep_out(self, index: int) -> None:
        self.keep_outs.setCurrentIndex(index)
        self.show_draft(self.draft)

    def move_keep_out(self, index: int, sides: dict[str, float]) -> None:
        self.keep_outs.setCurrentIndex(index)
        self.setCurrentIndex(self.count() - 1)
        draft = self.draft
        for side, length_m in sides.items():
            draft = self._with_keep_out(side, draft, length_m)
        self.edited.emit(draft)

    def _list_keep_outs(self, draft: Draft) -> None:
        chosen, keep_outs = self.keep_outs.currentIndex(), draft.settings["keep_outs"]
        self.keep_outs.clear()
        self.keep_outs.addItems(
            [each["name"] or f"Keep-out {number}" for number, each in enumerate(keep_outs, 1)]
        )
        self.keep_outs.setCurrentIndex(min(max(chosen, 0), len(keep_outs) - 1))

    def _of_keep_out(self, key: str, absent: Any, draft: Draft) -> Any:
        keep_outs = draft.settings["keep_outs"]
        return keep_outs[self.keep_outs.currentIndex()][key] if keep_outs else absent

    def _with_keep_out(self, key: str, draft: Draft, value: Any) -> Draft:
        chosen, keep_outs = self.keep_outs.currentIndex(), draft.settings["keep_outs"]
        return draft.with_settings(
            keep_outs=[
                each | {key: value} if index == chosen else each for index, each in enumerate(keep_outs)
            ]
        )

    def _add_keep_out(self) -> None:
        draft = self.draft
        place = {"left": round(0.7 * draft.width_m, 2), "bottom": round(0.6 * draft.wall["height"], 2)}
        keep_outs = [
            *draft.settings["keep_outs"],
            {"name": "", **place, "width": 0.2, "height": 0.2, "depth": 0.3},
        ]
        self.edited.emit(draft.with_settings(keep_outs=keep_outs))
        self.choose_keep_out(len(keep_outs) - 1)

    def _remove_keep_out(self) -> None:
        keep_outs = list(self.draft.settings["keep_outs"])
        del keep_outs[self.keep_outs.currentIndex()]
        self.edited.emit(self.draft.with_settings(keep_outs=keep_outs))

    def _number(
        self,
        key: str,
        shape: tuple[Any, ...],
        read: Callable[[Draft], float],
        write: Callable[[Draft, float], Draft],
    ) -> NumberField:
        field = self.fields[key] = NumberField(*shape)
        field.setAccessibleName(key.replace("_", " "))
        field.edited.connect(lambda amount: self.edited.emit(write(self.draft, amount)))
        self._showers.append(lambda draft: field.show_amount(read(draft)))
        return field

    def _settings(self, *keys: str) -> dict[str, QWidget | QLayout]:
        def number(key: str) -> NumberField:
            return self._number(
                key,
                _NUMBERS[key][1],
                lambda draft: draft.settings[key],
                lambda draft, amount: draft.with_settings(**{key: amount}),
            )

        return {_NUMBERS[key][0]: number(key) for key in keys}

    def _point(self, part: str, key: str) -> QBoxLayout:
        def coordinate(axis: int) -> NumberField:
            def write(draft: Draft, amount: float) -> Draft:
                point = tuple(
                    amount if index == axis else old for index, old in enumerate(getattr(draft, part)[key])
                )
                if part == "settings":
                    return draft.with_settings(**{key: point})
                return replace(draft.with_wall(**{key: point}), is_example=False)

            return self._number(
                f"{key} {'xyz'[axis]}",
                ("", *_METRES[1:]),
                lambda draft: getattr(draft, part)[key][axis],
                write,
            )

        return row(*map(coordinate, range(3)), gap=4)

    def _choice(self, key: str, options: dict[str, str]) -> Choice:
        choice = Choice(options)
        choice.chosen.connect(lambda value: self.edited.emit(self.draft.with_settings(**{key: value})))
        self._showers.append(lambda draft: choice.show_value(draft.settings[key]))
        return choice


def _section(heading: str) -> list[QWidget | int]:
    return [4, rule(), 2, label(heading, "strong")]
