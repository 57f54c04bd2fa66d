"""What the two screens show during a transaction, and what blinding keeps off them."""

from muster_station.desk.trial_names import Tone, name_trial
from muster_station.plan.modalities import MODALITIES
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol import transaction as rules
from muster_station.protocol.presentation import NAMED_ANOTHER_USER, NEAR_IDENTICAL, Presented
from muster_station.protocol.trial_kinds import has_impostors
from muster_station.runner.attending.screens import ScreenState
from muster_station.runner.attending.views import StepView, SubjectView
from muster_station.runner.transaction.speech import SpokenPrompt
from muster_station.store.records.transactions import Transaction

_UNUSABLE = {
    "not_acquired": "No usable sample",
    "not_detected": "Presented, but not detected",
    "timed_out": "Out of time",
    "system_failure": "The system failed",
}
_WHY = {"detection": "nothing detected", "quality": "poor quality", "extraction": "no features"}
_RESULTS: dict[str, tuple[str, Tone]] = {
    "match": ("Match", "good"),
    "non_match": ("No match", "bad"),
    "attack_detected": ("Attack detected", "bad"),
    "refused": ("The system refused the enrolment", "bad"),
}
_NEAR_IDENTICAL = "The last two samples are nearly identical. Did the subject move away?"


class Prompts:
    def __init__(
        self,
        screens: ScreenState,
        plan: Plan,
        system: SystemPlan,
        transaction: Transaction,
        claimed: str | None,
        characteristic: str | None,
    ) -> None:
        self._screens, self._plan = screens, plan
        self._system, self._transaction = system, transaction
        self._enrolling = transaction.is_enrolment
        self._blind = plan.procedure.hide_outcome and not self._enrolling
        self._discreet = (
            has_impostors(plan, transaction.system)
            and transaction.visit > 0
            and not self._enrolling
        )
        """The subject sees each attempt alike. A rejection or a retry would mark an impostor's."""
        self._trial = name_trial(
            transaction, system, claimed, hidden=plan.procedure.hide_trial_type
        )
        self._modality = MODALITIES[system.modality]
        self._characteristic = characteristic or self._modality.characteristic
        self._failures = 0

    def present(
        self, of: rules.Rules, state: rules.State, spoken: SpokenPrompt, *, afresh: bool
    ) -> None:
        """With `afresh`, the subject has yet to end the last presentation, and is asked to."""
        screens, say, system = self._screens, self._screens.say, self._system
        timeout_s = rules.time_left_s(of, state)
        heading = say(self._modality.prompt, characteristic=say.term(self._characteristic))
        text = say("practice") if self._transaction.purpose == "practice" else ""
        is_retry = state.presentation > 1 or (state.attempt > 1 and not self._discreet)
        if is_retry and not spoken.words:
            text = say("again")
        if afresh:
            text = say("afresh")
        if (instance := self._transaction.instance) and say.term(instance) not in heading:
            text = f"{say('use_instance', characteristic=say.term(instance))} {text}".strip()
        words, silent = spoken.shown, self._transaction.trial.recording == "replayed"
        if silent:
            heading, text, words = say("stay_silent"), say("stay_silent_detail"), ""
        view = SubjectView(
            "present", heading, text, words, system.modality, system.picture, timeout_s
        )
        progress = next(s for s in screens.console.systems if s.name == self._transaction.system)
        step = StepView(
            self._transaction.id,
            self._trial,
            (min(progress.done + 1, progress.total), progress.total),
            (state.attempt, of.effort.attempts_per_transaction),
            (state.presentation, of.effort.presentations_per_attempt),
            (state.level, of.levels),
            (state.collected, system.enrolment_samples) if self._enrolling else None,
            timeout_s,
            self._guidance(),
            system.source is not None and system.source.waits_for_key,
            replay=silent,
        )
        detail = f"“{words}”" if words else self._characteristic.capitalize()
        if afresh:
            detail = f"{self._modality.parting.awaited} first. {detail}".strip()
        if self._transaction.artefact:
            detail = f"Present the artefact. {detail}".strip()
        if silent:
            detail = "The target's recording plays. The subject stays silent."
        screens.show(view, title=self._trial, detail=detail, step=step)
        screens.count_prompt(self._transaction.system)

    def after(self, presented: Presented) -> None:
        """Note a presentation's outcome, for the next view."""
        outcome = presented.outcome
        if outcome in _UNUSABLE:
            why = _WHY.get(presented.stage or "") if outcome == "not_acquired" else None
            shown: tuple[str, Tone] = (_UNUSABLE[outcome] + (f": {why}" if why else ""), "bad")
        elif self._blind or outcome not in _RESULTS:
            shown = ("Sample taken", "neutral")
        else:
            shown = _RESULTS[outcome]
        self._failures += shown[1] == "bad"
        warning = _NEAR_IDENTICAL if NEAR_IDENTICAL in presented.answer.flags else ""
        if NAMED_ANOTHER_USER in presented.answer.flags and not self._blind:
            warning = "The device accepted the subject as another user. That is not a match."
        self._screens.update(outcome=shown[0], tone=shown[1], warning=warning)

    def conclude(self, verdict: rules.TransactionResult, last: Presented) -> None:
        tone: Tone = "good" if verdict.accepted else "bad"
        if self._blind:
            key, title, tone = "done", "Transaction complete", "neutral"
        elif self._enrolling:
            key = "enrolled" if verdict.accepted else "not_enrolled"
            title = "Enrolled" if verdict.accepted else "Not enrolled"
        else:
            key = "accepted" if verdict.accepted else "not_accepted"
            title = "Accepted" if verdict.accepted else "Not accepted"
        if last.outcome == "attack_detected" and not self._blind:
            title = f"{title}: attack detected"
        if last.outcome == "system_failure":
            title = "The system failed, and was restarted"
        if self._transaction.purpose == "practice":
            key, title, tone = "done", "Practice complete", "neutral"
        self._screens.update(outcome=title, tone=tone)
        if self._discreet:
            key, tone = "done", "neutral"
        self._show_result(key, tone, title)

    def thank(self) -> bool:
        """Between attempts, show what a transaction's end shows, if the two must look alike."""
        is_needed = self._discreet and not self._blind
        if is_needed:
            self._show_result("done", "neutral", self._trial)
        return is_needed

    def _show_result(self, key: str, tone: Tone, title: str) -> None:
        say = self._screens.say
        if self._plan.procedure.result_s:  # Shown for no time, it would only be a flicker.
            text = say("not_your_fault") if tone == "bad" else ""
            view = SubjectView("result", say(key), text, modality=self._system.modality, tone=tone)
            self._screens.show(view, title=title)

    def _guidance(self) -> str:
        guidance = self._plan.guidance
        policy = guidance.enrolment if self._enrolling else guidance.recognition
        return (
            self._screens.say.of(policy.script) if self._failures >= policy.after_failures else ""
        )
