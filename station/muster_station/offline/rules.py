"""Which samples are valid, which enrol, which probe, and in what order (Annex A)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from muster_station.plan.systems import EnrolmentEffort, SystemPlan
from muster_station.ports.offline import MatcherOutput
from muster_station.protocol import transaction
from muster_station.protocol.presentation import Presented
from muster_station.store.offline.records import Role, SampleRecord, Standing, StoredSample

T = TypeVar("T")

REPEAT = "repeats another sample"
TWO_OWNERS = "is filed under two people"
VOIDED = "was voided in the review"
TIMED_PROBES = 30
_TIMED_NON_MATED = 3


def shuffled(values: Iterable[T], seed: int, purpose: str) -> list[T]:
    order = list(values)
    Random(f"{seed}/{purpose}").shuffle(order)
    return order


def unreadable(subject: str, label: str, reason: str) -> SampleRecord:
    """A file without a signal is a failure at source. One that Muster declines is invalid."""
    lost = reason.startswith(("is damaged", "is empty", "holds no"))
    return SampleRecord(subject, label, "at_source" if lost else "excluded", reason)


def validate(
    items: Sequence[StoredSample], made: Mapping[str, MatcherOutput]
) -> tuple[list[StoredSample], list[SampleRecord]]:
    """The valid samples, and those removed.

    Of one person's equal samples the first stays, so that none can meet a reference made from it.
    A sample filed under two people is mislabelled for at least one, and stays for neither.
    """
    owners = defaultdict(set)
    for item in items:
        owners[made[item.key].content].add(item.subject)
    valid, removed, seen = [], [], set()
    for item in items:
        content = made[item.key].content
        if not content:
            removed.append(unreadable(item.subject, item.label, made[item.key].reason))
        elif len(owners[content]) > 1:
            removed.append(SampleRecord(item.subject, item.label, "excluded", TWO_OWNERS))
        elif content in seen:
            removed.append(SampleRecord(item.subject, item.label, "excluded", REPEAT))
        else:
            valid.append(item)
        seen.add(content)
    return valid, removed


def acquired(made: MatcherOutput, least_quality: float | None) -> MatcherOutput:
    """The features, unless the plan finds their quality too low."""
    poor = least_quality is not None and made.quality is not None and made.quality < least_quality
    return replace(made, data=None, reason="quality") if poor and made.data is not None else made


def next_for_enrolment(
    own: Sequence[StoredSample], made: Mapping[str, MatcherOutput], needed: int
) -> list[StoredSample]:
    """One person's further samples that enrolment is sure to need, given those made so far."""
    usable = {made[i.key].content for i in own if i.key in made and made[i.key].data is not None}
    return [item for item in own if item.key not in made][: max(needed - len(usable), 0)]


def outsiders(subjects: Sequence[str], system: SystemPlan, seed: int) -> frozenset[str]:
    """The plan's share of an open set: at least one person, and never everyone."""
    if system.mode != "open_set":
        return frozenset()
    count = min(max(round(system.identification.outsiders * len(subjects)), 1), len(subjects) - 1)
    return frozenset(shuffled(subjects, seed, "outsiders")[:count])


@dataclass(frozen=True)
class OfflineEnrolment:
    standing: Standing
    offered: int = 0
    """How many of the person's samples were presented."""
    reference: range = range(0)
    """The samples of the attempt that succeeded. The usable ones among them make the reference."""

    def role(self, index: int, usable: bool) -> Role:
        if not usable:
            return "enrolment" if index < self.offered else "probe"
        return "reference" if index in self.reference else "probe"


def enrol(usable: Sequence[bool], effort: EnrolmentEffort, needed: int) -> OfflineEnrolment:
    """Present one person's samples in turn, under the limits of a live enrolment."""
    rules, state = transaction.Rules(effort), transaction.State()
    began, failures = 0, 0
    for index, good in enumerate(usable):
        if good and state.collected + 1 >= needed:
            return OfflineEnrolment("enrolled", index + 1, range(began, index + 1))
        presented = Presented("acquired" if good else "not_acquired")
        step = transaction.advance(rules, state, presented)
        state = transaction.State() if step.verdict else step.state
        began = index + 1 if step.attempt_end else began
        failures += step.verdict is not None
        if failures >= effort.transactions:
            return OfflineEnrolment("failed", index + 1)
    return (
        OfflineEnrolment("too_few")
        if len(usable) < needed
        else OfflineEnrolment("failed", len(usable))
    )


def most_samples(effort: EnrolmentEffort) -> int:
    return effort.presentations_per_attempt * effort.attempts_per_transaction * effort.transactions


def timed_alone(mate: int | None, gallery: int, seed: int, probe: int) -> tuple[int, ...]:
    """The references that a probe meets one at a time: its mate and a few others, shuffled."""
    chance = Random(f"{seed}/timed/{probe}")
    drawn = chance.sample(range(gallery), min(_TIMED_NON_MATED + 1, gallery))
    others = [column for column in drawn if column != mate][:_TIMED_NON_MATED]
    return tuple(shuffled(others if mate is None else [mate, *others], seed, f"alone/{probe}"))
