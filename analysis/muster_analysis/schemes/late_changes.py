"""What bears on a profile's verdicts, and was decided only after outcomes existed."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from muster_analysis.study.frames import Frames
from muster_analysis.study.late_changes import differences, of_crew, of_transactions
from muster_analysis.study.rows import RUN, VOID
from muster_station.plan.model import Plan
from muster_station.plan.profiles import AttackLimit, CrewShare, CrewSize, Profile, RateLimit
from muster_station.store.records import profile_history

_KINDS = {
    CrewSize: "crew's size",
    CrewShare: "share",
    RateLimit: "limit",
    AttackLimit: "limit on attacks",
}


def late_changes(frames: Frames, profile: Profile, *, is_planned: bool) -> tuple[str, ...]:
    """The text of a profile that the plan did not name in time has nothing to be compared with."""
    whole = frames.with_sessions
    run = whole.transactions.filter(RUN | VOID).join(whole.turns, "id")
    if run.is_empty():
        return ()
    first, now = frames.plans[run["plan_version"].sort()[0]], frames.plan
    changes = [*of_crew(first, frames), *_of_groups(profile, first, now)]
    for system in (name for name in first.systems if name in now.systems):
        changes += of_transactions(system, first, now)
    if is_planned and first.profile.name == now.profile.name:
        was = profile_history.before(frames.snapshot, run["turn"].sort()[0])
        changes += _of_terms(was, profile) if was else ["the profile's file was supplied"]
    if profile.attacks:
        changes += _of_attacks(frames, run.drop_nulls("species"))
    return tuple(dict.fromkeys(changes))


def _of_attacks(frames: Frames, made: pl.DataFrame) -> Iterator[str]:
    """Further attacks can thin out a bad rate, and another level can have another limit."""
    met = made.sort("plan_version").unique("species", keep="first")
    for name, version in sorted(met.select("species", "plan_version").rows()):
        was, now = frames.plans[version].attacks, frames.plan.attacks
        if (was.sources, was.transactions) != (now.sources, now.transactions):
            yield "the number of attacks planned was changed"
        plans = (plan.attacks for n, plan in frames.plans.items() if n >= version)
        levels = [one.species[name].level for one in plans if name in one.species]
        if levels and levels[0] != levels[-1]:  # A supplier may read this, so it has no name.
            yield f"a species was moved from level {levels[0]} to {levels[-1]}"


def _of_groups(profile: Profile, first: Plan, now: Plan) -> Iterator[str]:
    for name in (limit.field for limit in profile.rates if limit.field):
        was, is_now = first.crew.fields.get(name), now.crew.fields.get(name)
        if was and is_now and was.bands != is_now.bands:
            yield f"the bands of {name} were changed"


def _of_terms(first: Profile, now: Profile) -> Iterator[str]:
    was, is_now = _parts(first), _parts(now)
    yield from (f"{part} was removed" for part in was if part not in is_now)
    for part, terms in is_now.items():
        if part in was:
            yield from differences(_worded(part, was[part]), _worded(part, terms))
        else:
            yield f"{part} was added"


def _parts(profile: Profile) -> dict[str, dict[str, Any]]:
    """The tick is left out, since a lab may well check the limits later."""
    apart = {"checked", "crew", "shares", "rates", "attacks"}
    parts = {"the profile": profile.model_dump(exclude=apart)}
    for each in filter(None, (profile.crew, *profile.shares, *profile.rates, *profile.attacks)):
        part = f'the {_KINDS[type(each)]} "{each.name}"'
        while part in parts:
            part += " (again)"
        parts[part] = each.model_dump(mode="json")
    return parts


def _worded(part: str, terms: dict[str, Any]) -> dict[str, str]:
    return {f"{key} of {part}": json.dumps(v, ensure_ascii=False) for key, v in terms.items()}
