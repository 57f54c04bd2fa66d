"""Writes one transaction's rows as it runs. Each method is one commit's worth."""

from dataclasses import dataclass

from muster_station.ports import Sample
from muster_station.protocol import transaction as rules
from muster_station.runner.session import Place
from muster_station.runner.transaction.judging import Judged
from muster_station.runner.transaction.speech import Line
from muster_station.store.records.transactions import Presentation, Transaction
from muster_station.store.study import Study
from muster_station.store.vault.subject_files import REFERENCE, sha256

_COMPARED = ("match", "non_match")


@dataclass
class Recorder:
    study: Study
    transaction: Transaction
    handle: str | None
    keep_samples: bool
    candidates: int
    """How much of a candidate list is stored."""
    timed: bool = True
    """False once the clock has jumped: no duration is then written."""

    @property
    def is_pending(self) -> bool:
        """False once it has ended, which a void by the operator can do at any moment."""
        return self.study.transactions.get(self.transaction.id).disposition == "pending"

    def open_attempt(self, state: rules.State) -> Place:
        id = self.transaction.id
        start = self.study.transactions.start_attempt
        attempt_id = start(id, state.level, state.attempt, state.after_decision)
        return Place(self.transaction.system, id, attempt_id)

    def presentation(
        self, place: Place, number: int, judged: Judged, line: Line, step: rules.Step
    ) -> Place:
        """Write a presentation and all that ends with it. Gives the attempt that is now open."""
        if not self.is_pending:
            return place
        attempt_id, ledger = str(place.attempt_id), self.study.transactions
        sample = judged.answer.sample if self.keep_samples else None
        reference = self._new_reference(judged)
        items = [sample, Sample(reference, REFERENCE) if reference else None]
        self.study.vault.files.put(self.transaction.subject, filter(None, items))
        ledger.add_presentation(attempt_id, self._row(number, judged, line))
        self._note_events(place, judged)
        self._add_reference(judged, reference)
        if judged.search is not None and judged.presented.outcome in _COMPARED:
            ledger.add_candidates(attempt_id, self._ranked(judged))
        if step.attempt_end is not None:
            ledger.end_attempt(attempt_id, judged.result(step.attempt_end, timed=self.timed))
            if step.verdict is None:
                return self.open_attempt(step.state)
            self.end(step.verdict)
        return place

    def end(self, verdict: rules.Verdict) -> None:
        self.study.transactions.end(
            self.transaction.id,
            verdict.disposition,
            verdict.reason,
            accepted=verdict.accepted,
            duration_s=verdict.duration_s if self.timed else None,
        )

    def _row(self, number: int, judged: Judged, line: Line) -> Presentation:
        presented, answer = judged.presented, judged.answer
        return Presentation(
            number,
            presented.outcome,
            presented.stage,
            presented.waited_s if self.timed else None,
            presented.duration_s if self.timed else None,
            answer.clock_start,
            answer.quality,
            line.utterance or None,
            line.challenge or None,
            " ".join(flag[:30] for flag in answer.flags[:10]) or None,
            sha256(answer.sample.data) if answer.sample else None,
            self.keep_samples if answer.sample else None,
        )

    def _new_reference(self, judged: Judged) -> bytes | None:
        """A reference that an impostor's sample went into is never taken up."""
        made = judged.presented.outcome in ("enrolled", *_COMPARED) and judged.search is None
        own = self.transaction.trial.claims != "target" and self.transaction.counts
        return judged.answer.reference if made and own else None

    def _add_reference(self, judged: Judged, reference: bytes | None) -> None:
        transaction, references = self.transaction, self.study.references
        enrolled = judged.presented.outcome == "enrolled" and transaction.counts
        if enrolled or reference:
            subject, system = transaction.subject, transaction.system
            version = 1 if enrolled else references.valid(system)[subject].version + 1
            digest = sha256(reference) if reference else None
            references.add(subject, system, str(self.handle), version, digest, transaction.id)

    def _note_events(self, place: Place, judged: Judged) -> None:
        about = {"visit_id": self.transaction.visit_id, **vars(place)}
        answer, failure = judged.answer, judged.failure
        if failure is not None:
            detail = "hang" if failure.hung else "fault"
            self.study.note("system_failure", f"{failure}\n{failure.log}", detail=detail, **about)
        elif self.transaction.trial.claims == "target" and (answer.adapted or answer.reference):
            self.study.events.add(
                "reference_restored" if answer.reference else "reference_polluted", **about
            )

    def _ranked(self, judged: Judged) -> list[tuple[str, float | None]]:
        gallery = self.study.references.valid(self.transaction.system)
        owners = {known.handle: subject for subject, known in gallery.items()}
        listed = judged.answer.candidates[: self.candidates]
        return [(owners[found.handle], found.score) for found in listed if found.handle in owners]
