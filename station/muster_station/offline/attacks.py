"""Runs a study's stored attack samples through a matcher, each against its source's reference."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from muster_station.errors import MusterError
from muster_station.plan.systems import SystemPlan
from muster_station.ports.offline import Gallery, MatcherOutput, MatcherPool, Probe
from muster_station.store.offline import samples
from muster_station.store.offline.attack_samples import AttackSamples, StoredTrial
from muster_station.store.offline.records import StoredSample
from muster_station.store.study import Study


@dataclass(frozen=True)
class Rerun:
    trial: StoredTrial
    answered: bool
    detected: bool | None
    matched: bool


def run(study: Study, stored: AttackSamples, system: SystemPlan, pool: MatcherPool) -> list[Rerun]:
    """An attack on someone whom this matcher cannot enrol is left out: nothing is there to attack.

    Bona fide samples are run only if the matcher has a detector, and are compared with nothing.
    """
    attacks = [trial for trial in stored.trials if trial.species]
    enrolling = [item for items in stored.enrolments.values() for item in items]
    made = _extract(study, pool, [*enrolling, *(trial.sample for trial in attacks)])
    has_detector = any(output.attack_detected is not None for output in made.values())
    people = [trial for trial in stored.trials if has_detector and not trial.species]
    made |= _extract(study, pool, [trial.sample for trial in people])
    if all(output.failure for output in made.values()):
        raise MusterError(f"The matcher failed on every sample: {made[enrolling[0]].failure}")
    features = {item: _usable(output, system) for item, output in made.items()}
    whole = {h: [features[item] for item in items] for h, items in stored.enrolments.items()}
    jobs = ((handle, (parts,)) for handle, parts in whole.items() if None not in parts)
    references = {h: r.data for h, r in pool.each("make_reference", jobs) if r.data is not None}
    attacks = [trial for trial in attacks if trial.handle in references]
    scores = dict(_compare(pool, attacks, features, references))
    found = []
    for trial in (*attacks, *people):
        detected, score = made[trial.sample].attack_detected, scores.get(trial, math.nan)
        is_usable = not math.isnan(score) if trial.species else features[trial.sample] is not None
        matched = not math.isnan(score) and system.rule.matches(score)
        found.append(Rerun(trial, bool(detected or is_usable), detected, matched))
    return found


def _extract(
    study: Study, pool: MatcherPool, items: Iterable[StoredSample]
) -> dict[StoredSample, MatcherOutput]:
    return dict(pool.each("extract", ((item, (samples.read(study, item),)) for item in items)))


def _usable(output: MatcherOutput, system: SystemPlan) -> bytes | None:
    least, quality = system.least_quality, output.quality
    return None if least is not None and quality is not None and quality < least else output.data


def _compare(
    pool: MatcherPool,
    attacks: list[StoredTrial],
    features: dict[StoredSample, bytes | None],
    references: dict[str, bytes],
) -> Iterator[tuple[StoredTrial, float]]:
    probes: defaultdict[str, dict[StoredTrial, Probe]] = defaultdict(dict)
    for trial in attacks:
        if (data := features[trial.sample]) is not None:
            probes[trial.handle][trial] = Probe(data)
    jobs = ((h, (Gallery(h, [references[h]]), list(own.values()))) for h, own in probes.items())
    for handle, rows in pool.each("compare", jobs):
        for trial, row in zip(probes[handle], rows, strict=True):
            yield trial, struct.unpack("<d", row.scores)[0]
