"""Writes one transaction's rows as it runs. The caller commits each call as a whole."""

from dataclasses import dataclass, replace

from muster_station.ports import Sample
from muster_station.protocol import transaction as rules
from muster_station.protocol.presentation import NEAR_IDENTICAL, Presented
from muster_station.runner.journal import Journal, Place
from muster_station.runner.transaction.speech import SpokenPrompt
from muster_station.store.records.transactions import Transaction
from muster_station.store.vault.subject_files import REFERENCE, sha256


@dataclass
class Recorder:
    journal: Journal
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
        return self.journal.study.transactions.get(self.transaction.id).disposition == "pending"

    def open_attempt(self, state: rules.State) -> Place:
        id = self.transaction.id
        start = self.journal.study.transactions.start_attempt
        attempt_id = start(id, state.level, state.attempt, state.after_decision)
        return Place(self.transaction.system, id, attempt_id)

    def presentation(
        self, number: int, presented: Presented, spoken: SpokenPrompt, step: rules.Transition
    ) -> Place:
        """Write a presentation and all that ends with it. Gives the attempt that is now open."""
        place = self.journal.place
        if not self.is_pending:
            return place
        attempt_id, ledger = str(place.attempt_id), self.journal.study.transactions
        sample, reference = presented.answer.sample, self._new_reference(presented)
        items = [
            sample if self.keep_samples else None,
            Sample(reference, REFERENCE) if reference else None,
        ]
        self.journal.study.vault.files.put(self.transaction.subject, filter(None, items))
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
        self._note_events(presented)
        self._add_reference(presented, reference)
        if presented.search is not None and presented.compared:
            ledger.add_candidates(attempt_id, self._ranked(presented))
        if result := step.attempt_end:
            ledger.end_attempt(
                attempt_id, result if self.timed else replace(result, duration_s=None)
            )
            if step.verdict is None:
                return self.open_attempt(step.state)
            self.end(step.verdict)
        return place

    def end(self, verdict: rules.TransactionResult) -> None:
        verdict = verdict if self.timed else replace(verdict, duration_s=None)
        self.journal.study.transactions.end(self.transaction.id, **vars(verdict))

    def _new_reference(self, presented: Presented) -> bytes | None:
        """The reference to store, if any. One that an impostor or an attack changed is dropped."""
        made = presented.outcome == "enrolled" or (presented.compared and presented.search is None)
        own = self.transaction.trial.may_adapt and self.transaction.counts
        return presented.answer.reference if made and own else None

    def _add_reference(self, presented: Presented, reference: bytes | None) -> None:
        transaction, references = self.transaction, self.journal.study.references
        enrolled = presented.outcome == "enrolled" and transaction.counts
        if enrolled or reference:
            subject, system = transaction.subject, transaction.system
            valid = references.valid(system, transaction.instance)
            version = 1 if enrolled else valid[subject].version + 1
            digest = sha256(reference) if reference else None
            references.add(
                subject,
                system,
                str(self.handle),
                version,
                digest,
                transaction.id,
                transaction.instance,
            )

    def _note_events(self, presented: Presented) -> None:
        answer, failure = presented.answer, presented.failure
        if NEAR_IDENTICAL in answer.flags:
            self.journal.log("near_identical")
        if failure is not None:
            self.journal.log_failure("system_failure", failure, "hang" if failure.hung else "fault")
        elif not self.transaction.trial.may_adapt and (answer.adapted or answer.reference):
            self.journal.log("reference_restored" if answer.reference else "reference_polluted")

    def _ranked(self, presented: Presented) -> list[tuple[str, float | None]]:
        gallery = self.journal.study.references.valid(
            self.transaction.system, self.transaction.instance
        )
        owners = {known.handle: subject for subject, known in gallery.items()}
        listed = presented.answer.candidates[: self.candidates]
        return [(owners[found.handle], found.score) for found in listed if found.handle in owners]
