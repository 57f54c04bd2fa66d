"""muster report: the test report, as HTML and PDF."""

import sys
from pathlib import Path

import click

from muster_app.cli import terminal
from muster_app.operations import passphrase, report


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
def command(
    folder: Path,
    outs: tuple[Path, ...],
    supplier: tuple[str, ...],
    technology: bool,
    key_from_parent: bool,
) -> None:
    """Write the test report, with its conformance checklist.

    It works while a station runs. Only the reasons for amendments need the passphrase.
    """
    keys = passphrase.from_parent(sys.stdin.buffer.readline()) if key_from_parent else []
    for path in report.write(
        folder, terminal.tell, outs, supplier, technology=technology, keys=keys
    ):
        click.echo(path)
