"""The rates of stored attack samples that were run offline."""

from collections.abc import Sequence

import polars as pl

from muster_analysis.stats.wording import counted
from muster_analysis.study.attacks import AttackResults, levels_in, of_trials
from muster_station.offline.attacks import Rerun
from muster_station.store.records.records import Records

_TEXTS = ("transaction_id", "kind", "subject", "species", "artefact")
_FLAGS = ("answered", "said", "matched")
_ONCE = "Offline, each transaction counts by its first kept sample, with no further attempt."


def measure(study: Records, reruns: Sequence[Rerun], left_out: int, setup: str) -> AttackResults:
    """`setup` is a sentence on the matcher and its threshold."""
    rows = [
        (
            t.transaction_id,
            t.kind,
            t.source,
            t.species,
            t.artefact,
            r.answered,
            r.detected,
            r.matched,
        )
        for r in reruns
        for t in [r.trial]
    ]
    schema = {**dict.fromkeys(_TEXTS, pl.String), **dict.fromkeys(_FLAGS, pl.Boolean)}
    detected, person = pl.col("said").fill_null(False), pl.col("subject").rank("dense")
    trials = pl.DataFrame(rows, schema, orient="row").with_row_index("row")
    trials = trials.with_columns(
        id="transaction_id",
        claimed="subject",
        person=person,
        target=person,
        detected=detected,
        accepted=pl.col("matched") & ~detected,
        duration_s=pl.lit(None, pl.Float64),
    )
    notes = [setup, _ONCE]
    if left_out:
        notes.append(f"Left out for want of consent or a reference: {counted(left_out, 'attack')}.")
    levels = levels_in(version.plan for version in study.plans.all())
    return of_trials(trials, study.plan.analysis, levels, tuple(notes))
