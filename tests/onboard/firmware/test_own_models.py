"""A user's own models in a flight: on the simulated deck, and on the ground."""

import json

import numpy as np
import onnx
import pytest

from crackfly.api.firmware import emulated_deck
from crackfly.api.flights import fly, plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.onboard.compiler.program import compile_models
from crackfly.onboard.emulation.host import HostMachine
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.sim.faults import Fault
from crackfly.sim.simulation import Simulation

WALL = wall_ahead(0.3, 0.2, distance_m=0.5)
SLOW = Fault("slow-frames")  # fewer frames to examine


@pytest.mark.parametrize("source", ["deck", "ground"])
def test_own_models_make_the_flights_detections(tmp_path, eager_models, source):
    """They find boxes on the blank wall, where the shipped ones find none."""
    own = dict(zip(("classifier", "detector"), eager_models, strict=True))
    on_deck, on_ground = (own, {}) if source == "deck" else ({}, own)
    with Simulation(WALL, firmware=emulated_deck(**on_deck), error_scale=0, faults=[SLOW]) as sim:
        fly(plan(WALL), tmp_path, uri=sim.uri, deck=sim.deck, clock=sim.clock, **on_ground)
    lines = [json.loads(line) for line in (tmp_path / "detections.jsonl").read_text().splitlines()]
    assert {(line["source"], line["crack"]) for line in lines} == {(source, True)}


def test_the_shipped_classifier_does_not_hide_a_detectors_other_classes(tmp_path, eager_models):
    model = onnx.load(eager_models[1])
    card = model.metadata_props[0]
    card.value = json.dumps(json.loads(card.value) | {"classes": ["spall"]})
    onnx.save(model, spalls := tmp_path / "detector.onnx")
    blank = np.full((244, 324), 60, np.uint8)
    for detector, finds in ((spalls, True), (eager_models[1], False)):
        on_deck = HostMachine(compile_models(detector=detector)).detect(blank)
        assert bool(on_deck.boxes) == TwoStage(detector=detector)(blank).crack == finds
