"""Keeps a system's device in working order during its turn."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from muster_station.errors import BadSetting, EquipmentFault, SystemFailure
from muster_station.ports.monitor import Monitor
from muster_station.runner.agenda import TO_THE_END, Agenda, waiting
from muster_station.runner.attending.amends import LastKey
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.equipment import Rig
from muster_station.runner.handsets import HandsetKeeper
from muster_station.store.records import tombstones

FAULTS = (EquipmentFault, SystemFailure, BadSetting)
"""Outside a presentation, a system's failure is no result. It means that the system is down."""

_RETRY_S = 2.0
_SKIP = Choice("skip", "Skip it in this visit", "S")
_DEFER = Choice("defer", "Do it later", "D")


class TurnOver(Exception):
    """The operator has deferred or skipped the system."""


class DeviceKeeper:
    def __init__(
        self,
        agenda: Agenda,
        dialogue: Dialogue,
        rig: Rig,
        monitors: Mapping[str, Monitor],
        *,
        can_defer: bool,
    ) -> None:
        self.rig, self._dialogue = rig, dialogue
        self._agenda, self._journal, self._name = agenda, agenda.journal, agenda.name
        self._ways_out: tuple[Choice, ...] = (_DEFER, _SKIP) if can_defer else (_SKIP,)
        self.handsets = HandsetKeeper(agenda, partial(self.ask, skip_reason="skipped"), monitors)

    def open(self) -> str:
        """Open it, ask about any change since last time, and give its configuration's id."""
        station, parts = self._journal.study.station, self.rig.open()
        if changes := station.changes(self._name, parts):
            accept = Choice("accept", "Accept, and start a new configuration period", "A")
            title = f"{self._name} is not what it was last time"
            edited = station.is_only_edited(self._name, parts)
            question = Question("changed", title, "\n".join(changes), (accept,), is_approved=edited)
            self.ask(question, "system_down")
        return self._journal.commit(station.accept, self._name, parts).id

    def recover(self, fault: Exception) -> None:
        """Tell the operator, and keep trying until the device is back or is given up."""
        title = f"{self._name} is not working"
        self._journal.log("equipment_fault", str(fault))
        self.rig.close()
        while True:
            detail = f"{fault}\nA transaction that was under way is void, and will be repeated."
            retry = (Choice("retry", "Try again"),)
            self.ask(Question("fault", title, detail, retry, wait_s=_RETRY_S), "system_down")
            try:
                self.rig.open()
            except FAULTS as still:
                fault = still
            else:
                outcome = f"{self._name} failed, and is working again"
                self._dialogue.screens.update(outcome=outcome, tone="neutral")
                return

    def forget_unused(self) -> None:
        """Delete from the device the references of erased people and of unfinished enrolments."""
        if self._agenda.system.handsets:
            self.handsets.tidy()
            return
        if self.rig.plan.matcher is not None:
            return
        study, subject = self._journal.study, self._journal.visit.subject
        for held in tombstones.left_on(study, self._name):  # Erased while the device was away.
            self.rig.forget(held.handle)
            self._journal.commit(tombstones.note_erased_on_device, study, held)
        valid = (reference.handle for reference in study.references.valid_of(subject))
        settled = {None, *valid, *self._agenda.happened("forgotten")}
        for made in study.transactions.of(subject):
            if made.system == self._name and made.is_enrolment and made.handle not in settled:
                self.rig.forget(str(made.handle))
                self._journal.log("forgotten", detail=made.handle)

    def ask(self, question: Question, skip_reason: str, view: SubjectView | None = None) -> str:
        """Ask, and also offer to defer or skip the system. Either raises `TurnOver`."""
        ways_out = self._ways_out
        if question.topic == "wipe":  # There, "it" would be read as the wipe.
            ways_out = tuple(
                replace(c, label=c.label.replace(" it ", f" {self._name} ")) for c in ways_out
            )
        question = replace(question, choices=(*question.choices, *ways_out))
        choice = self._dialogue.ask(question, view).choice
        if choice == _DEFER.value:
            self._defer()
        elif choice == _SKIP.value:
            skipped = self._agenda.end_pending("not_run", skip_reason)
            undo = partial(self._agenda.make_pending, skipped)
            self._dialogue.last_key = LastKey(f"Skip {self._name}", undo)
        else:
            return choice
        raise TurnOver

    def _defer(self) -> None:
        """Behind the other systems of this stage, or if there are none, behind everything."""
        journal = self._journal
        journal.log("deferred", transaction_id=None, attempt_id=None)
        if [agenda.name for agenda, _ in waiting(journal)[:1]] == [self._name]:
            journal.log("deferred", transaction_id=None, attempt_id=None, value=TO_THE_END)
