"""Error rates of presentation attacks, for each species of artefact and for the worst."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import BadInput, Flags, Floats, Ints
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, independent_rate, rate

Rates = dict[str, Rate]


@dataclass(frozen=True)
class Species:
    """A rate is absent where the outcomes that it counts were not given.

    iapar    accepted by the whole system, of all attacks; `iapar_responded`, of those answered
    iapmr    matched the target, of the attacks answered; `iapmr_all`, of all attacks
    apcer    answered and not detected, of the attacks answered; `apcer_all`, of all attacks
    apnrr    not answered, of all attacks
    """

    attacks: int
    sources: int | None
    artefacts: int | None
    rates: Rates

    def as_json(self) -> dict[str, Any]:
        counts = {"attacks": self.attacks, "sources": self.sources, "artefacts": self.artefacts}
        return counts | {name: found.as_json() for name, found in self.rates.items()}


@dataclass(frozen=True)
class AttackRates:
    species: dict[str, Species]
    pooled: Species
    """All species together. It hides a weak spot, so it is never the headline."""

    @property
    def headline(self) -> str:
        """IAPAR for a whole system, and APCER for a detector alone."""
        return "iapar" if "iapar" in self.pooled.rates else "apcer"

    @property
    def worst(self) -> str | None:
        return self.worst_by(self.headline)

    def worst_by(self, measure: str) -> str | None:
        """The species with the highest rate. Of equals, the one with the highest upper limit."""
        known = {
            name: (found.value, found.high)
            for name, species in self.species.items()
            if (found := species.rates.get(measure)) and found.trials
        }
        return max(known, key=known.__getitem__, default=None)

    def as_json(self) -> dict[str, Any]:
        species = {name: found.as_json() for name, found in self.species.items()}
        return {"worst": self.worst, "species": species, "pooled": self.pooled.as_json()}


@dataclass(frozen=True)
class DetectorPoint:
    """A detector's scores, decided at one threshold."""

    threshold: float
    attacks: AttackRates
    bona_fide: Rates

    def as_json(self) -> dict[str, Any]:
        rates = {name: found.as_json() for name, found in self.bona_fide.items()}
        threshold = self.threshold if math.isfinite(self.threshold) else None
        return {"threshold": threshold} | self.attacks.as_json() | rates


def attack_rates(
    species: ArrayLike,
    *,
    accepted: ArrayLike | None = None,
    matched: ArrayLike | None = None,
    detected: ArrayLike | None = None,
    responded: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    artefacts: ArrayLike | None = None,
    confidence: float = 0.95,
    sides: int = 2,
    method: str = DEFAULT,
) -> AttackRates:
    """Each list has one entry per attack. `Species` defines the rates.

    `sources` says whom each artefact was made from. All attacks from one source are one cluster,
    which also covers an artefact's repeats. Without sources the artefacts are the clusters, and
    without either the attacks are taken to be independent, which the rate's `method` says.
    """
    names, kind = inputs.levels(species)
    if accepted is None and matched is None and detected is None:
        raise BadInput("Say of each attack whether it was accepted, matched or detected.")
    answered = _flags("responded", responded, kind.size)
    everything = np.ones(kind.size, bool)
    counted: dict[str, tuple[Flags, Flags]] = {}
    if accepted is not None:
        passed = _answers("accepted", accepted, answered)
        counted |= {"iapar": (passed, everything), "iapar_responded": (passed, answered)}
    if matched is not None:
        passed = _answers("matched", matched, answered)
        counted |= {"iapmr": (passed, answered), "iapmr_all": (passed, everything)}
    if detected is not None:
        passed = answered & ~_answers("detected", detected, answered)
        counted |= {"apcer": (passed, answered), "apcer_all": (passed, everything)}
    counted["apnrr"] = (~answered, everything)
    source, artefact = _ids("sources", sources, kind.size), _ids("artefacts", artefacts, kind.size)
    cluster = artefact if source is None else source

    def of(chosen: Flags) -> Species:
        rates = {
            name: _rate(errors, chosen & among, cluster, confidence, sides, method)
            for name, (errors, among) in counted.items()
        }
        distinct = (None if ids is None else len(set(ids[chosen])) for ids in (source, artefact))
        return Species(int(chosen.sum()), next(distinct), next(distinct), rates)

    return AttackRates({str(n): of(kind == code) for code, n in enumerate(names)}, of(everything))


def bona_fide_rates(
    detected: ArrayLike,
    subjects: ArrayLike | None = None,
    *,
    responded: ArrayLike | None = None,
    confidence: float = 0.95,
    sides: int = 2,
    method: str = DEFAULT,
) -> Rates:
    """Each list has one entry per bona fide presentation.

    bpcer    taken for an attack, of those answered; `bpcer_all`, of all
    bpnrr    not answered, of all
    """
    size = inputs.numbers("detected", detected).size
    answered, everything = _flags("responded", responded, size), np.ones(size, bool)
    wrong, who = _answers("detected", detected, answered), _ids("subjects", subjects, size)
    return {
        "bpcer": _rate(wrong, answered, who, confidence, sides, method),
        "bpcer_all": _rate(wrong, everything, who, confidence, sides, method),
        "bpnrr": _rate(~answered, everything, who, confidence, sides, method),
    }


def passes(scores: ArrayLike, threshold: float, distance: bool = False) -> tuple[Flags, Flags]:
    """Which scores pass, and which were given at all: NaN is a non-response.

    A score at or above the threshold passes; for a distance, at or below it.
    """
    if math.isnan(threshold):
        raise BadInput("The threshold must be a number, not NaN.")
    values = _scores(scores)
    return (values <= threshold if distance else values >= threshold), ~np.isnan(values)


def detector_at(
    threshold: float,
    bona_fide: ArrayLike,
    attacks: ArrayLike,
    species: ArrayLike,
    *,
    subjects: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    artefacts: ArrayLike | None = None,
    distance: bool = False,
    confidence: float = 0.95,
    sides: int = 2,
    method: str = DEFAULT,
) -> DetectorPoint:
    """APCER and BPCER from a detector's scores. A score that `passes` is classed as bona fide."""
    interval: dict[str, Any] = {"confidence": confidence, "sides": sides, "method": method}
    passed, answered = passes(attacks, threshold, distance)
    of_attacks = attack_rates(
        species,
        detected=answered & ~passed,
        responded=answered,
        sources=sources,
        artefacts=artefacts,
        **interval,
    )
    passed, answered = passes(bona_fide, threshold, distance)
    genuine = bona_fide_rates(answered & ~passed, subjects, responded=answered, **interval)
    return DetectorPoint(float(threshold), of_attacks, genuine)


def apcer_threshold(
    apcer: float, attacks: ArrayLike, species: ArrayLike, *, distance: bool = False
) -> float:
    """The threshold at which no species' APCER exceeds `apcer`. BPCER20 is the BPCER at 0.05.

    As in bob.pad, a species' threshold is the worst of its scores that may still pass, or just
    beyond its best if none may. The strictest of these holds. Non-responses are left out.
    """
    if not 0 <= apcer <= 1:
        raise BadInput(f"The target APCER must be from 0 to 1 (5% is 0.05), not {apcer:g}.")
    values, (_, kind) = _scores(attacks), inputs.levels(species)
    inputs.same_length(attacks=values, species=kind)
    values, answered = -values if distance else values, ~np.isnan(values)
    if not answered.any():
        raise BadInput("No attack has a score, so no threshold can be set by APCER.")
    strictest = -math.inf
    for code in np.unique(kind[answered]):
        own = np.sort(values[answered & (kind == code)])
        allowed = own[(own.size - np.searchsorted(own, own)) / own.size <= apcer]
        strictest = max(strictest, allowed[0] if allowed.size else np.nextafter(own[-1], np.inf))
    return float(-strictest if distance else strictest)


def _scores(scores: ArrayLike) -> Floats:
    try:
        values = inputs.floats(scores)
    except (TypeError, ValueError) as error:
        raise BadInput(f"Scores must be numbers: {error}.") from error
    if values.ndim != 1:
        raise BadInput(f"Scores must be one list, not an array of shape {values.shape}.")
    return values


def _flags(name: str, values: ArrayLike | None, size: int) -> Flags:
    found = np.ones(size) if values is None else inputs.numbers(name, values)
    if found.size != size or ((found != 0) & (found != 1)).any():
        raise BadInput(f"{name} must be true or false (1 or 0) for each of {size} presentations.")
    return found.astype(bool)


def _answers(name: str, values: ArrayLike, answered: Flags) -> Flags:
    found = _flags(name, values, answered.size)
    if (found & ~answered).any():
        raise BadInput(f"A presentation that had no response cannot also be {name}.")
    return found


def _ids(name: str, labels: ArrayLike | None, size: int) -> Ints | None:
    if labels is None:
        return None
    found = inputs.codes(labels)[1][0]
    if found.size != size:
        raise BadInput(f"{name} needs one entry for each of {size} presentations.")
    return found


def _rate(
    errors: Flags, among: Flags, cluster: Ints | None, confidence: float, sides: int, method: str
) -> Rate:
    if cluster is None:
        return independent_rate(int(errors[among].sum()), int(among.sum()), confidence, sides)
    return rate(errors[among], cluster[among], None, confidence, sides=sides, method=method)
