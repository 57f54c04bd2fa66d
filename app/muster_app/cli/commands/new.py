from pathlib import Path

import click

from muster_app.cli.terminal import study_argument, tell
from muster_station.plan.templates import template_names, template_text
from muster_station.store import study


@click.command("new")
@study_argument
@click.option(
    "--template",
    default="fingerprint",
    show_default=True,
    metavar="NAME",
    help=f"One of: {', '.join(template_names())}.",
)
def command(folder: Path, template: str) -> None:
    """Make a study from a template."""
    study.create(folder, template_text(template))
    tell(f"Made {folder}. Edit {folder / 'plan.toml'}, then run: muster check {folder}")
