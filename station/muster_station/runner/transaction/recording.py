"""Writes one transaction's rows as it runs. Each method is one commit's worth."""

from dataclasses import dataclass, replace

from muster_station.ports import Sample
from muster_station.protocol import transaction as rules
from muster_station.protocol.presentation import Presented
from muster_station.runner.journal import Place
from muster_station.runner.transaction.speech import SpokenPrompt
from muster_station.store.records.references import Reference
from muster_station.store.records.transactions import Transaction
from muster_station.store.study import Study
from muster_station.store.vault.subject_files import REFERENCE, sha256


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

    def start(
        self,
        configuration_id: str,
        claimed: str | None,
        reference: Reference | None,
        characteristic: str | None,
    ) -> Place:
        self.study.transactions.start(
            self.transaction.id,
            configuration_id,
            claimed=claimed,
            handle=self.handle,
            reference_id=reference.id if reference else None,
            characteristic=characteristic,
        )
        return self._open_attempt(rules.State())

    def _open_attempt(self, state: rules.State) -> Place:
        id = self.transaction.id
        start = self.study.transactions.start_attempt
        attempt_id = start(id, state.level, state.attempt, state.after_decision)
        return Place(self.transaction.system, id, attempt_id)

    def presentation(
        self,
        place: Place,
        number: int,
        presented: Presented,
        spoken: SpokenPrompt,
        step: rules.Transition,
    ) -> Place:
        """Write a presentation and all that ends with it. Gives the attempt that is now open."""
        if not self.is_pending:
            return place
        attempt_id, ledger = str(place.attempt_id), self.study.transactions
        sample, reference = presented.answer.sample, self._new_reference(presented)
        items = [
            sample if self.keep_samples else None,
            Sample(reference, REFERENCE) if reference else None,
        ]
        self.study.vault.files.put(self.transaction.subject, filter(None, items))
        ledger.add_presentation(
            attempt_id,
            number,
            presented,
            timed=self.timed,
            utterance=spoken.utterance or None,
            challenge=spoken.challenge or None,
            sample_sha256=sha256(sample.data) if sample else None,
            sample_kept=self.keep_samples if sample else None,
        )
        self._note_events(place, presented)
        self._add_reference(presented, reference)
        if presented.search is not None and presented.compared:
            ledger.add_candidates(attempt_id, self._ranked(presented))
        if result := step.attempt_end:
            ledger.end_attempt(
                attempt_id, result if self.timed else replace(result, duration_s=None)
            )
            if step.verdict is None:
                return self._open_attempt(step.state)
            self.end(step.verdict)
        return place

    def end(self, verdict: rules.TransactionResult) -> None:
        self.study.transactions.end(
            self.transaction.id,
            verdict.disposition,
            verdict.reason,
            accepted=verdict.accepted,
            duration_s=verdict.duration_s if self.timed else None,
        )

    def _new_reference(self, presented: Presented) -> bytes | None:
        """A reference that an impostor's sample went into is never taken up."""
        made = presented.outcome == "enrolled" or (presented.compared and presented.search is None)
        own = self.transaction.trial.claims != "target" and self.transaction.counts
        return presented.answer.reference if made and own else None

    def _add_reference(self, presented: Presented, reference: bytes | None) -> None:
        transaction, references = self.transaction, self.study.references
        enrolled = presented.outcome == "enrolled" and transaction.counts
        if enrolled or reference:
            subject, system = transaction.subject, transaction.system
            version = 1 if enrolled else references.valid(system)[subject].version + 1
            digest = sha256(reference) if reference else None
            references.add(subject, system, str(self.handle), version, digest, transaction.id)

    def _note_events(self, place: Place, presented: Presented) -> None:
        about = {"visit_id": self.transaction.visit_id, **vars(place)}
        answer, failure = presented.answer, presented.failure
        if failure is not None:
            detail = "hang" if failure.hung else "fault"
            self.study.note("system_failure", f"{failure}\n{failure.log}", detail=detail, **about)
        elif self.transaction.trial.claims == "target" and (answer.adapted or answer.reference):
            self.study.events.add(
                "reference_restored" if answer.reference else "reference_polluted", **about
            )

    def _ranked(self, presented: Presented) -> list[tuple[str, float | None]]:
        gallery = self.study.references.valid(self.transaction.system)
        owners = {known.handle: subject for subject, known in gallery.items()}
        listed = presented.answer.candidates[: self.candidates]
        return [(owners[found.handle], found.score) for found in listed if found.handle in owners]
