from contextlib import ExitStack, closing
from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_app.cli.progress import progress_bar
from muster_app.operations import passphrase
from muster_station.desk.recovery import recover
from muster_station.errors import REPAIR, MusterError
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from muster_station.store.vault import vault
from muster_station.store.vault.vault import Vault


@click.command("verify")
@terminal.study_argument
@click.option("--no-passphrase", is_flag=True, help="Check only what needs no passphrase.")
def command(folder: Path, no_passphrase: bool) -> None:
    """Check the database, the audit chain, the dispositions and the samples' hashes.

    A study whose station was killed is recovered first. It can run beside a station.
    """
    with ExitStack() as stack:
        study = stack.enter_context(Snapshot(folder))
        problems: list[str] | None = verify.record_problems(study)
        opened = _open_vault(study) if vault.exists(folder) and not no_passphrase else None
        if opened is not None:
            stack.enter_context(closing(opened))
        # A study with faults is left as the evidence it is, and an older one in its format.
        is_left = problems or study.stored_format < schema.FORMAT
        is_current, skipped = (True, []) if is_left else _recover(study, opened)
        if not is_current:
            study.close()
            study, problems = stack.enter_context(Snapshot(folder)), None
            opened = opened and stack.enter_context(closing(vault.Vault(folder, opened.key)))
        with progress_bar("Subjects") as on_subject:
            findings = verify.verify(study, opened, on_subject, problems)
    for line in (*findings.summary, *findings.problems):
        click.echo(line)
    for line in (*skipped, *findings.unchecked):
        terminal.tell(line)
    if findings.problems:
        count = len(findings.problems)
        raise MusterError(f"{folder} has faults: {count:,} listed above. Please {REPAIR}.")
    click.echo("No fault was found.")


def _open_vault(study: Records) -> Vault | None:
    return opening.open_vault(study) if terminal.can_ask() else passphrase.open_unasked(study)


def _recover(before: Records, opened: Vault | None) -> tuple[bool, list[str]]:
    """Whether the snapshot still shows the study, and the reason if recovery was left out."""
    if not (before.folder / schema.DATABASE).exists() or backup.is_untouched(before):
        return True, []
    try:
        with Study(before.folder) as study:
            if opened is not None:
                study.unlock(opened.key)
            if voided := recover(study):
                terminal.tell(f"Recovered. Transactions that were in flight, now void: {voided}.")
            written = study.ledger.connection.total_changes
            return not written and study.entries == before.entries, []
    except layout.InUse:
        return True, ["The study is open elsewhere. What is recorded from now on was not checked."]
    except MusterError as error:
        return False, [f"The study was checked as it stands, without recovery. {error}"]
