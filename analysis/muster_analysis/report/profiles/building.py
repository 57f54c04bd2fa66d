"""Puts a report together, as its profile says."""

from importlib.metadata import version

from muster_analysis.export.issuing import without_secrets
from muster_analysis.report import checklist, conformance
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.document import Attachment, Document
from muster_analysis.report.findings import Anchor, Finding
from muster_analysis.report.front import NOT_ISSUED, Front
from muster_analysis.report.profiles.table import PROFILES
from muster_analysis.report.writer import Writer
from muster_analysis.suppliers import supplier_plan
from muster_analysis.suppliers.supplier import Supplier
from muster_station.plan.load import PLAN_FILE
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault.vault import Vault


def build(
    name: str,
    snapshot: Snapshot,
    supplier: Supplier | None = None,
    vault: Vault | None = None,
    front: Front | None = None,
) -> tuple[Document, Conformance]:
    """The same study gives the same report on any day. The vault gives amendments' reasons."""
    profile, front = PROFILES[name], front or Front()
    source = profile.source(snapshot, supplier, vault)
    out = Writer(source.plan, snapshot.folder, supplier)
    for section in profile.sections:
        section(out, source)
    out.note("structure", Finding("met"), Anchor("section-1", "1"))
    out.plan, rivals = source.to_assess()
    assessed = conformance.write(
        out, "A", checklist.rows(*profile.checklists), profile.tested(source), rivals
    )
    profile.summary(out, source, assessed)
    marks = {
        "Rehearsal": source.is_rehearsal,
        "Draft": assessed.is_draft,
        "Supplier's version": supplier,
    }
    # Until a study begins, a report's snapshot also holds the draft plan, which is in no chain.
    digest = f" · audit digest {snapshot.heads_digest[:16]}" if snapshot.mode else ""
    document = Document(
        profile.title,
        supplier.title if supplier else source.plan.title,
        source.subtitle,
        [mark for mark, applies in marks.items() if applies],
        NOT_ISSUED,
        f"Muster {version('muster-station')}{digest}",
        front.lab.paper,
        front.cover(source, profile.method, bool(supplier)),
        front.statements(bool(supplier)),
        out.sections,
        [_plan_file(snapshot, supplier)],
    )
    return document, assessed


def _plan_file(snapshot: Snapshot, supplier: Supplier | None) -> Attachment:
    current = snapshot.plans.current()
    text = supplier_plan.text(supplier, current.plan) if supplier else current.text
    about = f"Version {current.plan_version} of the test plan"
    return Attachment(PLAN_FILE, about, without_secrets(text))
