"""The whole crew at once, in a few queries however large it is."""

from dataclasses import dataclass

from muster_station.crew import consent, members
from muster_station.crew.members import Registration
from muster_station.desk import reception
from muster_station.protocol import duplicates
from muster_station.store.records.subjects import Relation
from muster_station.store.study import Study


@dataclass(frozen=True)
class Member:
    subject: str
    registration: Registration
    appointment: reception.Appointment | None
    """None for a second registration."""
    consents: dict[str, bool]
    """The answers to the consent text in force."""
    given_by: dict[str, str]
    """For each of those, who answered and how, in words."""
    relations: dict[str, Relation]
    lookalikes: dict[str, str]
    """Possible duplicates that nobody has decided on, each with what is shared."""


def everyone(study: Study) -> list[Member]:
    plan, registered = study.plan, members.registrations(study)
    appointments = {due.subject: due for due in reception.appointments(study)}
    answers = study.subjects.everyones_facts("consent", plan.consent.version)
    ways = study.subjects.everyones_facts("consent_by", plan.consent.version)
    scopes = members.consent_scopes(plan)
    found = {
        subject: Member(
            subject,
            registration,
            appointments.get(subject),
            {k: bool(v) for k, v in answers[subject].items() if k in scopes},
            {scope: consent.describe(*way.split("/")) for scope, way in ways[subject].items()},
            {},
            {},
        )
        for subject, registration in registered.items()
    }
    links = study.subjects.links()
    for (subject, other), relation in links.items():
        if relation != "distinct" and {subject, other} <= found.keys():
            found[subject].relations[other] = found[other].relations[subject] = relation
    people = {s: registered[s].person for s in registered if s in appointments}
    for subject, other, what in duplicates.alike(people):
        if (subject, other) not in links and (other, subject) not in links:
            found[subject].lookalikes[other] = found[other].lookalikes[subject] = what
    return list(found.values())
