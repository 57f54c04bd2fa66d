"""Which reference each subject has on each system. The data itself is in the vault."""

from dataclasses import dataclass

from muster_station.store.db.ledger import Ledger

_COLUMNS = "id, subject, system, handle, version, sha256, transaction_id"
_REVOKERS = ("reference_voids", "subject_links", "tombstones")


@dataclass(frozen=True)
class Reference:
    id: str
    subject: str
    system: str
    handle: str
    version: int
    sha256: str | None
    transaction_id: str


class References:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._valid: dict[str, dict[str, Reference]] = {}
        self._revoked = -1

    def valid(self, system: str) -> dict[str, Reference]:
        """By subject. Held in memory, since every transaction asks and a crew can be large."""
        with self._ledger.lock:
            revoked = sum(self._ledger.additions[table] for table in _REVOKERS)
            revoked += self._ledger.rollbacks
            if revoked != self._revoked:
                self._valid, self._revoked = {}, revoked
            if system not in self._valid:
                found = self._select("valid_references", "system = ?", system)
                self._valid[system] = {reference.subject: reference for reference in found}
            return self._valid[system]

    def station_of(self, reference: Reference) -> str:
        sql = "SELECT station FROM transaction_starts WHERE transaction_id = ?"
        return str(self._ledger.value(sql, reference.transaction_id))

    def of(self, subject: str) -> list[Reference]:
        """Every version that the subject has had, void ones too."""
        return self._select("reference_records", "subject = ?", subject)

    def made_in(self, transaction_id: str) -> list[Reference]:
        return self._select("reference_records", "transaction_id = ?", transaction_id)

    def is_taken(self, handle: str) -> bool:
        return bool(self._ledger.value("SELECT 1 FROM reference_records WHERE handle = ?", handle))

    def add(
        self,
        subject: str,
        system: str,
        handle: str,
        version: int,
        sha256: str | None,
        transaction_id: str,
    ) -> None:
        with self._ledger.atomic():
            id = self._ledger.add(
                "reference_records",
                subject=subject,
                system=system,
                handle=handle,
                version=version,
                sha256=sha256,
                transaction_id=transaction_id,
            )
            (self.valid(system)[subject],) = self._select("reference_records", "id = ?", id)

    def void(self, id: str, reason: str, author: str | None) -> None:
        if not self._ledger.value("SELECT 1 FROM reference_voids WHERE reference_id = ?", id):
            self._ledger.add("reference_voids", reference_id=id, reason=reason, author=author)

    def _select(self, table: str, condition: str, value: str) -> list[Reference]:
        sql = f"SELECT {_COLUMNS} FROM {table} WHERE {condition} ORDER BY id"
        return [Reference(*row) for row in self._ledger.rows(sql, value)]
