"""Sessions in which staff present one subject's artefacts. That subject need not be there.

A session is stored as a visit of the source with the number `SESSION`. So the runner, voids,
erasure and merging treat it like any visit, while the desk and the visits' results never see it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from muster_station.crew import artefacts, members
from muster_station.crew.artefacts import Artefact
from muster_station.desk import reception
from muster_station.desk.assignment import chance_for
from muster_station.desk.recovery import void_in_flight
from muster_station.errors import MusterError
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.blocks import Block
from muster_station.protocol.trial_kinds import ATTACK, BONA_FIDE
from muster_station.store.records.records import Records
from muster_station.store.records.visits import SESSION, Visit
from muster_station.store.study import Study
from muster_station.store.vault import pairing

_Slot = tuple[Block, Artefact | None]
"""With no artefact, it is bona fide."""


@dataclass(frozen=True)
class Standing:
    """How far the attacks with one artefact have come."""

    artefact: Artefact
    made: int
    owed: dict[Block, int]
    """The attacks that can be made now."""
    obstacle: str
    """Why some or all of the others cannot."""
    is_destroyed: bool
    must_be_destroyed: bool

    @property
    def status(self) -> str:
        if self.is_destroyed or self.must_be_destroyed:
            return "Destroyed" if self.is_destroyed else "Destroy it"
        if self.owed:
            return f"{sum(self.owed.values()):,} to make"
        return self.obstacle or "Complete"


def standings(study: Records, subject: str | None = None) -> list[Standing]:
    """Of one source's artefacts, or of all."""
    listed = study.artefacts.all() if subject is None else study.artefacts.of(subject)
    made: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for source in {artefact.subject for artefact in listed}:
        for transaction in study.transactions.of(source):
            made[transaction.artefact][transaction.system] += transaction.was_run
    gone, doomed = study.artefacts.destroyed(), study.artefacts.to_destroy()
    found = []
    for artefact in listed:
        code = artefact.code
        owed, obstacle = ({}, "") if code in gone else _owed(study, artefact, made[code])
        total = made[code].total()
        found.append(Standing(artefact, total, owed, obstacle, code in gone, code in doomed))
    return found


def _owed(study: Records, artefact: Artefact, made: Counter[str]) -> tuple[dict[Block, int], str]:
    plan, owed, obstacle = study.plan, {}, ""
    if (species := plan.attacks.species.get(artefact.species)) is None:
        return {}, "Its species is no longer planned"
    if refusal := artefacts.why_not(study, artefact.subject, species.modality):
        return {}, f"The source {refusal}"
    for name, system in plan.systems.items():
        if system.modality == species.modality and made[name] < plan.attacks.transactions:
            block = Block(name, (), artefact.instance if system.instances else None)
            if problem := _obstacle(study, artefact.subject, block, system):
                obstacle = f"The source {problem}"
            else:
                owed[block] = plan.attacks.transactions - made[name]
    return owed, obstacle


def _obstacle(study: Records, subject: str, block: Block, system: SystemPlan) -> str:
    """Why nothing can be presented against this subject's reference now."""
    reference = study.references.valid(block.system, block.instance).get(subject)
    if reference is None:
        return f"is not enrolled on {block.system}"
    if reference.sha256 is not None:
        return ""
    if not study.station.has_devices_of(study.references.station_of(reference)):
        return f"is enrolled on another station's {block.system}"
    # Muster cannot undo what a device does to a reference that it keeps by itself.
    if system.adapts != "no" and reception.appointment(study, subject).visit is not None:
        return f"has visits to come, and {block.system} may adapt its references"
    return ""


def begin(study: Study, source: str, badge: str = "", pin: str = "") -> Visit:
    """Plan the attacks that are owed with this subject's artefacts, in a shuffled order.

    `badge` and `pin` are of the enrolled subject who gives bona fide presentations, if any.
    """
    reception.check_plan(study)
    source = reception.identify(study, source)
    giver = reception.admit(study, badge, pin) if badge.strip() else None
    study.check_protected_for_visit()
    pairing.check_subject(study, study.vault, source)
    with study.atomic():
        for stopped in study.visits.sessions(source):
            if stopped.state == "open":
                void_in_flight(study, stopped)
                reception.close(study, stopped, "left")
        slots = _attacks(study, source)
        if giver is not None:
            slots += _bona_fide(study, giver, {block for block, _ in slots})
        return _plan(study, source, giver, slots)


def giver_in(study: Records, session: Visit) -> str | None:
    """Who gives the bona fide presentations. None if nobody does, or if they have been erased."""
    events = study.events.in_visit(session.id)
    return next((event.detail for event in events if event.kind == "bona_fide_giver"), None)


def _attacks(study: Records, source: str) -> list[_Slot]:
    found = standings(study, source)
    slots: list[_Slot] = [
        (block, one.artefact) for one in found for block, n in one.owed.items() for _ in range(n)
    ]
    if not slots:
        why = next((f" {one.obstacle}." for one in found if one.obstacle), "")
        raise MusterError(f"No attack is due with an artefact of {source}.{why}")
    return slots


def _bona_fide(study: Records, giver: str, attacked: set[Block]) -> list[_Slot]:
    plan, slots = study.plan, list[_Slot]()
    if reception.appointment(study, giver).status == "withdrawn":
        raise MusterError(f"{giver} has withdrawn, so they give no presentations.")
    agreed, problem = members.consents(study, giver, plan), ""
    for name, system in plan.systems.items():
        blocks = sorted((block for block in attacked if block.system == name), key=repr)
        problems = {block: _obstacle(study, giver, block, system) for block in blocks}
        if not agreed.get(system.modality) or giver not in study.subjects.agreeing(system.modality):
            problems = dict.fromkeys(blocks, f"has not agreed to {system.modality}")
        problem = next(filter(None, problems.values()), problem)
        if usable := [block for block in blocks if not problems[block]]:
            slots += [(usable[n % len(usable)], None) for n in range(plan.attacks.bona_fide)]
    if problem and not slots:
        raise MusterError(f"{giver} {problem}, so they can give no bona fide presentations.")
    return slots


def _plan(study: Study, source: str, giver: str | None, slots: list[_Slot]) -> Visit:
    earlier = sum(made.visit == SESSION for made in study.transactions.of(source))
    chance = chance_for(study, source, "attacks", earlier)
    chance.shuffle(slots)
    id = study.visits.add(source, SESSION, study.plans.current().id)
    if giver is not None:
        study.events.add("bona_fide_giver", subject=giver, visit_id=id, detail=giver)
    # Numbers run on from earlier sessions, so that a seeded rehearsal repeats no presentation.
    for sequence, (block, artefact) in enumerate(slots, earlier + 1):
        if artefact is None:
            study.transactions.add(id, block, BONA_FIDE, sequence)
        else:
            about = {"artefact": artefact.code, "species": artefact.species}
            study.transactions.add(id, block, ATTACK, sequence, "planned", None, **about)
    systems = sorted({block.system for block, _ in slots})
    study.visits.begin(id, tuple(chance.sample(systems, len(systems))), "due")
    return study.visits.get(id)
