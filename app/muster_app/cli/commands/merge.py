import re
from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations import passphrase, staffing
from muster_app.operations.upkeep import stations
from muster_station.errors import NeedsPassphrase


def _choices(
    context: click.Context, option: click.Parameter, given: list[str]
) -> dict[tuple[str, int], Path]:
    found = [re.fullmatch(r"(\w+):([0-9]{1,3})=(.+)", text) for text in given]
    if not all(found):
        raise click.BadParameter("write it as SUBJECT:VISIT=DIR, such as S0042W:2=station-1")
    return {(each[1].upper(), int(each[2])): Path(each[3]).expanduser() for each in found if each}


@click.command("merge")
@click.argument("out", type=terminal.FOLDER)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=terminal.FOLDER)
@click.option(
    "--keep",
    "choices",
    multiple=True,
    callback=_choices,
    metavar="SUBJECT:VISIT=DIR",
    help="Of a visit that is in more than one copy, this record counts. May be repeated.",
)
def command(out: Path, folders: tuple[Path, ...], choices: dict[tuple[str, int], Path]) -> None:
    """Combine copies of a study in OUT: a new folder, or one of the study's copies.

    The order does not matter, and merging twice changes nothing. An erasure in any copy holds.
    """
    is_new = stations.is_vacant(out)
    for folder in folders if is_new or not staffing.listed_at(out) else [out]:
        signing_in.allow(folder, "copies")
    if is_new:
        merger = stations.Merger(folders, choices, opening.ask_passphrase)
        try:
            merged = merger.merge_new(out)
        except NeedsPassphrase as refusal:
            merged = merger.merge_new(out, opening.first_passphrase(str(refusal)))
    else:
        others = [folder for folder in folders if folder.resolve() != out.resolve()]
        merger = stations.Merger(others, choices, opening.ask_passphrase)
        with opening.opened(out, unlock=passphrase.has_vault(out)) as study:
            merged = opening.protecting(study, lambda: merger.merge_into(study))
    click.echo(f"{out} has {merged.subjects:,} subjects and {merged.visits:,} visits.")
    click.echo(f"Audit digest: {merged.heads_digest}")
    terminal.tell(*merged.notes)
    if merged.is_rehearsal:
        click.echo("This study is a rehearsal.")
    if merged.devices_hold_erased:
        terminal.tell(f"Devices still hold erased subjects. Run: muster crew erase {out}")
