"""Logs the room's conditions at the plan's interval, during visits and between them."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from muster_station.errors import MusterError, StorageFault
from muster_station.plan.posts import DESK
from muster_station.plan.values import Range
from muster_station.ports import HOTTEST_ROOM_C, RANGES, UNITS, Quantity, Reading, with_signs
from muster_station.runner.equipment import EquipmentPort
from muster_station.store.records.events import EventKind
from muster_station.store.records.station import SENSOR
from muster_station.store.study import Study

BY_HAND = "by hand"
_RETRY_S = 5.0
_HURRIED_S = 1.0


@dataclass(frozen=True)
class Condition:
    """One quantity, now. A silent one has no value: none is carried forward."""

    quantity: Quantity
    state: Literal["ok", "out_of_range", "silent"]
    value: float | None
    limits: Range


class RoomLog:
    """Follows the plan as it was when made. After an amendment, stop it and make another.

    Given a `post`, it reads only the sensors that stand there. Those of no post are at the `DESK`.
    """

    def __init__(self, study: Study, equipment: EquipmentPort, post: str | None = None) -> None:
        self._post, self._post_of = post, study.plan.post_of_sensor
        planned = study.plan.environment.sensors
        self.sensors = [name for name in planned if post in (None, self._post_of(name) or DESK)]
        self.adjust: Callable[[Reading], Reading] = lambda reading: reading
        """A rehearsal's simulated room follows the levels through this."""
        self.faults: dict[str, str] = {}
        """The fault of each silent sensor."""
        self._study = study
        self._equipment = equipment
        self._plan = study.plan.environment
        self._latest: dict[Quantity, tuple[float, str, float]] = {}
        self._limits = self._plan.limits
        self._is_hurried = False
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Read each sensor on a thread of its own, so that a silent one holds up no other."""
        for name in self.sensors:
            thread = threading.Thread(
                target=self._follow, args=(name,), name=f"muster-room-{name}", daemon=True
            )
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def expect(self, limits: Iterable[tuple[Quantity, Range]], *, hurry: bool = False) -> None:
        """A level's limits replace the plan's. With `hurry`, a visit is waiting for a reading."""
        self._limits, self._is_hurried = self._plan.limits | dict(limits), hurry

    def poll(self, name: str) -> None:
        """Read one sensor once. A fault starts a gap, which lasts until the next reading."""
        if self._study.plan.post_of_sensor(name) != self._post_of(name):
            return  # An amendment has moved it, and an idle post learns that at its next turn.
        try:
            self._save(name, self._read(name))
        except StorageFault as fault:
            self.faults[name] = str(fault)
        except MusterError as fault:
            if name not in self.faults:
                self._event("sensor_silent", name)
            self.faults[name] = str(fault)
        else:
            if self.faults.pop(name, None) is not None:
                self._event("sensor_back", name)

    def key_in_all(self, values: dict[Quantity, float]) -> None:
        """Store readings that the operator took by hand. One impossible value refuses them all."""
        self._save(BY_HAND, [_check(Reading(*pair)) for pair in values.items()])

    def conditions(self) -> list[Condition]:
        plan, now_s = self._plan, self._study.clock.now_s()
        expected = self._limits if self._post is None else {}  # Others may be read elsewhere.
        found = []
        for quantity in UNITS:
            if quantity not in (*expected, *plan.by_hand, *self._latest):
                continue
            limits = self._limits.get(quantity, Range())
            at_s, sensor, value = self._latest.get(quantity, (-math.inf, "", 0.0))
            if quantity == "temperature" and limits.most is None and value > HOTTEST_ROOM_C:
                limits = Range(least=limits.least, most=HOTTEST_ROOM_C)  # Is it Fahrenheit?
            if now_s - at_s > plan.fresh_s or sensor in self.faults:
                found.append(Condition(quantity, "silent", None, limits))
            else:
                holds = limits.holds(value)
                found.append(Condition(quantity, "ok" if holds else "out_of_range", value, limits))
        return found

    def _read(self, name: str) -> list[Reading]:
        station = self._study.station
        sensor = self._equipment.sensor(name, self._plan.sensors[name])
        parts = {"sensor": sensor.open()}
        if changes := station.changes(device_name(name), parts):
            raise MusterError(f"{changes[0]}. Accept the change in the pre-flight check.")
        station.accept(device_name(name), parts)
        return [_check(self.adjust(reading)) for reading in sensor.read()]

    def _save(self, name: str, readings: list[Reading]) -> None:
        post = self._post or self._post_of(name)
        self._study.events.add_readings(name, readings, self._plan.fresh_s, post)
        now_s = self._study.clock.now_s()
        self._latest = self._latest | {r.quantity: (now_s, name, r.value) for r in readings}

    def _event(self, kind: EventKind, name: str) -> None:
        with contextlib.suppress(StorageFault):  # The gap still shows, as missing readings.
            self._study.events.add(kind, detail=name)

    def _follow(self, name: str) -> None:
        clock = self._study.clock
        while not self._stopping.is_set():
            began_s = clock.now_s()
            self.poll(name)
            interval_s = min(self._plan.interval_s, _RETRY_S if name in self.faults else math.inf)
            left_s = interval_s - (clock.now_s() - began_s)
            while not self._stopping.wait(min(left_s, _HURRIED_S)):
                left_s -= _HURRIED_S
                if left_s <= 0 or self._is_hurried:
                    break


def device_name(sensor: str) -> str:
    """A sensor's name among the configurations."""
    return f"{SENSOR}{sensor}"


def _check(reading: Reading) -> Reading:
    least, most = RANGES[reading.quantity]
    if not least <= reading.value <= most:
        unit, name = with_signs(UNITS[reading.quantity]), reading.quantity.replace("_", " ")
        raise MusterError(f"{reading.value:g} {unit} is not a possible {name}.")
    return reading
