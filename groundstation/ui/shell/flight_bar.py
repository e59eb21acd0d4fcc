"""Pause, Land and Emergency stop, in view on every page, and their keys."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget

from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.ui.look.layout import row, styled
from crackfly.groundstation.ui.look.widgets import Button, label
from crackfly.groundstation.ui.state.flight import Flight

# No text field wants these, and they lie apart, so that a slip does not cut the motors.
PAUSE_KEY, LAND_KEY, STOP_KEY = Qt.Key.Key_F6, Qt.Key.Key_F9, Qt.Key.Key_F12
_TONES = {
    State.INSPECTING: "good",
    State.RETURNING: "good",
    State.LANDED: "good",
    State.HOLDING: "warning",
    State.LANDING: "warning",
}


class FlightBar(QWidget):
    def __init__(self, flight: Flight) -> None:
        super().__init__()
        self._flight, self._is_watching = flight, False
        self.state = label(role="pill")
        self.pause = Button("", flight.toggle_pause, "pause", "flight", "Back off the wall and hover")
        self.land = Button("Land  F9", flight.land, "land", "flight", "Back off the wall and land there")
        self.stop = Button("Emergency stop  F12", None, "stop", "stop", "Cut the motors. The vehicle falls.")
        self.stop.pressed.connect(flight.emergency_stop)
        self.pause.setFixedWidth(124)
        self.pause.setAccessibleName("Pause or resume")
        self._acts = {PAUSE_KEY: flight.toggle_pause, LAND_KEY: flight.land, STOP_KEY: flight.emergency_stop}
        self._buttons = {self.pause: PAUSE_KEY, self.land: LAND_KEY, self.stop: STOP_KEY}
        for button in self._buttons:
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or the space bar could press it
        self.setLayout(row(self.state, 4, self.pause, self.land, 8, self.stop))
        self._ageing = QTimer(self, interval=250)
        self._ageing.timeout.connect(self._show_state)
        flight.changed.connect(self._follow)
        self._follow()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """In flight this sees the application's input first, so that no field, menu or dialog can take it."""
        kind = event.type()
        if kind == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() in self._acts:
            if not event.isAutoRepeat():
                self._acts[Qt.Key(event.key())]()
            return True
        # An open menu would spend the click on closing itself.
        if kind == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            return self._click_past_menu(event)
        return False

    def _click_past_menu(self, event: QMouseEvent) -> bool:
        menu, spot = QApplication.activePopupWidget(), event.globalPosition().toPoint()
        if menu is None or menu.frameGeometry().contains(spot):
            return False
        for button, key in self._buttons.items():
            if button.rect().contains(button.mapFromGlobal(spot)):
                self._acts[key]()
                menu.close()
                return True
        return False

    def _follow(self) -> None:
        flight = self._flight
        self.pause.relabel(*(("Resume  F6", "play") if flight.is_paused else ("Pause  F6", "pause")))
        self.pause.setEnabled(flight.is_airborne and not flight.is_landing)
        self.land.setEnabled(flight.is_on)
        self.stop.setEnabled(flight.is_on)
        if flight.is_on != self._is_watching and (application := QApplication.instance()):
            self._is_watching = flight.is_on
            if flight.is_on:
                application.installEventFilter(self)
                self._ageing.start()
            else:
                application.removeEventFilter(self)
                self._ageing.stop()
        self._show_state()

    def _show_state(self) -> None:
        words, tone = self._state()
        prefix = "Simulator: " if self._flight.is_on and self._flight.is_simulated else ""
        styled(self.state, tone=tone).setText(prefix + words if prefix else words[0].upper() + words[1:])

    def _state(self) -> tuple[str, str]:
        flight = self._flight
        if not flight.is_on:
            has_trouble = flight.ending and flight.ending.state is not State.LANDED
            return (
                (flight.ending.state.value, "danger") if flight.ending and has_trouble else ("not flying", "")
            )
        if flight.status is None:
            return (
                "cancelling"
                if flight.is_landing
                else "ready for takeoff"
                if flight.question
                else "preparing",
                "accent",
            )
        if flight.silent_s is not None:
            return f"no telemetry for {flight.silent_s:.0f} s", "danger"
        return flight.status.state.value, _TONES.get(flight.status.state, "danger")
