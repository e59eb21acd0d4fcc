"""A vehicle, a deck and a wall, served on loopback."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Self

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.flight_plans.airspace import TIPS_AHEAD_M
from crackfly.flight_plans.wall import Wall
from crackfly.sim.deck import Deck, Firmware
from crackfly.sim.faults import Fault
from crackfly.sim.lighthouse import Vector
from crackfly.sim.lockstep import LockstepClock
from crackfly.sim.radio import HOST, Radio, RadioQuality
from crackfly.sim.scenes import Scene, Shot, WallScene, numbered_scene
from crackfly.sim.truth import Room
from crackfly.sim.vehicle.airframe import STEP_S, Airframe
from crackfly.sim.vehicle.crazyflie import Crazyflie
from crackfly.sim.vehicle.memories import LighthouseData
from crackfly.sim.walls.surface import Surface

RESETS_EVERY_S = 2.0
CAUGHT_UP_S = 0.03
LOW_BATTERY_FLOWN_S = 228.0
# The stock streamer reports each frame on the vehicle's console, which shares the radio with telemetry.
STREAMER_TIMINGS = "CPX: GAP8: capture=76ms, encoding=0 ms (79056 bytes), transfer=32 ms\n"


class Simulation:
    """Time passes when `clock` is slept on, or by itself within `run_in_real_time`.

    The camera sees the `surface` on the wall, or else a `scene`, or else plain numbered frames.
    `speed` caps the clock's pace, in multiples of real time. With `has_hand`, whoever connects can have the
    vehicle carried to the wall's corners, since another process cannot call `hold`.
    """

    def __init__(
        self,
        wall: Wall,
        surface: Surface | None = None,
        camera: Camera = AI_DECK_CAMERA,
        *,
        seed: int = 0,
        speed: float | None = None,
        faults: Iterable[Fault] = (),
        scene: Scene | None = None,
        firmware: Firmware | None = None,
        jpeg_quality: int | None = None,
        protocol: int = 12,
        radio_packets_per_s: float = RadioQuality.packets_per_s,
        radio_loss: float = RadioQuality.loss,
        controller_app: bool = False,
        has_hand: bool = False,
        error_scale: float = 1.0,
        uptime_s: float = 20.0,
        start_m: Vector = (0.0, 0.0, 0.0),
        start_yaw_rad: float = 0.0,
        ports: tuple[int, int] = (0, 0),
        report: Callable[[float, str], None] | None = None,
    ) -> None:
        self._scene = WallScene(wall, camera, surface, seed) if surface else scene or numbered_scene(camera)
        self.faults = list(faults)
        self.clock = LockstepClock(lambda: self._steps * STEP_S, self._advance, speed)
        self._steps, self._seed, self._start = 0, seed, (start_m, start_yaw_rad)
        self._random = random.Random(f"faults {seed}")
        self._room = Room(wall, report)
        self.truth = self._room.truth
        self._airframe = Airframe(seed, start_m, start_yaw_rad)
        self._power_on = partial(
            Crazyflie,
            self._airframe,
            LighthouseData(stations=2),
            protocol=protocol,
            error_scale=error_scale,
            has_app=controller_app,
            carry=partial(self._carry, wall) if has_hand else None,
        )
        self.vehicle = self._power_on(seed=seed, uptime_s=uptime_s)
        quality = RadioQuality(radio_packets_per_s, radio_loss)
        self._radio = Radio(self.vehicle, ports[0], self.clock.ledgers["radio"], quality, seed)
        self._prints_timings = firmware is None
        try:
            self._deck = Deck(
                self._capture, ports[1], self.clock.ledgers["deck"], seed, firmware, jpeg_quality
            )
        except BaseException:
            self._radio.close()
            raise
        self.uri, self.deck = f"udp://{HOST}:{self._radio.port}", f"{HOST}:{self._deck.port}"
        self.frames_delivered = self._deck.delivered
        self._active: dict[Fault, Vector] = {}  # with the step that each gave the estimate
        self._names: frozenset[str] = frozenset()
        self._held = False
        self._lock, self._closed = threading.RLock(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._answer_radio, name="simulated radio", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        with self._lock:
            self._radio.close()
            self._deck.close()

    def run_in_real_time(self, speed: float = 1.0) -> None:
        """Blocks until the simulation is closed.

        A real vehicle would not wait for a busy computer, so a stall is made up for, at the cost of frames.
        """
        began_s = time.monotonic() - self.clock.now() / speed
        while not self._closed.wait(max(began_s + self.clock.now() / speed - time.monotonic(), 0)):
            self._deck.may_capture = time.monotonic() - began_s - self.clock.now() / speed < CAUGHT_UP_S
            self._advance(STEP_S)

    def change_battery(self) -> None:
        """What a person does between sorties: a fresh cell, and the vehicle upright on its takeoff point."""
        with self._lock:
            self._put_down()
            self.vehicle = self._radio.vehicle = self._power_on(seed=self._seed + self._steps)

    def hold(self, position_m: Vector, yaw_rad: float = 0.0) -> None:
        """Puts the vehicle somewhere by hand, and keeps it there."""
        with self._lock:
            airframe, self._held = self._airframe, True
            airframe.position_m, airframe.velocity_m_s = list(position_m), [0.0, 0.0, 0.0]
            airframe.roll_rad, airframe.pitch_rad, airframe.yaw_rad = 0.0, 0.0, yaw_rad

    def _put_down(self) -> None:
        self.hold(*self._start)
        self._held = False

    def _carry(self, wall: Wall, corner: int) -> None:
        corners = {1: (0.0, 0.0), 2: (wall.width_m, 0.0), 3: (wall.width_m, wall.height)}
        if corner in corners:
            x, y, z = transform_points(wall.world_from_wall, (*corners[corner], TIPS_AHEAD_M)).tolist()
            self.hold((x, y, z), wall.facing_yaw_rad)
        else:
            self._put_down()

    def _answer_radio(self) -> None:
        """A handshake needs no time to pass."""
        while not self._closed.is_set():
            self._radio.wait_for_packet(0.2)
            with self._lock:
                self._radio.listen()

    def _advance(self, duration_s: float) -> None:
        self._settle_radio()
        with self._lock:
            self._deck.tend_client(self.clock.now())
        for _ in range(max(round(duration_s / STEP_S), 1)):
            with self._lock:
                replied, streamed = self._step()
            if replied:
                self._settle_radio()
            if streamed:
                self._settle_deck()
        with self._lock:
            self._radio.hand_over()
        self._settle_radio()

    def _settle_radio(self) -> None:
        """The ground station may answer a reply with another request."""
        answered = True
        while answered:
            self.clock.ledgers["radio"].wait()
            with self._lock:
                answered = self._radio.listen() or self.clock.ledgers["radio"].is_owed

    def _settle_deck(self) -> None:
        ledger = self.clock.ledgers["deck"]
        ledger.wait()
        while ledger.is_signed and self._deck.is_sending:
            with self._lock:
                self._deck.send()
            ledger.wait()

    def _step(self) -> tuple[bool, bool]:
        self._steps += 1
        now_s = self.clock.now()
        if self.faults or self._active:
            self._inject(now_s)
        telemetry = self.vehicle.step(self._room.push_m_s2("gust" in self._names), self._held)
        self._room.watch(now_s, self.vehicle)
        return self._radio.step(now_s, self._names, telemetry), self._deck.step(now_s, self._names)

    def _inject(self, now_s: float) -> None:
        active = [fault for fault in self.faults if fault.is_active(now_s, self.truth.takeoff_s)]
        if active != list(self._active):
            self._change_faults(active)
        if not self._names:
            return
        estimator = self.vehicle.estimator
        estimator.hidden = 0b11 if "stations-hidden" in self._names else int("station-hidden" in self._names)
        if "estimator-resets" in self._names and not self._steps % round(RESETS_EVERY_S / STEP_S):
            estimator.reset((0.0, 0.0, 0.0))

    def _change_faults(self, active: list[Fault]) -> None:
        estimator = self.vehicle.estimator
        for fault in [fault for fault in self._active if fault not in active]:
            estimator.error.shift([-part for part in self._active.pop(fault)])
            self._room.note(f"fault ends: {fault.name}")
        for fault in active:
            if fault not in self._active:
                self._room.note(f"fault begins: {fault.name}")
                self._active[fault] = self._begin(fault.name)
                estimator.error.shift(self._active[fault])
        self._names, estimator.hidden = frozenset(fault.name for fault in active), 0

    def _begin(self, name: str) -> Vector:
        if name in ("deck-stall", "deck-close"):
            self._deck.injure(name)
        elif name == "lost-command":
            self._radio.commands_to_lose += 1
        elif name in ("takeoff-refused", "takeoff-cancelled"):
            self.vehicle.disarms_at_takeoff = "before" if name == "takeoff-refused" else "after"
        elif name == "low-battery":
            self.vehicle.battery.flown_s = max(self.vehicle.battery.flown_s, LOW_BATTERY_FLOWN_S)
        elif name == "locked":
            self.vehicle.supervisor.lock()
        largest_m = {"station-hidden": 0.1, "position-step": 0.15}.get(name)
        size_m = self._random.uniform(0.05, largest_m) if largest_m else 0.0
        x, y, z = (self._random.gauss(0, 1) for _ in range(3))
        scale = size_m / math.hypot(x, y, z)
        return x * scale, y * scale, z * scale

    def _capture(self, number: int) -> Grey:
        airframe = self._airframe
        attitude = quaternion_from_angles((airframe.roll_rad, airframe.pitch_rad, airframe.yaw_rad))
        pose = rigid(rotation_from_quaternion(attitude), airframe.position_m)
        shot = Shot(number, self.clock.now(), pose, np.array(airframe.velocity_m_s))
        if self.vehicle.motors_on:
            self.truth.shots.append(shot)
        if self._prints_timings:
            self.vehicle.print(STREAMER_TIMINGS)
        return self._scene(shot)
