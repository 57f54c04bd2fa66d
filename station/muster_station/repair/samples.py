"""Mending the subjects' files from every version of each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.repair.work import RepairWork
from muster_station.store.checks import verify
from muster_station.store.merge import vault_union
from muster_station.store.records import tombstones
from muster_station.store.records.records import LOST, Records
from muster_station.store.vault import subject_files
from muster_station.store.vault.subject_files import SubjectFiles
from muster_station.store.vault.vault import Vault


def mend(work: RepairWork, study: Records, draft: Vault, indexes: Sequence[Vault]) -> None:
    stored = SubjectFiles(partial(subject_files.file_of, work.folder), draft.key_of, draft.lock)
    registered, known_lost = study.subjects.registered(), study.lost_items()
    with_files = subject_files.listed(work.folder)
    may_hide_erasure = bool(work.losses and with_files)
    for subject in sorted(registered):
        wanted = study.vault_items(subject)
        problems, whole = verify.subject_problems(study, stored, subject)
        if not problems and whole == len(wanted):
            continue
        if may_hide_erasure and subject not in with_files:
            work.done.append(
                f"The file of {subject} was gone, as it is after an erasure. Look in your own "
                f"records, and if {subject} had been erased, erase them again."
            )
        found = _gather(work, study, subject, [draft, *indexes])
        if problems or len(found) > whole:
            draft.files.put(subject, found.values())
            _replace(work, subject, f"was rebuilt, with {len(found):,} samples and references")
        if lost := wanted - found.keys() - known_lost:
            _give_up(work, study, subject, lost)
    with_keys = draft.people().keys() - tombstones.erased_subjects(study)
    for subject in sorted(with_files - registered - with_keys):
        _replace(work, subject, "was taken out, since it is of no subject of this study")


def _replace(work: RepairWork, subject: str, how: str) -> None:
    work.replaced.add(subject_files.file_of(Path(), subject))
    work.done.append(f"The file of {subject} {how}.")


def _gather(
    work: RepairWork, study: Records, subject: str, indexes: Sequence[Vault]
) -> dict[str, Sample]:
    """By digest. Only what the rows name is taken, so nothing that was erased comes back."""
    wanted, found = study.vault_items(subject), dict[str, Sample]()
    for holder in vault_union.holders(study, subject):
        for version in _versions(work, holder, indexes):
            for digest in wanted - found.keys():
                with suppress(MusterError):  # One at a time, so that a bad page costs one sample.
                    found.update(version.whole(holder, [digest]))
    return found


def _versions(work: RepairWork, subject: str, indexes: Sequence[Vault]) -> Iterator[SubjectFiles]:
    """Each file under each key that the subject has had."""
    keys = {index.key_of(subject) for index in indexes if subject in index.record_ids()}
    for file in work.places.subject_files(subject):
        for key in keys:
            path_of, key_of = {subject: file}.__getitem__, {subject: key}.__getitem__
            yield SubjectFiles(path_of, key_of, indexes[0].lock)


def _give_up(work: RepairWork, study: Records, subject: str, digests: set[str]) -> None:
    for digest in sorted(digests):
        study.set_fact(LOST, digest)
    references = [known for known in study.references.of(subject) if known.sha256 in digests]
    for reference in references:
        study.references.void(reference.id, "lost", study.station.operator)
    what = f"{len(digests):,} samples or references of {subject}"
    work.lose(
        "some samples or references", f"{what}, who has to enrol again" if references else what
    )
