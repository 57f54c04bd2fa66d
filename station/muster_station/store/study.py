"""A study's folder, opened for writing by one station at a time."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from muster_station.clock import Clock
from muster_station.errors import REPAIR, MusterError, NeedsPassphrase, NeedsRepair
from muster_station.plan.checks.consistency import amendment_faults
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import PLAN_FILE, load_plan, parse_plan, read_plan_text
from muster_station.plan.model import Plan
from muster_station.store.db import migrations, schema
from muster_station.store.folder import layout, staging, stamps
from muster_station.store.records import records
from muster_station.store.records.events import EventKind
from muster_station.store.records.references import Reference
from muster_station.store.snapshot import text_of_unused_plan
from muster_station.store.vault import keys, pairing, protection, vault
from muster_station.store.vault.vault import Vault

ATTACHMENTS = layout.ATTACHMENTS
PLAN_FILE_BEHIND = "plan_file_behind"


def create(folder: Path, plan_text: str) -> None:
    """Make a new study's folder. One that holds anything is refused."""
    parse_plan(plan_text)
    check_new(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ATTACHMENTS).mkdir(mode=0o700)
    write_plan(folder, plan_text)


def check_new(folder: Path) -> None:
    if not layout.is_vacant(folder):
        raise MusterError(f"{folder} already exists and is not empty. Choose a new folder.")


def write_plan(folder: Path, text: str) -> None:
    """Replace plan.toml in one step, so that a kill cannot leave half of it."""
    staging.replace_file(folder / PLAN_FILE, text.encode())


class Study(records.Records):
    """Holds the folder's lock until closed. Any thread may use it.

    A study that is not `durable` survives a kill but not a power cut. That is for unattended
    rehearsals, which can be run again.
    """

    def __init__(self, folder: Path, clock: Clock | None = None, *, durable: bool = True) -> None:
        clock = clock or Clock()
        file = folder / schema.DATABASE
        if not (file.exists() or staging.is_unfinished(folder)):
            text_of_unused_plan(folder)
        with ExitStack() as stack:
            stack.enter_context(layout.lock(folder))
            if not file.exists():
                _create_database(folder, clock)
            connection = stack.enter_context(closing(schema.connect(file, wait_s=3)))
            schema.check_readable(connection, file)
            super().__init__(folder, connection, clock)
            pairing.check_stamp_file(self, stamp := stamps.read(folder))
            _upgrade(connection, folder)
            self._vault: Vault | None = None
            self.crew_is_made_up = False
            """Set by an unattended crew, whose visits put nothing of a person in the vault."""
            self._durable = durable or self.mode == "live"
            schema.set_durability(connection, durable=self._durable)
            self._stamper = pairing.Stamper(self, stamp)
            self.write_merged_plan()
            self._follow_draft()
            self._held = stack.pop_all()

    def close(self) -> None:
        with self.ledger.lock:
            self._held.close()

    @property
    def vault(self) -> Vault:
        if self._vault is None:
            raise MusterError(f"The vault of {self.folder} is locked. Give its passphrase.")
        return self._vault

    @property
    def is_unlocked(self) -> bool:
        return self._vault is not None

    def unlock(self, passphrase: keys.Secret) -> None:
        """Open the vault, creating it the first time. Only a rehearsal may have no passphrase."""
        if not vault.exists(self.folder):
            if self.subjects.registered() or self.station.recall(pairing.INDEX_CHANGE):
                raise NeedsRepair(f"{self.folder / layout.INDEX} is missing. Please {REPAIR}.")
            if passphrase is None and self.mode != "rehearsal":
                raise MusterError("A study needs a passphrase, unless it is a rehearsal.")
        opened = self._open_vault(passphrase)
        pairing.check_index(self, opened)
        self._use(opened)

    def check_protected_for_visit(self) -> None:
        """A person's visit on a real device or a plug-in needs a vault with a passphrase."""
        if self.mode != "rehearsal" or self.crew_is_made_up or self.vault.protected:
            return
        if protection.uses_real_devices(self):
            raise NeedsPassphrase("a person's visit on a real device or a plug-in")

    def start_vault(self, key: keys.Secret) -> None:
        """For a merge, which has taken in people's rows and is about to take in the people."""
        self.station.remember(pairing.INDEX_CHANGE, None)
        self._use(self._open_vault(key))

    def _open_vault(self, passphrase: keys.Secret) -> Vault:
        opened = Vault(self.folder, passphrase, durable=self._durable, upgrade=True)
        self._held.callback(opened.close)
        return opened

    def _use(self, opened: Vault) -> None:
        self._stamper.follow(opened)
        self._held.callback(self._stamper.stamp_index)
        self._vault = opened

    def begin(self, mode: records.Mode) -> None:
        """Make the study live or a rehearsal for good, and freeze its plan."""
        self.check_mode(mode)
        if self.mode is None:
            self._follow_draft()
            if mode == "live":
                _refuse_stand_ins(self.plan)
            self.set_fact("mode", mode)

    def check_mode(self, mode: records.Mode) -> None:
        if self.mode not in (None, mode):
            raise MusterError(
                f"{self.folder} is a live study, so it takes no simulated visits. "
                "Rehearse its plan in another folder."
                if self.mode == "live"
                else f"{self.folder} is a rehearsal. Make a new study for live visits."
            )

    @property
    def plan_is_edited(self) -> bool:
        """Whether plan.toml says something else than the frozen plan. Comments do not count."""
        if not (self.folder / PLAN_FILE).exists():
            return False
        return load_plan(self.folder) != self.plan

    def check_plan_unchanged(self) -> None:
        if self.plan_is_edited:
            raise MusterError(
                f"{self.folder / PLAN_FILE} has changed since the study began. Record the change "
                "on the Plan page or with 'muster amend DIR --author NAME --reason TEXT', or take "
                "it back with 'muster amend DIR --undo'."
            )

    def set_plan(self, text: str, author: str = "", reason: str = "") -> None:
        """Change the plan. Once the study has begun that is an amendment, with a new version."""
        current = self.plans.current()
        plan = parse_plan(text, str(self.folder / PLAN_FILE))
        if self.mode == "live":
            _refuse_stand_ins(plan)
        if plan != current.plan:
            if self.mode is None:
                self.plans.add(text, 1)
            elif not (author.strip() and reason.strip()):
                raise MusterError("The study has begun, so a change needs an author and a reason.")
            else:
                earlier = [version.plan for version in self.plans.all()]
                if faults := list(amendment_faults(earlier, plan)):
                    raise PlanError(str(self.folder / PLAN_FILE), faults)
                with self.atomic():
                    id = self.plans.add(text, current.plan_version + 1, author.strip())
                    self.vault.put_notes({id: reason.strip()})
        write_plan(self.folder, text)

    def record_plan_edit(self, author: str, reason: str) -> None:
        """Make what plan.toml now says the plan in force."""
        self.set_plan(read_plan_text(self.folder), author, reason)

    def undo_plan_edit(self) -> Path | None:
        """Put plan.toml back to the plan in force. Gives the file in which the edit is kept."""
        file, kept = self.folder / PLAN_FILE, None
        if file.exists():
            kept = file.replace(self.folder / f"{PLAN_FILE}.undone")
        write_plan(self.folder, self.plans.current().text)
        return kept

    def note(self, kind: EventKind, text: str, **about: Any) -> str:
        """Add an event. Its free text goes to the vault, since it may name someone."""
        with self.atomic():
            id = self.events.add(kind, **about)
            if text.strip():
                self.vault.put_notes({id: text.strip()})
            return id

    def reference_data(self, reference: Reference) -> bytes | None:
        """None if the system holds the reference itself."""
        if reference.sha256 is None:
            return None
        item = self.vault.files.get(reference.subject, reference.sha256)
        if item is None:
            file = self.vault.files.path(reference.subject)
            raise NeedsRepair(f"A reference is missing from {file}. Please {REPAIR}.")
        return item.data

    def sweep(self, subject: str) -> None:
        """Remove from the subject's file whatever no row of theirs names."""
        with self.ledger.lock:  # A sample that is being stored has no row yet.
            pairing.check_not_ahead(self, self.vault, subject)
            self.vault.files.keep_only(subject, self.vault_items(subject))

    def write_merged_plan(self) -> None:
        """A merge commits its rows first, and then brings plan.toml up to them."""
        if self.station.recall(PLAN_FILE_BEHIND):
            write_plan(self.folder, self.plans.current().text)
            self.station.remember(PLAN_FILE_BEHIND, False)

    def _follow_draft(self) -> None:
        if self.mode is None and (text := read_plan_text(self.folder)) != self.plans.current().text:
            parse_plan(text, str(self.folder / PLAN_FILE))
            self.plans.add(text, 1)


def _refuse_stand_ins(plan: Plan) -> None:
    if plan.stand_ins:
        raise MusterError(
            f"A live study takes no simulated drivers, but the plan has {', '.join(plan.stand_ins)}"
            ". Replace them with real ones, or run this study as a rehearsal."
        )


def _upgrade(connection: sqlite3.Connection, folder: Path) -> None:
    """Hold the study's lock. The whole study is copied first."""
    version = migrations.version_of(connection)
    if version == schema.FORMAT:
        return
    kept = folder / f"before-format-{version}"
    if not (kept / schema.DATABASE).exists() or staging.is_unfinished(kept):
        with staging.staged(kept) as draft:
            for name in (schema.DATABASE, *layout.own_files(folder), *layout.vault_files(folder)):
                for file in (folder / name, schema.journal_of(folder / name)):
                    if file.exists():
                        staging.copy_file(file, draft / file.relative_to(folder))
    migrations.upgrade(connection, "study", folder / schema.DATABASE, compare_rows=True)


def _create_database(folder: Path, clock: Clock) -> None:
    """It takes its name only when whole, so a study.db is never half made."""
    draft = staging.draft_of(folder / schema.DATABASE)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        records.found(connection, folder, read_plan_text(folder), clock)
    staging.put_in_place(draft, folder / schema.DATABASE)
