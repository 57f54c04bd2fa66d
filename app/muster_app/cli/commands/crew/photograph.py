from pathlib import Path

import click

from muster_app.cli.opening import opened
from muster_app.cli.terminal import FILE, study_argument, tell
from muster_app.operations.attacks import load_photo
from muster_station.crew import photographs
from muster_station.desk.reception import identify


@click.command("photograph")
@study_argument
@click.argument("subject")
@click.argument("file", type=FILE, required=False)
@click.option("--remove", is_flag=True, help="Delete the subject's photograph.")
def command(folder: Path, subject: str, file: Path | None, remove: bool) -> None:
    """Keep FILE in the vault, as the photograph that check-in shows."""
    if remove == (file is not None):
        raise click.UsageError("Give either a FILE or --remove.")
    photo = load_photo(file) if file else None
    with opened(folder, unlock=True) as study:
        subject = identify(study, subject)
        if photo is None:
            photographs.remove(study, subject)
            tell(f"{subject} has no photograph now.")
        else:
            photographs.put(study, subject, photo)
            tell(f"The photograph of {subject} is in the vault. Delete {file}, which is not.")
