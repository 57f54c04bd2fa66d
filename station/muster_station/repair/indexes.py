"""Mending the vault's index from its other versions."""

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from muster_station.crew import members
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.protocol.pseudonyms import number_of
from muster_station.repair.places import Places
from muster_station.repair.work import RepairWork
from muster_station.store.db import schema
from muster_station.store.erasure import redaction, suppression
from muster_station.store.folder import layout, staging, steady_copy
from muster_station.store.merge import vault_union
from muster_station.store.records import tombstones
from muster_station.store.records.records import LOSS, Records
from muster_station.store.vault import keys, pairing, subject_files, vault
from muster_station.store.vault.vault import Vault, WrongPassphrase

_MOST_NAMED = 5


@dataclass
class Indexes:
    """The versions that open and are whole."""

    key: keys.Key | None = None
    """The study's. None if it has no vault yet."""
    own: Vault | None = None
    others: list[Vault] = field(default_factory=list)
    locked: list[Path] = field(default_factory=list)
    """Copies that have a passphrase which was not given, such as the study's earlier one."""

    @property
    def every(self) -> list[Vault]:
        return [self.own, *self.others] if self.own else self.others

    def keep_those_of(self, study_id: str | None) -> None:
        fitting = [
            index for index in self.every if not index.stamp or index.stamp.study == study_id
        ]
        self.own = self.own if self.own in fitting else None
        self.others = [index for index in self.others if index in fitting]


def open_all(
    places: Places, secret: keys.Secret, stack: ExitStack, of_copies: Sequence[str] = ()
) -> Indexes:
    """`secret` is the study's own, and `of_copies` are further passphrases to try on its copies."""
    folder, others = places.study, []
    if not (layout.vault_files(folder) or places.index_files()):
        return Indexes()
    own = _open(folder / layout.INDEX, [secret], stack) if vault.exists(folder) else None
    recorded = [keys.key_for(folder, secret, salt) for salt in keys.salts(folder)]
    known = [own.key] if own else [key for key in recorded if not keys.rules_out(folder, key)]
    if known or not recorded:
        tried = (_open(file, [*known, secret], stack) for file in places.index_files())
        others = [other for other in tried if other]
        # Without keys.json, only the study's own backups show what its passphrase was.
        known += (other.key for other in others if other.folder in places.own)
    if not known:
        raise WrongPassphrase(f"That is not the passphrase of {folder}.")
    found = Indexes(known[0], own, others)
    for copy in places.folders:
        if copy != folder.resolve() and vault.exists(copy) and _is_locked(copy, found):
            if opened := _open(copy / layout.INDEX, list(of_copies), stack):
                others.append(opened)
            else:
                found.locked.append(copy)
    return found


def _is_locked(copy: Path, found: Indexes) -> bool:
    """With the salt of a known key, or one that its keys.json lacks, it is damaged instead."""
    salt, known = keys.salt_of(copy / layout.INDEX), [found.key, *(i.key for i in found.every)]
    return salt in (keys.salts(copy) or [salt]) and salt not in [key.salt for key in known if key]


def _open(file: Path, secrets: list[keys.Secret], stack: ExitStack) -> Vault | None:
    for secret in secrets:
        with suppress(MusterError):
            opened = stack.enter_context(closing(Vault(file.parent.parent, secret, index=file)))
            opened.check_index()
            return opened
    return None


def mend(work: RepairWork, study: Records, found: Indexes, key: keys.Key) -> Vault:
    """Gives the draft's vault, with all the people and notes that any version has."""
    own, change = found.own, study.station.recall(pairing.INDEX_CHANGE)
    is_faulty = own is None or any(pairing.index_faults(study, own))
    draft = _begin_draft(work, study, key, has_own=own is not None)
    before = draft.people(), draft.notes()
    if own is not None:
        _erase_again(work, study, draft, None if own.has_change(change) else found.others)
    ours, held = study.subjects.record_ids(), draft.record_ids()
    draft.remove_people(subject for subject, id in ours.items() if held.get(subject, id) != id)
    if is_faulty or study.events.of_kind(LOSS):
        for other in found.others:
            draft.take_people(other, _shared_people(study, other, work.places))
            draft.take_changes(other)
        redact = redaction.for_the_erased(study, [draft, *found.others])
        vault_union.take_notes(study, draft, found.others, redact)
    if is_faulty or before != (draft.people(), draft.notes()):
        work.done.append("The vault's index was brought in step with study.db.")
    if tombstones.erased_subjects(study) & draft.people().keys():
        work.done.append("Erased people were taken out of the index again.")
        tombstones.mark_unfinished(study)
    if not draft.has_change(change):
        work.lose("the latest changes to names, contacts, PINs or notes")
    return draft


def _begin_draft(work: RepairWork, study: Records, key: keys.Key, *, has_own: bool) -> Vault:
    staging.make_folder(work.draft / layout.VAULT)
    for folder in work.places.own:
        if keys.has_recovery_key(folder, key.salt) and not keys.rules_out(folder, key):
            staging.copy_file(folder / layout.KEYS, work.draft / layout.KEYS)
            if not keys.has_recovery_key(work.folder, key.salt):
                work.done.append(f"The recovery key was restored from {folder / layout.KEYS}.")
            break
    if key.salt not in keys.salts(work.folder) or keys.rules_out(work.folder, key):
        work.done.append(f"{layout.KEYS} was written afresh.")
    keys.record(work.draft, key)
    if has_own:
        steady_copy.copy(work.folder / layout.INDEX, work.draft / layout.INDEX)
    draft = Vault(work.draft, key, upgrade=True)
    draft.on_change = partial(study.station.remember, pairing.INDEX_CHANGE)
    if draft.stamp is None:
        draft.pair(pairing.stamp_of(study), study.subjects.record_ids())
    return draft


def _shared_people(study: Records, other: Vault, places: Places) -> dict[str, str]:
    """The study's subjects who are the same people in the other index, with their records' ids."""
    ours, theirs = study.subjects.record_ids(), other.record_ids()
    if other.stamp is None:  # In format 1, only the study.db beside it can tell.
        beside = ours if other.folder in places.own else {}
        with suppress(MusterError), closing(schema.connect(other.folder / schema.DATABASE)) as db:
            beside = Records(other.folder, db, study.clock).subjects.record_ids()
        theirs = {subject: beside.get(subject) for subject in theirs}
    return {subject: id for subject, id in ours.items() if theirs.get(subject) == id}


def _erase_again(
    work: RepairWork, study: Records, draft: Vault, others: Sequence[Vault] | None
) -> None:
    """For each erasure that the index shows, and whose tombstone study.db has lost.

    With `others`, study.db may know people whom this index never had. Then only those count whose
    details in another index fit what was kept of an erased person.
    """
    if not (lost := sorted(study.lacks(suppression.noted(draft)))):
        return
    known = set(study.ledger.column("SELECT id FROM tombstones"))
    gone = study.subjects.registered() - draft.people().keys() - subject_files.listed(work.folder)
    if others is not None:
        kept = {draft.note(id) for id in lost}
        people = (item for other in others for item in other.people().items())
        gone &= {subject for subject, person in people if suppression.note_of(person) in kept}
    for subject in sorted(gone):
        if study.subjects.exists(subject):
            tombstones.bury(study, subject)
        work.done.append(f"{subject} had been erased, and is erased again.")
    # What keeps them out of later rosters moves to the new tombstones.
    new = sorted(set(study.ledger.column("SELECT id FROM tombstones")) - known)
    draft.put_notes({id: draft.note(old) for id, old in zip(new, lost, strict=False)})


def register_again(work: RepairWork, study: Records, draft: Vault) -> None:
    """Those whose rows are lost, so that their badges go to nobody else.

    Another station's people are left out, since they come back by a merge.
    """
    station, used = study.station, study.subjects.numbers_used()
    subjects = [
        subject
        for subject in sorted(draft.people().keys() | subject_files.listed(work.folder))
        if number_of(subject) not in used
        if station.is_home_of(subject) and number_of(subject) >= station.first_number
    ]
    for subject in subjects:
        study.subjects.add(subject)
    draft.pair(pairing.stamp_of(study), study.subjects.record_ids())
    if subjects:
        work.done.append(
            f"{_named(subjects)}: registered again, with the same badge. Enter their demographic "
            "fields on the Crew page, or import the roster once more."
        )


def name_the_nameless(work: RepairWork, study: Records, draft: Vault) -> None:
    if nameless := sorted(study.subjects.registered() - draft.people().keys()):
        blank = {subject: Person(pin=members.new_pin()) for subject in nameless}
        draft.add_people(blank, study.subjects.record_ids())
        what = f"the name, contact and PIN of {_named(nameless)}"
        work.lose("some subjects' names, contacts and PINs", what)


def _named(subjects: Sequence[str]) -> str:
    more = len(subjects) - _MOST_NAMED
    return ", ".join(subjects[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
