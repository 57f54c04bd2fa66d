"""Sections 5, 6 and 8: how the data were analysed, how they are kept, and the plan itself."""

from importlib.resources import files

from muster_analysis.presentation import cells
from muster_analysis.presentation.tables.rates import interval_terms
from muster_analysis.report.document import CodeBlock
from muster_analysis.report.sections import plan
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import RECORDS, Writer
from muster_analysis.stats.intervals.methods import METHODS
from muster_analysis.study import NAMES, RATES
from muster_station.desk import interim
from muster_station.store.records.retention import has_ended
from muster_station.store.snapshot import Snapshot

QUERY = files("muster_resources") / "report" / "rates.sql"


def write(out: Writer, source: ScenarioSource) -> None:
    out.section("5", "Data Analysis")
    _definitions(out, source)
    _uncertainty(out, source)
    _interim(out, source)
    out.section("6", "Record Keeping")
    _records(out, source)
    _tracing(out, source)
    plan.write(out, source.snapshot)


def _definitions(out: Writer, source: ScenarioSource) -> None:
    out.heading("Definitions of the rates")
    out.table(
        "The rates",
        ["Rate", "Meaning", "Errors", "Out of"],
        (
            [rate.name, *rate.in_words]
            for rate in RATES.values()
            if not rate.variant and (source.searching or rate.only_in != "identification")
        ),
        "llww",
    )
    out.say(
        "Every rate is counted, and none is derived from another. Rates of transactions, such as "
        "FRR and FAR, include every retry that the plan allows. Rates of attempts, such as FNMR "
        "and FMR, count each transaction once unless a table says otherwise, because a retry "
        "follows only a failure. "
        "Impostors are zero-effort ones unless a table says otherwise. Voids, practice "
        f"and transactions that were not run are in no rate. {source.results.barred_rule} Where "
        "equipment or rules changed, a system's results are split into periods."
    )
    out.shown("definitions")
    out.declared({"further_measures": "Further measures"})


def _uncertainty(out: Writer, source: ScenarioSource) -> None:
    out.heading("Uncertainty")
    analysis = source.plan.analysis
    smallest = analysis.smallest_group
    formula, caveats = cells.interval_method(analysis, analysis.sides)
    rates = {s.label: {NAMES[key]: s.rates[key] for key in s.meaningful} for s in source.systems}
    with out.annex(RECORDS) as letter:
        out.heading("Formula of the intervals")
        out.say(formula)
        out.show(interval_terms(rates, analysis.method))
    out.bullets(
        [
            f"Each rate has a {cells.interval_heading(analysis)}. Method: "
            f"{METHODS[analysis.method].name}. Annex {letter} gives the formula and its terms.",
            caveats,
            "DET curves and score distributions use first comparisons, since a later one depends "
            "on the threshold. Their intervals, and the EER's, come from resampling subjects with "
            "a fixed seed. The EER is where the DET curve, joined by straight lines, crosses "
            "FMR = FNMR.",
            "Two systems are compared on the subjects who used both, and groups by a permutation "
            "test over subjects. Holm's method corrects the p-values, within all comparisons of "
            "systems and within each factor of one system. Among many factors, a few will differ "
            "by chance, and a difference does not show its cause.",
            f"Results by a personal factor keep people anonymous. {cells.merging(smallest)} "
            + cells.masking(smallest),
        ]
    )
    out.shown("uncertainty")


def _interim(out: Writer, source: ScenarioSource) -> None:
    out.heading("Checks on the data")
    out.declared({"interim_analysis": "During the test"})
    out.say(
        "Muster looks for constant or reversed scores, drift, missing data, an uneven order and "
        "unusual void rates, in each interim analysis and again for this report."
    )
    saved = interim.saved(source.snapshot)
    out.table(
        "Saved interim analyses",
        ["Date", "Visits finished", "Findings"],
        (
            [cells.day(one.time), one.finished_visits, len(one.summary.get("flags", ()))]
            for one in saved
        ),
    )
    out.here("interim", "interim_recognitions")
    if source.flags:
        out.say("The checks gave these warnings:")
        out.bullets(map(str, source.flags))
    elif source.results.progress.started:
        out.say("The checks gave no warning.")


def _records(out: Writer, source: ScenarioSource) -> None:
    out.heading("Records and audit")
    out.say(
        "Rows are only ever added: a correction is a new row with its author and reason. Each has "
        "a digest, linked to the one before, and the audit digest stands for them all. "
        "'muster verify' checks the rows against it, and names any that was changed or removed."
    )
    snapshot, data, erased = source.snapshot, source.plan.data, source.results.progress.erased
    kept = "Kept in the vault, for subjects who agreed"
    if data.delete_samples_after:
        state = "They have since been" if has_ended(snapshot) else "They have not yet been"
        kept += f", until {data.delete_samples_after}. {state} deleted"
    out.facts(
        {
            "Subjects erased": f"{erased:,}, with every transaction in which they presented or "
            "were an impostor's target."
            if erased
            else "None.",
            "Samples": f"{kept}." if data.keep_samples else "Not kept.",
        }
    )
    out.here("audit", "samples_kept")


def _tracing(out: Writer, source: ScenarioSource) -> None:
    with out.annex(RECORDS) as letter:
        _identity(out, source.snapshot)
        _query(out, source)
    out.say(
        "Every rate can be traced to its transactions, attempts and samples on the station's "
        f"Results page. Annex {letter} has the audit digest, and a query that recomputes the rates."
    )


def _identity(out: Writer, snapshot: Snapshot) -> None:
    if snapshot.mode is not None:
        out.heading("Audit digest")
        out.facts(
            {
                "Study": snapshot.id,
                "Last entry": f"{snapshot.last_written:%Y-%m-%d %H:%M} UTC",
                "Audit digest": snapshot.heads_digest,
            }
        )
    if seed := snapshot.fact("seed"):
        out.facts({"Seed of the rehearsal": seed})


def _query(out: Writer, source: ScenarioSource) -> None:
    out.heading("Recomputing the rates")
    out.say(
        "Without Muster, this query gives each system's errors and trials, "
        "from an export with the same audit digest; in a search, read FNIR and FPIR for FNMR and "
        "FMR. Select from 'trials' to see the rows themselves. "
        "For one period of a split system, also choose its plan_version or "
        "configuration_period."
    )
    if source.supplier and any(system.related for system in source.systems):
        out.say(
            "A supplier's export does not say who is related. On it, the query also counts the "
            "impostor trials between relatives, which this report keeps apart."
        )
    out.add(CodeBlock(QUERY.read_text(encoding="utf-8").strip()))
