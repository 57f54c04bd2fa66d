"""A repair: it builds sound files beside the study, and puts them all in place in one step.

What they replace moves to a folder before-repair-N. If something is in no copy, nothing is changed
until a person accepts the loss.
"""

import json
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from muster_station.crew import members
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.protocol.pseudonyms import number_of
from muster_station.repair import indexes, records, samples
from muster_station.repair.places import Places
from muster_station.store.backup import backup, backup_checks
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.erasure import redaction, suppression
from muster_station.store.folder import copies, layout, staging, stamps, steady_copy
from muster_station.store.folder.stamps import Stamp
from muster_station.store.merge import vault_union
from muster_station.store.offline import runs, upkeep
from muster_station.store.records import tombstones
from muster_station.store.records.records import LOSS, LOST
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from muster_station.store.vault import keys, pairing, subject_files
from muster_station.store.vault.subject_files import SubjectFiles
from muster_station.store.vault.vault import Vault


class Incomplete(MusterError):
    def __init__(self, losses: list[str], absent: list[Path]) -> None:
        lines = ["No copy that Muster can reach has the following, so nothing was changed:"]
        lines += (f"  {loss}" for loss in losses)
        lines += (f"{path} may have it, but is not connected." for path in absent)
        super().__init__("\n".join(lines))


class _Loss(NamedTuple):
    kind: str
    """For study.db, so it names nobody."""
    what: str


class _NothingToDo(Exception):
    pass


def repair(
    folder: Path,
    secret: keys.Secret,
    operator: str,
    named: Iterable[Path] = (),
    *,
    accept_loss: bool = False,
) -> list[str]:
    """Say what was done, which for a sound study is nothing. `named` are further copies."""
    if not (folder / layout.VAULT).exists() and not (folder / schema.DATABASE).exists():
        Snapshot(folder).close()
        return []
    try:
        with layout.lock(folder), staging.staged(folder) as draft, ExitStack() as stack:
            work = _Repair(Places.around(folder, named), draft, secret, stack)
            work.run(operator, accept_loss)
    except _NothingToDo:
        return []
    if work.losses:  # The count of erasures may have gone back, so it no longer tells.
        for copy in backup.managed(folder):
            copies.note(folder, replace(copy, deletions=-1))
    with Study(folder) as study:
        study.station.sign_in(operator)
        if work.key is not None:
            study.unlock(work.key)
        recover(study)
    return work.done + [f"The study goes on without {loss.what}." for loss in work.losses]


class _Repair:
    def __init__(self, places: Places, draft: Path, secret: keys.Secret, stack: ExitStack) -> None:
        self.done: list[str] = []
        self.losses: list[_Loss] = []
        self._places, self._folder, self._draft, self._stack = places, places.study, draft, stack
        self._replaced = {schema.DATABASE, layout.INDEX.as_posix(), layout.KEYS.as_posix()}
        self._has_lost_rows = False
        self._study: Snapshot
        own = records.read(self._folder, self._folder / schema.DATABASE)
        if own is not None:
            stack.enter_context(own.records)
        self.key, self._own, self._others = indexes.open_all(places, secret, stack)
        if self.key is None and own is not None and own.records.subjects.registered():
            raise MusterError(f"{self._folder} has lost its vault. Name a backup, which has one.")
        self._version = own

    def run(self, operator: str, accept_loss: bool) -> None:
        self._choose_records()
        study = self._study
        study.station.sign_in(operator)
        self._mend_runs()
        if self.key is not None:
            self._mend_keys(self.key)
            with closing(self._draft_index(self.key)) as vault:
                self._mend_index(vault)
                self._mend_subject_files(vault)
                self._conclude(accept_loss)
                if not vault.has_change(study.station.recall(pairing.INDEX_CHANGE)):
                    vault.note_change()
                vault.put_stamp(stamp := pairing.stamp_of(study))
            stamps.write(self._draft, stamp)
        else:
            self._conclude(accept_loss)
        study.save(self._draft / schema.DATABASE)
        kept = self._draft / layout.next_earlier_version(self._folder, "repair")
        for name in self._replaced:
            steady_copy.copy(self._folder / name, kept / name)
        staging.remove_too(
            self._draft, {*self._replaced, *(f"{n}-journal" for n in self._replaced)}
        )

    def _choose_records(self) -> None:
        own, in_file = self._version, stamps.read(self._folder)
        in_index = self._own.stamp if self._own else None
        ids = [stamp.study for stamp in (in_file, in_index) if stamp]
        study_id = next(iter(statistics.multimode(ids + ([own.records.id] if own else []))), None)
        own = own if own and own.records.id == study_id else None
        self._others = [o for o in self._others if not o.stamp or o.stamp.study == study_id]
        if in_index and in_index.study != study_id:
            self._own = None
        found = [stamp for stamp in (in_file, *self._stamps()) if stamp and stamp.study == study_id]
        place = found[0].place if found else None
        # A file that came from another station names rows that this one never had.
        heads = {id for stamp in found if stamp.place == place for id in stamp.heads}
        if own is not None:
            strict = set(in_file.heads) & heads if in_file else set()
            heads = pairing.unexcused(own.records, heads) | own.records.lacks(strict)
        best = own
        if best is None or heads or self._unregistered_in_format_1(best.records):
            best = records.fullest(self._places, study_id, heads, own)
        self._study = study = self._stack.enter_context(best.records)
        if best is not own:
            later = ", with the later rows that could still be read" if best.is_salvaged else ""
            self.done.append(f"study.db was restored from {best.file}{later}.")
        if place is None and own is not None and best.file.parent in self._places.others:
            place = own.records.station.place
        if place is not None and study.station.place != place:
            study.station.take_place(place)
            self.done.append(f"This copy is {study.station.name} again.")
        lacking = heads - study.extent.among(heads)
        is_unknown = own is None and in_file is None and not best.is_salvaged
        if lacking or is_unknown or self._unregistered_in_format_1(study):
            self._has_lost_rows = True
            pairing.excuse(study, lacking)
            rows = f"what was recorded after {study.last_written:%Y-%m-%d at %H:%M} UTC"
            kinds = "visits, corrections, erasures and withdrawals of consent"
            self.losses.append(_Loss(rows, f"{rows}, which may include {kinds}"))

    def _stamps(self) -> Iterator[Stamp | None]:
        """Those of the study's own index and subjects' files."""
        if self._own is not None:
            yield self._own.stamp
            for subject in self._own.people():
                with suppress(MusterError):
                    yield self._own.files.stamp(subject)

    def _unregistered_in_format_1(self, study: Snapshot) -> bool:
        return self._own is not None and bool(pairing.unknown_in_format_1(study, self._own))

    def _mend_runs(self) -> None:
        for file in runs.files(self._folder):
            if not any(upkeep.faults(self._study, [file])):
                continue
            name = file.relative_to(self._folder)
            self._replaced.add(name.as_posix())
            versions = (folder / name for folder in self._places.folders)
            sound = (f for f in versions if f.exists() and not any(upkeep.faults(self._study, [f])))
            if good := next(sound, None):
                steady_copy.copy(good, self._draft / name)
                self.done.append(f"{name} was restored from {good}.")
            else:
                self.done.append(f"{name} was set aside. Repeat that offline run.")

    def _mend_keys(self, key: keys.Key) -> None:
        staging.make_folder(self._draft / layout.VAULT)
        for folder in self._places.own:
            if keys.has_recovery_key(folder, key.salt) and not keys.rules_out(folder, key):
                staging.copy_file(folder / layout.KEYS, self._draft / layout.KEYS)
                if not keys.has_recovery_key(self._folder, key.salt):
                    self.done.append(f"The recovery key was restored from {folder / layout.KEYS}.")
                break
        if key.salt not in keys.salts(self._folder) or keys.rules_out(self._folder, key):
            self.done.append(f"{layout.KEYS} was written afresh.")
        keys.record(self._draft, key)

    def _draft_index(self, key: keys.Key) -> Vault:
        if self._own is not None:
            steady_copy.copy(self._folder / layout.INDEX, self._draft / layout.INDEX)
        vault = Vault(self._draft, key, upgrade=True)
        if vault.stamp is None:
            vault.pair(pairing.stamp_of(self._study), self._study.subjects.record_ids())
        return vault

    def _mend_index(self, vault: Vault) -> None:
        study, own, others = self._study, self._own, self._others
        change = study.station.recall(pairing.INDEX_CHANGE)
        is_faulty = own is None or any(pairing.index_faults(study, own))
        before = vault.people(), vault.notes()
        vault.on_change = partial(study.station.remember, pairing.INDEX_CHANGE)
        if own is not None and own.has_change(change):
            self._erase_again(own)
        ours, held = study.subjects.record_ids(), vault.record_ids()
        vault.remove_people(s for s, id in ours.items() if held.get(s, id) != id)
        if is_faulty or study.events.of_kind(LOSS):
            for other in others:
                vault.take_people(other, indexes.shared_people(study, other, self._places))
            vault_union.take_notes(
                study, vault, others, redaction.for_the_erased(study, [vault, *others])
            )
        if is_faulty or before != (vault.people(), vault.notes()):
            self.done.append("The vault's index was brought in step with study.db.")
        if tombstones.erased_subjects(study) & vault.people().keys():
            self.done.append("Erased people were taken out of the index again.")
            tombstones.mark_unfinished(study)
        if not any(index.has_change(change) for index in (vault, *others)):
            changes = "the latest changes to names, contacts, PINs or notes"
            self.losses.append(_Loss(changes, changes))
        if self._has_lost_rows:
            self._register_again(vault)
        if nameless := sorted(study.subjects.registered() - vault.people().keys()):
            blank = {subject: Person(pin=members.new_pin()) for subject in nameless}
            vault.add_people(blank, study.subjects.record_ids())
            details = f"the name, contact and PIN of {_named(nameless)}"
            self.losses.append(_Loss("some subjects' names, contacts and PINs", details))

    def _erase_again(self, own: Vault) -> None:
        """The index shows an erasure whose tombstone study.db has lost."""
        study = self._study
        if study.lacks(suppression.noted(own)):
            gone = (
                study.subjects.registered()
                - own.people().keys()
                - subject_files.listed(self._folder)
            )
            for subject in sorted(gone):
                if study.subjects.exists(subject):
                    tombstones.bury(study, subject)
                self.done.append(f"{subject} had been erased, and is erased again.")

    def _register_again(self, vault: Vault) -> None:
        """So that their badges go to nobody else. Another station's people come back by a merge."""
        study, station = self._study, self._study.station
        used = study.subjects.numbers_used()
        subjects = [
            subject
            for subject in sorted(vault.people().keys() | subject_files.listed(self._folder))
            if number_of(subject) not in used
            if station.is_home_of(subject) and number_of(subject) >= station.first_number
        ]
        for subject in subjects:
            study.subjects.add(subject)
        vault.pair(pairing.stamp_of(study), study.subjects.record_ids())
        if subjects:
            self.done.append(
                f"{_named(subjects)}: registered again, with the same badge. Enter their "
                "demographic fields on the Crew page, or import the roster once more."
            )

    def _mend_subject_files(self, vault: Vault) -> None:
        study, known_lost = self._study, self._study.lost_items()
        stored = SubjectFiles(
            partial(subject_files.file_of, self._folder), vault.key_of, vault.lock
        )
        every, registered = (
            [vault, *filter(None, [self._own]), *self._others],
            study.subjects.registered(),
        )
        for subject in sorted(registered):
            problems, whole = verify.subject_problems(study, stored, subject)
            if not problems and whole == len(study.vault_items(subject)):
                continue
            found = samples.gather(study, subject, self._places, every)
            if problems or len(found) > whole:
                vault.files.put(subject, found.values())
                self._replace_file_of(
                    subject, f"was rebuilt, with {len(found):,} samples and references"
                )
            if lost := study.vault_items(subject) - found.keys() - known_lost:
                self._give_up(subject, lost)
        strangers = subject_files.listed(self._folder) - registered
        for subject in sorted(
            strangers - (vault.people().keys() - tombstones.erased_subjects(study))
        ):
            self._replace_file_of(subject, "was taken out, since it is of no subject of this study")

    def _replace_file_of(self, subject: str, what: str) -> None:
        self._replaced.add(subject_files.file_of(Path(), subject).as_posix())
        self.done.append(f"The file of {subject} {what}.")

    def _give_up(self, subject: str, digests: set[str]) -> None:
        study, loss = self._study, f"{len(digests):,} samples or references of {subject}"
        for digest in sorted(digests):
            study.set_fact(LOST, digest)
        references = [known for known in study.references.of(subject) if known.sha256 in digests]
        for reference in references:
            study.references.void(reference.id, "lost", study.station.operator)
        loss += ", who has to enrol again" if references else ""
        self.losses.append(_Loss("some samples or references", loss))

    def _conclude(self, accept_loss: bool) -> None:
        study, searched = self._study, set(map(str, self._places.folders))
        if self.losses and not accept_loss:
            raise Incomplete([loss.what for loss in self.losses], self._places.absent)
        for loss in dict.fromkeys(loss.kind for loss in self.losses):
            study.events.add(LOSS, detail=loss)
        before = set(json.loads(study.station.recall(backup_checks.SEARCHED) or "[]"))
        if study.events.of_kind(LOSS) and searched - before and not (self.done or self.losses):
            self.done.append("The copies have nothing that the study has lost.")
        if not (self.done or self.losses):
            raise _NothingToDo
        searched |= set() if self.losses else before
        study.station.remember(backup_checks.SEARCHED, json.dumps(sorted(searched)))
        if backup.deletions(study):  # What was replaced may be from before an erasure.
            tombstones.mark_unfinished(study)


def _named(subjects: Sequence[str]) -> str:
    more = len(subjects) - 5
    return ", ".join(subjects[:5]) + (f" and {more:,} more" if more > 0 else "")
