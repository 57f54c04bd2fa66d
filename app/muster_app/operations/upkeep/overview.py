"""Where a study stands with its backups, its erasures and its vault."""

from dataclasses import dataclass
from pathlib import Path

from muster_station.store.backup import backup
from muster_station.store.erasure import out_of_reach
from muster_station.store.folder import copies
from muster_station.store.records import handsets as on_handsets
from muster_station.store.records import retention, tombstones
from muster_station.store.study import Study

expiry_reminder = retention.reminder


@dataclass(frozen=True)
class DataOverview:
    station: str
    stations: int
    automatic: Path | None
    backups: list[copies.Copy]
    stale: list[copies.Copy]
    on_devices: list[tombstones.DeviceReference]
    out_of_reach: list[str]
    copies_left: dict[str, Path]
    protection: str
    needs_recovery_key: bool
    expired: bool
    handsets: list[on_handsets.Handset]


def read(study: Study) -> DataOverview:
    return DataOverview(
        study.station.name,
        study.station.share[1],
        backup.automatic_folder(study),
        backup.managed(study.folder),
        backup.stale(study),
        tombstones.left_on_devices(study),
        out_of_reach.lines(study) if backup.deletions(study) else [],
        out_of_reach.other_copies(study),
        _protection(study),
        study.vault.needs_recovery_key,
        bool(retention.reminder(study)),
        on_handsets.in_study(study),
    )


def _protection(study: Study) -> str:
    if study.vault.key.is_temporary:
        return "Its key is only in this window's memory. Once that closes, nobody can open it."
    if not study.vault.protected:
        return "This rehearsal has no passphrase. It asks for one before a name or a real sample."
    if study.vault.needs_recovery_key:
        return "It has no recovery key: if the passphrase is forgotten, the samples are lost."
    return "The passphrase or the recovery key opens it. A change gives a new recovery key."
