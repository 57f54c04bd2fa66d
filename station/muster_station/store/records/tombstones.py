"""Erasure inside study.db: the rows that go with a person, and the tombstone that lists them."""

import json
from dataclasses import dataclass

from muster_station.protocol.handsets import handset_of
from muster_station.protocol.pseudonyms import number_of, pseudonym
from muster_station.store.db import rows
from muster_station.store.db.audit import Extent
from muster_station.store.db.rows import AMONG, Rows, listed
from muster_station.store.records.records import Records

_UNFINISHED = "erasure_unfinished"
"""In `local`, while other files may still hold what study.db has let go of."""


@dataclass(frozen=True)
class DeviceReference:
    """A reference that a system under test stores by itself."""

    station: str
    system: str
    handle: str

    @property
    def removal(self) -> str:
        """What a person does to be rid of it."""
        if handset := handset_of(self.handle):
            return f"wipe handset {handset}"
        return f"delete user {self.handle} from the device"


def registrations(study: Records, subject: str) -> list[str]:
    """Every registration that is linked as the same person, the first one first."""
    return study.ledger.column(
        """WITH RECURSIVE person(subject) AS (
            SELECT ?
            UNION SELECT iif(d.subject = p.subject, d.original, d.subject)
            FROM duplicates d JOIN person p ON p.subject IN (d.subject, d.original)
        )
        SELECT subject FROM subject_records WHERE subject IN person ORDER BY id""",
        subject,
    )


def rows_of(study: Records, subject: str) -> Rows:
    """The registration, its visits, and every transaction that was compared with it."""
    queries = {
        "subject_records": "SELECT id FROM subject_records WHERE subject = ?1",
        "transaction_records": "SELECT transaction_id FROM transaction_starts WHERE claimed = ?1",
        # The evidence that a visit was someone else's is about this person too.
        "event_records": """SELECT id FROM event_records WHERE kind = 'reassignment'
            AND visit_id IN (SELECT visit_id FROM visit_holders WHERE subject = ?1)""",
    }
    roots = {table: set(study.ledger.column(sql, subject)) for table, sql in queries.items()}
    return rows.with_dependants(study.ledger, roots | {"visit_records": _visits(study, subject)})


def _visits(study: Records, subject: str) -> set[str]:
    """The visits that were not reassigned away. Where two copies disagree, the erasure wins."""
    ledger, found = study.ledger, set()
    for id, visit in ledger.rows(
        "SELECT id, visit_id FROM visit_holders WHERE subject = ?", subject
    ):
        sql = "SELECT id FROM visit_holders WHERE visit_id = ? AND id > ?"
        later = ledger.column(sql, visit, id)
        if not later or id not in Extent.known_to(ledger.connection, later):
            found.add(visit)
    return found


def bury(study: Records, subject: str) -> None:
    """Delete the person's rows and leave their tombstones, in one commit."""
    with study.atomic():
        person = {each: study.subjects.record_id(each) for each in registrations(study, subject)}
        first_id = min(person.values())
        for found, record_id in reversed(person.items()):
            _bury(study, rows_of(study, found), number_of(found), record_id, first_id)


def enforce(study: Records) -> None:
    """After a merge: erase again whatever another copy has brought back, or has added since."""
    ledger = study.ledger
    stones = ledger.rows("SELECT * FROM tombstones ORDER BY id")
    # A link that was undone before the erasure must not take the other person with it now.
    rows.delete(ledger, {"subject_links": erased_ids(study)})
    for stone in stones:
        sql = "SELECT subject FROM subject_records WHERE id = ?"
        subject = ledger.value(sql, stone["record_id"])
        for found in reversed(registrations(study, subject) if subject else []):
            ids = number_of(found), study.subjects.record_id(found), stone["first_id"]
            _bury(study, rows_of(study, found), *ids)
    for stone in stones:
        back = rows.with_dependants(ledger, rows.present(ledger, json.loads(stone["erased_ids"])))
        if rows.ids_of(back):
            _bury(study, back, stone["subject_number"], stone["record_id"], stone["first_id"])


def erased_ids(study: Records) -> set[str]:
    return rows.in_lists(study.ledger, "tombstones", "erased_ids")


def erased_subjects(study: Records) -> set[str]:
    """Pseudonyms that were erased, and are nobody else's."""
    numbers = study.ledger.column("SELECT subject_number FROM tombstones")
    return set(map(pseudonym, numbers)) - study.subjects.registered()


def left_on_devices(study: Records) -> list[DeviceReference]:
    """Erased people's references that no device is known to have deleted."""
    held = [*map(json.loads, rows.in_lists(study.ledger, "tombstones", "handles"))]
    if not held:
        return []
    done = gone_from_devices(study)
    return [
        DeviceReference(station, system, handle)
        for station, system, handle in sorted(held)
        if (system, handle) not in done and not study.references.is_taken(handle)
    ]


def gone_from_devices(study: Records) -> set[tuple[str | None, str | None]]:
    """Each system and handle that was deleted after an erasure, or wiped with its handset."""
    events = (*study.events.of_kind("device_erased"), *study.events.of_kind("wiped"))
    return {(event.system, event.detail) for event in events}


def left_on(study: Records, system: str) -> list[DeviceReference]:
    """Erased people's references that are left on this station's device for the system."""
    left = [held for held in left_on_devices(study) if held.system == system]
    return [held for held in left if study.station.has_devices_of(held.station)]


def note_erased_on_device(study: Records, reference: DeviceReference) -> None:
    study.events.add("device_erased", system=reference.system, detail=reference.handle)


def is_unfinished(study: Records) -> bool:
    return bool(study.station.recall(_UNFINISHED))


def mark_unfinished(study: Records, unfinished: bool = True) -> None:
    study.station.remember(_UNFINISHED, unfinished)


def _bury(study: Records, doomed: Rows, number: int, record_id: str, first_id: str) -> None:
    ledger, transactions = study.ledger, listed(doomed["transaction_records"])
    made = ledger.rows(
        f"""SELECT *, subject IN (SELECT subject FROM duplicates) AS twice
        FROM all_transactions WHERE id {AMONG}""",
        transactions,
    )
    if new := rows.ids_of(doomed) - erased_ids(study):
        slots = {
            (t["visit_id"], t["system"], t["sequence"])
            for t in made
            if t["purpose"] == "planned" and t["disposition"] != "void"
            if not (t["twice"] and t["visit_id"] in doomed["visit_records"])
        }
        sql = f"SELECT code, species FROM artefact_records WHERE id {AMONG}"
        artefacts = set(map(tuple, ledger.rows(sql, listed(doomed["artefact_records"]))))
        ledger.add(
            "tombstones",
            subject_number=number,
            record_id=record_id,
            first_id=first_id,
            erased_ids=listed(new),
            slots=listed(slots),
            handles=listed(_handles(study, doomed)),
            operator=study.station.operator,
            artefacts=listed(artefacts) if artefacts else None,
        )
    rows.delete(ledger, doomed)
    mark_unfinished(study)


def _handles(study: Records, doomed: Rows) -> set[tuple[str, str, str]]:
    """Every enrolment counts, since a failed one may have left a reference behind."""
    plans = study.ledger.column("SELECT id FROM plan_versions")
    systems = [item for id in plans for item in study.plans.plan(id).systems.items()]
    storing = {name for name, system in systems if system.matcher is None}
    enrolments = study.ledger.rows(
        f"""SELECT station, system, handle FROM all_transactions
        WHERE id {AMONG} AND kind = 'enrolment' AND handle IS NOT NULL
        UNION SELECT c.station, c.device, json_extract(a.content, '$.handle')
        FROM set_aside a
        JOIN configurations c ON c.id = json_extract(a.content, '$.configuration_id')
        WHERE a.id {AMONG} AND a.claimed IS NULL
            AND json_extract(a.content, '$.handle') NOT NULL""",
        listed(doomed["transaction_records"]),
        listed(doomed["set_aside"]),
    )
    return {tuple(row) for row in enrolments if row[1] in storing}
