"""Checking a study's database, audit chain and samples."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from muster_app.operations import passphrase
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.checks.verify import Findings as Findings
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from muster_station.store.vault import vault


def verify_open_study(study: Study) -> Findings:
    with Snapshot(study.folder) as copy:
        return verify.verify(copy, study.vault)


def verify_folder(
    folder: Path,
    ask: Callable[[], str] | None,
    tell: Callable[[str], None],
    on_subject: Callable[[int, int], None],
    *,
    with_vault: bool,
) -> Findings:
    """A study whose station was killed is recovered first. `ask` may ask for the passphrase."""
    with ExitStack() as stack:
        study, opened = stack.enter_context(Snapshot(folder)), None
        problems: list[str] | None = verify.record_problems(study)
        if with_vault and vault.exists(folder):
            opened = passphrase.open_vault(study, ask) if ask else passphrase.open_unasked(study)
        if opened is not None:
            stack.enter_context(closing(opened))
        # A study with faults is evidence, so it is not written to. Nor is an older one upgraded.
        is_left = problems or study.stored_format < schema.FORMAT
        is_current, skipped = (True, []) if is_left else _recover(study, opened, tell)
        if not is_current:
            study.close()
            study, problems = stack.enter_context(Snapshot(folder)), None
            opened = opened and stack.enter_context(closing(vault.Vault(folder, opened.key)))
        found = verify.verify(study, opened, on_subject, problems)
    return replace(found, unchecked=[*skipped, *found.unchecked])


def _recover(
    before: Records, opened: vault.Vault | None, tell: Callable[[str], None]
) -> tuple[bool, list[str]]:
    """Whether the snapshot still shows the study, and the reason if recovery was left out."""
    if not (before.folder / schema.DATABASE).exists() or backup.is_untouched(before):
        return True, []
    try:
        with Study(before.folder) as study:
            if opened is not None:
                study.unlock(opened.key)
            if voided := recover(study):
                tell(f"Recovered. Transactions that were in flight, now void: {voided}.")
            written = study.ledger.connection.total_changes
            return not written and study.entries == before.entries, []
    except layout.InUse:
        return True, ["The study is open elsewhere. What is recorded from now on was not checked."]
    except MusterError as error:
        return False, [f"The study was checked as it stands, without recovery. {error}"]
