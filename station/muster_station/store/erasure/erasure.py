"""Erasing a person, and deleting samples, from every file that Muster manages.

The commit in study.db is the moment of erasure. `finish` does the rest and can be repeated, so
each opening of the study takes up whatever a kill, or a locked vault, has left undone.
"""

import shutil
from contextlib import nullcontext
from datetime import date
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.erasure import amendments, redaction, suppression
from muster_station.store.folder import copies, layout
from muster_station.store.offline import upkeep
from muster_station.store.records import retention, tombstones
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault import pairing, subject_files, vault


def erase(study: Study, subject: str) -> None:
    """Erase the person, with every registration that is linked as theirs."""
    check_exists(study, subject)
    with study.ledger.lock:
        study.check_not_running()  # The subject may be the target of any transaction in flight.
        tombstones.bury(study, subject)
    finish(study)


def check_exists(study: Records, subject: str) -> None:
    if subject in tombstones.erased_subjects(study):
        raise MusterError(f"{subject} has already been erased.")
    if not study.subjects.exists(subject):
        raise MusterError(f"{subject} is not a subject of {study.folder}. Check the badge.")


def describe(study: Study, subject: str, *, samples_only: bool = False) -> str:
    """Who would be erased, and how much would go with them."""
    check_exists(study, subject)
    if samples_only:
        return f"This deletes the samples of {subject}. Their results and references stay."
    person = tombstones.registrations(study, subject)
    own = {t.id for each in person for t in study.transactions.of(each) if t.was_run}
    targeted = {t.id for each in person for t in study.transactions.claiming(each)} - own
    others = [t for t in map(study.transactions.get, targeted) if t.subject not in person]
    who = f"{' and '.join(person)}, who are one person" if len(person) > 1 else subject
    gone = study.artefacts.destroyed()
    codes = [a.code for each in person for a in study.artefacts.of(each) if a.code not in gone]
    return (
        f"This erases {who}: name, "
        f"samples, references, notes and transactions ({len(own):,} of their own, and "
        f"{len(others):,} in which they were the target). Reports will state the count."
    ) + (f" You must then destroy these artefacts: {', '.join(codes)}." if codes else "")


def withdraw_samples(study: Study, subject: str) -> None:
    """The subject no longer agrees to their samples being kept."""
    check_exists(study, subject)
    version = study.plan.consent.version
    study.subjects.set_consent(subject, {"keep_samples": False}, version, "staff/desk")
    tombstones.mark_unfinished(study)  # A kill may have left a sample that no row names.
    delete_due_samples(study)


def end_retention(study: Study, today: date) -> None:
    """Delete every sample, on a person's word that the plan's date has passed."""
    retention.end(study, today)
    tombstones.mark_unfinished(study)
    delete_due_samples(study)


def finish(study: Study) -> None:
    """Bring the files in step with study.db. A locked vault waits for the next opening."""
    if tombstones.is_unfinished(study):
        erased = tombstones.erased_subjects(study)
        for folder in (study.folder, *layout.earlier_versions(study.folder)):
            for subject in erased:
                subject_files.remove_file(folder, subject)
        if study.is_unlocked:
            _clear_index(study, erased)
        _vacuum(study)
        if not study.is_unlocked and vault.exists(study.folder):
            return
        swept = not study.is_unlocked or _sweep(study)
        upkeep.erase(study)
        tombstones.mark_unfinished(study, not (swept and _drop_earlier_versions(study)))
    elif study.is_unlocked and study.station.recall(pairing.SWEEP_DUE):
        _sweep(study)
    if study.is_unlocked or not vault.exists(study.folder):
        renew_backups(study, backup.stale(study))


def _clear_index(study: Study, erased: set[str]) -> None:
    """Remove the erased from the index, and any leftovers of a kill, which may name them too."""
    with study.ledger.lock:
        suppression.keep(study, erased)
        redact = redaction.for_the_erased(study, [study.vault])
        amendments.redact(study, study.vault, redact)
        notes = study.vault.notes()
        standing = notes.keys() - study.lacks(notes) - tombstones.erased_ids(study)
        study.vault.keep_only(
            study.subjects.registered(), {id: redact(notes[id]) for id in standing}
        )


def _drop_earlier_versions(study: Study) -> bool:
    """Delete the before-* folders, unless the vault has a fault that they may help to repair."""
    earlier = layout.earlier_versions(study.folder)
    if earlier and study.is_unlocked:
        subjects = sorted(study.subjects.registered())
        if verify.vault_problems(study, study.vault, subjects)[0]:
            return False
    for folder in earlier:
        shutil.rmtree(folder)
    return True


def _sweep(study: Study) -> bool:
    """False if some file could not be swept. One damaged file must not shut the whole study."""
    swept = True
    for subject in study.subjects.registered():
        try:
            study.sweep(subject)
        except MusterError:
            swept = False
    if swept:
        pairing.note_sweep(study)
    return swept


def delete_due_samples(study: Study) -> int:
    """Delete the samples of people who withdrew consent, or all once retention has ended.

    Gives the number of transactions whose samples went.
    """
    due = retention.apply(study)
    finish(study)
    return due


def renew_backups(study: Study, backups: list[copies.Copy] | None = None) -> dict[Path, str]:
    """Update these backups, or by default all. Gives those that failed, each with the reason."""
    backups = backup.managed(study.folder) if backups is None else backups
    # Closing any handle on a file drops this process's SQLite locks on it, so none may be held.
    opened = study.vault if study.is_unlocked else None
    with opened.lock if opened else nullcontext():
        return backup.renew(study.folder, backups, opened)


def _vacuum(study: Study) -> None:
    """VACUUM's working copy holds only the rows that stay, and may be too large for memory."""
    with study.ledger.lock:
        study.ledger.rows("PRAGMA temp_store = FILE")
        try:
            study.ledger.rows("VACUUM")
        finally:
            study.ledger.rows("PRAGMA temp_store = MEMORY")
