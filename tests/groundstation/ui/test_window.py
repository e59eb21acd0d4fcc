import os
import signal
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from crackfly.groundstation.ui.look.theme import THEMES, current_theme

SCREENS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")


@pytest.fixture
def environment(tmp_path):
    own = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    return {name: value for name, value in os.environ.items() if name not in SCREENS} | own


@on_linux
@pytest.mark.parametrize("screen", [{}, {"DISPLAY": "nonsense"}, {"QT_QPA_PLATFORM": "no-such"}])
def test_no_screen_is_one_line(crackfly, environment, screen):
    (line,) = crackfly("gui", exits=1, env=environment | screen).stderr.splitlines()
    assert "screen" in line


def test_a_missing_folder_is_one_line(crackfly, environment, tmp_path):
    (line,) = crackfly("gui", tmp_path / "absent", exits=1, env=environment).stderr.splitlines()
    assert "not a folder" in line


@on_linux
def test_the_demo_goes_straight_to_flying_and_a_signal_lands_it(qtbot, environment, tmp_path):
    command = [sys.executable, "-m", "crackfly.groundstation.cli", "demo", "--gui", "-o", tmp_path / "demo"]
    with subprocess.Popen(
        command, env=environment | {"QT_QPA_PLATFORM": "offscreen"}, stderr=subprocess.PIPE
    ) as window:
        qtbot.waitUntil(
            lambda: (tmp_path / "demo/poses.csv").exists() or window.poll() is not None, timeout=240_000
        )
        window.send_signal(signal.SIGINT)
        assert b"Traceback" not in window.communicate(timeout=240)[1]
    assert window.returncode == 0
    assert '"outcome": "landed"' in (tmp_path / "demo/flight.json").read_text()


def test_every_page_fits_a_small_screen_with_the_flight_buttons_in_view(user, mapped):
    user.open_inspection(mapped)
    user.window.resize(1280, 680)
    user.press("J")
    for number, page in enumerate(user.window.pages.values(), 1):
        user.press(str(number), Qt.KeyboardModifier.ControlModifier)
        user.until(page.isVisible)
        least = page.minimumSizeHint()
        assert least.width() <= page.width() and least.height() <= page.height()
        assert not user.window.flight_bar.stop.visibleRegion().isEmpty()


def test_theme_layers_and_recent_inspections_are_remembered(user, mapped):
    user.click(user.open_inspection(mapped).layers["coverage"])
    user.click(user.window.rail.theme)
    chosen = current_theme()
    user.window.close()
    window = user.open_window()
    assert window.grab().toImage().pixelColor(200, 5) == QColor(chosen.surface) and chosen.name == "dark"
    assert not window.map.layers["coverage"].isChecked() and user.space.recent == [mapped]


def test_damaged_settings_do_no_harm(user):
    user.window.close()
    (user.folder / "settings.ini").write_text("[General]\ntheme=7\nrecent=3\n[layout]\nwindow=x\nmap=y, z\n")
    assert user.open_window().start.isVisible()


def luminance(name):
    channels = (
        value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        for value in QColor(name).getRgbF()
    )
    return sum(weight * channel for weight, channel in zip((0.2126, 0.7152, 0.0722), channels, strict=False))


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_text_has_the_contrast_that_wcag_asks_for(theme):
    tones = ("accent", "good", "warning", "danger")
    pairs = [(ink, ground) for ink in ("text", "muted", *tones) for ground in ("surface", "window")]
    pairs += [(tone, f"{tone}_soft") for tone in tones] + [("white", "accent_fill"), ("white", "danger_fill")]
    for pair in pairs:
        darker, lighter = sorted(luminance(getattr(theme, role, role)) for role in pair)
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
