"""Section 7: the error rates, and the stages at which they arose."""

from collections.abc import Iterator, Mapping

from muster_analysis.report import cells, charts
from muster_analysis.report.document import Cell
from muster_analysis.report.sections.source import ScenarioSource, measured
from muster_analysis.report.writer import Value, Writer
from muster_analysis.stats.wording import counted, percent
from muster_analysis.study import (
    NAMES,
    OF_IMPOSTORS,
    Counted,
    EnrolmentResults,
    Measures,
    SystemResults,
)
from muster_analysis.study.measures.measures import STAGES
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS

_PAIRED = ("fnmr", "fmr", "frr", "far")


def rates(out: Writer, source: ScenarioSource) -> None:
    out.section("7", "Performance Results")
    out.heading("Error rates")
    level = percent(source.plan.analysis.confidence, 6)
    bound = f"{level} {'interval' if source.plan.analysis.sides == 2 else 'bound'}"
    for system in source.systems:
        out.table(
            system.label,
            ["Measure", "Unit", "Rate", bound, "Errors", "Trials", "Subjects", "Transactions"],
            (_line(NAMES[key], system.rates[key]) for key in system.meaningful),
            "ll",
            " ".join(source.notes(system)),
        )
    targets = "In verification, an impostor rate's subjects include the targets. "
    out.say(f"{targets * bool(source.verifying)}Section 5 defines each rate.", "muted")
    for key in NAMES:
        having = [system for system in source.systems if key in system.meaningful]
        if key in ("frr", "far"):
            having = source.verifying
        if not having:
            out.shown(key, False, "A closed set has no impostors.", "not applicable")
        measured(out, key, having, lambda system, key=key: system.rates[key].trials)  # type: ignore[misc]
    measured(out, "rates", source.systems, lambda system: system.rates["fte"].trials)


def _line(name: str, rate: Counted) -> list[Value]:
    if not rate.trials:
        return [name, rate.unit, cells.UNKNOWN, cells.NONE, cells.NONE, 0, 0, 0]
    counts = (rate.errors, rate.trials, rate.subjects, rate.transactions)
    return [name, rate.unit, percent(rate.value), cells.interval(rate), *counts]


def claims(out: Writer, source: ScenarioSource) -> None:
    judged = [c for c in source.results.claims if source.may_see(c.claim.system)]
    if not judged:
        return
    out.heading("Claims")
    out.say("The plan makes these claims. Section 8 shows in which version each first stood.")
    out.bullets(claim.sentence for claim in judged)
    tests = {
        f"{c.system}: {NAMES[c.claim.measure]} below {percent(c.claim.below, 6)}": c.sequential
        for c in judged
        if c.sequential and c.sequential.steps
    }
    if tests:
        caption = "Wald's sequential test, which stops when the path reaches a line"
        out.figure(caption, charts.wald(tests))


def enrolment(out: Writer, source: ScenarioSource) -> None:
    out.heading("Enrolment")
    tried = {s.label: s.enrolment for s in source.systems if s.enrolment.fte.trials}
    out.table(
        "Failure to enrol",
        [
            "System",
            "FTE",
            "Lacking the characteristic",
            "Transactions",
            "Attempts",
            "Presentations",
        ],
        (
            [
                label,
                *map(cells.short_rate, (e.fte, e.lacking)),
                e.transactions,
                e.attempts,
                e.presentations,
            ]
            for label, e in tried.items()
        ),
        note="Those who lack the characteristic are also in FTE."
        + "".join(
            f" On {label}, {e.cut_short:,} failed and left before the limit, and count as failures."
            for label, e in tried.items()
            if e.cut_short
        ),
    )
    if tried:
        _enrolment_effort(out, tried)
    else:
        out.say("Nobody has tried to enrol.")
    for name in ("fte", "fte_effort", "lacking"):
        measured(out, name, source.systems, lambda system: system.label in tried)


def _enrolment_effort(out: Writer, tried: Mapping[str, EnrolmentResults]) -> None:
    within: dict[str, dict[str, dict[int, Counted]]] = {
        unit: {label: getattr(one, f"within_{unit}s") for label, one in tried.items()}
        for unit in ("transaction", "attempt", "presentation")
    }
    rows: list[list[Value]] = []
    for label in tried:
        falls = [(u, n, r) for u, by in within.items() for n, r in _falls(by[label]).items()]
        for index, (unit, limit, rate) in enumerate(falls):
            shown = (percent(rate.value), cells.interval(rate), rate.errors, rate.trials)
            rows.append([cells.lead(label, index), counted(limit, unit), *shown])
    out.table(
        "FTE had less effort been allowed",
        ["System", "At most", "FTE", "Interval", "Not enrolled", "Subjects"],
        rows,
        "ll",
        "A level of effort that is not listed has the same FTE as the one before it.",
    )
    lines = {}
    for unit, by_system in within.items():
        last = max(limit for rates in by_system.values() for limit in [0, *_falls(rates)]) + 1
        if max(map(len, by_system.values())) < 2:
            continue
        lines[f"FTE by {unit}s"] = {
            label: {limit: rate for limit, rate in rates.items() if limit <= last}
            for label, rates in by_system.items()
        }
    if lines:
        out.figure("FTE by the effort allowed, with intervals", charts.steps(lines, "Most allowed"))


def _falls(within: Mapping[int, Counted]) -> dict[int, Counted]:
    """The first limit, and those at which more subjects enrol."""
    return {n: r for n, r in within.items() if n == 1 or r.errors < within[n - 1].errors}


def acquisition(out: Writer, source: ScenarioSource) -> None:
    out.heading("Acquisition")
    found = [
        (system.label, kind, part)
        for system in source.systems
        for kind, part in system.acquisition.items()
        if part.fta.trials
        if kind != "pooled" or all(p.fta.trials for p in system.acquisition.values())
    ]
    stages = [stage for stage in STAGES if any(p.by_stage[stage].errors for *_, p in found)]
    if not out.table(
        "Failure to acquire in recognition, and the stage at which the attempts failed",
        [
            "System",
            "Attempts",
            "FTA",
            "Subjects",
            "Transactions",
            "Presentations",
            *(f"Failed at {stage}" for stage in stages),
        ],
        (
            [
                cells.lead(label, kind != "genuine"),
                kind,
                cells.short_rate(part.fta),
                part.fta.subjects,
                part.fta.transactions,
                Cell(f"{part.presentations:,}", f"{part.failed_presentations:,} failed"),
                *(part.by_stage[stage].errors for stage in stages),
            ]
            for label, kind, part in found
        ),
        "ll",
        "No attempt failed at any other stage." if stages else "No attempt failed at any stage.",
    ):
        out.say("No recognition has been attempted.")
    for name in ("fta", "fta_stages"):
        measured(out, name, source.systems, lambda system: system.rates["fta"].trials)


def effort(out: Writer, source: ScenarioSource) -> None:
    out.heading("Recognition by level of effort")
    run = [system for system in source.systems if system.effort]
    keys = ("frr", "far", "gfrr", "gfar")
    if not out.table(
        "The rates had fewer attempts been allowed",
        ["System", "Attempts", *(NAMES[key] for key in keys)],
        (
            [cells.lead(s.label, n - 1), str(n), *(_if_meant(s, key, within) for key in keys)]
            for s in run
            for n, within in s.effort.items()
        ),
        "ll",
        "A further attempt lets in more of the right people, and gives an impostor another chance.",
    ):
        out.say("No recognition has been attempted.")
    lines = {
        NAMES[key]: {
            s.label: {n: within[key] for n, within in s.effort.items()} for s in source.systems
        }
        for key in keys[:2]
        if any(s.rates[key].trials for s in run)
    }
    if lines and any(len(system.effort) > 1 for system in run):
        out.figure(
            f"{cells.listed(lines)} by the attempts allowed, with intervals",
            charts.steps(lines, "Attempts allowed"),
        )
    measured(out, "effort_levels", source.verifying, lambda system: system.effort)


def _if_meant(system: SystemResults, key: str, found: Mapping[str, Counted]) -> Cell:
    return cells.short_rate(found[key]) if key in system.meaningful else cells.NONE


def other_views(out: Writer, source: ScenarioSource) -> None:
    """Impostor levels, utterances, relatives, voids, completers and adaptation."""
    rows = [row for system in source.systems for row in _views(system)]
    adapting = [system for system in source.systems if system.plan.adapts != "no"]
    if not (rows or adapting):
        return
    out.heading("Other views of the results")
    out.table(
        "Parts of the data, and other ways to count",
        ["System", "View", *(NAMES[key] for key in _PAIRED)],
        rows,
        "ll",
        "Relatives, and impostors who made an effort, are in none of the rates above.",
    )
    out.table(
        "Transactions that changed a reference",
        ["System", "Genuine", "Impostor"],
        (
            [
                s.label,
                *(
                    map(cells.short_rate, s.adaptation.values())
                    if s.adaptation
                    else [cells.UNKNOWN] * 2
                ),
            ]
            for s in adapting
        ),
    )
    measured(out, "adaptation", adapting, lambda system: system.adaptation, "word of an update")


def _views(system: SystemResults) -> Iterator[list[Value]]:
    def row(name: str, measures: Measures, impostors_only: bool = False) -> list[Value]:
        shown = [key for key in _PAIRED if key in OF_IMPOSTORS or not impostors_only]
        found = (
            _if_meant(system, k, measures.rates) if k in shown else cells.NONE for k in _PAIRED
        )
        return [system.label, name, *found]

    smallest = system.selection.analysis.smallest_group
    for level, measures in system.impostor_levels.items():
        if level > 1:
            yield row(f"{IMPOSTOR_LEVELS[level]} impostors", measures, True)
    for name, measures in system.verification_levels.items():
        yield row(f"level {name}, alone", measures)
    for level, measures in system.related.items():
        name = f"relatives, {IMPOSTOR_LEVELS[level]}"
        few = measures.rates["far"].subjects < smallest
        masked: list[Value] = [system.label, name, *[cells.NONE, cells.MASKED] * 2]
        yield masked if few else row(name, measures, True)
    if system.with_voids is not system:
        yield row("with voids", system.with_voids)
    if system.completers is not system and system.completers.rates["frr"].subjects >= smallest:
        yield row("completers only", system.completers)


def differences(out: Writer, source: ScenarioSource) -> None:
    if source.supplier or not source.results.comparisons:
        return
    out.heading("Differences between systems")
    keys = ("fte", "frr", "far", "gfrr")
    pairs: dict[tuple[str, str], dict[str, Cell]] = {}
    for comparison in source.results.comparisons:
        found = comparison.difference
        if found.value is not None and found.low is not None and found.high is not None:
            span = f"{_points(found.low)} to {_points(found.high)}"
            pairs.setdefault((comparison.first, comparison.second), {})[comparison.measure] = Cell(
                _points(found.value) + "\u00a0*" * found.significant,
                f"{span}\n{cells.p_value(found.adjusted_p)}",
            )
    out.table(
        "The first system's rate less the second's, in percentage points",
        ["First", "Second", *(NAMES[key] for key in keys)],
        ([*pair, *(row.get(key, cells.UNKNOWN) for key in keys)] for pair, row in pairs.items()),
        "ll",
        "* More than chance explains, after correcting for all comparisons; the intervals are not "
        "corrected. Each system ran at its own threshold, so read FRR and FAR together.",
    )


def _points(difference: float) -> str:
    sign = "−" if difference < 0 else "+" if difference else ""
    return sign + cells.number(abs(100 * difference), 2)
