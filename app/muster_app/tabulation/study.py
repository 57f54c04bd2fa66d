"""Tables that span a study's systems."""

from collections.abc import Iterator

import polars as pl

from muster_analysis.stats.wording import counted, percent
from muster_analysis.study import DISPOSITIONS, NAMES, Results
from muster_analysis.study.measures.times import timed
from muster_app.tabulation import cells
from muster_app.tabulation.cells import Labelled
from muster_app.tabulation.table import Table
from muster_station.plan.crew import HABITUATION
from muster_station.ports import with_signs

REHEARSAL = "Rehearsal: these are not the results of a live test."


def standing(results: Results) -> str:
    """How far the study has come, in a sentence or two."""
    progress = results.progress
    text = (
        f"{progress.started:,} of {counted(progress.registered, 'registered subject')} started, "
        f"and {progress.completers:,} finished every visit."
    )
    if progress.erased:
        text += f" {progress.erased:,} erased, and in no number."
    if results.pending:
        text += f" Unfinished: {counted(results.pending, 'transaction')} to come."
    return text


def method(results: Results) -> tuple[str, ...]:
    split = any(system.label != system.name for system in results.systems.values())
    return (
        "Intervals are Clopper and Pearson's, adjusted for trials that share a person.",
        "Unless marked, impostors are zero-effort and unrelated to their targets.",
        results.barred_rule,
        *(["An enrolment counts in each period that enrols in the same way."] if split else []),
    )


def times(results: Results) -> Table:
    names = {"enrolment_s": "enrolment", "recognition_s": "recognition"}
    return _times(results, "Seconds from first presentation to success", names)


def _times(results: Results, title: str, names: dict[str, str]) -> Table:
    found = [
        ((label, names[key]), getattr(system.times, key), rows)
        for label, system in results.systems.items()
        for key, rows in timed(system.selection).items()
        if key in names and rows.height
    ]
    table = cells.summaries(title, ("System", "Of"), [row[:2] for row in found])
    return cells.leading_to(table, [row[2] for row in found])


def other_measures(results: Results) -> Iterator[Table]:
    names = {
        "failed_enrolment_s": "failed enrolment",
        "failed_recognition_s": "failed recognition",
        "impostor_s": "impostor transaction",
        "attempt_s": "genuine attempt",
    }
    yield _times(results, "Other times, in seconds", names)
    systems, rows = results.systems, []
    for label, system in systems.items():
        amounts = {
            "enrolment to probe, days": system.enrolment_to_probe_days,
            "training to use, s": system.training_delay_s,
        }
        if system.satisfaction:
            amounts["satisfaction, 1 to 5"] = system.satisfaction.ratings
        rows += [((label, name), summary) for name, summary in amounts.items()]
    yield cells.summaries("Delays and ratings", ("System", "Of"), rows)
    yield cells.counts(
        "Throughput per hour",
        ("System", "Genuine transactions", "Accepted"),
        [
            (label, *map(cells.number, (s.times.transactions_per_hour, s.times.accepted_per_hour)))
            for label, s in systems.items()
            if s.times.transactions_per_hour
        ],
        notes=["Back to back, without the time to approach and leave the device."],
    )
    adapted: list[Labelled] = [
        (label, kind, rate)
        for label, system in systems.items()
        for kind, rate in (system.adaptation or {}).items()
        if rate.errors
    ]
    labels, analysis = ("System", "Transactions"), results.plan.analysis
    yield cells.rates("Adaptation", labels, adapted, analysis, events="Adapted")


def comparisons(results: Results) -> Table:
    rows = [
        (
            NAMES[found.measure],
            f"{found.first} less {found.second}",
            percent(gap.value),
            cells.limits(gap.low, gap.high),
            gap.subjects,
            cells.p_value(gap.adjusted_p) + (" *" if gap.significant else "  "),
        )
        for found in results.comparisons
        for gap in [found.difference]
    ]
    level = f"{percent(results.plan.analysis.confidence, 6)} interval"
    columns = ("Measure", "Systems", "Difference", level, "Subjects", "Corrected p")
    note = "* differs, after Holm's correction over this table. The intervals are not corrected."
    return cells.counts("Comparisons on shared subjects", columns, rows, 2, [note])


def attendance(results: Results) -> Iterator[Table]:
    progress = results.progress
    yield cells.counts(
        "Attendance",
        ("Visit", "Finished", "Under way", "Left early", "Missed", "To come", "Held late"),
        [tuple(vars(visit).values()) for visit in progress.visits],
        notes=[f"Planned crew {progress.planned:,}; {progress.withdrawn:,} withdrawn."],
    )
    yield cells.counts(
        "Crew and quotas",
        ("Field", "Group", "Subjects", "Quota", "Still wanted"),
        [
            (field, s.group, s.subjects, s.quota, s.quota and max(s.quota - s.subjects, 0))
            for field, shares in progress.composition.items()
            for s in shares
        ],
        2,
    )
    yield cells.counts(
        "Habituation: past use",
        ("System", *HABITUATION),
        [
            (name, *(share.subjects for share in shares[: len(HABITUATION)]))
            for name, shares in progress.habituation.items()
        ],
    )


def reconciliation(results: Results) -> Table:
    rows = [
        (
            name,
            line.kind + (f" {line.impostor_level}" if (line.impostor_level or 1) > 1 else ""),
            *(line.planned, *line.dispositions.values(), line.extra, line.void),
        )
        for name, sums in results.reconciliation.items()
        for line in sums.lines
    ]
    notes = ["Extra enrolments and voids are outside the planned count."] + [
        f"{name}: {counted(sums.erased, 'further transaction')} went with an erased target."
        for name, sums in results.reconciliation.items()
        if sums.erased
    ]
    dispositions = (cells.words(name).capitalize() for name in DISPOSITIONS)
    columns = ("System", "Kind", "Planned", *dispositions, "Extra", "Void")
    level = pl.col("impostor_level")
    behind = (
        results.rows.transactions.filter(
            level.eq_missing(line.impostor_level), system=name, kind=line.kind
        )
        for name, sums in results.reconciliation.items()
        for line in sums.lines
    )
    return cells.leading_to(cells.counts("Planned transactions", columns, rows, 2, notes), behind)


def balance(results: Results) -> Iterator[Table]:
    found, names = results.balance, results.frames.systems
    if len(names) < 2:
        return
    places = range(1, len(found.positions[names[0]]) + 1)
    rows = [(name, *counts) for name, counts in found.positions.items()]
    yield cells.counts("Visits by position", ("System", *(f"Position {n}" for n in places)), rows)
    after = [(name, *map(counts.get, names)) for name, counts in found.predecessors.items()]
    yield cells.counts("Visits by predecessor", ("System", *(f"After {n}" for n in names)), after)


def conduct(results: Results) -> Iterator[Table]:
    analysis = results.plan.analysis
    voids: list[Labelled] = []
    helped: list[Labelled] = []
    for label, system in results.systems.items():
        voids.append((label, "all", system.voids.overall))
        if system.voids.overall.errors:
            voids += [(label, f"by {name}", r) for name, r in system.voids.by_operator.items()]
            voids += [(label, f"system: {name}", r) for name, r in system.voids.by_outcome.items()]
        for kind, found in vars(system.guidance).items():
            if found.overall.errors or kind == "beyond_policy":
                helped.append((label, cells.words(kind), "all", found.overall))
            if found.overall.errors:
                helped += [(label, cells.words(kind), n, r) for n, r in found.by_operator.items()]
    yield cells.rates("Voids", ("System", "Transactions"), voids, analysis, events="Void")
    yield cells.rates("Guidance", ("System", "Kind", "Operator"), helped, analysis, events="With")


def room(results: Results) -> Table:
    rows = [
        (
            f"{cells.words(found.quantity)}, {with_signs(found.unit)}",
            *map(cells.number, (seen.mean, seen.least, seen.most)),
            f"{found.covered:,} of {found.attempts:,}",
            found.outside_limits,
        )
        for found in results.room
        for seen in [found.during_attempts]
    ]
    columns = ("Quantity", "Mean", "Least", "Most", "Attempts covered", "Outside limits")
    return cells.counts("The room during attempts", columns, rows)
