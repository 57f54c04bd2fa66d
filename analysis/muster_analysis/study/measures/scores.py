"""Curves and distributions. They use first comparisons: retries depend on the live threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from muster_analysis.stats.bootstrap import DetBand, EerInterval, det_band, eer_interval
from muster_analysis.stats.det import DetCurve, det_curve
from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.summaries import Summary, bin_edges
from muster_analysis.study.measures.counting import TRACE, Counted, SelectedRows
from muster_analysis.study.measures.times import summary
from muster_station.plan.systems import SystemPlan

TARGETS = (0.1, 0.01, 0.001)


@dataclass(frozen=True)
class Point:
    """The best threshold whose false match rate is at most `target`."""

    target: float
    threshold: float | None
    """None where only rejecting everything meets the target."""
    fmr: Counted
    fnmr: Counted
    resolved: bool
    """Whether there are enough non-mated scores to expect three at the target rate."""


class Curve:
    """A DET curve. In an open set its axes are FPIR and FNIR, under the names `fmr` and `fnmr`."""

    def __init__(
        self, selection: SelectedRows, mated: pl.DataFrame, non_mated: pl.DataFrame
    ) -> None:
        self._selection = selection
        self._mated, self._non_mated = (rows.select(*TRACE, "value") for rows in (mated, non_mated))
        self._distance = selection.system.scores == "distance"
        self.axes = ("FPIR", "FNIR") if selection.searches else ("FMR", "FNMR")
        self.det: DetCurve = det_curve(*self._scores, distance=self._distance)

    @property
    def eer(self) -> float:
        return self.det.eer

    @property
    def eer_hull(self) -> float:
        return self.det.eer_hull

    @cached_property
    def points(self) -> tuple[Point, ...]:
        return tuple(map(self._point, TARGETS))

    @cached_property
    def eer_interval(self) -> EerInterval | None:
        """None with fewer than two subjects of either kind."""
        return eer_interval(*self._crew, distance=self._distance) if self._can_resample else None

    @cached_property
    def band(self) -> DetBand | None:
        return det_band(*self._crew, distance=self._distance) if self._can_resample else None

    def _point(self, target: float) -> Point:
        threshold, selection = self.det.at_fmr(target).threshold, self._selection
        reached = reaches(pl.col("value"), threshold, selection.system)
        return Point(
            target,
            threshold if np.isfinite(threshold) else None,
            selection.count(self._non_mated, reached, "attempt", impostors=True),
            selection.count(self._mated, ~reached, "attempt"),
            target * self.det.non_mated >= 3,
        )

    @property
    def _scores(self) -> tuple[Floats, Floats]:
        return self._mated["value"].to_numpy(), self._non_mated["value"].to_numpy()

    @property
    def _can_resample(self) -> bool:
        return min(rows["person"].n_unique() for rows in (self._mated, self._non_mated)) > 1

    @property
    def _crew(self) -> tuple[Floats, Floats, Any, Any, Any, float]:
        targets = None if self._selection.searches else self._non_mated["target"].to_numpy()
        mated, non_mated = self._mated["person"].to_numpy(), self._non_mated["person"].to_numpy()
        return *self._scores, mated, non_mated, targets, self._selection.analysis.confidence


@dataclass(frozen=True)
class Distribution:
    summary: Summary
    edges: tuple[float, ...]
    """One more than `counts`. Mated and non-mated scores share theirs, as do the qualities."""
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Distributions:
    mated: Distribution
    """In identification, the mate's score."""
    non_mated: Distribution
    """In identification, the best score of a search without a mate."""
    enrolment_quality: Distribution
    probe_quality: Distribution
    """Of genuine first attempts, acquired or not."""


def reaches(score: pl.Expr, threshold: float, system: SystemPlan) -> pl.Expr:
    """A score equal to the threshold is a match, and a missing one is not."""
    passes = score <= threshold if system.scores == "distance" else score >= threshold
    return passes.fill_null(False)


def first_scores(selection: SelectedRows) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The mated and the non-mated first comparisons, each with its `value`."""
    best = "top_score" if selection.searches else "score"
    mated, non_mated = selection.first_comparisons
    return mated.with_columns(value="score"), non_mated.with_columns(value=best)


def curve(selection: SelectedRows) -> Curve | None:
    system, sides = selection.system, first_scores(selection)
    if system.scores == "none" or any(side["value"].is_null().all() for side in sides):
        return None
    if not selection.searches:
        return Curve(selection, *(side.drop_nulls("value") for side in sides))
    # No threshold finds a mate that is beyond the rank, or alarms on an empty list.
    worst = np.inf if system.scores == "distance" else -np.inf
    in_rank = pl.when(pl.col("mate_rank") <= system.identification.rank).then("value")
    return Curve(
        selection,
        sides[0].with_columns(value=in_rank.fill_null(worst)),
        sides[1].with_columns(pl.col("value").fill_null(worst)),
    )


def distributions(selection: SelectedRows) -> Distributions:
    enrolled = selection.rows.attempts.filter(outcome="enrolled")
    enrolled = enrolled.join(selection.enrolments, "row", "semi", maintain_order="left")
    qualities = (enrolled, selection.trials("fta"))
    confidence = selection.analysis.confidence
    return Distributions(
        *_binned(first_scores(selection), "value", confidence),
        *_binned(qualities, "quality", confidence),
    )


def _binned(parts: tuple[pl.DataFrame, ...], column: str, confidence: float) -> list[Distribution]:
    values = [part[column].drop_nulls().to_numpy() for part in parts]
    every = np.concatenate(values)
    if not every.size:
        return [
            Distribution(summary(part, column, confidence, signed=True), (), ()) for part in parts
        ]
    edges = bin_edges(every)
    return [
        Distribution(
            summary(part, column, confidence, signed=True),
            tuple(edges.tolist()),
            tuple(np.histogram(found, edges)[0].tolist()),
        )
        for part, found in zip(parts, values, strict=True)
    ]
