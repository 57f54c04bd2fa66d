"""Writing a study's report. The window runs this through `muster report`, in a child process."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from muster_analysis.report import lab_files, revisions, writing
from muster_analysis.report.details import Particulars
from muster_analysis.report.front import Front
from muster_analysis.report.profiles.building import build
from muster_analysis.suppliers.supplier import Supplier
from muster_app.operations import access, passphrase
from muster_app.operations.writing import report_details
from muster_station.errors import MusterError
from muster_station.plan.load import PLAN_FILE, read_plan_text
from muster_station.store.offline import runs
from muster_station.store.records import reports
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault.keys import Key


def write(
    folder: Path,
    tell: Callable[[str], None],
    outs: Sequence[Path] = (),
    systems: Sequence[str] = (),
    *,
    technology: bool = False,
    keys: Sequence[Key] = (),
    issue: revisions.IssueRequest | None = None,
) -> Sequence[Path]:
    """With `systems`, it is their supplier's version. `keys` are tried on the vault.

    With `issue`, the study keeps it in every format, and `outs` are copies.
    """
    with Snapshot(folder) as snapshot:
        access.require(snapshot, "export")
        operator = access.operator(snapshot)
        lab = report_details.lab()
        front = Front(lab, Particulars.read(folder), lab_files.logo(lab))
        _follow_plan_file(snapshot, tell)
        supplier = Supplier(snapshot, systems) if systems else None
        own = supplier.systems if supplier else ()
        place = folder if os.access(folder, os.W_OK) else Path()
        # A study with offline runs and no visit is a technology test alone.
        technology = technology or (snapshot.mode is None and bool(runs.files(folder)))
        kind = "technology-report" if technology else "report"
        if issue:
            revisions.check_issuable(snapshot, technology)
        elif not outs:
            outs = [place / ("-".join((kind, *own)) + end) for end in (".html", ".pdf")]
        writing.check(outs)
        needs_vault = not (technology or supplier) and any(
            version.author for version in snapshot.plans.all()
        )
        with (
            passphrase.vault_if_at_hand(snapshot, *keys) if needs_vault else nullcontext() as vault
        ):
            profile = "technology" if technology else "scenario"
            document, conformance = build(profile, snapshot, supplier, vault, front)
        if locked := needs_vault and vault is None:
            tell(
                "The amendments' reasons are in the vault, and were left out. To print them, "
                f"set {passphrase.VARIABLE}, or write the report in the station."
            )
        what = f"{kind} for the supplier of {', '.join(own)}" if own else kind
        kept = []
        if issue:
            draft = revisions.Draft(snapshot, document, conformance, front, technology, own, locked)
            document, entry = draft.issued(issue)
            rendered = writing.render(document, writing.FORMATS, lab)
            files = {revisions.file_stem(entry) + end: data for end, data in rendered.items()}
            kept = [folder / name for name in reports.keep(snapshot, entry, files, operator).files]
            tell(f"Issued report {entry}.")
            what += f" {entry}"
        else:
            rendered = writing.render(document, map(writing.format_of, outs), lab)
        try:
            issued = writing.save(snapshot, rendered, outs, what, operator)
        except MusterError as error:
            done = (
                f" The report is issued all the same: copy it from {kept[0].parent}."
                if kept
                else ""
            )
            raise MusterError(f"{error}{done}") from error
    for remark in issued.remarks:
        tell(remark)
    marked = f" It is marked: {', '.join(document.marks).casefold()}." if document.marks else ""
    more = " Its annex A lists what is open." if conformance.open else ""
    tell(f"The report's checklist: {conformance}.{marked}{more}")
    return (*kept, *issued.paths)


def _follow_plan_file(snapshot: Snapshot, tell: Callable[[str], None]) -> None:
    """Until the study begins, the report follows plan.toml. After that, the recorded plan."""
    file = snapshot.folder / PLAN_FILE
    if file.exists() and snapshot.mode is None:
        snapshot.plans.add(read_plan_text(snapshot.folder), 1)
    elif file.exists() and snapshot.plan_file_differs:
        tell(
            f"{file} has changes that are not in this report. Record them with "
            "'muster amend DIR --author NAME --reason TEXT', and write the report again."
        )
