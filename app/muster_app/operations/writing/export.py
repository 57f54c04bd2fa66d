"""Exporting a study's data. It works from a snapshot, so a station may be running."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path

from muster_analysis.export import writing
from muster_analysis.export.request import ExportRequest
from muster_app.operations import access, passphrase
from muster_station.errors import MusterError
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study


def export_open_study(study: Study, request: ExportRequest) -> tuple[Path, ...]:
    access.require(study, "export")
    with Snapshot(study.folder) as snapshot:
        vault = study.vault if request.private else None
        return writing.export(snapshot, request, vault, study.station.operator).paths


def export_folder(
    folder: Path, request: ExportRequest, ask: Callable[[], str], tell: Callable[..., None]
) -> tuple[Path, ...]:
    """A request that cannot be met is refused before `ask` asks for the passphrase."""
    with Snapshot(folder) as snapshot:
        access.require(snapshot, "export")
        writing.check(snapshot, request)
        if request.private and not passphrase.has_vault(folder):
            raise MusterError(f"{folder} has no vault, so no samples, names or notes.")
        vault = passphrase.open_vault(snapshot, ask) if request.private else None
        with closing(vault) if vault else nullcontext():
            issued = writing.export(snapshot, request, vault, access.operator(snapshot))
        if snapshot.mode == "rehearsal":
            tell("This study is a rehearsal.")
    tell(*issued.remarks)
    return issued.paths
