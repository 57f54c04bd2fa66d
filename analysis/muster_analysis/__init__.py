"""Biometric performance statistics on plain arrays. docs/methods.md gives the formulae."""

from muster_analysis.stats.attacks import (
    AttackRates,
    apcer_threshold,
    attack_rates,
    bona_fide_rates,
    detector_at,
)
from muster_analysis.stats.binomial import (
    Verdict,
    bem_verdict,
    clean_trials_needed,
    cross_pairs,
    rule_of_3,
    rule_of_30,
    wilson_interval,
    z_test,
    z_test_trials,
)
from muster_analysis.stats.bootstrap import DetBand, EerInterval, det_band, eer_interval
from muster_analysis.stats.claims import Judgement, judge_claim
from muster_analysis.stats.comparisons import Difference, compare_systems, holm, paired_difference
from muster_analysis.stats.det import DetCurve, OperatingPoint, det_curve
from muster_analysis.stats.differentials import (
    Differential,
    differential,
    equity,
    time_differential,
)
from muster_analysis.stats.groups import GroupTest, compare_groups
from muster_analysis.stats.identification import (
    Searches,
    cmc,
    fnir,
    fpir,
    searches_from_matrix,
    searches_from_scores,
)
from muster_analysis.stats.inputs import BadInput
from muster_analysis.stats.rates import Rate, Trials, rate
from muster_analysis.stats.reweighting import Reweighted, reweight
from muster_analysis.stats.sequential import (
    Decision,
    SequentialResult,
    Wald,
    disjoint_pairs,
    sequential_test,
    sequential_test_per_trial,
    wald,
)
from muster_analysis.stats.sizing import (
    SequentialSaving,
    best_bound,
    crew_needed,
    sequential_saving,
)
from muster_analysis.stats.summaries import Summary, summarise
from muster_analysis.stats.wording import describe, percent

__all__ = [
    "AttackRates",
    "BadInput",
    "Decision",
    "DetBand",
    "DetCurve",
    "Difference",
    "Differential",
    "EerInterval",
    "GroupTest",
    "Judgement",
    "OperatingPoint",
    "Rate",
    "Reweighted",
    "Searches",
    "SequentialResult",
    "SequentialSaving",
    "Summary",
    "Trials",
    "Verdict",
    "Wald",
    "apcer_threshold",
    "attack_rates",
    "bem_verdict",
    "best_bound",
    "bona_fide_rates",
    "clean_trials_needed",
    "cmc",
    "compare_groups",
    "compare_systems",
    "crew_needed",
    "cross_pairs",
    "describe",
    "det_band",
    "det_curve",
    "detector_at",
    "differential",
    "disjoint_pairs",
    "eer_interval",
    "equity",
    "fnir",
    "fpir",
    "holm",
    "judge_claim",
    "paired_difference",
    "percent",
    "rate",
    "reweight",
    "rule_of_3",
    "rule_of_30",
    "searches_from_matrix",
    "searches_from_scores",
    "sequential_saving",
    "sequential_test",
    "sequential_test_per_trial",
    "summarise",
    "time_differential",
    "wald",
    "wilson_interval",
    "z_test",
    "z_test_trials",
]
