"""Writes one visit's rows. When the disk refuses, it keeps them and tries again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from muster_station.clock import Watch
from muster_station.errors import StorageFault, SystemFailure
from muster_station.store.records.events import EventKind
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """Where in the visit something happened."""

    system: str | None = None
    transaction_id: str | None = None
    attempt_id: str | None = None


class Journal:
    """`await_storage` returns when a write is worth trying again, or raises to give it up."""

    def __init__(
        self, study: Study, visit: Visit, await_storage: Callable[[StorageFault], None]
    ) -> None:
        self.study, self.visit = study, visit
        self.plan = study.plans.plan(visit.plan_id)
        self.watch = Watch(study.clock)
        self.place = Place()
        self.last_presented: Place | None = None
        self._await_storage = await_storage

    def commit(self, write: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `write`, and store all of it or nothing."""
        if self.study.ledger.is_writing:  # Only the outermost write can be tried again.
            return write(*args, **kwargs)
        while True:
            try:
                with self.study.atomic():
                    return write(*args, **kwargs)
            except StorageFault as fault:
                self._await_storage(fault)

    def log(self, kind: EventKind, note: str = "", **details: Any) -> None:
        """Add an event at the current place."""
        about = {"visit_id": self.visit.id, **vars(self.place), **details}
        self.commit(self.study.note, kind, note, **about)

    def log_failure(self, kind: EventKind, failure: SystemFailure, detail: str | None) -> None:
        self.log(kind, f"{failure}\n{failure.log}", detail=detail)
