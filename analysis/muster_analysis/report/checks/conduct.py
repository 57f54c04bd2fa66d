"""Whether the test ran as the report says: the room, the subjects' briefing, and the records."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import polars as pl

from muster_analysis.presentation.cells import listed
from muster_analysis.report import declared
from muster_analysis.report.findings import Finding
from muster_analysis.report.sections import blinding
from muster_analysis.report.sections.source import ReportSource, ScenarioSource
from muster_analysis.stats.wording import counted, share, words
from muster_analysis.study.conduct.checks import MOST_MISSING
from muster_analysis.study.rows import ENROLMENT
from muster_station.desk import interim
from muster_station.desk.reception import INTERVENTIONS
from muster_station.plan.declarations import Withheld
from muster_station.store.records.retention import has_ended

NOTHING_YET = Finding("open", "No visit has been held.")
_BY_SUPPLIER, _BEYOND_SET_UP, _BY_LAB = INTERVENTIONS[:3], INTERVENTIONS[2:3], INTERVENTIONS[3:]


def records(source: ScenarioSource) -> Iterator[Finding]:
    if not source.results.rows.attempts["system"].is_in(list(source.planned)).any():
        yield NOTHING_YET


def samples_kept(source: ScenarioSource) -> Iterator[Finding]:
    if not source.plan.data.keep_samples:
        yield Finding("not applicable", "The plan keeps no samples, by the tester's choice.")
    elif has_ended(source.snapshot):
        yield Finding("not applicable", "The samples were deleted on the plan's date.")
    elif source.frames.presentations["sample_kept"].any():
        return
    elif any(system.source for system in source.planned.values()):
        yield Finding("open", "No presentation's sample has been kept.")
    else:
        yield Finding("not applicable", "No system has handed over a sample.")


def room(source: ScenarioSource) -> Iterator[Finding]:
    quantities = source.results.room
    if not any(quantity.readings.height for quantity in quantities):
        yield Finding("open", "No reading of the room has been recorded.")
    elif unread := [words(q.quantity) for q in quantities if not q.covered]:
        yield Finding("open", f"No attempt has a reading of {listed(unread)}.")


def room_over_time(source: ScenarioSource) -> Iterator[Finding]:
    yield from room(source)
    for found in (quantity for quantity in source.results.room if quantity.covered):
        name, gap = words(found.quantity), found.attempts - found.covered
        if gap > MOST_MISSING * found.attempts:
            stale = share(gap, found.attempts)
            yield Finding("open", f"{stale} of attempts have no fresh reading of {name}.")
        elif found.readings.height < 2:
            yield Finding("open", f"One reading of {name} cannot show a change.")


def briefing(source: ScenarioSource) -> Iterator[Finding]:
    if not source.plan.procedure.briefing:
        yield Finding("not applicable", "There is no briefing.")
        return
    yield from _given(source, source.run, source.frames.events.filter(kind="briefing"), "briefing")


def training(source: ScenarioSource) -> Iterator[Finding]:
    plans = {name: system.training for name, system in source.planned.items()}
    planned = [name for name, plan in plans.items() if plan.script or plan.practice]
    if not planned:
        yield Finding("not applicable", "There is no training.")
    for name in planned:
        events = source.frames.events.filter(kind="training", system=name)
        yield from _given(source, source.run.filter(system=name), events, f"training on {name}")


def _given(
    source: ScenarioSource, run: pl.DataFrame, events: pl.DataFrame, what: str
) -> Iterator[Finding]:
    users = run.select("subject").unique()
    without = users.join(events, "subject", "anti").height
    if source.run.is_empty():
        yield NOTHING_YET
    elif without > MOST_MISSING * users.height:
        yield Finding("open", f"{share(without, users.height)} of the subjects had no {what}.")


def settling(source: ScenarioSource) -> Iterator[Finding]:
    frames = source.frames
    waits = [version for version, plan in frames.plans.items() if plan.procedure.acclimatization_s]
    held = frames.visits.drop_nulls("checked_in_at")
    cut = frames.events.filter(kind="acclimatization_skipped")["visit_id"].drop_nulls().to_list()
    short = held.filter(pl.col("id").is_in(cut) | ~pl.col("plan_version").is_in(waits)).height
    if not source.plan.procedure.acclimatization_s:
        yield Finding("not applicable", "The plan has no wait after arrival.")
    elif held.is_empty():
        yield NOTHING_YET
    elif short > MOST_MISSING * held.height:
        yield Finding("open", f"{share(short, held.height)} of visits began without the full wait.")


def outcome_hidden(source: ScenarioSource) -> Iterator[Finding]:
    hiding = [v for v, plan in source.frames.plans.items() if plan.procedure.hide_outcome]
    run = source.run.filter(~ENROLMENT)
    seen = run.filter(~pl.col("plan_version").is_in(hiding)).height
    on_devices = blinding.shown_by_devices(source)
    if run.is_empty():
        yield Finding("open", "No recognition has been attempted.")
    elif (seen or on_devices) and source.is_simulated:
        yield Finding("not applicable", "The crew is simulated.")
    elif seen:
        shown = f"Subjects saw the result of {share(seen, run.height)} of recognitions"
        yield Finding("open", f"{shown}. To hide it, set procedure.hide_outcome.")
    elif on_devices:
        yield Finding("open", on_devices)


def adapts(source: ScenarioSource) -> Iterator[Finding]:
    for name, system in source.planned.items():
        changed = source.run.filter("adapted", system=name).height
        if system.adapts == "no" and changed:
            did = f"it did in {counted(changed, 'transaction')}"
            yield Finding("open", f"The plan says that {name} does not adapt, but {did}.")
        elif system.adapts == "unknown":
            yield Finding("unknown", f"The plan says that this is not known of {name}.")


def interim_analysis(source: ScenarioSource) -> Iterator[Finding]:
    if not _timely(source):
        yield Finding("open", "No interim analysis was saved before the last visit.")


def interim_recognitions(source: ScenarioSource) -> Iterator[Finding]:
    ends = source.run.filter(~ENROLMENT)["ended_at"].drop_nulls()
    if not (timely := _timely(source)):
        yield from interim_analysis(source)
    elif not (ends <= max(datetime.fromisoformat(one.time) for one in timely)).any():
        yield Finding("open", "Every interim analysis came before the first recognition.")


def _timely(source: ScenarioSource) -> list[interim.Interim]:
    results = source.results
    return [
        one
        for one in interim.saved(source.snapshot)
        if one.finished_visits > 0
        if results.pending or one.finished_visits < results.progress.finished_visits
    ]


def supplier_kept_out(source: ReportSource) -> Iterator[Finding]:
    for name, count in _logged(source, _BEYOND_SET_UP).items():
        times = counted(count, "time")
        yield Finding("open", f"The log says that a supplier did more than set up {name}, {times}.")


def supplier_work(source: ReportSource) -> Iterator[Finding]:
    return _denied(source, "supplier_help", _BY_SUPPLIER)


def lab_work(source: ReportSource) -> Iterator[Finding]:
    return _denied(source, "lab_changes", _BY_LAB)


def _denied(source: ReportSource, key: str, kinds: Sequence[str]) -> Iterator[Finding]:
    for name, count in _logged(source, kinds).items():
        given = declared.answer(source.plan, key, name)
        if isinstance(given, Withheld) and given.not_applicable.strip():
            found = f"the log has {counted(count, 'such intervention')}"
            yield Finding("open", f"'{key}' is declared not applicable to {name}, but {found}.")


def _logged(source: ReportSource, kinds: Sequence[str]) -> dict[str, int]:
    events = [e for e in source.snapshot.events.of_kind("intervention") if e.detail in kinds]
    counts = {name: sum(e.system == name for e in events) for name in source.plan.systems}
    return {name: count for name, count in counts.items() if count}
