import json
from pathlib import Path

import click

from muster_app.cli.terminal import json_option, print_columns, study_argument, tell
from muster_station.crew import members


@click.command("list")
@study_argument
@json_option
def command(folder: Path, as_json: bool) -> None:
    """List the pseudonyms with their demographic fields. It needs no passphrase."""
    rows, quotas, is_rehearsal = members.read_crew(folder)
    if is_rehearsal:
        tell("This study is a rehearsal.")
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    print_columns(rows)
    for quota in quotas:
        tell(f"{quota.field} {quota.group}: {quota.registered:,} of {quota.wanted:,}")
