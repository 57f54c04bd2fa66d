"""Registering test subjects, and what the crew looks like so far."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from muster_station.errors import MusterError
from muster_station.plan import wording
from muster_station.plan.checks.faults import suggest
from muster_station.plan.crew import DECLINED, HABITUATION, DemographicField
from muster_station.plan.model import Plan
from muster_station.protocol import duplicates
from muster_station.protocol.person import Person
from muster_station.protocol.trial_kinds import ATTACK, kinds_asked_for
from muster_station.store.records.records import Records
from muster_station.store.records.subjects import Topic
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study

LACKS = "lacks"
"""In place of a characteristic: the subject has none that the system can use."""
LONGEST_TEXT = 200


@dataclass(frozen=True)
class Registration:
    """One person, as typed. What is left out is unknown, which is not the same as declined.

    In a correction, what is left out stays as it was, and "" makes it unknown again.
    """

    person: Person = field(default_factory=Person)
    demographics: Mapping[str, str | int] = field(default_factory=dict)
    language: str = ""
    habituation: Mapping[str, str] = field(default_factory=dict)
    """By system: how often the person has used such a device."""
    characteristics: Mapping[str, str] = field(default_factory=dict)
    """By system: a fallback from the plan, or `LACKS`."""
    bookings: Mapping[str, str] = field(default_factory=dict)
    """By the visit's number: the appointment, as `dates.When` prints it."""


def demographic_value(declared: DemographicField, typed: str | int) -> str | int:
    """The value as it is stored. The error names what would do."""
    text = str(typed).strip()
    if declared.kind == "choice" or text.casefold() == DECLINED:
        return _choice(text, (*declared.choices, DECLINED))
    try:
        number = int(text)
    except ValueError:
        raise MusterError(f"'{text}' is not a whole number, nor '{DECLINED}'.") from None
    if not declared.holds(number) or abs(number) > 10**9:
        raise MusterError(f"{number} is outside the range that the plan allows.")
    return number


def checked(study: Records, typed: Registration) -> Registration:
    """The registration in the plan's own spelling. Only declared fields can be entered."""
    plan = study.plan
    fields, systems = plan.crew.fields, plan.systems
    demographics = {}
    for name, value in typed.demographics.items():
        name = _choice(name, list(fields))
        try:
            demographics[name] = "" if value == "" else demographic_value(fields[name], value)
        except MusterError as error:
            raise MusterError(f"{name}: {error}") from None
    if max(map(len, vars(typed.person).values())) > LONGEST_TEXT:
        raise MusterError(f"A name, contact or id has at most {LONGEST_TEXT} characters.")
    characteristics = {}
    for name, used in typed.characteristics.items():
        name = _choice(name, list(systems))
        characteristics[name] = used and _choice(used, (*systems[name].characteristics, LACKS))
    return Registration(
        typed.person,
        demographics,
        typed.language and _choice(typed.language, list(wording.languages(study.folder))),
        {
            _choice(system, list(systems)): use and _choice(use, (*HABITUATION, DECLINED))
            for system, use in typed.habituation.items()
        },
        characteristics,
        typed.bookings,
    )


def register(study: Study, registrations: Sequence[Registration]) -> list[str]:
    """Register all of them or none, and give their pseudonyms. Each gets a PIN."""
    registrations = [checked(study, registration) for registration in registrations]
    with study.atomic():
        subjects = study.subjects.next_pseudonyms(len(registrations))
        people = {
            subject: replace(new.person, pin=new.person.pin or new_pin())
            for subject, new in zip(subjects, registrations, strict=True)
        }
        for subject, registration in zip(subjects, registrations, strict=True):
            study.subjects.add(subject)
            _record(study, subject, registration)
        study.vault.add_people(people, study.subjects.record_ids())
    return subjects


def update(study: Study, subject: str, registration: Registration) -> None:
    """Correct a registration. What it replaces in study.db stays as history."""
    update_all(study, {subject: registration})


def update_all(study: Study, registrations: Mapping[str, Registration]) -> None:
    people = {}
    with study.atomic():
        for subject, typed in registrations.items():
            _record(study, subject, checked(study, typed))
            pin = typed.person.pin or study.vault.person(subject).pin
            people[subject] = replace(typed.person, pin=pin)
        study.vault.update_people(people)


def registrations(study: Study) -> dict[str, Registration]:
    """Everyone, second registrations too, with the facts that the plan in force asks for."""
    plan, people, facts = study.plan, study.vault.people(), study.subjects.everyones_facts
    demographics, status = facts("demographic"), facts("status")
    habituation, characteristics = facts("habituation"), facts("characteristic")
    booked = facts("booking")
    return {
        subject: Registration(
            people[subject],
            {k: v for k, v in demographics[subject].items() if k in plan.crew.fields},
            status[subject].get("language", ""),
            {k: v for k, v in habituation[subject].items() if k in plan.systems},
            {k: v for k, v in characteristics[subject].items() if k in plan.systems},
            booked[subject],
        )
        for subject in sorted(study.subjects.registered() & people.keys())
    }


def show_pin(study: Study, subject: str) -> str:
    """Each look is logged, since the PIN is what ties a badge to its holder."""
    study.events.add("pin_shown", subject=subject)
    return study.vault.person(subject).pin


def reset_pin(study: Study, subject: str) -> str:
    """Give the subject a new PIN. The old one stops working."""
    person = study.vault.person(subject)
    while (pin := new_pin()) == person.pin:
        pass
    with study.atomic():
        study.events.add("pin_reset", subject=subject)
        study.vault.update_people({subject: replace(person, pin=pin)})
    return pin


def new_pin() -> str:
    return f"{secrets.randbelow(10**4):04d}"


def registered_like(study: Study, typed: Registration) -> list[str]:
    """Subjects with the same id, contact or name, in any word order. A person decides."""
    marks, people = duplicates.marks(checked(study, typed).person), study.vault.people()
    return [s for s in study.subjects.all() if s in people and marks & duplicates.marks(people[s])]


def consent_scopes(plan: Plan) -> list[str]:
    """What each subject is asked to agree to."""
    scopes: list[str] = list({system.modality: None for system in plan.systems.values()})
    if plan.data.keep_samples and not all(system.keyed for system in plan.systems.values()):
        scopes.append("keep_samples")
    for trial in (*kinds_asked_for(plan), *([ATTACK] if plan.attacks.species else [])):
        if any(map(trial.fits, plan.systems.values())):
            scopes += [s for s in trial.target_consents if s not in (*scopes, "keep_samples")]
    return [*scopes, "photograph"] if plan.crew.photograph else scopes


def consents(study: Records, subject: str, plan: Plan) -> dict[str, bool]:
    """The subject's answers to this version of the consent text."""
    answers = study.subjects.facts(subject, "consent", plan.consent.version)
    return {scope: bool(answer) for scope, answer in answers.items()}


def record_consent(
    study: Study,
    subject: str,
    plan: Plan,
    answers: Mapping[str, bool | None],
    by: str = "staff/desk",
) -> None:
    """None takes an answer back, so that the subject is asked again at the next visit."""
    study.subjects.set_consent(subject, answers, plan.consent.version, by)


@dataclass(frozen=True)
class Quota:
    field: str
    group: str
    registered: int
    wanted: int


def quotas(study: Records) -> list[Quota]:
    """The crew's size first, then each quota of the plan."""
    crew, rows = study.plan.crew, study.subjects.demographics()
    found = [Quota("crew", "all", len(rows), crew.size)]
    for name, declared in crew.fields.items():
        counts = Counter(declared.group_of(row[name]).casefold() for row in rows)
        found += [
            Quota(name, group, counts[group.casefold()], wanted)
            for group, wanted in declared.quotas.items()
        ]
    return found


def read_crew(folder: Path) -> tuple[list[dict[str, Any]], list[Quota], bool]:
    """The demographics, the quotas, and whether it is a rehearsal. A station may be running."""
    with Snapshot(folder) as study:
        return study.subjects.demographics(), quotas(study), study.mode == "rehearsal"


def _record(study: Study, subject: str, registration: Registration) -> None:
    set_facts = study.subjects.set_facts
    given: dict[Topic, Mapping[str, str | int]] = {
        "demographic": registration.demographics,
        "habituation": registration.habituation,
        "characteristic": registration.characteristics,
        "booking": registration.bookings,
    }
    for topic, facts in given.items():
        set_facts(subject, topic, {k: None if v == "" else v for k, v in facts.items()})
    if registration.language:
        set_facts(subject, "status", {"language": registration.language})


def _choice(typed: str, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.casefold() == typed.strip().casefold():
            return choice
    raise MusterError(f"'{typed[:60]}' is not in the plan. {suggest(typed, choices)}")
