"""An export's table `flat`: a row for each attempt, with all that describes it.

It is joined from the export's other tables, so it holds nothing that they withhold or mask.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from muster_station.ports import UNITS
from muster_station.store.db.dictionary import ColumnEntry, TableEntry

_OWN = {
    "attempt_id": "attempts.id",
    "first_comparison": """attempts.id IS min(attempts.id) FILTER (
        WHERE attempts.outcome IN ('match', 'non_match') AND NOT attempts.after_decision
            AND transactions.disposition IN ('decided', 'undecided')
    ) OVER (PARTITION BY attempts.transaction_id)""",
    "related": """EXISTS (SELECT 1 FROM out.relations WHERE relation <> 'same'
            AND subject = transactions.subject AND other = transactions.claimed)
        OR EXISTS (SELECT 1 FROM out.relations WHERE relation <> 'same'
            AND subject = transactions.claimed AND other = transactions.subject)""",
    "position": """(SELECT position FROM out.device_order
        WHERE visit_id = transactions.visit_id AND system = transactions.system)""",
    "habituation": """(SELECT value FROM out.facts WHERE subject = transactions.subject
        AND topic = 'habituation' AND about = transactions.system)""",
}
_LEVEL = """(SELECT level FROM out.transaction_conditions
    WHERE transaction_id = transactions.id AND condition = ?)"""
_READING = """(SELECT iif(round(86400 * (julianday(attempts.started_at) - julianday(at)), 3)
        <= fresh_s, value, NULL)
    FROM main.reading_records r
    WHERE quantity = ? AND at <= attempts.ended_at AND station = (
        SELECT station FROM main.transaction_starts
        WHERE transaction_id = transactions.id ORDER BY id DESC LIMIT 1)
    AND post IS (
        SELECT iif(post NOTNULL AND EXISTS (
            SELECT 1 FROM main.own_reading_spans own
            WHERE own.quantity = r.quantity AND own.station = s.station AND own.post = s.post
                AND since <= attempts.ended_at AND (until ISNULL OR attempts.ended_at < until)
        ), post, NULL)
        FROM main.transaction_starts s
        WHERE transaction_id = transactions.id ORDER BY id DESC LIMIT 1)
    ORDER BY at DESC, id DESC LIMIT 1)"""


class FlatTable:
    """`table` has the dictionary's columns, and after them those that this study adds."""

    def __init__(self, described: TableEntry, *, with_relations: bool) -> None:
        self.table = replace(described, columns=dict(described.columns))
        self._sql = [
            f"{c.of}.[{name}]" if c.of else _OWN[name] for name, c in self._columns.items()
        ]
        if not with_relations:  # Unknown, which is not the same as unrelated.
            self._sql[list(self._columns).index("related")] = "NULL"
        self._values: list[str] = []
        self._functions: dict[str, Callable[[Any], str]] = {}
        for quantity, unit in UNITS.items():
            meaning = f"The room's last reading in {unit}, if it was fresh."
            self._add(quantity, "room", ColumnEntry("number", meaning), _READING, quantity)

    @property
    def _columns(self) -> dict[str, ColumnEntry]:
        return self.table.columns

    def add_conditions(self, names: Iterable[str]) -> None:
        for name in names:
            entry = ColumnEntry("text", f"The transaction's level of '{name}'.")
            self._add(name.replace(" ", "_"), "condition", entry, _LEVEL, name)

    def add_fields(self, names: Iterable[str], bands: Mapping[str, Callable[[Any], str]]) -> None:
        """`bands` gives the group of a number, for each field whose numbers the export holds."""
        for name in names:
            value = f"subjects.[{name}]"
            self._add(name, "subject", ColumnEntry("any", "As in the table subjects."), value)
            if band := bands.get(name):
                function = f"band_{len(self._functions)}"
                self._functions[function] = band
                entry = ColumnEntry("text", f"The subject's band of {name}.")
                sql = f"iif({value} ISNULL, NULL, {function}({value}))"
                self._add(f"{name}_group", "subject", entry, sql)

    def fill(self, db: sqlite3.Connection) -> None:
        for name, function in self._functions.items():
            db.create_function(name, 1, function, deterministic=True)
        db.execute(
            f"""INSERT INTO out.{self.table.name} SELECT {", ".join(self._sql)}
            FROM out.attempts
            CROSS JOIN out.transactions ON transactions.id = attempts.transaction_id
            LEFT JOIN out.subjects ON subjects.subject = transactions.subject
            ORDER BY attempts.id""",
            self._values,
        )

    def _add(self, name: str, prefix: str, entry: ColumnEntry, sql: str, *values: str) -> None:
        while name.casefold() in map(str.casefold, self._columns):
            name = f"{prefix}_{name}"
        self._columns[name] = entry
        self._sql.append(sql)
        self._values += values
