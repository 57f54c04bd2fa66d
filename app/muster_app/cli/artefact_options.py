"""The options that describe an artefact."""

from collections.abc import Callable
from pathlib import Path

import click

from muster_app.cli.terminal import FILE
from muster_app.operations.attacks import load_photo
from muster_station.crew.artefacts import Details
from muster_station.typed import typed_number

_OPTIONS = (
    click.option("--maker", metavar="TEXT", help="Who made it."),
    click.option("--materials", metavar="TEXT", help="What it is made of."),
    click.option("--cost", metavar="AMOUNT", help="A number, in the lab's currency."),
    click.option("--photo", type=FILE, help="A photograph of it. A copy goes into the vault."),
)


def described(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def details(
    maker: str | None, materials: str | None, cost: str | None, photo: Path | None
) -> Details:
    return Details(maker, materials, typed_number(cost or ""), load_photo(photo) if photo else None)
