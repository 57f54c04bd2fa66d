"""muster lab: the details that all of a lab's reports carry."""

import click

from muster_app.cli import terminal
from muster_app.operations.writing import report_details
from muster_station.user_settings import settings_folder


@click.command("lab")
@click.argument("values", nargs=-1, metavar="[KEY=VALUE]...", callback=terminal.key_values)
def command(values: dict[str, str]) -> None:
    """Show or set the lab's details, for the reports of all its studies.

    The keys are name, address, accreditation, logo, word_template, paper, number_prefix and
    statements.
    """
    lab = report_details.set_lab(values) if values else report_details.lab()
    for key, value in lab.model_dump().items():
        click.echo(f"{key:<15}" + value.replace("\n", "\n" + " " * 15))
    terminal.tell(f"These are kept in {settings_folder() / lab.FILE}.")
