"""The floor: who has been sent to which post, and how long they have waited."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from muster_station.store.records.events import Event
from muster_station.store.records.records import Records
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

_LONGEST_STAY = timedelta(hours=12)
"""After this the subject must have gone home, and has to check in again."""


@dataclass(frozen=True)
class Whereabouts:
    visit: Visit
    post: str
    since: datetime
    is_there: bool
    """Their turn is running. Otherwise they are waiting for the post."""


def post_of(study: Records, visit: Visit, system: str) -> str | None:
    """An amendment that moves a system also moves it for the visits that have begun."""
    return study.plan.post_of(system) or study.plans.plan(visit.plan_id).post_of(system)


def send(study: Records, visit: Visit, post: str | None) -> None:
    """With no post, the subject leaves the floor until their next check-in."""
    study.events.add("sent_to_post", visit_id=visit.id, detail=post)


def arrive(study: Records, visit: Visit, post: str, system: str) -> None:
    """Record the wait. A turn that is taken up again after an interruption has none."""
    last = _last_move(study, visit)
    if last is not None and last.kind == "sent_to_post":
        waited_s = (study.clock.date() - datetime.fromisoformat(last.time)).total_seconds()
        value = round(waited_s, 1) if waited_s >= 0 else None  # The clock may have been set back.
        study.events.add("waited", visit_id=visit.id, system=system, detail=post, value=value)


def whereabouts(study: Study, visit: Visit) -> Whereabouts | None:
    """None if the subject is not on the floor."""
    last, place = _last_move(study, visit), study.running.get(visit.subject)
    if last is None or last.detail is None:
        return None
    since = datetime.fromisoformat(last.time)
    if not place and study.clock.date() - since > _LONGEST_STAY:
        return None
    return Whereabouts(visit, last.detail, since, place == last.detail)


def everyone(study: Study) -> list[Whereabouts]:
    """Those on the floor, with the longest wait first."""
    own = (visit for visit in study.visits.open() if visit.station == study.station.name)
    found = (whereabouts(study, visit) for visit in own)
    return sorted(filter(None, found), key=lambda one: one.since)


def queues(study: Study) -> dict[str, int]:
    """By system, how many people are at its post or waiting for it."""
    if not study.plan.posts:
        return {}
    posts = [one.post for one in everyone(study)]
    return {s: posts.count(name) for name, post in study.plan.posts.items() for s in post.systems}


def _last_move(study: Records, visit: Visit) -> Event | None:
    moves = (e for e in study.events.in_visit(visit.id) if e.kind in ("sent_to_post", "waited"))
    return max(moves, key=lambda event: event.id, default=None)
