"""The camera, the figures, the log and the charts of a flight."""

from functools import partial

from PySide6.QtGui import QResizeEvent, QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.flight_plans.airspace import MIN_CLEARANCE_M
from crackfly.groundstation.flight.watching import FlightStatus
from crackfly.groundstation.ui.look.layout import card, column, row, rule, styled
from crackfly.groundstation.ui.look.widgets import Figure, grid_of, label, set_tip
from crackfly.groundstation.ui.views.camera_view import CameraView
from crackfly.groundstation.ui.views.charts import TimeChart
from crackfly.groundstation.ui.views.sheet import HIGHLIGHT, ON_HIGHLIGHT, Sheet
from crackfly.groundstation.ui.work.flights import MarkedFrame

LOG_INDENT_PX = 36
NO_PICTURE = "The camera shows here in flight"


class _WideCamera(CameraView):
    """As high as the deck's frames need, at whatever width it is given."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setMaximumHeight(round(self.width() * AI_DECK_CAMERA.height_px / AI_DECK_CAMERA.width_px))


class Instruments:
    """`side` and `charts` are cards, for the page to place."""

    def __init__(self) -> None:
        self.camera = _WideCamera("The vehicle's camera", NO_PICTURE)
        self.figures = {name: Figure(name) for name in ("In the air", "Frames", "Stations")}
        self.log = styled(QTextEdit(readOnly=True, tabStopDistance=LOG_INDENT_PX), role="log")
        self.log.document().setDocumentMargin(0)
        self.log.setAccessibleName("Log")
        self.log.setPlaceholderText("Each change of state, and why")
        parts = (
            self.camera,
            2,
            grid_of(self.figures.values(), 3),
            2,
            rule(),
            2,
            label("Log", "strong"),
            self.log,
        )
        self.side = card(column(*parts, margins=12, gap=6, grow=self.camera))
        self.side.setMinimumWidth(240)
        self.side.setMaximumWidth(640)
        self.battery = TimeChart("Battery", "V", 2, (3.0, 4.2))
        self.clearance = TimeChart("Clearance", "cm", 0, (0, 60), 100 * MIN_CLEARANCE_M)
        self.error = TimeChart("Position error", "cm", 1, (0, 6))
        set_tip(
            self.error, "The line is the distance from the planned path. The band is the vehicle's own doubt."
        )
        self._charts = self.battery, self.clearance, self.error
        self.charts = card(row(*self._charts, gap=18, margins=(12, 10, 12, 4)))
        self.charts.setFixedHeight(138)
        self._status: FlightStatus | None = None

    def clear(self) -> None:
        self._status = None
        self.camera.clear(NO_PICTURE)
        self.log.clear()
        for chart in self._charts:
            chart.clear()
        for figure in self.figures.values():
            figure.set(None)

    def add_status(self, status: FlightStatus) -> None:
        self._status = status
        self.battery.add(status.time_s, status.battery_v)
        self.clearance.add(status.time_s, 100 * status.clearance_m)
        self.error.add(status.time_s, 100 * status.off_course_m, 100 * status.position_sigma_m)

    def add_sight(self, sight: MarkedFrame) -> None:
        self.camera.show_frame(sight.grey, partial(_mark_boxes, sight), live=True)

    def add_notice(self, words: str) -> None:
        cursor, paragraph = QTextCursor(self.log.document()), QTextBlockFormat()
        paragraph.setLeftMargin(LOG_INDENT_PX)
        paragraph.setTextIndent(-LOG_INDENT_PX)
        paragraph.setBottomMargin(4)
        cursor.movePosition(QTextCursor.MoveOperation.End)
        if not cursor.atStart():
            cursor.insertBlock()
        cursor.setBlockFormat(paragraph)
        cursor.insertText(f"{_clock(self._status.time_s if self._status else 0)}\t{words}")
        self.log.setTextCursor(cursor)

    def redraw(self) -> None:
        if status := self._status:
            stations = None if status.stations is None else str(status.stations)
            for figure, words in zip(
                self.figures.values(),
                (_clock(status.time_s), str(status.frames_saved), stations),
                strict=True,
            ):
                figure.set(words)
            for chart in self._charts:
                chart.redraw()


def _mark_boxes(sight: MarkedFrame, sheet: Sheet) -> None:
    for box, words in sight.boxes:
        sheet.box(box, ink=HIGHLIGHT, width_px=2)
        sheet.badge(words, (max(box[0], 0), max(box[1], 0)), HIGHLIGHT, ON_HIGHLIGHT, (-1, 9), align=0)


def _clock(time_s: float) -> str:
    return "{}:{:02}".format(*divmod(int(max(time_s, 0)), 60))
