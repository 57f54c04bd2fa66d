"""The suspects of a study and its corpora, the queue that hides them, and the errors of a run."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import polars as pl

from muster_analysis.review import errors, people
from muster_analysis.review.comparisons import IS_OWN
from muster_analysis.review.people import People
from muster_analysis.review.records import StudyReview
from muster_analysis.review.suspects import KINDS, Suspect, joined, ranked
from muster_analysis.study import read_frames
from muster_analysis.study.rows import ENROLMENT
from muster_app.operations import access
from muster_app.operations.review import corpora
from muster_app.operations.review.cases import Case
from muster_app.operations.review.corpora import Scored
from muster_drivers.capture.blank import is_blank
from muster_station.store.offline import runs
from muster_station.store.records import retention, reviews
from muster_station.store.study import Study

MOST_ERRORS = 2000
_BATCH = 5
"""So many suspects are shuffled with as many random trials. It is also the fewest random ones."""


class Findings:
    """The study as it is now. Only with its `unlocked` vault are blank samples found there."""

    def __init__(
        self, folder: Path, scored: Sequence[Scored] = (), unlocked: Study | None = None
    ) -> None:
        access.require_at(folder, "review")
        self._own, self._scored, self._unlocked = StudyReview(read_frames(folder)), scored, unlocked
        self._study = self._own.frames.snapshot
        self._corpora = {each.scores.run.layout.setup.origin.place: each.corpus for each in scored}
        self._id = self._study.id
        self.given = reviews.every(self._study)
        self.has_corpora = bool(corpora.run_on(self._study))

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The strongest first, and none that a verdict has settled."""
        can_look = self._unlocked is not None and not retention.reminder(self._study)
        own = self._own.suspects(self._is_blank if can_look else None)
        found = joined(suspect for each in self._scored for suspect in each.scores.suspects)
        return ranked([*own, *filter(None, map(self._unsettled, found))])

    @property
    def advice(self) -> str:
        """What would let the review see more."""
        made = {run.layout.setup.system for run in self._own.runs}
        kept = self._own.samples.filter("sample_kept")["system"].unique()
        systems = self._study.plan.systems
        if any(name in systems and systems[name].matcher for name in set(kept) - made):
            return "To find one person under two ids, run offline. Live trials compare few pairs."
        return ""

    @property
    def compared(self) -> int:
        """How many people had a score to review."""
        in_corpora = sum(len(corpus.marks) for corpus in self._corpora.values())
        return self._own.comparisons.people + in_corpora

    def queue(self) -> list[Case]:
        """There is a random trial for every suspect, so that not only errors are looked at."""
        suspected = [case for each in self.suspects if (case := self.case(each))]
        judged = [review.origin for review in self.given]
        due = max(len(suspected) + sum(origin in KINDS for origin in judged), _BATCH)
        drawn = list(islice(self._random(), max(due - judged.count("random"), 0)))
        return [
            case
            for at in range(0, max(len(suspected), len(drawn)), _BATCH)
            for case in sorted(
                (*suspected[at : at + _BATCH], *drawn[at : at + _BATCH]),
                key=lambda case: self._lot("place", case.subject, case.trial),
            )
        ]

    def people(self) -> list[People]:
        found = list(people.of_study(self._own))
        for each in self._scored:
            setup = each.scores.run.layout.setup
            name = f"{setup.system}, {setup.origin.name}"
            found.append(people.of_run(name, each.scores.matrix, setup.threshold))
        return found

    def _is_blank(self, subject: str, digest: str) -> bool:
        sample = self._unlocked.vault.files.get(subject, digest) if self._unlocked else None
        return sample is not None and is_blank(sample)

    def _unsettled(self, suspect: Suspect) -> Suspect | None:
        """The scores are older than the verdicts, so void files are taken out here."""
        marks = self._corpora[suspect.corpus].marks.get(suspect.subjects[0], {})
        own = [r for r in self.given if r.trial in map(marks.get, suspect.trials)]
        void = {review.trial for review in own if review.verdict == "void"}
        left = tuple(name for name in suspect.trials if marks.get(name) not in void)
        is_sound = any((r.verdict, r.origin) == ("sound", suspect.kind) for r in own)
        return replace(suspect, trials=left) if left and not is_sound else None

    def case(self, suspect: Suspect) -> Case | None:
        """None for a corpus's file that cannot be read, which no run uses."""
        subject, *others = suspect.subjects
        target = others[0] if suspect.kind == "same_person" else ""
        closest = others[0] if others else ""
        if corpus := self._corpora.get(suspect.corpus):
            trial = suspect.trials[0]
            if trial not in corpus.marks.get(subject, ()):
                return None
            closest = closest or self._closest_in(suspect.corpus, subject, trial)
            return Case(trial, subject, target, "", suspect.kind, closest, corpus)
        made = self._own.trials.filter(pl.col("id").is_in(suspect.trials), subject=subject)
        made = made.sort(pl.col("system") != suspect.systems[0], pl.col("kind") != "genuine", "id")
        trial, visit = made.select("id", "visit").row(0)
        unusable = self._own.samples.filter(trial=trial, outcome="not_acquired")["id"]
        shown = unusable[0] if suspect.kind == "empty_sample" else ""
        closest = closest or self._closest(subject, visit)
        return Case(trial, "", target or subject, shown, suspect.kind, closest)

    def _random(self) -> Iterator[Case]:
        """Drawn by lot among the trials with a sample, but for those suspected or judged."""
        seen = {review.trial for review in self.given}
        suspected = {(each.subjects[0], trial) for each in self.suspects for trial in each.trials}
        taken = pl.col("id").is_in([*seen, *(trial for _, trial in suspected)])
        kept = self._own.samples.filter("sample_kept")["trial"].unique().to_list()
        made = self._own.trials.filter(~taken.any().over("subject", "visit"), ~ENROLMENT)
        made = made.filter(pl.col("id").is_in(kept)).select("subject", "id", "visit")
        lots = [("", subject, id, visit) for subject, id, visit in made.rows()]
        lots += [
            (place, subject, name, 0)
            for place, corpus in self._corpora.items()
            for subject, marks in corpus.marks.items()
            for name, mark in marks.items()
            if mark not in seen and (subject, name) not in suspected
            if name not in corpus.enrolled.get(subject, ())
        ]
        for place, subject, trial, visit in sorted(lots, key=lambda lot: self._lot(*lot[1:3])):
            if not place:
                yield Case(trial, origin="random", closest=self._closest(subject, visit))
                continue
            closest = self._closest_in(place, subject, trial)
            target = closest if self._lot("non-mated", subject, trial)[0] % 4 == 0 else ""
            yield Case(trial, subject, target, "", "random", closest, self._corpora[place])

    def _lot(self, *about: str) -> bytes:
        """The same each time, so that nobody can draw again until they like the queue."""
        return hashlib.sha256(repr((self._id, *about)).encode()).digest()

    def _closest(self, subject: str, visit: int) -> str:
        rows = self._own.comparisons.rows.filter(~IS_OWN, subject=subject, visit=visit)
        levels = rows.group_by("target").agg(pl.col("level").mean()).sort("level", "target")
        return str(levels["target"][-1]) if levels.height else ""

    def _closest_in(self, place: str, subject: str, name: str) -> str:
        scores = next(s.scores for s in self._scored if s.corpus is self._corpora[place])
        return scores.closest(subject, name)


def errors_of(study: Study, run_id: str, key: str) -> list[Case]:
    """The first errors behind one of an offline run's rates."""
    access.require(study, "review")
    run = runs.load(runs.file_of(study.folder, run_id))
    if run.layout.setup.origin.kind == "study":
        return [
            Case(trial, target=error.target, presentation=error.label)
            for error in islice(errors.behind(run, key), MOST_ERRORS)
            if (trial := reviews.transaction_of(study, error.label))
        ]
    corpus, run = corpora.opened(study, run)
    return [
        Case(error.label, error.subject, error.target, corpus=corpus)
        for error in islice(errors.behind(run, key), MOST_ERRORS)
        if error.label in corpus.marks.get(error.subject, ())
    ]
