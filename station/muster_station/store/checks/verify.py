"""Checking a study: its file, its audit chain, its dispositions, and its vault."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from muster_station.errors import REPAIR, NeedsRepair
from muster_station.store.checks import tampering
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.offline import runs, upkeep
from muster_station.store.records import reports, retention, tombstones
from muster_station.store.records.records import LOSS, Records
from muster_station.store.vault import cipher, keys, pairing, subject_files, vault
from muster_station.store.vault.subject_files import SubjectFiles
from muster_station.store.vault.vault import Vault


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    unchecked: list[str]
    rows: int
    items: int | None
    """Samples and references whose hashes were checked. None without the passphrase."""
    dispositions: dict[str, int]
    """They add up to the plan. Voids stand outside that sum, and are left out."""
    heads_digest: str
    rehearsal: bool

    @property
    def summary(self) -> list[str]:
        parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in self.dispositions.items()]
        return [
            *(["This study is a rehearsal."] if self.rehearsal else []),
            f"Audit chain: {self.rows:,} entries, with the digest {self.heads_digest}",
            f"Transactions: {sum(self.dispositions.values()):,} planned"
            + (f" = {' + '.join(parts)}" if parts else ""),
            *([] if self.items is None else [f"Vault: {self.items:,} samples and references"]),
        ]


def verify(
    study: Records,
    opened: Vault | None,
    on_subject: Callable[[int, int], None] = lambda done, total: None,
    in_records: list[str] | None = None,
) -> Findings:
    """Give a snapshot, taken before the vault is read: a sample is stored before its row.

    `in_records` are its `record_problems`, if they have been looked for already.
    """
    problems = list(record_problems(study) if in_records is None else in_records)
    unchecked = [overdue] if (overdue := retention.reminder(study)) else []
    items = None
    if study.mode and study.plan_file_differs:
        unchecked.append(
            "plan.toml differs from the plan in force. See the Plan page, or 'muster amend'."
        )
    if tombstones.is_unfinished(study):
        unchecked.append("An erasure is unfinished. It needs the passphrase, and a whole vault.")
    problems += upkeep.faults(study, runs.files(study.folder))
    problems += (
        f"{study.folder / name} is missing, or is not the report that was issued."
        for name in reports.spoiled(study)
    )
    unchecked += (
        f"On {loss.time[:10]} a repair went on without {loss.detail}."
        for loss in study.events.of_kind(LOSS)
    )
    strays = layout.contents(study.folder).strays
    unchecked += (f"{study.folder / name} was not checked: {why}." for name, why in strays.items())
    if opened is not None:
        subjects = sorted(study.subjects.registered())
        found, items = vault_problems(study, opened, subjects, on_subject)
        problems += [*found, *_key_problems(study.folder, opened.key.salt)]
        if opened.needs_recovery_key:
            unchecked.append(
                "The vault has no recovery key. Make one under Data, or with 'muster passphrase'."
            )
    else:
        problems += _file_problems(study)
        if vault.exists(study.folder):
            unchecked.append(
                "Names, PINs and the samples' hashes were not checked: they need the passphrase."
            )
    counts, digest, rehearsal = dispositions(study), study.heads_digest, study.mode == "rehearsal"
    return Findings(problems, unchecked, study.entries, items, counts, digest, rehearsal)


def check_sound(study: Records) -> None:
    """Refuse a file whose tables cannot be trusted to answer."""
    ledger = study.ledger
    schema.check_pages(ledger.connection, ledger.file, "integrity_check")
    found, expected = _definitions(ledger.connection), dict(_fresh_definitions())
    if not expected.keys() - found.keys():
        expected["view subjects"] = _bare(schema.subjects_view(schema.fields(ledger.connection)))
    triggers = [name for name in found if name.startswith("trigger")]
    changed = [name for name, sql in expected.items() if found.get(name) != sql]
    # A table's text depends on the upgrades that it went through; its rows' digests cover it.
    changed = [name for name in changed if name not in found or not name.startswith("table")]
    if changed or triggers:
        raise NeedsRepair(
            f"The layout of {ledger.file} was changed from outside: "
            f"{', '.join(changed + triggers)}. It was left as it is. Please {REPAIR}."
        )


def record_problems(study: Records) -> list[str]:
    check_sound(study)
    with study.ledger.faults():
        return [*tampering.problems(study), *_plan_problems(study)]


def check_records(study: Records) -> None:
    """Refuse faulty records. Call this before a report or an export leaves the lab."""
    for problem in record_problems(study):
        raise NeedsRepair(f"{study.ledger.file} fails its checks. {problem} Please {REPAIR}.")


def unopened_problems(study: Records) -> list[str]:
    """All that can be told of a study without its passphrase."""
    return record_problems(study) + _file_problems(study)


def dispositions(study: Records) -> dict[str, int]:
    counted = study.ledger.rows(
        """SELECT disposition, count(*) FROM transactions
        WHERE purpose = 'planned' AND disposition <> 'void' GROUP BY 1
        UNION ALL SELECT 'erased', count(*) FROM erased_slots"""
    )
    return {name: count for name, count in counted if count}


def _file_problems(study: Records) -> list[str]:
    """What can be told of the vault without opening it."""
    subjects, lost = sorted(study.subjects.registered()), study.lost_items()
    faults = [_fault_of(study.folder / layout.INDEX)] if subjects else []
    for subject in subjects:
        fault = _fault_of(subject_files.file_of(study.folder, subject))
        faults += [fault] if fault and study.vault_items(subject) - lost else []
    salt = keys.salt_of(study.folder / layout.INDEX) if vault.exists(study.folder) else None
    return [fault for fault in faults if fault] + _key_problems(study.folder, salt)


def _key_problems(folder: Path, salt: bytes | None) -> list[str]:
    file, index, salts = folder / layout.KEYS, folder / layout.INDEX, keys.salts(folder)
    if file.exists() and not salts:
        return [f"{file} is damaged, so no recovery key works. The passphrase still does."]
    if salts and salt and salt not in salts:
        return [f"{index} is damaged or cut short, or has another passphrase than {file} is for."]
    return []


def _fault_of(file: Path) -> str:
    if not file.exists():
        return f"{file} is missing."
    return f"{file} is damaged or cut short." if cipher.is_cut_short(file) else ""


def _plan_problems(study: Records) -> Iterator[str]:
    """In each visit and on each system, the dispositions and the erased add up to the plan."""
    for subject, visit, system, planned, found in study.ledger.rows(
        """SELECT v.subject, v.visit, system, sum(planned), sum(found) FROM (
            SELECT v.id AS visit_id, system, 1 AS planned, 0 AS found
            FROM visit_records v JOIN plan_slots s ON s.plan_id = v.plan_id AND s.visit = v.number
            UNION ALL SELECT visit_id, system, 0, 1 FROM all_transactions
            WHERE purpose = 'planned' AND disposition <> 'void'
            UNION ALL SELECT visit_id, system, 0, 1 FROM erased_slots
        ) JOIN visits v ON v.id = visit_id AND v.visit > 0
        GROUP BY visit_id, system HAVING sum(planned) <> sum(found)"""
    ):
        yield f"Visit {visit} of {subject} on {system} has {found} dispositions, not {planned}."
    twice = (
        "SELECT subject, visit FROM all_visits WHERE visit > 0 GROUP BY 1, 2 HAVING count(*) > 1"
    )
    for subject, visit in study.ledger.rows(twice):
        yield f"Visit {visit} of {subject} is recorded more than once."


def vault_problems(
    study: Records,
    opened: Vault,
    subjects: Sequence[str],
    on_subject: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[list[str], int]:
    """Faults in the index and in these subjects' files, and the number of whole items."""
    try:
        opened.check_index()
        problems, people = list(pairing.index_faults(study, opened)), opened.people()
    except NeedsRepair as error:
        return [str(error)], 0
    if not tombstones.is_unfinished(study):
        for subject in sorted(tombstones.erased_subjects(study)):
            if subject in people or opened.files.path(subject).exists():
                problems.append(f"{subject} was erased, but is in the vault again.")
    whole = 0
    for done, subject in enumerate(subjects, 1):
        if subject in people:
            found, count = subject_problems(study, opened.files, subject)
            problems, whole = problems + found, whole + count
        on_subject(done, len(subjects))
    return problems, whole


def subject_problems(study: Records, files: SubjectFiles, subject: str) -> tuple[list[str], int]:
    file, problems, whole = files.path(subject), list[str](), 0
    try:
        files.check_pages(subject)
        problems += pairing.subject_faults(study, files, subject)
        for digest, item in files.each(subject, sorted(study.vault_items(subject))):
            if item is not None and subject_files.sha256(item.data) != digest:
                problems.append(f"The sample or reference {digest[:16]} was changed in {file}.")
            elif item is not None:
                whole += 1
    except NeedsRepair as error:
        problems.append(str(error))
    return problems, whole


@cache
def _fresh_definitions() -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as fresh:
        schema.create(fresh)
        return _definitions(fresh)


def _definitions(connection: sqlite3.Connection) -> dict[str, str]:
    found = connection.execute("SELECT type, name, sql FROM sqlite_schema WHERE type <> 'index'")
    return {f"{kind} {name}": _bare(sql) for kind, name, sql in found}


def _bare(sql: str) -> str:
    return " ".join(sql.split())
