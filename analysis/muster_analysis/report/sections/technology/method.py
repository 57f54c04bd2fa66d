"""What the report says of how the runs were made, recorded and analysed."""

from collections.abc import Sequence

import numpy as np

from muster_analysis.export.issuing import without_secrets
from muster_analysis.offline.measures import BOOTSTRAP_UP_TO, RunMeasures, Runs
from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell
from muster_analysis.presentation.offline_text import RATE_NAMES
from muster_analysis.presentation.tables.rates import interval_terms
from muster_analysis.report.document import CodeBlock
from muster_analysis.report.findings import Anchor, Finding
from muster_analysis.report.sections import plan
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.report.writer import RECORDS, Writer
from muster_analysis.stats.wording import counted, exact
from muster_station.offline.metadata import FEWEST_ALIKE
from muster_station.offline.rules import TIMED_PROBES
from muster_station.store.offline import runs as run_files
from muster_station.store.records import station
from muster_station.store.records.records import Records

_MODES = {"verification": "Verification", "closed_set": "Closed set", "open_set": "Open set"}
_OF_SYSTEM = {
    "supplier": "Supplier",
    "algorithm": "Algorithm",
    "device": "Capture device",
    "computer": "Computer",
    "architecture": "Architecture",
    "outputs": "Outputs",
    "procurement": "Procurement",
    "supplier_help": "Supplier's involvement",
    "lab_changes": "Changes by the lab",
}
_OF_TEST = {
    "tester": "Tester",
    "independence": "Ties to suppliers",
    "application": "Application",
    "comparison_type": "Type of comparison",
    "effort_limits": "Limits",
    "further_measures": "Further measures",
    "selection": "Choice of systems",
    "computers": "Computers",
    "supplier_information": "What suppliers are told",
    "publication": "Who gets the results",
    "agreements": "Agreements",
}
_OF_CONTEST = {"fairness": "Fairness", "supplier_questions": "Suppliers' questions"}
_EXAMPLES = 5


def write(out: Writer, source: TechnologySource) -> None:
    study, runs = source.snapshot, source.runs
    out.note("methodology", Finding("met"), Anchor("section-1", "1"))
    out.section("3", "Specific Test Processes")
    _processes(out, runs, source.results.rivals)
    out.section("4", "Data Collection")
    _collection(out, runs)
    out.section("5", "Data Analysis")
    out.heading("Definitions")
    definitions(out)
    out.heading("Uncertainty")
    _uncertainty(out, runs)
    out.section("6", "Record Keeping")
    _records(out, study, runs)
    plan.write(out, study)


def _processes(out: Writer, runs: Runs, rivals: int) -> None:
    out.heading("Goal and parties")
    out.declared(_OF_TEST | (_OF_CONTEST if len(runs) + rivals > 1 else {}))
    for name, found in runs.items():
        out.heading(name)
        _system(out, name, found)
    out.heading("Procedure")
    procedure(out)


def procedure(out: Writer) -> None:
    out.bullets(
        [
            "Features are extracted once from every sample, in a seeded, shuffled order. The "
            "matcher runs in a process of its own. It gets pixels or audio, and an image's "
            "resolution where known: no name, label, date or file metadata. Any other metadata "
            "that it gets are listed with its system.",
            "Each person's samples are offered for enrolment in the order of capture, or of their "
            "file names, under the plan's limits on presentations, attempts and transactions. "
            "Whoever has no reference when the limits or the samples run out has failed to enrol.",
            "Every sample that is in no reference, and was not refused at enrolment, is a probe. "
            "That includes those of people who were not enrolled. A probe is one sample.",
            "Every probe meets every reference, relatives' too, with both in a seeded, shuffled "
            "order. No reference adapts, so that order has no bearing on a score.",
            "A call that crashes or hangs is made again in a new process. Only the sample or the "
            "comparison that fails twice is lost, and it counts against the matcher.",
        ]
    )
    for name in ("black_box", "metadata", "enrolment_rule", "order"):
        out.shown(name)
    adapting = cells.listed(name for name, s in out.plan.systems.items() if s.adapts == "yes")
    out.shown(
        "order_suits", not adapting, f"References adapt in use on {adapting}, but not offline."
    )
    out.shown("bundles", False, "Each sample is one signal.", "not applicable")


def _system(out: Writer, name: str, found: RunMeasures) -> None:
    setup, matcher = found.setup, out.plan.systems[name].matcher
    scale = "distance" if setup.distance else "similarity"
    decides = (
        f"rank {setup.rank}" if setup.threshold is None else f"threshold {exact(setup.threshold)}"
    )
    quality = (
        "" if setup.least_quality is None else f", each of quality {setup.least_quality:g} or more"
    )
    settings = ", ".join(f"{k} = {v!r}" for k, v in (matcher.settings if matcher else {}).items())
    out.facts(
        {
            "Tested for": f"{_MODES[setup.mode]}, {setup.modality}, by {scale}, at {decides}",
            "Matcher, as it reports": f"{station.describe(setup.matcher)} (driver: {setup.driver})",
            "Settings": without_secrets(settings) or "The defaults",
            "Enrolment": f"{counted(setup.least_samples, 'usable sample')} of at most "
            f"{setup.most_samples} offered{quality}",
            "Metadata given": _metadata(setup.system_plan.metadata),
            "Seed": str(setup.seed),
        }
    )
    out.declared(_OF_SYSTEM, name)
    out.here("systems")


def _metadata(fields: Sequence[str]) -> str:
    if not fields:
        return "None"
    return (
        f"{cells.listed(fields)}: each as text, which names the person's choice or band. It is "
        f"held back where it would tell apart fewer than {FEWEST_ALIKE} people."
    )


def _collection(out: Writer, runs: Runs) -> None:
    out.heading("Scores")
    out.say(
        "The matcher hands each score, quality and failure straight to Muster. Nothing is keyed "
        "in. A score outside the plan's range counts as a failed comparison."
    )
    out.shown("outputs")
    for name, found in runs.items():
        _score_origin(out, name, found)
    out.heading("Timing")
    out.say(
        "Each call is timed by a monotonic clock, in the matcher's own process where it allows. "
        "A matcher may leave a probe's quality unrated, where no rule reads it. "
        "A reference's time includes the extraction from its samples. "
        f"The first {TIMED_PROBES} probes meet their mate and three other references "
        "one at a time, which gives the times of single comparisons. The workers run side by side."
    )
    out.shown("timing_method")
    out.table(
        "Where the comparisons ran",
        ["System", "Begun (UTC)", "Computer", "Workers"],
        (
            [
                name,
                sitting.at[:16].replace("T", " "),
                "A Dask cluster" if sitting.cluster else cells.computer(sitting.host),
                sitting.workers,
            ]
            for name, found in runs.items()
            for sitting in found.run.sittings
        ),
        "llw",
    )
    out.here("hosts")


def _score_origin(out: Writer, name: str, found: RunMeasures) -> None:
    out.shown("score_origin")
    if not found.setup.batch:
        out.say(f"{name} keeps no gallery, so its scores are those of one-to-one comparisons.")
        return
    singles = [each for search in found.run.searches for each in search.singles if not each.failed]
    same = sum(single.agrees for single in singles)
    out.say(
        f"{name}'s scores come from searches of its gallery. Of {len(singles):,} pairs that were "
        f"also compared one to one, {same:,} gave the same score."
    )
    if same < len(singles):
        out.say("Its results are thus those of a device with this whole gallery enrolled (A.2).")


def definitions(out: Writer) -> None:
    out.facts(
        {
            "A match": "A score that equals the threshold, or is better.",
            "FTE": "People who failed to enrol, over those who had enough samples to try.",
            "FTA": "Probes that gave no features, over all probes.",
            "FNMR, FMR": "Errors over the mated, or non-mated, comparisons that gave a score.",
            "FRR, FAR": "The same over every probe and reference. Without a score, it is rejected.",
            "GFRR, GFAR": "As FRR and FAR, counted as if whoever failed to enrol had a reference "
            "that rejects everything. Their samples beyond a reference's number, and at least one, "
            "are their genuine transactions.",
            "Searches": "One for each probe with any score. A tie counts against the mate.",
            "FNIR": "Mated searches whose mate is beyond the rank, or short of the threshold.",
            "FPIR": "Searches without a mate in which any reference matches.",
            "EER": "Where the DET curve, joined by straight lines, crosses FMR = FNMR.",
        }
    )
    out.shown("definitions")


def _uncertainty(out: Writer, runs: Runs) -> None:
    formula, caveats = cells.interval_method(out.plan.analysis, sides=2)
    rates = {
        name: {title: found.rates[key] for key, title in RATE_NAMES.items() if key in found.rates}
        for name, found in runs.items()
    }
    with out.annex(RECORDS) as letter:
        out.heading("Formula of the intervals")
        out.say(formula)
        out.show(interval_terms(rates, out.plan.analysis.method))
    out.say(f"Each rate has an interval, whose method and terms are in annex {letter}. {caveats}")
    out.say(
        "Intervals of the EER and of the DET curve come from 1,000 resamples "
        f"of the people, and are left out above {BOOTSTRAP_UP_TO:,} comparisons."
    )
    out.shown("uncertainty")
    out.shown("models", False, "Every figure is measured, and none predicted.", "not applicable")


def _records(out: Writer, study: Records, runs: Runs) -> None:
    out.heading("Files and seals")
    out.say(
        "Each run is one SQLite file in the study's offline folder. Its seal is the SHA-256 of all "
        "that it holds, and enters the study's audit chain when the run ends. 'muster verify' "
        "checks both, and they were checked for this report."
    )
    with out.annex(RECORDS):
        out.heading("Seals")
        seals(out, runs)
    recorded = len({event.detail for event in study.events.of_kind(run_files.EVENT)})
    out.say(f"This study has recorded {counted(recorded, 'offline run')} in all.")
    out.shown("records")
    out.shown("history")
    with out.annex(RECORDS):
        out.heading("Example records")
        for name, found in runs.items():
            out.say(f"The first probes of {name}, each against the first references:")
            out.add(CodeBlock(_examples(found)))
        out.shown("example_logs")


def seals(out: Writer, runs: Runs) -> None:
    out.table(
        "The runs behind these figures",
        ["System", "File and seal", "Scores"],
        (
            [
                name,
                Cell(run_files.file_of(out.folder, found.run.id).name, found.run.seal),
                f"{len(found.run.scores) / 1000:,.0f} kB",
            ]
            for name, found in runs.items()
        ),
        "lw",
    )


def _examples(found: RunMeasures) -> str:
    lines = []
    for number, probe in enumerate(found.run.layout.probes[:_EXAMPLES]):
        scores = found.matrix.scores[number, :_EXAMPLES]
        shown = "".join("      none" if np.isnan(score) else f"{score:10.4g}" for score in scores)
        lines.append(f"probe {number}  {probe.reason or 'acquired':10}{shown}")
    return "\n".join(lines) or "There are no probes."
