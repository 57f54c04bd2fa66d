"""The crew as the page lists it. It is made off the GUI thread, so that searching only filters."""

from collections.abc import Callable
from dataclasses import dataclass

from muster_app.gui.widgets.table import IconCell
from muster_app.operations.writing import badges
from muster_station.crew import members
from muster_station.desk import crew_list
from muster_station.desk.crew_list import Member
from muster_station.plan import wording
from muster_station.protocol.duplicates import name_words
from muster_station.store.study import Study


@dataclass(frozen=True)
class CrewLine:
    member: Member
    cells: tuple[object, ...]
    words: str
    badge: badges.State | None
    incomplete: bool


@dataclass(frozen=True)
class CrewListing:
    headers: list[str]
    lines: dict[str, CrewLine]
    quotas: list[members.Quota]
    languages: dict[str, str]

    def matching(self, search: str, view: str) -> list[str]:
        words, keep = name_words(search), VIEWS[view]
        lines = self.lines.items()
        return [s for s, line in lines if keep(line) and all(word in line.words for word in words)]

    def named(self, subject: str) -> str:
        person = self.lines[subject].member.registration.person
        return f"{subject}  {person.name or person.roster_id}".strip()


def _status_is(*statuses: str) -> Callable[[CrewLine], bool]:
    return lambda line: (due := line.member.appointment) is not None and due.status in statuses


DUPLICATES = "Possible duplicates"
VIEWS: dict[str, Callable[[CrewLine], bool]] = {
    "Everyone": lambda line: True,
    "Due or late": _status_is("due", "late"),
    "Complete": _status_is("complete"),
    "Withdrawn": _status_is("withdrawn"),
    "Details missing": lambda line: line.incomplete,
    "No badge": lambda line: line.badge != "issued" and line.member.appointment is not None,
    "Refused something": lambda line: not all(line.member.consents.values()),
    DUPLICATES: lambda line: bool(line.member.lookalikes),
}


def load(study: Study) -> CrewListing:
    plan, crew, held = study.plan, crew_list.everyone(study), badges.states(study)
    fields, scopes = list(plan.crew.fields), len(members.consent_scopes(plan))
    people = [member.registration.person for member in crew]
    columns = {"name": "Name", "roster_id": "Lab's id"}
    shown = [key for key in columns if any(getattr(person, key) for person in people)]
    lines = {}
    for member, person in zip(crew, people, strict=True):
        known = member.registration
        cells = (
            member.subject,
            *(_short(getattr(person, key)) for key in shown),
            status(member),
            _consent(member, scopes),
            *(known.demographics.get(field, "–") for field in fields),
        )
        text = f"{member.subject} {person.name} {person.roster_id} {person.contact}"
        missing = len(known.demographics) < len(fields) or len(known.habituation) < len(
            plan.systems
        )
        words = " ".join(name_words(text))
        lines[member.subject] = CrewLine(member, cells, words, held.get(member.subject), missing)
    headers = ["Subject", *map(columns.__getitem__, shown), "Status", "Consent"]
    headers += map(spelled_out, fields)
    return CrewListing(headers, lines, members.quotas(study), wording.languages(study.folder))


def spelled_out(key: str) -> str:
    return key.replace("_", " ").capitalize()


def status(member: Member) -> IconCell:
    due = member.appointment
    if due is None:
        return IconCell("Second registration", icon="skipped")
    if member.lookalikes:
        return IconCell("Possible duplicate", "warning")
    return {
        "in_progress": IconCell(f"In visit {due.visit}", "info", "current"),
        "early": IconCell(f"Visit {due.visit} from {due.window.opens}", icon="waiting"),
        "due": IconCell(f"Visit {due.visit} due", "info", "clock"),
        "late": IconCell(f"Visit {due.visit} late", "warning"),
        "complete": IconCell(
            f"Complete, {due.missed} missed" if due.missed else "Complete", "good"
        ),
        "withdrawn": IconCell("Withdrawn", icon="skipped"),
    }[due.status]


def _consent(member: Member, scopes: int) -> str:
    agreed = sum(member.consents.values())
    if not member.consents:
        return "Not asked"
    return "All" if agreed == scopes else f"{agreed} of {scopes}"


def _short(text: str) -> str:
    return text if len(text) <= 28 else f"{text[:27]}…"
