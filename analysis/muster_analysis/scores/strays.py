"""First and last rows that read as comparisons, but may be a header or a footnote."""

import numpy as np

from muster_analysis.scores.bodies import Body
from muster_analysis.scores.layouts import ScoreLayout, Unreadable
from muster_station.user_files.tables import Row


def refuse_first_row(body: Body, layout: ScoreLayout, head: list[Row]) -> None:
    """Some tools begin a file with its columns' numbers, or with the count of its rows."""
    if layout.start or len(head) < 4:
        return
    first, *others = (row.cells[layout.roles["score"]] for row in head)
    cells = head[0].cells[: layout.width]
    headers = ([*map(str, range(layout.width))], [str(len(body.scores) - 1)])
    if cells in headers and not any(cell.lstrip("-").isdecimal() for cell in others):
        raise Unreadable(
            f"row {head[0].number} looks like a header, since {first} is the only whole score. "
            "Delete the row, or if it is a comparison, move it down."
        )


def refuse_last_row(body: Body, layout: ScoreLayout) -> None:
    """A footnote, or a row cut short, would count as somebody's failure to acquire."""
    if not body.ends_blank:
        return
    columns = [
        body.texts[i] for role, i in layout.roles.items() if role in ("subject", "reference")
    ]
    references = layout.header[1:] if layout.is_matrix else ()
    known = {*references, *(c.names[code] for c in columns for code in np.unique(c.codes[:-1]))}
    for column in columns:
        if (name := column.names[column.codes[-1]]) and name not in known:
            raise Unreadable(
                f"{body.place(column, name)} has no score, and {name[:40]!r} is in no other row. "
                "Delete a footnote. For a failure to acquire, write nan."
            )
