"""Writes a cfclient Lighthouse file to the vehicle's permanent storage, and reads it back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cflib.crazyflie.mem import LighthouseBsCalibration, LighthouseBsGeometry, LighthouseMemHelper
from cflib.localization import LighthouseConfigFileManager, LighthouseConfigWriter

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.base_stations import STOCK_FIRMWARE_STATIONS, BaseStations
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import SupervisorFlag

LIGHTHOUSE_MEMORY = 0x14
PATIENCE_S = 10.0
_WATCHED = ("lighthouse.bsAvailable", "lighthouse.bsGeoVal", "supervisor.info")


def write_base_stations(
    stations: BaseStations,
    uri: str,
    backup: Path,
    clock: Clock | None = None,
    progress: Progress = no_progress,
) -> None:
    """What the vehicle held before is saved to `backup`. Stations that the file lacks are forgotten."""
    if not stations.geos:
        raise CrackflyError("The file holds no geometry. Estimate it in cfclient, and save it again.")
    refuse_to_overwrite(backup)
    geos = {
        key: LighthouseBsGeometry.from_file_object(geo.model_dump()) for key, geo in stations.geos.items()
    }
    calibs = {
        key: LighthouseBsCalibration.from_file_object(each.model_dump())
        for key, each in stations.calibs.items()
    }
    with Link(uri, clock or Clock()) as link:
        live: dict[str, float] = {}
        count = _station_count(link, live, max([*geos, *calibs]))
        progress("Saving what the vehicle holds", 0.0)
        old_type = int(link.parameter("lighthouse.systemType") or 2)
        LighthouseConfigFileManager.write(backup, *_read(link), old_type)
        progress("Writing", 0.4)
        _write(link, count, geos, calibs, None if old_type == stations.system_type else stations.system_type)
        progress("Verifying", 0.7)
        read_geos, read_calibs = _read(link)
        mask = sum(1 << key for key in geos)
        in_use = link.wait(lambda: live.get("lighthouse.bsGeoVal", mask) == mask, 2.0)
    if not (in_use and _same(geos, read_geos) and _same(calibs, read_calibs)):
        raise CrackflyError(
            f"The vehicle does not hold what was written. Try again; the old data is in {backup}."
        )


def _station_count(link: Link, live: dict[str, float], highest_id: int) -> int:
    """cflib would write sixteen, of which stock firmware refuses twelve."""
    if link.memory_id(LIGHTHOUSE_MEMORY) is None:
        raise CrackflyError("The vehicle has no Lighthouse memory. Fit the Lighthouse deck and restart it.")
    link.log(_WATCHED, 100, lambda stamp_ms, values: live.update(values))
    link.wait(lambda: bool(live), 1.0)
    if int(live.get("supervisor.info", 0)) & SupervisorFlag.FLYING:
        raise CrackflyError("The vehicle is flying. Land it first.")
    count = int(live.get("lighthouse.bsAvailable", 0)).bit_length() or STOCK_FIRMWARE_STATIONS
    if highest_id >= count:
        raise CrackflyError(
            f"The file uses channel {highest_id + 1}, but this firmware takes channels 1 to {count}. "
            "Change that station's channel in cfclient."
        )
    return count


def _write(
    link: Link, count: int, geos: Mapping[int, Any], calibs: Mapping[int, Any], kind: int | None
) -> None:
    stored: list[bool] = []  # cflib ignores the firmware's answer to "make it permanent"
    localisation = link.cf.loc
    localisation.receivedLocationPacket.add_callback(
        lambda packet: stored.append(packet.data) if packet.type == localisation.LH_PERSIST_DATA else None
    )
    writer = LighthouseConfigWriter(link.cf, nr_of_base_stations=count)
    written = _answer(link, lambda done: writer.write_and_store_config(done, geos, calibs or None, kind))
    if not (written and all(stored)):
        raise CrackflyError("The vehicle refused the Lighthouse data. Restart it and try again.")


def _read(link: Link) -> tuple[dict[int, Any], dict[int, Any]]:
    helper = LighthouseMemHelper(link.cf)
    return _answer(link, helper.read_all_geos), _answer(link, helper.read_all_calibs)


def _answer(link: Link, ask: Callable[[Callable[[Any], None]], None]) -> Any:
    answers: list[Any] = []
    ask(answers.append)
    if not link.wait(lambda: bool(answers), PATIENCE_S):
        raise CrackflyError("The vehicle stopped answering. Restart it and try again.")
    return answers[0]


def _same(written: Mapping[int, Any], read: Mapping[int, Any]) -> bool:
    def packed(record: Any) -> bytearray:
        data = bytearray()
        record.add_mem_data(data)
        return data

    return all(key in read and packed(record) == packed(read[key]) for key, record in written.items())
