"""A study's passphrase: finding it without asking, and changing it or its recovery key."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from muster_app.operations import access
from muster_station.errors import MusterError, NeedsRepair
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure
from muster_station.store.folder import outputs
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault import keys, protection, vault
from muster_station.store.vault.vault import WrongPassphrase as WrongPassphrase
from muster_station.store.vault.vault import check_length as check_length

VARIABLE = "MUSTER_PASSPHRASE"
EXPOSED = "This rehearsal holds names or a person's visit, so it needs a passphrase."
LENGTH_ADVICE = f"Use at least {vault.SHORTEST_PASSPHRASE} characters"
_SERVICE = "Muster"
_in_memory: dict[Path, keys.Key] = {}
"""By folder, the temporary keys that this process holds."""


def hold_in_memory(folder: Path, key: keys.Key) -> None:
    """Until this process ends, open the study with this key, which is stored nowhere."""
    _in_memory[folder.resolve()] = dataclasses.replace(key, is_temporary=True)


def from_environment() -> str | None:
    return os.environ.get(VARIABLE) or None


def given_for(folder: Path) -> keys.Secret:
    """A temporary key that this process holds, or else MUSTER_PASSPHRASE."""
    return _in_memory.get(folder.resolve()) or from_environment()


def has_vault(folder: Path) -> bool:
    """Until it has one, the study's passphrase is still to be chosen."""
    return vault.exists(folder)


def is_protected(folder: Path) -> bool:
    try:
        return vault.exists(folder) and not vault.is_open(folder)
    except NeedsRepair:
        return True


def check_opens(folder: Path, typed: str) -> None:
    """Raises WrongPassphrase unless it is the passphrase or the recovery key, or none is needed."""
    if is_protected(folder):
        vault.Vault(folder, typed or None).close()


def unlock_unasked(study: Study) -> bool:
    """Unlock the vault if that needs no question. A wrong MUSTER_PASSPHRASE is an error."""
    if study.is_unlocked:
        return True
    given = given_for(study.folder)
    if vault.is_open(study.folder):
        study.unlock(None)
    elif given or (study.mode == "rehearsal" and not vault.exists(study.folder)):
        study.unlock(given)
    elif vault.exists(study.folder) and (kept := recall(study.id)):
        with contextlib.suppress(WrongPassphrase):
            study.unlock(kept)
    return study.is_unlocked


def is_exposed(study: Study) -> bool:
    """Whether this rehearsal holds personal data in a vault that has no passphrase."""
    if study.mode != "rehearsal":
        return False
    if not study.is_unlocked and vault.is_open(study.folder):
        study.unlock(None)
    if study.is_unlocked and study.vault.protected:
        _protect_earlier_versions(study)  # A kill may have cut a `change` short.
    return study.is_unlocked and protection.is_exposed(study, study.vault)


def open_unasked(study: Records, *tried: keys.Key) -> vault.Vault | None:
    """The existing vault, beside any station. `tried` are the keys of the study's other copies."""
    for key in (None, *tried):
        with contextlib.suppress(WrongPassphrase):
            return vault.Vault(study.folder, key)
    if given := given_for(study.folder):
        return vault.Vault(study.folder, given)
    with contextlib.suppress(WrongPassphrase):
        return vault.Vault(study.folder, recall(study.id))
    return None


def open_vault(study: Records, ask: Callable[[], str | None], *tried: keys.Key) -> vault.Vault:
    """Like `open_unasked`, but it calls `ask` if no passphrase is at hand."""
    return open_unasked(study, *tried) or vault.Vault(study.folder, ask())


@contextlib.contextmanager
def vault_if_at_hand(study: Records, *tried: keys.Key) -> Iterator[vault.Vault | None]:
    """For work that needs no passphrase, and does better with one."""
    opened = None
    with contextlib.suppress(WrongPassphrase):
        opened = open_unasked(study, *tried) if vault.exists(study.folder) else None
    with contextlib.closing(opened) if opened else contextlib.nullcontext():
        yield opened


def for_child(study: Study) -> bytes:
    """The vault's key, for the standard input of a process of Muster's own."""
    return (study.vault.key.value.hex() if study.is_unlocked else "").encode() + b"\n"


def from_parent(line: bytes) -> list[keys.Key]:
    """The key that `for_child` gave, if any."""
    return [keys.Key(bytes.fromhex(value.decode()), b"") for value in line.split()]


def check_present(study: Study, typed: str) -> None:
    """Anyone could be at an open station, so a change there needs the old passphrase."""
    key = study.vault.key
    if key.protects and keys.key_for(study.folder, typed, key.salt) != key:
        raise MusterError("That is not the present passphrase, nor the recovery key.")


def change(study: Study, passphrase: str) -> list[str]:
    """Change it here, in the backups, and in the OS keyring if it is kept there.

    Gives a warning for each copy that it did not reach. A new recovery key has to follow.
    """
    if study.vault.protected:
        access.require(study, "passphrase")
    study.vault.change_passphrase(passphrase)
    study.events.add("passphrase_changed")
    if recall(study.id):
        remember(study, passphrase)
    return _renew_backups(study) + _protect_earlier_versions(study)


class NewRecoveryKey:
    """It opens nothing until it is saved, which is done only once the user has it."""

    ADVICE = keys.ADVICE
    QUESTION = "Its last four characters, from your note"

    def __init__(self, study: Study) -> None:
        self._study, self.text = study, keys.new_recovery_key()

    def confirm(self, ending: str) -> list[str]:
        """Save it, if the user has typed its last characters correctly."""
        if not keys.ends_in(self.text, ending):
            raise WrongPassphrase("Those are not its last four characters. Check your note.")
        return self.save()

    def write_to(self, file: Path) -> None:
        """An earlier key's file is never replaced."""
        kind = outputs.Kind("a key file", private="recovery key", makes_parents=False)
        outputs.write(file, kind, f"{self.text}\n".encode())

    def save(self) -> list[str]:
        """Gives a warning for each backup that it did not reach."""
        if not self._study.vault.needs_recovery_key:
            access.require(self._study, "passphrase")
        try:
            keys.set_recovery_key(self._study.folder, self._study.vault.key, self.text)
        except OSError as error:
            message = f"That key is void: it could not be saved ({error.strerror})."
            raise MusterError(message) from error
        return _renew_backups(self._study)


def remember(study: Study, passphrase: str) -> bool:
    """Keep the passphrase in the OS keyring. False if this machine has none that takes it."""
    import keyring  # noqa: PLC0415 (slow to import, and most commands never need it)

    # The backends pass on their platform's own errors, such as Windows's for a long passphrase.
    with contextlib.suppress(Exception):
        ring = keyring.get_keyring()
        if hasattr(ring, "persist"):  # Windows would let it roam to the user's other computers.
            ring.persist = "local machine"
        ring.set_password(_SERVICE, study.id, passphrase)
    return recall(study.id) == passphrase


def recall(study_id: str) -> str | None:
    """The passphrase that the OS keyring keeps, if any."""
    import keyring  # noqa: PLC0415 (slow to import, and most commands never need it)

    with contextlib.suppress(Exception):
        return keyring.get_password(_SERVICE, study_id)
    return None


def _renew_backups(study: Study) -> list[str]:
    failed = erasure.renew_backups(study)
    return [f"The backup in {path} still opens as before. {why}" for path, why in failed.items()]


def _protect_earlier_versions(study: Study) -> list[str]:
    folders = [study.folder, *(copy.path for copy in backup.managed(study.folder))]
    return [
        f"{index} has no passphrase, and could not be given one. Delete it when you can."
        for folder in folders
        for index in protection.protect_earlier_versions(folder, study.vault.key)
    ]
