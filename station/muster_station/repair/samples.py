"""Gathering a subject's samples and references from every version of their file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.repair.places import Places
from muster_station.store.merge import vault_union
from muster_station.store.records.records import Records
from muster_station.store.vault.subject_files import SubjectFiles
from muster_station.store.vault.vault import Vault


def gather(
    study: Records, subject: str, places: Places, indexes: Sequence[Vault]
) -> dict[str, Sample]:
    """By digest. Only what the rows name is taken, so nothing that was erased comes back."""
    wanted, found = study.vault_items(subject), dict[str, Sample]()
    for holder in vault_union.holders(study, subject):
        for version in _versions(holder, places, indexes):
            for digest in wanted - found.keys():
                with suppress(MusterError):  # One at a time, so that a bad page costs one sample.
                    found.update(version.whole(holder, [digest]))
    return found


def _versions(subject: str, places: Places, indexes: Sequence[Vault]) -> Iterator[SubjectFiles]:
    """Each file under each key that the subject has had."""
    keys = {index.key_of(subject) for index in indexes if subject in index.record_ids()}
    for file in places.subject_files(subject):
        for key in keys:
            yield SubjectFiles(
                {subject: file}.__getitem__, {subject: key}.__getitem__, indexes[0].lock
            )
