"""The checks before a flight. Each failure says how to mend it."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from crackfly.calibration.camera import Camera
from crackfly.groundstation.flight.vehicle.deck import DeckStream
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import Health, SupervisorFlag, Telemetry
from crackfly.groundstation.flight.watching import Check

OLDEST_PROTOCOL, NEWEST_PROTOCOL = 7, 12
FIRMWARE_OF_PROTOCOL = {7: "2023.11", 8: "2024.10", 9: "2025.02", 10: "2025.09", 12: "2026.04"}
EMPTY_V, FULL_V = 3.65, 3.95  # at rest; the cell sags by 0.45 V in flight
WATCH_S, SETTLE_S = 3.0, 5.0
TOO_SLOW_PER_S, SLOW_PER_S = 30, 75
SIGMA_BURST_M = 0.015  # above its usual level, which a vehicle at rest shows only when the filter restarts
STEADY_M, STEADY_SIGMA_M, LEVEL_RAD = 0.04, 0.06, math.radians(20)
_STATION_MASKS = [f"lighthouse.{name}" for name in ("bsReceive", "bsGeoVal", "bsCalVal")]


def check_vehicle(link: Link, telemetry: Telemetry) -> list[Check]:
    """Sends nothing that moves the vehicle. An estimator that is still settling is given a few seconds."""
    masks: dict[str, float] = {}

    def take_masks(stamp_ms: int, values: dict[str, float]) -> None:
        masks.update(values)

    link.log(_STATION_MASKS, 500, take_masks)
    packets_per_s = telemetry.fit_to_link()
    if not link.wait(lambda: telemetry.age_s < 0.5, 3.0):
        return [_radio(link.uri, packets_per_s, is_heard=False)]
    link.wait(lambda: bool(masks) or not link.has_variable(_STATION_MASKS[0]), 2.0)
    link.stop_log(take_masks)
    with telemetry.watching_health():
        link.wait(lambda: False, WATCH_S)
        link.wait(lambda: _estimator(telemetry).verdict != "failed", SETTLE_S)
    health = telemetry.health
    return [
        _radio(link.uri, packets_per_s, is_heard=telemetry.age_s < 1.0),
        _firmware(link.protocol),
        *_decks(link),
        _controller_app(health),
        _motors(health),
        _stations(health, masks),
        _estimator(telemetry),
        _battery(health),
    ]


def check_deck(
    deck: DeckStream, camera: Camera | None, meanwhile: Callable[[], None] = lambda: None
) -> list[Check]:
    if not deck.wait_for_frames(meanwhile) or deck.latest is None:
        return [Check("stream", "failed", deck.complaint)]
    grey, rate = deck.latest.grey, deck.frames_per_s or 0.0
    height, width = grey.shape
    program = "crackfly's firmware" if deck.latest.results else "the stock streamer"
    stream = Check("stream", "ok", f"{width} × {height} px at {rate:.1f} frames a second, from {program}.")
    if camera and (width, height) != (camera.width_px, camera.height_px):
        stream = Check(
            "stream",
            "failed",
            f"The deck sends {width} × {height} px, but the plan's camera is {camera.width_px} × "
            f"{camera.height_px}. Calibrate at the deck's size, and plan again.",
        )
    elif rate < 4:
        advice = "The flight slows down to match. Move nearer to the deck, or change the Wi-Fi channel."
        stream = Check("stream", "warning", f"Only {rate:.1f} frames a second. {advice}")
    return [stream, _exposure(float(grey.mean()), float((grey >= 250).mean()))]


def _radio(uri: str, packets_per_s: float | None, is_heard: bool) -> Check:
    advice = "Bring the Crazyradio nearer, keep it away from Wi-Fi and USB 3, or change the channel."
    rate = f"{uri} carries about {packets_per_s or 0:.0f} packets a second"
    if packets_per_s and (packets_per_s < TOO_SLOW_PER_S or (packets_per_s < SLOW_PER_S and not is_heard)):
        return Check("radio", "failed", f"{rate}, too few for fresh telemetry. {advice}")
    if not is_heard:
        return Check("radio", "failed", f"{uri} connects but sends no fresh telemetry. Restart the vehicle.")
    if packets_per_s and packets_per_s < SLOW_PER_S:
        return Check("radio", "warning", f"{rate}, so the flight will be slower. {advice}")
    return Check("radio", "ok", f"{rate}." if packets_per_s else f"Connected to {uri}.")


def _controller_app(health: Health) -> Check:
    if health.guardian is None:
        finding = "Not fitted, and optional. Without it, a lost link leaves the motors running on the floor."
        return Check("controller-app", "ok", finding)
    return Check("controller-app", "ok", "Fitted. It lands the vehicle if the link or the pilot is lost.")


def _firmware(protocol: int) -> Check:
    if protocol < OLDEST_PROTOCOL:
        return Check(
            "firmware", "failed", f"Protocol {protocol} is too old. Flash 2023.11 or later in cfclient."
        )
    if protocol > NEWEST_PROTOCOL:
        return Check(
            "firmware", "warning", f"Protocol {protocol} is newer than crackfly knows. Fly with care."
        )
    release = FIRMWARE_OF_PROTOCOL.get(protocol, FIRMWARE_OF_PROTOCOL[10])
    return Check("firmware", "ok", f"Protocol {protocol}, from release {release} on.")


def _decks(link: Link) -> Iterator[Check]:
    decks = [("lighthouse-deck", "bcLighthouse4", "on top"), ("ai-deck", "bcAI", "underneath")]
    for name, driver, place in decks:
        fitted = link.parameter(f"deck.{driver}")
        if fitted is None:
            yield Check(name, "warning", f"This firmware does not say whether it is fitted (deck.{driver}).")
        elif fitted:
            yield Check(name, "ok", "Fitted.")
        else:
            yield Check(
                name, "failed", f"Not detected. Fit it {place}, facing forward, and restart the vehicle."
            )


def _motors(health: Health) -> Check:
    failures = {
        SupervisorFlag.DECK_FAULT: "A deck has failed. Reseat the decks and restart the vehicle.",
        SupervisorFlag.LOCKED: "The vehicle is locked. Switch it off and on again.",
        SupervisorFlag.TUMBLED: "The vehicle is on its side or back. Stand it upright and restart it.",
        SupervisorFlag.CRASHED: "The vehicle has crashed. Check its propellers, then restart it.",
        SupervisorFlag.FLYING: "The motors are running. Let it come down, then restart it.",
    }
    if health.supervisor is None:
        return Check(
            "motors", "warning", "This firmware does not report a crash or a lock (supervisor.info)."
        )
    if failure := next((text for bit, text in failures.items() if health.shows(bit)), None):
        return Check("motors", "failed", failure)
    if not health.shows(SupervisorFlag.CAN_FLY | SupervisorFlag.CAN_ARM):
        return Check(
            "motors", "failed", "The vehicle will not arm. Unplug USB, stand it level and restart it."
        )
    return Check("motors", "ok", "Ready.")


def _stations(health: Health, masks: dict[str, float]) -> Check:
    if health.lighthouse_status is None:
        return Check(
            "stations", "warning", "This firmware does not report base stations (lighthouse.status)."
        )
    seen, geometry, calibration = (int(masks.get(name, 0xFFFF)) for name in _STATION_MASKS)
    if health.lighthouse_status == 0:
        return Check("stations", "failed", "No base station is in sight. Switch them on, and clear the view.")
    if health.lighthouse_status != 2 and not seen & ~geometry and seen & ~calibration:
        return Check("stations", "failed", "A station's calibration has not arrived. Wait 20 s in its sight.")
    if health.lighthouse_status != 2:
        advice = "Estimate it in cfclient, or write a saved file with `crackfly lighthouse`."
        return Check("stations", "failed", f"The stations in sight have no geometry. {advice}")
    if health.stations == 1:
        return Check(
            "stations", "warning", "Only one is in use, so there will be no close-ups. Add a second."
        )
    return Check("stations", "ok", f"{health.stations} in use." if health.stations else "In use.")


def _estimator(telemetry: Telemetry) -> Check:
    poses, sigmas_m, health = telemetry.recent(WATCH_S), telemetry.recent_sigmas_m(WATCH_S), telemetry.health
    if sigmas_m and max(sigmas_m) > 2 * np.median(sigmas_m) + SIGMA_BURST_M:
        advice = "Check the stations' geometry, cover shiny surfaces, and restart the vehicle."
        return Check("estimator", "failed", f"The estimator keeps restarting or losing its fix. {advice}")
    spread_m = float(np.std([pose.position_m for pose in poses], axis=0).max()) * 3
    step_m = max((math.dist(a.position_m, b.position_m) for a, b in pairwise(poses)), default=0.0)
    if max(spread_m, step_m) > STEADY_M or health.sigma_m > STEADY_SIGMA_M:
        worst_cm = 100 * max(spread_m, step_m, health.sigma_m)
        advice = "Let the vehicle stand still, cover shiny surfaces and windows, or restart it."
        return Check("estimator", "failed", f"The position is unsteady by {worst_cm:.0f} cm. {advice}")
    if max(map(abs, poses[-1].angles_rad[:2])) > LEVEL_RAD:
        return Check("estimator", "failed", "The vehicle is not level. Stand it on a flat floor.")
    x, y, z = poses[-1].position_m
    where = (
        f"Steady at x {x:.2f}, y {y:.2f}, z {z:.2f} m, heading {math.degrees(poses[-1].angles_rad[2]):.0f}°."
    )
    if health.variance_m2 is None:
        return Check("estimator", "warning", f"{where} It reports no variance, so drift will show late.")
    return Check("estimator", "ok", where)


def _battery(health: Health) -> Check:
    volts = health.battery_v
    if volts is None:
        return Check(
            "battery", "warning", "This firmware does not report it (pm.vbat). Only flight time counts."
        )
    if health.on_charger:
        return Check("battery", "failed", "The vehicle is on its charger. Unplug the USB cable.")
    if not volts >= EMPTY_V:
        return Check("battery", "failed", f"{volts:.2f} V is too low to fly. Fit a charged battery.")
    if volts < FULL_V:
        return Check("battery", "warning", f"{volts:.2f} V is partly used. Fit a full one for a long flight.")
    return Check("battery", "ok", f"{volts:.2f} V.")


def _exposure(mean: float, clipped: float) -> Check:
    """Never a failure: from the floor, the camera does not see what it will see at the wall."""
    advice = "The stock streamer keeps the exposure of its power-on, so restart it facing the lit wall."
    if mean < 20:
        return Check("exposure", "warning", f"Frames are dark (mean {mean:.0f} of 255). Add light. {advice}")
    if clipped > 0.25:
        return Check("exposure", "warning", f"{clipped:.0%} of the frame is washed out. {advice}")
    return Check("exposure", "ok", f"Mean {mean:.0f} of 255.")
