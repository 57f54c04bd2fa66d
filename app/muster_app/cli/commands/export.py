from pathlib import Path
from typing import Any

import click

from muster_analysis.export.request import ExportRequest, format_of
from muster_app.cli import opening, signing_in, terminal
from muster_app.operations.writing.export import export_folder


@click.command("export")
@terminal.study_argument
@click.argument("out", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["sqlite", "csv", "xlsx", "parquet", "scores"], case_sensitive=False),
    help="By default as OUT's ending says, or else sqlite. csv, parquet and scores make a folder.",
)
@click.option(
    "--visit", "visits", type=int, multiple=True, metavar="N", help="Only this visit. Repeatable."
)
@click.option(
    "--supplier",
    multiple=True,
    metavar="SYSTEM",
    help="For this system's supplier: only its rows, and aliases for the others. Repeatable.",
)
@click.option("--samples", is_flag=True, help="Add the kept samples, unencrypted.")
@click.option("--names", is_flag=True, help="Add names and contact details.")
@click.option("--notes", is_flag=True, help="Add the operators' free-text notes.")
def command(folder: Path, out: Path, format: Any, **choices: Any) -> None:
    """Write the study's data for other tools, with a data dictionary.

    It is pseudonymous unless you ask for more, never overwrites, and is logged in the study.
    """
    signing_in.allow(folder, "export")
    request = ExportRequest(out, format or format_of(out), **choices)
    for path in export_folder(folder, request, opening.ask_passphrase, terminal.tell):
        click.echo(path)
