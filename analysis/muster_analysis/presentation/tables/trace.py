"""Tables that lead from a rate down to its samples."""

from typing import Any

import polars as pl

from muster_analysis.presentation.model import Table, Value, tabulate, traced
from muster_analysis.stats.wording import counted, number, words
from muster_analysis.study import Counted, Results, trace

_ABOUT = ("Transaction", "Subject", "Claimed", "Operator", "Result", "Visit", "Plan")


def trials(results: Results, caption: str, rate: Counted, most: int | None = None) -> Table:
    """Errors come first. Each row begins with its transaction's id and its subject."""
    of_attempts = rate.unit == "attempt"
    listed = trace.trials(results, rate)[:most]
    rows = [
        (
            *_about(row),
            *((row["number"], _amount(row["score"])) if of_attempts else ()),
            "yes" if row["error"] else "no",
        )
        for row in listed.iter_rows(named=True)
    ]
    place = "Visit or artefact" if (listed["visit"] == 0).any() else "Visit"
    about = (place if column == "Visit" else column for column in _ABOUT)
    columns = (*about, *(("Attempt", "Score") if of_attempts else ()), "In numerator")
    note = f"{rate.errors:,} of {counted(rate.trials, rate.unit)}. {_cut(len(rows), rate.trials)}"
    return tabulate(caption, columns, rows, "lllll", note.strip())


def transactions(results: Results, caption: str, behind: pl.DataFrame, most: int) -> Table:
    """The longest come first."""
    listed = trace.transactions(results, behind)[:most].iter_rows(named=True)
    rows = [(*_about(row), _seconds(row["duration_s"])) for row in listed]
    return tabulate(caption, (*_ABOUT, "Seconds"), rows, "lllll", _cut(len(rows), behind.height))


def presentations(results: Results, transaction_id: str) -> Table:
    """Behind each row is the digest of its sample, if that was kept."""
    rows = (
        (
            f"{row['number']}" + (f", level {row['level']}" if row["level"] > 1 else ""),
            str(row["presentation"]),
            words(row["outcome"]) + (f" ({row['stage']})" if row["stage"] else ""),
            "after the decision" if row["counted"] is False else "",
            traced(digest[:12], digest if row["sample_kept"] else None),
            *(_amount(row[name]) for name in ("score", "quality")),
            _seconds(row["duration_s"]),
        )
        for row in trace.presentations(results, transaction_id).iter_rows(named=True)
        for digest in [row["sample_sha256"] or ""]
    )
    columns = ("Attempt", "Presentation", "Outcome", "Note", "Sample", "Score", "Quality")
    return tabulate(f"Attempts of {transaction_id}", (*columns, "Seconds"), rows, "lllll")


def _about(row: dict[str, Any]) -> tuple[Value, ...]:
    id = row["transaction_id"]
    people = (row[name] or "" for name in ("subject", "claimed", "operator"))
    visit = row["visit"] or row.get("artefact") or "bona fide"
    return traced(id, id), *people, _result(row), visit, row["plan_version"] or ""


def _cut(listed: int, total: int) -> str:
    cut = f"The first {listed:,} of {total:,} are listed. An export has all."
    return cut if listed < total else ""


def _amount(value: float | None) -> str:
    return "" if value is None else number(value, 6)


def _seconds(value: float | None) -> str:
    return "" if value is None else f"{value:,.2f}"


def _result(row: dict[str, Any]) -> str:
    if "outcome" in row:
        return words(row["outcome"])
    if row["accepted"]:
        return "enrolled" if row["kind"] == "enrolment" else "accepted"
    if row.get("attack_detected") and row["disposition"] == "decided":
        return "rejected: attack detected"
    ending = "rejected" if row["disposition"] == "decided" else row["disposition"]
    return words(": ".join(filter(None, (ending, row["reason"]))))
