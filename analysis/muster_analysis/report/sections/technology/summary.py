"""Section 1 of the technology report."""

from muster_analysis.offline import paired
from muster_analysis.presentation import det_chart
from muster_analysis.presentation.tables import overview
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.report.sections.technology import performance, tables
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import percent
from muster_analysis.suppliers.supplier import NOTICE


def write(out: Writer, source: TechnologySource, assessed: Conformance) -> None:
    out.section("1", "Executive Summary")
    if source.is_rehearsal:
        out.say("This is a rehearsal. Its figures say nothing of any product.", "warning")
    if out.supplier:
        out.say(NOTICE)
    out.say(
        "This is a technology test: each matcher compared every stored probe with every "
        "reference, with nobody present. It measures the algorithms on these samples."
    )
    pairs = source.results.pairs
    if pairs:
        out.heading("Findings")
        found = [_lead(pair) for pair in pairs if pair.difference.significant]
        out.bullets(
            found or ["The test does not show that any one matcher is better than another."]
        )
    tables.headline(out, source.results)
    out.say(
        "FTE is the share of people who could not enrol, and FTA the share of probes that could "
        "not be used. FNMR is how often the right person did not match, and FMR how often someone "
        "else did. At the EER those two are equal. Rank 1 is how often a search put the right "
        "person first."
    )
    out.heading("What the test could not show")
    limits = [
        "The rates hold for samples like these. Live use also depends on the capture device, the "
        "place and the people.",
        "Each matcher ran at its own threshold, so read FNMR and FMR together. Where no "
        "difference is reported, the matchers may still differ.",
    ]
    unpaired = "The matchers had no samples in common, so no difference between them was tested."
    out.bullets(limits if pairs else [limits[0], *([unpaired] if len(source.runs) > 1 else [])])
    performance.det(out, source.runs, det_chart.SMALL_IN)
    draft = " Required items are open, so this is a draft." if assessed.is_draft else ""
    out.say(f"Checklist for ISO/IEC 19795-2 (annex A): {assessed.in_brief}.{draft}", "muted")


def _lead(pair: paired.Paired) -> str:
    found = pair.difference
    rates = [(pair.first, found.first.value), (pair.second, found.second.value)]
    (best, low), (worst, high) = sorted(rates, key=lambda side: side[1] or 0)
    return (
        f"{best} did better than {worst}. {paired.NAMES[pair.measure]}: {percent(low)} against "
        f"{percent(high)} (lower by {overview.gap(found)})."
    )
