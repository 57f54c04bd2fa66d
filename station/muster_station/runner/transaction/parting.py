"""Keeps one presentation apart from the next, so that one pose is not counted many times."""

from muster_station.errors import SystemFailure
from muster_station.plan.modalities import MODALITIES
from muster_station.ports import Sample
from muster_station.protocol.presentation import Presented
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.equipment import EquipmentPort, Rig
from muster_station.runner.journal import Journal

_WATCHED = "The station goes on when the device sees it. If it fails to, confirm it yourself."
_UNWATCHED = "The device cannot see it, so confirm it yourself. No clock is running."


class Separator:
    """One for a system's turn. The wait falls between the devices' spans, so it is in no time."""

    def __init__(
        self, journal: Journal, dialogue: Dialogue, equipment: EquipmentPort, rig: Rig
    ) -> None:
        self._journal, self._dialogue = journal, dialogue
        self._equipment, self._rig = equipment, rig
        self._parting = MODALITIES[rig.plan.modality].parting
        source = rig.plan.source
        self._has_person = source is None or not source.stands_in
        self._held: Presented | None = None
        self._last_sample: Sample | None = None

    @property
    def is_held(self) -> bool:
        """The subject may still be making the last presentation."""
        return self._held is not None

    def note(self, presented: Presented) -> None:
        """Call this after each presentation."""
        began = self._rig.presenting or presented.duration_s is not None
        ended = self._parting.is_automatic and "unfinished" not in presented.answer.flags
        if began and not ended and self._has_person and self._rig.plan.separate_presentations:
            self._held = presented

    def repeats_last(self, sample: Sample | None) -> bool:
        """Whether the sample is nearly the same as the one before it in this turn."""
        if sample is None or not self._has_person:
            return False
        last, self._last_sample = self._last_sample, sample
        return last is not None and self._equipment.are_near_identical(last, sample)

    def wait(self) -> None:
        """Return once the last presentation has ended, however long that takes.

        On a keyed device the operator marks each new presentation, which says as much.
        """
        if self._held is None or self._rig.plan.keyed:
            return
        # A device that did not see the presentation begin cannot see it end.
        seen = None if self._held.outcome == "not_detected" else self._is_parted()
        if not seen:
            self._ask(watched=seen is not None)
        self._held = None

    def _ask(self, *, watched: bool) -> None:
        parting, say = self._parting, self._dialogue.screens.say
        # A Space pressed just as the device answers would capture an empty picture at the next
        # prompt. So the key is another wherever the question can end by itself.
        confirm = Choice("parted", parting.confirmed, "Y" if watched else "Space")
        detail = _WATCHED if watched else _UNWATCHED
        question = Question("parting", parting.awaited, detail, (confirm,))
        view = SubjectView("part", say(parting.prompt))
        self._dialogue.ask(question, view, self._is_parted if watched else None)

    def _is_parted(self) -> bool | None:
        try:
            return self._rig.is_parted()
        except SystemFailure as failure:  # A void would let a system drop its failed attempts.
            self._journal.log_failure("system_failure", failure, "stray")
            return None
