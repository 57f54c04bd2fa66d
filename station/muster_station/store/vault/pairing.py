"""Whether study.db, the vault's index and the subjects' files belong together.

The vault is written first and study.db after it, so a kill can leave the vault with something
that has no row. That is harmless. A part that was put back from an older copy is not:

- study.db is behind if it lacks a row that a stamp names;
- the index is behind if it lacks the last change that study.db knows of;
- a subject's file is behind if it lacks a sample that a row names, or has one that was removed.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Final

from muster_station.errors import REPAIR, MusterError, NeedsRepair
from muster_station.store.db import audit
from muster_station.store.folder import layout, stamps
from muster_station.store.folder.stamps import Stamp
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records
from muster_station.store.vault import subject_files
from muster_station.store.vault.subject_files import SubjectFiles
from muster_station.store.vault.vault import Vault

INDEX_CHANGE = "index_change"
"""In `local`: the last change of the index that study.db relies on."""
SWEEP_DUE = "sweep_due"
"""In `local`, while a subject's file still has the samples of a visit that was someone else's."""
SPLIT: Final = "split"
"""A kind of event. Without it, nothing would tell a study.db from before the split."""
_SWEPT_AT = "swept_at"
"""In `local`: study.db's last row when the subjects' files were last cleared of what has no row."""
_EXCUSED = "excused_rows"
"""In `local`: rows that stamps may name although this copy is known to lack them."""


def check_stamp_file(study: Records, stamp: Stamp | None) -> None:
    """Read the stamp before study.db, which a running station may be adding to."""
    if stamp is not None:
        _refuse(_stamp_file_faults(study, stamp))


def check_index(study: Records, vault: Vault) -> None:
    """Its pages, and that it belongs to this study.db."""
    vault.check_index()
    _refuse(index_faults(study, vault))


def check_subject(study: Records, vault: Vault, subject: str) -> None:
    """Call this before the subject's file is relied on or added to."""
    _refuse(subject_faults(study, vault.files, subject))


def check_not_ahead(study: Records, vault: Vault, subject: str) -> None:
    """Call this before anything is removed from the subject's file for having no row."""
    _refuse(_records_faults(study, vault.files.stamp(subject), f"{subject}.db"))


def _refuse(faults: Iterator[str]) -> None:
    for fault in faults:
        raise NeedsRepair(f"{fault} Nothing was changed. Put the right file back, or {REPAIR}.")


def _stamp_file_faults(study: Records, stamp: Stamp) -> Iterator[str]:
    if stamp.study != study.id:
        yield f"{study.ledger.file} and the vault beside it are of different studies."
    elif study.lacks(stamp.heads):
        yield _records_behind(study, "the vault")
    elif study.station.place != stamp.place and not _was_split_since(study, stamp):
        yield f"{study.ledger.file} and the vault beside it are of different stations."


def _was_split_since(study: Records, stamp: Stamp) -> bool:
    later = (event for event in study.events.of_kind(SPLIT) if event.id > max(stamp.heads))
    return study.station.share[1] == 1 and any(later)


def index_faults(study: Records, vault: Vault) -> Iterator[str]:
    index = study.folder / layout.INDEX
    # Each is read before the next, since a running station writes them in the opposite order.
    with_files = subject_files.listed(study.folder)
    stamp, people = vault.stamp, vault.record_ids()
    if stamp is not None and stamp.study != study.id:
        yield f"{index} and {study.ledger.file} are of different studies."
        return
    registered, erased = study.subjects.record_ids(), tombstones.erased_subjects(study)
    yield from _records_faults(study, stamp, "the vault's index")
    if unknown := unknown_in_format_1(study, vault):
        yield f"{_records_behind(study, 'the vault')} It lacks records of {_some(unknown)}."
    if not vault.has_change(study.station.recall(INDEX_CHANGE)):
        yield f"{index} is behind study.db: it lacks later changes to names, PINs or notes."
    if missing := (registered.keys() | with_files - erased) - people.keys():
        yield f"{index} is behind the rest of the study: it lacks {_some(missing)}."
    if others := [s for s, id in registered.items() if people.get(s) not in (None, id)]:
        yield f"In {index}, {_some(others)} is another person than in study.db."


def unknown_in_format_1(study: Records, vault: Vault) -> set[str]:
    """That format has no stamps, but its vault may have people or samples that study.db lacks.

    In a backup they may have come while it was taken, so only unknown people with samples count.
    """
    if vault.stamp is not None:
        return set()
    registered, with_files = study.subjects.registered(), subject_files.listed(study.folder)
    people = vault.people().keys() - registered - tombstones.erased_subjects(study)
    if (study.folder / layout.MANIFEST).exists():
        return people & with_files
    if tombstones.is_unfinished(study):
        return people
    # A kill in a transaction leaves a sample without its row.
    running = "SELECT subject FROM all_transactions WHERE started_at NOTNULL AND ended_at ISNULL"
    for subject in registered & with_files - set(study.ledger.column(running)):
        with suppress(MusterError):
            if vault.files.held(subject) - study.vault_items(subject):
                people.add(subject)
    return people


def subject_faults(study: Records, files: SubjectFiles, subject: str) -> Iterator[str]:
    stamp, held, wanted = files.stamp(subject), files.held(subject), study.vault_items(subject)
    yield from _records_faults(study, stamp, f"{subject}.db")
    written_at, swept_at = max(stamp.heads) if stamp else "", study.station.recall(_SWEPT_AT) or ""
    is_due = tombstones.is_unfinished(study) or study.station.recall(SWEEP_DUE)
    if held - wanted and written_at < swept_at and not is_due:
        yield f"{files.path(subject)} is behind study.db: it has samples that were since removed."
    if missing := wanted - held - study.lost_items():
        yield (
            f"{files.path(subject)} is behind study.db: it lacks {len(missing):,} of the "
            f"subject's samples and references, such as {min(missing)[:16]}."
        )


def _records_faults(study: Records, stamp: Stamp | None, holder: str) -> Iterator[str]:
    if stamp is not None and unexcused(study, stamp.heads):
        yield _records_behind(study, holder)


def _records_behind(study: Records, other: str) -> str:
    return (
        f"{study.ledger.file} is behind {other}: it ends on "
        f"{study.last_written:%Y-%m-%d at %H:%M} UTC, and the study went on after that."
    )


def _some(subjects: Iterable[str]) -> str:
    first, *more = sorted(subjects)
    return f"{first} and {len(more):,} more" if more else first


def note_sweep(study: Records) -> None:
    """From now on, a sample without a row can only be in a file written since."""
    last = study.ledger.value(f"SELECT max(id) FROM audit WHERE {audit.NOT_A_LOG}")
    with study.atomic():
        study.station.remember(_SWEPT_AT, last)
        study.station.remember(SWEEP_DUE, False)


def unexcused(study: Records, ids: Iterable[str]) -> set[str]:
    """Those of these rows that study.db lacks, and should have."""
    excused = audit.Extent.up_to(json.loads(study.station.recall(_EXCUSED) or "[]"))
    return study.lacks(id for id in ids if id not in excused)


def excuse(study: Records, ids: Iterable[str]) -> None:
    """For a backup that was taken while these rows were added, and for a loss that is accepted."""
    known = json.loads(study.station.recall(_EXCUSED) or "[]")
    ends = audit.Extent.up_to([*known, *ids]).ends
    study.station.remember(_EXCUSED, json.dumps(sorted(ends.values())))


def stamp_of(study: Records) -> Stamp:
    with study.ledger.lock:
        heads = audit.heads(study.ledger.connection, audit.NOT_A_LOG)
    return Stamp(study.id, tuple(sorted(heads)), study.station.place)


class Stamper:
    """Keeps the stamps of an open study, and its note of the index's last change, up to date."""

    def __init__(self, study: Records, found: Stamp | None) -> None:
        self._study = study
        self._stamp = found or stamp_of(study)
        self._seen = study.ledger.last_id, study.ledger.rollbacks
        self._vault: Vault | None = None
        self._index_changed = False
        study.ledger.after_commit = self._after_commit

    def follow(self, vault: Vault) -> None:
        self._vault = vault
        vault.on_change = self._note_change
        vault.files.current_stamp = lambda: self._stamp
        if vault.stamp is None:
            vault.pair(self._stamp, self._study.subjects.record_ids())
            stamps.write(self._study.folder, self._stamp)

    def stamp_index(self) -> None:
        self._index_changed = False
        with suppress(MusterError):  # A stamp may lag.
            if self._vault is not None and self._vault.stamp != self._stamp:
                self._vault.put_stamp(self._stamp)

    def _note_change(self, change: str) -> None:
        with self._study.atomic():
            self._index_changed = True
            self._study.station.remember(INDEX_CHANGE, change)

    def _after_commit(self) -> None:
        """The commit stands whatever happens here, so nothing may be raised."""
        study, ledger = self._study, self._study.ledger
        with suppress(MusterError, OSError), ledger.patiently(None):
            heads = self._stamp.heads
            if (seen := (ledger.last_id, ledger.rollbacks)) != self._seen:
                heads = (ledger.last_id,) if ledger.last_id else stamp_of(study).heads
            stamp = Stamp(self._stamp.study, heads, study.station.place)
            before, self._stamp, self._seen = self._stamp, stamp, seen
            if stamp != before:
                stamps.write(study.folder, stamp)
        if self._index_changed:
            self.stamp_index()
