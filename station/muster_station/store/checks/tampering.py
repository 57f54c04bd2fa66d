"""Finds the rows of study.db that were edited, added or removed from outside.

It reads each row once, and holds no table in memory.
"""

import json
from collections.abc import Iterator
from typing import Any

from muster_station.store.db import audit, rows
from muster_station.store.db.ledger import Ledger
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records


def problems(study: Records) -> list[str]:
    with study.ledger.lock:
        return [*_chain_problems(study.ledger), *_row_problems(study)]


def _chain_problems(ledger: Ledger) -> Iterator[str]:
    links: dict[str, bytes] = {}
    entries = f"SELECT {audit.CHAIN_OF_ID}, id, source, digest, link FROM audit ORDER BY id"
    for chain, id, table, digest, link in ledger.connection.execute(entries):
        if audit.link(links.get(chain, b""), id, table, digest) != link:
            yield f"The audit chain breaks at {id}: an entry was edited or removed."
        links[chain] = link
    for id, link in ledger.rows(
        """SELECT key, value FROM chains, json_each(iif(json_valid(heads), heads, '{}'))
        WHERE value IS NOT (SELECT lower(hex(link)) FROM audit WHERE audit.id = key)"""
    ):
        yield f"The audit entry {id}, with the link {link[:12]}, was edited or removed."


def _row_problems(study: Records) -> list[str]:
    ledger, erased = study.ledger, tombstones.erased_ids(study)
    aside = rows.in_lists(ledger, "settlements", "aside_ids")
    redacted = dict(ledger.rows("SELECT plan_id, digest FROM redactions"))
    faults = list(_doubled_rows(ledger))
    for table, row, is_aside, source, digest in _rows_with_entries(ledger):
        id = row["id"]
        if source is None:
            fault = "was added from outside"
        elif source != table or redacted.get(id, digest) != audit.digest(table, row):
            fault = "was edited from outside"
        elif id in erased:
            fault = "was erased, and has been put back"
        elif is_aside != (id in aside):
            fault = "was moved from outside"
        else:
            continue
        faults.append(f"{_name(table, row)} {fault}.")
    return [*faults, *_removed_rows(ledger, erased, all_in_order=not faults)]


def _doubled_rows(ledger: Ledger) -> Iterator[str]:
    """A table that was made anew from outside may have lost its key."""
    for table in rows.all_with_ids(ledger):
        for id in ledger.column(f'SELECT id FROM "{table}" GROUP BY id HAVING count(*) > 1'):
            yield f"A second row {id} of {table} was added from outside."


def _rows_with_entries(
    ledger: Ledger,
) -> Iterator[tuple[str, dict[str, Any], bool, str | None, bytes | None]]:
    """Each row's table, the row, whether it is set aside, and its entry's table and digest."""
    joined = "SELECT a.source, a.digest, {} FROM {} t LEFT JOIN audit a ON a.id = t.id"
    for table in rows.audited_tables(ledger):
        found = ledger.connection.execute(joined.format("t.*", f'"{table}"'))
        columns = [column[0] for column in found.description[2:]]
        for source, digest, *values in found:
            yield table, dict(zip(columns, values, strict=True)), False, source, digest
    aside = ledger.connection.execute(joined.format("t.id, t.source, t.content", "set_aside"))
    for source, digest, id, table, content in aside:
        try:
            row = json.loads(content) | {"id": id}
        except (ValueError, TypeError):
            row = {"id": id}
        yield table, row, True, source, digest


def _removed_rows(ledger: Ledger, erased: set[str], *, all_in_order: bool) -> Iterator[str]:
    """If every row is in order, each has an entry of its own, and counting them is enough."""
    tables = rows.all_with_ids(ledger)
    standing, listed = f"FROM audit WHERE NOT id {rows.AMONG}", rows.listed(erased)
    found = sum(ledger.value(f'SELECT count(*) FROM "{table}"') for table in tables)
    if not all_in_order or found != ledger.value(f"SELECT count(*) {standing}", listed):
        absent = "".join(
            f' AND NOT EXISTS (SELECT 1 FROM "{t}" WHERE id = audit.id)' for t in tables
        )
        sql = f"SELECT id, source {standing}{absent} ORDER BY id"
        for id, table in ledger.connection.execute(sql, (listed,)):
            yield f"Row {id} of {table} was removed from outside."


def _name(table: str, row: dict[str, Any]) -> str:
    about = [key for key in ("subject", "visit_id", "transaction_id", "attempt_id") if row.get(key)]
    context = f" ({about[0].removesuffix('_id')} {row[about[0]]})" if about else ""
    return f"Row {row['id']} of {table}{context}"
