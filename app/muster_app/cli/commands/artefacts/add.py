from pathlib import Path
from typing import Any

import click

from muster_app.cli import artefact_options, opening, terminal
from muster_station.crew import artefacts


@click.command("add")
@terminal.study_argument
@click.argument("subject")
@click.argument("species")
@click.option("--instance", default="", metavar="NAME", help="Which finger or eye, of several.")
@artefact_options.described
def command(folder: Path, subject: str, species: str, instance: str, **typed: Any) -> None:
    """Register an artefact made from SUBJECT, and print the code to write on it."""
    details = artefact_options.details(**typed)
    with opening.opened(folder, unlock=details.photo is not None) as study:
        study.check_plan_unchanged()
        made = opening.protecting(
            study, lambda: artefacts.register(study, subject, species, details, instance)
        )
    click.echo(made.code)
    if details.photo:
        terminal.tell(f"The vault has the photograph. Erasure cannot reach {typed['photo']}.")
