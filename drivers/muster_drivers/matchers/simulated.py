"""A matcher for simulated samples, whose true error rates are its settings."""

import json
import math
import os
import random
from statistics import NormalDist

from muster_drivers.capture.simulated import under
from muster_station.errors import BadSetting
from muster_station.ports import Context, Features, Identity, Sample

_FOR_EVER_S = 1e6
_USUAL_IAPMR = 0.02


class SimulatedMatcher:
    """Scores are normal with standard deviation `spread`, and give `fnmr` and `fmr` at `threshold`.

    People differ: `correlation` is the share of a score's variance that belongs to the people
    compared, not to the presentation. `hang` and `crash` are probabilities per sample.
    `fnmr_under` and `fmr_under` give the rates by condition and level. Where several levels have
    one, their shifts of the scores add up.

    By an artefact's species, `apnrr` of its presentations get no answer, `apcer` of the rest go
    undetected, and `iapmr` match. `bpcer` of people's own are taken for attacks. With neither
    `apcer` nor `bpcer` there is no detector.
    """

    def __init__(
        self,
        context: Context,
        *,
        fnmr: float = 0.03,
        fmr: float = 0.01,
        threshold: float = 50.0,
        spread: float = 8.0,
        distance: bool = False,
        correlation: float = 0.2,
        compare_s: float = 0.15,
        hang: float = 0.0,
        crash: float = 0.0,
        fnmr_under: dict[str, dict[str, float]] | None = None,
        fmr_under: dict[str, dict[str, float]] | None = None,
        iapmr: dict[str, float] | None = None,
        apcer: dict[str, float] | None = None,
        apnrr: dict[str, float] | None = None,
        bpcer: float = 0.0,
    ) -> None:
        self._iapmr, self._apcer, self._apnrr = iapmr or {}, apcer or {}, apnrr or {}
        self._bpcer = bpcer
        if not all(0 < rate < 1 for rate in self._iapmr.values()):
            raise BadSetting("The rates in 'iapmr' must lie between 0 and 1.")
        if not all(0 <= p <= 1 for p in (bpcer, *self._apcer.values(), *self._apnrr.values())):
            raise BadSetting("The rates in 'apcer', 'apnrr' and 'bpcer' must be from 0 to 1.")
        if not (0 < fnmr < 1 and 0 < fmr < 1 and 0 <= correlation <= 1):
            raise BadSetting("'fnmr', 'fmr' and 'correlation' must lie between 0 and 1.")
        effects = (*(fnmr_under or {}).values(), *(fmr_under or {}).values())
        if not all(0 < rate < 1 for levels in effects for rate in levels.values()):
            raise BadSetting("The rates in 'fnmr_under' and 'fmr_under' must lie between 0 and 1.")
        self._fnmr_under, self._fmr_under = fnmr_under, fmr_under
        self.scores = "distance" if distance else "similarity"
        self._clock = context.clock
        self._mated_mean = -NormalDist().inv_cdf(fnmr)
        self._non_mated_mean = NormalDist().inv_cdf(fmr)
        self._threshold = threshold
        self._scale = -spread if distance else spread
        self._correlation = correlation
        self._compare_s, self._hang, self._crash = compare_s, hang, crash

    def open(self) -> Identity:
        return Identity("Muster", "Simulated matcher")

    def close(self) -> None:
        pass

    def extract(self, sample: Sample) -> Features:
        if not sample.data.startswith(b'{"person"'):
            return Features(None, stage="extraction")
        chance = random.Random(sample.data)
        if chance.random() < self._hang:
            self._clock.sleep(_FOR_EVER_S)
        if chance.random() < self._crash:
            os._exit(70)
        quality = round(100 * chance.betavariate(7, 3))
        species = json.loads(sample.data).get("species") if self._apcer or self._apnrr else None
        if species and chance.random() < self._apnrr.get(species, 0.0):
            return Features(None, stage="extraction")
        share = 1 - self._apcer.get(species, 1.0) if species else self._bpcer
        detected = chance.random() < share if self._apcer or self._bpcer else None
        return Features(sample.data, quality=quality, attack_detected=detected)

    def make_reference(self, features: list[bytes]) -> bytes:
        presented = json.loads(features[0])
        return _characteristic(presented["person"], presented.get("instance", "")).encode()

    def compare(self, probe: bytes, references: list[bytes]) -> list[float]:
        self._clock.sleep(self._compare_s)
        presented = json.loads(probe)
        return [self._score(**presented, owner=reference.decode()) for reference in references]

    def _score(
        self,
        person: str,
        seed: int,
        owner: str,
        instance: str = "",
        levels: dict[str, str] | None = None,
        species: str = "",
    ) -> float:
        """A person's instances share that person's part of the score."""
        if species and _characteristic(person, instance) == owner:
            mean = NormalDist().inv_cdf(self._iapmr.get(species, _USUAL_IAPMR))
            people, means = _normal(f"{species}/{person}"), list[float]()
        elif _characteristic(person, instance) == owner:
            mean, people = self._mated_mean, _normal(f"mated/{person}")
            means = [-NormalDist().inv_cdf(r) for r in under(self._fnmr_under, levels or {})]
        else:
            other = owner.partition("\n")[0]
            mean, people = self._non_mated_mean, (_normal(person) + _normal(other)) / math.sqrt(2)
            means = [NormalDist().inv_cdf(r) for r in under(self._fmr_under, levels or {})]
        mean += sum(shifted - mean for shifted in means)
        noise = _normal(f"{person}/{seed}/{owner}")
        deviation = math.sqrt(self._correlation) * people + math.sqrt(1 - self._correlation) * noise
        return self._threshold + self._scale * (mean + deviation)


def _characteristic(person: str, instance: str) -> str:
    return f"{person}\n{instance}" if instance else person


def _normal(key: str) -> float:
    return random.Random(key).gauss()
