"""Lighthouse base stations as cfclient saves them, and where they reach the vehicle."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.yaml_files import Document, read_yaml, validate
from crackfly.flight_plans.airspace import Airspace, crosses_boxes
from crackfly.flight_plans.fields import Position

STOCK_FIRMWARE_STATIONS = 4
# By version: the range in metres, and the angles swept across and up, in degrees.
_REACH = {1: (5.0, 120.0, 120.0), 2: (6.0, 150.0, 110.0)}
_LEAST_ELEVATION_DEG = 5.0  # the deck's sensors face up

_StationId = Annotated[int, Field(ge=0, le=15)]


class Geometry(Document):
    origin: Position
    rotation: tuple[Position, Position, Position]  # world from station, which looks along its x axis

    @model_validator(mode="after")
    def _check_rotation(self) -> Self:
        matrix = np.array(self.rotation)
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) or np.linalg.det(matrix) < 0:
            raise ValueError("its rotation is not a rotation matrix. Estimate the geometry again in cfclient")
        return self


class Sweep(Document):
    phase: float
    tilt: float
    curve: float
    gibmag: float
    gibphase: float
    ogeemag: float
    ogeephase: float


class StationCalibration(Document):
    uid: int = Field(default=0, ge=0, lt=2**32)
    sweeps: tuple[Sweep, Sweep]


class BaseStations(Document):
    model_config = ConfigDict(extra="ignore")

    type: Literal["lighthouse_system_configuration"]
    version: Annotated[Literal["1", "2"], BeforeValidator(str)]
    system_type: int = Field(default=2, ge=1, le=2, alias="systemtype")
    geos: dict[_StationId, Geometry] = Field(default_factory=dict)
    calibs: dict[_StationId, StationCalibration] = Field(default_factory=dict)

    def count_in_sight(self, airspace: Airspace, points_wall: ArrayLike) -> Array:
        """How many stations reach each of the points (points, 3), given in the wall's frame."""
        points = np.reshape(points_wall, (-1, 3))
        counts = np.zeros(len(points), int)
        for station in self.geos.values():
            origin = airspace.to_wall(station.origin)
            if origin[2] > 0:
                counts += self._sweeps(station, airspace.to_world(points)) & ~_hidden(
                    airspace, origin, points
                )
        return counts

    def _sweeps(self, station: Geometry, points_world: Floats) -> Mask:
        range_m, across_deg, up_deg = _REACH[self.system_type]
        beams = points_world - station.origin
        lengths_m = np.linalg.norm(beams, axis=1)
        ahead, left, up = (beams @ np.array(station.rotation)).T
        return np.asarray(
            (lengths_m <= range_m)
            & (np.degrees(np.abs(np.arctan2(left, ahead))) <= across_deg / 2)
            & (np.abs(up) <= lengths_m * np.sin(np.radians(up_deg / 2)))
            & (-beams[:, 2] >= lengths_m * np.sin(np.radians(_LEAST_ELEVATION_DEG)))
        )


def read_base_stations(path: Path) -> BaseStations:
    return validate(BaseStations, read_yaml(path), path)


def _hidden(airspace: Airspace, origin_wall: Floats, points_wall: Floats) -> Mask:
    hidden = np.zeros(len(points_wall), bool)
    for solid in airspace.solids_m:
        hidden |= crosses_boxes(origin_wall, points_wall, solid[None])
    return hidden
