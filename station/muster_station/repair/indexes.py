"""Opening the versions of the vault's index, and telling whose people each of them has."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.repair.places import Places
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.records.records import Records
from muster_station.store.vault import keys, vault
from muster_station.store.vault.vault import Vault, WrongPassphrase


def open_all(
    places: Places, secret: keys.Secret, stack: ExitStack
) -> tuple[keys.Key | None, Vault | None, list[Vault]]:
    """The study's key, its own index if that is whole, and every other version that opens.

    There is no key if the study has no vault yet.
    """
    folder, others = places.study, []
    if not (layout.vault_files(folder) or places.index_files()):
        return None, None, []
    own = _open(folder / layout.INDEX, [secret], stack) if vault.exists(folder) else None
    recorded = [keys.key_for(folder, secret, salt) for salt in keys.salts(folder)]
    known = [own.key] if own else [key for key in recorded if not keys.rules_out(folder, key)]
    if known or not recorded:
        found = (_open(file, [*known, secret], stack) for file in places.index_files())
        others = [other for other in found if other]
        # Without keys.json, only the study's own backups show what its passphrase was.
        known += (other.key for other in others if other.folder in places.own)
    if not known:
        raise WrongPassphrase(f"That is not the passphrase of {folder}.")
    return known[0], own, others


def _open(file: Path, secrets: list[keys.Secret], stack: ExitStack) -> Vault | None:
    for secret in secrets:
        with suppress(MusterError):
            opened = stack.enter_context(closing(Vault(file.parent.parent, secret, index=file)))
            opened.check_index()
            return opened
    return None


def shared_people(study: Records, other: Vault, places: Places) -> dict[str, str]:
    """The study's subjects who are the same people in the other index, with their records' ids."""
    ours, theirs = study.subjects.record_ids(), other.record_ids()
    if other.stamp is None:  # In format 1, only the study.db beside it can tell.
        beside = ours if other.folder in places.own else {}
        with suppress(MusterError), closing(schema.connect(other.folder / schema.DATABASE)) as db:
            beside = Records(other.folder, db, study.clock).subjects.record_ids()
        theirs = {subject: beside.get(subject) for subject in theirs}
    return {subject: id for subject, id in ours.items() if theirs.get(subject) == id}
