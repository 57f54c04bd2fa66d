"""The front desk: who is due, checking in, and closing a visit that is cut short or missed."""

import hmac
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from muster_station.crew import consent
from muster_station.desk import assignment, floor
from muster_station.desk.assignment import chance_for
from muster_station.desk.enrolment import standing
from muster_station.errors import MusterError
from muster_station.plan.load import PLAN_FILE
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol import schedule
from muster_station.protocol.pseudonyms import parse_badge
from muster_station.protocol.trial_kinds import ENROLMENT
from muster_station.store.erasure import erasure
from muster_station.store.records.records import Records
from muster_station.store.records.visits import State
from muster_station.store.records.visits import Visit as Visit
from muster_station.store.study import Study
from muster_station.store.vault import pairing

_CAN_BE_MADE_UP = (
    "absent",
    "skipped",
    "system_down",
    "visit_closed",
    "no_consent",
    "reference_elsewhere",
    "not_enrolled",
    "no_target",
)
INTERVENTIONS = (
    "The supplier delivered or installed something",
    "The supplier configured something",
    "The supplier did something beyond that",
    "The lab configured or altered a system",
    "The lab did something else that may change results",
)


class NeedsConfirmation(MusterError):
    """Check-in is unusual, but the operator may go ahead `anyway`, and that is logged."""


class PlanEdited(MusterError):
    """plan.toml has an edit that must be recorded as an amendment, or undone, before a check-in."""


class WrongPin(MusterError):
    pass


@dataclass(frozen=True)
class Appointment:
    """A subject's next visit. `visit` is None when there is none."""

    subject: str
    visit: int | None
    status: Literal["in_progress", "early", "due", "late", "complete", "withdrawn"]
    window: schedule.Window = schedule.Window()  # noqa: RUF009 (frozen)
    missed: int = 0


def appointments(study: Records) -> list[Appointment]:
    visits = defaultdict(list)
    for visit in study.visits.all():
        visits[visit.subject].append(visit)
    plan, withdrawn = study.plan, study.subjects.crew_facts("status", "withdrawn")
    return [
        _appointment(study, plan, subject, visits[subject], bool(withdrawn.get(subject)))
        for subject in study.subjects.all()
    ]


def appointment(study: Records, subject: str) -> Appointment:
    withdrawn = bool(study.subjects.facts(subject, "status").get("withdrawn"))
    return _appointment(study, study.plan, subject, study.visits.of(subject), withdrawn)


def _appointment(
    study: Records, plan: Plan, subject: str, visits: Sequence[Visit], withdrawn: bool
) -> Appointment:
    missed = sum(visit.state == "missed" for visit in visits)
    for visit in visits:
        if visit.state == "open":
            return Appointment(subject, visit.number, "in_progress", missed=missed)
    held = {visit.number for visit in visits}
    number = next((n for n in range(1, len(plan.visits) + 1) if n not in held), None)
    if number is None or withdrawn:
        return Appointment(subject, None, "withdrawn" if withdrawn else "complete", missed=missed)
    window = _window(plan, number, visits)
    return Appointment(subject, number, window.timing(study.clock.date().date()), window, missed)


def _window(plan: Plan, number: int, visits: Sequence[Visit]) -> schedule.Window:
    first_day = next((visit.day for visit in visits if visit.day), None)
    return schedule.window(plan.visits[number - 1], first_day)


def identify(study: Study, badge: str) -> str:
    """The subject whose badge this is. A mistyped badge is refused, never matched to another."""
    subject = parse_badge(badge)
    if not study.subjects.exists(subject):
        raise MusterError(f"{subject} is not registered at this station. Check the badge.")
    if original := study.subjects.original_of(subject):
        raise MusterError(f"{subject} is a second registration. Use the badge {original}.")
    return subject


def check_plan(study: Study) -> None:
    if study.mode is not None and study.plan_is_edited:
        raise PlanEdited(f"{PLAN_FILE} has been edited. Record that as an amendment, or undo it.")


def admit(study: Study, badge: str, pin: str) -> str:
    """The subject whose badge and PIN these are."""
    subject = identify(study, badge)
    if study.plan.crew.pin and not hmac.compare_digest(
        pin.strip().encode(), study.vault.person(subject).pin.encode()
    ):
        study.events.add("wrong_pin", subject=subject)
        raise WrongPin(f"That is not the PIN of {subject}. Make sure who this is, and try again.")
    return subject


def check_in(study: Study, badge: str, pin: str = "", *, anyway: bool = False) -> Visit:
    """Begin the subject's next visit, or give back the one that was interrupted."""
    check_plan(study)
    subject = admit(study, badge, pin)
    due = appointment(study, subject)
    if due.visit is None:
        ending = "has withdrawn" if due.status == "withdrawn" else "has had every visit"
        raise MusterError(f"{subject} {ending}.")
    if not study.crew_is_made_up:
        consent.check_age(study, subject, study.plan)
    study.check_protected_for_visit()
    pairing.check_subject(study, study.vault, subject)
    if due.status == "in_progress":
        return _open_visit(study, subject)
    doubts = _doubts(study, due)
    if doubts and not anyway:
        raise NeedsConfirmation(" ".join(doubts.values()))
    with study.atomic():
        study.begin(study.mode or "live")
        visit = _begin(study, _plan_visit(study, subject, due.visit), due.window)
        for doubt in doubts:
            study.events.add("checked_in_anyway", visit_id=visit.id, detail=doubt)
        return visit


def is_at_home(study: Records, subject: str) -> bool:
    """Home is the station whose devices hold the references, or else the pseudonym's station."""
    references, station = study.references, study.station
    valid, systems = references.valid_of(subject), study.plan.systems
    held = [known for known in valid if known.sha256 is None and known.system in systems]
    if not held:
        return station.is_home_of(subject)
    return all(station.has_devices_of(references.station_of(reference)) for reference in held)


def _doubts(study: Study, due: Appointment) -> dict[str, str]:
    doubts = {}
    if due.status == "early":
        doubts["early"] = f"Visit {due.visit} of {due.subject} is not due until {due.window.opens}."
    if not is_at_home(study, due.subject):
        doubts["other_station"] = (
            f"{due.subject} belongs to another station. Go on only if the stations have been "
            "merged since this subject's last visit."
        )
    return doubts


def reopen_last(study: Study, subject: str) -> Visit:
    if not (visits := study.visits.of(subject)):
        raise MusterError(f"{subject} has had no visit yet.")
    return reopen(study, visits[-1].id)


def reopen(study: Study, visit_id: str) -> Visit:
    """Let a subject make up what was missed or skipped in their latest visit."""
    visit = study.visits.get(visit_id)
    if visit.state == "open":
        return visit
    if study.visits.of(visit.subject)[-1].id != visit.id:
        raise MusterError(f"{visit.subject} has had a later visit, so this one stays closed.")
    if appointment(study, visit.subject).status == "withdrawn":
        raise MusterError(f"{visit.subject} has withdrawn.")
    owed = [t for t in study.transactions.in_visit(visit.id) if t.reason in _CAN_BE_MADE_UP]
    if not owed:
        raise MusterError(f"Nothing was left out of visit {visit.number} of {visit.subject}.")
    window = _window(study.plans.plan(visit.plan_id), visit.number, study.visits.of(visit.subject))
    author = study.station.operator
    with study.atomic():
        for transaction in owed:
            study.transactions.end(transaction.id, "pending", "reopened", author=author)
        study.events.add("reopened", visit_id=visit.id)
        return _begin(study, visit, window)


def close(study: Study, visit: Visit, state: State) -> None:
    """End a visit. What is still pending is not run, or is barred if the plan's rule says so."""
    plan = study.plans.plan(visit.plan_id)
    with study.atomic():
        for left in study.transactions.in_visit(visit.id):
            if left.disposition == "pending":
                system = plan.systems[left.system]
                barred = (
                    study.barred_rule(plan) == "planned"
                    and not left.is_enrolment
                    and standing(study, visit.subject, left.system, system, left.instance)
                    == "failed"
                )
                study.transactions.end(left.id, "barred" if barred else "not_run", "absent")
        study.visits.close(visit.id, state, assignment.orders_as_run(study, visit, state))


def miss(study: Study, subject: str) -> None:
    """Record that the subject's next visit did not take place, or will not be finished."""
    due = appointment(study, subject)
    if due.visit is None:
        raise MusterError(f"{subject} has no visit left to miss.")
    if study.mode is None:
        raise MusterError("The study begins with its first visit. Until then none can be missed.")
    _miss(study, due)


def withdraw(study: Study, subject: str, *, to_erase: bool = False) -> None:
    """The subject takes no further part. What was done stays, unless it is erased as well.

    `to_erase` keeps their request for that, if whoever is at the desk may not carry it out.
    """
    with study.atomic():
        study.check_not_running(subject)
        study.subjects.set_facts(subject, "status", {"withdrawn": 1})
        if to_erase:
            study.subjects.set_facts(subject, "status", {"to_erase": 1})
        _miss_the_rest(study, subject)
    if study.artefacts.of(subject) or study.subjects.photograph(subject):  # Their photographs go.
        erasure.delete_due_samples(study)


def awaiting_erasure(study: Records) -> list[str]:
    return sorted(study.subjects.crew_facts("status", "to_erase"))


def settle_withdrawals(study: Study) -> None:
    """Close the visits that withdrawn subjects gained when the study began, or by an amendment."""
    for subject, withdrawn in study.subjects.crew_facts("status", "withdrawn").items():
        if withdrawn and is_at_home(study, subject):
            _miss_the_rest(study, subject)


def _miss_the_rest(study: Study, subject: str) -> None:
    if study.mode is None:  # A withdrawal must not be what makes a study live.
        return
    while (due := _appointment(study, study.plan, subject, study.visits.of(subject), False)).visit:
        _miss(study, due)


def _miss(study: Study, due: Appointment) -> None:
    with study.atomic():
        study.check_not_running(due.subject)
        if due.status == "in_progress":
            close(study, _open_visit(study, due.subject), "left")
        elif due.visit is not None:
            close(study, _plan_visit(study, due.subject, due.visit), "missed")


def _open_visit(study: Records, subject: str) -> Visit:
    return next(visit for visit in study.visits.of(subject) if visit.state == "open")


def hand_over(study: Study, operator: str) -> None:
    """From now on every row carries this operator."""
    study.station.sign_in(operator)
    study.events.add("hand_over")


def log_outcomes_shown(study: Study) -> None:
    """The plan hides outcomes from the operator, who has now asked to see the results."""
    study.events.add("outcomes_shown")


def log_intervention(study: Study, kind: str, system: str | None, what: str) -> None:
    """Record one of the `INTERVENTIONS` (8.1, 8.2). What was done goes to the vault."""
    if not what.strip():
        raise MusterError("Say what was done.")
    study.note("intervention", what, system=system, detail=kind)


def _plan_visit(study: Study, subject: str, number: int) -> Visit:
    version = study.plans.current()
    id = study.visits.add(subject, number, version.id)
    chance = chance_for(study, subject, number, "sequence")
    group = assignment.group_of(study, version.plan, subject)
    for name, system in version.plan.systems.items():
        outsider = _is_outsider(study, subject, name, system)
        planned = schedule.slots(version.plan, number, name, outsider=outsider, group=group)
        for sequence, (trial, block) in schedule.in_sequence(planned, system, chance):
            added = study.transactions.add(id, block, trial, sequence)
            if outsider and trial is ENROLMENT:
                study.transactions.end(added, "not_run", "outside_gallery")
    return study.visits.get(id)


def _is_outsider(study: Study, subject: str, name: str, system: SystemPlan) -> bool:
    if system.mode != "open_set":
        return False
    place = study.subjects.facts(subject, "gallery").get(name)
    if place is None:
        places = list(study.subjects.crew_facts("gallery", name).values())
        share = system.identification.outsiders
        outside = schedule.is_outsider(share, places.count("outside"), len(places))
        place = "outside" if outside else "inside"
        study.subjects.set_facts(subject, "gallery", {name: place})
    return place == "outside"


def _begin(study: Study, visit: Visit, window: schedule.Window) -> Visit:
    order, others = assignment.orders_for(study, visit, floor.queues(study))
    study.visits.begin(visit.id, order, window.timing(study.clock.date().date()), others)
    return study.visits.get(visit.id)
