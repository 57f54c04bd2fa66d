"""Makes one export from a snapshot of the study."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from muster_analysis.export import dictionary, formats, private, supplier_tables
from muster_analysis.export.dictionary import Table
from muster_analysis.export.issuing import Issued, issue, without_secrets
from muster_analysis.export.request import ExportRequest
from muster_analysis.suppliers.supplier import NOTICE, Supplier
from muster_station.errors import MusterError
from muster_station.store.erasure import amendments
from muster_station.store.extract import Extract, Selection
from muster_station.store.folder import outputs
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault.vault import Vault

_NOT_VIEWS = ("study", "subjects", "names", "notes", "samples", "dictionary")
_MODES = {
    "live": "live",
    "rehearsal": "rehearsal: simulated or replayed, and no evidence about a real product",
    None: "not begun",
}


def export(
    snapshot: Snapshot,
    request: ExportRequest,
    vault: Vault | None = None,
    operator: str | None = None,
) -> Issued:
    """`vault` is needed only for samples, names or notes."""
    check(snapshot, request)
    supplier = Supplier(snapshot, request.supplier) if request.supplier else None
    with outputs.scratch_beside(request.out) as scratch:
        database, draft = scratch / "tables.db", scratch / "export"
        samples = draft / "samples" if request.is_folder else scratch / "samples"
        if request.is_folder:
            draft.mkdir()
        if request.format == "scores":
            _write_scores(snapshot, request, supplier, draft)
        else:
            with closing(Extract(snapshot, database, _selection(request, supplier))) as extract:
                tables = _fill(extract, snapshot, request, supplier)
                tables += _fill_private(extract, request, vault, samples)
                if request.notes:
                    extract.put_reasons(amendments.reasons(snapshot, vault))
                tables.append(last := dictionary.tables()["dictionary"])
                extract.add(last.name, last.types, dictionary.entries(tables))
                if request.format != "sqlite":
                    _WRITERS[request.format](extract, tables, draft)
        drafts = (database if request.format == "sqlite" else draft, samples)
        made = [(done, *place) for done, place in zip(drafts, request.places, strict=False)]
        return issue(snapshot, made, str(request), operator)


_WRITERS = {"csv": formats.write_csv, "xlsx": formats.write_xlsx, "parquet": formats.write_parquet}


def check(snapshot: Snapshot, request: ExportRequest) -> None:
    """Refuses what cannot be done, before anyone is asked for a passphrase."""
    for out, kind in request.places:
        outputs.check(out, kind)
    last = max(len(version.plan.visits) for version in snapshot.plans.all())
    if beyond := [visit for visit in request.visits if not 1 <= visit <= last]:
        raise MusterError(f"There is no visit {beyond[0]}. The plan has visits 1 to {last}.")
    if request.supplier and (request.names or request.notes):
        raise MusterError("A supplier's export holds no names or notes. Leave them out.")
    if request.format == "scores" and request.private:
        raise MusterError("Score files hold no samples, names or notes. Choose another format.")


def _selection(request: ExportRequest, supplier: Supplier | None) -> Selection:
    if supplier is None:
        return Selection(request.visits, rewrites={("plans", "text"): without_secrets})
    return Selection(request.visits, supplier.systems, supplier_tables.rewrites(supplier))


def _fill(
    extract: Extract, snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None
) -> list[Table]:
    columns, crew = snapshot.table("subjects")
    if supplier:
        columns, crew = supplier_tables.subjects(supplier, snapshot, columns, crew)
    tables = dictionary.tables(columns[1:])
    extract.add("study", tables["study"].types, _about(snapshot, request, supplier).items())
    extract.add("subjects", tables["subjects"].types, crew)
    views = [table for table in tables.values() if table.name not in _NOT_VIEWS]
    for view in views:
        extract.copy(view.name, view.types)
    return [tables["study"], tables["subjects"], *views]


def _fill_private(
    extract: Extract, request: ExportRequest, vault: Vault | None, samples: Path
) -> list[Table]:
    sources: dict[str, Callable[[Extract, Vault], Any]] = {
        "samples": partial(private.write_samples, folder=samples),
        "names": private.names,
        "notes": private.notes,
    }
    tables = [dictionary.tables()[part] for part in request.private]
    for table in tables:
        if vault is None:
            raise MusterError(f"The {table.name} are in the vault. Unlock it first.")
        extract.add(table.name, table.types, list(sources[table.name](extract, vault)))
    return tables


def _about(snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None) -> dict[str, str]:
    erased = snapshot.table("tombstones", "id")[1] and snapshot.table("erasures")[1]
    return {
        "title": supplier.title if supplier else snapshot.plan.title,
        "study": snapshot.id,
        "mode": _MODES[snapshot.mode],
        "contents": str(request),
        "plan_version": str(snapshot.plans.current().plan_version),
        "erased_subjects": str(len(erased)),
        "audit_digest": snapshot.heads_digest,
        "software": f"Muster {version('muster-station')}",
    } | ({"withheld": NOTICE} if supplier else {})


def _write_scores(
    snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None, folder: Path
) -> None:
    from muster_analysis.export.score_files import write_scores
    from muster_analysis.study import Frames, Results

    every = Results(Frames(snapshot)).systems.values()
    systems = [system for system in every if supplier is None or system.name in supplier.systems]
    about = _about(snapshot, request, supplier)
    heading = "\n".join(f"{key}: {value}" for key, value in about.items())
    write_scores(systems, request.visits, folder, heading)
