"""The table of trial kinds. A new one is a row here, and its count in `VisitPlan`."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from muster_station.plan.model import Plan, VisitPlan
from muster_station.plan.systems import SystemPlan

StoredKind = Literal["enrolment", "genuine", "impostor", "attack", "bona_fide"]
ZERO_EFFORT = 1
"""The impostor level that the headline rates count."""


@dataclass(frozen=True)
class TrialKind:
    kind: StoredKind
    impostor_level: int | None
    """The store identifies a trial kind by `kind` and this."""
    name: str
    count_key: str
    """The key of a visit that says how many there are. Enrolment has none."""
    claims: Literal["nobody", "self", "target", "source"]
    """Whose reference the sample is compared with in verification. In a session of attacks it is
    the "source": whoever's characteristic is presented, as an artefact or in person."""
    phase: int = 1
    """Phases run in rising order, so that kinds which teach the subject something come last.
    Within a phase the kinds are shuffled."""
    can_be_blind: bool = False
    """The plan may hide its kind from the operator, since all such kinds look alike."""
    is_usual_presentation: bool = True
    """The subject presents their own characteristic as usual, so the sample can be used offline."""
    target_consents: tuple[str, ...] = ()
    """What the target must have agreed to, besides the modality."""
    uses_targets_words: bool = False
    """The prompt is the target's words, so it needs a person and a modality that has words."""
    recording: Literal["heard", "replayed"] | None = None
    """The target's recording is heard by the subject first, or replayed at the microphone."""
    of_other_instance: bool = False
    """The target is the subject, by the reference of another finger or eye than is presented."""

    @property
    def is_mated(self) -> bool:
        return self.claims in ("self", "source")

    @property
    def may_adapt(self) -> bool:
        """Whether a reference that the system changes in it is kept."""
        return self.claims in ("nobody", "self")

    @property
    def is_imitated(self) -> bool:
        """No person presents, so the samples may well be alike, and the words wrong."""
        return self.kind == "attack" or self.recording == "replayed"

    def count_in(self, visit: VisitPlan) -> int:
        return getattr(visit, self.count_key) if self.count_key else 0

    def fits(self, system: SystemPlan) -> bool:
        if self.of_other_instance:
            return len(system.instances) > 1
        return system.has_words or not self.uses_targets_words


ENROLMENT = TrialKind("enrolment", None, "enrolment", "", "nobody", phase=0)
GENUINE = TrialKind("genuine", None, "genuine", "genuine", "self", can_be_blind=True)
IMPOSTOR = TrialKind("impostor", 1, "zero effort", "impostor", "target", can_be_blind=True)
_imitation = partial(
    TrialKind, "impostor", claims="target", is_usual_presentation=False, uses_targets_words=True
)
_RECORDED = ("imitation", "keep_samples")
INFORMED = _imitation(2, "informed", "informed", phase=2, target_consents=("imitation",))
TRAINED = _imitation(3, "trained", "trained", phase=3, target_consents=_RECORDED, recording="heard")
REPLAY = _imitation(4, "replay", "replay", phase=4, target_consents=_RECORDED, recording="replayed")
OTHER_INSTANCE = TrialKind(
    "impostor", 5, "other instance", "other_instance", "target", 1, True, of_other_instance=True
)
ATTACK = TrialKind(
    "attack",
    None,
    "attack",
    "",
    "source",
    is_usual_presentation=False,
    target_consents=("artefacts",),
)
BONA_FIDE = TrialKind("bona_fide", None, "bona fide", "", "source")
_OF_VISITS = (ENROLMENT, GENUINE, IMPOSTOR, INFORMED, TRAINED, REPLAY, OTHER_INSTANCE)
TRIAL_KINDS = {(row.kind, row.impostor_level): row for row in (*_OF_VISITS, ATTACK, BONA_FIDE)}
IMPOSTOR_LEVELS = {level: row.name for (_, level), row in TRIAL_KINDS.items() if level}


def has_impostors(plan: Plan, name: str) -> bool:
    """Whether some of this system's transactions are meant to be rejected."""
    system = plan.systems[name]
    kinds = [row for row in _OF_VISITS if row.kind == "impostor" and row.fits(system)]
    is_planned = any(row.count_in(visit.on(name)) for visit in plan.visits for row in kinds)
    return is_planned or system.mode == "open_set"


def kinds_asked_for(plan: Plan) -> list[TrialKind]:
    """The kinds that at least one visit plans, whether or not they fit a system."""
    counts = [visit.on(name) for visit in plan.visits for name in plan.systems]
    return [row for row in _OF_VISITS if any(map(row.count_in, counts))]
