"""The versions of the plan that a study has been run under."""

from dataclasses import dataclass

from muster_station.plan.load import parse_plan
from muster_station.plan.model import Plan
from muster_station.protocol.schedule import slots
from muster_station.store.db import schema
from muster_station.store.db.ledger import Ledger
from muster_station.store.records.transactions import slot_columns


@dataclass(frozen=True)
class PlanVersion:
    id: str
    plan_version: int
    at: str
    author: str | None
    reason: str | None
    """Only in format 1. Since then it is a note in the vault, under this id."""
    text: str

    @property
    def plan(self) -> Plan:
        return parse_plan(self.text)


class Plans:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def all(self) -> list[PlanVersion]:
        return [PlanVersion(**row) for row in self._ledger.rows("SELECT * FROM plans ORDER BY id")]

    def current(self) -> PlanVersion:
        return PlanVersion(**self._ledger.rows("SELECT * FROM plans ORDER BY id DESC LIMIT 1")[0])

    def plan(self, id: str) -> Plan:
        return parse_plan(self._ledger.value("SELECT text FROM plan_versions WHERE id = ?", id))

    def add(self, text: str, number: int, author: str | None = None) -> str:
        plan, ledger = parse_plan(text), self._ledger
        with ledger.atomic():
            id = ledger.add("plan_versions", number=number, text=text, author=author)
            for visit in range(1, len(plan.visits) + 1):
                for name in plan.systems:
                    for slot in slots(plan, visit, name):
                        ledger.add("plan_slots", plan_id=id, visit=visit, **slot_columns(*slot))
            self.show_fields()
            return id

    def show_fields(self) -> None:
        with self._ledger.atomic():
            schema.show_fields(self._ledger.connection)
