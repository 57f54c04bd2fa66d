"""Checks of the keys that only a keyed system has: its handsets and its monitor."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from muster_station.plan.checks.faults import Fault
from muster_station.plan.model import Plan
from muster_station.plan.systems import DriverPlan, SystemPlan

_KEY = re.compile(r"(?<![0-9a-z])([0-9a-f]{2}[ :-]?){15}[0-9a-f]{2}(?![0-9a-z])|0x[0-9a-f]{32}")


def faults(name: str, system: SystemPlan) -> Iterator[Fault]:
    for key, message in (*_handset_faults(system), *_monitor_faults(system, system.monitor)):
        yield Fault(("systems", name, key), message)


def serial_numbers(settings: Mapping[str, Any]) -> list[str]:
    """A monitor's, in the handsets' order: a list, or one text with commas between."""
    given = settings.get("serial", "")
    listed = given if isinstance(given, list) else str(given).split(",")
    return [str(serial).strip() for serial in listed] or [""]


def _handset_faults(system: SystemPlan) -> Iterator[tuple[str, str]]:
    if not system.handsets:
        return
    if not system.keyed or system.mode != "verification":
        yield "handsets", "Only a keyed system that verifies has handsets. Remove them."
    if len({name.casefold() for name in system.handsets}) < len(system.handsets):
        yield "handsets", "Two handsets have the same name. Rename one."
    if system.instances:
        message = "A handset holds one reference. Make each of these a system of its own."
        yield "instances", message


def _monitor_faults(system: SystemPlan, monitor: DriverPlan | None) -> Iterator[tuple[str, str]]:
    if monitor is None:
        return
    if not system.keyed:
        yield "monitor", "Only a keyed system has a monitor. Write keyed = true, or remove it."
    if system.threshold is not None:
        yield "threshold", "With a monitor, the device's own decision counts. Remove it."
    if monitor.is_named("android") and not system.handsets:
        yield "handsets", 'A phone holds one person at a time. Name each phone, as in ["A", "B"].'
    if monitor.is_named("osdp") and _KEY.search(json.dumps(monitor.settings, default=str).lower()):
        message = "A plan is printed in reports, so it must not hold the key. Put it in a file."
        yield "monitor", f"{message} Name that file in the setting 'key_file'."
    listed = serial_numbers(monitor.settings)
    serials, needed = set(listed) - {""}, max(len(system.handsets), 1)
    if max(needed, len(listed)) > 1 and not len(serials) == len(listed) == needed:
        message = f"The setting 'serial' needs one serial number for each device, {needed} in all."
        yield "monitor", f"{message} List them in the handsets' order, with commas between."


def warnings(plan: Plan) -> Iterator[Fault]:
    for name, system in plan.systems.items():
        comes_back = any(visit.on(name).genuine for visit in plan.visits[1:])
        if comes_back and 0 < len(system.handsets) < plan.crew.size:
            yield Fault(
                ("systems", name, "handsets"),
                "There are fewer handsets than subjects, so most subjects enrol afresh at each "
                "visit. The results will not show how a reference ages.",
            )
