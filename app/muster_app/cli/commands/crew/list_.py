import json
from pathlib import Path

import click

from muster_app.cli.terminal import json_option, study_argument, tell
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
    if rows:
        cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
        lines = [list(rows[0]), *cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
    for quota in quotas:
        tell(f"{quota.field} {quota.group}: {quota.registered:,} of {quota.wanted:,}")
