"""Whether a system's drivers can do what its plan says."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from muster_station.plan.checks.faults import Fault, PlanError
from muster_station.plan.load import PLAN_FILE
from muster_station.plan.score_rule import Direction, ScoreRule
from muster_station.plan.systems import SystemPlan

_RIDGES = ("fingerprint", "palm")
MODALITIES_OF = {
    **dict.fromkeys(("uru4500", "nb1010", "libfprint", "synthetic", "nbis"), _RIDGES),
    "camera": (*_RIDGES, "face", "iris"),
    "dlib": ("face",),
    **dict.fromkeys(("microphone", "ge2e"), ("voice",)),
}
"""What Muster's own sources sense, and its matchers compare. The others take anything."""
SCORES_OF = {
    "nbis": ScoreRule("similarity", None, 0, math.inf),
    "dlib": ScoreRule("distance", None, 0, 2),
    "ge2e": ScoreRule("similarity", None, -1, 1),
}
"""What each matcher declares, known here without loading it."""
_BEST_NFIQ = 100
_HIGH_CONFIDENCE = 10
"""Far above what dlib's detector gives a clear face."""
_LEAST_ANSWER_S = 0.5
_MEANINGS = {"similarity": "higher is more alike", "distance": "lower is more alike"}


def require(systems: Mapping[str, SystemPlan], folder: Path) -> None:
    if found := faults(systems):
        raise PlanError(str(folder / PLAN_FILE), found)


def faults(systems: Mapping[str, SystemPlan]) -> list[Fault]:
    """Those of Muster's own drivers. A plug-in speaks for itself once it has started."""
    return [
        Fault(("systems", name, *fault.location), fault.message)
        for name, system in systems.items()
        for fault in system_faults(system)
    ]


def system_faults(system: SystemPlan) -> Iterator[Fault]:
    names = {role: each.driver.casefold() for role, each in system.drivers.items()}
    uses = {role: MODALITIES_OF[name] for role, name in names.items() if name in MODALITIES_OF}
    for role, modalities in uses.items():
        if system.modality not in (*modalities, "other"):
            message = f"'{names[role]}' is for {' or '.join(modalities)}, but the modality is"
            yield Fault((role,), f"{message} {system.modality}. Change one of them.")
    is_pair = system.modality == "other" and uses.keys() == {"source", "matcher"}
    if is_pair and not set(uses["source"]) & set(uses["matcher"]):
        message = f"'{names['matcher']}' cannot read what '{names['source']}' captures."
        yield Fault(("matcher",), f"{message} Change one of them.")
    if (matcher := names.get("matcher", "")) in SCORES_OF:
        yield from _score_faults(matcher, system)
    if system.uses_nbis and (system.least_quality or 0) > _BEST_NFIQ:
        message = f"The quality of 'nbis' is 0 to {_BEST_NFIQ}, so no sample would be acquired."
        yield Fault(("least_quality",), f"{message} Lower it.")


def warnings(systems: Mapping[str, SystemPlan]) -> list[Fault]:
    """Keys under which a sound system would seem to fail, or never to."""
    return [
        Fault(("systems", name, key), message)
        for name, system in systems.items()
        for key, message in _doubts(system)
    ]


def _doubts(system: SystemPlan) -> Iterator[tuple[str, str]]:
    if system.drivers and system.answer_s < _LEAST_ANSWER_S:
        yield (
            "answer_s",
            "Few systems answer so fast, and a late answer counts as a hang. Raise it.",
        )
    matcher = system.matcher.driver.casefold() if system.matcher else ""
    if (own := SCORES_OF.get(matcher)) is None:
        return
    rule, quality = system.rule, system.least_quality or 0
    if rule.least > own.least or rule.most < own.most:
        message = f"'{matcher}' can give scores outside it, and each would be a failure to acquire."
        yield "score_range", f"{message} Remove it."
    if rule.threshold == (own.most if own.direction == "distance" else own.least):
        message = f"Every score of '{matcher}' reaches it, so every impostor would be accepted."
        yield "threshold", f"{message} See docs/matchers.md for a usual threshold."
    if matcher == "dlib" and quality > _HIGH_CONFIDENCE:
        message = "The quality of 'dlib' is its detector's confidence, which is no percentage."
        yield "least_quality", f"{message} No face would be acquired. Lower it."
    if matcher == "ge2e" and quality > system.recognition.presentation_s.most:
        message = "The quality of 'ge2e' is seconds of speech, and a presentation is shorter."
        yield "least_quality", f"{message} Lower it."


def contradiction(label: str, declared: Direction | None, planned: Direction) -> str | None:
    """A plan that takes no scores contradicts nothing."""
    if declared is None or planned in (declared, "none"):
        return None
    return (
        f"{label} gives {declared} scores ({_MEANINGS[declared]}), but the plan reads them the "
        f'other way round. Write scores = "{declared}" in the system\'s plan.'
    )


def _score_faults(matcher: str, system: SystemPlan) -> Iterator[Fault]:
    label, threshold = f"The matcher '{matcher}'", system.rule.threshold
    own = SCORES_OF[matcher]
    if message := contradiction(label, own.direction, system.scores):
        yield Fault(("scores",), message)
    least, most = own.least, own.most
    if threshold is not None and not least <= threshold <= most:
        bound = f"below {least:g}" if threshold < least else f"above {most:g}"
        message = f"{label} gives no score {bound}, so every comparison would end alike."
        yield Fault(("threshold",), f"{message} See docs/matchers.md for a usual threshold.")
