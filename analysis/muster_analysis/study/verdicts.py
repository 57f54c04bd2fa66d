"""The plan's claims, each judged on the rows of its system."""

from dataclasses import dataclass, replace

import polars as pl

from muster_analysis.stats.binomial import Verdict
from muster_analysis.stats.claims import judge_claim
from muster_analysis.stats.sequential import (
    Decision,
    SequentialResult,
    disjoint_pairs,
    sequential_test,
    wald,
)
from muster_analysis.stats.wording import counted
from muster_analysis.study.frames import Frames
from muster_analysis.study.late_changes import late_changes
from muster_analysis.study.measures.counting import Counted
from muster_analysis.study.measures.definitions import NAMES
from muster_analysis.study.measures.measures import Measures
from muster_analysis.study.rows import PENDING, RUN
from muster_station.plan.model import Claim

_VERDICTS = {
    Decision.ACCEPT: Verdict.SUPPORTED,
    Decision.REJECT: Verdict.REJECTED,
    Decision.CONTINUE: Verdict.UNDECIDED,
}
_PROVISIONAL = "This is provisional: the interval's confidence holds once, at the study's end."
_WITHDRAWN = "This claim was withdrawn, and is judged as if it still stood."


@dataclass(frozen=True)
class JudgedClaim:
    claim: Claim
    system: str
    """The key in `Results.systems`. A split system's claim is judged in each period."""
    rate: Counted
    verdict: Verdict
    sentence: str
    final: bool
    """A sequential test has stopped, or the crew is complete and has no more trials to make."""
    sequential: SequentialResult | None = None
    """The Wald lines and the path between them."""
    changed_after_outcomes: tuple[str, ...] = ()
    """What the verdict rests on that was set or changed once the system had given outcomes."""
    withdrawn: bool = False
    """It was deleted from the plan after that."""


def judge(
    claim: Claim, label: str, measures: Measures, pending: pl.DataFrame, frames: Frames
) -> JudgedClaim:
    """`pending` holds the system's transactions that are still to come."""
    to_recruit = max(frames.plan.crew.size - frames.subjects.height - frames.erased, 0)
    judged = _judge(claim, label, measures, pending, to_recruit)
    if not (changes := late_changes(claim, frames)):
        return judged
    sentence = (
        f"{judged.sentence} After outcomes existed, {', and '.join(changes)}. "
        "So this verdict may not have its stated confidence."
    )
    if withdrawn := claim not in frames.plan.claims:
        sentence = f"{_WITHDRAWN} {sentence}"
    return replace(judged, sentence=sentence, changed_after_outcomes=changes, withdrawn=withdrawn)


def _judge(
    claim: Claim, label: str, measures: Measures, pending: pl.DataFrame, to_recruit: int
) -> JudgedClaim:
    found, name = measures.rates[claim.measure], f"the {NAMES[claim.measure]} of {label}"
    if claim.method == "sequential" and claim.good is not None:
        lines = wald(claim.good, claim.below, claim.alpha, claim.beta)
        steps, order = (
            _by_pair(found, measures) if found.paired else _by_subject(found, measures, pending)
        )
        errors, subjects, targets = (steps[c].to_numpy() for c in ("error", "person", "target"))
        test = sequential_test(
            lines, errors, subjects, targets if found.paired else None, order=order
        )
        stopped = test.decision is not Decision.CONTINUE
        return JudgedClaim(
            claim, label, found, _VERDICTS[test.decision], test.sentence(name), stopped, test
        )
    judgement = judge_claim(
        claim.below,
        *found.arrays,
        found.confidence,
        sides=found.sides,
        measure=name,
        method=measures.selection.analysis.method,
    )
    to_come = pending.filter(kind="enrolment") if claim.measure == "fte" else pending
    final, sentence = to_come.is_empty() and not to_recruit, judgement.sentence
    if found.trials and not final:
        sentence += f" {_PROVISIONAL}"
        if to_recruit:
            sentence += f" The planned crew lacks {counted(to_recruit, 'subject')}."
    return JudgedClaim(
        claim, label, found, judgement.verdict, sentence, final and bool(found.trials)
    )


def _by_subject(
    found: Counted, measures: Measures, pending: pl.DataFrame
) -> tuple[pl.DataFrame, list[object]]:
    """Subjects step in the order in which they finished, so the path only ever grows."""
    transactions = measures.selection.rows.transactions
    if found.unit in ("subject", "instance"):
        done = transactions.join(found.rows, "row", "semi")
    else:
        done = transactions.filter(~PENDING).join(pending, "person", "anti")
    ends = done.group_by("person").agg(pl.col("turn").max()).sort("turn", "person")
    return found.rows, ends["person"].to_list()


def _by_pair(found: Counted, measures: Measures) -> tuple[pl.DataFrame, list[object]]:
    """A step is the first transaction between two people who are in no earlier step."""
    run = measures.selection.impostor.filter(RUN).sort("turn")
    pairs = disjoint_pairs(run["person"].to_list(), run["target"].to_list())
    chosen = pl.DataFrame(pairs, run.select("person", "target").schema, orient="row")
    first = run.unique(["person", "target"], keep="first").join(
        chosen, ["person", "target"], "semi"
    )
    return found.rows.join(first, "row", "semi", maintain_order="left"), list(pairs)
