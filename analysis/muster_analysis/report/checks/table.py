"""The checks, by the names that the checklists' rows give under `tested`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from muster_analysis.report.checks import conduct, crew, fairness, measures, technology
from muster_analysis.report.findings import Finding
from muster_analysis.report.sections.source import ScenarioSource, TechnologySource

_Source = TypeVar("_Source")
Check = Callable[[_Source], Iterable[Finding]]


def _all(*checks: Check[_Source]) -> Check[_Source]:
    return lambda source: (finding for check in checks for finding in check(source))


_PARTIES = {
    "supplier_kept_out": conduct.supplier_kept_out,
    "supplier_work": conduct.supplier_work,
    "lab_work": conduct.lab_work,
}

SCENARIO: dict[str, Check[ScenarioSource]] = {
    "samples_kept": conduct.samples_kept,
    "room": conduct.room,
    "room_over_time": conduct.room_over_time,
    "briefing_given": conduct.briefing,
    "training_given": conduct.training,
    "settling": conduct.settling,
    "adapts": conduct.adapts,
    "outcome_hidden": conduct.outcome_hidden,
    "example_logs": conduct.records,
    "interim": conduct.interim_analysis,
    "interim_recognitions": conduct.interim_recognitions,
    "training_alike": fairness.training,
    "training_delay": fairness.training_delay,
    "guidance_alike": fairness.guidance,
    "effort_alike": fairness.limits,
    "order": fairness.order,
    "order_positions": fairness.positions,
    "order_predecessors": fairness.predecessors,
    "order_effects": fairness.order_effects,
    "fairness": _all(fairness.training, fairness.guidance, fairness.order),
    "crew": crew.size,
    "revisits": crew.revisits,
    "familiarity": crew.familiarity,
    "familiarity_alike": crew.familiarity_alike,
    "by_familiarity": crew.by_familiarity,
    "practised_crew": partial(crew.like_real_users, "practised"),
    "new_crew": partial(crew.like_real_users, "new"),
    "age_and_gender": crew.age_and_gender,
    "other_demographics": crew.other_demographics,
    "fte": measures.rate("fte", "enrolment"),
    "fta": measures.rate("fta", "genuine transaction"),
    "fnmr": measures.rate("fnmr", "genuine comparison"),
    "fmr": measures.rate("fmr", "impostor comparison"),
    "frr": measures.rate("frr", "genuine transaction"),
    "far": measures.rate("far", "impostor transaction"),
    "gfrr": measures.rate("gfrr", "genuine transaction"),
    "gfar": measures.rate("gfar", "impostor transaction"),
    "fnir": measures.rate("fnir", "mated search"),
    "fpir": measures.rate("fpir", "non-mated search"),
    "search_comparisons": measures.search_comparisons,
    "elapsed": measures.elapsed,
    "enrolment_time": measures.enrolment_time,
    "recognition_time": measures.recognition_time,
    "quality": measures.quality,
    "scores": measures.scores,
    "adaptation": measures.adaptation,
    **_PARTIES,
}

TECHNOLOGY: dict[str, Check[TechnologySource]] = {
    "scored": technology.scored,
    "every_score": technology.every_score,
    "working": technology.working,
    "score_origin": technology.score_origin,
    "metadata": technology.metadata,
    "distinct_people": technology.distinct_people,
    "corpus_room": technology.room,
    "fte": technology.rate("fte", "person with enough samples to enrol"),
    "fta": technology.rate("fta", "probe"),
    "fpir": technology.rate("fpir", "search by someone outside the gallery", "open_set"),
    "quality": technology.quality,
    "elapsed": technology.elapsed,
    "segments": technology.segments,
    "binning": technology.binning,
    "several_attempts": technology.several_attempts,
    "times": technology.times,
    "enrolment_growth": technology.enrolment_growth,
    "hosts": technology.hosts,
    "unloaded": technology.unloaded,
    "fairness": technology.same_samples,
    **_PARTIES,
}
