"""What the Review page shows, as text. It is made off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass

from muster_analysis.presentation import drawing, people_chart
from muster_analysis.presentation.model import Table
from muster_analysis.presentation.tables import review as tables
from muster_app.gui.pages.results.messages import Part, Plot, Remark, TableText
from muster_app.operations.review.cases import Case
from muster_app.operations.review.corpora import Scored
from muster_app.operations.review.finding import Findings
from muster_station.store.study import Study


@dataclass(frozen=True)
class ReviewList:
    queue: list[Case]
    parts: list[Part]
    advice: str
    has_corpora: bool
    suspected: list[Case | None]
    """If the suspects are shown: the case of each."""


def load(study: Study, scored: Sequence[Scored], *, revealed: bool) -> ReviewList:
    found = Findings(study.folder, scored, study if study.is_unlocked else None)
    parts: list[Part] = []
    if revealed:
        listed = tables.suspects(found.suspects)
        parts.append(
            _text(listed, opens=True) if listed.rows else Remark("Nothing looks wrong.", "good")
        )
        drawn = people_chart.figure(found.people(), named=True)
        parts += (Plot(figure.caption, figure.svg, drawing.ROLES) for figure in drawn)
        parts += [_text(tables.counts(found.given))] if found.given else []
    suspected = list(map(found.case, found.suspects)) if revealed else []
    parts.append(_text(tables.criteria()))
    return ReviewList(found.queue(), parts, found.advice, found.has_corpora, suspected)


def _text(table: Table, *, opens: bool = False) -> TableText:
    """With `opens`, each cell's key is the number of its row."""
    rows = [tuple(cell.text for cell in row) for row in table.rows]
    keys: list[list[str | None]] = [[str(n) if opens else None] for n in range(len(rows))]
    return TableText(table.caption, table.columns, rows, table.labels, table.note, keys, [])
