"""Which reference each subject has on each system. The data itself is in the vault."""

from dataclasses import dataclass

from muster_station.store.db.ledger import Ledger

_COLUMNS = "id, subject, system, handle, version, sha256, transaction_id, instance"
_OF_INSTANCE = "system = ? AND instance IS ?"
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
    instance: str | None


class References:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._valid: dict[tuple[str, str | None], dict[str, Reference]] = {}
        self._revoked = -1

    def valid(self, system: str, instance: str | None = None) -> dict[str, Reference]:
        """By subject. Held in memory, since every transaction asks and a crew can be large."""
        with self._ledger.lock:
            revoked = sum(self._ledger.additions[table] for table in _REVOKERS)
            revoked += self._ledger.rollbacks
            if revoked != self._revoked:
                self._valid, self._revoked = {}, revoked
            if (system, instance) not in self._valid:
                found = self._select("valid_references", _OF_INSTANCE, system, instance)
                self._valid[system, instance] = {known.subject: known for known in found}
            return self._valid[system, instance]

    def valid_of(self, subject: str) -> list[Reference]:
        """On every system, and of every instance."""
        return self._select("valid_references", "subject = ?", subject)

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
        instance: str | None = None,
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
                instance=instance,
            )
            (self.valid(system, instance)[subject],) = self._select(
                "reference_records", "id = ?", id
            )

    def void(self, id: str, reason: str, author: str | None) -> None:
        if not self._ledger.value("SELECT 1 FROM reference_voids WHERE reference_id = ?", id):
            self._ledger.add("reference_voids", reference_id=id, reason=reason, author=author)

    def _select(self, table: str, condition: str, *values: str | None) -> list[Reference]:
        sql = f"SELECT {_COLUMNS} FROM {table} WHERE {condition} ORDER BY id"
        return [Reference(*row) for row in self._ledger.rows(sql, *values)]
