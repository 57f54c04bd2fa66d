"""A scratch study in which a plan is rehearsed. It shares no file with the real one."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from muster_app.operations import passphrase
from muster_app.operations.rehearsing import rehearsal
from muster_drivers.process import trust
from muster_station.clock import VirtualClock
from muster_station.plan import editing, wording
from muster_station.plan.load import PLAN_FILE, parse_plan
from muster_station.store import study
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.vault import keys

PREFIX = "muster-rehearsal-"
_NEVER_COPIED = (PLAN_FILE, schema.DATABASE, layout.VAULT)


def make(
    real: Path, text: str, subjects: int, on_visit: Callable[[int, int], None]
) -> tuple[Path, bytes]:
    """A rehearsal in which so many simulated subjects have had every visit, and its key."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX))
    try:
        # Its backups would otherwise land among the real study's.
        study.create(folder, editing.set_value(text, ("data", "backup_folder"), None))
        _copy_what_is_named(real, folder, text)
        _carry_approvals(real, folder, text)
        with study.Study(folder, VirtualClock(), durable=False) as scratch:
            rehearsal.begin(scratch, None)
            scratch.unlock(keys.temporary())
            if subjects:
                available = (
                    rehearsal.corpus_size(rehearsal.listed(scratch.plan, {}, folder))
                    or scratch.plan.crew.size
                )
                rehearsal.simulate(scratch, min(subjects, available), {}, on_visit)
            return folder, passphrase.for_child(scratch)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _copy_what_is_named(real: Path, folder: Path, text: str) -> None:
    """Pictures, translations and plug-ins."""
    for entry in real.iterdir():
        usual = entry.name in (study.ATTACHMENTS, wording.FOLDER) or entry.suffix == ".py"
        if entry.name.startswith(_NEVER_COPIED) or not (usual or _names(text, entry.name)):
            continue
        if entry.is_dir():
            shutil.copytree(entry, folder / entry.name, dirs_exist_ok=True)
        else:
            shutil.copy2(entry, folder)


def _names(text: str, name: str) -> bool:
    return any(f"{mark}{name}" in text for mark in ('"', "'", "./"))


def _carry_approvals(real: Path, folder: Path, text: str) -> None:
    """The copy of a plug-in that the user has approved is approved too."""
    plan = parse_plan(text)
    waiting = trust.unapproved(plan, real)
    for driver in plan.drivers.values():
        if driver.is_plug_in and trust.describe(driver, real) not in waiting:
            trust.approve(trust.describe(driver, folder))
