"""Finds the rows of study.db that were edited, added or removed from outside.

It reads each row once, and holds no table in memory.
"""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import msgspec

from muster_station.store.db import audit, rows
from muster_station.store.db.ledger import Ledger
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records

_AS_DIGESTED = {
    "BLOB": "lower(hex({0}))",
    "REAL": "iif({0} = CAST({0} AS INTEGER), CAST({0} AS INTEGER), {0})",
}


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
    for table, row, is_aside in _doubtful_rows(ledger, erased | aside | set(redacted)):
        id = row["id"]
        entry = ledger.rows("SELECT source, digest FROM audit WHERE id = ?", id)
        if not entry:
            fault = "was added from outside"
        elif (entry[0][0], redacted.get(id, entry[0][1])) != (table, audit.digest(table, row)):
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


def _doubtful_rows(ledger: Ledger, gone: set[str]) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Each with its table, and whether it is set aside. All other rows are in order."""
    for table in rows.audited_tables(ledger):
        for id in _doubtful_ids(ledger, table, gone):
            for row in ledger.rows(f'SELECT * FROM "{table}" WHERE id IS ?', id):
                yield table, dict(row), False
    for id, table, content in ledger.rows("SELECT id, source, content FROM set_aside"):
        try:
            yield table, json.loads(content) | {"id": id}, True
        except (ValueError, TypeError):
            yield table, {"id": id}, True


def _doubtful_ids(ledger: Ledger, table: str, gone: set[str]) -> Iterator[str]:
    """A quick way to the text that `audit.digest` hashes, which only ever clears a row.

    The two spell a few values differently, such as 1e-07 or an umlaut. Those rows are doubted.
    """
    columns = ledger.rows("SELECT name, type FROM pragma_table_info(?) ORDER BY name", table)
    fields = [(f"column{n}", Any, None) for n in range(len(columns))]
    names = {field[0]: name for field, (name, _) in zip(fields, columns, strict=True)}
    record = msgspec.defstruct("Row", fields, rename=names, omit_defaults=True, gc=False)
    values = (_AS_DIGESTED.get(kind, "{0}").format(f't."{name}"') for name, kind in columns)
    sql = f"""SELECT t.id, a.digest, {", ".join(values)}
        FROM "{table}" t LEFT JOIN audit a ON a.id = t.id AND a.source = ?"""
    encode, spaced = msgspec.json.Encoder().encode, msgspec.json.format
    for row in ledger.connection.execute(sql, (table,)):
        text = spaced(encode((table, record(*row[2:]))), indent=0)
        if sha256(text).digest() != row[1] or row[0] in gone:
            yield row[0]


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
