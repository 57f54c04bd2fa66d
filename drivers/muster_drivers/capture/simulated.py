"""A source that plays a person, with known failure rates and realistic delays."""

import json
import random
from dataclasses import KW_ONLY, dataclass

from muster_drivers.capture.presentation import pass_time
from muster_station.errors import EquipmentFault
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity, Sample

MEDIA_TYPE = "application/x-muster-simulated"


def under(rates: dict[str, dict[str, float]] | None, levels: dict[str, str]) -> list[float]:
    """Those of the rates, by condition and level, that hold under these levels."""
    known = rates or {}
    return [known[name][level] for name, level in levels.items() if level in known.get(name, ())]


@dataclass
class SimulatedSource:
    """Each rate is a probability.

    `unusable`: a person never gives a usable sample, and so fails to enrol. `poor`: anyone else's
    presentation is unusable. `unplug`: the cable is pulled. `reaction_s` and `capture_s` are the
    medians of log-normal delays, and `jitter` is their spread. Samples are padded to `sample_kb`.
    `poor_under` replaces `poor`, by condition and level. Of several, the highest holds.
    """

    context: Context
    _: KW_ONLY
    name: str = "source"
    unusable: float = 0.0
    poor: float = 0.0
    unplug: float = 0.0
    reaction_s: float = 1.0
    capture_s: float = 0.8
    jitter: float = 0.25
    sample_kb: int = 0
    poor_under: dict[str, dict[str, float]] | None = None

    def open(self) -> Identity:
        return Identity("Muster", f"Simulated {self.name}")

    def close(self) -> None:
        pass

    def capture(self, request: CaptureRequest) -> Capture:
        if request.stand_in is None:
            raise EquipmentFault("A simulated source works in a rehearsal only.")
        person, seed = request.stand_in.person, request.stand_in.seed
        chance = random.Random(f"{self.name}/{seed}")
        if chance.random() < self.unplug:
            raise EquipmentFault("The simulated cable was pulled. Plug it in again.")
        reaction_s = self.reaction_s * chance.lognormvariate(0, self.jitter)
        waited_s = pass_time(self.context, min(reaction_s, request.timeout_s))
        if reaction_s >= request.timeout_s or self.context.cancelled.is_set():
            return Capture(None, waited_s, 0.0, "prompt", "detection")
        self.context.emit(Feedback("presented"))
        capture_s = self.capture_s * chance.lognormvariate(0, self.jitter)
        duration_s = pass_time(self.context, capture_s)
        instance, levels = request.stand_in.instance, request.stand_in.levels
        unusable = random.Random(f"{self.name}/{person}{instance}").random() < self.unusable
        if unusable or chance.random() < max(under(self.poor_under, levels), default=self.poor):
            return Capture(None, waited_s, duration_s, "system", "quality")
        block = {"instance": instance, "levels": levels} if instance or levels else {}
        block |= {"species": request.stand_in.species} if request.stand_in.species else {}
        data = json.dumps({"person": f"{self.name}/{person}", "seed": seed, **block}).encode()
        sample = Sample(data.ljust(1000 * self.sample_kb), MEDIA_TYPE)
        return Capture(sample, waited_s, duration_s, "system")
