"""Numbers as an operator types them."""

import math
import re
from contextlib import suppress

from muster_station.errors import MusterError


def typed_number(typed: str) -> float | None:
    """With a point or a comma before its decimals. None if nothing was typed."""
    if re.fullmatch(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*", typed):
        whole, decimal = (typed.strip().replace(",", mark) for mark in ("", "."))
        raise MusterError(f"'{typed.strip()}' can be read in two ways. Type {whole} or {decimal}.")
    if not typed.strip():
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(typed.replace(",", "."))):
            return value
    raise MusterError(f"'{typed[:40]}' is not a number. Type digits only, without a unit.")
