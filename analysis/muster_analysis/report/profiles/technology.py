"""The report of a technology test, in the eight sections of 6.4.5."""

from importlib.metadata import version

from muster_analysis.export.issuing import without_secrets
from muster_analysis.offline import paired, text
from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.results import OfflineResults, offline_results
from muster_analysis.report import cells, checklist, conformance
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.document import CodeBlock, Document
from muster_analysis.report.findings import Anchor, Finding
from muster_analysis.report.sections.technology import corpus, method, performance, tables
from muster_analysis.report.writer import Writer
from muster_analysis.suppliers import supplier_plan
from muster_analysis.suppliers.supplier import NOTICE, Supplier
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.store.records.records import Records

CHECKLIST = ("technology", "parties")


def build(study: Records, supplier: Supplier | None = None) -> tuple[Document, Conformance]:
    results = offline_results(study, supplier)
    if not results.runs:
        raise MusterError(f"{study.folder} has no offline results. Run 'muster offline' first.")
    systems = {name: _as_run(study.plan, found) for name, found in results.runs.items()}
    out = Writer(study.plan.model_copy(update={"systems": systems}), study.folder, supplier)
    _body(out, study, results)
    out.section("8", "Full Test Plan")
    out.say("The plan as it stands. Section 3 gives the rules that each run was made under.")
    plan = supplier_plan.text(supplier, study.plan) if supplier else study.plans.current().text
    out.add(CodeBlock(without_secrets(plan)))
    out.quoted("plan")
    for name in ("methodology", "structure"):  # The summary needs the checklist, so comes last.
        out.note(name, Finding("met"), Anchor("section-1", "1"))
    assessed = conformance.write(out, "A", checklist.rows(*CHECKLIST), results.rivals)
    rehearsal = study.mode == "rehearsal" or any(m.is_rehearsal for m in results.runs.values())
    _summary(out, results, assessed, rehearsal)
    marks = {"Rehearsal": rehearsal, "Draft": assessed.is_draft, "Supplier's version": supplier}
    # Until a study begins, a report's snapshot also holds the draft plan, which is in no chain.
    digest = f" · audit digest {study.heads_digest[:16]}" if study.mode else ""
    document = Document(
        "Biometric technology test report",
        supplier.title if supplier else study.plan.title,
        f"Offline evaluation of {cells.listed(results.runs)}",
        [mark for mark, applies in marks.items() if applies],
        f"Muster {version('muster-station')}{digest}",
        out.sections,
    )
    return document, assessed


def _body(out: Writer, study: Records, results: OfflineResults) -> None:
    out.section("2", "Characteristics of Corpus Data")
    corpus.write(out, results.runs)
    out.section("3", "Specific Test Processes")
    method.processes(out, results.runs, results.rivals)
    out.section("4", "Data Collection")
    method.collection(out, results.runs)
    out.section("5", "Data Analysis")
    out.heading("Definitions")
    method.definitions(out)
    out.heading("Uncertainty")
    method.uncertainty(out)
    out.section("6", "Record Keeping")
    method.records(out, study, results.runs)
    out.section("7", "Performance Results")
    performance.write(out, results)


def _summary(out: Writer, results: OfflineResults, assessed: Conformance, rehearsal: bool) -> None:
    out.section("1", "Executive Summary")
    if rehearsal:
        out.say("This is a rehearsal. Its figures say nothing of any product.", "warning")
    if out.supplier:
        out.say(NOTICE)
    out.say(
        "This is a technology test: each matcher compared every stored probe with every "
        "reference, with nobody present. It measures the algorithms on these samples. Live use "
        "also depends on the capture device, the place and the people."
    )
    tables.headline(out, results)
    out.say(
        "FTE is the share of people who could not enrol, and FTA the share of probes that could "
        "not be used. FNMR is how often the right person did not match, and FMR how often someone "
        "else did. At the EER those two are equal. Rank 1 is how often a search put the right "
        "person first."
    )
    out.bullets(
        f"{pair.first} less {pair.second}. {paired.NAMES[pair.measure]}: "
        f"{text.difference_text(pair)}."
        for pair in results.pairs
        if pair.difference.significant
    )
    draft = " Required rows are open, so this is a draft." * assessed.is_draft
    out.say(f"The checklist in Annex A has {assessed}.{draft}", "bad" if draft else "")


def _as_run(plan: Plan, found: RunMeasures) -> SystemPlan:
    """The system as it was run. While its matcher is the plan's, so are its declarations."""
    ran = found.setup.system_plan
    now = plan.systems.get(found.setup.system)
    if now is not None and now.matcher == ran.matcher:
        return ran.model_copy(update={"declarations": now.declarations})
    return ran
