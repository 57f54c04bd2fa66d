"""Computing a study's results, and saving them as an interim analysis.

The window imports this too, so Polars and SciPy are loaded only when results are computed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muster_app.operations import access
from muster_station.desk import interim
from muster_station.errors import MusterError
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study

if TYPE_CHECKING:
    from muster_analysis.schemes.judging import JudgedProfile
    from muster_analysis.study import Results


def compute(
    folder: Path,
    *,
    pool: bool = False,
    copied: Callable[[], None] | None = None,
    covered: bool = False,
) -> "Results":
    """A station cannot write while the study is copied. `copied` is called once that is over.

    A caller that keeps outcomes `covered` until `staffing.show_outcomes` needs no sign-in.
    """
    snapshot = Snapshot(folder)
    if not covered:
        access.require(snapshot, "results")
    if copied:
        copied()
    from muster_analysis.study import Frames, Results  # noqa: PLC0415

    return Results(Frames(snapshot), pool=pool)


def judge(results: "Results", profile: str | None = None) -> "JudgedProfile | None":
    """Against this profile, or else the plan's. None if neither is named."""
    from muster_analysis.schemes.judging import judge_profile  # noqa: PLC0415

    return judge_profile(results, profile or "") if profile or results.plan.profile.name else None


def interim_summary(results: "Results") -> dict[str, Any]:
    """Totals only: no subject, group, operator or Wald path, so erasure need not touch it."""
    from muster_analysis.study import plain  # noqa: PLC0415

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
            {
                "system": judged.system,
                "verdict": judged.verdict.value,
                "sentence": judged.sentence,
                "changed_after_outcomes": list(judged.changed_after_outcomes),
                "withdrawn": judged.withdrawn,
            }
            for judged in results.claims
        ],
        "flags": [
            {"kind": flag.kind, "system": flag.system, "message": flag.message}
            for flag in results.flags
        ],
    }


def save_interim(study: Study, found: dict[str, Any]) -> interim.Interim:
    access.require(study, "results")
    return interim.save(study, found["finished_visits"], found)
