"""How long enrolment and recognition took, in seconds."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from muster_analysis.stats.summaries import Summary, summarise
from muster_analysis.study.measures.counting import SelectedRows
from muster_analysis.study.rows import RUN

_HOUR_S = 3600


@dataclass(frozen=True)
class Times:
    """From the first presentation to the decision. An unmeasured time is left out."""

    enrolment_s: Summary
    """Successful enrolments, with the failed transactions that came before."""
    failed_enrolment_s: Summary
    recognition_s: Summary
    """Genuine transactions that were accepted."""
    failed_recognition_s: Summary
    impostor_s: Summary
    attempt_s: Summary
    """Genuine attempts."""
    transactions_per_hour: float | None
    """Genuine ones, back to back: the time to approach and leave the device is not in it."""
    accepted_per_hour: float | None


def times(selection: SelectedRows) -> Times:
    confidence = selection.analysis.confidence
    genuine = selection.genuine.filter(RUN).drop_nulls("duration_s")
    with np.errstate(over="ignore"):  # A stored time may be as large as a float can be.
        hours = float(genuine["duration_s"].to_numpy().sum()) / _HOUR_S
    return Times(
        **{
            name: summary(rows, "duration_s", confidence) for name, rows in timed(selection).items()
        },
        transactions_per_hour=genuine.height / hours if hours else None,
        accepted_per_hour=int(genuine["accepted"].sum()) / hours if hours else None,
    )


def timed(selection: SelectedRows) -> dict[str, pl.DataFrame]:
    """The rows behind each summary in `Times`."""
    enrolments, genuine = selection.enrolments, selection.genuine.filter(RUN)
    behind = {
        "enrolment_s": enrolments.filter(accepted=True),
        "failed_enrolment_s": enrolments.filter(accepted=False),
        "recognition_s": genuine.filter(accepted=True),
        "failed_recognition_s": genuine.filter(accepted=False),
        "impostor_s": selection.impostor.filter(RUN),
        "attempt_s": selection.genuine_attempts,
    }
    return {
        name: rows.select("transaction_id", "row", "person", "duration_s").drop_nulls()
        for name, rows in behind.items()
    }


def summary(rows: pl.DataFrame, column: str, confidence: float, *, signed: bool = False) -> Summary:
    """Unless the values are `signed`, as scores are, the mean's interval stops at 0."""
    known = rows.select(column, "person").drop_nulls()
    found = summarise(known[column].to_numpy(), known["person"].to_numpy(), confidence)
    if signed or found.mean_low is None:
        return found
    return replace(found, mean_low=max(found.mean_low, 0.0))
