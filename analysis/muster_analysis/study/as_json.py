"""Results as JSON. Rates are fractions, and null is unknown. docs/results.md lists the keys."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import BaseModel

from muster_analysis.stats.rates import Rate
from muster_analysis.study.breakdown import Breakdown
from muster_analysis.study.differentials import Differentials
from muster_analysis.study.measures.definitions import OF_IMPOSTORS
from muster_analysis.study.measures.measures import Measures, Rates
from muster_analysis.study.measures.scores import Curve
from muster_analysis.study.results import Results
from muster_analysis.study.system import SystemResults
from muster_analysis.study.thresholds import Bounded

Json = dict[str, Any]


def as_json(results: Results, *, full: bool = False) -> Json:
    """`full` adds what takes longer: curves with bands, order effects and comparisons."""
    names = ("progress", "reconciliation", "room", "claims", "flags", "balance", "level_balance")
    slow = ("comparisons", "comparisons_by_level") if full else ()
    found: Json = {
        "title": results.plan.title,
        "rehearsal": results.rehearsal,
        "plan_version": max(results.frames.plans),
        "pooled": results.pooled,
        "pending": results.pending,
        "barred_rule": results.barred_rule,
        "systems": {label: _system(system, full) for label, system in results.systems.items()},
        "factors": results.factors,
    }
    return found | _attributes(results, *names, *slow)


def by_factor(system: SystemResults, factor: str) -> Json:
    """With the differences from the baseline, if the factor has one."""
    effects = system.effects_by(factor)
    return _breakdown(system.by(factor)) | ({"effects": plain(effects)} if effects else {})


def plain(value: Any) -> Any:
    """Any part of the results, in JSON's types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Rate):  # There are hundreds, and their values are plain already.
        return value.as_json()
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return plain(_unwrapped(value))


def _unwrapped(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Measures):
        return value.rates
    if isinstance(value, Breakdown):
        return _breakdown(value)
    if isinstance(value, Differentials):
        return _differentials(value)
    if isinstance(value, Bounded):
        return _attributes(value, "least", "most", "censored")
    if hasattr(value, "as_json"):
        return value.as_json()
    assert is_dataclass(value), value
    names = [field.name for field in fields(value) if field.repr]
    names += [name for name, kind in vars(type(value)).items() if isinstance(kind, property)]
    return {name: getattr(value, name) for name in names}


def _attributes(value: object, *names: str) -> Json:
    return {name: plain(getattr(value, name)) for name in names}


def _system(system: SystemResults, full: bool) -> Json:
    found = plain(system.rates) | {"system": system.name, "mode": system.plan.mode}
    found |= _attributes(system, "periods", "notes", "effort", "enrolment", "acquisition", "times")
    found |= _attributes(system, "identification", "with_voids", "completers", "voids")
    found |= _attributes(system, "verification_levels", "enrolment_to_probe_days")
    found["impostor_levels"] = _by_level(system.impostor_levels)
    found["related"] = _by_level(system.related)
    found["attacks"] = plain(system.attacks)
    found["curve"] = system.curve and _curve(system.curve, full)
    found["differentials"] = plain(system.differentials)
    found["conditions"] = {
        name: by_factor(system, name) for name in (*system.varied, *system.crossed_conditions)
    }
    if full:
        found["differentials"] |= plain(system.crossed_differentials)
        found |= _attributes(system, "distributions", "guidance", "adaptation", "satisfaction")
        found |= _attributes(system, "training_delay_s")
        found["order_effects"] = {part.factor: plain(part) for part in system.order_effects}
        for name, level in system.verification_levels.items():
            curve = level.curve and _curve(level.curve, full)
            found["verification_levels"][name] |= {"effort": plain(level.effort), "curve": curve}
    return dict(found)


def _by_level(levels: Mapping[int, Measures]) -> Json:
    return {
        str(level): _of_impostors(measures.rates)
        | {
            "fta": plain(measures.acquisition["impostor"].fta),
            "eer": measures.curve and measures.curve.eer,
            "eer_hull": measures.curve and measures.curve.eer_hull,
            "effort": {str(n): _of_impostors(rates) for n, rates in measures.effort.items()},
            "verification_levels": {
                name: _of_impostors(part.rates)
                for name, part in measures.verification_levels.items()
            },
        }
        for level, measures in levels.items()
    }


def _of_impostors(rates: Rates) -> Json:
    return {key: plain(rate) for key, rate in rates.items() if key in OF_IMPOSTORS}


def _curve(curve: Curve, full: bool) -> Json:
    found = _attributes(curve, "axes", "eer", "eer_hull", "points")
    if full:
        found |= _attributes(curve, "eer_interval", "band")
        found["det"] = _attributes(curve.det, "thresholds", "fmr", "fnmr")
    return found


def _breakdown(breakdown: Breakdown) -> Json:
    groups = {
        group.label: plain(group.rates)
        | _attributes(group, "subjects", "enrolment_s", "recognition_s")
        for group in breakdown.groups
    }
    return {"groups": groups} | _attributes(breakdown, "merged", "p_values", "could_miss")


def _differentials(found: Differentials) -> Json:
    measures, p_values = found.measures, found.breakdown.p_values
    groups = {
        label: {"subjects": subjects} | {key: m.groups.get(label) for key, m in measures.items()}
        for label, subjects in found.subjects.items()
    }
    summaries = {
        key: measure.summary_json() | {"p_value": p_values[key], "masked": found.masked(key)}
        for key, measure in measures.items()
    }
    named = {"groups": groups, "measures": summaries, "false_matches": found.false_matches}
    return named | vars(found.equity) | {"differing": found.differing}
