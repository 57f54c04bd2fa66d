"""Who was in the lab, and when. It holds no outcome."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from muster_station.store.records.records import Records


@dataclass(frozen=True)
class Stay:
    """From a check-in to the visit's close, in local time. A reopened visit has a second one."""

    subject: str
    visit: int
    arrived: datetime
    closed: datetime | None
    state: str
    systems: tuple[str, ...]
    """Those that the visit has run by its close."""


def stays(study: Records) -> list[Stay]:
    """A reassigned visit is that of whoever really came. Sessions of attacks are left out."""
    states = defaultdict(list)
    for row in study.ledger.rows(
        """SELECT v.id, v.subject, v.visit, s.state, s.at, s.offset_min, s.device_order
        FROM visit_states s JOIN all_visits v ON v.id = s.visit_id
        WHERE v.visit > 0 ORDER BY s.id"""
    ):
        states[row["id"]].append(row)
    found = []
    for rows in states.values():
        arrived = None
        for _, subject, visit, state, at, offset_min, order in rows:
            local = datetime.fromisoformat(at).replace(tzinfo=None) + timedelta(minutes=offset_min)
            if state == "open":
                arrived = arrived or local
            elif arrived:
                found.append(Stay(subject, visit, arrived, local, state, tuple(json.loads(order))))
                arrived = None
        if arrived:
            found.append(Stay(subject, visit, arrived, None, "open", ()))
    return sorted(found, key=lambda stay: (stay.arrived, stay.subject))
