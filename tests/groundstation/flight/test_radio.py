"""cflib's real radio driver, on a made-up dongle that relays to the simulator. No USB device is opened."""

import socket
import threading
import time
from types import SimpleNamespace

import pytest
from cflib.crtp import radiodriver

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.flight.fly import fly
from crackfly.groundstation.flight.safety.policy import Condition, State
from crackfly.groundstation.flight.vehicle.link import Link
from tests.support.fault_flights import blind_options
from tests.support.flights import PLAN, simulation

URI = "radio://0/80/2M/E7E7E7E7E7"
SAFE_LINK, EMPTY = (0xFF, 5, 1), bytes([0xF3, 1, 40])


@pytest.fixture
def dongle(monkeypatch):
    """One packet each way for every poll. The vehicle's radio chip answers even if its processor does not."""

    class Dongle(radiodriver.Crazyradio):
        version, connections, sent = 0.5, 0, []
        is_in_range = staticmethod(lambda: True)

        def __init__(self, devid):
            pass

        set_channel = set_address = set_data_rate = set_arc = close = lambda self, *value: None

        def send_packet(self, data):
            if not self.is_in_range():  # at once, so that cflib counts its 100 losses on a busy machine too
                return SimpleNamespace(ack=False, retry=3, data=())
            time.sleep(0.002)
            if tuple(data) == SAFE_LINK:
                Dongle.connections += 1
                return SimpleNamespace(ack=True, retry=0, data=SAFE_LINK)
            if len(data) > 1:
                self.sent.append(bytes(data))
                self.relay.send(bytes(data))
            try:
                reply = self.relay.recv(64)
            except BlockingIOError:
                reply = EMPTY
            return SimpleNamespace(ack=True, retry=0, data=bytes([reply[0] & 0xF3 | data[0] & 4]) + reply[1:])

    monkeypatch.setattr(radiodriver, "Crazyradio", Dongle)
    monkeypatch.setattr(radiodriver.RadioManager, "_radios", [])
    with socket.socket(type=socket.SOCK_DGRAM) as Dongle.relay:
        Dongle.relay.setblocking(False)
        yield Dongle


def test_a_radio_flight_reconnects_after_an_outage_and_never_sends_zero_thrust(dongle, tmp_path):
    with simulation("radio-cut@8+2") as sim:
        dongle.relay.connect(("127.0.0.1", int(sim.uri.rpartition(":")[2])))
        dongle.is_in_range = staticmethod(
            lambda: not sim.faults[0].is_active(sim.clock.now(), sim.truth.takeoff_s)
        )
        threading.Thread(target=sim.run_in_real_time, daemon=True).start()
        outcome = fly(PLAN, URI, sim.deck, tmp_path, blind_options())
    assert Condition.LINK_SILENT in [reason for _, _, reason in outcome.changes]
    assert outcome.state is State.LANDED
    assert dongle.connections > 1
    assert not any(packet[0] >> 4 == 3 for packet in dongle.sent)
    assert (sim.truth.wall_contacts, sim.truth.cuts_in_the_air) == (0, 0)


@pytest.mark.parametrize("in_range", [False, True])
def test_a_vehicle_that_is_off_or_hung_is_given_up(dongle, monkeypatch, in_range):
    monkeypatch.setattr("crackfly.groundstation.flight.vehicle.link.SILENCE_S", 0.5)
    monkeypatch.setattr("crackfly.groundstation.flight.vehicle.link.HANDSHAKE_S", 1e6)
    dongle.is_in_range = staticmethod(lambda: in_range)
    with socket.socket(type=socket.SOCK_DGRAM) as hung:
        hung.bind(("127.0.0.1", 0))
        dongle.relay.connect(hung.getsockname())
        with pytest.raises(CrackflyError, match="Switch it on"), Link(URI, Clock()):
            pass
