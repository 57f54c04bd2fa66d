"""Which samples may no longer be kept. The results that came from them stand.

A computer's clock can be wrong by years. So when it passes the plan's date, the samples are only
put out of use. They are deleted once a person has given a later date as well.
"""

from dataclasses import replace
from datetime import date
from typing import Final

from muster_station.errors import MusterError
from muster_station.protocol.trial_kinds import TRIAL_KINDS
from muster_station.store.db.rows import AMONG, listed
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records

_ENDED: Final = "retention_ended"
"""A fact of the study: the plan's date that a person has confirmed as past."""
_REPLAYS = ", ".join(
    f"('{trial.kind}', {trial.impostor_level or 0})"
    for trial in TRIAL_KINDS.values()
    if trial.recording == "replayed"
)
_KEPT = """SELECT DISTINCT t.id FROM all_transactions t
    JOIN attempt_records a ON a.transaction_id = t.id
    JOIN presentation_records p ON p.attempt_id = a.id AND p.sample_kept
    WHERE NOT EXISTS (SELECT 1 FROM sample_deletions WHERE transaction_id = t.id)"""
_REFUSERS = """SELECT subject FROM facts
    WHERE topic = 'consent' AND about = 'keep_samples' AND NOT value"""


def reminder(study: Records) -> str:
    """What to tell a person while samples outlast the plan's date. Otherwise empty."""
    last_day, today = study.plan.data.delete_samples_after, study.clock.date().date()
    if last_day is None or today <= last_day:
        return ""
    has_photos = any(artefact.photo_sha256 for artefact in study.artefacts.all())
    has_photos |= bool(study.subjects.crew_facts("document", "photograph"))
    if not (has_photos or study.ledger.value(f"{_KEPT} LIMIT 1")):
        return ""
    return (
        f"The plan keeps samples until {last_day}, and by this computer's clock that day has "
        "passed. If so, delete them under Data, or with 'muster crew erase DIR --expired TODAY'. "
        "If not, set the clock."
    )


def check_usable(study: Records) -> None:
    if overdue := reminder(study):
        raise MusterError(f"The samples are out of use. {overdue}")


def check_past(study: Records, today: date) -> None:
    """`today` is a person's word, and the clock has to agree that the plan's date has passed."""
    last_day, by_clock = study.plan.data.delete_samples_after, study.clock.date().date()
    if last_day is None:
        raise MusterError("The plan has no 'delete_samples_after'. Amend it first.")
    if min(today, by_clock) <= last_day:
        raise MusterError(
            f"The plan keeps samples until {last_day}, so none was deleted. You gave {today} as "
            f"today's date, and this computer has {by_clock}."
        )


def end(study: Records, today: date) -> None:
    """From now on `apply` keeps no sample, also in the copies that merge with this one."""
    check_past(study, today)
    last_day = str(study.plan.data.delete_samples_after)
    with study.atomic():
        study.events.add(_ENDED, detail=str(today))
        study.set_fact(_ENDED, last_day)


def has_ended(study: Records) -> bool:
    return study.fact(_ENDED) == str(study.plan.data.delete_samples_after)


def apply(study: Records) -> int:
    """Record the deletions that are due, and give the number of transactions that they touch.

    `erasure.finish` then takes the samples out of the files.
    """
    ledger = study.ledger
    _delete_photos(study)
    if pictured := study.subjects.crew_facts("document", "photograph").keys():
        for subject in sorted(pictured & without_photograph(study)):
            delete_photograph(study, subject)
    if has_ended(study):
        reason, due = _ENDED, ledger.column(f"{_KEPT} ORDER BY 1")
    else:
        people = {
            registration
            for subject in ledger.column(_REFUSERS)
            for registration in tombstones.registrations(study, subject)
        }
        # A replay is a recording of its target's voice, whoever was at the microphone.
        theirs = f"""(t.subject IN (SELECT value FROM json_each(?1))
            OR (t.kind, coalesce(t.impostor_level, 0)) IN (VALUES {_REPLAYS})
            AND t.claimed IN (SELECT value FROM json_each(?1)))"""
        sql = f"{_KEPT} AND {theirs} ORDER BY 1"
        reason, due = "consent_withdrawn", ledger.column(sql, listed(people)) if people else []
    _delete(study, due, reason)
    return len(due)


def without_photos(study: Records) -> set[str]:
    """The subjects of whose artefacts no photograph may be kept, since it is a likeness."""
    if has_ended(study):
        return study.subjects.registered()
    unwanted = {artefact.subject for artefact in study.artefacts.unwanted()}
    refusers = {*study.ledger.column(_REFUSERS), *unwanted}
    return {each for subject in refusers for each in tombstones.registrations(study, subject)}


def without_photograph(study: Records) -> set[str]:
    """The subjects of whom no identity photograph may be kept."""
    subjects = study.subjects
    if has_ended(study):
        return subjects.registered()
    refusers = [
        s for s, agreed in subjects.crew_facts("consent", "photograph").items() if not agreed
    ]
    gone = [s for s, withdrawn in subjects.crew_facts("status", "withdrawn").items() if withdrawn]
    return {each for s in (*refusers, *gone) for each in tombstones.registrations(study, s)}


def delete_photograph(study: Records, subject: str) -> None:
    """`erasure.finish` then takes it out of the files, and out of the backups."""
    if study.subjects.photograph(subject):
        with study.atomic():
            study.subjects.set_facts(subject, "document", {"photograph": None})
            study.events.add("photo_deleted", subject=subject, detail="identity")
            tombstones.mark_unfinished(study)


def _delete_photos(study: Records) -> None:
    shown = [artefact for artefact in study.artefacts.all() if artefact.photo_sha256]
    barred = without_photos(study) if shown else set()
    for artefact in shown:
        if artefact.subject in barred:
            with study.atomic():
                study.artefacts.put(replace(artefact, photo_sha256=None))
                note_photo_deleted(study, artefact.code)


def note_photo_deleted(study: Records, code: str) -> None:
    """`erasure.finish` then takes it out of the files, and out of the backups."""
    study.events.add("photo_deleted", detail=code)
    tombstones.mark_unfinished(study)


def give_up(study: Records, transaction_ids: list[str]) -> None:
    """Record the deletion of samples that were taken without consent."""
    sql = f"{_KEPT} AND t.id {AMONG} ORDER BY 1"
    _delete(study, study.ledger.column(sql, listed(transaction_ids)), "consent_withdrawn")


def _delete(study: Records, due: list[str], reason: str) -> None:
    if due:
        with study.atomic():
            for transaction_id in due:
                study.ledger.add("sample_deletions", transaction_id=transaction_id, reason=reason)
            tombstones.mark_unfinished(study)
