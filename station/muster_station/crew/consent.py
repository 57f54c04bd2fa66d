"""Who may give consent, how it was given, and the signed record of that in the vault."""

import json
import secrets
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import TypeAdapter

from muster_station.crew import members
from muster_station.errors import MusterError
from muster_station.plan.modalities import MODALITIES
from muster_station.plan.model import Plan
from muster_station.plan.wording import Wording
from muster_station.ports import Sample
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault.subject_files import sha256

Who = Literal["subject", "guardian", "staff"]
How = Literal["screen", "console", "paper", "desk"]
Ink = tuple[tuple[tuple[int, int], ...], ...]
"""The strokes of a signature, as points in `INK_AREA`."""
INK_AREA = (1000, 300)
_WAYS = {
    "screen": "on screen",
    "console": "keyed in by the operator",
    "paper": "on paper",
    "desk": "at the desk",
}


@dataclass(frozen=True)
class Signed:
    """What a consent was signed with. It is personal data, so it is only ever in the vault."""

    version: str
    language: str
    at: str
    scopes: tuple[str, ...]
    guardian: str = ""
    witness: str = ""
    ink: Ink = ()


_SIGNED = TypeAdapter(Signed)


def question(say: Wording, scope: str) -> str:
    if scope in MODALITIES:
        return say("consent_modality", modality=say(scope))
    return say(f"consent_{scope}")


def is_minor(study: Records, subject: str, plan: Plan) -> bool | None:
    """By the registration's age. None if that is not known."""
    if not plan.consent.age:
        return False
    age = study.subjects.facts(subject, "demographic").get("age")
    return age < plan.consent.age if isinstance(age, int) else None


def had_guardian(study: Records, subject: str) -> bool:
    """Under any version of the form."""
    ways = study.subjects.facts(subject, "consent_by").values()
    return any(way.startswith("guardian/") for way in ways)


def check_age(study: Records, subject: str, plan: Plan) -> None:
    if plan.consent.minors == "refused" and is_minor(study, subject, plan):
        raise MusterError(
            f"{subject} is registered as under {plan.consent.age}, the plan's age of consent, so "
            "the visit is refused. Correct the age if it is wrong. If the study is approved for "
            'minors, set consent.minors = "guardian" in the plan.'
        )


def unanswered(study: Records, subject: str, plan: Plan) -> list[str]:
    """The scopes to ask about. A minor's yes does not stand unless a guardian gave it."""
    answers, given = members.consents(study, subject, plan), given_by(study, subject, plan)
    minor = is_minor(study, subject, plan)
    return [
        scope
        for scope in members.consent_scopes(plan)
        if scope not in answers
        or (minor and answers[scope] and given.get(scope, ("", ""))[0] != "guardian")
    ]


def given_by(study: Records, subject: str, plan: Plan) -> dict[str, tuple[str, str]]:
    """By scope, who answered and how. The first release did not record it."""
    found = study.subjects.facts(subject, "consent_by", plan.consent.version)
    return {scope: (way.partition("/")[0], way.partition("/")[2]) for scope, way in found.items()}


def describe(who: str, how: str) -> str:
    return f"{who}, {_WAYS[how]}"


def record(
    study: Study, subject: str, plan: Plan, scope: str, agreed: bool, who: Who, how: How
) -> None:
    members.record_consent(study, subject, plan, {scope: agreed}, f"{who}/{how}")


def keep_signed(study: Study, subject: str, signed: Signed) -> None:
    """The salt keeps the digest in study.db from confirming a guessed name."""
    data = json.dumps(asdict(signed) | {"salt": secrets.token_hex(16)}).encode()
    with study.atomic():
        study.vault.files.put(subject, [Sample(data, "application/json")])
        study.subjects.set_facts(subject, "document", {"signed": sha256(data)}, signed.version)


def signed_by(study: Study, subject: str, version: str) -> list[Signed]:
    """Oldest first. A question that was asked again has a record of its own."""
    items = (study.vault.files.get(subject, digest) for digest in study.subjects.signed(subject))
    found = [_SIGNED.validate_json(item.data) for item in items if item is not None]
    return [signed for signed in found if signed.version == version]
