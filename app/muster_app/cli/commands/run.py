from pathlib import Path

import click

from muster_app.cli.loading import windows
from muster_app.cli.terminal import study_argument
from muster_app.posts.address import Address
from muster_station.errors import MusterError
from muster_station.plan.load import load_plan


@click.command("run")
@study_argument
@click.option(
    "--host",
    is_flag=False,
    flag_value="127.0.0.1",
    metavar="[ADDRESS]",
    help="Let the plan's posts join, on this address. Without one, from this computer only.",
)
def command(folder: Path, host: str | None) -> None:
    """Open the station on a study."""
    if host is not None:
        Address.parse(host)
        if not load_plan(folder).posts:
            raise MusterError("The plan has no posts. Add some, or leave out --host.")
    windows().launch(folder, host)
