"""Tables of error rates, and of the effort and the stages behind them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Value, tabulate, traced
from muster_analysis.stats.comparisons import Difference
from muster_analysis.stats.intervals.methods import METHODS, TERMS
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.wording import counted, number, percent, points, words
from muster_analysis.study import NAMES, OF_IMPOSTORS, Counted, Measures, Results, SystemResults
from muster_analysis.study.measures.measures import STAGES
from muster_station.plan.model import Analysis
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

Systems = Sequence[SystemResults]
Labelled = tuple[*tuple[str, ...], Counted | None]
"""A row's labels, then its rate. None is a masked rate."""
View = tuple[str, Measures, list[str]]
"""A part of a system's data: its name, its measures, and the keys of the rates that apply."""


def listing(
    caption: str,
    labels: Sequence[str],
    rows: Iterable[Labelled],
    analysis: Analysis,
    note: str = "",
    *,
    events: str = "Errors",
) -> Table:
    """One rate on each row."""
    columns = [*labels, "Rate", cells.interval_heading(analysis), events, "Trials", "Subjects"]
    lines = ([*row[:-1], *cells.rate_columns(row[-1])] for row in rows)
    return tabulate(caption, columns, lines, "l" * len(labels), note)


def headline(system: SystemResults, note: str) -> Table:
    bound = cells.interval_heading(system.selection.analysis)
    columns = ["Measure", "Unit", "Rate", bound, "Errors", "Trials", "Subjects", "Transactions"]
    rates = {NAMES[key]: system.rates[key] for key in system.meaningful}
    rows = ([name, r.unit, *cells.rate_columns(r), r.transactions] for name, r in rates.items())
    return tabulate(system.label, columns, rows, "ll", note)


def interval_terms(rates: Mapping[str, Mapping[str, Rate]], method: str) -> Table:
    """What the method's formula needs. The rates are by system, and then by their printed name."""
    terms = METHODS[method].terms
    rows: list[list[Value]] = []
    for system, own in rates.items():
        for index, (name, rate) in enumerate(item for item in own.items() if item[1].trials):
            values = (getattr(rate, term) for term in terms)
            shown = (cells.NONE if value is None else number(value, 5) for value in values)
            rows.append([cells.lead(system, index), name, rate.errors, rate.trials, *shown])
    return tabulate(
        "Terms for recomputing each interval",
        ["System", "Measure", "k", "N", *(TERMS[term][0] for term in terms)],
        rows,
        "ll",
        f"{'; '.join(': '.join(TERMS[term]) for term in terms)}. The JSON has them for every rate.",
    )


def enrolment(systems: Systems) -> Table:
    tried = {s.label: s.enrolment for s in systems if s.enrolment.fte.trials}
    efforts = ["Transactions", "Attempts", "Presentations"]
    rows: list[list[Value]] = []
    note = "Those who lack the characteristic are also in FTE."
    for label, found in tried.items():
        failed = map(cells.short_rate, (found.fte, found.lacking))
        rows.append([label, *failed, found.transactions, found.attempts, found.presentations])
        if left := found.cut_short:
            note += (
                f" On {label}, {left:,} failed and left before the limit, and count as failures."
            )
    columns = ["System", "FTE", "Lacking the characteristic", *efforts]
    return tabulate("Failure to enrol", columns, rows, note=note)


def fte_within(system: SystemResults) -> dict[str, dict[int, Counted]]:
    """FTE by the unit of effort, and then by the most that would have been allowed."""
    units = ("transaction", "attempt", "presentation")
    return {unit: getattr(system.enrolment, f"within_{unit}s") for unit in units}


def falls(within: Mapping[int, Counted]) -> dict[int, Counted]:
    """The first limit, and those at which more subjects enrol."""
    return {n: r for n, r in within.items() if n == 1 or r.errors < within[n - 1].errors}


def enrolment_effort(systems: Systems) -> Table:
    rows: list[list[Value]] = []
    for system in systems:
        steps = [(u, *step) for u, by in fte_within(system).items() for step in falls(by).items()]
        for index, (unit, limit, rate) in enumerate(steps):
            shown = cells.rate_columns(rate)[:-1]
            rows.append([cells.lead(system.label, index), counted(limit, unit), *shown])
    return tabulate(
        "FTE by the effort allowed",
        ["System", "At most", "FTE", "Interval", "Not enrolled", "Subjects"],
        rows,
        "ll",
        "A level of effort that is not listed has the same FTE as the one before it.",
    )


def acquisition(systems: Systems) -> Table:
    found = [
        (system.label, kind, part)
        for system in systems
        for kind, part in system.acquisition.items()
        if part.fta.trials
        if kind != "pooled" or all(p.fta.trials for p in system.acquisition.values())
    ]
    stages = [stage for stage in STAGES if any(p.by_stage[stage].errors for *_, p in found)]
    counts = [
        "Subjects",
        "Transactions",
        "Presentations",
        *(f"Failed at {words(s)}" for s in stages),
    ]
    return tabulate(
        "Failure to acquire in recognition, and the stage at which first attempts failed",
        ["System", "Attempts", "FTA", *counts],
        (
            [
                cells.lead(label, kind != "genuine"),
                kind,
                cells.short_rate(part.fta),
                part.fta.subjects,
                part.fta.transactions,
                Cell(f"{part.presentations:,}", f"{part.failed_presentations:,} failed"),
                *(traced(part.by_stage[s].errors, part.by_stage[s]) for s in stages),
            ]
            for label, kind, part in found
        ),
        "ll",
        "No attempt failed at any other stage." if stages else "No attempt failed at any stage.",
    )


def side_by_side(
    rates: Mapping[str, Counted], keys: Iterable[str], applying: Sequence[str]
) -> list[Cell]:
    """A cell for each key. A rate that does not apply gets a dash."""
    return [cells.short_rate(rates[key]) if key in applying else cells.NONE for key in keys]


def by_attempts(caption: str, views: Iterable[View], keys: Sequence[str], note: str = "") -> Table:
    rows: Iterable[list[Value]] = (
        [cells.lead(name, n - 1), str(n), *side_by_side(within, keys, applying)]
        for name, measures, applying in views
        for n, within in measures.effort.items()
    )
    return tabulate(caption, ["System", "Attempts", *(NAMES[k] for k in keys)], rows, "ll", note)


def effort(views: Iterable[View]) -> Table:
    return by_attempts(
        "Error rates by number of attempts allowed",
        views,
        ("frr", "far", "gfrr", "gfar"),
        "A further attempt can lower FRR, but gives an impostor another chance.",
    )


def whole(systems: Systems) -> list[View]:
    return [(system.label, system, system.meaningful) for system in systems]


def impostor_views(system: SystemResults, *, related: bool = False) -> Iterator[View]:
    """The impostors who are in none of the main rates: relatives, or those who made an effort."""
    keys = [key for key in system.meaningful if key in OF_IMPOSTORS]
    for level, measures in (system.related if related else system.impostor_levels).items():
        if related:
            yield f"relatives, {IMPOSTOR_LEVELS[level]}", measures, keys
        elif level != ZERO_EFFORT:
            yield f"{IMPOSTOR_LEVELS[level]} impostors", measures, keys


def level_views(measures: Measures, keys: list[str]) -> list[View]:
    """Each utterance of a voice transaction, as if it alone decided."""
    return [(f"level {n}, alone", part, keys) for n, part in measures.verification_levels.items()]


def second_views(system: SystemResults) -> list[View]:
    views = {"with voids": system.with_voids, "completers only": system.completers}
    return [(name, view, system.meaningful) for name, view in views.items() if view is not system]


def adaptation(systems: Systems) -> Table:
    """Of the systems that may adapt, and of any that did although its plan says not."""
    rows = []
    for system in systems:
        found = list((system.adaptation or {}).values())
        if system.plan.adapts != "no" or any(rate.errors for rate in found):
            shown = map(cells.short_rate, found) if found else [cells.UNKNOWN] * 2
            rows.append([Cell(system.label), *shown])
    return tabulate(
        "Transactions that changed a reference", ["System", "Genuine", "Impostor"], rows
    )


def differences(results: Results, keys: Sequence[str]) -> Table:
    pairs: dict[tuple[str, str], dict[str, Cell]] = {}
    level = None
    for comparison in results.comparisons:
        if (found := comparison.difference).p_value is not None:
            row = pairs.setdefault((comparison.first, comparison.second), {})
            row[comparison.measure], level = difference(found), found.interval_confidence
    held = {f"{name}: {at}": None for one in results.comparisons for name, at in one.under.items()}
    confined = (
        " Systems are compared under the same levels. A condition that only one of the two has is "
        f"held at its baseline ({', '.join(held)})."
    )
    return tabulate(
        "Differences between systems: first minus second, in percentage points",
        ["First", "Second", *(NAMES[key] for key in keys)],
        ([*pair, *(row.get(key, cells.UNKNOWN) for key in keys)] for pair, row in pairs.items()),
        "ll",
        "Each rests on the subjects who used both systems, so its two rates may differ from those "
        "of the whole crew. * Significant. Without a *, the study could have missed "
        "any difference within the interval. The p-values are corrected for all comparisons, and "
        f"to agree with them each interval is at {percent(level, 4)}. Each system ran at its own "
        "threshold, so read FRR and FAR together." + (confined if held else ""),
    )


def difference(found: Difference) -> Cell:
    value, low, high = (points(each or 0) for each in (found.value, found.low, found.high))
    lines = (
        f"{low} to {high}",
        cells.p_value(found.adjusted_p),
        f"{percent(found.first.value)} − {percent(found.second.value)}",
        counted(found.subjects, "subject"),
    )
    return Cell(f"{value}\u00a0*" if found.significant else value, "\n".join(lines))
