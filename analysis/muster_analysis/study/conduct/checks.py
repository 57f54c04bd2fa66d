"""Signs that collection or a system is not working as planned (7.3.7 b).

A sound study should raise none, so each statistical check asks for strong evidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
import scipy

from muster_analysis.stats.wording import counted, percent, share
from muster_analysis.study.conduct import drift
from muster_analysis.study.measures.counting import Counted
from muster_analysis.study.measures.definitions import NAMES
from muster_analysis.study.measures.scores import first_scores
from muster_analysis.study.rows import COMPARED, ENROLMENT, GENUINE, PENDING, RUN, VOID
from muster_analysis.study.system import SystemResults
from muster_station.plan.crew import HABITUATION

if TYPE_CHECKING:
    from muster_analysis.study.results import Results

Kind = Literal[
    "constant_scores", "reversed_scores", "failing", "drift", "imbalance", "missing_data", "voids",
    "near_identical", "system_failures",
]  # fmt: skip

ENOUGH = 5
"""Fewer scores or events than this show nothing."""
MOST_VOIDS = 0.05
MOST_MISSING = 0.1
_BY_DESIGN = ("absent", "no_consent", "outside_gallery", "failed_to_enrol", "no_samples")


@dataclass(frozen=True)
class Flag:
    kind: Kind
    system: str | None
    message: str
    """It names no person."""
    operator: str | None = None

    def __str__(self) -> str:
        about = [self.system, self.operator and f"operator {self.operator}"]
        return ": ".join(filter(None, (", ".join(filter(None, about)), self.message)))


def flags(results: "Results") -> Iterator[Flag]:
    for system in results.systems.values():
        found = [
            *_scores(system),
            *_system_failures(system),
            *(("drift", message) for message in drift.signs(system.selection, results.planned)),
            *_missing(system),
            *_voids(system),
            *_near_identical(system, results.frames.events),
        ]
        yield from (Flag(kind, system.label, message) for kind, message in found)
        yield from _operators(system)
    yield from _imbalance(results)
    yield from _unequal_habituation(results)
    yield from _gaps(results)


def _scores(system: SystemResults) -> Iterator[tuple[Kind, str]]:
    scores = pl.concat([side["value"] for side in first_scores(system.selection)]).drop_nulls()
    curve = system.curve
    if len(scores) >= 2 * ENOUGH and scores.n_unique() == 1:
        yield "constant_scores", f"All {len(scores):,} scores are {scores[0]:g}. Check the matcher."
    elif curve and min(curve.det.mated, curve.det.non_mated) >= 4 and _is_reversed(system):
        other = "similarity" if system.plan.scores == "distance" else "distance"
        yield (
            "reversed_scores",
            "The scores look reversed: impostors mostly score better than genuine users. "
            f'If they are {other} scores, write scores = "{other}" in the plan.',
        )
    else:
        for key in ("fte", "fta", "fnmr", "fmr", "fnir", "fpir"):
            found = system.rates.get(key)
            if found and found.errors >= ENOUGH and found.errors > 0.75 * found.trials:
                mend = "the device" if key.startswith("ft") else "the threshold and score direction"
                yield "failing", f"{NAMES[key]} is {_share(found)}. Check {mend}."


def _system_failures(system: SystemResults) -> Iterator[tuple[Kind, str]]:
    run = system.selection.rows.transactions.select("disposition", "reason").filter(RUN)
    if failures := run.filter(reason="system_failure").height:
        yield (
            "system_failures",
            f"{failures:,} of {run.height:,} transactions ended in a system failure: it hung, "
            "crashed or gave an invalid answer. They count against it. The notes of its "
            "system_failure events give the cause.",
        )


def _is_reversed(system: SystemResults) -> bool:
    """A system that merely guesses has an area under the ROC near one half, on either side."""
    assert system.curve is not None
    det = system.curve.det
    spread = np.sqrt((det.mated + det.non_mated + 1) / (12 * det.mated * det.non_mated))
    return det.looks_reversed and bool(det.auc < 0.5 - 2 * spread)


def _missing(system: SystemResults) -> Iterator[tuple[Kind, str]]:
    rows = system.selection.rows
    due = rows.transactions.select("disposition", "reason").filter(~PENDING, ~VOID)
    lost = due.filter(~pl.col("reason").is_in(_BY_DESIGN), disposition="not_run")
    if _is_much(lost.height, due.height):
        why = ", ".join(reason.replace("_", " ") for reason in lost["reason"].unique().sort())
        yield (
            "missing_data",
            f"{lost.height:,} of {due.height:,} transactions were not run ({why}).",
        )
    compared = rows.attempts.select("outcome", "score").filter(COMPARED)
    unscored = compared["score"].null_count()
    if system.plan.scores != "none" and not system.selection.searches and unscored:
        yield "missing_data", f"{unscored:,} of {compared.height:,} comparisons have no score."
    accepted = rows.transactions.filter(accepted=True)
    if _is_much(untimed := accepted["duration_s"].null_count(), accepted.height):
        yield "missing_data", f"{untimed:,} of {accepted.height:,} successes have no duration."
    run = rows.transactions.select("person", "station", "kind", "disposition").filter(RUN)
    enrolled = run.filter(ENROLMENT).drop_nulls("station")
    probes = run.filter(GENUINE).join(enrolled, "person", "semi")
    away = probes.join(enrolled, ["person", "station"], "anti").height
    if _is_much(away, probes.height):
        message = f"{away:,} of {probes.height:,} genuine transactions were not at the station"
        yield "imbalance", f"{message} where the subject enrolled."


def _voids(system: SystemResults) -> Iterator[tuple[Kind, str]]:
    voids = system.voids
    if voids.overall.errors >= ENOUGH and voids.overall.errors > MOST_VOIDS * voids.overall.trials:
        yield "voids", f"{_share(voids.overall)} of transactions are void."
    wrong, right = voids.by_outcome["wrong"], voids.by_outcome["right"]
    if _is_above(wrong, right.errors, right.trials):
        yield (
            "voids",
            f"{_share(wrong)} of the system's errors were voided, but {_share(right)} of its "
            "right results. Compare the rates with voids.",
        )


def _near_identical(system: SystemResults, events: pl.DataFrame) -> Iterator[tuple[Kind, str]]:
    run = system.selection.rows.transactions.select("transaction_id", "disposition").filter(RUN)
    if count := events.filter(kind="near_identical").join(run, "transaction_id", "semi").height:
        yield (
            "near_identical",
            f"{counted(count, 'sample')} hardly differed from the one before, so one presentation "
            "may have been counted more than once. See the near_identical events.",
        )


def _operators(system: SystemResults) -> Iterator[Flag]:
    every = system.voids.overall
    for operator, own in system.voids.by_operator.items():
        errors, trials = every.errors - own.errors, every.trials - own.trials
        if _is_above(own, errors, trials):
            message = (
                f"{_share(own)} of one operator's transactions are void, "
                f"but {percent(errors / trials)} of the others'."
            )
            yield Flag("voids", system.label, message, operator)


def _imbalance(results: "Results") -> Iterator[Flag]:
    # Each visit's orders are level to within one row, and a row can fill a place twice.
    slack = 2 * len(results.progress.visits)
    for name, positions in results.balance.positions.items():
        predecessors = list(results.balance.predecessors[name].values())
        for what, counts in (("positions", positions), ("predecessors", predecessors)):
            if listed := _uneven(counts, slack):
                yield Flag("imbalance", name, f"Its {what} in the order are uneven: {listed}.")
    for order in results.level_balance.orders:
        rows = (_uneven(counts, 2 * order.designs) for counts in order.positions)
        if listed := next(filter(None, rows), ""):
            message = f"A {order.change} condition has a level that came first, second and so on"
            yield Flag("imbalance", None, f"{message} unequally often: {listed}.")
    if listed := _uneven([group.subjects for group in results.level_balance.groups], slack):
        yield Flag("imbalance", None, f"The groups between subjects differ in size: {listed}.")


def _uneven(counts: Sequence[int], slack: int) -> str:
    """The counts in words, if they lie too far apart."""
    if counts and np.ptp(counts) > max(slack, 0.2 * float(np.mean(counts))):
        return ", ".join(f"{count:,}" for count in counts)
    return ""


def _unequal_habituation(results: "Results") -> Iterator[Flag]:
    """7.2.2 e."""
    known = results.frames.facts.filter(pl.col("value").is_in(HABITUATION), topic="habituation")
    step = pl.col("value").replace_strict({name: n for n, name in enumerate(HABITUATION)})
    known = known.select("subject", "about", step=step)
    for a, b in combinations(results.frames.systems, 2):
        both = known.filter(about=a).join(known.filter(about=b), "subject")
        gaps = (both["step"] - both["step_right"]).sort().to_numpy()
        if drift.differs_from_zero(gaps) and abs(gaps.mean()) >= 0.5:
            more, less = (a, b) if gaps.mean() > 0 else (b, a)
            yield Flag("imbalance", less, f"The crew is less used to it than to {more}.")


def _gaps(results: "Results") -> Iterator[Flag]:
    for name, sums in results.reconciliation.items():
        if sums.unexplained:
            message = f"The plan gives {sums.expected:,} transactions, but the study holds"
            held = sums.expected - sums.unexplained
            advice = "Check the study under Data, or with 'muster verify'."
            yield Flag("missing_data", name, f"{message} {held:,}. {advice}")
    for room in results.room:
        name = room.quantity.replace("_", " ")
        if _is_much(gap := room.attempts - room.covered, room.attempts):
            message = f"The room's {name} is unknown for {gap:,} of {room.attempts:,} attempts."
            yield Flag("missing_data", None, message)
        if _is_much(room.outside_limits, room.covered):
            attempts = counted(room.outside_limits, "attempt")
            yield Flag("drift", None, f"The room's {name} was outside its limits in {attempts}.")
    sensors = results.as_run.plan.environment.sensors
    if sensors and not results.room and results.rows.attempts.height:
        yield Flag("missing_data", None, "The room's sensors have given no reading.")
    for name, shares in results.progress.composition.items():
        unknown = sum(part.subjects for part in shares if part.group == "unknown")
        if _is_much(unknown, results.progress.registered):
            yield Flag("missing_data", None, f"No {name} is recorded for {unknown:,} subjects.")


def _is_much(missing: int, total: int) -> bool:
    return missing >= ENOUGH and missing > MOST_MISSING * total


def _is_above(found: Counted, errors: int, trials: int) -> bool:
    """An exact test that `found` has more than its share of all the events."""
    if found.errors < 3 or not trials:
        return False
    expected = found.trials / (found.trials + trials)
    return bool(scipy.special.bdtrc(found.errors - 1, found.errors + errors, expected) < 0.001)


def _share(found: Counted) -> str:
    return share(found.errors, found.trials)
