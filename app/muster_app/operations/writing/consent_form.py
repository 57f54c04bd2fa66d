"""The consent form as a PDF: blank, to be signed on paper, or filled in as a subject's copy."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import typst

from muster_station.crew import consent, members
from muster_station.errors import MusterError
from muster_station.plan import wording
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.plan.wording import Wording
from muster_station.protocol.reading import passages
from muster_station.store.folder import outputs
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study

_PHRASES = ("consent", "yes", "no", "rehearsal", "form_name", "form_date", "form_signature")
_ROLES = ("subject", "guardian", "witness")


def check(out: Path, *, filled: bool) -> None:
    if out.suffix.lower() != ".pdf":
        raise MusterError(f"{out} does not end in .pdf. Choose another name.")
    outputs.check(out, _kind(filled))


def write_blank(folder: Path, out: Path, language: str = "") -> None:
    """A station may be running."""
    check(out, filled=False)
    with Snapshot(folder) as study:
        outputs.write(out, _kind(False), render(blank(study, language)))


def write_copy(study: Study, subject: str, out: Path) -> None:
    """It has their name and signature, so its making is logged."""
    check(out, filled=True)
    outputs.write(out, _kind(True), render(copy_for(study, subject)))
    study.events.add("consent_printed", subject=subject)


def blank(study: Records, language: str = "") -> dict[str, Any]:
    plan, known = study.plan, list(wording.languages(study.folder))
    code = language.strip().casefold() or plan.crew.language
    if code not in known:
        raise MusterError(f"There is no translation '{language[:40]}'. {suggest(code, known)}")
    say, has_minors = Wording(plan, study.folder, code), plan.consent.minors == "guardian"
    asked = [consent.question(say, scope) for scope in members.consent_scopes(plan)]
    asked += [f"{say('form_minors')} {say('assent')}"] if has_minors else []
    roles = [role for role in _ROLES if has_minors or role != "guardian"]
    questions = [{"text": text, "answer": None, "note": ""} for text in asked]
    return _form(study, plan, say, questions, [_signer(say, role) for role in roles])


def copy_for(study: Study, subject: str) -> dict[str, Any]:
    """With the last version of the text that they answered, in the language that they signed in."""
    plans = [study.plan, *(version.plan for version in reversed(study.plans.all()))]
    plan = next((plan for plan in plans if members.consents(study, subject, plan)), None)
    if plan is None:
        raise MusterError(f"{subject} has not been asked for consent yet. Print a blank form.")
    signed = consent.signed_by(study, subject, plan.consent.version)
    own = study.subjects.facts(subject, "status").get("language") or plan.crew.language
    say = Wording(plan, study.folder, signed[-1].language if signed else own)
    given, days = consent.given_by(study, subject, plan), study.subjects.consent_days(subject)
    answers, questions = members.consents(study, subject, plan), []
    for scope in (scope for scope in members.consent_scopes(plan) if scope in answers):
        way = [say(f"form_{word}") for word in given.get(scope, ())]
        note = " · ".join([*way, days[scope]])
        questions += [
            {"text": consent.question(say, scope), "answer": answers[scope], "note": note}
        ]
    name, signers = f"{study.vault.person(subject).name} ({subject})".strip(), []
    for one in signed:
        role, day = "guardian" if one.guardian else "subject", one.at[:10]
        signers += [_signer(say, role, one.guardian or name, day, one.ink)]
        signers += [_signer(say, "witness", one.witness, day)] if one.witness else []
    if not any(not one.guardian for one in signed):
        signers.insert(0, _signer(say, "subject", name))
    return _form(study, plan, say, questions, signers) | {"filled": True}


def render(form: dict[str, Any], format: Literal["pdf", "png"] = "pdf") -> bytes:
    """As PNG, only the last page."""
    template = (files("muster_resources") / "badges" / "consent.typ").read_bytes()
    pages = typst.compile(template, format=format, sys_inputs={"data": json.dumps(form)})
    return pages[-1] if isinstance(pages, list) else pages


def _form(
    study: Records, plan: Plan, say: Wording, questions: list[Any], signers: list[Any]
) -> dict[str, Any]:
    return {
        "title": plan.title,
        "version": say("form_version", version=plan.consent.version),
        "rehearsal": study.mode == "rehearsal" or bool(plan.stand_ins),
        "filled": False,
        "say": {key: say(key) for key in _PHRASES},
        "passages": [vars(passage) for passage in passages(say.of(plan.consent.text))],
        "questions": questions,
        "signers": signers,
    }


def _signer(
    say: Wording, role: str, name: str = "", day: str = "", ink: consent.Ink = ()
) -> dict[str, Any]:
    return {"role": say(f"form_{role}"), "name": name, "day": day, "ink": ink}


def _kind(filled: bool) -> outputs.Kind:
    """A subject's copy replaces nothing: the file may be another subject's."""
    is_blank = outputs.marked(b"<pdf:Keywords>Muster blank consent form<")
    private = "names and signatures" if filled else ""
    recognises = None if filled else is_blank
    return outputs.Kind("a blank consent form", recognises, private, makes_parents=False)
