"""Giving each of several stations its own copy of a study, with no network between them."""

from collections.abc import Sequence
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.protocol.pseudonyms import number_of
from muster_station.store.db import schema
from muster_station.store.folder import copies, layout, outputs, staging, stamps, steady_copy
from muster_station.store.records.records import Records
from muster_station.store.records.station import MAIN
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, check_new
from muster_station.store.vault import pairing

MOST_STATIONS = 24
_BLOCK = 1000


def split(study: Study, outs: Sequence[Path]) -> list[str]:
    """Make one copy in each folder, and give the stations' names. Recover the study first."""
    check(study, outs)
    first = number_of(study.subjects.next_pseudonyms(1)[0])
    with study.atomic():
        study.events.add(pairing.SPLIT, value=len(outs))
        make_main(study, number_beyond(study, first, len(outs)))
    names = [f"station-{index}" for index in range(1, len(outs) + 1)]
    with Snapshot(study.folder) as copy:
        for index, (name, out) in enumerate(zip(names, outs, strict=True)):
            place = {
                "station": name,
                "share_index": index,
                "share_count": len(outs),
                "first_number": first,
                "split_id": copy.ledger.value("SELECT max(id) FROM audit"),
            }
            copy.station.take_place(place)
            copies.note_once(study.folder, [out], "station")
            _write(copy, out)
    return names


def make_main(study: Records, first_number: int) -> None:
    """This copy is none of the stations, and registers subjects from that number on."""
    place = {"station": MAIN, "share_index": 0, "share_count": 1, "split_id": None}
    study.station.take_place(place | {"first_number": first_number})


def number_beyond(study: Records, number: int, stations: int) -> int:
    """A round number that no station reaches from `number`, even with twice the whole crew."""
    return (number + 2 * study.plan.crew.size * stations) // _BLOCK * _BLOCK + _BLOCK + 1


def check(study: Study, outs: Sequence[Path]) -> None:
    if study.station.share[1] > 1:
        raise MusterError(
            f"{study.folder} is already one station's copy. "
            "Merge the stations into a new folder, and split that."
        )
    if not 2 <= len(outs) <= MOST_STATIONS:
        raise MusterError(f"Name one new folder for each station: from 2 to {MOST_STATIONS}.")
    places = [folder.resolve() for folder in (study.folder, *outs)]
    for index, out in enumerate(outs, 1):
        if any(places[index].is_relative_to(p) for p in places[:index] + places[index + 1 :]):
            raise MusterError(f"{out} is, or lies in, another of these folders. Keep them apart.")
        outputs.check_not_musters(out)
        check_new(out)
    if study.mode is not None:
        study.check_plan_unchanged()


def _write(copy: Snapshot, out: Path) -> None:
    staging.make_folder(out)
    with layout.lock(out), staging.staged(out) as draft:
        copy.save(draft / schema.DATABASE)
        staging.make_folder(draft / layout.ATTACHMENTS)
        for name in (*layout.shared_files(copy.folder), *layout.vault_files(copy.folder)):
            steady_copy.copy(copy.folder / name, draft / name)
        if (draft / layout.VAULT).exists():
            stamps.write(draft, pairing.stamp_of(copy))
        copies.note(draft, copies.Copy(copy.folder, "source"))
