"""Writing a study's report. The window runs this through `muster report`, in a child process."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from muster_analysis.report import writing
from muster_analysis.report.profiles.building import build
from muster_analysis.suppliers.supplier import Supplier
from muster_app.operations import passphrase
from muster_station.plan.load import PLAN_FILE, read_plan_text
from muster_station.store.offline import runs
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
) -> Sequence[Path]:
    """With `systems`, it is their supplier's version. `keys` are tried on the vault."""
    with Snapshot(folder) as snapshot:
        _follow_plan_file(snapshot, tell)
        supplier = Supplier(snapshot, systems) if systems else None
        own = supplier.systems if supplier else ()
        place = folder if os.access(folder, os.W_OK) else Path()
        # A study with offline runs and no visit is a technology test alone.
        technology = technology or (snapshot.mode is None and bool(runs.files(folder)))
        kind = "technology-report" if technology else "report"
        outs = outs or [place / ("-".join((kind, *own)) + end) for end in (".html", ".pdf")]
        writing.check(outs)
        needs_vault = not (technology or supplier) and any(
            version.author for version in snapshot.plans.all()
        )
        with (
            passphrase.vault_if_at_hand(snapshot, *keys) if needs_vault else nullcontext() as vault
        ):
            profile = "technology" if technology else "scenario"
            document, conformance = build(profile, snapshot, supplier, vault)
        if needs_vault and vault is None:
            tell(
                "The amendments' reasons are in the vault, and were left out. To print them, "
                f"set {passphrase.VARIABLE}, or write the report in the station."
            )
        what = f"{kind} for the supplier of {', '.join(own)}" if own else kind
        issued = writing.save(snapshot, document, outs, what)
    for remark in issued.remarks:
        tell(remark)
    marked = f" It is marked: {', '.join(document.marks).casefold()}." if document.marks else ""
    more = " Its annex A lists what is open." if conformance.open else ""
    tell(f"The report's checklist: {conformance}.{marked}{more}")
    return issued.paths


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
