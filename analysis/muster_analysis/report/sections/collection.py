"""Section 4: what was collected, and under which conditions."""

import polars as pl

from muster_analysis.presentation import cells, figures
from muster_analysis.presentation.model import Value
from muster_analysis.presentation.tables import conduct
from muster_analysis.report.sections.optional import closed_devices, conditions
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import RECORDS, Writer
from muster_analysis.stats.wording import counted, number, words

_EXAMPLES = 6
_NOTHING_YET = "No visit has been held."


def write(out: Writer, source: ScenarioSource) -> None:
    out.section("4", "Data Collection")
    _recording(out, source)
    out.heading("Attendance")
    if (progress := source.results.progress).started:
        came = counted(progress.started, "subject")
        out.say(f"Of the {came} who attended, {progress.completers:,} finished every visit.")
    out.show(conduct.attendance(source.results))
    out.here("revisits")
    _reconciliation(out, source)
    _conduct(out, source)
    if len(source.planned) + source.rivals > 1:
        _order(out, source)
    conditions.balance(out, source)
    _room(out, source)
    with out.annex(RECORDS):
        _examples(out, source)


def _recording(out: Writer, source: ScenarioSource) -> None:
    out.heading("Method of recording")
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
        if system.monitor:
            way = "The operator marks each presentation, and keys what the device does not report."
        elif system.keyed:
            way = "The operator marks each presentation, and keys in what the device shows."
        elif system.system is not None:
            way = "The system's plug-in passes its results and times to the station."
        else:
            way = "The station passes the device's sample to the matcher, and records its answer."
        ways.setdefault(way, []).append(name)
    out.facts({", ".join(names): way for way, names in ways.items()})
    out.bullets(closed_devices.statements(source))
    out.shown("recording")


def _reconciliation(out: Writer, source: ScenarioSource) -> None:
    out.heading("Planned and completed transactions")
    out.say(
        "Every planned transaction has one disposition. It is undecided if the system gave no "
        "usable sample or answer, and barred if the subject had failed to enrol. A void is the "
        "lab's fault: it is kept and repeated, and stands outside the sum, as does a further "
        "enrolment after a failed one."
    )
    for name in source.planned:
        sums = source.results.reconciliation[name]
        if sums.unexplained:
            held = sums.expected - sums.unexplained
            out.say(
                f"{name}: the plan gives {sums.expected:,} transactions, the study {held:,}.",
                "bad",
            )
    if not out.show(conduct.reconciliation(source.results, source.planned)):
        out.say("Nobody has been registered, so no transaction is planned yet.")
    out.bullets(conduct.not_run(source.results, source.planned))
    if any(system.attacks for system in source.systems):
        out.say("These counts leave out the attack sessions, which section 7 reports.")


def _conduct(out: Writer, source: ScenarioSource) -> None:
    out.heading("Help, voids and corrections")
    rows: list[list[Value]] = []
    for system in source.systems:
        given = system.guidance
        parts = (given.scripted, given.beyond_policy, given.wrong_presentation, system.voids)
        counts = [cells.share(part.overall.errors, part.overall.trials) for part in parts]
        rows.append([system.label, given.scripted.overall.trials, *counts])
    out.table(
        "Transactions with help, a wrong presentation or a void",
        ["System", "Run", "Scripted help", "Help beyond the policy", "Wrong presentation", "Void"],
        rows,
        note="The share of voids is of the transactions run and voided together.",
    )
    out.here("guidance_given", "guidance_alike")
    out.bullets(
        f"Voids on {system.label}: {cells.tally(system.voids.reasons)}."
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
    if any(counts_by_kind.values()):
        out.table("Other events", list(counts_by_kind), [list(counts_by_kind.values())], "r")
    else:
        out.say("No equipment fault, crash, reassigned visit or corrected keying was recorded.")


def _order(out: Writer, source: ScenarioSource) -> None:
    out.heading("Order of the systems")
    out.say(
        "At check-in the station assigns the least-used row of a Williams design, in which each "
        "system takes each position, and follows each other system, equally often."
    )
    out.here("order", "order_positions", "order_predecessors")
    balance = source.results.balance
    every = sorted(balance.positions, key=source.alias) if source.supplier else [*balance.positions]
    with out.annex(RECORDS) as letter:
        out.heading("Order of the systems")
        for table in conduct.order(source.results, source.planned, every, source.alias):
            out.show(table)
    out.say(f"Annex {letter} counts the orders as they were run.")
    for what in ("positions", "predecessors"):
        out.bullets(map(str, source.uneven_order(what)))


def _room(out: Writer, source: ScenarioSource) -> None:
    out.heading("Conditions in the room")
    out.declared({"room_conditions": "Relevant conditions"})
    read = [condition for condition in source.results.room if condition.readings.height]
    out.here("room", "room_over_time")
    if not read:
        out.say("No reading of the room has been recorded.")
        return
    beyond = [
        f"{words(one.quantity)} in {counted(one.outside_limits, 'attempt')}"
        for one in read
        if one.outside_limits
    ]
    if beyond:
        out.say(f"The room was outside the plan's limits for {cells.listed(beyond)}.", "warning")
    else:
        out.say("No reading during an attempt was outside a limit of the plan.")
    if any(system.attacks for system in source.systems):
        out.say("The attempts of attack sessions are not counted here.")
    out.show(conduct.room(source.results, by_post=source.supplier is None))
    with out.annex(RECORDS):
        out.heading("The room over time")
        out.figures(figures.room(read))


def _examples(out: Writer, source: ScenarioSource) -> None:
    out.heading("Examples of the records")
    attempts = source.results.rows.attempts.filter(pl.col("system").is_in(list(source.planned)))
    out.here("example_logs")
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
        "The first transactions to show each kind of attempt and outcome. Subjects are not named.",
    )
    made = attempts.filter(pl.col("transaction_id").is_in(chosen)).head(3 * _EXAMPLES)
    counts, amounts = ("level", "number", "presentations"), ("score", "quality", "duration_s")
    made = made.select("transaction_id", "outcome", *counts, *amounts)
    heads = ("Level", "Attempt", "Presentations", "Score", "Quality", "Seconds")
    out.table(
        "Attempts of these transactions",
        ["Transaction", "Outcome", *heads],
        (
            [
                id,
                words(outcome).replace("non ", "non-"),
                level,
                attempt,
                presentations,
                *map(_amount, values),
            ]
            for id, outcome, level, attempt, presentations, *values in made.rows()
        ),
        "ll",
    )


def _yes(accepted: bool | None) -> Value:
    return cells.NONE if accepted is None else "yes" if accepted else "no"


def _amount(value: float | None) -> Value:
    return cells.NONE if value is None else number(value, 4)
