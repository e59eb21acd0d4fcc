"""Reduces readings to the named conditions of the safety table. It takes plain values only."""

from dataclasses import dataclass, field

from crackfly.groundstation.flight.safety.policy import TROUBLE, Condition
from crackfly.groundstation.flight.safety.steps import RESTART_M
from crackfly.groundstation.flight.vehicle.deck import STALL_S

LINK_SILENT_S = 0.5
LOW_V, LOW_FOR_S = 3.2, 1.5  # the firmware's own "low"; about 45 s of flight are left
STATION_HIDDEN_S, NO_STATION_S = 0.3, 3.0
DRIFTING_SIGMA_M, LOST_SIGMA_M = 0.04, 0.1
OFF_COURSE_M, OFF_COURSE_S = 0.2, 0.3
TROUBLE_LASTS_S, SILENCE_LASTS_S = 10.0, 5.0
CALM_S, LONGEST_CALM_S = 0.6, 2.4  # the first is for each recent retreat
RETREATS, RESTARTS, RECENT_S = 7, 3, 30.0
MOST_STEPPED_SHARE = 0.5
# Near the wall, less is tolerated: each limit is a share of the planned clearance, within bounds in metres.
JUMP = (0.2, 0.04, 0.1)
UNCERTAIN = (0.1, 0.01, 0.05)
TOO_CLOSE = (0.33, 0.035, 0.2)


@dataclass(frozen=True)
class Readings:
    """The defaults are a healthy flight. None is what the firmware does not report."""

    time_s: float
    clearance_m: float = 0.25  # of the setpoint
    telemetry_age_s: float = 0.0  # by its stamp, however lately it arrived
    frame_age_s: float = 0.0
    battery_v: float | None = None
    motors_locked: bool = False
    has_fix: bool | None = None
    stations_short: bool = False
    jump_m: float = 0.0
    stepped_share: float = 0.0  # of the survey's clearance, that lasting steps may have used up
    sigma_rise_m: float = 0.0  # above its steady level, on the worst axis
    sigma_rise_toward_wall_m: float = 0.0
    off_course_m: float = 0.0
    too_close_m: float = 0.0  # nearer to the wall than the setpoint has lately been


@dataclass
class Monitor:
    _since_s: dict[str, float] = field(default_factory=dict)
    _retreats_s: list[float] = field(default_factory=list)
    _restarts_s: list[float] = field(default_factory=list)  # of the estimator

    def note_retreat(self, time_s: float) -> None:
        self._retreats_s.append(time_s)

    def conditions(self, now: Readings, holding: bool = False) -> set[Condition]:
        found = {Condition.LINK_SILENT} if now.telemetry_age_s > LINK_SILENT_S else self._of_vehicle(now)
        if now.frame_age_s > STALL_S:
            found.add(Condition.STREAM_STALLED)
        if now.has_fix is False or now.sigma_rise_m > DRIFTING_SIGMA_M:  # by the last word, however old
            found.add(Condition.POSITION_DRIFTING)
        restarted = now.jump_m > RESTART_M and not (
            self._restarts_s and now.time_s - self._restarts_s[-1] < 1
        )
        if restarted:
            self._restarts_s.append(now.time_s)
        retreats, restarts = (
            sum(now.time_s - time_s < RECENT_S for time_s in times)
            for times in (self._retreats_s, self._restarts_s)
        )
        quiet = holding and found.isdisjoint(TROUBLE)
        calm = self._lasts("calm", quiet, now, min(CALM_S * max(retreats, 1), LONGEST_CALM_S))
        over_time = {
            Condition.CALM: calm,
            Condition.TROUBLE_LASTS: self._lasts("held", holding and not calm, now, TROUBLE_LASTS_S)
            or now.telemetry_age_s > SILENCE_LASTS_S,
            Condition.KEEPS_RETREATING: retreats >= RETREATS or restarts >= RESTARTS,
        }
        return found | {condition for condition, holds in over_time.items() if holds}

    def _of_vehicle(self, now: Readings) -> set[Condition]:
        def limit_m(share: float, least_m: float, most_m: float) -> float:
            return min(max(share * now.clearance_m, least_m), most_m)

        blind = now.has_fix is False
        low = now.battery_v is not None and now.battery_v < LOW_V
        uncertain = now.sigma_rise_toward_wall_m > limit_m(*UNCERTAIN) or now.sigma_rise_m > UNCERTAIN[2]
        # A filter that has just restarted is very uncertain, for a moment.
        lost = self._lasts("lost", now.sigma_rise_m > LOST_SIGMA_M / (2 if blind else 1), now, 0.3)
        table = {
            Condition.MOTORS_LOCKED: now.motors_locked,
            Condition.BATTERY_LOW: self._lasts("low", low, now, LOW_FOR_S),
            Condition.STATION_HIDDEN: self._lasts("hidden", now.stations_short, now, STATION_HIDDEN_S)
            or blind,
            Condition.POSITION_LOST: self._lasts("blind", blind, now, NO_STATION_S) or lost,
            Condition.POSITION_STEPPED: now.stepped_share > MOST_STEPPED_SHARE,
            Condition.POSITION_JUMP: now.jump_m > limit_m(*JUMP),
            Condition.POSITION_UNCERTAIN: uncertain,
            Condition.TOO_CLOSE: now.too_close_m > limit_m(*TOO_CLOSE),
            Condition.OFF_COURSE: self._lasts(
                "off course", now.off_course_m > OFF_COURSE_M, now, OFF_COURSE_S
            ),
        }
        return {condition for condition, holds in table.items() if holds}

    def _lasts(self, name: str, holds: bool, now: Readings, duration_s: float) -> bool:
        if not holds:
            self._since_s.pop(name, None)
        return holds and now.time_s - self._since_s.setdefault(name, now.time_s) >= duration_s
