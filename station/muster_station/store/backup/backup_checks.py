"""What a backup checks before it replaces anything, so that no good copy gives way to a bad one."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from muster_station.errors import REPAIR, MusterError, NeedsRepair
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.folder import layout, stamps, steady_copy
from muster_station.store.folder.manifest import BackupManifest
from muster_station.store.offline import runs, upkeep
from muster_station.store.records import issued
from muster_station.store.records.records import LOSS, Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import cipher, keys
from muster_station.store.vault.vault import Vault

SEARCHED = "copies_searched"
"""In `local`: the copies that a repair has looked through since it last accepted a loss."""


def expected_contents(study: Records) -> dict[str, str]:
    """For each subject's file, by name, a digest of what the rows say that it holds."""
    return {
        (layout.SUBJECTS / f"{subject}.db").as_posix(): hashlib.sha256(
            "".join(sorted(study.vault_items(subject))).encode()
        ).hexdigest()[:16]
        for subject in study.subjects.registered()
    }


def file_problems(
    study: Records, opened: Vault | None, out: Path, before: BackupManifest, names: list[str]
) -> list[str]:
    """Faults in the changed or unchecked files `names`. A locked vault hides most of them."""
    paths = [study.folder / name for name in names]
    problems = list(upkeep.faults(study, [run for run in runs.files(study.folder) if run in paths]))
    if opened is None:
        return problems + list(_visible_damage(study.folder, out, before, names))
    subjects = [path.stem for path in paths if path.parent == study.folder / layout.SUBJECTS]
    return problems + verify.vault_problems(study, opened, subjects)[0]


def _visible_damage(
    folder: Path, out: Path, before: BackupManifest, names: list[str]
) -> Iterator[str]:
    for name in names:
        file, earlier = folder / name, out / name
        if name.startswith(f"{layout.VAULT}/") and file.suffix == ".db" and file.exists():
            is_whole = steady_copy.is_as_copied(earlier, before.files.get(name))
            # A file that is being written may show anything.
            if all(
                cipher.looks_damaged(file, earlier if is_whole else None)
                and not schema.journal_of(file).exists()
                for _ in range(2)
            ):
                yield schema.damaged(file)


def check_successor(study: Records, out: Path, before: BackupManifest, problems: list[str]) -> None:
    """Never replace a backup that holds more than the study, or is in better order."""
    if not (out / schema.DATABASE).exists() and not (out / layout.INDEX).exists():
        return
    known = set(before.problems)
    with ExitStack() as stack:
        try:
            earlier = stack.enter_context(Snapshot(out))
            verify.check_sound(earlier)
        except NeedsRepair:
            _check_damaged_backup(study, out)
        else:
            _check_records(study, earlier)
            _take_over_exports(study, earlier)
            found = verify.unopened_problems(earlier) if problems else []
            known |= {problem.replace(str(out), str(study.folder)) for problem in found}
    if new := [p for p in (*problems, *_lost_recovery_key(study.folder, out)) if p not in known]:
        advice = "" if REPAIR in new[0] else f" Please {REPAIR}."
        raise NeedsRepair(f"{new[0]}{advice} The earlier backup in {out} was therefore kept.")


def _check_damaged_backup(study: Records, out: Path) -> None:
    """Its stamp still tells whether it held anything that the study lacks."""
    stamp = stamps.read(out)
    if stamp is None or stamp.study != study.id or study.lacks(stamp.heads):
        raise MusterError(
            f"The backup in {out} is damaged, and may hold records that {study.folder} lacks. "
            "It was left as it is. Back up to a new folder."
        )


def _check_records(study: Records, earlier: Records) -> None:
    out, ours = earlier.folder, study.extent
    if earlier.id != study.id:
        raise MusterError(f"{out} is the backup of another study. Choose a new folder.")
    if not study.station.has_devices_of(name := earlier.station.name):
        raise MusterError(f"{out} is the backup of {name}. Give each station a folder of its own.")
    if not ours.covers(earlier.extent.ends.values()):
        beyond_looks = """SELECT id FROM audit WHERE source <> 'chains'
            AND id NOT IN (SELECT id FROM event_records WHERE kind IN ('hand_over', 'export'))"""
        if not ours.covers(id for (id,) in earlier.ledger.connection.execute(beyond_looks)):
            raise MusterError(
                f"{out} holds records that {study.folder} lacks, so it was left as it is. "
                "Merge them in (under Data, or with 'muster merge'), or back up to a new folder."
            )
    searched = json.loads(study.station.recall(SEARCHED) or "[]")
    losses = [event.id for event in study.events.of_kind(LOSS)]
    if earlier.lacks(losses) and str(out.resolve()) not in searched:
        raise NeedsRepair(
            f"{out} may still hold what {study.folder} has lost, so it was left as it is. "
            f"With that backup connected, {REPAIR}."
        )


def _take_over_exports(study: Records, earlier: Records) -> None:
    """Log the exports that were made from the backup, since an erasure has to list them."""
    logged = {(event.detail, event.value) for event in study.events.of_kind(issued.KIND)}
    for event in earlier.events.of_kind(issued.KIND):
        if (event.detail, event.value) not in logged:
            issued.log(study, Path(str(event.detail)), str(event.value), event.operator)


def _lost_recovery_key(folder: Path, out: Path) -> Iterator[str]:
    """An older keys.json would take the recovery key away from the backup too."""
    if (folder / layout.INDEX).is_file():
        salt = keys.salt_of(folder / layout.INDEX)
        if keys.has_recovery_key(out, salt) and not keys.has_recovery_key(folder, salt):
            yield f"{folder / layout.KEYS} has lost the recovery key."
