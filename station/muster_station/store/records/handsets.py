"""What this station's handsets hold.

A wipe has two steps: `release` before the operator is asked, and `note_wiped` afterwards. So after
a kill between them, nobody is compared with a handset that may already be empty.
"""

from dataclasses import dataclass

from muster_station.protocol.handsets import WIPED, handset_of
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records


@dataclass(frozen=True)
class Handset:
    system: str
    name: str
    handles: tuple[str, ...] = ()
    """Every enrolment that was begun on it since its last wipe, oldest first."""
    holder: str | None = None
    """The subject whose valid reference it holds."""

    def __str__(self) -> str:
        state = "must be wiped" if self.handles else "holds nobody"
        state = f"holds {self.holder}" if self.holder else state
        return f"Handset {self.name} of {self.system} {state}."


def of(study: Records, system: str, planned: tuple[str, ...]) -> list[Handset]:
    """The planned ones, and any other that still holds something. The longest used is first."""
    begun = study.ledger.rows(
        """SELECT s.handle, s.station FROM transaction_starts s
        JOIN transaction_records t ON t.id = s.transaction_id
        WHERE t.system = ? AND t.kind = 'enrolment' ORDER BY s.id""",
        system,
    )
    gone = tombstones.gone_from_devices(study)
    left = [held.handle for held in tombstones.left_on(study, system)]
    left += (
        handle
        for handle, station in begun
        if handle and (system, handle) not in gone and study.station.has_devices_of(station)
    )
    holders = {found.handle: s for s, found in study.references.valid(system).items()}
    handsets = []
    for name in filter(None, dict.fromkeys([*map(handset_of, left), *planned])):
        handles = tuple(handle for handle in left if handset_of(handle) == name)
        handsets.append(
            Handset(system, name, handles, holders.get(handles[-1]) if handles else None)
        )
    return handsets


def in_study(study: Records) -> list[Handset]:
    """Also those of systems that an amendment has taken out of the plan."""
    systems = {n: s for version in study.plans.all() for n, s in version.plan.systems.items()}
    systems |= study.plan.systems
    found = [h for n, s in systems.items() if s.handsets for h in of(study, n, s.handsets)]
    return sorted(found, key=lambda handset: (handset.system, handset.name))


def release(study: Records, handset: Handset) -> None:
    with study.atomic():
        for handle in handset.handles:
            sql = "SELECT id FROM reference_records WHERE handle = ?"
            for id in study.ledger.column(sql, handle):
                study.references.void(id, WIPED, study.station.operator)


def note_wiped(study: Records, handset: Handset) -> None:
    """The events belong to no visit, so that they outlast the erasure of whoever was there."""
    with study.atomic():
        release(study, handset)
        for handle in handset.handles or (f"{handset.name}/",):
            study.events.add("wiped", system=handset.system, detail=handle)
