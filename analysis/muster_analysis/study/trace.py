"""From a rate down to the records behind it."""

import polars as pl

from muster_analysis.study.frames import attach
from muster_analysis.study.measures.counting import Counted
from muster_analysis.study.results import Results

# A search without a mate has only its best candidate's score.
_SCORE = pl.coalesce("score", "top_score")
_OF_TRANSACTION = (
    *("visit", "kind", "disposition", "accepted", "reason"),
    *("plan_version", "operator", "station", "started_at"),
)


def trials(results: Results, rate: Counted) -> pl.DataFrame:
    """A row per trial of the rate, errors first, with what its transaction recorded."""
    found = rate.rows.select("id", "transaction_id", "subject", "claimed", "error")
    known = results.with_sessions.rows.transactions
    found = attach(
        found, known.select("transaction_id", *_OF_TRANSACTION, "artefact"), "transaction_id"
    )
    detected = results.with_sessions.rows.attempts.filter("counted", "attack_detected")
    found = found.with_columns(
        attack_detected=pl.col("transaction_id").is_in(detected["transaction_id"].implode())
    )
    if rate.unit == "attempt":
        attempts = results.rows.attempts.select("id", "level", "number", "outcome", _SCORE)
        found = attach(found, attempts, "id")
    return found.sort("error", descending=True, maintain_order=True)


def transactions(results: Results, rows: pl.DataFrame) -> pl.DataFrame:
    """What was recorded of each row's transaction, with the longest `duration_s` first."""
    known = results.rows.transactions.select(
        "transaction_id", "subject", "claimed", *_OF_TRANSACTION
    )
    found = attach(rows.select("transaction_id", "duration_s"), known, "transaction_id")
    return found.sort("duration_s", descending=True, nulls_last=True, maintain_order=True)


def presentations(results: Results, transaction_id: str) -> pl.DataFrame:
    """A row per presentation. An attempt's score stands beside its last one."""
    whole = results.with_sessions
    attempts = whole.frames.attempts.filter(transaction_id=transaction_id)
    attempts = attach(attempts, whole.rows.attempts.select("id", "counted"), "id")
    attempts = attempts.select("level", "number", "counted", _SCORE, attempt_id="id")
    made = whole.frames.presentations.rename({"number": "presentation"})
    found = made.join(attempts, "attempt_id", maintain_order="left")
    return found.with_columns(score=pl.when(pl.col("attempt_id").is_last_distinct()).then("score"))
