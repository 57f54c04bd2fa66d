"""Puts the scenario report together."""

from importlib.metadata import version

from muster_analysis.report import cells, checklist, conformance
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.document import Document
from muster_analysis.report.findings import Anchor, Finding
from muster_analysis.report.sections import (
    collection,
    curves,
    description,
    groups,
    methods,
    offline,
    performance,
    processes,
    summary,
)
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.study import Results
from muster_analysis.suppliers.supplier import Supplier
from muster_station.store.vault.vault import Vault

_RESULTS = (
    performance.claims,
    performance.differences,
    performance.enrolment,
    performance.acquisition,
    performance.effort,
    curves.scores,
    curves.searches,
    curves.times,
    curves.quality,
    performance.other_views,
    groups.write,
    offline.write,
)


def build(
    results: Results, supplier: Supplier | None = None, vault: Vault | None = None
) -> tuple[Document, Conformance]:
    """It depends on the study alone, not on the day, so the same study gives the same report.

    Of the vault it takes only the amendments' reasons.
    """
    source = ScenarioSource(results, supplier, vault)
    out = Writer(source.plan, source.snapshot.folder, supplier)
    for section in (description, processes, collection, methods):
        section.write(out, source)
    out.section("7", "Performance Results")
    details = performance.rates(out, source)
    for part in _RESULTS:
        part(out, source)
    out.note("structure", Finding("met"), Anchor("section-1", "1"))
    # A withdrawn system can be given no more declarations, so only the others are asked for.
    current = {n: s for n, s in source.planned.items() if n in results.plan.systems}
    out.plan = source.plan.model_copy(update={"systems": current or source.planned})
    rivals = len(results.frames.systems) - len(out.plan.systems)
    assessed = conformance.write(out, "A", checklist.rows(*checklist.SCENARIO), rivals)
    summary.write(out, source, assessed, details)
    return _document(source, out, assessed), assessed


def _document(source: ScenarioSource, out: Writer, assessed: Conformance) -> Document:
    snapshot, software = source.snapshot, f"Muster {version('muster-station')}"
    marks = {
        "Rehearsal": source.results.rehearsal,
        "Draft": assessed.is_draft,
        "Supplier's version": source.supplier,
    }
    about = [f"Plan version {max(source.frames.plans)}"]
    footer = software
    if snapshot.mode is not None:
        # A rehearsal's visits lie ahead of the real clock, which dates whatever is done after them.
        last = max([snapshot.last_written, *source.frames.visits["checked_in_at"].drop_nulls()])
        about.append(f"data up to {cells.day(last)}")
        footer += f" · audit digest {snapshot.heads_digest[:16]}"
    return Document(
        "Biometric scenario test report",
        source.supplier.title if source.supplier else source.plan.title,
        " · ".join(about),
        [mark for mark, applies in marks.items() if applies],
        footer,
        out.sections,
    )
