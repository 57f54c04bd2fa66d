"""The measures of a set of comparison scores."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from muster_analysis.scores.attacks import AttackMeasures, Attacks, measure_attacks
from muster_analysis.stats.bootstrap import EerInterval, eer_interval
from muster_analysis.stats.det import Cost, DetCurve, det_curve
from muster_analysis.stats.identification import Searches, searches_from_scores
from muster_analysis.stats.inputs import Codes, Flags, Floats
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, independent_rate, with_both_limits

TARGET_FMRS = (0.1, 0.01, 0.001, 0.0001)
COSTS = (Cost(0.01), Cost(0.05))
"""Those that NIST's speaker evaluations and VoxSRC publish."""


@dataclass(frozen=True)
class Join:
    """How scores and their key fitted together."""

    on: tuple[str, ...]
    """The key's columns that name a pair."""
    missing: int
    """Trials of the key without a score. Each is a failure to acquire."""
    extra: int
    """Scores whose pair is not in the key. They are left out."""
    repeated: int
    """Rows of either file whose pair is in an earlier row of that file."""


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One entry per comparison. A score of NaN is a failure to acquire."""

    scores: Floats
    mated: Flags
    subjects: Codes | None = None
    """Whose probe it is. The same number means the same person in `references`."""
    references: Codes | None = None
    probes: Codes | None = None
    """Makes each probe's comparisons one search."""
    distance: bool = False
    layout: str | None = None
    notes: tuple[str, ...] = ()
    """What a reader should be told about how the file was understood."""
    read_as: tuple[str, ...] = ()
    """For each file, its layout and the meaning of its columns."""
    key: Join | None = None
    attacks: Attacks | None = None
    """They are kept out of `scores`."""

    @cached_property
    def acquired(self) -> Flags:
        return ~np.isnan(self.scores)

    def rate(self, errors: Flags, among: Flags, confidence: float, *, impostor: bool) -> Rate:
        if self.subjects is None:
            return independent_rate(int((errors & among).sum()), int(among.sum()), confidence)
        targets = self.references[among] if impostor and self.references is not None else None
        design, wrong = Design.of(self.subjects[among], targets), errors[among].astype(np.float64)
        return with_both_limits(design, wrong, np.ones(wrong.size), confidence, 2, DEFAULT)


@dataclass(frozen=True, eq=False)
class Evaluation:
    comparisons: Comparisons
    curve: DetCurve
    eer: EerInterval | None = None
    searches: Searches | None = None
    threshold: float | None = None
    rates: dict[str, Rate] = field(default_factory=dict)
    """At `threshold`: fmr, fnmr, far and frr; for searches also fnir, fnir_rank_1 and FPIRs."""
    attacks: AttackMeasures | None = None
    costs: Sequence[Cost] = COSTS

    @property
    def is_detector(self) -> bool:
        """Its curve is then that of bona fide presentations, as mated, against attacks."""
        return self.attacks is not None and self.attacks.is_detector

    @property
    def not_acquired(self) -> dict[str, int]:
        mated = self.comparisons.mated[~self.comparisons.acquired]
        return {"mated": int(mated.sum()), "non_mated": int((~mated).sum())}

    def as_json(self) -> dict[str, Any]:
        curve, searches = self.curve, self.searches
        unnamed = dict.fromkeys(("subjects", "independent_trials"))
        unknown = unnamed if self.comparisons.subjects is None else {}
        rates = {name: rate.as_json() | unknown for name, rate in self.rates.items()}
        least = [(cost, *curve.min_dcf(cost)) for cost in self.costs]
        costs = [asdict(cost) | {"value": dcf} | at.as_json() for cost, dcf, at in least]
        at_fmr = {str(fmr): curve.at_fmr(fmr).as_json() for fmr in TARGET_FMRS}
        for cost in costs if self.is_detector else ():
            cost["apcer"], cost["bpcer"] = cost.pop("fmr"), cost.pop("fnmr")
        return {
            "layout": self.comparisons.layout,
            "read_as": list(self.comparisons.read_as),
            "key": asdict(key) if (key := self.comparisons.key) else None,
            "distance": curve.distance,
            "looks_reversed": curve.looks_reversed,
            "mated": curve.mated,
            "non_mated": 0 if self.is_detector else curve.non_mated,
            "not_acquired": self.not_acquired,
            "eer": curve.eer,
            "eer_hull": curve.eer_hull,
            "eer_interval": self.eer.as_json() if self.eer else None,
            "at_fmr": None if self.is_detector else at_fmr,
            "at_threshold": {"threshold": self.threshold} | rates if rates else None,
            "min_dcf": costs,
            "attacks": self.attacks.as_json() if self.attacks else None,
            "searches": _search_counts(searches) if searches else None,
            "cmc": searches.cmc().tolist() if searches else None,
        }


def evaluate(
    comparisons: Comparisons,
    threshold: float | None = None,
    confidence: float = 0.95,
    *,
    replicates: int = 0,
    costs: Sequence[Cost] = COSTS,
) -> Evaluation:
    """With `replicates`, and where the subjects are known, the EER gets an interval.

    Where there are attacks and no non-mated comparisons, the scores are an attack detector's.
    """
    data, attacks = comparisons, comparisons.attacks
    mated, others = data.mated & data.acquired, ~data.mated & data.acquired
    genuine, impostor = data.scores[mated], data.scores[others]
    if attacks and data.mated.all():
        curve = det_curve(
            genuine, attacks.scores[~np.isnan(attacks.scores)], distance=data.distance
        )
        measures = _attack_measures(data, curve, threshold, confidence)
        return Evaluation(data, curve, threshold=threshold, attacks=measures, costs=costs)
    curve = det_curve(genuine, impostor, distance=data.distance)
    searches, interval = _searches(data), None
    if replicates and data.subjects is not None:
        targets = None if data.references is None else data.references[others]
        interval = eer_interval(
            genuine,
            impostor,
            data.subjects[mated],
            data.subjects[others],
            targets,
            confidence,
            distance=data.distance,
            replicates=replicates,
        )
    rates = {}
    if threshold is not None:
        curve.at_threshold(threshold)  # Refuses NaN.
        rates = _verification_rates(data, threshold, confidence)
        if searches is not None:
            rates |= search_rates(searches, threshold, confidence)
    measures = _attack_measures(data, curve, threshold, confidence)
    return Evaluation(data, curve, interval, searches, threshold, rates, measures, costs)


def _attack_measures(
    data: Comparisons, curve: DetCurve, threshold: float | None, confidence: float
) -> AttackMeasures | None:
    if data.attacks is None:
        return None
    return measure_attacks(
        data.attacks,
        data.scores[data.mated],
        data.subjects,
        curve.nearest_eer().threshold if threshold is None else threshold,
        confidence,
        distance=data.distance,
        is_detector=bool(data.mated.all()),
    )


def _searches(data: Comparisons) -> Searches | None:
    """None unless every probe that has a mate was also compared with somebody else."""
    if data.probes is None:
        return None
    whose = data.probes if data.subjects is None else data.subjects
    found = searches_from_scores(
        data.scores, data.mated, data.probes, whose, distance=data.distance
    )
    return None if np.isnan(found.top_non_mated[found.has_mate]).any() else found


def _verification_rates(data: Comparisons, threshold: float, confidence: float) -> dict[str, Rate]:
    match = data.scores <= threshold if data.distance else data.scores >= threshold
    fnmr = data.rate(~match, data.mated & data.acquired, confidence, impostor=False)
    fmr = data.rate(match, ~data.mated & data.acquired, confidence, impostor=True)
    if data.acquired.all():
        return {"fmr": fmr, "fnmr": fnmr, "far": fmr, "frr": fnmr}
    far = data.rate(match, ~data.mated, confidence, impostor=True)
    frr = data.rate(~match, data.mated, confidence, impostor=False)
    return {"fmr": fmr, "fnmr": fnmr, "far": far, "frr": frr}


def search_rates(
    searches: Searches, threshold: float, confidence: float, method: str = DEFAULT
) -> dict[str, Rate]:
    return {
        "fnir": searches.fnir(threshold, None, confidence, method=method),
        "fnir_rank_1": searches.fnir(threshold, 1, confidence, method=method),
        "fpir": searches.fpir(threshold, confidence, method=method),
        "fpir_mates_removed": searches.fpir(
            threshold, confidence, remove_mates=True, method=method
        ),
    }


def _search_counts(searches: Searches) -> dict[str, int]:
    return {
        "mated": int(searches.has_mate.sum()),
        "non_mated": int((~searches.has_mate).sum()),
        "least_gallery": int(searches.gallery.min()),
        "most_gallery": int(searches.gallery.max()),
    }
