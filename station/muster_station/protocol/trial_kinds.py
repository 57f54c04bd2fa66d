"""The table of trial kinds. A new one is a row here, and its count in `VisitPlan`."""

from dataclasses import dataclass
from typing import Literal

from muster_station.plan.model import Plan, VisitPlan
from muster_station.plan.systems import SystemPlan

StoredKind = Literal["enrolment", "genuine", "impostor"]
ZERO_EFFORT = 1
"""The impostor level that the headline rates count."""


@dataclass(frozen=True)
class TrialKind:
    kind: StoredKind
    impostor_level: int | None
    """With `kind`, what the store holds of a transaction."""
    name: str
    count_key: str
    """The key of a visit that says how many there are. Enrolment has none."""
    claims: Literal["nobody", "self", "target"]
    """Whose reference the sample is compared with in verification."""
    phase: int = 1
    """Phases run in rising order, so that what one teaches the subject reaches no earlier one.
    Within a phase the kinds are shuffled."""
    can_be_blind: bool = False
    """It looks like the others that can, so the plan may keep its kind from the operator."""
    target_consents: tuple[str, ...] = ()
    """What the target must have agreed to, besides the modality."""
    uses_targets_words: bool = False
    """The prompt is the target's words, so it needs a person and a modality that has words."""
    recording: Literal["heard", "replayed"] | None = None
    """The target's recording is heard by the subject first, or replayed at the microphone."""

    def count_in(self, visit: VisitPlan) -> int:
        return getattr(visit, self.count_key) if self.count_key else 0

    def fits(self, system: SystemPlan) -> bool:
        return system.has_words or not self.uses_targets_words


ENROLMENT = TrialKind("enrolment", None, "enrolment", "", "nobody", phase=0)
GENUINE = TrialKind("genuine", None, "genuine", "genuine", "self", can_be_blind=True)
IMPOSTOR = TrialKind("impostor", 1, "zero effort", "impostor", "target", can_be_blind=True)
INFORMED = TrialKind(
    "impostor",
    2,
    "informed",
    count_key="informed",
    claims="target",
    phase=2,
    target_consents=("imitation",),
    uses_targets_words=True,
)
TRAINED = TrialKind(
    "impostor",
    3,
    "trained",
    count_key="trained",
    claims="target",
    phase=3,
    target_consents=("imitation", "keep_samples"),
    uses_targets_words=True,
    recording="heard",
)
REPLAY = TrialKind(
    "impostor",
    4,
    "replay",
    count_key="replay",
    claims="target",
    phase=4,
    target_consents=("imitation", "keep_samples"),
    uses_targets_words=True,
    recording="replayed",
)
TRIAL_KINDS = {
    (row.kind, row.impostor_level): row
    for row in (ENROLMENT, GENUINE, IMPOSTOR, INFORMED, TRAINED, REPLAY)
}
IMPOSTOR_LEVELS = {level: row.name for (_, level), row in TRIAL_KINDS.items() if level}


def kinds_asked_for(plan: Plan) -> list[TrialKind]:
    """The kinds of which some visit has a count, whether or not they fit a system."""
    return [row for row in TRIAL_KINDS.values() if any(map(row.count_in, plan.visits))]
