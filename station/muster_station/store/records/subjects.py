"""Pseudonymous subjects, what is recorded about them, and how they are related."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

from muster_station.protocol.pseudonyms import number_of, pseudonym
from muster_station.store.db.ledger import Ledger
from muster_station.store.records.plans import Plans
from muster_station.store.records.station import Station

Topic = Literal[
    "demographic", "consent", "consent_by", "habituation", "characteristic", "gallery", "level",
    "status", "document", "booking",
]  # fmt: skip
"""`about` is a field, a scope (twice), a system (thrice), a condition, a word such as "language",
and "photograph" or "signed", whose value is the digest of an item in the vault.
For a booking it is the visit's number."""
Relation = Literal["same", "twin", "relative", "distinct"]


class Subjects:
    def __init__(self, ledger: Ledger, station: Station, plans: Plans) -> None:
        self._ledger = ledger
        self._station = station
        self._plans = plans
        self._agreeing: dict[str, tuple[tuple[int, int, int], set[str]]] = {}

    def all(self) -> list[str]:
        """The crew, in order of registration. Second registrations are left out."""
        return self._ledger.column(
            """SELECT subject FROM subject_records
            WHERE subject NOT IN (SELECT subject FROM duplicates) ORDER BY id"""
        )

    def registered(self) -> set[str]:
        return set(self._ledger.column("SELECT subject FROM subject_records"))

    def exists(self, subject: str) -> bool:
        return bool(self._ledger.value("SELECT 1 FROM subject_records WHERE subject = ?", subject))

    def record_id(self, subject: str) -> str:
        """These sort in order of registration."""
        return str(self._ledger.value("SELECT id FROM subject_records WHERE subject = ?", subject))

    def record_ids(self) -> dict[str, str]:
        """By pseudonym. Unlike a pseudonym, an id can never be given to a second person."""
        return dict(self._ledger.rows("SELECT subject, id FROM subject_records ORDER BY id"))

    def demographics(self) -> list[dict[str, Any]]:
        return [dict(row) for row in self._ledger.rows("SELECT * FROM subjects ORDER BY subject")]

    def next_pseudonyms(self, count: int) -> list[str]:
        """From this station's share of the numbers. An erased subject's is never used again."""
        used, (index, stations) = self.numbers_used(), self._station.share
        first = self._station.first_number
        share = itertools.count(first + (index - first) % stations, stations)
        free = (number for number in share if number not in used)
        return [pseudonym(number) for number in itertools.islice(free, count)]

    def numbers_used(self) -> set[int]:
        erased = self._ledger.column("SELECT subject_number FROM tombstones")
        return {*map(number_of, self.registered()), *erased}

    def add(self, subject: str) -> None:
        self._ledger.add("subject_records", subject=subject, **self._station.signature)

    def facts(self, subject: str, topic: Topic, version: str | None = None) -> dict[str, Any]:
        sql = "SELECT about, value, version FROM facts WHERE subject = ? AND topic = ?"
        rows = self._ledger.rows(f"{sql} AND value NOTNULL", subject, topic)
        return {about: value for about, value, held in rows if version in (None, held)}

    def crew_facts(self, topic: Topic, about: str) -> dict[str, Any]:
        sql = "SELECT subject, value FROM facts WHERE topic = ? AND about = ? AND value NOTNULL"
        return dict(self._ledger.rows(sql, topic, about))

    def everyones_facts(
        self, topic: Topic, version: str | None = None
    ) -> defaultdict[str, dict[str, Any]]:
        found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        sql = "SELECT subject, about, value, version FROM facts WHERE topic = ? AND value NOTNULL"
        for subject, about, value, held in self._ledger.rows(sql, topic):
            if version in (None, held):
                found[subject][about] = value
        return found

    def assigned_before(self, id: str) -> set[str]:
        """Those who had a level of a condition between subjects by the time of this row."""
        sql = "SELECT subject FROM subject_facts WHERE topic = 'level' AND id <= ?"
        return set(self._ledger.column(sql, id))

    def agreeing(self, scope: str) -> set[str]:
        """Those whose latest answer to this scope is a yes that stands.

        A minor's own yes does not, though it does again if the age was a slip and is put right.
        The answer is held in memory, since every impostor transaction asks.
        """
        of_age = self._plans.current().plan.consent.age
        revision = self._ledger.additions["subject_facts"], self._ledger.rollbacks, of_age
        if scope not in self._agreeing or self._agreeing[scope][0] != revision:
            answers, ways = self.crew_facts("consent", scope), self.crew_facts("consent_by", scope)
            unguarded = {
                subject
                for subject, age in self.crew_facts("demographic", "age").items()
                if isinstance(age, int) and age < of_age
                if ways.get(subject, "").startswith("subject/")
            }
            self._agreeing[scope] = revision, {s for s in answers if answers[s]} - unguarded
        return self._agreeing[scope][1]

    def set_facts(
        self, subject: str, topic: Topic, facts: Mapping[str, object], version: str | None = None
    ) -> None:
        """Only what changes is added, and what it replaces stays as history. None is unknown."""
        with self._ledger.atomic():
            known = self.facts(subject, topic, version)
            for about, value in facts.items():
                if known.get(about) != value:
                    self._ledger.add(
                        "subject_facts",
                        subject=subject,
                        topic=topic,
                        about=about,
                        value=value,
                        version=version,
                        operator=self._station.operator,
                    )

    def set_consent(
        self, subject: str, answers: Mapping[str, bool | None], version: str, by: str
    ) -> None:
        """`by` says who answered and how, such as "guardian/paper"."""
        ways = {scope: None if answer is None else by for scope, answer in answers.items()}
        with self._ledger.atomic():
            self.set_facts(subject, "consent", answers, version)
            self.set_facts(subject, "consent_by", ways, version)

    def consent_days(self, subject: str) -> dict[str, str]:
        """By scope, the local date of the last answer."""
        return dict(
            self._ledger.rows(
                """SELECT about, date(max(at), 'localtime') FROM facts
                WHERE subject = ? AND topic IN ('consent', 'consent_by') GROUP BY about""",
                subject,
            )
        )

    def signed(self, subject: str) -> list[str]:
        """The digests of every signed consent, oldest first. A later one replaces none."""
        return self._ledger.column(
            """SELECT value FROM subject_facts
            WHERE subject = ? AND topic = 'document' AND about = 'signed' ORDER BY id""",
            subject,
        )

    def photograph(self, subject: str) -> str | None:
        """The digest of their identity photograph."""
        return self.facts(subject, "document").get("photograph")

    def link(self, subject: str, other: str, relation: Relation) -> None:
        operator = self._station.operator
        self._ledger.add(
            "subject_links", subject=subject, other=other, relation=relation, operator=operator
        )

    def links(self) -> dict[tuple[str, str], Relation]:
        """The last word on each pair, 'distinct' too."""
        rows = self._ledger.rows("SELECT subject, other, relation FROM subject_links ORDER BY id")
        last = {frozenset(pair): (*pair, relation) for *pair, relation in rows}
        return {(subject, other): relation for subject, other, relation in last.values()}

    def duplicates(self) -> list[tuple[str, str]]:
        """Each second registration, with the first."""
        return [tuple(row) for row in self._ledger.rows("SELECT * FROM duplicates ORDER BY 1, 2")]

    def original_of(self, subject: str) -> str | None:
        """The first registration, if this is a second one."""
        sql = "SELECT original FROM duplicates WHERE subject = ?"
        found: str | None = self._ledger.value(sql, subject)
        return found

    def relatives(self, subject: str) -> dict[str, Relation]:
        rows = self._ledger.rows(
            """SELECT other, relation FROM relations WHERE subject = ?1
            UNION SELECT subject, relation FROM relations WHERE other = ?1""",
            subject,
        )
        return dict(rows)
