"""An annex for offline comparisons, which are a technology test and stand apart."""

from muster_analysis.offline.results import OfflineResults, offline_results
from muster_analysis.report.sections.optional import review
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.sections.technology import corpus, method, performance, tables
from muster_analysis.report.writer import Writer
from muster_station.errors import MusterError

_TITLE = "Offline Results"


def write(out: Writer, source: ScenarioSource) -> None:
    try:
        results = offline_results(source.snapshot, source.supplier)
    except MusterError:
        out.heading("Offline comparisons")
        out.say("They are left out, since a file of theirs fails 'muster verify'.", "bad")
        return
    if not results.runs:
        return
    out.heading("Offline comparisons")
    with out.annex(_TITLE) as letter:
        # A writer of its own keeps them from counting as evidence for the scenario test.
        own = Writer(out.plan, out.folder, source.supplier)
        own.section(letter, _TITLE)
        _annex(own, source, results)
        for block in own.sections[0].blocks:
            out.add(block)
    out.say(f"Annex {letter} has them. None of their scores is in the results above.")


def _annex(own: Writer, source: ScenarioSource, results: OfflineResults) -> None:
    own.say(
        "These figures come from a technology test (clause 6): the matchers alone, on stored "
        "samples. They are pooled with no live result, and no claim or row of this report's "
        "checklist rests on them. 'muster report --technology' writes their full report."
    )
    tables.headline(own, results)
    own.heading("Samples and procedure")
    corpus.sizes(own, results.runs)
    corpus.validation(own, results.runs)
    method.procedure(own)
    method.definitions(own)
    performance.measures(own, results)
    review.offline_rates(own, source.snapshot, results)
    own.heading("Records")
    method.seals(own, results.runs)
