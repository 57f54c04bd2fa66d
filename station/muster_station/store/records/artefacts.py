"""The register of artefacts. The last row with a code stands. Photographs are in the vault."""

from dataclasses import asdict, dataclass, fields

from muster_station.store.db.ledger import Ledger
from muster_station.store.records.station import Station


@dataclass(frozen=True)
class Artefact:
    code: str
    """Written on the object. It says nothing of the source, since it outlives an erasure."""
    subject: str
    """The source: whom it was made from."""
    species: str
    level: str
    instance: str | None
    """Which finger or eye it copies, if the plan tests several."""
    maker: str = ""
    materials: str = ""
    cost: float | None = None
    photo_sha256: str | None = None


_SELECT = f"""SELECT {", ".join(field.name for field in fields(Artefact))} FROM artefact_records r
    WHERE id = (SELECT max(id) FROM artefact_records WHERE subject = r.subject AND code = r.code)"""


class Artefacts:
    def __init__(self, ledger: Ledger, station: Station) -> None:
        self._ledger, self._station = ledger, station

    def all(self) -> list[Artefact]:
        rows = self._ledger.rows(f"{_SELECT} ORDER BY subject, species, code")
        return [Artefact(*row) for row in rows]

    def of(self, subject: str) -> list[Artefact]:
        rows = self._ledger.rows(f"{_SELECT} AND subject = ? ORDER BY species, code", subject)
        return [Artefact(*row) for row in rows]

    def put(self, artefact: Artefact) -> None:
        """Register it, or correct it."""
        self._ledger.add("artefact_records", **asdict(artefact), operator=self._station.operator)

    def destroyed(self) -> set[str]:
        sql = "SELECT detail FROM event_records WHERE kind = 'artefact_destroyed'"
        return set(self._ledger.column(sql))

    def of_the_erased(self) -> dict[str, str]:
        """The species of each artefact that was made from someone since erased, by its code."""
        sql = """SELECT json_extract(a.value, '$[0]'), json_extract(a.value, '$[1]')
            FROM tombstones t, json_each(t.artefacts) a ORDER BY 1"""
        return dict(self._ledger.rows(sql))

    def unwanted(self) -> list[Artefact]:
        """Those whose source has withdrawn from the study, or no longer agrees to artefacts."""
        if not (every := self.all()):
            return []
        refusing = self._ledger.column(
            """SELECT subject FROM facts WHERE topic = 'consent' AND about = 'artefacts'
                AND NOT value OR topic = 'status' AND about = 'withdrawn' AND value"""
        )
        return [artefact for artefact in every if artefact.subject in refusing]

    def to_destroy(self) -> dict[str, str]:
        """The species, by code, of each that may no longer be kept and is not known to be gone."""
        due = self.of_the_erased() | {one.code: one.species for one in self.unwanted()}
        gone = self.destroyed() if due else set()
        return {code: species for code, species in due.items() if code not in gone}
