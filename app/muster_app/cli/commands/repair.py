from functools import partial
from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations.passphrase import WrongPassphrase
from muster_app.operations.upkeep import repairing
from muster_station.errors import MusterError
from muster_station.repair import mending


@click.command("repair")
@terminal.study_argument
@click.option(
    "--from",
    "named",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="COPY",
    help="Also look in this backup, copy or single file. May be repeated.",
)
@click.option("--accept-loss", is_flag=True, help="Go on without whatever no copy has.")
def command(folder: Path, named: tuple[Path, ...], accept_loss: bool) -> None:
    """Mend a study whose files are damaged, missing, or older than the others.

    It takes what is needed from the backups and other copies that the study knows of. If something
    is in none of them, it says what, and changes nothing.
    """
    try:
        secret = repairing.find_passphrase(folder, named)
    except WrongPassphrase:
        secret = opening.ask_passphrase()
    repair = partial(repairing.repair, folder, secret, named)
    done, of_copies = None, list[str]()
    while done is None:
        if accept_loss:
            signing_in.allow(folder, "loss")
        try:
            done = repair(accept_loss=accept_loss, of_copies=of_copies)
        except mending.Incomplete as refusal:
            if not terminal.can_ask():
                raise MusterError(f"{refusal}\n{_advice(refusal)}") from None
            terminal.tell(str(refusal))
            if refusal.locked and (typed := _ask_for_copy()):
                of_copies.append(typed)
            else:
                terminal.tell("If another copy has it, say no, and name that with --from.")
                accept_loss = click.confirm("Go on without it?", abort=True, err=True)
    for line in done:
        click.echo(line)
    click.echo(f"{folder} has been repaired." if done else f"{folder} needs no repair.")


def _advice(refusal: mending.Incomplete) -> str:
    if refusal.locked:
        return "Run this in a terminal, where it asks for that passphrase."
    return "Name a copy that has it with --from, or go on without it with --accept-loss."


def _ask_for_copy() -> str:
    label = "That copy's passphrase, or Enter to do without it"
    return str(click.prompt(label, "", show_default=False, hide_input=True, err=True))
