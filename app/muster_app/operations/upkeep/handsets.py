"""Whom this station's handsets hold, and a wipe that is confirmed outside a visit."""

from collections.abc import Sequence

from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.store.records import handsets
from muster_station.store.records.handsets import Handset as Handset
from muster_station.store.study import Study

listed = handsets.in_study


def confirm_wiped(study: Study, names: Sequence[str]) -> None:
    """Each name is SYSTEM/HANDSET, or the handset's alone if no other system has such a one."""
    known = {f"{handset.system}/{handset.name}": handset for handset in listed(study)}
    with study.atomic():
        for name in names:
            typed = name.strip().casefold()
            fits = [h for key, h in known.items() if typed in (key.casefold(), h.name.casefold())]
            if len(fits) != 1:
                raise MusterError(
                    f"'{name}' does not name one handset. {suggest(name, list(known))}"
                )
            if fits[0].handles:
                handsets.note_wiped(study, fits[0])
