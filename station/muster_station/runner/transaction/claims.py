"""Which references each transaction is compared with."""

import functools
import secrets
from collections import Counter
from random import Random

from muster_station.errors import EquipmentFault
from muster_station.plan.model import Plan
from muster_station.ports import Enrolled
from muster_station.protocol import handsets
from muster_station.protocol.targets import choose_target
from muster_station.protocol.trial_kinds import IMPOSTOR, TrialKind
from muster_station.store.records.references import Reference
from muster_station.store.records.transactions import Transaction
from muster_station.store.study import Study


class Claims:
    """It keeps its counts and galleries in memory, since a crew can be large."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._counts: dict[tuple[str, TrialKind], Counter[str]] = {}
        self._galleries: dict[tuple[str, str | None], dict[str, Enrolled]] = {}

    def new_handle(self, handset: str = "", *, typed: bool) -> str:
        """Random, so that it says nothing of its owner. One that is `typed` has six digits."""
        if handset:
            return handsets.new_handle(handset)
        if not typed:
            return secrets.token_hex(8)
        while self._study.references.is_taken(handle := str(10**5 + secrets.randbelow(9 * 10**5))):
            pass
        return handle

    def at_hand(self, system: str, instance: str | None) -> dict[str, Reference]:
        """The valid references, less those that only another station's device holds."""
        references, station = self._study.references, self._study.station
        if station.recall("station") is None:  # It has never been split or merged.
            return references.valid(system, instance)
        is_here = functools.cache(station.has_devices_of)
        return {
            subject: reference
            for subject, reference in references.valid(system, instance).items()
            if reference.sha256 or is_here(references.station_of(reference))
        }

    def reference(self, claimed: Reference) -> Enrolled:
        """Its latest version, since an earlier attempt may have adapted it."""
        valid = self._study.references.valid(claimed.system, claimed.instance)
        if claimed.subject not in valid:
            raise EquipmentFault("The claimed reference has just been withdrawn at the desk.")
        return self._load(valid[claimed.subject])

    def gallery(self, plan: Plan, system: str, instance: str | None) -> tuple[Enrolled, ...]:
        """In order of handle, since the order of enrolment would hint at who is present."""
        of = system, instance
        known, references = self._galleries.get(of, {}), self._study.references.valid(*of)
        valid = [references[s] for s in self.willing(plan, *of) if s in references]
        self._galleries[of] = {r.id: known.get(r.id) or self._load(r) for r in valid}
        return tuple(sorted(self._galleries[of].values(), key=lambda found: found.handle))

    def target(self, plan: Plan, transaction: Transaction, chance: Random) -> Reference | None:
        """The reference that an impostor claims: someone else's, of the same instance."""
        if transaction.trial.of_other_instance:
            return self._other_instance(plan, transaction, chance)
        owner = self._owner(plan, transaction, chance)
        valid = self._study.references.valid(transaction.system, transaction.instance)
        return None if owner is None else valid[owner]

    def _other_instance(
        self, plan: Plan, transaction: Transaction, chance: Random
    ) -> Reference | None:
        """The subject's own reference that this instance has met least."""
        subject, system, instance = transaction.subject, transaction.system, transaction.instance
        others = (one for one in plan.systems[system].instances if one != instance)
        own = [known for one in others if (known := self.at_hand(system, one).get(subject))]
        made = self._study.transactions.of(subject)
        met = Counter(t.handle for t in made if t.was_run and t.instance == instance)
        return min(own, key=lambda known: (met[known.handle], chance.random()), default=None)

    def _owner(self, plan: Plan, transaction: Transaction, chance: Random) -> str | None:
        """A repeat keeps the void transaction's target, if that is still valid."""
        study, subject, system = self._study, transaction.subject, transaction.system
        trial = transaction.trial
        valid = self.willing(plan, system, transaction.instance, trial)
        relatives = study.subjects.relatives(subject)
        excluded = {subject, *(relatives if not plan.crew.pair_relatives else ())}
        made = study.transactions.of(subject)
        earlier = next((t.claimed for t in made if t.id == transaction.repeats), None)
        if earlier in valid and earlier not in excluded:
            return earlier
        own = Counter(
            t.claimed
            for t in made
            if t.claimed and t.was_run and (t.system, t.trial) == (system, trial)
        )
        if (system, trial) not in self._counts:
            self._counts[system, trial] = study.transactions.claims(system, trial)
        target = choose_target(valid, self._counts[system, trial], own, excluded, chance)
        if target is not None:
            self._counts[system, trial][target] += 1
        return target

    def willing(
        self, plan: Plan, system: str, instance: str | None, trial: TrialKind = IMPOSTOR
    ) -> set[str]:
        """Subjects who have a valid reference, and who consent to being this trial's target."""
        if "keep_samples" in trial.target_consents and not plan.data.keep_samples:
            return set()
        scopes = (plan.systems[system].modality, *trial.target_consents)
        agreeing = map(self._study.subjects.agreeing, scopes)
        return set(self.at_hand(system, instance)).intersection(*agreeing)

    def _load(self, reference: Reference) -> Enrolled:
        return Enrolled(reference.handle, self._study.reference_data(reference))
