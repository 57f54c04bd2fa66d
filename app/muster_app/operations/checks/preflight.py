"""Tests each device, the disk and the clock before a day's visits."""

import shutil
import time
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Literal

from muster_drivers.equipment import Equipment
from muster_station.errors import MusterError
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.ports import HOTTEST_ROOM_C, UNITS, Identity, with_signs
from muster_station.protocol.trial_kinds import kinds_asked_for
from muster_station.protocol.words import DIGIT_UTTERANCES
from muster_station.runner.room import device_name
from muster_station.runner.transaction.keyed import open_keyed
from muster_station.store.records.station import describe
from muster_station.store.study import Study

_LEAST_FREE_GB, _LOW_FREE_GB = 0.5, 5.0
_COARSEST_CLOCK_S = 1e-3


@dataclass(frozen=True)
class Check:
    """`changed` blocks that device until it is accepted."""

    name: str
    state: Literal["ok", "warning", "changed", "failed"]
    detail: str
    parts: dict[str, Identity] = field(default_factory=dict)


def check_devices(study: Study, equipment: Equipment, skip: Container[str] = ()) -> Iterator[Check]:
    """Slow, since it opens every device. A device seen for the first time is recorded."""
    plan = study.plan
    yield _disk(study)
    yield _clock(study)
    for name, system in plan.systems.items():
        if name not in skip:
            yield _guarded(name, partial(_system, study, equipment, name, system))
    for name, driver in plan.environment.sensors.items():
        if device_name(name) not in skip:
            yield _guarded(device_name(name), partial(_sensor, study, equipment, name, driver))
    voices = [s for s in plan.systems.values() if s.has_words and _hears_people(s)]
    if any(s.voice.check_digits and set(s.voice.levels) & set(DIGIT_UTTERANCES) for s in voices):
        yield _guarded("digit check", lambda: describe(equipment.transcriber().open()))
    if voices and any(trial.recording for trial in kinds_asked_for(plan)):
        yield _guarded(
            "speaker", lambda: describe(equipment.player(voices[0].voice.speaker).open())
        )


def check_host(study: Study, equipment: Equipment) -> Iterator[Check]:
    """A post's devices are checked when its turns open them."""
    yield _disk(study)
    yield _clock(study)
    for name, driver in study.plan.environment.sensors.items():
        if study.plan.post_of_sensor(name) is None:
            yield _guarded(device_name(name), partial(_sensor, study, equipment, name, driver))


def accept(study: Study, check: Check) -> None:
    """Acknowledge a changed device. That starts a new configuration period."""
    study.station.accept(check.name, check.parts)


def _hears_people(system: SystemPlan) -> bool:
    return system.source is None or not system.source.stands_in


def _guarded(name: str, test: Callable[[], Check | str]) -> Check:
    try:
        found = test()
    except MusterError as error:
        return Check(name, "failed", str(error))
    return Check(name, "ok", found) if isinstance(found, str) else found


def _system(study: Study, equipment: Equipment, name: str, system: SystemPlan) -> Check | str:
    rig = equipment.rig(name, system)
    if rig is None:
        return _keyed(study, equipment, name, system)
    try:
        return _compare(study, name, rig.open())
    finally:
        rig.close()


def _keyed(study: Study, equipment: Equipment, name: str, system: SystemPlan) -> Check | str:
    if not (monitors := equipment.monitors(name, system)):
        return "Worked by the operator."
    try:
        check = _compare(study, name, open_keyed(monitors))
    finally:
        for monitor in monitors.values():
            monitor.close()
    named = "; ".join(f"{part}: {describe(found)}" for part, found in check.parts.items())
    return replace(check, detail=named) if check.state == "ok" and system.handsets else check


def _sensor(study: Study, equipment: Equipment, name: str, driver: DriverPlan) -> Check:
    sensor = equipment.sensor(name, driver)
    parts = {"sensor": sensor.open()}
    readings = sensor.read()
    shown = ", ".join(f"{r.value:g} {with_signs(UNITS[r.quantity])}" for r in readings)
    check = _compare(study, device_name(name), parts, f". Reads {shown}")
    is_hot = any(r.quantity == "temperature" and r.value > HOTTEST_ROOM_C for r in readings)
    if is_hot and check.state == "ok":
        detail = f"{check.detail}. That is too hot for a room. Does it measure in Fahrenheit?"
        return replace(check, state="warning", detail=detail)
    return check


def _compare(study: Study, name: str, parts: dict[str, Identity], more: str = "") -> Check:
    if changes := study.station.changes(name, parts):
        return Check(name, "changed", "; ".join(changes), parts)
    study.station.accept(name, parts)
    return Check(name, "ok", "; ".join(map(describe, parts.values())) + more, parts)


def _disk(study: Study) -> Check:
    free_gb = shutil.disk_usage(study.folder).free / 1e9
    if free_gb < _LEAST_FREE_GB:
        return Check("disk", "failed", f"Only {free_gb:.2f} GB are free. Free some space.")
    if free_gb < _LOW_FREE_GB:
        return Check("disk", "warning", f"{free_gb:.1f} GB are free, which samples may fill.")
    return Check("disk", "ok", f"{free_gb:.0f} GB free.")


def _clock(study: Study) -> Check:
    now, last = study.clock.date(), study.last_written
    shown = f"{now:%Y-%m-%d %H:%M} (UTC{now:%z})"
    if study.mode != "rehearsal" and now < last - timedelta(minutes=1):
        recorded = f"{last.astimezone():%Y-%m-%d %H:%M}"
        detail = f"It is {shown}, before the last record at {recorded}. Check the date and time."
        return Check("clock", "warning", detail)
    if time.get_clock_info("perf_counter").resolution > _COARSEST_CLOCK_S:
        return Check("clock", "warning", "This computer cannot time to 1 ms.")
    return Check("clock", "ok", f"{shown}.")
