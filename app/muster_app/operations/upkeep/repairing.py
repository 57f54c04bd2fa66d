"""Repairing a study, and finding its passphrase when the study itself may be damaged."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from muster_app.operations import access, passphrase
from muster_station.repair import indexes, mending
from muster_station.repair.places import Places
from muster_station.store.folder import stamps
from muster_station.store.vault.keys import Secret


def repair(
    folder: Path,
    secret: Secret,
    named: Sequence[Path],
    *,
    accept_loss: bool,
    of_copies: Sequence[str],
) -> list[str]:
    """Anyone may repair, so that the day's visits can go on. A loss is an experimenter's call."""
    if accept_loss:
        access.require_at(folder, "loss")
    operator = access.operator_at(folder)
    return mending.repair(
        folder, secret, operator, named, accept_loss=accept_loss, of_copies=of_copies
    )


def find_passphrase(folder: Path, named: Sequence[Path]) -> Secret:
    """Raises WrongPassphrase if it has to be asked for. The study's own files may not open."""
    places, stamp = Places.around(folder, named), stamps.read(folder)
    given = passphrase.given_for(folder)
    for secret in (None, given or (passphrase.recall(stamp.study) if stamp else None)):
        with suppress(passphrase.WrongPassphrase), ExitStack() as stack:
            indexes.open_all(places, secret, stack)
            return secret
    if given:
        return given
    raise passphrase.WrongPassphrase(f"This needs the passphrase of {folder}.")
