"""A vault may lack a passphrase only while it holds nothing of a real person."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.store.db import schema
from muster_station.store.folder import layout, staging
from muster_station.store.records.records import Records
from muster_station.store.vault import cipher, keys, vault


def uses_real_devices(study: Records) -> bool:
    """Whether, in any version of the plan, a subject presents to a device or a plug-in."""
    return any(_real_systems(version.plan) for version in study.plans.all())


def is_exposed(study: Records, opened: vault.Vault) -> bool:
    """Whether it has no passphrase, yet holds a name or a person's visit. Format 1 allowed that."""
    if opened.protected:
        return False
    if any(person.is_identified for person in opened.people().values()):
        return True
    attended = study.ledger.rows(
        """SELECT DISTINCT v.plan_id, t.system FROM all_transactions t
        JOIN visit_records v ON v.id = t.visit_id WHERE t.operator <> 'unattended'"""
    )
    return any(system in _real_systems(study.plans.plan(id)) for id, system in attended)


def protect_earlier_versions(folder: Path, key: keys.Key) -> Iterator[Path]:
    """Put each unprotected index that was kept in the folder under the key. Yields the failures.

    Such an index has the subjects' keys, and so opens their present files too.
    """
    for earlier in layout.earlier_versions(folder):
        index = earlier / layout.INDEX
        try:
            if vault.exists(earlier):
                _protect_index(index, key)
        except MusterError:
            yield index


def _protect_index(index: Path, key: keys.Key) -> None:
    """It keeps its format. Its keys.json goes, since the passphrase works without one."""
    folder, draft = index.parent.parent, staging.draft_of(index)
    with cipher.faults(index):
        no_key = keys.derive(None, keys.salt_of(index))
        try:
            stored = cipher.connect(index, no_key.literal, "", durable=True)
        except cipher.WrongKey:
            return
        with closing(stored):
            cipher.export(stored, draft, key.literal)
        (folder / layout.KEYS).unlink(missing_ok=True)
        schema.journal_of(index).unlink(missing_ok=True)
        staging.put_in_place(draft, index)


def _real_systems(plan: Plan) -> set[str]:
    return {
        name
        for name, system in plan.systems.items()
        if not ((device := system.source or system.system) and device.stands_in)
    }
