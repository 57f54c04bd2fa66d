"""Keeps track of a system's handsets during its turn: which to enrol on, and which to wipe."""

from collections.abc import Callable, Mapping

from muster_station.crew import members
from muster_station.desk import attack_sessions, reception
from muster_station.ports.monitor import Monitor
from muster_station.runner.agenda import Agenda
from muster_station.runner.attending.views import Choice, Question
from muster_station.store.records import handsets
from muster_station.store.records.handsets import Handset

# Not Space, which a tired operator presses without reading.
_WIPED = Choice("wiped", "It is wiped: its list is empty", "Y")
_HOW = "In its settings, delete everything that is enrolled. Then check that its list is empty."


class HandsetKeeper:
    def __init__(
        self, agenda: Agenda, ask: Callable[[Question], str], monitors: Mapping[str, Monitor]
    ) -> None:
        self._agenda, self._ask, self._monitors = agenda, ask, monitors
        self._journal, self._study = agenda.journal, agenda.journal.study
        self._just_wiped: set[str] = set()

    def tidy(self) -> None:
        """Have each handset wiped that holds something which may not be used."""
        for handset in self._all():
            if handset.handles and (why := self._why_unusable(handset)):
                self._wipe(handset, why)

    def make_room(self) -> str:
        """The handset for an enrolment. It is confirmed empty, whatever the record says."""
        planned = [each for each in self._all() if each.name in self._agenda.system.handsets]
        # An empty one, or else the longest used, so that handsets and targets take equal turns.
        chosen = min(planned, key=lambda h: (bool(h.holder), h.name not in self._just_wiped))
        if chosen.name not in self._just_wiped:
            self._warn_of_attacks(chosen)
            self._wipe(chosen, "The subject will enrol on it.")
        self._just_wiped.remove(chosen.name)
        return chosen.name

    def close_study(self) -> None:
        """After the last turn of the whole crew, offer to wipe every handset."""
        if not self._is_last_visit() or not (held := [h for h in self._all() if h.handles]):
            return
        detail = "Keep them only if someone will come back to make up missed transactions."
        choices = (Choice("now", "Wipe them now"), Choice("keep", "Keep them for now", "K"))
        if self._journal.plan.attacks.species:
            detail = (
                "An attack needs its source on a handset, so keep them if any is still to make."
            )
            choices = (Choice("keep", "Keep them for now"), Choice("now", "Wipe them now", "Y"))
        title = "This is the study's last visit, and handsets still hold people"
        if self._ask(Question("wipe", title, detail, choices)) == "now":
            for handset in sorted(held, key=lambda each: each.name):
                self._wipe(handset, "The study is over.")

    def _warn_of_attacks(self, handset: Handset) -> None:
        found = attack_sessions.standings(self._study, handset.holder) if handset.holder else ()
        name = self._agenda.name
        if any(block.system == name for standing in found for block in standing.owed):
            title = f"Attacks are still to be made on handset {handset.name}"
            detail = (
                f"It holds {handset.holder}, and the attacks cannot be made once it is wiped. To "
                "make them first, press L and keep this visit open."
            )
            self._ask(Question("wipe", title, detail, (Choice("go_on", "Wipe it anyway", "Y"),)))

    def _all(self) -> list[Handset]:
        return handsets.of(self._study, self._agenda.name, self._agenda.system.handsets)

    def _why_unusable(self, handset: Handset) -> str:
        system, holder = self._agenda.system, handset.holder
        if holder is None:
            return "It may hold an enrolment that is not used, or a person who has been erased."
        if handset.name not in system.handsets:
            return "It is no longer in the plan."
        refuses = members.consents(self._study, holder, self._journal.plan).get(system.modality)
        if refuses is False or reception.appointment(self._study, holder).status == "withdrawn":
            return "The person whom it holds no longer takes part."
        if (count := self._enrolments(handset)) not in (None, 1):
            return f"It should hold one enrolment, but reports {count}."
        return ""

    def _wipe(self, handset: Handset, why: str) -> None:
        self._journal.commit(handsets.release, self._study, handset)
        while True:
            self._ask(Question("wipe", f"Wipe handset {handset.name}", f"{why}\n{_HOW}", (_WIPED,)))
            if not self._enrolments(handset):
                break
            why = f"Handset {handset.name} reports that it is not empty. Did you wipe another one?"
        self._journal.commit(handsets.note_wiped, self._study, handset)
        self._just_wiped.add(handset.name)

    def _enrolments(self, handset: Handset) -> int | None:
        monitor = self._monitors.get(handset.name)
        return monitor.enrolments() if monitor else None

    def _is_last_visit(self) -> bool:
        plan, visit = self._journal.plan, self._journal.visit
        is_last = self._agenda.system.handsets and visit.number == len(plan.visits)
        if not is_last or self._agenda.stage is not None:
            return False
        crew = reception.appointments(self._study)
        coming = [due for due in crew if due.visit and due.subject != visit.subject]
        return len(crew) >= plan.crew.size and not any(
            reception.is_at_home(self._study, due.subject) for due in coming
        )
