"""A monitor's settings for one handset, from those of the whole system."""

from collections.abc import Mapping
from typing import Any

from muster_station.plan.checks.closed_devices import serial_numbers


def handset_settings(
    driver: str, settings: Mapping[str, Any], modality: str, index: int
) -> dict[str, Any]:
    own = dict(settings)
    if "serial" in own:
        own["serial"] = serial_numbers(own)[index]
    return {"modality": modality} | own if driver.casefold() == "android" else own
