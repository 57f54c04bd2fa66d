import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster_app.cli import terminal

if TYPE_CHECKING:
    from muster_analysis.report.conformance import Conformance
    from muster_station.store.snapshot import Snapshot


@click.command("report")
@terminal.study_argument
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="An .html or .pdf file. Repeatable. By default report.html and report.pdf, in DIR.",
)
@click.option(
    "--supplier",
    multiple=True,
    metavar="SYSTEM",
    help="For this system's supplier: only its results, and aliases for the others. Repeatable.",
)
@click.option(
    "--technology", is_flag=True, help="The report of 'muster offline', in place of the scenario's."
)
@click.option("--key-from-parent", is_flag=True, hidden=True)
def command(folder: Path, outs: tuple[Path, ...], supplier: tuple[str, ...], **flags: bool) -> None:
    """Write the test report, with its conformance checklist.

    It works while a station runs. Only the reasons for amendments need the passphrase.
    """
    for path in write_report(folder, outs, supplier, **flags):
        click.echo(path)


def write_report(
    folder: Path,
    outs: Sequence[Path] = (),
    systems: Sequence[str] = (),
    *,
    technology: bool = False,
    key_from_parent: bool = False,
) -> Sequence[Path]:
    from muster_analysis.report import writing
    from muster_analysis.report.profiles.building import build
    from muster_analysis.suppliers.supplier import Supplier
    from muster_app.operations import passphrase
    from muster_station.store.offline import runs
    from muster_station.store.snapshot import Snapshot

    with Snapshot(folder) as snapshot:
        _follow_plan_file(snapshot)
        supplier = Supplier(snapshot, systems) if systems else None
        own = supplier.systems if supplier else ()
        place = folder if os.access(folder, os.W_OK) else Path()
        # A study with offline runs and no visit is a technology test alone.
        technology = technology or (snapshot.mode is None and bool(runs.files(folder)))
        kind = "technology-report" if technology else "report"
        outs = outs or [place / ("-".join((kind, *own)) + end) for end in (".html", ".pdf")]
        writing.check(outs)
        if technology:
            document, conformance = build("technology", snapshot, supplier)
        else:
            needs_vault = not supplier and any(
                version.author and not version.reason for version in snapshot.plans.all()
            )
            handed = passphrase.from_parent(sys.stdin.buffer.readline()) if key_from_parent else []
            with (
                passphrase.vault_if_at_hand(snapshot, *handed) if needs_vault else nullcontext()
            ) as vault:
                document, conformance = build("scenario", snapshot, supplier, vault)
            if needs_vault and vault is None:
                terminal.tell(
                    "The amendments' reasons are in the vault, and were left out. To print them, "
                    f"set {passphrase.VARIABLE}, or write the report in the station."
                )
        what = f"{kind} for the supplier of {', '.join(own)}" if own else kind
        issued = writing.save(snapshot, document, outs, what)
    for remark in (*issued.remarks, _standing(conformance, document.marks)):
        terminal.tell(remark)
    return issued.paths


def _follow_plan_file(snapshot: "Snapshot") -> None:
    """Until the study begins plan.toml is the plan. After that, only what was recorded is."""
    from muster_station.plan.load import PLAN_FILE, read_plan_text

    folder = snapshot.folder
    if not (folder / PLAN_FILE).exists():
        return
    if snapshot.mode is None:
        snapshot.plans.add(read_plan_text(folder), 1)
        return
    if snapshot.plan_file_differs:
        terminal.tell(
            f"{folder / PLAN_FILE} has changes that are not in this report. Record them with "
            "'muster amend DIR --author NAME --reason TEXT', and write the report again."
        )


def _standing(conformance: "Conformance", marks: Sequence[str]) -> str:
    marked = f" It is marked: {', '.join(marks).casefold()}." if marks else ""
    more = " Its annex A lists what is open." if conformance.open else ""
    return f"The report's checklist: {conformance}.{marked}{more}"
