"""The changes as charts: on the wall, along each crack, and over the visits."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.charts import BLUE, FAINT, INK, ORANGE, PALE_BLUE, PAPER, RED, Chart, Colour, Plot
from crackfly.groundstation.compare.changes import STATUSES, Change, gravest_first
from crackfly.groundstation.compare.comparison import Comparison
from crackfly.groundstation.compare.history import History
from crackfly.groundstation.compare.wording import (
    STATUS_WORDS,
    crack_name,
    label_of,
    threshold,
    visit_name,
    visit_names,
    with_interval,
)
from crackfly.groundstation.reports.backdrop import OFF_WALL, Backdrop
from crackfly.groundstation.reports.elevation import (
    MOST_LABELS,
    WIDTH_PT,
    draw_labels,
    draw_legend,
    size_px,
    wall_plot,
)
from crackfly.groundstation.reports.palette import STATUS_COLOURS
from crackfly.groundstation.reports.phrases import SIMULATED

MOST_ROWS = 7  # of a history, which fill a page
ROW_PT = 88


def draw_changes(comparison: Comparison) -> Chart:
    """Each crack in the colour of its status, with its old course as a thin line inside."""
    plot, labelled = wall_plot(Backdrop(comparison.new)), {}
    for change in reversed(gravest_first(comparison.changes)):
        before, after = comparison.paths_mm(change)
        shown = after or before
        for paths, shade, width_pt in (
            (shown, PAPER, 3),
            (shown, STATUS_COLOURS[change.status], 2),
            (before, INK, 0.4),
        ):
            for path in paths:
                plot.line(path, shade, width_pt)
        labelled[crack_name(change)] = label_of(change), shown
    draw_labels(plot, list(reversed(labelled.values()))[:MOST_LABELS])
    draw_legend(plot, {words: STATUS_COLOURS[status] for status, words in STATUS_WORDS.items()})
    draw_legend(plot, {}, f"The thin line is the earlier course. {threshold(comparison)}", row=1)
    _title(plot, "{} to {}".format(*visit_names(comparison)))
    return plot.chart


def draw_visit(comparison: Comparison, later: bool) -> Chart:
    """One visit's bare picture, on the later visit's map, so that the two can be flicked between."""
    plot = wall_plot(Backdrop(comparison.new))
    if not later:
        (columns, rows), old = size_px(plot), comparison.old
        mm_per_px, old_size_mm = plot.extent[1, 0] / columns, np.array(old.register.wall_size_mm)
        old_columns, old_rows = np.clip(old_size_mm / mm_per_px, 1, 4000).astype(int).tolist()
        source = Backdrop(old).hatched((0, 0, *old_size_mm), (old_columns, old_rows))[::-1]
        places_mm = comparison.alignment.grid_in_old(np.full(2, mm_per_px / 2), (rows, columns), mm_per_px)
        pixels = (places_mm * (old_columns, old_rows) / old_size_mm - 0.5).astype(np.float32)
        plot.picture(cv2.remap(source, pixels, None, cv2.INTER_LINEAR, borderValue=(OFF_WALL,) * 3)[::-1])
    named = {crack_name(change): comparison.paths_mm(change) for change in gravest_first(comparison.changes)}
    draw_labels(plot, [(name, after or before) for name, (before, after) in named.items()][:MOST_LABELS])
    _title(plot, f"{'Later' if later else 'Earlier'} visit, {visit_names(comparison)[later]}")
    return plot.chart


def draw_movement(comparison: Comparison, change: Change, width_pt: float = WIDTH_PT) -> Chart:
    """Opening and sliding along one crack, each with its 95% band. The change must have stations."""
    chart, stations = Chart(width_pt, 150), change.stations
    along_mm = np.array([station.along_mm for station in stations])
    openings, slidings = (
        np.array([(station.opening_mm, *station.opening_interval_mm) for station in stations]),
        np.array([(station.sliding_mm, *station.sliding_interval_mm) for station in stations]),
    )
    threshold_mm, end_mm = change.opening_threshold_mm or 0, along_mm[0] + along_mm[-1]
    low, high = _range(np.concatenate([openings, slidings, [(0, -threshold_mm, threshold_mm)]]))
    plot = chart.plot((32, 44, width_pt - 8, 116), (0, low, end_mm, high))
    ends_mm = np.concatenate([[0], along_mm, [end_mm]])
    for values, colour in ((slidings, ORANGE), (openings, BLUE)):
        middle, lows, highs = (
            np.column_stack([ends_mm, column]) for column in np.pad(values, ((1, 1), (0, 0)), "edge").T
        )
        plot.area(np.vstack([lows, highs[::-1]]), f"{colour}30")
        plot.line(middle, colour, 1.2)
        plot.dots(middle[1:-1], 1.3, colour)
    plot.line([(0, 0), (end_mm, 0)], FAINT, 0.4)
    plot.line([(0, threshold_mm), (end_mm, threshold_mm)], INK, 0.5, dashed=True)
    plot.axes("Along the crack, mm", "mm")
    chart.text((0, 142), f"Crack {crack_name(change)}, {STATUS_WORDS[change.status]}", 8.5, bold=True)
    chart.text((width_pt, 142), "{} to {}".format(*visit_names(comparison)), colour=FAINT, align=1)
    entries: dict[str, Colour] = {
        f"opening {with_interval(change.opening_mm, change.opening_interval_mm)}": BLUE,
        f"sliding {with_interval(change.sliding_mm, change.sliding_interval_mm)}": ORANGE,
        f"threshold {threshold_mm:.2f} mm": INK,
    }
    chart.legend((0, 6), entries)
    return chart


def draw_history(history: History) -> Chart:
    """A row for each of the cracks that changed most."""
    numbers = most_changed(history)[:MOST_ROWS]
    chart = Chart(WIDTH_PT, ROW_PT * len(numbers) + 34)
    top_pt, times = chart.height_pt - 8, _times(history)
    shown = f"{len(times)} visits, with 95% intervals. Openings count from each crack's first visit."
    if len(numbers) < len(history.cracks):
        shown += f" These are {len(numbers)} of {len(history.cracks)} cracks."
    chart.text((0, top_pt), shown, colour=FAINT)
    if any(saved.register.simulated for saved in history.maps):
        chart.text((WIDTH_PT, top_pt), SIMULATED, 9, RED, align=1, bold=True)
    ticks = {float(times[at]): visit_name(history.maps[at], history.dates[at])[:16] for at in (0, -1)}
    for row, number in enumerate(numbers):
        listed = [(times[each.visit], each.crack, each) for each in history.cracks[number] if each.crack]
        series = {
            "Mean width, mm": [
                (at, crack.width_mean_mm, *crack.width_interval_mm) for at, crack, _ in listed
            ],
            "Opening, mm": [
                (at, each.opening_mm, *each.opening_interval_mm)
                for at, _, each in listed
                if each.opening_interval_mm
            ],
            "Length, mm": [(at, *[crack.length_mm] * 3) for at, crack, _ in listed],
        }
        bottom_pt = top_pt - ROW_PT * (row + 1)
        chart.badge((10, bottom_pt + 26), str(number))
        for column, (name, points) in enumerate(series.items()):
            left_pt, table = 52 + column * (WIDTH_PT - 22) / 3, np.array(points, float)
            spare, (low, high) = 0.14 * max(np.ptp(times), 1), _range(table[:, 1:])
            extent = (times[0] - spare, low if column == 1 else 0, times[-1] + spare, high)
            plot = chart.plot((left_pt, bottom_pt, left_pt + 120, bottom_pt + 54), extent)
            _series(plot, table)
            plot.axes("", name, grid=True, x_ticks=ticks)
    return chart


def most_changed(history: History) -> list[int]:
    def gravity(number: int) -> tuple[int, float, int]:
        sightings = history.cracks[number]
        ranks = [STATUSES.index(each.change.status) for each in sightings if each.change]
        return (
            min(ranks, default=len(STATUSES)),
            -max(abs(each.opening_mm or 0) for each in sightings),
            number,
        )

    return sorted(history.cracks, key=gravity)


def _series(plot: Plot, table: Floats) -> None:
    for at, _, low, high in table.tolist():
        plot.line([(at, low), (at, high)], PALE_BLUE, 4)
    plot.line(table[:, :2], BLUE)
    plot.dots(table[:, :2], 1.8, BLUE)


def _times(history: History) -> Floats:
    """In days, or in visits where the dates do not tell them apart."""
    days = [date.toordinal() for date in history.dates if date]
    return np.array(days if len(set(days)) == len(history.dates) else range(len(history.dates)), float)


def _range(values_mm: Floats) -> tuple[float, float]:
    low, high = min(float(values_mm.min()), 0), max(float(values_mm.max()), 0.1)
    return low - 0.1 * (high - low), high + 0.1 * (high - low)


def _title(plot: Plot, words: str) -> None:
    plot.chart.text((WIDTH_PT / 2, plot.chart.height_pt - 8), words, 8.5, align=0.5, bold=True)
