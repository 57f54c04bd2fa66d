from pathlib import Path
from typing import Any

import click

from muster_app.cli import artefact_options, opening, terminal
from muster_station.crew import artefacts


@click.command("edit")
@terminal.study_argument
@click.argument("code")
@artefact_options.described
def command(folder: Path, code: str, **typed: Any) -> None:
    """Correct an artefact's details. What is left out stays as it was."""
    details = artefact_options.details(**typed)
    if details == artefacts.Details():
        raise click.UsageError("Give what is to change: --maker, --materials, --cost or --photo.")
    with opening.opened(folder, unlock=details.photo is not None) as study:
        made = opening.protecting(study, lambda: artefacts.correct(study, code, details))
    click.echo(f"{made.code} is corrected.")
