"""What importing a roster would do, and doing it: all of it or nothing."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from muster_station.crew import members
from muster_station.crew.roster import mapping, matching, reading
from muster_station.crew.roster.columns import listed
from muster_station.crew.roster.mapping import RosterMapping
from muster_station.crew.roster.matching import Change, RosterEntry, Status
from muster_station.crew.roster.meanings import Meaning, targets
from muster_station.crew.roster.sheet import Problem, Sheet
from muster_station.errors import MusterError
from muster_station.plan import wording
from muster_station.protocol import duplicates
from muster_station.protocol.person import Person
from muster_station.store.erasure import suppression
from muster_station.store.study import Study
from muster_station.user_files.text import CODE_PAGES

IMPORTED: Final = "roster_imported"
_COUNTED: dict[Status, str] = {
    "new": "new",
    "known": "already registered",
    "completed": "filled in",
    "changed": "changed",
    "repeated": "repeated",
    "gone": "not added again",
}


@dataclass(frozen=True)
class RosterPreview:
    path: Path
    entries: list[RosterEntry]
    errors: list[Problem]
    changes: list[Problem]
    """Cells that contradict a registration. They are applied only on request."""
    duplicates: dict[int, str]
    """New rows that may be someone else's second registration, each with the reason."""
    notes: list[str]
    admitted: frozenset[int]
    sheet: Sheet

    @property
    def summary(self) -> str:
        counts = Counter(entry.status for entry in self.entries)
        shown = [status for status in _COUNTED if counts[status] or status == "new"]
        return ", ".join(f"{counts[status]:,} {_COUNTED[status]}" for status in shown)


class RosterError(MusterError):
    def __init__(self, path: Path, problems: list[Problem], advice: str) -> None:
        lines = [f"Nothing was imported from {path}. {advice}", *map(str, problems)]
        super().__init__("\n  ".join(lines))


def preview(
    study: Study,
    path: Path,
    given: RosterMapping | None = None,
    *,
    recall: bool = True,
    admit: Collection[int] = (),
    discreet: bool = False,
) -> RosterPreview:
    """Reads the roster and compares it with the crew. It changes nothing.

    What is `given` goes before what was remembered from the last import of such a file, which
    `recall` may turn off. The rows in `admit` count as new even if they look like an erased person.
    A `discreet` preview quotes no name or contact, and is fit for a log.
    """
    remembered = mapping.recall(study) if recall else []
    sheet = reading.read(path, study.plan, wording.languages(study.folder), given, remembered)
    if not (sheet.people or sheet.errors or sheet.passed_over):
        raise MusterError(f"{path} lists nobody below its header. Is it the right file?")
    known = members.registrations(study)
    people = {subject: registration.person for subject, registration in known.items()}
    entries = matching.match(sheet, known)
    if erased := suppression.tags(study):
        shared = {m for p in people.values() for m in duplicates.marks(p) if m[0] == "contact"}
        entries = [_hold_erased(entry, erased, shared, admit) for entry in entries]
    return RosterPreview(
        path,
        entries,
        sorted(sheet.errors, key=lambda problem: problem.row),
        [_difference(sheet, e, change, discreet) for e in entries for change in e.changes],
        _duplicates(entries, people),
        list(_notes(study, sheet, discreet)),
        frozenset(admit),
        sheet,
    )


def apply(
    study: Study, shown: RosterPreview, *, update: bool = False, leave_out: Collection[int] = ()
) -> dict[int, str]:
    """Do what the preview showed, and give the new pseudonyms by row.

    With `update`, changed rows correct their registrations. `leave_out` are row numbers.
    """
    if shown.errors:
        raise RosterError(shown.path, shown.errors, "Mend these, and import it again:")
    if not update and (changes := [c for c in shown.changes if c.row not in leave_out]):
        advice = "It differs from the crew. If the roster is right, import it with --update:"
        raise RosterError(shown.path, changes, advice)
    entries = [entry for entry in shown.entries if entry.row not in leave_out]
    new = {e.row: e.registration for e in entries if e.status == "new"}
    known = {e.subject: e.registration for e in entries if e.status in ("completed", "changed")}
    sheet = shown.sheet
    used = replace(sheet.mapping, encoding=sheet.mapping.encoding or sheet.code_page)
    with study.atomic():
        mapping.remember(study, sheet.table.titles, sheet.mapping)
        if not (new or known):
            return {}
        again = preview(study, shown.path, used, recall=False, admit=shown.admitted)
        if again.entries != shown.entries:
            raise MusterError("The roster or the crew has changed since the preview. Look again.")
        subjects = members.register(study, list(new.values()))
        members.update_all(study, known)
        study.events.add(IMPORTED, value=len(new))
    return dict(zip(new, subjects, strict=True))


def _hold_erased(
    entry: RosterEntry,
    erased: set[str],
    crew_contacts: set[tuple[str, str]],
    admit: Collection[int],
) -> RosterEntry:
    """A contact that someone in the crew has as well, such as an agency's, says nothing."""
    if entry.status != "new" or entry.row in admit:
        return entry
    marks = duplicates.marks(entry.registration.person) - crew_contacts
    fitting = sorted({mark[0] for mark in marks if suppression.tag(mark) in erased})
    if not fitting:
        return entry
    note = (
        f"Its {' and '.join(fitting)} may be that of someone who was erased, so it is not added. "
        "Remove the row. If it is someone else, or they take part again, register them by hand."
    )
    return replace(entry, status="gone", note=note)


def _difference(sheet: Sheet, entry: RosterEntry, change: Change, discreet: bool) -> Problem:
    meaning, old, new = change
    message = f"{entry.subject} has '{old}', the roster '{new}'."
    if discreet and meaning.kind in ("name", "contact"):
        message = f"{entry.subject} has another {meaning.kind}."
    return Problem(entry.row, sheet.heading(meaning), message)


def _duplicates(entries: list[RosterEntry], known: dict[str, Person]) -> dict[int, str]:
    people: dict[str | int, Person] = dict(known.items())
    people |= {entry.row: entry.registration.person for entry in entries if entry.status == "new"}
    found: dict[int, str] = {}
    for row, other, what in duplicates.alike(people):
        if isinstance(row, int):
            whom = f"row {other}" if isinstance(other, int) else other
            found.setdefault(row, f"It has the same {what} as {whom}.")
    return found


def _notes(study: Study, sheet: Sheet, discreet: bool) -> Iterator[str]:
    """How the file was understood."""
    titles, meanings = sheet.table.titles, sheet.columns.meanings
    names = {meaning: name for name, meaning in targets(study.plan).items()}
    if sheet.unread:
        yield f"Only one sheet is read. These may list people too: {', '.join(sheet.unread)}."
    if sheet.code_page:
        yield _code_page_note(sheet, discreet)
    if tool := sheet.table.layout.name:
        yield f"It is read as an export from {tool}."
    if recalled := str(sheet.recalled):
        yield f"Remembered from the last import of such a file: {recalled}."
    if explained := [f"{title} {code} is {v}" for (title, code), v in sheet.explained.items()]:
        yield f"The JSON file beside it says that {listed(explained)}."
    for index, codes in sheet.unknown_codes.items():
        example = shlex.quote(f"{names.get(meanings[index])}:{next(iter(codes))[:60]}=VALUE")
        yield (
            f"If '{titles[index]}' holds codes, give each its meaning: in the preview, or as "
            f"--column {example}."
        )
    by_row = {
        **{f"These rows are not stored ({why})": rows for why, rows in sheet.passed_over.items()},
        "These rows get the study's language, since theirs has no translation": sheet.untranslated,
        "These rows differ from the same person's earlier row, which stands": sheet.overruled,
    }
    yield from (f"{text}: {', '.join(map(str, rows))}." for text, rows in by_row.items() if rows)
    if tool or sheet.mapping.columns:
        read = [f"{names.get(m, m.kind)} from '{titles[index]}'" for index, m in meanings.items()]
        yield f"These are read: {', '.join(read)}."
    if ignored := [title for index, title in enumerate(titles) if index not in meanings]:
        yield f"These columns are not read, and are not stored: {listed(ignored)}."
    fields = study.plan.crew.fields
    if missing := [f for f in fields if Meaning("field", f) not in meanings.values()]:
        yield f"No column was found for: {', '.join(missing)}."
    if sheet.remarks:
        rows = ", ".join(map(str, sheet.remarks))
        yield f"These rows hold a remark or a total, and are passed over: {rows}."


def _code_page_note(sheet: Sheet, discreet: bool) -> str:
    name = CODE_PAGES.get(sheet.code_page, sheet.code_page)
    people = (each.person.name for each in sheet.people.values())
    odd = "" if discreet else next((person for person in people if not person.isascii()), "")
    example = f" One name reads '{odd}'." if odd else ""
    is_recalled = sheet.recalled.encoding == sheet.code_page
    if sheet.mapping.encoding == sheet.code_page and not is_recalled:
        return f"The file is not Unicode, and is read as {name}.{example}"
    why = ", as in the last import of such a file" if is_recalled else ""
    return (
        f"The file is not Unicode, so the code page {name} was assumed{why}.{example} If names "
        "look wrong, choose another in the preview, or with --encoding cp1252, cp1250, cp1251 or "
        "mac-roman."
    )
