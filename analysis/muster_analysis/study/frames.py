"""A study as polars data frames: the views of study.db, typed, as they were at one moment."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from muster_station.plan.model import Plan
from muster_station.store.db import dictionary
from muster_station.store.db.dictionary import ColumnType
from muster_station.store.snapshot import Snapshot

TIME = pl.Datetime("ms", "UTC")

_DTYPES: dict[ColumnType, Any] = {
    "text": pl.String,
    "any": pl.String,
    "integer": pl.Int64,
    "number": pl.Float64,
    "flag": pl.Boolean,
    "time": TIME,
}
_VIEWS: dict[str, dict[str, ColumnType]] = {
    view.name: {name: column.type for name, column in view.columns.items() if column.in_frame}
    for view in dictionary.tables().values()
}
# No export has these, so the data dictionary does not describe them.
_VIEWS["presentation_records"] = {"attempt_id": "text", "outcome": "text"}
_VIEWS["transaction_starts"] = _VIEWS["transaction_ends"] = {"id": "text", "transaction_id": "text"}
_VIEWS["erased_slots"] = {"visit_id": "text", "system": "text"}
_VIEWS["reading_records"] = {
    "at" if name == "time" else name: kind for name, kind in _VIEWS["environment"].items()
} | {"fresh_s": "number"}
_VIEWS["own_reading_spans"] = {"quantity": "text", "station": "text", "post": "text"}
_VIEWS["own_reading_spans"] |= {"since": "time", "until": "time"}


_OF_SESSIONS = {
    **dict.fromkeys(("visits", "transactions", "events"), "visit"),
    **dict.fromkeys(("transaction_conditions", "attempts"), "transaction_id"),
    **dict.fromkeys(("presentations", "candidates"), "attempt_id"),
}
"""The views that hold rows of sessions of attacks, each with the column that tells them."""


def _frame(view: str, *order: str) -> cached_property[pl.DataFrame]:
    return cached_property(lambda self: self.read(view).sort(order) if order else self.read(view))


class Frames:
    """Each frame is read when first used, from a copy in memory. No passphrase is needed.

    Sessions of attacks are left out, so that they can enter no other figure. See `with_sessions`.
    """

    artefacts = _frame("artefacts", "code")
    visits = _frame("visits", "id")
    transactions = _frame("transactions", "id")
    transaction_conditions = _frame("transaction_conditions", "transaction_id", "condition")
    attempts = _frame("attempts", "id")
    presentations = _frame("presentations", "id")
    candidates = _frame("candidates", "attempt_id", "rank")
    device_order = _frame("device_order", "visit_id", "position")
    facts = _frame("facts")
    """Demographics, consent, habituation and status. Values are text."""
    relations = _frame("relations")
    references = _frame("reference_history", "id")
    events = _frame("events", "id")
    configurations = _frame("configurations", "id")
    own_reading_spans = _frame("own_reading_spans")

    def __init__(self, snapshot: Snapshot, *, sessions: bool = False) -> None:
        self.snapshot, self._sessions = snapshot, sessions
        self.plans: dict[int, Plan] = {v.plan_version: v.plan for v in snapshot.plans.all()}
        """By version, oldest first."""
        self.plan = self.plans[max(self.plans)]
        self.systems = list({name: None for plan in self.plans.values() for name in plan.systems})
        """The names in any version of the plan."""
        self.rehearsal = snapshot.mode == "rehearsal"

    @cached_property
    def subjects(self) -> pl.DataFrame:
        """In order of registration. A declined number is null here, and "declined" in `facts`."""
        frame = pl.DataFrame({"subject": self.snapshot.subjects.all()}, {"subject": pl.String})
        fields = {name: f for plan in self.plans.values() for name, f in plan.crew.fields.items()}
        for name, field in fields.items():
            value = pl.col("value").cast(pl.Int64 if field.kind == "integer" else str, strict=False)
            known = self.facts.filter(topic="demographic", about=name)
            frame = attach(frame, known.select("subject", value.alias(name)), "subject")
        return frame

    @cached_property
    def environment(self) -> pl.DataFrame:
        """The room's readings. One describes an attempt for `fresh_s` seconds."""
        readings = self.read("reading_records").rename({"at": "time"})
        return readings.sort("time", maintain_order=True)

    @cached_property
    def turns(self) -> pl.DataFrame:
        """By transaction `id`, its `turn`: the id of its start, or of its end if it never started.

        Ids follow cause and effect, whereas a computer's clock can be wrong.
        """
        records = [
            self.read(name).sort("id") for name in ("transaction_ends", "transaction_starts")
        ]
        last = pl.concat(records).unique("transaction_id", keep="last")
        return last.select(id="transaction_id", turn="id")

    @cached_property
    def erased(self) -> int:
        """How many people were erased."""
        return self.snapshot.count_erased()

    @property
    def with_sessions(self) -> "Frames":
        """The same with the sessions of attacks, whose `visit` is 0. With none, it is this."""
        return self._whole or self

    @cached_property
    def _whole(self) -> "Frames | None":
        is_needed = not self._sessions and self.snapshot.has_sessions()
        return Frames(self.snapshot, sessions=True) if is_needed else None

    def read(self, view: str) -> pl.DataFrame:
        if view in _OF_SESSIONS and self._whole:
            column, whole = _OF_SESSIONS[view], getattr(self._whole, view)
            if column == "visit":
                return pl.DataFrame(whole.filter(pl.col("visit").ne_missing(0)))
            kept = self.transactions if column == "transaction_id" else self.attempts
            return pl.DataFrame(whole.filter(pl.col(column).is_in(kept["id"].implode())))
        return typed_frame(_VIEWS[view], self.snapshot.batches(view, *_VIEWS[view]))


def read_frames(folder: Path | str) -> Frames:
    """The study in this folder as it is now. A running station is not held up."""
    snapshot = Snapshot(Path(folder))
    weakref.finalize(snapshot, snapshot.ledger.connection.close)
    return Frames(snapshot)


def attach(frame: pl.DataFrame, other: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A left join that keeps the order of the rows."""
    return frame.join(other, on=keys, how="left", maintain_order="left")


def typed_frame(
    types: Mapping[str, ColumnType], batches: Iterable[Sequence[tuple[Any, ...]]]
) -> pl.DataFrame:
    """From SQLite's rows. They come in batches, so that memory stays low."""
    parts = [pl.DataFrame(schema={name: _DTYPES[kind] for name, kind in types.items()})]
    for rows in batches:
        columns = zip(*rows, strict=True)
        parts.append(pl.DataFrame(list(map(_series, types, types.values(), columns))))
    return pl.concat(parts, rechunk=True)


def _series(name: str, kind: ColumnType, values: tuple[Any, ...]) -> pl.Series:
    if kind == "any":
        return pl.Series(name, [None if v is None else str(v) for v in values], pl.String)
    if kind == "time":
        text = pl.Series(name, values, pl.String)
        return text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", time_zone="UTC")
    if kind == "flag":
        return pl.Series(name, values, pl.Int8).cast(pl.Boolean)
    return pl.Series(name, values, _DTYPES[kind])
