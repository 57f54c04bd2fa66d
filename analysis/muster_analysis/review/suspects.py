"""A suspected error in the ground truth, and the table of its kinds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

Kind = Literal[
    "wrong_person",
    "same_person",
    "wrong_characteristic",
    "bad_enrolment",
    "repeated_sample",
    "empty_sample",
]
KINDS: dict[Kind, tuple[str, str]] = {
    "wrong_person": (
        "Wrong person",
        "A visit, or part of a corpus's folder, scores like a stranger against the subject",
    ),
    "same_person": (
        "One person under two ids",
        "Two subjects score against each other as one person does",
    ),
    "wrong_characteristic": (
        "Wrong finger, hand or eye",
        "One characteristic scores like a stranger's, while the rest of the visit matches",
    ),
    "bad_enrolment": (
        "Bad enrolment",
        "A reference scores like a stranger's against all of the subject's later samples",
    ),
    "repeated_sample": ("Repeated sample", "The same sample is on record twice"),
    "empty_sample": ("Empty sample", "A sample is damaged, or holds no picture or sound"),
}
"""Each kind's name, and the criterion by which it is suspected."""
OF_A_FACT = math.log(100)
"""The strength of a repeated or an empty sample, which no score is needed to see."""


@dataclass(frozen=True)
class Suspect:
    kind: Kind
    subjects: tuple[str, ...]
    """The subject on record, and then any other whom it involves."""
    systems: tuple[str, ...]
    """Those whose scores point to it, the clearest first."""
    strength: float
    """The natural logarithm of how much better an error explains the scores than none does."""
    trials: tuple[str, ...] = ()
    """The ids of its transactions, or the names of a corpus's files."""
    visit: int | None = None
    characteristic: str = ""
    corpus: str = ""
    """The place of the corpus that it is in. Empty in the study's own records."""

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "system": self.systems[0],
            "subjects": list(self.subjects),
            "strength": round(self.strength, 2),
            "systems": list(self.systems),
            "visit": self.visit,
            "characteristic": self.characteristic or None,
            "files" if self.corpus else "transactions": list(self.trials),
        }


def joined(suspects: Iterable[Suspect]) -> list[Suspect]:
    """As one, those that say the same of the same people and visit. The strongest leads."""
    found: dict[object, Suspect] = {}
    for each in ranked(suspects):
        people = frozenset(each.subjects) if each.kind == "same_person" else each.subjects
        lead = found.setdefault(key := (each.kind, people, each.visit, each.corpus), each)
        more = each.trials if each.subjects == lead.subjects else ()
        trials, systems = (
            dict.fromkeys(lead.trials + more),
            dict.fromkeys(lead.systems + each.systems),
        )
        found[key] = replace(lead, trials=tuple(trials), systems=tuple(systems))
    return list(found.values())


def ranked(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda each: (-each.strength, each.subjects, each.trials))
