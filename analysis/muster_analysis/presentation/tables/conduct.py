"""Tables of how the test went: attendance, the plan's transactions, the order, and the room."""

from collections.abc import Callable, Collection, Iterator, Sequence

import polars as pl

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Table, Value, tabulate, traced
from muster_analysis.presentation.tables.rates import Labelled, listing
from muster_analysis.stats.wording import counted, words
from muster_analysis.study import DISPOSITIONS, DispositionCounts, Results, RoomQuantity
from muster_analysis.study.conduct.room import PostReadings
from muster_station.desk import interim
from muster_station.plan.crew import HABITUATION
from muster_station.ports import with_signs
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

_MOST_NAMED_COLUMNS = 6


def attendance(results: Results) -> Table:
    return tabulate(
        "Subjects at each visit",
        ["Visit", "Finished", "Under way", "Left early", "Missed", "To come", "Held late"],
        (
            [str(v.visit), v.finished, v.open, v.left, v.missed, v.to_come, v.late]
            for v in results.progress.visits
        ),
        note="A late visit is also counted in one of the other columns.",
    )


def crew(results: Results) -> Iterator[Table]:
    """Exact counts, since quotas need them. The report merges small groups instead."""
    progress, rows = results.progress, list[list[Value]]()
    for field, shares in progress.composition.items():
        for s in shares:
            quota = ("", "") if s.quota is None else (s.quota, max(s.quota - s.subjects, 0))
            rows.append([field, s.group, s.subjects, *quota])
    columns = ["Field", "Group", "Subjects", "Quota", "Still needed"]
    yield tabulate("Crew and quotas", columns, rows, "ll")
    yield tabulate(
        "Habituation: past use",
        ["System", *HABITUATION],
        (
            [name, *(share.subjects for share in shares[: len(HABITUATION)])]
            for name, shares in progress.habituation.items()
        ),
    )


def reconciliation(results: Results, names: Collection[str], note: str = "") -> Table:
    rows: list[list[Value]] = []
    for name in names:
        for index, line in enumerate(results.reconciliation[name].lines):
            of_level = pl.col("impostor_level").eq_missing(line.impostor_level)
            behind = results.rows.transactions.filter(of_level, system=name, kind=line.kind)
            counts = [*(line.dispositions[key] for key in DISPOSITIONS), line.void, line.extra]
            rows.append(
                [cells.lead(name, index), traced(_kind(line), behind), line.planned, *counts]
            )
    heads = [words(key).capitalize() for key in DISPOSITIONS]
    columns = ["System", "Kind", "Planned", *heads, "Void", "Extra"]
    return tabulate("Planned transactions by disposition", columns, rows, "ll", note)


def not_run(results: Results, names: Collection[str]) -> Iterator[str]:
    """Why planned transactions were not run, or are gone."""
    for name in names:
        sums = results.reconciliation[name]
        for line in sums.lines:
            if line.not_run_reasons:
                yield f"{name}, {_kind(line)}, not run: {cells.tally(line.not_run_reasons)}."
        if sums.erased:
            erased = counted(sums.erased, "further transaction")
            yield f"{name}: {erased} went with an erased subject, who was the target."


def _kind(line: DispositionCounts) -> str:
    level = line.impostor_level or ZERO_EFFORT
    return line.kind if level == ZERO_EFFORT else f"impostor, {IMPOSTOR_LEVELS[level]}"


def order(
    results: Results,
    names: Collection[str],
    every: Sequence[str],
    alias: Callable[[str], str] = str,
) -> Iterator[Table]:
    """`names` get a row each. `every` system gets a column, under its alias."""
    balance = results.balance
    places = range(1, len(balance.positions[every[0]]) + 1)
    yield tabulate(
        "Visits by the position of each system",
        [
            "System",
            *(f"Position {n}" if len(places) <= _MOST_NAMED_COLUMNS else str(n) for n in places),
        ],
        ([name, *balance.positions[name]] for name in names),
    )
    before, key = [f"After {alias(name)}" for name in every], ""
    if len(every) > _MOST_NAMED_COLUMNS:
        before = [str(n) for n in range(1, len(every) + 1)]
        key = "; ".join(f"{n}: {alias(name)}" for n, name in enumerate(every, 1))
    yield tabulate(
        "Visits by the preceding system",
        ["System", *before],
        ([n, *(balance.predecessors[n].get(other, cells.NONE) for other in every)] for n in names),
        note=key,
    )


def by_operator(results: Results) -> Iterator[Table]:
    """Voids and guidance. The report names no operator, and gives only their totals."""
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
                helped.append((label, words(kind), "all", found.overall))
            if found.overall.errors:
                helped += [(label, words(kind), n, r) for n, r in found.by_operator.items()]
    yield listing("Voids", ["System", "Transactions"], voids, analysis, events="Void")
    yield listing("Guidance", ["System", "Kind", "Operator"], helped, analysis, events="With")


def room(results: Results, *, by_post: bool = True) -> Table:
    """A post's count of attempts would tell a supplier how a rival fared."""
    times = results.as_run.variants(lambda p: (p.environment.interval_s, p.environment.fresh_s))
    due = " ".join(
        f"Readings are due every {interval_s:g} s, and one covers an attempt if it is at most "
        f"{fresh_s:g} s old{under}."
        for under, (interval_s, fresh_s) in times.items()
    )
    return tabulate(
        "The room during the attempts",
        ["Quantity", "Attempts covered", *cells.SUMMARY_COLUMNS[1:], "Outside limits"],
        (
            [
                quantity_name(c) + where,
                cells.share(at.covered, at.attempts),
                *cells.summary(at.during_attempts)[1:],
                at.outside_limits or (cells.NONE if c.limits.least is c.limits.most is None else 0),
            ]
            for c in results.room
            for where, at in _places(c)[: None if by_post else 1]
        ),
        note=f"{due} No value is carried across a longer gap.",
    )


def _places(found: RoomQuantity) -> list[tuple[str, RoomQuantity | PostReadings]]:
    return [("", found), *((f", post {at.post}", at) for at in found.by_post)]


def quantity_name(found: RoomQuantity) -> str:
    return f"{words(found.quantity).capitalize()} ({with_signs(found.unit)})"


def interim_analyses(results: Results) -> Table:
    rows: list[list[Value]] = []
    for kept in interim.saved(results.frames.snapshot):
        kinds = ", ".join(sorted({words(flag["kind"]) for flag in kept.summary["flags"]}))
        when, version = kept.time[:16].replace("T", " "), kept.summary["plan_version"]
        rows.append([when, kept.operator, kinds or "none", kept.finished_visits, version])
    columns = ["Saved, UTC", "By", "Warnings", "Visits", "Plan"]
    return tabulate("Interim analyses", columns, rows, "lll")
