from datetime import datetime
from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations.writing import attendance

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command("attendance")
@terminal.study_argument
@click.argument("out", type=terminal.FILE)
@click.option("--from", "first", type=_DAY, metavar="DAY", help="The first day, as 2030-01-31.")
@click.option("--to", "last", type=_DAY, metavar="DAY", help="The last day.")
def command(folder: Path, out: Path, first: datetime | None, last: datetime | None) -> None:
    """Write who attended what, with names, to the CSV file OUT, for paying them.

    OUT is a new file outside the study. It is logged, and a station may be running.
    """
    signing_in.allow(folder, "export")
    days = (day.date() if day else None for day in (first, last))
    request = attendance.AttendanceRequest(out, *days)
    terminal.tell(*attendance.of_folder(folder, request, opening.ask_passphrase))
