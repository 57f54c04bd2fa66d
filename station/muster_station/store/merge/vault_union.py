"""Taking other copies' people, notes and samples into a study that has already taken their rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from muster_station.errors import REPAIR, MusterError, NeedsPassphrase
from muster_station.store.db.rows import listed
from muster_station.store.erasure import redaction
from muster_station.store.erasure.redaction import Redact
from muster_station.store.folder import layout, staging
from muster_station.store.merge import union
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault import protection, vault
from muster_station.store.vault.vault import Vault

Copies = Sequence[tuple[Records, Vault]]


def take_people(study: Study, copies: Copies, settled: Mapping[str, Path]) -> None:
    """`settled` has the copy whose record was chosen for a subject, after a conflict."""
    _unlock(study, [other for _, other in copies])
    for records, other in copies:
        if not study.vault.protected and protection.is_exposed(records, other):
            raise NeedsPassphrase(f"the names or samples of {records.folder}")
    for records, other in copies:
        subjects = union.surviving_subjects(study, records)
        study.vault.take_people(other, subjects)
        for subject in subjects:
            if settled.get(subject) == records.folder:  # The words that go with its references.
                study.vault.put_facts(subject, other.facts(subject))


def _unlock(study: Study, others: Sequence[Vault]) -> None:
    """A study with no vault yet takes the first one's passphrase and recovery key."""
    if not vault.exists(study.folder):
        if (others[0].folder / layout.KEYS).exists():
            staging.copy_file(others[0].folder / layout.KEYS, study.folder / layout.KEYS)
        study.start_vault(others[0].key)
    if not study.vault.protected and any(other.protected for other in others):
        raise MusterError(
            f"{study.folder} has no passphrase, and a copy has one. Merge into a new folder."
        )


def take_notes(study: Records, ours: Vault, others: Sequence[Vault], redact: Redact) -> None:
    """Every note on a row that stands. Of two versions, the one with fewer names is taken."""
    versions = [(id, redact(text)) for v in (ours, *others) for id, text in v.notes().items()]
    standing = study.extent.among(id for id, _ in versions) - tombstones.erased_ids(study)
    versions.sort(key=lambda note: (note[1].count(redaction.MARK), note[1]))
    notes = {id: text for id, text in versions if id in standing}
    ours.put_notes(dict(notes.items() - ours.notes().items()))


def take_samples(study: Study, copies: Copies) -> None:
    """Each comes from the first copy that has it whole. Memory holds one subject's at most."""
    files, lost = study.vault.files, study.lost_items()
    known = [
        (other, union.surviving_subjects(study, records))
        for records, other in (*copies, (study, study.vault))
    ]
    for subject in sorted(study.subjects.registered()):
        wanted, held = study.vault_items(subject), files.held(subject)
        if held - wanted:
            tombstones.mark_unfinished(study)
        missing = wanted - held
        for holder in holders(study, subject) if missing else ():
            for other in (other for other, subjects in known if holder in subjects):
                whole = dict(other.files.whole(holder, missing))
                files.put(subject, whole.values())
                missing -= whole.keys()
        if missing - lost:
            raise MusterError(
                f"Samples of {subject} are missing or damaged in every copy, so nothing was "
                f"merged. Merge a backup along with them, or first {REPAIR}."
            )


def holders(study: Records, subject: str) -> list[str]:
    """The subject, and all under whose badge a copy may still have one of the subject's visits."""
    others = study.ledger.column(
        """SELECT subject FROM visit_holders WHERE visit_id IN (SELECT value FROM json_each(?1))
        UNION SELECT candidate FROM set_aside
        WHERE source = 'visit_holders'
            AND json_extract(content, '$.visit_id') IN (SELECT value FROM json_each(?1))""",
        listed(visit.id for visit in study.visits.of(subject)),
    )
    return list(dict.fromkeys([subject, *others]))
