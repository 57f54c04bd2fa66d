"""The table of survey tools whose exports are recognised. Headings in it are `squeezed`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from muster_station.crew.roster.meanings import Kind, squeezed
from muster_station.user_files.tables import Row

_ANONYMOUS = ("anonymous", "anonym", "anonyme", "anonimo", "anoniem")
_IMPORT_ID = re.compile(r"\{\W*ImportId")


class Unwanted(NamedTuple):
    """Rows that are listed and not stored."""

    heading: str
    """Empty for any column."""
    values: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Layout:
    name: str
    marks: Sequence[str] = ()
    """Patterns that all fit its header, written as its headings with commas between them."""
    own: Mapping[str, Kind | None] = field(default_factory=dict)
    """Columns that the tool adds. A question with the same meaning goes before them."""
    spare_id: str = ""
    """A pattern for the heading of the column that gives the id if no other does."""
    response_id: str = ""
    """A pattern for the ids that it gives even to a response without any answer."""
    blanks: tuple[str, ...] = ()
    unwanted: Sequence[Unwanted] = ()
    dated: str = ""
    """The column that has a date in each response. Rows without one go on with the header."""
    joins_rows: bool = False
    """One person may have several rows."""
    any_language: bool = False
    """Its language is the person's first, and need not be one that the study offers."""


PLAIN = Layout("")
QUALTRICS = Layout(
    "Qualtrics",
    [r"\bstartdate\b", r"\b(responseid|recordeddate|distributionchannel)\b"],
    own={
        "externalreference": "id",
        "externaldatareference": "id",
        "recipientfirstname": "first",
        "recipientlastname": "last",
        "recipientemail": "contact",
    },
    spare_id="responseid",
    response_id=r"R_\w+",
    blanks=_ANONYMOUS,
    unwanted=[
        Unwanted("distributionchannel", ("preview", "test"), "a trial of the survey"),
        Unwanted("status", ("surveypreview", "surveytest", "1", "2"), "a trial of the survey"),
        Unwanted("status", ("spam", "8"), "marked as spam"),
    ],
    dated="startdate",
)
LAYOUTS = (
    QUALTRICS,
    Layout(
        "REDCap",
        [r"^recordid\b|,(redcap\w+|eventname|repeatinstrument)\b"],
        spare_id=".*",  # The first column, under whatever name.
        joins_rows=True,
    ),
    Layout(
        "Microsoft Forms",
        [r"\bstarttime\b", r"\bcompletiontime\b", r"\bemail\b"],
        # Every form counts from ID 1, and it numbers a question that is called "Name".
        own={"id": None, "name": "name", "name1": "name", "name2": "name", "email": "contact"},
        blanks=_ANONYMOUS,
    ),
    Layout("Google Forms", [r"^timestamp\b"], own={"username": "contact"}),
    Layout(
        "Prolific",
        [r"\b(submissionid|sessionid)\b", r"\bparticipantid\b", r"\bstatus\b"],
        own={"firstlanguage": "language"},
        blanks=("dataexpired", "notapplicable"),
        unwanted=[Unwanted("", ("consentrevoked",), "consent was revoked")],
        joins_rows=True,
        any_language=True,
    ),
)


def recognise(rows: Sequence[Row]) -> tuple[Layout, list[Row]] | None:
    """The tool that wrote these first rows of a table, and the rows of its header."""
    for place, row in enumerate(rows):
        headings = [squeezed(cell[:200]) for cell in row.cells]
        for layout in LAYOUTS:
            fits = all(re.search(mark, ",".join(headings)) for mark in layout.marks)
            if fits and sum(map(bool, headings)) > 1:
                dates = [i for i, heading in enumerate(headings) if heading == layout.dated != ""]
                below = rows[place + 1 : place + 3]
                return layout, [row, *(r for r in below if dates and _is_words(r.cells[dates[0]]))]
        if place and any(map(_IMPORT_ID.match, row.cells)):  # The tool's own columns were deleted.
            return QUALTRICS, list(rows[max(place - 2, 0) : place + 1])
    return None


def _is_words(cell: str) -> bool:
    return bool(cell) and (_IMPORT_ID.match(cell) is not None or not re.search(r"\d", cell))
