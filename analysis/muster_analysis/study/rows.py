"""The three tables that every measure counts in: enrolments, transactions and attempts."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from muster_analysis.stats.inputs import Flags
from muster_analysis.study.frames import Frames, attach
from muster_station.protocol.transaction import combined

RUN = pl.col("disposition").is_in(["decided", "undecided"])
BARRED = pl.col("disposition") == "barred"
VOID = pl.col("disposition") == "void"
PENDING = pl.col("disposition") == "pending"
ENROLMENT = pl.col("kind") == "enrolment"
GENUINE = pl.col("kind") == "genuine"
IMPOSTOR = pl.col("kind") == "impostor"
MATCH = pl.col("outcome") == "match"
COMPARED = pl.col("outcome").is_in(["match", "non_match"])
FIRST = pl.col("number") == 1

_HAS_MATCHED = pl.col("accepted_at").is_not_null()
_DAY_MS = 86_400_000
_SHARED = (
    *("transaction_id", "row", "subject", "claimed", "person", "target", "system", "kind"),
    *("impostor_level", "related", "disposition", "visit"),
)


@dataclass(frozen=True, eq=False)
class Rows:
    """In each table `row` is the transaction's place in `Frames.transactions`.

    `person` and `target` number the presenter and the claimed subject.
    """

    transactions: pl.DataFrame
    """`accepted_at` is the lowest attempt limit under which it would have been accepted."""
    attempts: pl.DataFrame
    """Finished attempts. Those that are not `counted` came after the decision."""
    enrolments: pl.DataFrame
    """The transactions that settled an enrolment, with all the effort that led up to each."""

    @classmethod
    def of(cls, frames: Frames) -> Self:
        transactions = _transactions(frames)
        attempts = _attempts(frames, transactions)
        transactions = _with_effort(transactions, attempts)
        return cls(transactions, attempts, _enrolments(frames, transactions))

    def where(self, keep: Flags) -> Self:
        """`keep` has an entry for every transaction of the study."""
        tables = {name: t.filter(keep[t["row"].to_numpy()]) for name, t in vars(self).items()}
        return replace(self, **tables)

    def of_level(self, level: int) -> Self:
        """The rows as they would be if each recognition had only this verification level."""
        attempts = self.attempts.filter(ENROLMENT | (pl.col("level") == level))
        attempts = attempts.with_columns(levels_needed=1)
        made = attempts.filter("counted")
        spent = made.group_by("row").agg(level_s=pl.col("duration_s").sum())
        frame = attach(
            self.transactions.drop("accepted_at"), accepted_at(made.filter(MATCH)), "row"
        )
        frame = attach(frame, spent, "row").filter(~RUN | pl.col("level_s").is_not_null())
        frame = frame.with_columns(
            accepted=pl.when(ENROLMENT).then("accepted").otherwise(_HAS_MATCHED),
            duration_s=pl.when(pl.col("duration_s").is_not_null()).then("level_s"),
        )
        return replace(self, transactions=frame, attempts=attempts)

    def with_voids(self) -> Self:
        """As if no recognition had been voided: each counts by the attempts that it had."""
        undone = VOID & ~ENROLMENT
        run = pl.when(undone).then(pl.lit("decided")).otherwise("disposition").alias("disposition")
        accepted = pl.when(undone).then(_HAS_MATCHED).otherwise("accepted").alias("accepted")
        return replace(
            self,
            transactions=self.transactions.with_columns(run, accepted),
            attempts=self.attempts.with_columns(run),
        )


def accepted_at(successes: pl.DataFrame) -> pl.DataFrame:
    """Per transaction, the attempt number by which enough of its levels had succeeded."""
    levels = successes.group_by("row", "level", "levels_needed").agg(pl.col("number").min())
    enough = pl.col("number").rank("ordinal").over("row") == pl.col("levels_needed")
    return levels.filter(enough).select("row", accepted_at="number")


def _transactions(frames: Frames) -> pl.DataFrame:
    people = frames.subjects.select("subject").with_row_index("person")
    pairs = frames.relations.filter(pl.col("relation") != "same")
    one_way = pairs.select("subject", claimed="other")
    related = pl.concat([one_way, pairs.select(subject="other", claimed="subject")])
    frame = attach(frames.transactions.with_row_index("row"), people, "subject")
    frame = attach(frame, frames.turns, "id")
    frame = attach(frame, people.select(claimed="subject", target="person"), "claimed")
    frame = attach(frame, related.unique().with_columns(related=True), "subject", "claimed")
    frame = attach(
        frame, frames.references.select("enrolled_at", reference_id="id"), "reference_id"
    )
    age = pl.col("started_at") - pl.col("enrolled_at")
    return attach(frame, _rules(frames), "plan_version", "system").with_columns(
        pl.col("related").fill_null(False),
        pl.col("target").fill_null(pl.col("person")),
        transaction_id="id",
        reference_age_days=age.dt.total_milliseconds() / _DAY_MS,
    )


def _rules(frames: Frames) -> pl.DataFrame:
    rules = []
    for version, plan in frames.plans.items():
        for name, system in plan.systems.items():
            levels = len(system.levels)
            needed = next(
                n for n in range(1, levels + 1) if combined(system.voice.combine, n, levels)
            )
            rules.append(
                {
                    "plan_version": version,
                    "system": name,
                    "levels": levels,
                    "levels_needed": needed,
                    "attempt_limit": system.recognition.attempts_per_transaction,
                    "enrolment_limit": system.enrolment.transactions,
                }
            )
    return pl.DataFrame(rules)


def _attempts(frames: Frames, transactions: pl.DataFrame) -> pl.DataFrame:
    made = frames.read("presentation_records")
    usable = pl.col("outcome").is_in(["match", "non_match", "acquired", "enrolled", "refused"])
    counts = made.group_by(id="attempt_id").agg(
        presentations=pl.len(), failed_presentations=(~usable).sum()
    )
    frame = attach(frames.attempts.filter(pl.col("outcome") != "interrupted"), counts, "id")
    shared = transactions.select(*_SHARED, "levels_needed")
    frame = attach(frame, shared, "transaction_id")
    # A score that came with "attack detected" decided nothing, so only IAPMR may read it.
    score = pl.when(pl.col("attack_detected").ne_missing(True)).then("score")
    return frame.with_columns(counted=~pl.col("after_decision"), any_score="score", score=score)


def _with_effort(transactions: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    effort = attempts.group_by("row").agg(
        attempts=pl.col("counted").sum(),
        presentations=(pl.col("presentations") * pl.col("counted")).sum(),
        adapted=pl.col("adapted").any(),
    )
    frame = attach(transactions, accepted_at(attempts.filter("counted", MATCH)), "row")
    return attach(frame, effort, "row").with_columns(
        pl.col("attempts", "presentations").fill_null(0), pl.col("adapted").fill_null(False)
    )


def _enrolments(frames: Frames, transactions: pl.DataFrame) -> pl.DataFrame:
    """Effort adds up over an instance's failures, and starts afresh after a success."""
    tried = transactions.filter(ENROLMENT, RUN).sort("visit", "row")
    earlier = pl.col("accepted").cum_sum() - pl.col("accepted")
    tried = tried.with_columns(streak=earlier.over("person", "system", "instance"))
    streak = ("person", "system", "instance", "streak")
    untimed = pl.col("duration_s").is_null().cum_sum().over(streak) > 0
    tried = tried.with_columns(
        pl.col("attempts", "presentations").cum_sum().over(streak),
        transactions=pl.col("row").cum_count().over(streak),
        duration_s=pl.when(~untimed).then(pl.col("duration_s").cum_sum().over(streak)),
        lacks=pl.col("reason") == "lacks_characteristic",
        is_last=pl.struct("person", "system", "instance").is_last_distinct(),
    )
    spent = pl.col("lacks") | (pl.col("transactions") >= pl.col("enrolment_limit"))
    still_here = pl.col("visit_id").is_in(frames.visits.filter(state="open")["id"].to_list())
    cut_short = ~pl.col("accepted") & ~spent & pl.col("is_last") & ~still_here
    return tried.with_columns(cut_short=cut_short).filter(pl.col("accepted") | spent | cut_short)
