"""What happened beside the transactions: guidance, faults, hand-overs and the room's readings."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, get_args

from muster_station.ports import UNITS, Reading
from muster_station.store.db.ledger import Ledger, timestamp
from muster_station.store.records.station import Station

EventKind = Literal[
    "reopened", "briefing", "training", "acclimatization_skipped", "guidance", "extra_guidance",
    "read_aloud", "note", "condition", "visit_condition", "rating", "wrong_presentation",
    "words_confirmed", "words_wrong", "playback", "replay", "pause", "deferred", "hand_over",
    "intervention", "checked_in_anyway", "wrong_pin", "equipment_fault", "system_failure",
    "cancel_ignored", "clock_jump", "sensor_silent", "sensor_back", "target_substituted",
    "reference_polluted", "reference_restored", "forgotten", "device_erased", "void", "correction",
    "re_enrolment", "reassignment", "roster_imported", "badge_issued", "badge_reissued",
    "badge_lost", "pin_shown", "pin_reset", "interim_analysis", "outcomes_shown", "offline_run",
    "corpus_imported", "export", "retention_ended", "split", "loss_accepted", "passphrase_changed",
    "near_identical", "failures_confirmed", "shared_display", "level_corrected", "room_overridden",
    "key_undone", "event_retracted", "review", "wiped", "stray_decision",
    "bona_fide_giver", "artefact_destroyed", "photo_deleted",
    "sent_to_post", "waited", "post_paired", "post_revoked", "link_lost",
    "age_checked", "consent_printed", "photograph_checked",
    "report_issued", "staff_changed",
]  # fmt: skip
"""docs/data.md says what each one means."""
EVENT_KINDS: tuple[EventKind, ...] = get_args(EventKind)


@dataclass(frozen=True)
class Event:
    id: str
    time: str
    kind: EventKind
    subject: str | None
    visit: int | None
    system: str | None
    detail: str | None
    value: str | float | None
    operator: str
    transaction_id: str | None


_SELECT = f"SELECT {', '.join(field.name for field in fields(Event))} FROM events"


class Events:
    """A detail is never an operator's free text, which goes to the vault through `Study.note`."""

    def __init__(self, ledger: Ledger, station: Station) -> None:
        self._ledger = ledger
        self._station = station

    def add(
        self,
        kind: EventKind,
        *,
        subject: str | None = None,
        visit_id: str | None = None,
        transaction_id: str | None = None,
        attempt_id: str | None = None,
        system: str | None = None,
        detail: str | None = None,
        value: str | float | None = None,
    ) -> str:
        return self._ledger.add(
            "event_records",
            kind=kind,
            subject=subject,
            visit_id=visit_id,
            transaction_id=transaction_id,
            attempt_id=attempt_id,
            system=system,
            detail=detail,
            value=value,
            **self._station.signature,
        )

    def in_visit(self, visit_id: str) -> list[Event]:
        return self._where("visit_id = ?", visit_id)

    def in_visits_of(self, subject: str, kind: EventKind) -> list[Event]:
        held = "visit_id IN (SELECT id FROM all_visits WHERE subject = ?)"
        return self._where(f"{held} AND kind = ?", subject, kind)

    def of_kind(self, kind: EventKind) -> list[Event]:
        return self._where("kind = ?", kind)

    def add_readings(
        self, sensor: str, readings: Iterable[Reading], fresh_s: float, post: str | None = None
    ) -> None:
        with self._ledger.atomic():
            for reading in readings:
                self._ledger.add(
                    "reading_records",
                    sensor=sensor,
                    quantity=reading.quantity,
                    value=reading.value,
                    unit=UNITS[reading.quantity],
                    fresh_s=fresh_s,
                    station=self._station.name,
                    post=post,
                )

    def readings(
        self, quantity: str, since: datetime, post: str | None = None
    ) -> list[tuple[datetime, str, float]]:
        """This station's readings, as time, sensor and value.

        For a `post` they are its own, or those of no post if it has not read this quantity since
        the last amendment.
        """
        rows = self._ledger.rows(
            """SELECT at, sensor, value, post FROM reading_records
            WHERE quantity = ? AND station = ? AND at >= ? ORDER BY at""",
            quantity,
            self._station.name,
            timestamp(since),
        )
        if post is not None:
            own = self._ledger.value(
                """SELECT post FROM reading_records
                WHERE quantity = ? AND station = ? AND post = ?
                    AND at >= (SELECT max(at) FROM plan_versions) LIMIT 1""",
                quantity,
                self._station.name,
                post,
            )
            rows = [row for row in rows if row["post"] == own]
        return [(datetime.fromisoformat(at), sensor, value) for at, sensor, value, _ in rows]

    def _where(self, condition: str, *values: str) -> list[Event]:
        rows = self._ledger.rows(f"{_SELECT} WHERE {condition} ORDER BY id", *values)
        return [Event(*row) for row in rows]
