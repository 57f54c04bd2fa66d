"""The samples that one system captured in a study, as a collection.

A system with several instances has a collection for each, named `system/instance`. So a run still
has one reference for each person, and nobody's other finger is an impostor in it.
"""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from muster_station.errors import CHECK, MusterError
from muster_station.plan.values import in_language
from muster_station.ports import UNITS, Sample
from muster_station.protocol.trial_kinds import TRIAL_KINDS
from muster_station.store.offline.records import (
    Collection,
    Origin,
    RunLayout,
    SampleRecord,
    Setup,
    StoredSample,
)
from muster_station.store.records import retention
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault.subject_files import sha256

NO_CONSENT = "lacks consent"
_NO_SAMPLE = "gave no sample"
_VOID = "belongs to a void transaction"
_REVOKED = "made a reference that was found wrong"

IS_WRONG = "a.id IN (SELECT attempt_id FROM main.events WHERE kind = 'wrong_presentation')"
IS_REVOKED = """t.id IN (
    SELECT r.transaction_id FROM reference_voids v JOIN reference_records r
    ON r.id = v.reference_id AND r.version = 1 WHERE v.reason = 'wrong_reference')"""

_PRESENTATIONS = f"""
SELECT t.subject, p.id, p.sample_sha256, p.sample_kept, p.at, p.utterance, t.kind, t.disposition,
    t.impostor_level, t.characteristic, {IS_WRONG} AS wrong, {IS_REVOKED} AS revoked
FROM all_transactions t
JOIN attempt_records a ON a.transaction_id = t.id
JOIN presentation_records p ON p.attempt_id = a.id
WHERE t.system = ? AND t.instance IS nullif(?, '') AND t.purpose IN ('planned', 'extra')
    AND t.visit > 0 AND t.subject NOT IN (SELECT subject FROM duplicates)
ORDER BY t.subject, t.visit, p.id
"""


def collections(study: Records) -> dict[str, list[str]]:
    """By system, the names of its collections that hold samples."""
    found: dict[str, list[str]] = {}
    for system, instance in study.ledger.rows(
        """SELECT DISTINCT t.system, t.instance FROM presentation_records p
        JOIN attempt_records a ON a.id = p.attempt_id
        JOIN transaction_records t ON t.id = a.transaction_id WHERE p.sample_kept ORDER BY 1, 2"""
    ):
        found.setdefault(system, []).append(f"{system}/{instance}" if instance else system)
    return found


def system_of(collection: str) -> str:
    return collection.partition("/")[0]


def consenting(study: Records, modality: str) -> set[str]:
    """The subjects whose current consent allows this modality's samples to be kept."""
    agreeing = map(study.subjects.agreeing, ("keep_samples", modality))
    return set(study.subjects.all()).intersection(*agreeing)


def collect(study: Study, collection: str) -> Collection:
    retention.check_usable(study)
    name, _, tested = collection.partition("/")
    system, rows = study.plan.systems[name], study.ledger.rows(_PRESENTATIONS, name, tested)
    allowed = consenting(study, system.modality)
    held = {subject: study.vault.files.held(subject) for subject in allowed}
    counted = [row for row in rows if row["disposition"] != "void"]
    # After a fallback to another finger, the earlier samples are of a different instance.
    instance = {row["subject"]: row["characteristic"] for row in counted}
    began = {row["subject"]: datetime.fromisoformat(row["at"]) for row in reversed(rows)}
    items, removed = [], []
    for row in rows:
        subject = row["subject"]
        if reason := _why_not(row, held.get(subject), instance.get(subject)):
            lost = reason == _NO_SAMPLE
            removed.append(
                SampleRecord(subject, row["id"], "at_source" if lost else "excluded", reason)
            )
        else:
            day = (datetime.fromisoformat(row["at"]) - began[subject]) / timedelta(days=1)
            items.append(StoredSample(subject, row["id"], row["sample_sha256"], round(day, 3)))
    outside = study.subjects.crew_facts("gallery", name)
    origin = Origin(
        f"{tested} samples of {name}" if tested else f"this study's {name} samples",
        "study",
        f"study/{collection}",
        digest_of(items),
        own=True,
        rehearsal=study.mode == "rehearsal",
        facts=_circumstances(study, name),
    )
    return Collection(
        origin,
        items,
        removed,
        _groups(study, allowed),
        max(len({row["utterance"] for row in counted if row["kind"] == "enrolment"}), 1),
        frozenset(who for who, place in outside.items() if place == "outside") if outside else None,
    )


def is_outdated(study: Records, layout: RunLayout) -> bool:
    """Whether presentations or consents have changed since a run on the study's own."""
    origin = layout.setup.origin
    if origin.kind != "study":
        return False
    now = _standing(study, origin.place.removeprefix("study/"), layout.setup.modality)
    barring = (NO_CONSENT, _VOID, _REVOKED)
    then = {(e.subject, e.label, e.reason if e.reason in barring else "") for e in layout.entries}
    return now != then


def needs_new_export(study: Records, setup: Setup) -> bool:
    """Whether the run is on this study's own export, and the records have changed since that."""
    if not setup.origin.exported_from:
        return False
    collection, then = setup.origin.exported_from
    return fingerprint(study, collection, setup.modality) != then


def fingerprint(study: Records, collection: str, modality: str) -> str:
    return sha256(json.dumps(sorted(_standing(study, collection, modality))).encode())


def _standing(study: Records, collection: str, modality: str) -> set[tuple[str, str, str]]:
    """Of each presentation: whose it is, its id, and what bars it from use."""
    name, _, tested = collection.partition("/")
    rows, allowed = study.ledger.rows(_PRESENTATIONS, name, tested), consenting(study, modality)
    return {(row["subject"], row["id"], _barred(row, row["subject"] in allowed)) for row in rows}


def read(study: Study, item: StoredSample) -> Sample:
    sample = study.vault.files.get(item.subject, item.key)
    if sample is None or sha256(sample.data) != item.key:
        file = study.vault.files.path(item.subject)
        raise MusterError(f"A sample in {file} is missing or damaged. Please {CHECK}.")
    return sample


def digest_of(items: Iterable[StoredSample]) -> str:
    listing = "\n".join(f"{item.subject}/{item.key}" for item in items)
    return hashlib.sha256(listing.encode()).hexdigest()


def _barred(row: Any, consents: bool) -> str:
    if not consents or row["sample_kept"] == 0:
        return NO_CONSENT
    return _VOID if row["disposition"] == "void" else _REVOKED if row["revoked"] else ""


def _why_not(row: Any, held: set[str] | None, instance: str | None) -> str:
    if reason := _barred(row, held is not None):
        return reason
    if not TRIAL_KINDS[row["kind"], row["impostor_level"]].is_usual_presentation:
        return "is an imitation or a replay"
    if row["wrong"] or row["characteristic"] != instance:
        return "is of another characteristic"
    if row["sample_sha256"] is None:
        return _NO_SAMPLE
    return "" if row["sample_sha256"] in (held or ()) else "is no longer kept"


def _groups(study: Records, subjects: set[str]) -> dict[str, dict[str, str]]:
    fields = study.plan.crew.fields
    return {
        known["subject"]: {
            name: field.group_of(known[name])
            for name, field in fields.items()
            if known.get(name) is not None
        }
        for known in study.subjects.demographics()
        if known["subject"] in subjects
    }


def _circumstances(study: Records, name: str) -> dict[str, str]:
    """What 6.2.6 and 6.2.10 ask of a lab's own collection. None of it is about one person."""
    plan, system = study.plan, study.plan.systems[name]
    devices = study.ledger.column(
        """SELECT DISTINCT json_extract(value, '$.make') || ' ' || json_extract(value, '$.model')
        FROM configurations, json_each(parts) WHERE device = ? AND key <> 'matcher'""",
        name,
    )
    readings = study.ledger.rows(
        "SELECT quantity, min(value), max(value) FROM reading_records GROUP BY 1 ORDER BY 1"
    )
    facts = {
        "Capture device": ", ".join(devices),
        "Visits": ", ".join(f"from day {visit.earliest_day}" for visit in plan.visits),
        "Conditions, pooled": "; ".join(
            f"{condition}: {', '.join(planned.levels)}"
            for condition, planned in plan.conditions_of(name).items()
        ),
        "Acclimatization": f"{plan.procedure.acclimatization_s:g} s",
        "Training": in_language(system.training.script, "en") or "None",
        "Practice transactions": str(system.training.practice),
        "Guidance at enrolment": in_language(plan.guidance.enrolment.script, "en") or "None",
        "Guidance at recognition": in_language(plan.guidance.recognition.script, "en") or "None",
        "Room": "; ".join(
            f"{quantity.replace('_', ' ')} {least:.3g} to {most:.3g} {UNITS[quantity]}"
            for quantity, least, most in readings
        ),
    }
    return {about: text for about, text in facts.items() if text}
