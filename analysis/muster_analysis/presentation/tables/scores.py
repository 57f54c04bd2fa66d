"""Tables of what scores, ranks, times and ratings show."""

from collections.abc import Iterable, Mapping, Sequence

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Value, tabulate, traced
from muster_analysis.presentation.tables.rates import Systems
from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import number, percent
from muster_analysis.study import Curve, Point, SearchResults, SystemResults
from muster_analysis.study.measures.scores import TARGETS
from muster_analysis.study.measures.times import timed

BY_HAND = "timed by hand"
_HOUR_S = 3600
_GAPS_S = (5, 10, 20)
MAIN_TIMES = {
    "enrolment_s": "enrolment",
    "failed_enrolment_s": "failed enrolment",
    "recognition_s": "recognition",
    "failed_recognition_s": "failed recognition",
}


def summaries(
    caption: str,
    labels: Sequence[str],
    rows: Iterable[tuple[*tuple[Value, ...], Summary | None]],
    note: str = "",
) -> Table:
    """Each row is its labels, then a summary. None is masked, and an empty one gets no row."""
    known = (row for row in rows if row[-1] is None or row[-1].count)
    lines = ([*row[:-1], *cells.summary(row[-1])] for row in known)
    return tabulate(caption, [*labels, *cells.SUMMARY_COLUMNS], lines, "l" * len(labels), note)


def thresholds(systems: Systems, *, with_reached: bool = False) -> Table:
    """`with_reached` adds a row with the false match rate that each threshold gave."""
    rows: list[list[Value]] = []
    for system in systems:
        if curve := system.curve:
            eer = cells.eer(curve.det, curve.eer_interval)
            rows.append([system.label, eer, *(_point(curve, point) for point in curve.points)])
            if with_reached:
                reached = (cells.short_rate(p.fmr) if p.resolved else "" for p in curve.points)
                rows.append([f"{system.label}, {curve.axes[0]} reached", "", *reached])
    verifying = [system.plan.mode == "verification" for system in systems]
    matches, misses = ("FMR", "FNMR") if any(verifying) else ("FPIR", "FNIR")
    note = "These thresholds were chosen on the same data, so new data would do a little worse."
    if any(verifying) and not all(verifying):
        note += " For a search, read FNIR and FPIR."
    columns = ["System", "EER", *(f"{misses} at {matches} {percent(target)}" for target in TARGETS)]
    return tabulate(
        "Error rates of first comparisons at other thresholds", columns, rows, note=note
    )


def _point(curve: Curve, found: Point) -> Cell:
    if not found.resolved:
        return Cell("unknown", "too few impostors", tone="muted")
    shown, at = cells.short_rate(found.fnmr), cells.threshold(curve.det, found.threshold)
    return Cell(shown.text, f"{shown.detail}\n{at}", behind=found.fnmr)


def searched(systems: Systems) -> dict[str, SearchResults]:
    """The systems that have made a mated search, by label."""
    found = {s.label: s.identification for s in systems if s.identification}
    return {label: one for label, one in found.items() if one.beyond_rank[one.rank].trials}


def ranks(found: Mapping[str, SearchResults]) -> Table:
    every = sorted({rank for one in found.values() for rank in one.beyond_rank})
    rows: list[list[Value]] = []
    for label, one in found.items():
        gallery = " to ".join(dict.fromkeys(map(number, (one.gallery.least, one.gallery.most))))
        missed = {rank: cells.rate(rate) for rank, rate in one.beyond_rank.items()}
        rows.append([label, gallery, *(missed.get(rank, cells.NONE) for rank in every)])
    columns = ["System", "Gallery", *(f"Rank {rank}" for rank in every)]
    return tabulate("First searches that missed the mate, by rank", columns, rows)


def derived(found: Mapping[str, SearchResults]) -> Table:
    return tabulate(
        "One-to-one error rates derived from first searches",
        ["System", "FNMR", "FMR"],
        (
            [label, cells.short_rate(one.derived_fnmr), cells.short_rate(one.derived_fmr)]
            for label, one in found.items()
            if one.derived_fmr
        ),
    )


def times(systems: Systems, names: Mapping[str, str] = MAIN_TIMES) -> Table:
    rows = []
    for system in systems:
        behind = timed(system.selection)
        for index, key in enumerate(key for key in names if getattr(system.times, key).count):
            name = traced(names[key], behind[key])
            rows.append((cells.lead(timed_label(system), index), name, getattr(system.times, key)))
    return summaries(
        "Seconds from the first presentation to the decision",
        ["System", "Transaction"],
        rows,
        "An enrolment's time includes its earlier failures. Recognition is by genuine users. "
        f"{timing_note(systems)}".strip(),
    )


def timing_note(systems: Systems) -> str:
    if not (keyed := [system.label for system in systems if system.plan.keyed]):
        return ""
    text = f"The times of {cells.listed(keyed)} include the operator's reaction, being {BY_HAND}."
    mixed = " They cannot be compared with the others, which the station measured."
    return text + (mixed if len(keyed) < len(systems) else "")


def timed_label(system: SystemResults) -> str:
    return f"{system.label} ({BY_HAND})" if system.plan.keyed else system.label


def throughput(systems: Systems) -> Table:
    """A model: the test does not time how long one person takes to make way for the next."""
    means = {timed_label(s): _HOUR_S / n for s in systems if (n := s.times.transactions_per_hour)}
    return tabulate(
        "Estimated people per hour at one device",
        ["System", "Mean time in use (s)", *(f"With {gap} s between people" for gap in _GAPS_S)],
        (
            [label, number(mean_s), *(number(_HOUR_S / (mean_s + gap), 2) for gap in _GAPS_S)]
            for label, mean_s in means.items()
        ),
        note="Only the time in use was measured, over all genuine transactions. The time to "
        "approach and leave depends on the site, so three values are assumed.",
    )


def elapsed(systems: Systems) -> Table:
    rows = ((system.label, system.enrolment_to_probe_days) for system in systems)
    return summaries("Days from enrolment to each genuine transaction", ["System"], rows)


def ratings(systems: Systems) -> Table:
    return tabulate(
        "Subjects' ratings, from 1 (worst) to 5",
        ["System", "Mean", *"12345", "No answer"],
        (
            [s.label, number(rated.ratings.mean), *rated.counts, rated.unanswered]
            for s in systems
            if (rated := s.satisfaction)
        ),
    )
