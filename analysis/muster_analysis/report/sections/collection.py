"""Section 4: what was collected, and under which conditions."""

import polars as pl

from muster_analysis.report import cells, charts
from muster_analysis.report.sections.source import ScenarioSource, measured
from muster_analysis.report.writer import Value, Writer
from muster_analysis.stats.wording import counted
from muster_analysis.study import DISPOSITIONS, DispositionCounts, RoomQuantity
from muster_analysis.study.conduct.checks import MOST_MISSING
from muster_station.ports import with_signs
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS

_STRETCHES = 120
_EXAMPLES = 6
_NOTHING_YET = "No visit has been held."


def write(out: Writer, source: ScenarioSource) -> None:
    out.section("4", "Data Collection")
    _recording(out, source)
    _attendance(out, source)
    _reconciliation(out, source)
    _conduct(out, source)
    if len(source.planned) + source.rivals > 1:
        _order(out, source)
    _room(out, source)
    _examples(out, source)


def _recording(out: Writer, source: ScenarioSource) -> None:
    out.heading("How the data were recorded")
    out.say(
        "The station stores every presentation, attempt and transaction as it happens, with its "
        "operator, station, plan version and equipment. Durations come from a monotonic clock, and "
        "run from the first presentation to the decision. Dates are in UTC."
    )
    if source.results.rehearsal:
        out.say(
            "In a rehearsal, simulated drivers or stored samples may stand in for what the plan "
            "names. The equipment as recorded, in section 2, is what really ran."
        )
    ways: dict[str, list[str]] = {}
    for name, system in source.planned.items():
        if system.keyed:
            way = "The operator marks each presentation, and keys in what the device shows."
        elif system.system is not None:
            way = "The system's plug-in passes its results and times to the station."
        else:
            way = "The station passes the device's sample to the matcher, and records its answer."
        ways.setdefault(way, []).append(name)
    out.facts({", ".join(names): way for way, names in ways.items()})
    out.shown("recording")


def _attendance(out: Writer, source: ScenarioSource) -> None:
    out.heading("Attendance")
    out.table(
        "Subjects at each visit",
        ["Visit", "Finished", "Under way", "Left early", "Missed", "To come", "Held late"],
        (
            [str(v.visit), v.finished, v.open, v.left, v.missed, v.to_come, v.late]
            for v in source.results.progress.visits
        ),
        note="A late visit is also counted in one of the other columns.",
    )


def _reconciliation(out: Writer, source: ScenarioSource) -> None:
    out.heading("From the plan to the results")
    out.say(
        "Every planned transaction has one disposition. It is undecided if the system gave no "
        "usable sample or answer, and barred if the subject had failed to enrol. A void is the "
        "lab's fault: it is kept and repeated, and stands outside the sum, as does a further "
        "enrolment after a failed one."
    )
    rows: list[list[Value]] = []
    remarks = []
    for name in source.planned:
        sums = source.results.reconciliation[name]
        for index, line in enumerate(sums.lines):
            counts = [line.dispositions[key] for key in DISPOSITIONS]
            rows.append(
                [cells.lead(name, index), _kind(line), line.planned, *counts, line.void, line.extra]
            )
            if reasons := line.not_run_reasons:
                why = ", ".join(f"{cells.words(key)} ({count:,})" for key, count in reasons.items())
                remarks.append(f"{name}, {_kind(line)}, not run: {why}.")
        if sums.erased:
            erased = counted(sums.erased, "further transaction")
            remarks.append(f"{name}: {erased} went with an erased subject, who was the target.")
        if sums.unexplained:
            held = sums.expected - sums.unexplained
            out.say(
                f"{name}: the plan gives {sums.expected:,} transactions, the study {held:,}.",
                "bad",
            )
    heads = [cells.words(key).capitalize() for key in DISPOSITIONS]
    columns = ["System", "Kind", "Planned", *heads, "Void", "Further"]
    if not out.table("Planned transactions by disposition", columns, rows, "ll"):
        out.say("Nobody has been registered, so no transaction is planned yet.")
    out.bullets(remarks)


def _kind(line: DispositionCounts) -> str:
    level = line.impostor_level or 1
    return line.kind if level == 1 else f"impostor, {IMPOSTOR_LEVELS[level]}"


def _conduct(out: Writer, source: ScenarioSource) -> None:
    out.heading("Help, voids and corrections")
    rows: list[list[Value]] = []
    for system in source.systems:
        given = system.guidance
        parts = (given.scripted, given.beyond_policy, given.wrong_presentation, system.voids)
        counts = [cells.share(part.overall.errors, part.overall.trials) for part in parts]
        rows.append([system.label, given.scripted.overall.trials, *counts])
    out.table(
        "Transactions in which something was logged",
        ["System", "Run", "Scripted help", "Help beyond the policy", "Wrong presentation", "Void"],
        rows,
        note="The share of voids is of the transactions run and voided together.",
    )
    measured(out, "guidance_given", source.systems, lambda s: s.guidance.scripted.overall.trials)
    out.bullets(
        f"Voids on {system.label}: "
        + ", ".join(
            f"{cells.words(why)} ({count:,})" for why, count in system.voids.reasons.items()
        )
        + "."
        for system in source.systems
        if system.voids.reasons
    )
    kinds = {
        "correction": "Keyed results corrected",
        "reassignment": "Visits reassigned",
        "re_enrolment": "References replaced",
        "equipment_fault": "Equipment faults",
        "system_failure": "System hangs or crashes",
        "acclimatization_skipped": "Waits cut short",
    }
    counts_by_kind = {
        label: source.events.filter(kind=kind).height for kind, label in kinds.items()
    }
    out.table("Other events", list(counts_by_kind), [list(counts_by_kind.values())], "r")


def _order(out: Writer, source: ScenarioSource) -> None:
    out.heading("Order of the systems")
    out.say(
        "At check-in the station assigns the least-used row of a Williams design, in which each "
        "system takes each position, and follows each other system, equally often. The tables "
        "count the orders as they were really run."
    )
    out.shown("order")
    balance = source.results.balance
    every = sorted(balance.positions, key=source.alias) if source.supplier else balance.positions
    places = range(1, len(next(iter(balance.positions.values()))) + 1)
    out.table(
        "Visits in which each system had each position",
        ["System", *(f"Position {n}" if len(places) < 7 else str(n) for n in places)],
        ([name, *balance.positions[name]] for name in source.planned),
    )
    before = [f"After {source.alias(name)}" for name in every]
    if len(before) > 6:
        before = [str(n) for n in range(1, len(before) + 1)]
    out.table(
        "Visits in which each system came straight after another",
        ["System", *before],
        (
            [name, *(balance.predecessors[name].get(other, cells.NONE) for other in every)]
            for name in source.planned
        ),
        note="; ".join(f"{n}: {source.alias(name)}" for n, name in enumerate(every, 1))
        * (len(before) > 6),
    )
    run = any(any(counts) for counts in balance.positions.values())
    for what in ("positions", "predecessors"):
        uneven = [str(f) for f in source.flags if f.kind == "imbalance" and what in f.message]
        out.bullets(uneven)
        out.shown(f"order_{what}", run and not uneven, " ".join(uneven) or _NOTHING_YET)


def _room(out: Writer, source: ScenarioSource) -> None:
    out.heading("Conditions in the room")
    out.declared({"room_conditions": "What matters, and why"})
    room, planned = source.results.room, source.plan.environment
    read = [condition for condition in room if condition.readings.height]
    lack = "No reading of the room has been recorded."
    out.shown("room", bool(read), lack)
    if not read:
        out.say(lack)
        out.shown("room_over_time", False, lack)
        return
    gappy = [c.quantity for c in read if c.coverage is None or c.coverage < 1 - MOST_MISSING]
    lack = f"Too many attempts have no fresh reading of {cells.listed(map(cells.words, gappy))}."
    out.shown("room_over_time", not gappy, lack)
    out.table(
        "The room during the attempts",
        ["Quantity", "Attempts covered", *cells.SUMMARY_COLUMNS[1:], "Outside limits"],
        (
            [
                _quantity(c),
                cells.share(c.covered, c.attempts),
                *cells.summary(c.during_attempts)[1:],
                cells.NONE if c.limits.least is c.limits.most is None else c.outside_limits,
            ]
            for c in room
        ),
        note=f"Readings are due every {planned.interval_s:g} s. An attempt is covered by one that "
        f"is at most {planned.fresh_s:g} s old; no value is carried across a longer gap.",
    )
    out.figure(
        "The room over time (UTC)", charts.over_time({_quantity(c): _trace(c) for c in read})
    )


def _quantity(condition: RoomQuantity) -> str:
    return f"{cells.words(condition.quantity).capitalize()} ({with_signs(condition.unit)})"


def _trace(condition: RoomQuantity) -> charts.Trace:
    readings, value = condition.readings, pl.col("value")
    span = readings["time"][-1] - readings["time"][0]
    step = f"{max(round(span.total_seconds() / _STRETCHES), 1)}s"
    stretches = readings.group_by_dynamic("time", every=step, label="datapoint").agg(
        least=value.min(), mean=value.sort().mean(), most=value.max()
    )
    least, mean, most = (stretches[name].to_numpy() for name in ("least", "mean", "most"))
    return charts.Trace(stretches["time"].to_list(), least, mean, most, condition.limits_to_draw)


def _examples(out: Writer, source: ScenarioSource) -> None:
    out.heading("Examples of the records")
    attempts = source.results.rows.attempts.filter(pl.col("system").is_in(list(source.planned)))
    out.shown("example_logs", attempts.height > 0, _NOTHING_YET)
    if attempts.is_empty():
        out.say(_NOTHING_YET)
        return
    firsts = attempts.unique(["kind", "outcome"], keep="first", maintain_order=True)
    chosen = firsts["transaction_id"].unique(maintain_order=True).head(_EXAMPLES).to_list()
    columns = ("id", "started_at", "system", "kind", "disposition", "accepted", "duration_s")
    transactions = source.frames.transactions.filter(pl.col("id").is_in(chosen)).select(columns)
    out.table(
        "Transactions",
        ["Id", "Started", "System", "Kind", "Disposition", "Accepted", "Seconds"],
        (
            [id, f"{at:%Y-%m-%d %H:%M:%S}", *text, _yes(accepted), _amount(duration_s)]
            for id, at, *text, accepted, duration_s in transactions.rows()
        ),
        "llllll",
        "The first of each kind and outcome. Who presented is left out here.",
    )
    made = attempts.filter(pl.col("transaction_id").is_in(chosen)).head(3 * _EXAMPLES)
    made = made.select(
        "transaction_id",
        "level",
        "number",
        "presentations",
        "outcome",
        "score",
        "quality",
        "duration_s",
    )
    out.table(
        "Their attempts",
        [
            "Transaction",
            "Outcome",
            "Level",
            "Attempt",
            "Presentations",
            "Score",
            "Quality",
            "Seconds",
        ],
        (
            [id, cells.words(outcome), level, number, presentations, *map(_amount, amounts)]
            for id, level, number, presentations, outcome, *amounts in made.rows()
        ),
        "ll",
    )


def _yes(accepted: bool | None) -> Value:
    return cells.NONE if accepted is None else "yes" if accepted else "no"


def _amount(value: float | None) -> Value:
    return cells.NONE if value is None else cells.number(value, 4)
