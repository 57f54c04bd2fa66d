"""Tables that lead from a rate down to its samples."""

from typing import Any

import polars as pl

from muster_analysis.stats.wording import counted
from muster_analysis.study import Counted, Results, trace
from muster_app.tabulation import cells
from muster_app.tabulation.table import Table

_ABOUT = ("Transaction", "Subject", "Claimed", "Operator", "Result", "Visit", "Plan")


def trials_table(results: Results, title: str, rate: Counted, most: int | None = None) -> Table:
    """Errors come first. Each row begins with its transaction's id and its subject."""
    of_attempts = rate.unit == "attempt"
    rows = [
        (
            *_about(row),
            *((row["number"], _amount(row["score"])) if of_attempts else ()),
            "yes" if row["error"] else "no",
        )
        for row in trace.trials(results, rate)[:most].iter_rows(named=True)
    ]
    columns = (*_ABOUT, *(("Attempt", "Score") if of_attempts else ()), "In numerator")
    note = f"{rate.errors:,} of {counted(rate.trials, rate.unit)}."
    return cells.counts(title, columns, rows, 5, [note, *_cut(len(rows), rate.trials)])


def transactions_table(results: Results, title: str, behind: pl.DataFrame, most: int) -> Table:
    """The longest come first."""
    listed = trace.transactions(results, behind)[:most].iter_rows(named=True)
    rows = [(*_about(row), _seconds(row["duration_s"])) for row in listed]
    return cells.counts(title, (*_ABOUT, "Seconds"), rows, 5, _cut(len(rows), behind.height))


def presentations_table(results: Results, transaction_id: str) -> tuple[Table, list[str | None]]:
    """A row per presentation of the transaction, and the digest of each sample that was kept."""
    found = trace.presentations(results, transaction_id).to_dicts()
    rows = [
        (
            f"{row['number']}" + (f", level {row['level']}" if row["level"] > 1 else ""),
            str(row["presentation"]),
            cells.words(row["outcome"]) + (f" ({row['stage']})" if row["stage"] else ""),
            "after the decision" if row["counted"] is False else "",
            (row["sample_sha256"] or "")[:12],
            *(_amount(row[name]) for name in ("score", "quality")),
            _seconds(row["duration_s"]),
        )
        for row in found
    ]
    columns = (
        "Attempt",
        "Presentation",
        "Outcome",
        "Note",
        "Sample",
        "Score",
        "Quality",
        "Seconds",
    )
    digests = [row["sample_sha256"] if row["sample_kept"] else None for row in found]
    return cells.counts(f"Attempts of {transaction_id}", columns, rows, 5), digests


def _about(row: dict[str, Any]) -> tuple[object, ...]:
    people = (row["subject"], row["claimed"], row["operator"])
    return row["transaction_id"], *people, _result(row), row["visit"], row["plan_version"]


def _cut(listed: int, total: int) -> list[str]:
    return [f"The first {listed:,} of {total:,} are listed. An export has all."] * (listed < total)


def _amount(value: float | None) -> str | None:
    return None if value is None else cells.number(value, 6)


def _seconds(value: float | None) -> str | None:
    return None if value is None else f"{value:,.2f}"


def _result(row: dict[str, Any]) -> str:
    if "outcome" in row:
        return cells.words(row["outcome"])
    if row["accepted"]:
        return "enrolled" if row["kind"] == "enrolment" else "accepted"
    ending = "rejected" if row["disposition"] == "decided" else row["disposition"]
    return cells.words(": ".join(filter(None, (ending, row["reason"]))))
