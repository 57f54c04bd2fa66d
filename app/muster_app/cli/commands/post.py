from pathlib import Path

import click

from muster_app.cli.loading import windows
from muster_app.posts.address import Address


@click.command("post")
@click.argument("address")
@click.option("--name", default="", help="Tells apart several posts on this computer.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="Where this computer has the plan's plug-ins. By default, the current folder.",
)
def command(address: str, name: str, folder: Path) -> None:
    """Make this computer a post of the host at ADDRESS.

    It needs no study and no passphrase. The first time, it is paired by a code on both screens.
    """
    host = Address.parse(address)
    windows().launch_post(host, name, folder.absolute())
