"""Sets of rows across tables, for the two things that ever take rows out: erasing and settling."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from muster_station.store.db.ledger import Ledger

Rows = dict[str, set[str]]
"""Ids by table."""
AMONG = "IN (SELECT value FROM json_each(?))"


def listed(values: Iterable[Any]) -> str:
    """A parameter for `AMONG`, and the one form in which lists are stored."""
    return json.dumps(sorted(values), separators=(",", ":"))


def audited_tables(ledger: Ledger) -> list[str]:
    return ledger.column(
        """SELECT name FROM sqlite_schema t WHERE type = 'table'
        AND (SELECT count(*) FROM pragma_table_info(t.name) WHERE name IN ('id', 'salt')) = 2
        ORDER BY name"""
    )


def all_with_ids(ledger: Ledger) -> list[str]:
    """Every table in which an audited row can be."""
    return [*audited_tables(ledger), "set_aside"]


def ids_of(rows: Mapping[str, set[str]]) -> set[str]:
    return set().union(*rows.values())


def present(ledger: Ledger, ids: Iterable[str]) -> Rows:
    """Those of the ids that have a row, set aside or not."""
    among = listed(ids)
    return {
        table: set(ledger.column(f"SELECT id FROM {table} WHERE id {AMONG}", among))
        for table in all_with_ids(ledger)
    }


def with_dependants(ledger: Ledger, roots: Mapping[str, set[str]]) -> Rows:
    """The rows, and all that the foreign keys would delete with them."""
    children = defaultdict(list)
    for table in all_with_ids(ledger):
        for key in ledger.rows("SELECT * FROM pragma_foreign_key_list(?)", table):
            if key["on_delete"] == "CASCADE":
                children[key["table"]].append((table, key["from"], key["to"] or "id"))
    found: Rows = defaultdict(set)
    waiting = list(roots.items())
    while waiting:
        table, ids = waiting.pop()
        if new := ids - found[table]:
            found[table] |= new
            for child, column, key in children[table]:
                parents = f"SELECT {key} FROM {table} WHERE id {AMONG}"
                sql = f"SELECT id FROM {child} WHERE {column} IN ({parents})"
                waiting.append((child, set(ledger.column(sql, listed(new)))))
    return found


def delete(ledger: Ledger, rows: Mapping[str, set[str]]) -> None:
    with ledger.atomic():
        for table, ids in rows.items():
            ledger.rows(f"DELETE FROM {table} WHERE id {AMONG}", listed(ids))
    ledger.rollbacks += 1  # Caches may hold rows that are gone.


def in_lists(ledger: Ledger, table: str, column: str) -> set[str]:
    """Every id in a column of JSON lists."""
    return set(ledger.column(f"SELECT value FROM {table}, json_each({table}.{column})"))
