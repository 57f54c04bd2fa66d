import sys
from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations import passphrase
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.store.study import Study


@click.command("passphrase")
@terminal.study_argument
@click.option("--recovery-key", is_flag=True, help="Replace only the recovery key.")
@click.option(
    "--key-file",
    type=terminal.FILE,
    help="Write the recovery key to this new file, outside the study, instead of showing it.",
)
def command(folder: Path, recovery_key: bool, key_file: Path | None) -> None:
    """Change the study's passphrase, and make a new recovery key.

    If the passphrase is forgotten, give the recovery key in its place. Without a terminal, the new
    passphrase is the first line of the standard input, and the key goes only to --key-file.
    """
    if passphrase.is_protected(folder) and not recovery_key:
        signing_in.allow(folder, "passphrase")
    is_new = not passphrase.has_vault(folder)
    with opening.opened(folder, unlock=False, protect=False) as study:
        opening.unlock_vault(study, offer_key=False)
        if recovery_key and study.vault.protected and not study.vault.needs_recovery_key:
            signing_in.allow(folder, "passphrase")  # Anyone may make the first.
        recover(study)
        if not (key_file or terminal.is_watched()):
            _check_no_key_is_lost(study, recovery_key)
        if not study.vault.protected and (is_new or recovery_key):
            raise MusterError(f"{folder} has no passphrase, so it needs no recovery key.")
        new = None if is_new or recovery_key else _new_passphrase()
        key = passphrase.NewRecoveryKey(study)
        if key_file:  # First, so that nothing changes if it cannot be written.
            key.write_to(key_file)
        if new is not None:
            terminal.tell(*passphrase.change(study, new))
            terminal.tell("The passphrase has been changed, and any earlier recovery key is void.")
        if key_file:
            terminal.tell(*key.save())
            terminal.tell(f"The recovery key is in {key_file}. Lock it away from this computer.")
        elif terminal.is_watched():
            opening.show_recovery_key(study)
        else:
            opening.tell_of_missing_key(study)
        if study.station.share[1] > 1:
            terminal.tell("The other stations' copies are unchanged. Do the same on each.")


def _check_no_key_is_lost(study: Study, wanted: bool) -> None:
    if wanted or (study.vault.protected and not study.vault.needs_recovery_key):
        raise MusterError(
            "Nothing was changed. This makes a new recovery key, which must not end in a log. "
            "Run it in a terminal, or add --key-file FILE."
        )


def _new_passphrase() -> str:
    typed = opening.ask_passphrase(new=True) if terminal.can_ask() else sys.stdin.readline()
    passphrase.check_length(typed := typed.rstrip("\r\n"))
    return typed
