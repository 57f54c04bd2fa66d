"""Backups: consistent, checked and incremental, taken without the station's lock.

A backup is a study's folder, so opening it restores it. study.db is read first and the vault
after it, since every sample is stored before the row that names it.

Only the passphrase shows whether a file of the vault is whole. Without it, each file that is
replaced moves to a folder before-backup-N, and stays there until a backup has been checked.
"""

from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError, NeedsRepair
from muster_station.store.backup import backup_checks
from muster_station.store.checks import verify
from muster_station.store.db import audit, schema
from muster_station.store.db.ledger import timestamp
from muster_station.store.db.rows import listed
from muster_station.store.folder import (
    copies,
    layout,
    manifest,
    outputs,
    staging,
    stamps,
    steady_copy,
)
from muster_station.store.folder.manifest import BackupManifest
from muster_station.store.records import reports, tombstones
from muster_station.store.records.records import LACKING, Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import pairing, subject_files, vault
from muster_station.store.vault.vault import Vault

OpenVault = Callable[[Records], AbstractContextManager[Vault | None]]
"""Gives None if the passphrase is not at hand."""

_PHOTOS_GONE = "event_records WHERE kind = 'photo_deleted'"
_REMOVALS = f"""SELECT
    (SELECT count(*) FROM tombstones) + (SELECT count(*) FROM sample_deletions)
    + (SELECT count(*) FROM {_PHOTOS_GONE}),
    (SELECT count(*) FROM settlements), (SELECT count(reason) FROM visit_holders)"""
"""These grow whenever something is taken out of a file of the vault."""


@dataclass(frozen=True)
class Backup:
    folder: Path
    copied: int
    unchanged: int
    heads_digest: str
    rehearsal: bool
    problems: list[str]
    """What is wrong with the study, and so with its copy."""
    remarks: list[str]
    """What was left out, or could not be checked."""


class _Overtaken(Exception):
    """The station removed something while it was being copied."""


def folder_name(study: Records) -> str:
    """Each study and station has its own, so that several can share one disk."""
    return f"{study.station.name}-{study.id[:8]}"


def automatic_folder(study: Records) -> Path | None:
    named = study.plan.data.backup_folder.strip()
    return study.folder / Path(named).expanduser() / folder_name(study) if named else None


def without_passphrase(study: Records) -> AbstractContextManager[None]:
    return nullcontext()


def back_up(
    folder: Path, out: Path, open_vault: OpenVault = without_passphrase, wait_s: float = 30
) -> Backup:
    """Make the backup, or bring an earlier one up to date. If it fails, `out` stays as it was."""
    if not (folder / schema.DATABASE).exists():
        Snapshot(folder).close()
        raise MusterError(f"{folder} has no records yet. Copy its plan.toml to keep the plan.")
    _check_place(folder, out)
    staging.make_folder(out)
    with layout.lock(out, wait_s):
        while True:
            with suppress(_Overtaken), Snapshot(folder) as study:
                return _back_up(study, out, open_vault)


def managed(folder: Path) -> list[copies.Copy]:
    return [copy for copy in copies.known(folder) if copy.kind == "backup"]


def stale(study: Records) -> list[copies.Copy]:
    """The backups that may still hold something that was erased or deleted."""
    if not (due := deletions(study)):
        return []
    return [
        copy
        for copy in managed(study.folder)
        if copy.deletions != due or manifest.read(copy.path).deletions not in (None, due)
    ]


def deletions(study: Records) -> int:
    """A count that grows with every erasure and every deletion of samples."""
    counts = (
        f"(SELECT count(*) FROM {t})"
        for t in ("tombstones", "sample_deletions", "redactions", _PHOTOS_GONE)
    )
    return int(study.ledger.value(f"SELECT {' + '.join(counts)}"))


def renew(folder: Path, backups: list[copies.Copy], opened: Vault | None) -> dict[Path, str]:
    """Bring these up to date. Gives those that could not be, each with the reason."""
    failed = {}
    for copy in backups:
        try:
            if not manifest.is_backup(copy.path) and not (copy.path / staging.DRAFT).exists():
                raise MusterError("It is not there. Connect its disk, and open the study again.")
            back_up(folder, copy.path, lambda _: nullcontext(opened), wait_s=10)
        except (MusterError, OSError) as error:
            failed[copy.path] = str(error)
    return failed


def is_untouched(study: Records) -> bool:
    """Whether this is a backup to which nothing has been added."""
    noted = manifest.read(study.folder).heads_digest
    return bool(noted) and study.heads_digest == noted


def _check_place(folder: Path, out: Path) -> None:
    source, target = folder.resolve(), out.resolve()
    outputs.check_not_musters(out)
    if source.is_relative_to(target):
        raise MusterError(f"{out} holds the study itself. Choose a folder of its own.")
    if not (layout.is_vacant(out) or manifest.is_backup(out)):
        raise MusterError(f"{out} is not empty, and is not a backup. Choose a new folder.")


def _back_up(study: Snapshot, out: Path, open_vault: OpenVault) -> Backup:
    folder, before = study.folder, manifest.read(out)
    problems, expected = _check(study, out, before, open_vault)
    is_checked = expected is not None and not problems
    remarks = _make_known(folder, out, before)
    with staging.staged(out) as draft:
        files, copied = _copy_files(study, out, draft, before)
        if expected is not None and not problems:
            for name, entry in files.items():
                entry["checked"] = expected.get(name, "")
        gone = {*before.files, *layout.vault_files(out), f"{schema.DATABASE}-journal"} - set(files)
        has_earlier = _settle_earlier_versions(study, out, draft, gone, is_checked)
        staging.remove_too(draft, gone)
        digest = _copy_records(study, draft)
        at, done = timestamp(study.clock.date()), deletions(study)
        is_behind = has_earlier and done != (before.deletions or 0)
        done = -1 if is_behind or tombstones.is_unfinished(study) else done
        manifest.write(draft, BackupManifest(at, digest, files, done, problems))
        copies.note(draft, copies.Copy(folder, "source"))
        staging.make_folder(draft / layout.ATTACHMENTS)
    with suppress(OSError):
        copies.note_backup(folder, copies.Copy(out, "backup", at, done), before.at)
    remarks += _left_out(folder)
    if expected is None:
        remarks.append(_unchecked(has_earlier, is_behind))
    is_rehearsal = study.mode == "rehearsal"
    return Backup(out, copied + 1, len(files) - copied, digest, is_rehearsal, problems, remarks)


def _check(
    study: Snapshot, out: Path, before: BackupManifest, open_vault: OpenVault
) -> tuple[list[str], dict[str, str] | None]:
    """Gives the study's faults and, if the vault could be checked, what its files should hold."""
    folder, problems = study.folder, verify.unopened_problems(study)
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(open_vault(study)) if vault.exists(folder) else None
        except NeedsRepair as error:
            opened, problems = None, [*problems, str(error)]
        expected = backup_checks.expected_contents(study) if opened else {}
        doubtful = [
            name
            for name in _names(study)
            if not steady_copy.is_unchanged(folder / name, out / name, before.files.get(name))
            or (opened and before.files[name].get("checked") != expected.get(name, ""))
        ]
        problems += backup_checks.file_problems(study, opened, out, before, doubtful)
    problems = list(dict.fromkeys(problems))
    with _live(study):
        backup_checks.check_successor(study, out, before, problems)
    return problems, expected if opened or not vault.exists(folder) else None


def _names(study: Records) -> list[str]:
    folder = study.folder
    return [*layout.vault_files(folder, study.subjects.registered()), *layout.own_files(folder)]


@contextmanager
def _live(study: Snapshot) -> Iterator[Records]:
    """study.db as it is now. The backup starts again if the vault has lost something since."""
    with closing(schema.connect(study.ledger.file, wait_s=30)) as connection:
        now = Records(study.folder, connection, study.clock)
        if tuple(now.ledger.rows(_REMOVALS)[0]) != tuple(study.ledger.rows(_REMOVALS)[0]):
            raise _Overtaken
        yield now


def _make_known(folder: Path, out: Path, before: BackupManifest) -> list[str]:
    """Note this backup in the study and in its other backups, which may one day replace it.

    The study also learns of the copies that were made from this backup.
    """
    try:
        copies.note_once(folder, [out], "backup")
        for copy in copies.known(out):
            if copies.name_of_note(copy.path) not in before.files:
                copies.note_once(folder, [copy.path], copy.kind)
    except OSError:
        return [f"{folder} cannot be written, so a later erasure will not know of this backup."]
    for sibling in managed(folder):
        with suppress(OSError):
            if (sibling.path / layout.MANIFEST).exists():
                copies.note_once(sibling.path, [out], "backup")
    return []


def _copy_files(
    study: Records, out: Path, draft: Path, before: BackupManifest
) -> tuple[dict[str, steady_copy.Entry], int]:
    """Gives the entry of each file, and how many were copied."""
    # An issued report never changes, so a whole copy outlasts the study's own spoiled one.
    files = {
        name: before.files[name]
        for name, digest in reports.spoiled(study).items()
        if name in before.files and reports.is_whole(out / name, digest)
    }
    copied = 0
    for name in [name for name in _names(study) if name not in files]:
        if steady_copy.is_unchanged(study.folder / name, out / name, before.files.get(name)):
            files[name] = before.files[name]
        elif entry := steady_copy.copy(study.folder / name, draft / name):
            files[name] = entry
            copied += 1
    return files, copied


def _settle_earlier_versions(
    study: Records, out: Path, draft: Path, gone: set[str], is_checked: bool
) -> bool:
    """Keep or drop replaced vault files, but never keep an erased person's. True if any stay."""
    erased = tombstones.erased_subjects(study)
    held = layout.vault_files(out)
    replaced = [name for name in held if name in gone or (draft / name).exists()]
    # A journal from an earlier copy would be played onto the file that takes its place.
    gone |= {f"{name}-journal" for name in replaced}
    earlier = layout.earlier_versions(out)
    if is_checked:
        gone |= {folder.name for folder in earlier}
        return False
    for folder in earlier:
        for subject in erased:
            subject_files.remove_file(folder, subject)
    kept = draft / layout.next_earlier_version(out, "backup")
    for name in (name for name in replaced if Path(name).stem not in erased):
        if not steady_copy.are_alike(out / name, draft / name):
            steady_copy.copy(out / name, kept / name)
    return bool(earlier) or kept.exists()


def _copy_records(study: Snapshot, draft: Path) -> str:
    """Copy study.db last, since the vault's files may name rows added after the snapshot."""
    last = study.ledger.value(f"SELECT max(id) FROM audit WHERE {audit.NOT_A_LOG}")
    with _live(study) as now:
        since = f"SELECT max(id) FROM audit WHERE id > ? GROUP BY {audit.CHAIN_OF_ID}"
        later = now.ledger.column(since, last)
    if stamp := stamps.read(study.folder):
        later += stamp.heads
    if unknown := study.ledger.column(LACKING, listed(later)):
        pairing.excuse(study, unknown)
    study.save(draft / schema.DATABASE)
    if (study.folder / layout.VAULT).exists():
        staging.make_folder(draft / layout.VAULT)
        stamps.write(draft, pairing.stamp_of(study))
    with Snapshot(draft) as written:
        verify.check_sound(written)
        if (digest := written.heads_digest) != study.heads_digest:
            raise MusterError(
                f"{draft.parent} does not give back what was written. Check the disk."
            )
    return digest


def _left_out(folder: Path) -> list[str]:
    backups = {copy.path for copy in managed(folder)}
    return [
        f"{folder / name} was left out: {why}."
        for name, why in layout.contents(folder).strays.items()
        if (folder / name).resolve() not in backups
    ]


def _unchecked(has_earlier: bool, is_behind: bool) -> str:
    said = "Without the passphrase, the vault's files could not be checked in full."
    if is_behind:
        return (
            f"{said} Their earlier versions were kept, and may hold what has since been erased. "
            "To clear them, open the study with its passphrase while this backup is connected."
        )
    return f"{said} Their earlier versions were kept in the backup." if has_earlier else said
