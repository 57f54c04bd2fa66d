"""A roster as it was read."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from muster_station.crew.members import Registration
from muster_station.crew.roster.columns import Columns, Table
from muster_station.crew.roster.mapping import RosterMapping
from muster_station.crew.roster.meanings import Meaning


class Problem(NamedTuple):
    row: int
    column: str
    message: str

    def __str__(self) -> str:
        column = f", column '{self.column}'" if self.column else ""
        return f"Row {self.row}{column}: {self.message}"


@dataclass
class Sheet:
    table: Table
    columns: Columns
    mapping: RosterMapping
    """What was given, over what was remembered. Its columns go by their titles."""
    recalled: RosterMapping
    code_page: str
    """Empty for Unicode, or a workbook."""
    unread: list[str]
    """Other sheets of the workbook that look like rosters too."""
    people: dict[int, Registration] = field(default_factory=dict)
    """By row number. A row with an error is left out."""
    errors: list[Problem] = field(default_factory=list)
    passed_over: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The rows that hold no person to register, by the reason."""
    remarks: list[int] = field(default_factory=list)
    """The rows that hold a total or a remark, and no person."""
    unknown_codes: dict[int, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """By column: the values that were not understood, in order."""
    explained: dict[tuple[str, str], str | int] = field(default_factory=dict)
    """By heading and code: the value that a BIDS table's companion file gives."""
    untranslated: list[int] = field(default_factory=list)
    """The rows whose first language the study does not offer."""
    overruled: list[int] = field(default_factory=list)
    """The rows that contradict the same person's earlier row."""

    def heading(self, meaning: Meaning) -> str:
        found = (self.table.titles[i] for i, m in self.columns.meanings.items() if m == meaning)
        return next(found, meaning.about or meaning.kind)
