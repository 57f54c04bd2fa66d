import re
from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_station.desk.recovery import recover
from muster_station.errors import NeedsPassphrase
from muster_station.stations import merge
from muster_station.store.folder import layout
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import keys, vault
from muster_station.store.vault.vault import Vault
from muster_station.user_settings import login_name

_FOLDER = click.Path(path_type=Path)


def _choices(
    context: click.Context, option: click.Parameter, given: list[str]
) -> dict[tuple[str, int], Path]:
    found = [re.fullmatch(r"(\w+):([0-9]{1,3})=(.+)", text) for text in given]
    if not all(found):
        raise click.BadParameter("write it as SUBJECT:VISIT=DIR, such as S0042W:2=station-1")
    return {(each[1].upper(), int(each[2])): Path(each[3]).expanduser() for each in found if each}


@click.command("merge")
@click.argument("out", type=_FOLDER)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=_FOLDER)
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
    known: list[keys.Key] = []

    def open_vault(copy: Records) -> Vault:
        opened = opening.open_vault(copy, *known)
        known.append(opened.key)
        return opened

    others = [folder for folder in folders if folder.resolve() != out.resolve()]
    if layout.is_vacant(out):
        with merge.reading(folders, open_vault) as sources:
            try:
                merged = merge.merge_new(out, sources, login_name(), choices)
            except NeedsPassphrase as refusal:
                chosen = opening.first_passphrase(str(refusal))
                merged = merge.merge_new(out, sources, login_name(), choices, chosen)
    else:
        with opening.opened(out, unlock=False) as study:
            if vault.exists(out):
                opening.unlock_vault(study)
                recover(study)
                known.append(study.vault.key)
            with merge.reading(others, open_vault) as sources:
                merged = opening.protecting(
                    study, lambda: merge.merge_into(study, sources, choices)
                )
    click.echo(f"{out} has {merged.subjects:,} subjects and {merged.visits:,} visits.")
    click.echo(f"Audit digest: {merged.heads_digest}")
    for note in merged.notes:
        terminal.tell(note)
    with Snapshot(out) as result:
        if result.mode == "rehearsal":
            click.echo("This study is a rehearsal.")
        if tombstones.left_on_devices(result):
            terminal.tell(f"Devices still hold erased subjects. Run: muster crew erase {out}")
