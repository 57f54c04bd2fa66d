"""Live and offline comparisons in one table, with each score put on its system's scale."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from muster_analysis.review.scale import FEWEST_SCORES, Scale
from muster_analysis.stats.inputs import Floats, Ints

COLUMNS: dict[str, Any] = {
    "source": pl.String,  # "live", or an offline run's id.
    "system": pl.String,
    "modality": pl.String,
    "subject": pl.String,
    "characteristic": pl.String,
    "visit": pl.Int64,
    "trial": pl.String,  # A transaction's id, or a file's name.
    "condition": pl.String,  # Whatever may lower a true mate's score, such as a mask.
    "target": pl.String,
    "target_characteristic": pl.String,
    "score": pl.Float64,  # Higher is more alike. Null if the system gives none.
    "matched": pl.Boolean,
    "typical": pl.Boolean,  # False if it was kept for being high, and so must not set the scale.
}
_DEFAULTS = {
    **dict.fromkeys(("characteristic", "condition", "target_characteristic"), ""),
    "visit": 0,
    "matched": None,
    "typical": True,
}
IS_OWN = pl.col("subject") == pl.col("target")
IS_MATED = IS_OWN & (pl.col("characteristic") == pl.col("target_characteristic"))
_FEWEST_PEOPLE = 4
_TYPICAL = 20_000
_ROWS_AT_ONCE = 2**10


def table(frame: pl.DataFrame) -> pl.DataFrame:
    """With exactly the `COLUMNS`. Those that have a default may be missing or null."""
    missing = {name: pl.lit(None) for name in _DEFAULTS if name not in frame.columns}
    frame = frame.with_columns(**missing).select(
        pl.col(name).cast(kind) for name, kind in COLUMNS.items()
    )
    filled = {name: value for name, value in _DEFAULTS.items() if value is not None}
    return frame.with_columns(pl.col(name).fill_null(value) for name, value in filled.items())


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """An offline run: every probe against every reference."""

    probes: pl.DataFrame
    """A row for each row of `scores`, with the columns that describe a probe."""
    references: pl.DataFrame
    """For each column, `target` and `target_characteristic`. A null subject or target is unused."""
    scores: Floats
    distance: bool

    def closest(self) -> set[tuple[str, str]]:
        """Each subject, with every other whose reference is the best for one of their probes."""
        subjects, targets = self.probes["subject"].to_numpy(), self.references["target"].to_numpy()
        owners, holders = self.numbers()
        pairs = set()
        for start in range(0, len(owners) if len(holders) else 0, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            scores = self.scores[rows] * (-1 if self.distance else 1)
            scores[np.isnan(scores) | (owners[rows, None] == holders) | (holders < 0)] = -np.inf
            pairs |= set(zip(subjects[rows], targets[scores.argmax(1)], strict=True))
        return {pair for pair in pairs if None not in pair}

    def listed(self, pairs: set[tuple[str, str]]) -> pl.DataFrame:
        """The mated scores, those between these pairs, and a sample of all for the scale."""
        own = {(subject, subject) for subject in self.probes["subject"].drop_nulls()}
        wanted = sorted(own | pairs | {pair[::-1] for pair in pairs})
        between = pl.DataFrame(wanted, {"subject": pl.String, "target": pl.String}, orient="row")
        places = (
            between.join(self.probes.select("subject").with_row_index("row"), "subject")
            .join(self.references.select("target").with_row_index("column"), "target")
            .sort("row", "column")
        )
        chosen = self._at(places["row"].to_numpy(), places["column"].to_numpy())
        size = self.scores.size
        drawn = np.random.default_rng(0).choice(size, min(size, _TYPICAL), replace=False)
        usual = self._at(*np.divmod(drawn, max(self.scores.shape[1], 1))).filter(~IS_OWN)
        # The sample only sets the scale. Without a trial, it counts for no pair.
        usual = usual.with_columns(trial=pl.lit(None, pl.String))
        return pl.concat([table(chosen.with_columns(typical=IS_OWN)), table(usual)])

    def _at(self, rows: Ints, columns: Ints) -> pl.DataFrame:
        scores = self.scores[rows, columns] * (-1 if self.distance else 1)
        frame = self.probes[rows].hstack(self.references[columns]).with_columns(score=scores)
        return frame.filter(pl.col("score").is_not_nan()).drop_nulls(["subject", "target"])

    def numbers(self) -> tuple[Ints, Ints]:
        """For the subject of each probe and of each reference. An unused one has -1."""
        names = pl.concat([self.probes["subject"], self.references["target"]])
        numbers = names.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
        return numbers[: self.probes.height], numbers[self.probes.height :]


@dataclass(frozen=True)
class Channel:
    """One system's comparisons from one source, under one condition."""

    scale: Scale | None
    """None if only its decisions can be used."""
    missed: float
    """The share of its mated trials that begin with a non-match."""
    can_accuse: bool
    """False under a condition that too few people had to say what a true mate scores."""

    def evidence(self, levels: Sequence[float]) -> float:
        """That one person's comparisons with one reference are a stranger's."""
        if self.scale is not None:
            found = float(self.scale.evidence(sum(levels) / len(levels), len(levels)))
        elif any(levels):
            found = -3.0
        else:  # After one miss, each further one is about as likely as not.
            found = -math.log(self.missed) + math.log(2) * min(len(levels) - 1, 2)
        return found if self.can_accuse else min(found, 0.0)


class Comparisons:
    """`rows` has the `COLUMNS`, the place of each row's `channel`, and its `level`.

    Without a scale, the level is 1 for a match and 0 for none.
    """

    def __init__(self, live: Iterable[pl.DataFrame], runs: Sequence[ScoreMatrix] = ()) -> None:
        pairs = set().union(*(run.closest() for run in runs))
        frames = [*map(table, live), *(run.listed(pairs) for run in runs)]
        every = pl.concat([pl.DataFrame(schema=COLUMNS), *frames])
        self.channels: list[Channel] = []
        parts = [every.clear().with_columns(channel=0, level=0.0)]
        for of_system in every.partition_by("source", "system"):
            typical = of_system.filter("typical").drop_nulls("score")
            mated, others = typical.filter(IS_MATED), typical.filter(~IS_OWN)
            scale = Scale.fit(_of_best_condition(mated), others["score"].to_numpy())
            for rows in of_system.drop_nulls("trial").partition_by("condition"):
                parts.append(self._add(rows, scale))
        self.rows = pl.concat(parts)
        self.people = self.rows["subject"].n_unique()

    def _add(self, rows: pl.DataFrame, scale: Scale | None) -> pl.DataFrame:
        rows = rows.drop_nulls("score" if scale else "matched")
        mated = rows.filter(IS_MATED)
        is_known = mated["subject"].n_unique() >= _FEWEST_PEOPLE
        if scale is None:
            levels = rows["matched"].cast(pl.Float64).to_numpy()
        else:
            levels = scale.level(rows["score"].to_numpy())
            scale = scale.for_mated(_one_each(mated)) if is_known else scale
        firsts = mated.unique(["subject", "trial"], keep="first")["matched"].drop_nulls()
        missed = (int((~firsts).sum()) + 0.5) / (firsts.len() + 1)
        can_accuse = is_known or not any(rows["condition"][:1])
        self.channels.append(Channel(scale, missed, can_accuse))
        return rows.with_columns(channel=len(self.channels) - 1, level=levels)


def _one_each(mated: pl.DataFrame) -> Floats:
    """A trial's first score. Retries follow failures, and would give them too much weight."""
    return mated.unique(["subject", "trial"], keep="first")["score"].to_numpy()


def _of_best_condition(mated: pl.DataFrame) -> Floats:
    apart = [_one_each(rows) for rows in mated.partition_by("condition")]
    enough = [scores for scores in apart if scores.size >= FEWEST_SCORES]
    return max(enough, key=np.median, default=_one_each(mated))
