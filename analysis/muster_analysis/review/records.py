"""The review of a study's own records: its live scores, and its offline runs on its own samples."""

from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from muster_analysis.offline.matrix import Matrix
from muster_analysis.review import visits
from muster_analysis.review.comparisons import Comparisons, ScoreMatrix
from muster_analysis.review.suspects import OF_A_FACT, Kind, Suspect, joined, ranked
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.rows import COMPARED, IMPOSTOR, MATCH, RUN
from muster_station.protocol.trial_kinds import TRIAL_KINDS
from muster_station.store.offline import runs
from muster_station.store.offline.records import OfflineRun
from muster_station.store.records import reviews

LIVE = "live"
_PROBE = ("system", "modality", "subject", "characteristic", "visit", "trial", "condition")
_USUAL = pl.any_horizontal(
    (pl.col("kind") == row.kind) & pl.col("impostor_level").eq_missing(row.impostor_level)
    for row in TRIAL_KINDS.values()
    if row.is_usual_presentation and row.kind in ("enrolment", "genuine", "impostor")
)
"""The subject presented their own characteristic: no imitation, replay or attack."""


class StudyReview:
    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self.trials = _trials(frames)
        """The transactions that stand, with the columns that describe a probe."""

    @cached_property
    def runs(self) -> list[OfflineRun]:
        current = runs.current(self.frames.snapshot.folder).items()
        return [runs.load(file) for file, setup in current if setup.origin.kind == "study"]

    @cached_property
    def samples(self) -> pl.DataFrame:
        """A row for each presentation that gave a sample."""
        made = self.frames.presentations.drop_nulls("sample_sha256").select(
            "id", "attempt_id", "outcome", "sample_sha256", "sample_kept"
        )
        attempts = self.frames.attempts.select(attempt_id="id", trial="transaction_id")
        found = made.join(attempts, "attempt_id").join(self.trials.drop("id"), "trial")
        return found.sort("id")

    @cached_property
    def live(self) -> pl.DataFrame:
        """Every comparison, with a search's candidates. Higher scores are more alike."""
        attempts = self.frames.attempts.filter(COMPARED).select(
            "score", attempt_id="id", trial="transaction_id", matched=MATCH
        )
        made = attempts.join(self.trials, "trial", maintain_order="left")
        is_search = pl.col("claimed").is_null()
        own = made.filter(~(is_search & IMPOSTOR)).with_columns(
            target=pl.coalesce("claimed", "subject")
        )
        candidates = self.frames.candidates.select("attempt_id", "score", target="candidate")
        listed = made.drop("score", "matched").join(candidates, "attempt_id", maintain_order="left")
        listed = listed.filter(pl.col("target") != pl.col("subject"))
        return pl.concat([own, listed], how="diagonal").with_columns(
            source=pl.lit(LIVE), score=pl.col("score") * pl.col("sign")
        )

    @cached_property
    def matrices(self) -> list[ScoreMatrix]:
        """As the records stand now, also where a verdict came after the run."""
        return list(map(self._matrix, self.runs))

    @cached_property
    def comparisons(self) -> Comparisons:
        return Comparisons([self.live], self.matrices)

    def suspects(self, is_blank: Callable[[str, str], bool] | None = None) -> list[Suspect]:
        """Those that no verdict has settled. `is_blank` looks at a subject's sample, by digest."""
        study = self.frames.snapshot
        found = [*visits.suspects(self.comparisons), *self._repeated(), *self._empty(is_blank)]
        sound = {(r.origin, r.trial) for r in reviews.every(study) if r.verdict == "sound"}
        is_asked = any(origin == "same_person" for origin, _ in sound)
        settled = [
            set(pair)
            for pair, relation in study.subjects.links().items()
            # At registration, 'distinct' says only that two similar names are not one.
            if relation != "distinct" or (is_asked and self._was_judged(pair))
        ]
        return ranked(
            each
            for each in found
            if not any((each.kind, trial) in sound for trial in each.trials)
            if each.kind != "same_person" or set(each.subjects) not in settled
        )

    def _was_judged(self, pair: tuple[str, str]) -> bool:
        study = self.frames.snapshot
        judged = [r.trial for r in reviews.every(study) if r.origin == "same_person"]
        made = self.frames.transactions.filter(pl.col("id").is_in(judged))
        return bool(made["subject"].is_in(pair).any())

    def _matrix(self, run: OfflineRun) -> ScoreMatrix:
        layout = run.layout
        known = self.samples.select("id", *_PROBE).with_columns(system=pl.lit(layout.setup.system))
        labels = pl.DataFrame({"id": [probe.label for probe in layout.probes]}, {"id": pl.String})
        probes = attach(labels, known, "id").with_columns(source=pl.lit(run.id))
        owners = {id: rest for id, *rest in known.select("id", "subject", "characteristic").rows()}
        references = {
            entry.subject: owners.get(entry.label, (None, None))
            for entry in layout.entries
            if entry.role == "reference"
        }
        columns = pl.DataFrame(
            [tuple(references[subject]) for subject in layout.gallery],
            {"target": pl.String, "target_characteristic": pl.String},
            orient="row",
        )
        return ScoreMatrix(probes, columns, Matrix.of(run).scores, layout.setup.distance)

    def _repeated(self) -> Iterator[Suspect]:
        """A rehearsal on a corpus may use a sample under several claims, but once under each."""
        sample = self.samples.filter(pl.len().over("sample_sha256") > 1).with_columns(
            claim=pl.coalesce("claimed", pl.when(IMPOSTOR).then("trial"), "subject")
        )
        twice = pl.len().over("sample_sha256", "system", "claim", "reference_id") > 1
        shared = pl.col("subject").n_unique().over("sample_sha256") > 1
        # A reference that was made from the sample has no claim, so it is looked for apart.
        enrolled = pl.col("kind").eq("enrolment").any().over("sample_sha256", "system")
        enrolled &= pl.len().over("sample_sha256", "system") > 1
        groups = sample.filter(twice | shared | enrolled).partition_by("sample_sha256")
        yield from joined(_fact("repeated_sample", rows.reverse()) for rows in groups)

    def _empty(self, is_blank: Callable[[str, str], bool] | None) -> Iterator[Suspect]:
        unusable = self.samples.filter("sample_kept", outcome="not_acquired")
        if is_blank is not None and unusable.height:
            blank = [is_blank(*row) for row in unusable.select("subject", "sample_sha256").rows()]
            for rows in unusable.filter(blank).partition_by("subject", "visit", "system"):
                yield _fact("empty_sample", rows)


def _trials(frames: Frames) -> pl.DataFrame:
    plans = [
        (version, name, system.modality, -1 if system.scores == "distance" else 1)
        for version, plan in frames.plans.items()
        for name, system in plan.systems.items()
    ]
    systems = pl.DataFrame(plans, ["plan_version", "system", "modality", "sign"], orient="row")
    instances = frames.transactions.select(transaction_id="id", target_characteristic="instance")
    references = frames.references.join(instances, "transaction_id")
    history = frames.snapshot.table("reference_history", "transaction_id", "void_reason")[1]
    revoked = [id for id, reason in history if reason == "wrong_reference"]
    made = frames.transactions.filter(RUN, _USUAL, ~pl.col("id").is_in(revoked))
    made = attach(made, systems, "plan_version", "system")
    made = attach(
        made, references.select("target_characteristic", reference_id="id"), "reference_id"
    )
    return attach(made, _conditions(frames, made), "id").select(
        *("id", "system", "modality", "subject", "visit", "kind", "claimed", "sign"),
        *("reference_id", "condition"),
        trial="id",
        characteristic="instance",
        target_characteristic=pl.when(pl.col("claimed").is_null())
        .then("instance")
        .otherwise("target_characteristic"),
    )


def _conditions(frames: Frames, made: pl.DataFrame) -> pl.DataFrame:
    """By transaction, its levels other than the commonest, and whether the operator noted one."""
    levels = frames.transaction_conditions.select("condition", "level", id="transaction_id")
    levels = levels.join(made.select("id"), "id")
    commonest = pl.col("level").mode().sort().first().over("condition")
    unusual = levels.filter(pl.col("level") != commonest).select(
        "id", condition=pl.concat_str("condition", "level", separator="=")
    )
    noted = frames.events.filter(kind="condition").select("visit_id", "system").unique()
    on_system = made.join(noted, ["visit_id", "system"])
    on_all = made.join(noted.filter(pl.col("system").is_null()).select("visit_id"), "visit_id")
    remarked = [rows.select("id", condition=pl.lit("noted")) for rows in (on_system, on_all)]
    every = pl.concat([unusual, *remarked]).unique()
    return every.group_by("id").agg(pl.col("condition").sort().str.join(", "))


def _fact(kind: Kind, rows: pl.DataFrame) -> Suspect:
    subjects, systems, trials = (
        tuple(dict.fromkeys(rows[name])) for name in ("subject", "system", "trial")
    )
    return Suspect(kind, subjects, systems, OF_A_FACT, trials, rows["visit"][0])
