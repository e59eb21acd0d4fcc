"""A finished calibration in figures."""

from PySide6.QtWidgets import QWidget

from crackfly.calibration.result import Calibration
from crackfly.groundstation.ui.look.layout import STRETCH, column, row, rule, styled
from crackfly.groundstation.ui.look.widgets import Checklist, FactList, label


class ResultPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verdict = label(role="pill")
        self._figures = FactList()
        self._fields = FactList()
        self._advice = Checklist()
        heading = row(label("Result", "heading"), STRETCH, self.verdict)
        self.setLayout(
            column(
                heading,
                self._figures,
                2,
                rule(),
                2,
                label("Field of view", "heading"),
                self._fields,
                4,
                self._advice,
            )
        )

    def show_result(self, calibration: Calibration) -> None:
        summary = calibration.summary()
        found = summary["parameters"]
        styled(self.verdict, tone="good" if calibration.is_good else "warning").setText(
            summary["verdict"].capitalize()
        )

        def pixels(name: str) -> str:
            return "{value:.2f} ± {sigma:.2f} px".format(**found[name])

        self._figures.set(
            [
                ("Image", "{} × {} px".format(*summary["image_size"])),
                *((f"Focal length, {axis}", pixels(f"f{axis}")) for axis in "xy"),
                *((f"Centre, {axis}", pixels(f"c{axis}")) for axis in "xy"),
                ("Distortion, k1", "{value:.4f} ± {sigma:.4f}".format(**found["k1"])),
                ("Corners fit to", f"{summary['error_px']:.2f} px"),
                ("Views", f"{len(summary['views'])}, over {summary['coverage']:.0%} of the image"),
            ]
        )
        self._fields.set(
            (
                f"From {100 * each['distance_m']:g} cm",
                "{:.0f} × {:.0f} mm, {:.2f} mm a pixel".format(*each["fov_mm"], each["mm_per_px"])
                + "\n{:.0f} × {:.0f} mm with distortion".format(*each["fov_with_distortion_mm"]),
            )
            for each in summary["fields_of_view"]
        )
        wanted = [("accent", "", f"To improve it, add views with {words}.") for words in calibration.wanted]
        self._advice.set(
            wanted
            + [("warning", "", f"Skipped {name}: {why}.") for name, why in calibration.skipped.items()][:20]
        )
