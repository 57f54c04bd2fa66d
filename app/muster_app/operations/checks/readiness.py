"""The one check of the equipment, which the Equipment page and `muster check` both run."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from muster_app.operations.checks.plug_in_check import PlugInCheck
from muster_app.operations.checks.preflight import Check, check_devices
from muster_drivers.equipment import Equipment
from muster_station.store.study import Study


def run_checks(
    study: Study,
    equipment: Equipment,
    corpora: Mapping[str, Path] | None = None,
    prompt: Callable[[str], None] | None = None,
    subject_from: str = "",
) -> Iterator[Check]:
    """Each plug-in against the contract, and then every device whose plug-ins kept it."""
    broken = set()
    plug_ins = PlugInCheck(equipment, corpora or {}, prompt, subject_from)
    for device, check in plug_ins.run(study.plan):
        if check.state == "failed":
            broken.add(device)
        yield check
    yield from check_devices(study, equipment, skip=broken)
