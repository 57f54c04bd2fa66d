"""False accepts from an offline run on a study's own samples, once it is shown to act as live."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from muster_analysis.offline.matrix import Matrix
from muster_analysis.stats.inputs import Ints
from muster_analysis.stats.wording import counted
from muster_analysis.study import Frames, SystemResults
from muster_analysis.study.frames import attach
from muster_analysis.study.measures.definitions import ONCE
from muster_analysis.study.rows import COMPARED, GENUINE, MATCH
from muster_station.errors import MusterError
from muster_station.store.offline import runs, samples, upkeep
from muster_station.store.offline.records import OfflineRun

_DAMAGED = "An offline run is damaged: see 'muster verify'."


class Unusable(Exception):
    """Its text says what to do."""


@dataclass(frozen=True)
class CrossComparison:
    pairs: dict[str, pl.DataFrame]
    """For "fmr" and "far": `error` and `trials` by `person` and `target`, and a `row` of theirs."""
    reproduced: int
    """The live decisions that the run made again."""


def cross_comparison(frames: Frames, system: SystemResults) -> CrossComparison:
    """Each genuine transaction's samples meet everyone else's reference.

    FMR counts its first sample. FAR counts it as accepted if any of its samples matches. A failure
    to acquire, and a comparison without a score, is in neither.
    """
    parts = [_of_run(frames, system, run) for run in _runs_of(frames, system)]
    pairs = {key: pl.concat(part.pairs[key] for part in parts) for key in ("fmr", "far")}
    return CrossComparison(pairs, sum(part.reproduced for part in parts))


def _of_run(frames: Frames, system: SystemResults, run: OfflineRun) -> CrossComparison:
    matrix, layout = Matrix.of(run), run.layout
    probes = {probe.label: number for number, probe in enumerate(layout.probes)}
    columns = {subject: number for number, subject in enumerate(layout.gallery)}
    selection = system.selection
    attempts = pl.concat([selection.genuine_attempts, selection.impostor_attempts])
    attempts = attempts.select("row", "kind", "subject", "claimed", "person", attempt_id="id")
    live = frames.presentations.filter(COMPARED).select("id", "attempt_id", matched=MATCH)
    live = attach(live, attempts, "attempt_id").with_columns(
        probe=pl.col("id").replace_strict(probes, default=None, return_dtype=pl.Int64),
        column=pl.col("claimed").replace_strict(columns, default=None, return_dtype=pl.Int64),
    )
    live = live.drop_nulls(["row", "probe", "column"])
    if live.filter(GENUINE).is_empty() or system.plan.threshold is None:
        raise Unusable("The offline run repeats no live comparison, so it cannot be checked.")
    matches = matrix.matches(matrix.scores, system.plan.threshold)
    place = live["probe"].to_numpy(), live["column"].to_numpy()
    differing = (matches[place] != live["matched"].to_numpy()) | ~matrix.scored[place]
    if differing.any():
        raise Unusable(
            f"The offline run does not reproduce {differing.sum():,} of "
            f"{counted(live.height, 'live decision')}, so it cannot stand for the live system."
        )
    genuine = live.filter(GENUINE).sort("row", maintain_order=True)
    numbers = {subject: n for n, subject in enumerate(frames.subjects["subject"])}
    targets = np.array([numbers.get(subject, -1) for subject in layout.gallery], np.intp)
    compared = np.stack([matches, matrix.scored])
    pairs = {
        key: _by_pair(used, compared[:, used["probe"].to_numpy()], targets)
        for key, used in (("fmr", genuine.filter(ONCE)), ("far", genuine))
    }
    return CrossComparison(pairs, live.height)


def _by_pair(probes: pl.DataFrame, flags: np.ndarray, targets: Ints) -> pl.DataFrame:
    """`flags` says, for each probe and reference, whether it matched and whether it had a score."""
    firsts = probes.with_row_index("start").filter(ONCE)
    transactions = np.logical_or.reduceat(flags, firsts["start"].to_numpy().astype(np.intp), axis=1)
    people, first, owner = np.unique(
        firsts["person"].to_numpy(), return_index=True, return_inverse=True
    )
    counts = np.zeros((2, people.size, targets.size), np.int32)
    for number, presenter in enumerate(owner):
        counts[:, presenter] += transactions[:, number]
    who, whom = np.nonzero((counts[1] > 0) & (people[:, None] != targets) & (targets >= 0))
    return pl.DataFrame(
        {
            "error": counts[0, who, whom],
            "trials": counts[1, who, whom],
            "person": people[who].astype(np.intp),
            "target": targets[whom],
            "row": firsts["row"].to_numpy()[first][who],
        }
    )


def _runs_of(frames: Frames, system: SystemResults) -> list[OfflineRun]:
    """The last run of the system's own matcher on its own samples, for each instance."""
    study, plan = frames.snapshot, system.plan
    if plan.matcher is None or plan.mode != "verification":
        raise Unusable(
            "Only a 'matcher' in verification can be run offline. To judge live impostor "
            "transactions instead, take 'offline' out of a copy of the profile."
        )
    try:
        latest = {
            setup.origin.place: file
            for file, setup in runs.current(study.folder).items()
            if setup.system == system.name
            if setup.system_plan.matcher == plan.matcher or setup.simulated
        }
        places = [f"study/{name}" for name in samples.collections(study).get(system.name, ())]
        found = [runs.load(latest[place]) for place in places if place in latest]
    except MusterError as error:
        raise Unusable(_DAMAGED) from error
    current = [run for run in found if not samples.is_outdated(study, run.layout)]
    if len(current) < max(len(places), 1):
        raise Unusable("An offline run on the study's samples as they now are: 'muster offline'.")
    if any(upkeep.fault_in(study, run) for run in found):
        raise Unusable(_DAMAGED)
    return found
