"""Checks a plan: first each key by the model, then what involves several keys."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from pydantic import ValidationError

from muster_station.plan import toml_text
from muster_station.plan.checks import attack_checks, closed_devices, condition_checks, post_checks
from muster_station.plan.checks.faults import Fault, PlanError, explain, suggest
from muster_station.plan.crew import Consent
from muster_station.plan.model import Claim, Plan, VisitPlan
from muster_station.plan.systems import SystemPlan
from muster_station.plan.values import in_language

_RESERVED_FIELDS = ("subject", "id", "name", "contact", "pin", "language")
_MOST_TRANSACTIONS = 50_000


def checked_plan(text: str, source: str) -> Plan:
    try:
        table = toml_text.parse(text)
    except toml_text.BadToml as error:
        raise PlanError(source, [Fault((), str(error))]) from None
    try:
        plan = Plan.model_validate(table)
    except ValidationError as error:
        raise PlanError(source, [*explain(error, Plan), *_faults_in_parts(table)]) from None
    faults = [
        *(f for item in plan.systems.items() for f in _system_faults(*item)),
        *_visit_faults(plan.visits),
        *(condition_checks.faults(plan) or _size_faults(plan)),
        *_claim_faults(plan.claims, list(plan.systems)),
        *_metadata_faults(plan),
        *attack_checks.faults(plan),
        *post_checks.faults(plan),
        *_name_faults(list(plan.systems), plan.crew.fields),
    ]
    if faults:
        raise PlanError(source, faults)
    return plan


def _faults_in_parts(table: dict[str, Any]) -> Iterator[Fault]:
    """Consistency faults in the parts that are valid, so that one run names everything."""
    table = {key.casefold(): value for key, value in table.items()}
    systems = table.get("systems")
    systems = systems if isinstance(systems, dict) else {}
    for name, system in systems.items():
        with contextlib.suppress(ValidationError):
            yield from _system_faults(name, SystemPlan.model_validate(system))
    with contextlib.suppress(ValidationError, TypeError):
        yield from _visit_faults(
            [VisitPlan.model_validate(visit) for visit in table.get("visits", ())]
        )
    with contextlib.suppress(ValidationError, TypeError):
        claims = [Claim.model_validate(claim) for claim in table.get("claims", ())]
        yield from _claim_faults(claims, list(systems))


def _system_faults(name: str, system: SystemPlan) -> Iterator[Fault]:
    def fault(message: str, *keys: str) -> Fault:
        return Fault(("systems", name, *keys), message)

    yield from closed_devices.faults(name, system)
    paired = system.source is not None or system.matcher is not None
    if paired + (system.system is not None) + system.keyed != 1:
        yield fault("Give either 'source' with 'matcher', or 'system', or keyed = true.")
    elif paired and not (system.source and system.matcher):
        yield fault("A 'source' and a 'matcher' go together. Add the missing one.")
    if paired and system.threshold is None and system.mode != "closed_set":
        yield fault("A matcher only gives scores. Add the threshold that decides.", "threshold")
    if system.scores == "none" and (paired or system.threshold is not None):
        message = 'A matcher or a threshold needs scores. Write "similarity" or "distance".'
        yield fault(message, "scores")
    if system.threshold is not None and not system.score_range.holds(system.threshold):
        yield fault("It lies outside 'score_range'. Mend one of them.", "threshold")
    if system.least_quality is not None and not paired:
        yield fault("Only a 'matcher' judges quality for Muster. Remove it.", "least_quality")
    if system.enrolment.presentations_per_attempt < (needed := system.enrolment_samples):
        message = f"Nobody could enrol, since a reference needs {needed} samples. Raise it."
        yield fault(message, "enrolment", "presentations_per_attempt")
    camera = system.source.settings if system.source and system.source.is_named("camera") else {}
    countdown_s = camera.get("countdown_s", 3) if camera.get("trigger") == "countdown" else 0
    shortest_s = min(system.enrolment.presentation_s.most, system.recognition.presentation_s.most)
    if isinstance(countdown_s, int | float) and countdown_s >= shortest_s:
        message = f"The countdown outlasts a presentation ({shortest_s:g} s). Shorten it."
        yield fault(message, "source", "settings", "countdown_s")
    if system.mode != "verification" and len(system.levels) > 1:
        yield fault("Identification takes one level. Keep one.", "voice", "levels")
    if system.identification.rank > system.identification.candidates:
        yield fault("It is beyond 'candidates'. Lower it.", "identification", "rank")


def _visit_faults(visits: Sequence[VisitPlan]) -> Iterator[Fault]:
    for index, visit in enumerate(visits):
        if visit.latest_day is not None and visit.latest_day < visit.earliest_day:
            yield Fault(("visits", index, "latest_day"), "It is before 'earliest_day'. Swap them.")
        if index == 0 and visit.earliest_day:
            yield Fault(("visits", 0, "earliest_day"), "The first visit is day 0. Remove it.")
        if index and not any(visit.on(name).transactions for name in ("", *visit.systems)):
            yield Fault(("visits", index), "This visit has nothing to do. Add 'genuine'.")


def _size_faults(plan: Plan) -> Iterator[Fault]:
    """A study stores a row for each transaction that a subject is to make."""
    total = sum(
        plan.blocks_on(name) * sum(visit.on(name).transactions for visit in plan.visits)
        for name in plan.systems
    )
    if total > _MOST_TRANSACTIONS:
        message = f"Each subject has {total:,} transactions. The limit is {_MOST_TRANSACTIONS:,}."
        yield Fault(("visits",), message)


def _claim_faults(claims: Sequence[Claim], systems: Sequence[str]) -> Iterator[Fault]:
    for index, claim in enumerate(claims):
        if claim.system not in systems:
            message = f"There is no system '{claim.system}'. {suggest(claim.system, systems)}"
            yield Fault(("claims", index, "system"), message)
        if claim.method == "sequential" and (claim.good is None or claim.good >= claim.below):
            message = "A sequential test needs a 'good' rate that is lower than 'below'."
            yield Fault(("claims", index, "good"), message)
        # The sequential test weighs all subjects equally. These rates do not: a subject who is
        # seldom acquired has fewer comparisons, and a barred transaction has no target.
        instead = {"fnmr": "frr", "fmr": "far", "gfar": "far"}.get(claim.measure)
        if claim.method == "sequential" and instead:
            message = (
                f"A sequential test cannot judge {claim.measure.upper()}. "
                f'Claim "{instead}", or use method = "interval".'
            )
            yield Fault(("claims", index, "measure"), message)


def _metadata_faults(plan: Plan) -> Iterator[Fault]:
    for name, system in plan.systems.items():
        key = ("systems", name, "metadata")
        if system.metadata and not (system.matcher and system.matcher.is_plug_in):
            yield Fault(key, "Only a matcher that is a plug-in takes metadata. Remove it.")
        for field in (field for field in system.metadata if field not in plan.crew.fields):
            mend = suggest(field, list(plan.crew.fields))
            yield Fault(key, f"There is no field '{field}' in crew.fields. {mend}")


def _name_faults(systems: Sequence[str], fields: Mapping[str, object]) -> Iterator[Fault]:
    if len({name.casefold() for name in systems}) < len(systems):
        yield Fault(("systems",), "Two names differ only in letter case. Rename one.")
    for name in fields:
        if name.casefold() in _RESERVED_FIELDS:
            message = "Muster records this itself, apart from the results. Remove the field."
            yield Fault(("crew", "fields", name), message)


def amendment_faults(earlier: Sequence[Plan], plan: Plan) -> Iterator[Fault]:
    """Changes after the start that would give a wrong meaning to what is on record."""
    first = {name: system for old in reversed(earlier) for name, system in old.systems.items()}
    for name, system in plan.systems.items():
        if _basis(first.get(name, system)) != _basis(system):
            message = (
                "Its modality, mode, matcher or plug-in has changed, so its enrolments no longer "
                "hold. Give it a new name, and everyone is enrolled afresh."
            )
            yield Fault(("systems", name), message)
        if bool(first.get(name, system).instances) != bool(system.instances):
            message = "A system has these from its start, or never. Give it a new name."
            yield Fault(("systems", name, "instances"), message)
    if any(_rewords(old.consent, plan.consent) for old in earlier):
        message = "The text has changed. Give it a new version, so that everyone is asked again."
        yield Fault(("consent", "version"), message)


def _basis(system: SystemPlan) -> tuple[object, ...]:
    """The settings that its references depend on. A plug-in's folder is not one of them."""
    maker = system.matcher or system.system
    words = (maker.driver.casefold(), maker.python, *maker.command) if maker else ()
    kind = system.keyed, bool(system.handsets)
    return system.modality, system.mode, kind, [PureWindowsPath(w).name for w in words]


def _rewords(old: Consent, new: Consent) -> bool:
    """Whether the text changed under the same version. Adding a translation is no change."""
    languages = [""] if isinstance(old.text, str) else old.text
    return old.version == new.version and any(
        in_language(old.text, code).split() != in_language(new.text, code).split()
        for code in languages
    )


def warnings(plan: Plan) -> Iterator[Fault]:
    """What is allowed, but is probably not meant."""
    limits = {
        (s.recognition.attempts_per_transaction, s.recognition.presentations_per_attempt)
        for s in plan.systems.values()
    }
    if len(limits) > 1:
        message = "Recognition limits differ, so the systems are not compared at equal effort."
        yield Fault(("systems",), message)
    if len({system.training.practice for system in plan.systems.values()}) > 1:
        yield Fault(("systems",), "Practice differs, so the crew is not trained alike (7.1.2.2).")
    if not any(visit.on(name).genuine for visit in plan.visits for name in plan.systems):
        yield Fault(("visits",), "There is no genuine transaction, so FNMR and FRR stay unknown.")
    yield from closed_devices.warnings(plan)
    # On handsets that cannot be helped: there is no visit at which everyone is enrolled.
    if any(plan.visits[0].on(n).impostor for n, s in plan.systems.items() if not s.handsets):
        message = "The first subjects find nobody enrolled, so their impostor trials are not run."
        yield Fault(("visits", 0, "impostor"), message)
    yield from attack_checks.warnings(plan)
    yield from post_checks.warnings(plan)
    if any(v.trained or v.replay for v in plan.visits) and not plan.data.keep_samples:
        message = "Trained and replay impostors need kept samples, so they will not be run."
        yield Fault(("data", "keep_samples"), message)
    for name, system in plan.systems.items():
        if system.cool_down_s and plan.procedure.hide_outcome:
            message = "With the outcome hidden, it follows every transaction, accepted or not."
            yield Fault(("systems", name, "cool_down_s"), message)
        searched = system.identification
        gallery = round(plan.crew.size * (1 - searched.outsiders))
        if system.mode == "open_set" and searched.candidates < gallery:
            message = f"The gallery will hold {gallery:,}. FMR and FNMR (7.3.5 a) need every score."
            yield Fault(("systems", name, "identification", "candidates"), message)
