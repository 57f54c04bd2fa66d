"""The attacks among a file's scores, and their measures."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muster_analysis.stats.attacks import (
    AttackRates,
    DetectorPoint,
    Rates,
    apcer_threshold,
    attack_rates,
    detector_at,
    passes,
)
from muster_analysis.stats.det import DetCurve, det_curve
from muster_analysis.stats.inputs import Codes, Floats

TARGET_APCERS = (0.1, 0.05, 0.01)


@dataclass(frozen=True, eq=False)
class Attacks:
    """One entry per attack. A score of NaN is a non-response."""

    scores: Floats
    species: NDArray[np.str_]
    sources: Codes | None = None
    """Whom it is aimed at."""


@dataclass(frozen=True, eq=False)
class AttackMeasures:
    is_detector: bool
    curve: DetCurve | None
    """Mated scores against all attacks. None if no attack has a score."""
    eers: dict[str, float | None]
    """The same curve's EER, for each species."""
    threshold: float
    rates: AttackRates
    bona_fide: Rates
    """For a detector: BPCER at the threshold."""
    at_apcer: dict[float, DetectorPoint]
    """For a detector: where the worst species meets each target."""

    @property
    def eer(self) -> float | None:
        return self.curve.eer if self.curve else None

    def as_json(self) -> dict[str, Any]:
        found = self.rates.as_json()
        for name, species in found["species"].items():
            species |= {"count": species["attacks"], "eer": self.eers[name]}
        return {
            "count": self.rates.pooled.attacks,
            "eer": self.eer,
            "detector": self.is_detector,
            "threshold": self.threshold if math.isfinite(self.threshold) else None,
            **found,
            **{name: rate.as_json() for name, rate in self.bona_fide.items()},
            "at_apcer": {str(apcer): point.as_json() for apcer, point in self.at_apcer.items()},
        }


def measure_attacks(
    attacks: Attacks,
    mated: Floats,
    subjects: Codes | None,
    threshold: float,
    confidence: float,
    *,
    distance: bool,
    is_detector: bool,
) -> AttackMeasures:
    """A matcher gets IAPAR, and a detector APCER and BPCER, for which `subjects` serve."""
    scores, species = attacks.scores, attacks.species
    passed, responded = passes(scores, threshold, distance)
    terms: dict[str, Any] = {"sources": attacks.sources, "confidence": confidence}

    def against(some: Floats) -> DetCurve | None:
        return det_curve(mated[~np.isnan(mated)], some, distance=distance) if some.size else None

    def decided_at(level: float) -> DetectorPoint:
        return detector_at(
            level, mated, scores, species, subjects=subjects, distance=distance, **terms
        )

    if is_detector:
        point = decided_at(threshold)
        found, bona_fide = point.attacks, point.bona_fide
        at_apcer = {
            target: decided_at(apcer_threshold(target, scores, species, distance=distance))
            for target in TARGET_APCERS
        }
    else:
        found = attack_rates(species, accepted=passed, matched=passed, responded=responded, **terms)
        bona_fide, at_apcer = {}, {}
    curves = {name: against(scores[responded & (species == name)]) for name in found.species}
    eers = {name: curve.eer if curve else None for name, curve in curves.items()}
    return AttackMeasures(
        is_detector, against(scores[responded]), eers, threshold, found, bona_fide, at_apcer
    )
