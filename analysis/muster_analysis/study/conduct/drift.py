"""Whether a system's results move as the study goes on."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import scipy
from numpy.typing import ArrayLike

from muster_analysis.stats.summaries import safe_unit
from muster_analysis.study.conditions.levels import PlannedLevels
from muster_analysis.study.measures.counting import SelectedRows
from muster_analysis.study.measures.definitions import NOT_ACQUIRED
from muster_analysis.study.rows import COMPARED, FIRST, MATCH

# A study is checked many times, in many ways, so each check must rarely give a false alarm.
RISK = 0.0002
_FEWEST_SUBJECTS = 10


def signs(selection: SelectedRows, planned: PlannedLevels) -> Iterator[str]:
    """Each subject gives one value per visit, so their correlated attempts count once."""
    for name, attempts in _series(selection):
        unit = safe_unit(attempts["value"].drop_nulls().to_numpy())
        value = pl.col("value") / unit
        if planned.conditions:  # Another mix of levels is no drift, so each level is centred.
            attempts = attempts.with_columns(cell=planned.cells(attempts))
            value -= value.sort().mean().over("cell")
        means = (
            attempts.with_columns(value=value)
            .group_by("visit", "person")
            .agg(pl.col("value").sort().mean(), pl.col("ended_at").min())
            .sort("visit", "ended_at", "person")
        )
        earlier: pl.DataFrame | None = None
        for (visit,), part in means.group_by("visit", maintain_order=True):
            if trend := _trend(part["value"]):
                yield f"{name} {_moved(trend)} over the course of visit {visit}."
            if earlier is not None:
                both = part.join(earlier, "person", maintain_order="left")
                gaps = (both["value"] - both["value_right"]).to_numpy()
                if differs_from_zero(gaps):
                    yield (
                        f"{name} {_moved(gaps.mean())} from visit {earlier['visit'][0]} "
                        f"to visit {visit}, for the same people. Ageing or habituation can "
                        "do that, and so can a change in the device or the room."
                    )
            earlier = part


def differs_from_zero(gaps: ArrayLike) -> bool:
    """A sign-flipping test, in its normal form. It is cautious with few or lopsided values."""
    values = np.asarray(gaps, np.float64)
    spread = float(np.sqrt((values**2).sum()))
    return values.size >= _FEWEST_SUBJECTS and _is_rare(values.sum() / spread if spread else 0)


def _series(selection: SelectedRows) -> Iterator[tuple[str, pl.DataFrame]]:
    genuine, impostor = selection.genuine_attempts, selection.impostor_attempts
    columns, first = ("row", "visit", "person", "ended_at"), genuine.filter(FIRST)
    yield "Failures to acquire", first.select(*columns, value=NOT_ACQUIRED.cast(pl.Float64))
    if selection.system.scores == "none" or genuine["score"].is_null().all():
        failed = (~MATCH).cast(pl.Float64)
        yield "Genuine non-matches", first.filter(COMPARED).select(*columns, value=failed)
        return
    yield "Genuine scores", first.select(*columns, value="score").drop_nulls()
    # In a search the best score rises with the gallery, which is no drift.
    yield "Impostor scores", impostor.filter(FIRST).select(*columns, value="score").drop_nulls()


def _moved(change: float) -> str:
    return "rose" if change > 0 else "fell"


def _trend(values: pl.Series) -> float:
    """Spearman's correlation with time, or 0 where chance could explain it."""
    if len(values) < _FEWEST_SUBJECTS or values.n_unique() < 2:
        return 0.0
    correlation = float(np.corrcoef(values.rank().to_numpy(), np.arange(len(values)))[0, 1])
    return correlation if _is_rare(correlation * (len(values) - 1) ** 0.5) else 0.0


def _is_rare(z: float) -> bool:
    return bool(2 * scipy.special.ndtr(-abs(z)) < RISK)
