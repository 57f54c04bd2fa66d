"""Tables of one system's results."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from muster_analysis.stats.reweighting import MODEL
from muster_analysis.stats.wording import counted, exact, percent
from muster_analysis.study import NAMES, OF_IMPOSTORS, Curve, Measures, Point, SystemResults
from muster_app.tabulation import cells
from muster_app.tabulation.cells import Labelled
from muster_app.tabulation.table import Table
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

_MEASURE = ("Measure",)


def headline(system: SystemResults) -> Iterator[Table]:
    """The main rates, then each population that is kept apart from them."""
    analysis = system.selection.analysis
    rows: list[Labelled] = [(NAMES[key], system.rates[key]) for key in system.meaningful]
    if system.enrolment.lacking.errors:
        rows.insert(1, ("  lacking the characteristic", system.enrolment.lacking))
    yield cells.rates(system.label, _MEASURE, rows, analysis, (*_in_brief(system), *system.notes))
    apart = {
        f"{IMPOSTOR_LEVELS[level]} (level {level}){suffix}": measures
        for levels, suffix in ((system.impostor_levels, ""), (system.related, ", related"))
        for level, measures in levels.items()
        if suffix or level != ZERO_EFFORT
    }
    keys = [key for key in system.meaningful if key in OF_IMPOSTORS]
    yield _views(system, "other impostors", "Impostor", apart, keys)
    yield _verification_levels(system)


def _verification_levels(system: SystemResults) -> Table:
    rows: list[Labelled] = []
    for name, part in system.verification_levels.items():
        rows += [(name, NAMES[key], part.rates[key]) for key in ("fta", "fnmr", "frr")]
        rows += [
            (name, _of_level(key, level), measures.verification_levels[name].rates[key])
            for level, measures in system.impostor_levels.items()
            for key in ("fmr", "far")
        ]
    title = f"{system.label}: verification levels"
    return cells.rates(title, ("Level", "Measure"), rows, system.selection.analysis)


def _of_level(key: str, level: int) -> str:
    return NAMES[key] if level == ZERO_EFFORT else f"{NAMES[key]}, {IMPOSTOR_LEVELS[level]}"


def effort(system: SystemResults) -> Iterator[Table]:
    yield from (_recognition_effort(system), _enrolment_effort(system), _acquisition(system))


def _recognition_effort(system: SystemResults) -> Table:
    rows: list[Labelled] = []
    for level, measures in ({ZERO_EFFORT: system} | system.impostor_levels).items():
        rows += [
            (_of_level(key, level), counted(n, "attempt"), rates[key])
            for key in system.meaningful
            for n, rates in measures.effort.items()
            if key in rates and (key in OF_IMPOSTORS or level == ZERO_EFFORT)
        ]
    title = f"{system.label}: recognition by effort"
    return cells.rates(title, ("Measure", "Within"), rows, system.selection.analysis)


def _enrolment_effort(system: SystemResults) -> Table:
    found, rows = system.enrolment, list[Labelled]()
    efforts = {
        "transaction": (found.transactions, found.within_transactions),
        "attempt": (found.attempts, found.within_attempts),
        "presentation": (found.presentations, found.within_presentations),
    }
    for noun, (_, levels) in efforts.items():
        for _, alike in groupby(levels, {n: rate.errors for n, rate in levels.items()}.get):
            first, *more = alike
            span = f"{first} to {counted(more[-1], noun)}" if more else counted(first, noun)
            rows.append((span, levels[first]))
    spent = ", ".join(counted(total, noun) for noun, (total, _) in efforts.items())
    title, analysis = f"{system.label}: FTE by effort", system.selection.analysis
    return cells.rates(title, ("Within",), rows, analysis, [f"It rests on {spent}."])


def _acquisition(system: SystemResults) -> Table:
    rows: list[Labelled] = [
        (kind, stage, rate)
        for kind, found in system.acquisition.items()
        for stage, rate in {"any": found.fta, **found.by_stage}.items()
        if rate.errors or (stage == "any" and rate.trials)
    ]
    notes = [
        f"{kind.capitalize()}: {counted(found.presentations, 'presentation')}, "
        f"{found.failed_presentations:,} without a usable sample, "
        f"in {counted(found.fta.transactions, 'transaction')}."
        for kind, found in system.acquisition.items()
    ]
    title = f"{system.label}: FTA by stage"
    return cells.rates(title, ("Attempts", "Stage"), rows, system.selection.analysis, notes)


def second_views(system: SystemResults) -> Table:
    views = {"with voids": system.with_voids, "completers only": system.completers}
    differing = {name: view for name, view in views.items() if view is not system}
    return _views(system, "second views", "View", differing, system.meaningful)


def scores(system: SystemResults) -> Iterator[Table]:
    analysis = system.selection.analysis
    if curve := system.curve:
        rows: list[Labelled] = [
            (percent(point.target), _threshold(curve, point), axis, rate)
            for point in curve.points
            if point.resolved
            for axis, rate in zip(curve.axes, (point.fmr, point.fnmr), strict=True)
        ]
        notes = ["From first attempts. Each threshold was chosen on these same scores."]
        if eer := curve.eer_interval:
            level, span = percent(eer.confidence, 6), cells.limits(eer.low, eer.high)
            notes.insert(0, f"EER {percent(eer.value)} ({level} interval {span}; {eer.method}).")
        labels = (f"{curve.axes[0]} at most", "Threshold", "Measure")
        yield cells.rates(f"{system.label}: operating points", labels, rows, analysis, notes)
    if found := system.identification:
        rows = [(f"Mate beyond rank {n}", rate) for n, rate in found.beyond_rank.items()]
        derived = {"FNMR": found.derived_fnmr, "FMR": found.derived_fmr}
        rows += [(f"{name}, derived from searches", r) for name, r in derived.items() if r]
        yield cells.rates(f"{system.label}: first searches", _MEASURE, rows, analysis)
    spreads = vars(system.distributions).items()
    yield cells.summaries(
        f"{system.label}: scores and qualities",
        ("Of",),
        [([cells.words(name)], spread.summary) for name, spread in spreads],
    )


def _threshold(curve: Curve, point: Point) -> str:
    return "reject all" if point.threshold is None else exact(curve.det.rounded(point.threshold))


def breakdown(system: SystemResults, factor: str) -> Iterator[Table]:
    found, analysis = system.by(factor), system.selection.analysis
    name = cells.words(found.factor)
    rows: list[Labelled] = [
        (NAMES[key], group.label, rate)
        for key in system.meaningful
        for group in found.groups
        if (rate := group.rates[key]) is None or rate.trials
    ]
    notes = [
        f"The groups differ in {NAMES[key]} (corrected p {cells.p_value(found.p_values[key])})."
        for key in found.differing
    ]
    if not notes and any(p is not None for p in found.p_values.values()):
        notes = ["No difference between the groups is beyond chance. That does not show equality."]
    few = f"the results of fewer than {analysis.smallest_group} people"
    if found.merged:
        notes.append(f"Groups are merged, so as not to give away {few}.")
    if any(row[-1] is None for row in rows):
        notes.append(f"What could give away {few}, also by subtraction, is masked.")
    yield cells.rates(
        f"{system.label} by {name}", ("Measure", name.capitalize()), rows, analysis, notes
    )
    yield cells.summaries(
        f"{system.label} by {name}: seconds",
        ("Time", name.capitalize()),
        [(("enrolment", group.label), group.enrolment_s) for group in found.groups]
        + [(("recognition", group.label), group.recognition_s) for group in found.groups],
    )


def at_threshold(system: SystemResults, threshold: float) -> Table:
    found = system.at_threshold(threshold)
    rows: list[Labelled] = []
    for key, bounded in found.rates.items():
        ends = {", at least": bounded.least, ", at most": bounded.most}
        rows += [
            (NAMES[key] + end, rate)
            for end, rate in (ends if bounded.censored else {"": bounded.least}).items()
        ]
    notes = []
    if any(bounded.censored for bounded in found.rates.values()):
        notes.append(
            "Censored: attempts after a live decision were never made. "
            "The bounds take them as all right, and as all wrong."
        )
    if found.adaptive:
        notes.append("The references adapted under the live threshold, and would have differed.")
    title = f"{system.label} at the threshold {threshold:.12g}"
    return cells.rates(title, _MEASURE, rows, system.selection.analysis, notes)


def reweighted(system: SystemResults, factor: str, population: Mapping[str, float]) -> Table:
    by, analysis = system.by(factor), system.selection.analysis
    found = by.reweighted(population)
    mix = ", ".join(f"{percent(s)} {g}" for g, s in found["fte"].shares.items() if s)
    rows = [
        (
            NAMES[key],
            percent(model.value),
            cells.limits(model.low, model.high, analysis.sides),
            ", ".join(map(str, model.missing)),
        )
        for key in system.meaningful
        for model in [found[key]]
    ]
    columns = ("Measure", "Modelled rate", cells.limits_heading(analysis), "Without data")
    title = f"{system.label}, modelled for {cells.words(by.factor)}: {mix}"
    return cells.counts(title, columns, rows, notes=[MODEL])


def _in_brief(system: SystemResults) -> Iterator[str]:
    if curve := system.curve:
        axes = " and ".join(curve.axes)
        yield f"EER {percent(curve.eer)}, on the convex hull of first attempts' {axes}."
    if (found := system.identification) and found.cmc:
        ranks = (n for n in found.beyond_rank if n <= len(found.cmc))
        yield f"CMC: {', '.join(f'{percent(found.cmc[n - 1])} at rank {n}' for n in ranks)}."


def _views(
    system: SystemResults, title: str, heading: str, views: Mapping[str, Measures], keys: list[str]
) -> Table:
    rows: list[Labelled] = [
        (name, NAMES[key], view.rates[key]) for name, view in views.items() for key in keys
    ]
    analysis = system.selection.analysis
    return cells.rates(f"{system.label}: {title}", (heading, "Measure"), rows, analysis)
