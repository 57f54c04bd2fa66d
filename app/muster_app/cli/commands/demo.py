import os
import sys
from pathlib import Path

import click

from muster_app.cli import terminal
from muster_app.cli.loading import windows
from muster_app.cli.rehearse import rehearse
from muster_app.cli.results_table import print_results
from muster_app.operations.rehearsing import demo
from muster_app.operations.writing import report


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--headless",
    is_flag=True,
    help="Run the crew unattended, print the results and write the report.",
)
@terminal.subjects_option(f"{demo.CREW} by default.")
@terminal.seed_option
def command(folder: Path | None, headless: bool, subjects: int | None, seed: int | None) -> None:
    """Try Muster on a rehearsal that needs no device.

    With no display it runs as with --headless.
    """
    if headless or not _has_display():
        _run_unattended(demo.prepare(folder, subjects or demo.CREW, seed), subjects, seed)
    else:
        terminal.tell("Preparing the demo…")
        windows().launch(demo.prepare(folder, subjects or demo.CREW, seed))


def _has_display() -> bool:
    shown = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(shown) or sys.platform != "linux"


def _run_unattended(folder: Path, subjects: int | None, seed: int | None) -> None:
    rehearse(folder, subjects, seed, {}, approve=False)
    print_results(folder)
    click.echo(f"Study: {folder.absolute()}")
    for path in report.write(folder.absolute(), terminal.tell):
        click.echo(f"Report: {path}")
