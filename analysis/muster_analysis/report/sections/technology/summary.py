"""Section 1 of the technology report."""

from muster_analysis.offline import paired
from muster_analysis.presentation import offline_text
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.report.sections.technology import tables
from muster_analysis.report.writer import Writer
from muster_analysis.suppliers.supplier import NOTICE


def write(out: Writer, source: TechnologySource, assessed: Conformance) -> None:
    out.section("1", "Executive Summary")
    if source.is_rehearsal:
        out.say("This is a rehearsal. Its figures say nothing of any product.", "warning")
    if out.supplier:
        out.say(NOTICE)
    out.say(
        "This is a technology test: each matcher compared every stored probe with every "
        "reference, with nobody present. It measures the algorithms on these samples. Live use "
        "also depends on the capture device, the place and the people."
    )
    tables.headline(out, source.results)
    out.say(
        "FTE is the share of people who could not enrol, and FTA the share of probes that could "
        "not be used. FNMR is how often the right person did not match, and FMR how often someone "
        "else did. At the EER those two are equal. Rank 1 is how often a search put the right "
        "person first."
    )
    out.bullets(
        f"{pair.first} less {pair.second}. {paired.NAMES[pair.measure]}: "
        f"{offline_text.difference_text(pair)}."
        for pair in source.results.pairs
        if pair.difference.significant
    )
    draft = " Required rows are open, so this is a draft." if assessed.is_draft else ""
    out.say(f"The checklist in Annex A has {assessed}.{draft}", "bad" if draft else "")
