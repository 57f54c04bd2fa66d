"""What an interim analysis keeps of a study's results, and how the kept ones are listed."""

from typing import TYPE_CHECKING, Any

from muster_app.tabulation.table import Row, Table
from muster_station.desk import interim
from muster_station.errors import MusterError
from muster_station.store.records.records import Records
from muster_station.store.study import Study

if TYPE_CHECKING:
    from muster_analysis.study import Results


def summary(results: "Results") -> dict[str, Any]:
    """Totals only: no subject, group, operator or Wald path, so erasure need not touch it."""
    from muster_analysis.study import plain

    if not results.progress.started:
        raise MusterError("No visit has been held yet, so there is no interim analysis to save.")
    return {
        "rehearsal": results.rehearsal,
        "plan_version": max(results.frames.plans),
        "pooled": results.pooled,
        "heads_digest": results.frames.snapshot.heads_digest,
        "subjects": results.progress.started,
        "finished_visits": results.progress.finished_visits,
        "systems": {label: plain(system.rates) for label, system in results.systems.items()},
        "claims": [
            {"system": judged.system, "verdict": judged.verdict.value, "sentence": judged.sentence}
            for judged in results.claims
        ],
        "flags": [
            {"kind": flag.kind, "system": flag.system, "message": flag.message}
            for flag in results.flags
        ],
    }


def save(study: Study, found: dict[str, Any]) -> interim.Interim:
    return interim.save(study, found["finished_visits"], found)


def table(study: Records) -> Table:
    rows = tuple(
        Row(
            (
                kept.time[:16].replace("T", " "),
                kept.operator,
                ", ".join(sorted({f["kind"].replace("_", " ") for f in kept.summary["flags"]}))
                or "none",
                f"{kept.finished_visits:,}",
                str(kept.summary["plan_version"]),
            )
        )
        for kept in interim.saved(study)
    )
    return Table("Interim analyses", ("Saved, UTC", "By", "Warnings", "Visits", "Plan"), rows, 3)
