"""Makes one export from a snapshot of the study."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from muster_analysis.export import formats, private, supplier_tables
from muster_analysis.export.issuing import Issued, issue, without_secrets
from muster_analysis.export.request import ExportRequest
from muster_analysis.export.score_files import write_scores
from muster_analysis.study import Frames, Results
from muster_analysis.suppliers.supplier import NOTICE, Supplier
from muster_station.errors import MusterError
from muster_station.store.db import dictionary
from muster_station.store.db.dictionary import TableEntry
from muster_station.store.db.flat_table import FlatTable
from muster_station.store.erasure import amendments
from muster_station.store.extract import Extract
from muster_station.store.folder import outputs
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault.vault import Vault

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
    if request.private and vault is None:
        raise MusterError(f"The {request.private[0]} are in the vault. Unlock it first.")
    supplier = Supplier(snapshot, request.supplier) if request.supplier else None
    with outputs.scratch_beside(request.out) as scratch:
        database, draft = scratch / "tables.db", scratch / "export"
        samples = draft / "samples" if request.is_folder else scratch / "samples"
        if request.is_folder:
            draft.mkdir()
        if request.format == "scores":
            _write_scores(snapshot, request, supplier, draft)
        else:
            with _extract(snapshot, request, supplier, database) as extract:
                if vault:
                    private.fill(extract, vault, samples)
                extract.put_reasons(amendments.reasons(snapshot, vault if request.notes else None))
                if request.format != "sqlite":
                    formats.WRITERS[request.format](extract, draft)
        drafts = (database if request.format == "sqlite" else draft, samples)
        made = [(done, *place) for done, place in zip(drafts, request.places, strict=False)]
        return issue(snapshot, made, str(request), operator)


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


@contextmanager
def _extract(
    snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None, file: Path
) -> Iterator[Extract]:
    """With every table filled, but for those that come from the vault."""
    columns, crew = snapshot.table("subjects")
    if supplier:
        columns, crew = supplier_tables.subjects(supplier, snapshot, columns, crew)
    described = dictionary.tables(columns[1:])
    flat = _flat_table(snapshot, supplier, described["flat"], columns[1:])
    described["flat"] = flat.table
    tables = [t for t in described.values() if t.source != "vault" or t.name in request.private]
    own_rows: dict[str, Iterable[Sequence[object]]] = {
        "study": _about(snapshot, request, supplier).items(),
        "subjects": crew,
        "dictionary": dictionary.rows(tables),
    }
    systems = supplier.systems if supplier else ()
    with closing(Extract(snapshot, file, tables, request.visits, systems)) as extract:
        for table in tables:
            if table.source == "export":
                extract.add(table, own_rows[table.name])
            elif table.source == "join":
                extract.join(flat)
            elif table.source == "view" and supplier:
                extract.copy(table, supplier_tables.rewrites(supplier, table))
            elif table.source == "view":
                extract.copy(table, {"text": without_secrets} if table.name == "plans" else {})
        yield extract


def _flat_table(
    snapshot: Snapshot, supplier: Supplier | None, described: TableEntry, fields: Sequence[str]
) -> FlatTable:
    """A supplier's table of subjects holds bands already."""
    plans = [version.plan for version in snapshot.plans.all()]
    flat = FlatTable(described, with_relations=supplier is None)
    declared = {name: field for plan in plans for name, field in plan.crew.fields.items()}
    bands = {name: field.group_of for name, field in declared.items() if field.bands}
    flat.add_fields(fields, {} if supplier else bands)
    names = {n: None for plan in plans for n in (*plan.conditions, *plan.procedure.conditions)}
    flat.add_conditions(supplier.neutral("condition", name) if supplier else name for name in names)
    return flat


def _about(snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None) -> dict[str, str]:
    return {
        "title": supplier.title if supplier else snapshot.plan.title,
        "study": snapshot.id,
        "mode": _MODES[snapshot.mode],
        "contents": str(request),
        "plan_version": str(snapshot.plans.current().plan_version),
        "erased_subjects": str(snapshot.count_erased()),
        "audit_digest": snapshot.heads_digest,
        "software": f"Muster {version('muster-station')}",
    } | ({"withheld": NOTICE} if supplier else {})


def _write_scores(
    snapshot: Snapshot, request: ExportRequest, supplier: Supplier | None, folder: Path
) -> None:
    every = Results(Frames(snapshot)).systems.values()
    systems = [system for system in every if supplier is None or system.name in supplier.systems]
    about = _about(snapshot, request, supplier)
    heading = "\n".join(f"{key}: {value}" for key, value in about.items())
    write_scores(systems, request.visits, folder, heading)
