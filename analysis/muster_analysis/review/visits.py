"""Explains a subject's low mated scores: by the enrolment, by a visit, or by one characteristic."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import polars as pl

from muster_analysis.review import pairs
from muster_analysis.review.comparisons import IS_MATED, IS_OWN, Comparisons
from muster_analysis.review.scale import together
from muster_analysis.review.suspects import Kind, Suspect
from muster_station.plan.modalities import modality_named

K = TypeVar("K", bound=Hashable)

_LEAST_STRENGTH = 3.0
_LEAST_OF_A_VISIT = 2.0
"""A whole visit by the wrong person does the most harm, so less is asked of it."""
_ONE_TRIAL_COSTS = 1.5
"""There are more trials than visits in which chance can give low scores."""
_LEANS = 1.0
_ENROLMENT_VISIT = 1


class _Score(NamedTuple):
    system: str
    modality: str
    characteristic: str
    visit: int
    trial: str
    channel: int
    level: float


def suspects(comparisons: Comparisons) -> list[Suspect]:
    """Scores that one suspect explains count towards no other."""
    found: list[Suspect] = []
    doubted = comparisons.rows.filter(pl.col("subject").is_in(_doubted(comparisons)))
    for (subject,), rows in doubted.partition_by("subject", as_dict=True).items():
        found += _Subject(comparisons, str(subject), rows).suspects()
    explained = [trial for each in found for trial in each.trials]
    rest = comparisons.rows.filter(~pl.col("trial").is_in(explained))
    for each in found:
        if each.kind == "wrong_person":  # The visit's impostor trials were that person's too.
            rest = rest.filter(
                (pl.col("subject") != each.subjects[0]) | (pl.col("visit") != each.visit)
            )
        if each.visit in (None, _ENROLMENT_VISIT):
            spoilt = (pl.col("target") == each.subjects[0]) & pl.col("system").is_in(each.systems)
            rest = rest.filter(~spoilt)
    return [*found, *pairs.same_people(comparisons, rest, _LEAST_STRENGTH)]


def _doubted(comparisons: Comparisons) -> list[str]:
    """Whoever has a trial that is nearer to strangers than to mates."""
    halves = [each.scale.mated / 2 if each.scale else 1e-9 for each in comparisons.channels]
    trials = comparisons.rows.filter(IS_MATED).group_by("subject", "trial", "channel")
    means = trials.agg(pl.col("level").mean())
    return [s for s, _, channel, level in means.iter_rows() if level < halves[channel]]


class _Subject:
    def __init__(self, comparisons: Comparisons, subject: str, rows: pl.DataFrame) -> None:
        self._comparisons, self._subject, self._rows = comparisons, subject, rows
        self._left = list(map(_Score._make, rows.filter(IS_MATED).select(_Score._fields).rows()))

    def suspects(self) -> Iterator[Suspect]:
        yield from self._enrolments()
        for visit, scores in _grouped(self._left, lambda s: s.visit).items():
            yield from self._visit(visit, scores)

    def _enrolments(self) -> Iterator[Suspect]:
        """If no reference fits any later visit, someone else came to the first."""
        every = _grouped(self._left, lambda s: (s.system, s.characteristic))
        bad = {key: odds for key, own in every.items() if (odds := self._never_fits(own))}
        if len(bad) == len(every) and len({score.modality for score in self._left}) > 1:
            found = self._suspect("wrong_person", self._left, together(list(bad.values())))
            yield replace(found, visit=_ENROLMENT_VISIT)
        else:
            for key, strength in bad.items():
                yield replace(self._suspect("bad_enrolment", every[key], strength), visit=None)
        self._left = [s for s in self._left if (s.system, s.characteristic) not in bad]

    def _never_fits(self, scores: list[_Score]) -> float:
        visits = {n: self._weigh(own) for n, own in _grouped(scores, lambda s: s.visit).items()}
        against = [e for visit, e in visits.items() if visit != _ENROLMENT_VISIT or e > _LEANS]
        is_bad = len(against) > 1 and min(against) > _LEANS and together(against) > _LEAST_STRENGTH
        return together(against) if is_bad else 0.0

    def _visit(self, visit: int, scores: list[_Score]) -> Iterator[Suspect]:
        rows = self._rows.filter(visit=visit)
        if (against := self._weigh(scores)) > _LEANS and not self._another_finger(rows):
            other, more = pairs.resembled(self._comparisons, rows)
            if against + more > _LEAST_OF_A_VISIT:
                yield self._suspect("wrong_person", scores, against + more, *other)
                return
        # A face or a voice that alone fails is a mask or a cold. It cannot be the wrong one.
        several = [s for s in scores if modality_named(s.modality).has_instances]
        for own in _grouped(several, lambda s: s.modality).values():
            yield from self._characteristics(own, rows, 0)

    def _characteristics(
        self, scores: list[_Score], rows: pl.DataFrame, depth: int
    ) -> Iterator[Suspect]:
        """The widest that is wrong of: the modality, one finger, one system and one trial."""
        parts = ("characteristic", "system", "trial")
        if min(self._weigh(own) for own in _grouped(scores, lambda s: s.trial).values()) > 0:
            trials = rows.filter(pl.col("trial").is_in([score.trial for score in scores]))
            strength = self._weigh(scores) + self._another_finger(trials)
            strength -= _ONE_TRIAL_COSTS if len({score.trial for score in scores}) == 1 else 0
            if strength > _LEAST_STRENGTH:
                yield self._suspect("wrong_characteristic", scores, strength)
                return
        if depth < len(parts):
            for own in _grouped(scores, lambda s: getattr(s, parts[depth])).values():
                yield from self._characteristics(own, rows, depth + 1)

    def _another_finger(self, rows: pl.DataFrame) -> float:
        """The support for these probes matching another of the subject's own references."""
        crossed = rows.filter(IS_OWN, ~IS_MATED)
        cells = crossed.group_by("channel", "characteristic", "target_characteristic").agg("level")
        channels = self._comparisons.channels
        support = (-channels[channel].evidence(levels) for channel, *_, levels in cells.rows())
        return max((found for found in support if found > _LEANS), default=0.0)

    def _weigh(self, scores: list[_Score]) -> float:
        """Modalities add up. Of one system's sources and conditions, the clearest counts."""
        return sum(
            together([self._of_reference(own) for own in _references(of_modality)])
            for of_modality in _grouped(scores, lambda s: s.modality).values()
        )

    def _of_reference(self, scores: list[_Score]) -> float:
        found = (
            self._comparisons.channels[channel].evidence([score.level for score in own])
            for channel, own in _grouped(scores, lambda s: s.channel).items()
        )
        return max(found, key=abs)

    def _clearest(self, scores: list[_Score]) -> tuple[str, ...]:
        against = {n: self._weigh(own) for n, own in _grouped(scores, lambda s: s.system).items()}
        names = sorted(against, key=lambda name: -against[name])
        return tuple(name for name in names if against[name] > 0 or name == names[0])

    def _suspect(self, kind: Kind, scores: list[_Score], strength: float, *other: str) -> Suspect:
        characteristics = {score.characteristic for score in scores}
        is_one = kind != "wrong_person" and len(characteristics) == 1
        return Suspect(
            kind,
            (self._subject, *other),
            self._clearest(scores),
            strength,
            tuple(sorted({score.trial for score in scores})),
            scores[0].visit,
            characteristics.pop() if is_one else "",
        )


def _references(scores: list[_Score]) -> Iterable[list[_Score]]:
    return _grouped(scores, lambda s: (s.system, s.characteristic)).values()


def _grouped(scores: Iterable[_Score], key: Callable[[_Score], K]) -> dict[K, list[_Score]]:
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return groups
