"""A monitor's settings for one handset, from those of the whole system."""

from collections.abc import Mapping
from typing import Any


def handset_settings(
    driver: str, settings: Mapping[str, Any], modality: str, index: int
) -> dict[str, Any]:
    """`serial` lists the handsets' serial numbers, in the handsets' order, with commas between."""
    own = dict(settings)
    if isinstance(serials := own.get("serial"), str):
        own["serial"] = serials.split(",")[index].strip()
    return {"modality": modality} | own if driver.casefold() == "android" else own
