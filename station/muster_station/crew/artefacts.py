"""Registering the artefacts that are made from subjects, and recording their destruction."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from muster_station.crew import members
from muster_station.errors import MusterError, NeedsPassphrase
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.ports import Sample
from muster_station.protocol.pseudonyms import parse_badge
from muster_station.store.erasure import erasure
from muster_station.store.records import retention
from muster_station.store.records.artefacts import Artefact as Artefact
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault import pairing
from muster_station.store.vault.subject_files import sha256

_SIGNS = "34679ACDEFHJKMNPRTUVWXY"  # None is easily misread in handwriting.
_MOST_COST = 1e9


@dataclass(frozen=True)
class Details:
    """What is known of an artefact, as typed. In a correction, None leaves a value as it was."""

    maker: str | None = None
    materials: str | None = None
    cost: float | None = None
    photo: Sample | None = None


def register(
    study: Study,
    badge: str,
    species: str,
    details: Details,
    instance: str = "",
    chance: Random | None = None,
) -> Artefact:
    """Gives it a code, which staff write on the object."""
    plan, subject = study.plan, parse_badge(badge)
    if not plan.attacks.species:
        raise MusterError("The plan has no attacks. Add a species under [attacks.species.NAME].")
    species = _one_of("species", species, list(plan.attacks.species))
    if subject not in study.subjects.all():
        raise MusterError(f"{subject} is not a subject of this study. Check the badge.")
    if refusal := why_not(study, subject, plan.attacks.species[species].modality):
        raise MusterError(f"{subject} {refusal}, so no artefact may be made from them.")
    listed = instances(plan, species)
    if listed and not instance:
        raise MusterError(f"Say which it copies: {', '.join(listed)}.")
    if instance and not listed:
        raise MusterError(f"The plan tests one characteristic, so leave out '{instance[:40]}'.")
    copied = _one_of("instance", instance, listed) if listed else None
    code, level = _new_code(study, chance), plan.attacks.species[species].level
    return _save(study, Artefact(code, subject, species, level, copied), details)


def correct(study: Study, code: str, details: Details) -> Artefact:
    """Its source and species never change, since attacks may rest on them."""
    saved = _save(study, find(study, code), details)
    erasure.finish(study)
    return saved


def find(study: Records, typed: str) -> Artefact:
    known = {artefact.code: artefact for artefact in study.artefacts.all()}
    return known[_known_code(typed, list(known))]


def note_destroyed(study: Records, typed: str) -> str:
    """It is used no more. The attacks that were made with it stand."""
    artefacts = study.artefacts
    code = _known_code(typed, [*(one.code for one in artefacts.all()), *artefacts.of_the_erased()])
    if code not in artefacts.destroyed():
        study.events.add("artefact_destroyed", detail=code)
    return code


def photo(study: Study, artefact: Artefact) -> Sample | None:
    digest = artefact.photo_sha256
    if digest is None or retention.reminder(study):
        return None
    return study.vault.files.get(artefact.subject, digest)


def instances(plan: Plan, species: str) -> list[str]:
    """The fingers or eyes that an artefact of this species may copy, if several are tested."""
    modality = plan.attacks.species[species].modality
    systems = (system for system in plan.systems.values() if system.modality == modality)
    return list(dict.fromkeys(one for system in systems for one in system.instances))


def why_not(study: Records, subject: str, modality: str) -> str:
    """Why the subject's artefacts may not be made or used, or else the empty text."""
    if study.subjects.facts(subject, "status").get("withdrawn"):
        return "has withdrawn"
    answers = members.consents(study, subject, study.plan)
    for scope in (modality, "artefacts"):
        if not answers.get(scope):
            return f"has {'refused' if scope in answers else 'not given'} consent ({scope})"
        if subject not in study.subjects.agreeing(scope):
            return f"is under age, and has no guardian's consent ({scope})"
    return ""


def _save(study: Study, artefact: Artefact, details: Details) -> Artefact:
    maker, materials = (
        old if new is None else " ".join(new.split())
        for old, new in ((artefact.maker, details.maker), (artefact.materials, details.materials))
    )
    if not (maker + materials).isprintable():
        raise MusterError("A maker or materials cannot hold control characters.")
    if max(len(maker), len(materials)) > members.LONGEST_TEXT:
        raise MusterError(f"A maker or materials has at most {members.LONGEST_TEXT} characters.")
    cost = artefact.cost if details.cost is None else float(details.cost) + 0.0
    if cost is not None and not (math.isfinite(cost) and 0 <= cost <= _MOST_COST):
        raise MusterError(f"A cost is a number from 0 to {_MOST_COST:,.0f}.")
    saved = replace(artefact, maker=maker, materials=materials, cost=cost)
    with study.atomic():
        if details.photo is not None:
            _check_photo_allowed(study, artefact)
            study.vault.files.put(artefact.subject, [details.photo])
            saved = replace(saved, photo_sha256=sha256(details.photo.data))
            if artefact.photo_sha256 not in (None, saved.photo_sha256):
                retention.note_photo_deleted(study, artefact.code)
        study.artefacts.put(saved)
    return saved


def _check_photo_allowed(study: Study, artefact: Artefact) -> None:
    if not study.vault.protected:
        raise NeedsPassphrase("a photograph of an artefact")
    if artefact.subject in retention.without_photos(study):
        raise MusterError(
            f"The photograph shows a likeness of {artefact.subject}, whose samples may not be "
            "kept. Leave it out."
        )
    pairing.check_subject(study, study.vault, artefact.subject)


def _new_code(study: Records, chance: Random | None) -> str:
    """Random, so that stations with no link between them need not agree on a series."""
    chance, artefacts = chance or secrets.SystemRandom(), study.artefacts
    taken = {*(one.code for one in artefacts.all()), *artefacts.of_the_erased()}
    while (code := f"A-{''.join(chance.choices(_SIGNS, k=6))}") in taken:
        pass
    return code


def _known_code(typed: str, known: Sequence[str]) -> str:
    if (code := typed.strip().upper()) not in known:
        raise MusterError(f"No artefact has the code '{typed[:40]}'. Check its label.")
    return code


def _one_of(what: str, typed: str, known: Sequence[str]) -> str:
    for name in known:
        if name.casefold() == typed.strip().casefold():
            return name
    raise MusterError(f"There is no {what} '{typed[:40]}'. {suggest(typed, known)}")
