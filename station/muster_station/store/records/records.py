"""Everything in one study.db, by topic."""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Final, Literal, Self, cast

from muster_station.clock import Clock
from muster_station.errors import MusterError
from muster_station.plan.load import load_plan
from muster_station.plan.model import Plan
from muster_station.store.db import audit, schema
from muster_station.store.db.ledger import Ledger
from muster_station.store.db.rows import listed
from muster_station.store.records.artefacts import Artefacts
from muster_station.store.records.events import Events
from muster_station.store.records.plans import Plans
from muster_station.store.records.references import References
from muster_station.store.records.station import Station
from muster_station.store.records.subjects import Subjects
from muster_station.store.records.transactions import Transactions
from muster_station.store.records.visits import Visits

Mode = Literal["live", "rehearsal"]
LOST = "lost"
"""A fact of the study, once for each sample or reference that a repair could not find."""
LOSS: Final = "loss_accepted"
"""The kind of event with which a repair goes on without something."""
LACKING = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM audit)"


class Records:
    def __init__(self, folder: Path, connection: sqlite3.Connection, clock: Clock) -> None:
        self.folder = folder
        self.clock = clock
        self.ledger = Ledger(connection, folder / schema.DATABASE, clock)
        self.atomic = self.ledger.atomic
        self.running: dict[str, str] = {}
        """The subjects whom a runner has now, each with their post, if they are at one."""
        self.station = Station(self.ledger)
        self.plans = Plans(self.ledger)
        self.subjects = Subjects(self.ledger, self.station, self.plans)
        self.visits = Visits(self.ledger, self.station)
        self.transactions = Transactions(self.ledger, self.station)
        self.references = References(self.ledger)
        self.artefacts = Artefacts(self.ledger, self.station)
        self.events = Events(self.ledger, self.station)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.close()
        schema.raise_if_damage(error, self.ledger.file)

    def close(self) -> None:
        self.ledger.connection.close()

    @property
    def plan(self) -> Plan:
        """The current version. A visit keeps the one that it began under."""
        return self.plans.current().plan

    @contextmanager
    def running_visit_of(self, subject: str, post: str) -> Iterator[None]:
        """Only one runner at a time may have a subject."""
        with self.ledger.lock:
            self.check_not_running(subject)
            self.running[subject] = post
        try:
            yield
        finally:
            del self.running[subject]

    def check_not_running(self, subject: str | None = None) -> None:
        """For a change that would take this subject's rows, or anyone's, from under a runner."""
        for who, post in self.running.copy().items():
            if subject in (None, who):
                where = f"at post {post}" if post else "in a visit"
                raise MusterError(f"{who} is {where} just now. Wait until that is over.")

    def barred_rule(self, plan: Plan) -> str:
        """`analysis.barred`, or what leaving it out meant when this study was made."""
        return plan.analysis.barred or self.fact("barred") or "planned"

    @property
    def plan_file_differs(self) -> bool:
        """Whether plan.toml is missing, broken, or says something else than the plan in force."""
        try:
            return load_plan(self.folder) != self.plan
        except MusterError:
            return True

    @property
    def id(self) -> str:
        """The same in every copy of the study."""
        return str(self.fact("study"))

    @property
    def mode(self) -> Mode | None:
        """None until the first visit. It never changes afterwards."""
        return cast(Mode | None, self.fact("mode"))

    @property
    def last_written(self) -> datetime:
        sql = f"SELECT id, source FROM audit WHERE {audit.NOT_A_LOG} ORDER BY id DESC LIMIT 1"
        id, table = self.ledger.rows(sql)[0]
        at = self.ledger.value(f'SELECT at FROM "{table}" WHERE id = ?', id)
        return datetime.fromisoformat(at or self.plans.current().at)

    @property
    def heads_digest(self) -> str:
        with self.ledger.lock:
            return audit.heads_digest(self.ledger.connection)

    @property
    def extent(self) -> audit.Extent:
        with self.ledger.lock:
            return audit.Extent.of(self.ledger.connection)

    @property
    def entries(self) -> int:
        """The length of the audit record."""
        return int(self.ledger.value("SELECT count(*) FROM audit"))

    def lacks(self, ids: Iterable[str]) -> set[str]:
        """Those of these rows that this copy has never had."""
        return set(self.ledger.column(LACKING, listed(ids)))

    def lost_items(self) -> set[str]:
        """Their absence is no fault. A copy that still has one keeps it, and passes it on."""
        return set(self.ledger.column("SELECT value FROM study_facts WHERE key = ?", LOST))

    def vault_items(self, subject: str) -> set[str]:
        """The digests of the samples, references, photographs and signatures in their file."""
        references = {known.sha256 for known in self.references.of(subject) if known.sha256}
        photos = {made.photo_sha256 for made in self.artefacts.of(subject) if made.photo_sha256}
        own = filter(None, [self.subjects.photograph(subject), *self.subjects.signed(subject)])
        return {*references, *photos, *own} | self.transactions.kept_samples(subject)

    def fact(self, key: str) -> str | None:
        sql = "SELECT value FROM study_facts WHERE key = ? ORDER BY id DESC LIMIT 1"
        value: str | None = self.ledger.value(sql, key)
        return value

    def set_fact(self, key: str, value: str) -> None:
        self.ledger.add("study_facts", key=key, value=value)


def found(connection: sqlite3.Connection, folder: Path, plan_text: str, clock: Clock) -> None:
    """Make an empty database a new study."""
    schema.create(connection)
    records = Records(folder, connection, clock)
    with records.atomic():
        records.set_fact("study", uuid.uuid4().hex)
        records.set_fact("barred", "attended")
        records.plans.add(plan_text, 1)
