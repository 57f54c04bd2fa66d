"""Warnings about keys that are valid, but cannot do what they say in this plan."""

import re
from collections.abc import Iterator

from muster_station.plan.checks.faults import Fault
from muster_station.plan.modalities import MODALITIES
from muster_station.plan.model import Plan
from muster_station.plan.systems import Identification, SystemPlan, Voice
from muster_station.ports import HOTTEST_ROOM_C, RANGES, UNITS, with_signs

_VOICE_TRIALS = ("informed", "trained", "replay")


def warnings(plan: Plan) -> Iterator[Fault]:
    yield from _visits(plan)
    for name, system in plan.systems.items():
        for fault in (*_system(system), *_characteristics(system), *_time_limits(system)):
            yield Fault(("systems", name, *fault.location), fault.message)
    yield from _room(plan)
    yield from _crew(plan)


def _visits(plan: Plan) -> Iterator[Fault]:
    systems = plan.systems.values()
    verifies_voices = any(s.has_words and s.mode == "verification" for s in systems)
    not_before = 0
    for index, visit in enumerate(plan.visits):
        for key in _VOICE_TRIALS:
            if getattr(visit, key) and not verifies_voices:
                message = "No system verifies a voice, so these trials cannot be made. Remove it."
                yield Fault(("visits", index, key), message)
        if visit.latest_day is not None and visit.latest_day < not_before:
            message = (
                f"An earlier visit is on day {not_before} or later, so this one is always late."
            )
            yield Fault(("visits", index, "latest_day"), message)
        not_before = max(not_before, visit.earliest_day)


def _system(system: SystemPlan) -> Iterator[Fault]:
    if not system.has_words and system.voice != Voice():
        yield Fault(("voice",), f"A {system.modality} system hears no words, so this is ignored.")
    if system.mode == "verification" and system.identification != Identification():
        yield Fault(("identification",), "The system verifies, so this is ignored. Set 'mode'.")
    if system.mode == "closed_set" and system.threshold is not None:
        message = 'In a closed set only the rank counts. For a threshold, write mode = "open_set".'
        yield Fault(("threshold",), message)
    if system.matcher and system.adapts == "yes":
        yield Fault(("adapts",), "A 'matcher' never changes a reference. Only a 'system' can.")
    if system.source and system.source.is_named("camera") and MODALITIES[system.modality].has_scale:
        message = "A camera gives no resolution, so the matcher cannot know the size of a print."
        yield Fault(("source",), message)


def _characteristics(system: SystemPlan) -> Iterator[Fault]:
    own = set(MODALITIES[system.modality].body_words)
    others = {word for modality in MODALITIES.values() for word in modality.body_words} - own
    for index, name in enumerate(system.characteristics):
        words = {word for word in own | others if re.search(rf"\b{word}s?\b", name.casefold())}
        if own and words & others and not words & own:
            message = f"The subject is asked for '{name}', but the modality is {system.modality}."
            yield Fault(("characteristics", index), message)
        if name in system.characteristics[:index]:
            yield Fault(("characteristics", index), "It is listed twice, so it is no fallback.")


def _time_limits(system: SystemPlan) -> Iterator[Fault]:
    for key, effort in (("enrolment", system.enrolment), ("recognition", system.recognition)):
        outer_s = min(effort.attempt_s.most, effort.transaction_s.most)
        if effort.presentation_s.most > outer_s:
            message = f"Its attempt or transaction ends after {outer_s:g} s. Raise their limits."
            yield Fault((key, "presentation_s", "most"), message)


def _room(plan: Plan) -> Iterator[Fault]:
    room = plan.environment
    if room.sensors and room.fresh_s < room.interval_s:
        message = "It is below 'interval_s', so a working sensor will often seem silent."
        yield Fault(("environment", "longest_gap_s"), message)
    for quantity, limits in room.limits.items():
        key, (least, most) = ("environment", "limits", quantity), RANGES[quantity]
        if not room.sensors and quantity not in room.by_hand:
            yield Fault(key, "Nothing measures it. Add a sensor, or list it in 'by_hand'.")
        if (limits.least or least) > most or (limits.most or most) < least:
            unit = with_signs(UNITS[quantity])
            yield Fault(key, f"No reading can meet it. Readings are {least:g} to {most:g} {unit}.")
        elif quantity == "temperature" and (limits.most or limits.least or 0) > HOTTEST_ROOM_C:
            yield Fault(key, "That is too hot for a room. If it is in Fahrenheit, write it in °C.")


def _crew(plan: Plan) -> Iterator[Fault]:
    size = plan.crew.size
    for name, field in plan.crew.fields.items():
        if (wanted := sum(field.quotas.values())) > size:
            message = f"They add up to {wanted:,}, but the crew's size is {size:,}."
            yield Fault(("crew", "fields", name, "quotas"), message)
    if max(plan.analysis.interim_after, default=0) > (visits := size * len(plan.visits)):
        message = f"The whole crew makes only {visits:,} visits, so the last will never be due."
        yield Fault(("analysis", "interim_after"), message)
    for index, claim in enumerate(plan.claims):
        if claim.good is not None and claim.method != "sequential":
            message = 'Only method = "sequential" uses it, so it is ignored.'
            yield Fault(("claims", index, "good"), message)
