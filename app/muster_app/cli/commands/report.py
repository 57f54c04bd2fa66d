"""muster report: the test report, as HTML, PDF or Word."""

import sys
from pathlib import Path

import click

from muster_analysis.report.revisions import IssueRequest
from muster_app.cli import signing_in, terminal
from muster_app.operations import access, passphrase
from muster_app.operations.writing import report, report_details


@click.command("report")
@terminal.study_argument
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="An .html, .pdf or .docx file. Repeatable. By default report.html and report.pdf, in DIR.",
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
@click.option(
    "--set",
    "particulars",
    multiple=True,
    callback=terminal.key_values,
    metavar="KEY=VALUE",
    help="First set client, client_reference, items, conclusions, statements, author or approver "
    "in DIR/report.toml. Repeatable.",
)
@click.option("--issue", is_flag=True, help="Number it, date it, and keep it in DIR/issued/.")
@click.option("--number", default="", help="With --issue: a number from the lab's own register.")
@click.option("--reason", default="", help="With --issue: why the last revision is replaced.")
@click.option("--open-items", default="", help="With --issue, for a draft: what is open, and why.")
@click.option("--list", "to_list", is_flag=True, help="Only list the reports issued, with digests.")
@click.option("--key-from-parent", is_flag=True, hidden=True)
def command(
    folder: Path,
    outs: tuple[Path, ...],
    supplier: tuple[str, ...],
    technology: bool,
    particulars: dict[str, str],
    issue: bool,
    number: str,
    reason: str,
    open_items: str,
    to_list: bool,
    key_from_parent: bool,
) -> None:
    """Write the test report, with its conformance checklist.

    It works while a station runs. Only the reasons for amendments need the passphrase.
    """
    if not issue and (number or reason or open_items):
        raise click.UsageError("--number, --reason and --open-items go with --issue.")
    if to_list:
        if issue or outs or particulars:
            raise click.UsageError("--list writes nothing. Give it alone.")
        _list(folder)
        return
    request = IssueRequest(number, reason, open_items) if issue else None
    keys = []
    if key_from_parent:
        keys = passphrase.from_parent(sys.stdin.buffer.readline())
        access.from_parent(folder, sys.stdin.buffer.readline())
    signing_in.allow(folder, "export")
    if particulars:
        report_details.set_particulars(folder, particulars)
    for path in report.write(
        folder, terminal.tell, outs, supplier, technology=technology, keys=keys, issue=request
    ):
        click.echo(path)


def _list(folder: Path) -> None:
    if not (issued := report_details.issued(folder)):
        terminal.tell("No report has been issued.")
    for one in issued:
        click.echo(one)
        for name, digest in one.files.items():
            click.echo(f"  {digest}  {name}")
