"""Visits: whose they are, their state, and their device order."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple

from muster_station.protocol.blocks import Orders
from muster_station.protocol.order import Order, Use
from muster_station.protocol.schedule import Timing
from muster_station.store.db.ledger import Ledger
from muster_station.store.records.station import Station

State = Literal["open", "finished", "left", "missed"]
SESSION = 0
"""The number of every session of attacks. `of` and `all` leave these out."""
SYSTEMS = ""
"""The name of the order of systems, among a visit's other orders."""
_SELECT = """SELECT id, subject, visit, state, plan_id, assigned_order, checked_in_at, offset_min,
    station, block_orders FROM all_visits"""
# The order of someone who left early counts for nothing, so that those who stay are even. If a
# system was put off it counts in part, or everybody would get one order while that system is down.
_STATES = """SELECT s.id, s.visit_id, v.number,
        CASE WHEN s.state = 'left' AND NOT EXISTS (
            SELECT 1 FROM event_records WHERE visit_id = s.visit_id AND kind = 'deferred'
        ) THEN '[]' ELSE s.device_order END,
        s.block_orders, s.station
    FROM visit_states s CROSS JOIN visit_records v ON v.id = s.visit_id
    WHERE s.id > ? AND EXISTS (SELECT 1 FROM visits WHERE id = s.visit_id) ORDER BY s.id"""
_RECOUNT = ("subject_links", "tombstones")


class _Held(NamedTuple):
    visit: int
    name: str
    assigned: Order
    run: Order
    station: str
    before_split: bool


@dataclass(frozen=True)
class Visit:
    id: str
    subject: str
    number: int
    state: State
    plan_id: str
    assigned_order: Order
    checked_in_at: datetime | None
    day: date | None
    """The station's local date at check-in."""
    station: str | None
    block_orders: Mapping[str, Order] = field(default_factory=dict, hash=False)
    """The orders of levels and of instances that it was assigned, by name."""

    @property
    def is_session(self) -> bool:
        """Staff present the subject's artefacts, and the subject need not be there."""
        return self.number == SESSION

    def assigned(self, name: str) -> Order:
        return self.assigned_order if name == SYSTEMS else self.block_orders.get(name, ())


def _orders(stored: str | None) -> dict[str, Order]:
    return {name: tuple(order) for name, order in json.loads(stored).items()} if stored else {}


def _visit(row: Any) -> Visit:
    id, subject, number, state, plan_id, order, at, offset_min, station, others = row
    arrived = datetime.fromisoformat(at) if at else None
    day = (arrived + timedelta(minutes=offset_min)).date() if arrived else None
    assigned = tuple(json.loads(order or "[]"))
    return Visit(
        id, subject, number, state, plan_id, assigned, arrived, day, station, _orders(others)
    )


class Visits:
    def __init__(self, ledger: Ledger, station: Station) -> None:
        self._ledger = ledger
        self._station = station
        self._revision: object = None
        self._read_to = ""
        self._held: dict[tuple[str, str], _Held] = {}
        self._tally: Counter[_Held] = Counter()

    def get(self, id: str) -> Visit:
        return _visit(self._ledger.rows(f"{_SELECT} WHERE id = ?", id)[0])

    def of(self, subject: str) -> list[Visit]:
        rows = self._ledger.rows(
            f"{_SELECT} WHERE subject = ? AND visit > 0 ORDER BY visit", subject
        )
        return [_visit(row) for row in rows]

    def all(self) -> list[Visit]:
        rows = self._ledger.rows(f"{_SELECT} WHERE visit > 0 ORDER BY visit, id")
        return [_visit(row) for row in rows]

    def held_as(self, number: int) -> list[Visit]:
        """Those of this number that are finished or under way."""
        sql = f"{_SELECT} WHERE visit = ? AND state IN ('open', 'finished')"
        return [_visit(row) for row in self._ledger.rows(sql, number)]

    def sessions(self, subject: str | None = None) -> list[Visit]:
        """The sessions of attacks with one subject's artefacts, or with anyone's."""
        sql = f"{_SELECT} WHERE id IN (SELECT id FROM visit_records WHERE number = 0) ORDER BY id"
        found = map(_visit, self._ledger.rows(sql))
        return [session for session in found if subject in (None, session.subject)]

    def open(self) -> list[Visit]:
        return [_visit(row) for row in self._ledger.rows(f"{_SELECT} WHERE state = 'open'")]

    def was_reassigned(self, id: str) -> bool:
        sql = "SELECT count(reason) FROM visit_holders WHERE visit_id = ?"
        return bool(self._ledger.value(sql, id))

    def add(self, subject: str, number: int, plan_id: str) -> str:
        with self._ledger.atomic():
            id = self._ledger.add("visit_records", number=number, plan_id=plan_id)
            self.assign(id, subject)
            return id

    def assign(self, id: str, subject: str, reason: str | None = None) -> None:
        operator = self._station.operator
        self._ledger.add(
            "visit_holders", visit_id=id, subject=subject, operator=operator, reason=reason
        )

    def begin(self, id: str, order: Order, timing: Timing, others: Orders | None = None) -> None:
        self._set(id, "open", order, timing, others)

    def close(self, id: str, state: State, others: Orders | None = None) -> None:
        sql = "SELECT system FROM systems_run WHERE visit_id = ? ORDER BY first_id"
        self._set(id, state, tuple(self._ledger.column(sql, id)), None, others)

    def orders(
        self, number: int, items: Collection[str], name: str = SYSTEMS
    ) -> tuple[Counter[Use], Counter[Order]]:
        """How often each order of these systems or levels was run, or is being run, at this visit.

        One of several stations counts only its own visits since the split, so that no two of them
        make up for the same shortfall. The second count is of the visits before the split.
        """
        split_id, alone = str(self._station.recall("split_id") or ""), self._station.share[1] == 1
        own, at_split = Counter[Use](), Counter[Order]()
        with self._ledger.lock:
            self._catch_up(split_id)
            for use, count in self._tally.items():
                if (use.visit, use.name) == (number, name) and set(use.assigned) == set(items):
                    if use.before_split:
                        at_split[use.run] += count
                    if alone or (use.station == self._station.name and not use.before_split):
                        own[use.assigned, use.run] += count
        return +own, +at_split

    def _catch_up(self, split_id: str) -> None:
        """The tally is held in memory, since every check-in asks and a crew can be large."""
        ledger = self._ledger
        revision = split_id, ledger.rollbacks, *map(ledger.additions.get, _RECOUNT)
        if revision != self._revision:
            self._revision, self._read_to, self._held, self._tally = revision, "", {}, Counter()
        for id, visit_id, number, order, others, station in ledger.rows(_STATES, self._read_to):
            for name, run in {SYSTEMS: tuple(json.loads(order)), **_orders(others)}.items():
                if known := self._held.get((visit_id, name)):
                    self._tally[known] -= 1
                if not (known and known.assigned):  # A missed visit was given no order.
                    known = _Held(number, name, run, run, station, id <= split_id)
                self._held[visit_id, name] = use = known._replace(run=run)
                self._tally[use] += 1
            self._read_to = id

    def _set(
        self, id: str, state: State, order: Order, timing: Timing | None, others: Orders | None
    ) -> None:
        self._ledger.add(
            "visit_states",
            visit_id=id,
            state=state,
            device_order=json.dumps(order),
            timing=timing,
            block_orders=json.dumps(others) if others else None,
            **self._station.signature,
        )
