import json
from pathlib import Path

import click

from muster_app.cli.terminal import json_option, print_columns, study_argument, tell
from muster_app.operations.attacks import read_register

_COLUMNS = ("code", "subject", "species", "level", "maker", "cost", "attacks", "status")


@click.command("list")
@study_argument
@json_option
def command(folder: Path, as_json: bool) -> None:
    """List the artefacts, with the attacks that are still to make. It needs no passphrase."""
    rows, sources = read_register(folder)
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    print_columns([{name: row.get(name) for name in _COLUMNS} for row in rows])
    tell(*(f"Sources of {line}" for line in sources))
    if not rows:
        tell("No artefact is registered.")
