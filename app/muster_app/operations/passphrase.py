"""A study's passphrase: having it without a question, and changing it or its recovery key."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.repair import indexes
from muster_station.repair.places import Places
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure
from muster_station.store.folder import stamps
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault import keys, protection, vault

VARIABLE = "MUSTER_PASSPHRASE"
EXPOSED = "This rehearsal holds names or a person's visit, so it needs a passphrase."
_SERVICE = "Muster"
_in_memory: dict[Path, keys.Key] = {}
"""By folder, the temporary keys that this process holds."""


def hold_in_memory(folder: Path, key: keys.Key) -> None:
    """Until this process ends, open the study with this key, which is stored nowhere."""
    _in_memory[folder.resolve()] = dataclasses.replace(key, is_temporary=True)


def from_environment() -> str | None:
    return os.environ.get(VARIABLE) or None


def _given(folder: Path) -> keys.Secret:
    return _in_memory.get(folder.resolve()) or from_environment()


def unlock_unasked(study: Study) -> bool:
    """Unlock the vault if that needs no question. A wrong MUSTER_PASSPHRASE is an error."""
    if study.is_unlocked:
        return True
    given = _given(study.folder)
    if vault.is_open(study.folder):
        study.unlock(None)
    elif given or (study.mode == "rehearsal" and not vault.exists(study.folder)):
        study.unlock(given)
    elif vault.exists(study.folder) and (kept := _recall(study.id)):
        with contextlib.suppress(vault.WrongPassphrase):
            study.unlock(kept)
    return study.is_unlocked


def is_exposed(study: Study) -> bool:
    """Whether an opening for writing has to get a passphrase, and `change` to it."""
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
        with contextlib.suppress(vault.WrongPassphrase):
            return vault.Vault(study.folder, key)
    if given := _given(study.folder):
        return vault.Vault(study.folder, given)
    with contextlib.suppress(vault.WrongPassphrase):
        return vault.Vault(study.folder, _recall(study.id))
    return None


@contextlib.contextmanager
def vault_if_at_hand(study: Records, *tried: keys.Key) -> Iterator[vault.Vault | None]:
    """For work that needs no passphrase, and does better with one."""
    opened = None
    with contextlib.suppress(vault.WrongPassphrase):
        opened = open_unasked(study, *tried) if vault.exists(study.folder) else None
    with contextlib.closing(opened) if opened else contextlib.nullcontext():
        yield opened


def for_repair(folder: Path, named: Iterable[Path]) -> keys.Secret:
    """Raises WrongPassphrase if it has to be asked for. The study's own files may not open."""
    places, stamp = Places.around(folder, named), stamps.read(folder)
    given = _given(folder)
    for secret in (None, given or (_recall(stamp.study) if stamp else None)):
        with contextlib.suppress(vault.WrongPassphrase), contextlib.ExitStack() as stack:
            indexes.open_all(places, secret, stack)
            return secret
    if given:
        return given
    raise vault.WrongPassphrase(f"This needs the passphrase of {folder}.")


def for_child(study: Study) -> bytes:
    """The vault's key, for the standard input of a process of Muster's own."""
    return (study.vault.key.value.hex() if study.is_unlocked else "").encode() + b"\n"


def from_parent(line: bytes) -> list[keys.Key]:
    """The key that `for_child` gave, if any."""
    return [keys.Key(bytes.fromhex(value.decode()), b"") for value in line.split()]


def change(study: Study, passphrase: str) -> list[str]:
    """Also in the backups, and in the OS keyring if it is kept there. Gives what it left out.

    A new recovery key has to follow.
    """
    study.vault.change_passphrase(passphrase)
    study.events.add("passphrase_changed")
    if _recall(study.id):
        remember(study, passphrase)
    return _renew_backups(study) + _protect_earlier_versions(study)


def set_recovery_key(study: Study, recovery_key: str) -> list[str]:
    """Call this once the user has the key. Gives the backups that it did not reach."""
    try:
        keys.set_recovery_key(study.folder, study.vault.key, recovery_key)
    except OSError as error:
        raise MusterError(f"That key is void: it could not be saved ({error.strerror}).") from error
    return _renew_backups(study)


def remember(study: Study, passphrase: str) -> bool:
    """Keep the passphrase in the OS keyring. False if this machine has none that takes it."""
    import keyring  # noqa: PLC0415 (slow to import, and most commands never need it)

    # The backends pass on their platform's own errors, such as Windows's for a long passphrase.
    with contextlib.suppress(Exception):
        ring = keyring.get_keyring()
        if hasattr(ring, "persist"):  # Windows would let it roam to the user's other computers.
            ring.persist = "local machine"
        ring.set_password(_SERVICE, study.id, passphrase)
    return _recall(study.id) == passphrase


def _recall(study_id: str) -> str | None:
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
