"""The audit chain: a salted digest of every row, each linked to the one before.

Every opening for writing starts a new chain, whose first row names the heads known then. Copies
of a study can so grow apart and be merged. Erasing a row takes its salt, and leaves its entry.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_COUNTER_DIGITS = 9
CHAIN_OF_ID = f"substr(id, {_COUNTER_DIGITS + 2})"
LOG_CHAIN = "x"
"""The first letter of a chain that only logs an export, and so adds nothing to the record."""
NOT_A_LOG = f"id NOT LIKE '%-{LOG_CHAIN}%'"
_encode = json.JSONEncoder(sort_keys=True).encode


def row_id(counter: int, chain: str) -> str:
    return f"{counter:0{_COUNTER_DIGITS}d}-{chain}"


def split_id(id: str) -> tuple[int, str]:
    return int(id[:_COUNTER_DIGITS]), id[_COUNTER_DIGITS + 1 :]


def digest(table: str, row: Mapping[str, object]) -> bytes:
    """Nulls are left out, so a column added later changes no old digest."""
    values = {
        name: value if type(value) is str else _plain(value)
        for name, value in row.items()
        if value is not None
    }
    return hashlib.sha256(_encode([table, values]).encode()).digest()


def _plain(value: object) -> object:
    """One form for each value, since SQLite may hand back 1 for True or for 1.0."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return value


def link(previous: bytes, id: str, table: str, row_digest: bytes) -> bytes:
    return hashlib.sha256(previous + f"{id} {table} ".encode() + row_digest).digest()


@dataclass(frozen=True)
class Extent:
    """Every row that a copy has ever had. A copy holds each chain from its start up to some id."""

    ends: Mapping[str, str]

    @classmethod
    def of(cls, connection: sqlite3.Connection) -> "Extent":
        return cls(dict(connection.execute(f"SELECT {CHAIN_OF_ID}, max(id) FROM audit GROUP BY 1")))

    @classmethod
    def up_to(cls, ids: Iterable[str]) -> "Extent":
        """These rows, and the earlier ones of their chains."""
        return cls({split_id(id)[1]: id for id in sorted(ids)})

    @classmethod
    def known_to(cls, connection: sqlite3.Connection, ids: Iterable[str]) -> "Extent":
        """These rows, and all that the copies which added them already had."""
        chains = connection.execute("SELECT id, heads FROM chains")
        before = {split_id(first)[1]: json.loads(heads) for first, heads in chains}
        known, waiting = set(), list(ids)
        while waiting:
            if (head := waiting.pop()) not in known:
                known.add(head)
                waiting += before.get(split_id(head)[1], ())
        return cls.up_to(known)

    def __contains__(self, id: str) -> bool:
        return id <= self.ends.get(id[_COUNTER_DIGITS + 1 :], "")

    def covers(self, ids: Iterable[str]) -> bool:
        return all(id in self for id in ids)

    def among(self, ids: Iterable[str]) -> set[str]:
        return {id for id in ids if id in self}


def heads(connection: sqlite3.Connection, among: str = "1") -> dict[str, str]:
    """The last entry of each chain that no later chain vouches for: its id, and its link."""
    last = connection.execute(
        f"SELECT max(id), link FROM audit WHERE {among} GROUP BY {CHAIN_OF_ID}"
    )
    found = {id: head.hex() for id, head in last}
    for (vouched,) in connection.execute(f"SELECT heads FROM chains WHERE {among}"):
        for id in json.loads(vouched):
            found.pop(id, None)
    return found


def heads_digest(connection: sqlite3.Connection) -> str:
    """One value for the whole record. Kept elsewhere, it shows a tail that was cut off.

    Logging a report leaves it unchanged, so that it stays the one that the report printed.
    """
    found = heads(connection, NOT_A_LOG)
    return hashlib.sha256(json.dumps(found, sort_keys=True).encode()).hexdigest()
