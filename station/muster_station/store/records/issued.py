"""The log of what has left a study: exports and reports, as events of the kind "export".

An event's detail is the path that was written, and its value says what went there. Entries go
into an audit chain of their own, so they need neither the station's lock nor the passphrase.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Final

from muster_station.clock import Clock
from muster_station.errors import StorageFault
from muster_station.store.db import audit, schema
from muster_station.store.records.records import Records
from muster_station.user_settings import settings_folder

KIND: Final = "export"
UNKNOWN_SINCE = "exports_unknown_since"
"""In `local`: the day from which a repair may have lost entries, since no stamp names them."""


def log(of: Records, path: Path, what: str, operator: str) -> Path | None:
    """Add an entry to study.db. If that cannot be written, give the file where it waits."""
    file = of.folder / schema.DATABASE
    if not file.exists():
        return None
    entry = {"path": str(path.absolute()), "what": what, "operator": operator}
    try:
        with closing(schema.connect(file, wait_s=10)) as connection:
            _add(own_chain(of, connection), **entry)
    except StorageFault:
        entry["what"] = f"{what}, on {Clock().date():%Y-%m-%d}"
        waiting = _waiting(of)
        waiting.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with waiting.open("a", encoding="utf-8") as lines:
            lines.write(json.dumps(entry) + "\n")
        return waiting
    return None


def catch_up(study: Records) -> None:
    """Take in the entries that waited on this computer while the study was read-only."""
    waiting = _waiting(study)
    if waiting.exists():
        records = own_chain(study, study.ledger.connection)
        with study.atomic():
            for line in waiting.read_text(encoding="utf-8").splitlines():
                _add(records, **json.loads(line))
        waiting.unlink()


def own_chain(of: Records, connection: sqlite3.Connection) -> Records:
    records = Records(of.folder, connection, Clock())
    records.ledger.chain_letter = audit.LOG_CHAIN
    return records


def add(records: Records, kind: str, detail: str, value: str, operator: str) -> None:
    signature = {"operator": operator, "station": records.station.name}
    records.ledger.add("event_records", kind=kind, detail=detail, value=value, **signature)


def _add(records: Records, path: str, what: str, operator: str) -> None:
    add(records, KIND, path, what, operator)


def _waiting(of: Records) -> Path:
    return settings_folder() / "exports" / f"{Path(of.id).name}.jsonl"
