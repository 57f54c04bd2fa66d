"""A made-up crew that goes through the real runner with nobody at the station."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import count, islice
from random import Random

from muster_station.crew import artefacts, members
from muster_station.desk import attack_sessions, reception
from muster_station.desk.assignment import chance_for
from muster_station.errors import MusterError
from muster_station.plan.crew import DECLINED, HABITUATION, DemographicField
from muster_station.plan.values import Range
from muster_station.ports import RANGES, Quantity, Reading
from muster_station.runner.attending.views import ConsoleView, Question, Reply, SubjectView
from muster_station.runner.equipment import EquipmentPort
from muster_station.runner.room import RoomLog, device_name
from muster_station.runner.visit import Runner
from muster_station.store.study import Study

_MOST_RETRIES = 25
_OPERATOR_S = 4.0
_BETWEEN_VISITS_S = 300.0
_DAY_OPENS, _DAY_CLOSES = time(8, 30), time(17)


class UnattendedCrew:
    """Needs a rehearsal on a virtual clock. It agrees to everything, and never misses a visit."""

    def __init__(
        self,
        study: Study,
        equipment: EquipmentPort,
        post: str | None = None,
        runner: Runner | None = None,
    ) -> None:
        """It can be the operator of one `post` only, and answer a `runner` that is there."""
        study.crew_is_made_up = True
        self.runner = runner or Runner(study, equipment, self, post)
        self._study = study
        self._room = RoomLog(study, equipment, post)
        self._room.adjust = self._as_set
        self._limits: dict[Quantity, Range] = {}
        self._environment = study.plan.environment
        self._read_at_s = -float("inf")
        self._chance = Random(0)
        self._done = self._retries = 0
        for name in self._room.sensors:
            driver = self._environment.sensors[name]
            study.station.accept(
                device_name(name), {"sensor": equipment.sensor(name, driver).open()}
            )

    def play(self, on_visit: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Hold every visit that is still to come, round by round."""
        study, visits = self._study, self.visits_to_come()
        if study.plan.attacks.species:  # An erasure or an amendment may have left sources lacking.
            for subject in study.subjects.all():
                if reception.is_at_home(study, subject):
                    self.attack(subject)
        for done, subject in enumerate(visits, 1):
            if reception.appointment(self._study, subject).visit is not None:
                self.hold_visit(subject)
            self.attack(subject)
            on_visit(done, len(visits))

    def visits_to_come(self) -> list[str]:
        """Each one's subject, in order. The clock goes on from the last record."""
        study = self._study
        study.clock.sleep((study.last_written - study.clock.date()).total_seconds())
        rounds = len(study.plan.visits)
        coming = {due.subject: due.visit for due in reception.appointments(study) if due.visit}
        coming = {s: first for s, first in coming.items() if reception.is_at_home(study, s)}
        return [s for n in range(1, rounds + 1) for s, first in coming.items() if first <= n]

    def is_due_now(self, subject: str) -> bool:
        now, opens = (
            self._study.clock.date(),
            reception.appointment(self._study, subject).window.opens,
        )
        return _DAY_OPENS <= now.time() <= _DAY_CLOSES and (opens or now.date()) <= now.date()

    def attack(self, subject: str) -> None:
        """After their last visit, the first subjects who are enrolled become sources."""
        study, plan = self._study, self._study.plan
        if not plan.attacks.species or reception.appointment(study, subject).visit is not None:
            return
        made, enrolled = study.artefacts.all(), study.references.valid_of(subject)
        for name, species in plan.attacks.species.items():
            sources = {artefact.subject for artefact in made if artefact.species == name}
            alike = [n for n, s in plan.systems.items() if s.modality == species.modality]
            own = [reference for reference in enrolled if reference.system in alike]
            is_needed = subject not in sources and len(sources) < plan.attacks.sources
            if own and is_needed and not artefacts.why_not(study, subject, species.modality):
                listed = artefacts.instances(plan, name) or [""]
                instance = next((known.instance for known in own if known.instance), listed[0])
                chance, details = chance_for(study, subject, name), artefacts.Details("unattended")
                artefacts.register(study, subject, name, details, instance, chance)
        if any(standing.owed for standing in attack_sessions.standings(study, subject)):
            pin = study.vault.person(subject).pin
            self.runner.run(attack_sessions.begin(study, subject, subject, pin))

    def hold_visit(self, subject: str, *, at_once: bool = False) -> None:
        study = self._study
        due = reception.appointment(study, subject)
        self._chance = chance_for(study, subject, due.visit, "answers")
        if not (at_once or due.status == "in_progress"):
            self._wait_until_due(due)
        pin = study.vault.person(subject).pin
        self.runner.run(reception.check_in(study, subject, pin, anyway=True))

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        clock = self._study.clock
        is_changed, self._limits = self._limits != dict(console.limits), dict(console.limits)
        is_awaited = console.question is not None and console.question.topic == "set_up"
        self.read_room(at_once=is_changed or (is_awaited and bool(console.limits)))
        # A device may open and then fail again, so only a finished transaction resets this.
        if (done := sum(system.done for system in console.systems)) != self._done:
            self._done, self._retries = done, 0
        question = console.question
        if question is not None and question.topic != "acclimatization":
            clock.sleep(_OPERATOR_S)
            self.runner.reply(question.number, self._reply(question))

    def read_room(self, *, at_once: bool = False) -> None:
        now_s = self._study.clock.now_s()
        if at_once or now_s - self._read_at_s >= self._environment.interval_s:
            self._read_at_s = now_s
            for name in self._room.sensors:
                self._room.poll(name)

    def _as_set(self, reading: Reading) -> Reading:
        """The made-up operator sets the room to the middle of a level's limits."""
        limits = self._limits.get(reading.quantity, Range())
        if limits.holds(reading.value):
            return reading
        lowest, highest = RANGES[reading.quantity]
        least = lowest if limits.least is None else max(limits.least, lowest)
        most = min(least + abs(least) if limits.most is None else limits.most, highest)
        return Reading(reading.quantity, (least + most) / 2)

    def _reply(self, question: Question) -> Reply:
        name = "Made-up person" if question.topic == "name" else ""
        ink = (((100, 200), (900, 200)),) if question.topic == "signature" else ()
        return Reply(self._answer(question), name, ink=ink)

    def _answer(self, question: Question) -> str:
        self._retries += question.topic in ("fault", "storage")
        if question.topic == "changed" and not question.is_approved:
            raise MusterError(
                f"{question.title}:\n{question.detail}\nGive the same options as last time."
            )
        if self._retries > _MOST_RETRIES:
            raise MusterError(f"{question.title}: {question.detail.splitlines()[0]}")
        if question.topic == "rating":
            return self._chance.choices("12345", (1, 2, 5, 9, 6))[0]
        if question.topic == "condition":
            return self._chance.choice(question.choices).value
        return question.choices[0].value

    def _wait_until_due(self, due: reception.Appointment) -> None:
        clock = self._study.clock
        now = clock.date()
        soon = now + timedelta(seconds=_BETWEEN_VISITS_S)
        day = max(
            soon.date() + timedelta(soon.time() > _DAY_CLOSES), due.window.opens or now.date()
        )
        opens = datetime.combine(day, _DAY_OPENS).astimezone()
        clock.sleep((max(soon, opens) - now).total_seconds())


def recruit(study: Study, size: int) -> list[str]:
    """Register made-up subjects until the study has this many. They have no names."""
    known, plan = len(study.subjects.all()), study.plan
    with_quotas = (name for name, field in plan.crew.fields.items() if field.quotas)
    places = {name: islice(_places(study, name), known, None) for name in with_quotas}
    registrations = []
    for number in range(known, size):
        chance = chance_for(study, "recruit", number)
        facts = {n: _invent(field, chance) for n, field in plan.crew.fields.items()}
        for name, groups in places.items():
            if group := next(groups):
                facts[name] = _within(plan.crew.fields[name], group, chance)
        registrations.append(
            members.Registration(
                demographics=facts,
                habituation={name: chance.choice(HABITUATION) for name in plan.systems},
            )
        )
    return members.register(study, registrations)


def _places(study: Study, name: str) -> Iterator[str]:
    """A group for each subject in turn, such that a whole crew fills the field's quotas."""
    crew = study.plan.crew
    quotas = crew.fields[name].quotas.items()
    places = [group for group, wanted in quotas for _ in range(min(wanted, crew.size))]
    places += [""] * (crew.size - len(places))
    for crews in count():
        yield from chance_for(study, "quotas", name, crews).sample(places, len(places))


def _within(field: DemographicField, group: str, chance: Random) -> str | int:
    values: Sequence[str | int] = field.choices
    if field.kind == "integer":
        edges = [edge + step for edge in field.bands or (0,) for step in range(-13, 13)]
        values = [value for value in edges if field.holds(value)] or [_invent(field, chance)]
    fitting = [value for value in values if field.group_of(value).casefold() == group.casefold()]
    return chance.choice(fitting or values)


def _invent(field: DemographicField, chance: Random) -> str | int:
    if chance.random() < 0.02:
        return DECLINED
    if field.kind == "choice":
        weights = [0.08 if choice == "other" else 1 for choice in field.choices]
        return chance.choices(field.choices, weights)[0]
    least = int(0 if field.least is None else field.least)
    most = int(least + 100 if field.most is None else field.most)
    adults = range(max(least, 18), min(most, 70) + 1)
    return chance.choice(adults) if adults else chance.randint(min(least, most), most)
