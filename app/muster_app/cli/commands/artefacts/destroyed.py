from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_station.crew import artefacts


@click.command("destroyed")
@terminal.study_argument
@click.argument("codes", metavar="CODE...", nargs=-1, required=True)
def command(folder: Path, codes: tuple[str, ...]) -> None:
    """Record that artefacts have been destroyed. The attacks made with them stand."""
    with opening.opened(folder, unlock=False) as study, study.atomic():
        noted = [artefacts.note_destroyed(study, code) for code in codes]
    click.echo(f"Recorded as destroyed: {', '.join(noted)}.")
