"""Opens a study for a command, asking at the terminal for its passphrase."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import click

from muster_app.cli.terminal import can_ask, is_watched, tell
from muster_app.operations import access, passphrase
from muster_app.operations.passphrase import VARIABLE
from muster_app.operations.upkeep import overview
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError, NeedsPassphrase
from muster_station.store.study import Study

T = TypeVar("T")


@contextmanager
def opened(
    folder: Path, *, unlock: bool = True, remind: bool = True, protect: bool = True
) -> Iterator[Study]:
    """The study, open for writing and recovered. Rows carry the staff or login name."""
    with Study(folder) as study:
        study.station.sign_in(access.operator(study))
        if unlock:
            unlock_vault(study)
        if protect:
            protect_if_exposed(study)
        recover(study)
        if remind and (overdue := overview.expiry_reminder(study)):
            tell(overdue)
        yield study


def unlock_vault(study: Study, *, offer_key: bool = True) -> None:
    """Whoever types the passphrase is offered the recovery key that the vault still lacks."""
    if study.is_unlocked:
        return
    if typed := not passphrase.unlock_unasked(study):
        study.unlock(ask_passphrase(new=not passphrase.has_vault(study.folder)))
    if offer_key and study.vault.needs_recovery_key:
        if typed and is_watched():
            show_recovery_key(study)
        else:
            tell_of_missing_key(study)


def protect_if_exposed(study: Study) -> None:
    if passphrase.is_exposed(study):
        _protect(study, passphrase.EXPOSED)


def protecting(study: Study, work: Callable[[], T]) -> T:
    """Do the work. If it needs a protected vault, get a passphrase for it and start again."""
    try:
        return work()
    except NeedsPassphrase as refusal:
        _protect(study, str(refusal))
        return work()


def first_passphrase(why: str) -> str:
    """Get a passphrase for a rehearsal that has none yet."""
    if given := passphrase.from_environment():
        return given
    if not can_ask():
        raise MusterError(f"{why} Set {VARIABLE} to the one that you choose, or use a terminal.")
    tell(why)
    return ask_passphrase(new=True)


def _protect(study: Study, why: str) -> None:
    tell(*passphrase.change(study, first_passphrase(why)))
    tell(f"{study.folder} is now protected by that passphrase.")
    if is_watched() and not passphrase.from_environment():
        show_recovery_key(study)
    else:
        tell_of_missing_key(study)


def show_recovery_key(study: Study) -> None:
    """Call this only if `is_watched`. The key is saved once the user types back its end."""
    key = passphrase.NewRecoveryKey(study)
    tell(f"The recovery key of {study.folder} is\n\n    {key.text}\n\n{key.ADVICE}")
    question = f"{key.QUESTION} (Enter puts this off)"
    while typed := click.prompt(question, "", show_default=False, err=True).strip():
        try:
            tell(*key.confirm(typed))
            return
        except passphrase.WrongPassphrase as error:
            tell(str(error))
    tell("That key is void.")
    if study.vault.needs_recovery_key:
        tell_of_missing_key(study)


def tell_of_missing_key(study: Study) -> None:
    tell(
        "The vault has no recovery key, so only its passphrase opens it. To make one, run this in "
        f"a terminal: muster passphrase {study.folder} --recovery-key"
    )


def ask_passphrase(*, new: bool = False) -> str:
    if not can_ask():
        raise MusterError(f"This needs the study's passphrase. Set {VARIABLE}, or use a terminal.")
    label = "Choose a passphrase for this study" if new else "Passphrase"
    return str(click.prompt(label, hide_input=True, confirmation_prompt=new, err=True))
