"""`muster models`: the files that the reference face and voice matchers need."""

from pathlib import Path

import click
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from muster_app.cli.terminal import tell
from muster_drivers.matchers import models
from muster_drivers.matchers.models import Model
from muster_station.errors import MusterError


@click.group("models")
def command() -> None:
    """Install the reference matchers' models."""


@command.command()
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Copy the models from this folder, or from any below it, and use no network.",
)
def fetch(source: Path | None) -> None:
    """Download the face and voice models from their makers, and check their hashes.

    They are kept in the folder that MUSTER_MODELS names, or else in your data folder.
    """
    got = []
    for model in models.MODELS:
        got.append(_copy(model, source) if source else _download(model))
        if got[-1] or models.is_installed(model):
            click.echo(f"ready    {models.folder() / model.name}")
        else:
            click.echo(f"missing  {model.name}, for the {model.matcher} matcher: {model.url}")
    if source and not any(got):
        raise MusterError(f"{source} holds none of the models. Put them there, under their names.")
    if not source and not all(got):
        raise MusterError("Some models are still missing.")


def _copy(model: Model, source: Path) -> bool:
    for path in models.copies_in(source, model):
        try:
            models.install(model, path)
        except models.WrongModel as error:
            tell(str(error))
        else:
            return True
    return False


def _download(model: Model) -> bool:
    if models.is_installed(model):
        return True
    tell(f"Downloading {model.url}")
    columns = (*Progress.get_default_columns(), DownloadColumn())
    try:
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            models.download(model, _Bar(progress))
    except MusterError as error:
        tell(str(error))
        return False
    return True


class _Bar:
    """A rich progress bar with the methods that pooch calls."""

    def __init__(self, progress: Progress) -> None:
        self.total = 0
        self._progress = progress
        self._task = progress.add_task("", total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.stop_task(self._task)
