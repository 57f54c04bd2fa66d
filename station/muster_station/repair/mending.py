"""A repair builds sound files beside the study, and puts them all in place in one step.

What they replace moves to a folder before-repair-N. If something is in no copy, nothing is changed
until a person accepts the loss.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.plan.load import read_plan_text
from muster_station.repair import indexes, records, samples
from muster_station.repair.places import Places
from muster_station.repair.work import RepairWork
from muster_station.stations import same_person
from muster_station.store.backup import backup, backup_checks
from muster_station.store.db import schema
from muster_station.store.folder import copies, layout, staging, stamps, steady_copy
from muster_station.store.offline import runs, upkeep
from muster_station.store.records import reports, tombstones
from muster_station.store.records.records import LOSS, LOST, Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import PLAN_FILE_BEHIND, Study
from muster_station.store.vault import keys, pairing


class Incomplete(MusterError):
    def __init__(self, work: RepairWork, losses: Iterable[object], locked: list[Path]) -> None:
        self.locked = locked
        lines = ["No copy that Muster can read has the following, so nothing was changed:"]
        lines += (f"- {loss}" for loss in losses)
        lines += (f"{path} may have it, but has another passphrase." for path in locked)
        lines += (f"{path} may have it, but is not connected." for path in work.places.absent)
        super().__init__("\n".join(lines))


class _NothingToDo(Exception):
    pass


def repair(
    folder: Path,
    secret: keys.Secret,
    operator: str,
    named: Iterable[Path] = (),
    *,
    accept_loss: bool = False,
    of_copies: Sequence[str] = (),
) -> list[str]:
    """Say what was done, which for a sound study is nothing.

    `named` are further copies, and `of_copies` the passphrases of copies that have their own.
    """
    if not (folder / layout.VAULT).exists() and not (folder / schema.DATABASE).exists():
        Snapshot(folder).close()
        return []
    try:
        with layout.lock(folder), staging.staged(folder) as draft:
            work = RepairWork(Places.around(folder, named), draft)
            with ExitStack() as stack:
                found = indexes.open_all(work.places, secret, stack, of_copies)
                study = stack.enter_context(records.choose(work, found))
                study.station.sign_in(operator)
                _build(work, study, found, accept_loss)
            _keep_what_is_replaced(work)
    except _NothingToDo:
        return []
    if work.losses:  # The count of erasures may have gone back, so it no longer tells.
        for copy in backup.managed(folder):
            copies.note(folder, replace(copy, deletions=-1, away=dict.fromkeys(copy.away, -1)))
    with Study(folder) as repaired:
        repaired.station.sign_in(operator)
        if found.key is not None:
            repaired.unlock(found.key)
        recover(repaired)
    return work.done + [f"The study goes on without {loss}." for loss in work.losses]


def _build(work: RepairWork, study: Snapshot, found: indexes.Indexes, accept_loss: bool) -> None:
    with ExitStack() as stack:
        has_lost_rows = bool(work.losses)
        _mend_runs(work, study)
        _mend_reports(work, study)
        _follow_plan(work, study)
        if found.key is not None:
            vault = stack.enter_context(closing(indexes.mend(work, study, found, found.key)))
            if has_lost_rows:
                indexes.register_again(work, study, vault)
            indexes.name_the_nameless(work, study, vault)
            if work.joined:
                work.done += same_person.link(study, vault.people(), work.joined)
            samples.mend(work, study, vault, found.every)
        elif study.subjects.registered():
            raise MusterError(f"{work.folder} has lost its vault. Name a backup, which has one.")
        _conclude(work, study, found.locked, accept_loss)
        if found.key is not None:
            if not vault.has_change(study.station.recall(pairing.INDEX_CHANGE)):
                vault.note_change()
            vault.put_stamp(stamp := pairing.stamp_of(study))
            stamps.write(work.draft, stamp)
        study.save(work.draft / schema.DATABASE)


def _follow_plan(work: RepairWork, study: Records) -> None:
    """A study.db from another copy may have a later amendment than plan.toml."""
    with suppress(MusterError):
        earlier = [version.text for version in study.plans.all()[:-1]]
        if work.done and study.plan_file_differs and read_plan_text(work.folder) in earlier:
            study.station.remember(PLAN_FILE_BEHIND, True)


def _mend_runs(work: RepairWork, study: Records) -> None:
    for file in runs.files(work.folder):
        if any(upkeep.faults(study, [file])):
            work.replaced.add(name := file.relative_to(work.folder))
            versions = (folder / name for folder in work.places.folders)
            sound = (f for f in versions if f.exists() and not any(upkeep.faults(study, [f])))
            if good := next(sound, None):
                steady_copy.copy(good, work.draft / name)
                work.done.append(f"{name} was restored from {good}.")
            else:
                work.done.append(f"{name} was set aside. Repeat that offline run.")


def _mend_reports(work: RepairWork, study: Records) -> None:
    for name, digest in reports.spoiled(study).items():
        work.replaced.add(Path(name))
        versions = (folder / name for folder in work.places.folders)
        if good := next((file for file in versions if reports.is_whole(file, digest)), None):
            steady_copy.copy(good, work.draft / name)
            work.done.append(f"{name} was restored from {good}.")
        else:
            study.set_fact(LOST, digest)
            work.lose("a file of an issued report", f"the issued report {name}")


def _conclude(work: RepairWork, study: Records, locked: list[Path], accept_loss: bool) -> None:
    if work.losses and not accept_loss:
        raise Incomplete(work, work.losses, locked)
    lost_earlier = [event.detail for event in study.events.of_kind(LOSS)]
    if lost_earlier and locked and not (work.done or accept_loss):
        raise Incomplete(work, lost_earlier, locked)
    for kind in sorted(work.kinds_lost):
        study.events.add(LOSS, detail=kind)
    searched = {str(folder) for folder in work.places.folders if folder not in locked}
    if not work.losses:
        before = set(json.loads(study.station.recall(backup_checks.SEARCHED) or "[]"))
        if not work.done and searched - before and lost_earlier:
            work.done.append("The copies have nothing that the study has lost.")
        if not work.done:
            raise _NothingToDo
        searched |= before
        # What was replaced may be from before an erasure. After a loss it is listed instead,
        # since a backup that turns up may yet make it readable.
        if backup.deletions(study):
            tombstones.mark_unfinished(study)
    study.station.remember(backup_checks.SEARCHED, json.dumps(sorted(searched)))


def _keep_what_is_replaced(work: RepairWork) -> None:
    names = work.replaced | {Path(schema.DATABASE), layout.INDEX, layout.KEYS}
    kept = work.draft / layout.next_earlier_version(work.folder, "repair")
    for name in names:
        steady_copy.copy(work.folder / name, kept / name)
    gone = names | set(map(schema.journal_of, names))
    staging.remove_too(work.draft, (name.as_posix() for name in gone))
