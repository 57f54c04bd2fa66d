"""The spoken part of a transaction: what is said, the check of it, and what impostors hear."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from muster_station.desk.assignment import chance_for
from muster_station.errors import EquipmentFault, Exhausted, SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Sample
from muster_station.protocol import words
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.equipment import EquipmentPort
from muster_station.runner.journal import Journal
from muster_station.store.records.transactions import Transaction

_LEAD_IN_S = 0.5


@dataclass(frozen=True)
class SpokenPrompt:
    """What the subject is asked to say. It is empty for other modalities."""

    utterance: str = ""
    words: str = ""
    challenge: str = ""

    @property
    def shown(self) -> str:
        return " ".join(self.words) if self.words.isdigit() else self.words


@dataclass
class Speech:
    journal: Journal
    dialogue: Dialogue
    equipment: EquipmentPort
    system: SystemPlan
    transaction: Transaction
    target: str
    audible: bool
    """False when a stand-in plays the subject: no sound is made or checked."""

    def __post_init__(self) -> None:
        self._voice, self._trial = self.system.voice, self.transaction.trial
        is_targets = self._trial.uses_targets_words or self._trial.is_mated
        owner = self.target if is_targets else self.transaction.subject
        self._words = self._aliases(owner)
        self._recordings = self._load_recordings() if self._trial.recording else []

    def prompt(self, utterance: str, chance: Random) -> SpokenPrompt:
        if utterance != "digits":
            return SpokenPrompt(utterance, self._words[utterance])
        challenge = words.digits(self._voice.digits, chance)
        return SpokenPrompt(utterance, challenge, challenge)

    def train(self) -> None:
        """Let a trained impostor hear one recording of each utterance."""
        if self._trial.recording != "heard":
            return
        screens, say = self.dialogue.screens, self.dialogue.screens.say
        view = SubjectView(
            "listen", say("listen"), say("listen_detail"), modality=self.system.modality
        )
        screens.show(view, title="Playing the target's recordings")
        for utterance in dict.fromkeys(self._voice.levels):
            digest, sample = self._recording(utterance)
            for _ in range(self._voice.plays):
                self._play(sample)
            self.journal.log("playback", detail=digest, value=self._voice.plays)

    @contextmanager
    def replaying(self, spoken: SpokenPrompt) -> Iterator[None]:
        """At the replay level, play the target's recording while the microphone listens."""
        if self._trial.recording != "replayed":
            yield
            return
        digest, sample = self._recording(spoken.utterance)
        self.journal.log("replay", detail=digest, value=1)
        with ThreadPoolExecutor(1) as pool:
            played = pool.submit(self._play, sample, _LEAD_IN_S)
            yield
            played.result()

    def misheard(self, spoken: SpokenPrompt, sample: Sample | None) -> str | None:
        """What was heard, if it was not the prompted digits."""
        spoken_digits = spoken.utterance in words.DIGIT_UTTERANCES
        if sample is None or not (spoken_digits and self._voice.check_digits and self.audible):
            return None
        try:
            heard = self.equipment.hear_digits(sample, len(spoken.words))
        except SystemFailure as failure:  # The check is the lab's tool, not the system's.
            raise EquipmentFault(str(failure)) from failure
        return None if words.same_digits(spoken.words, heard) else heard

    def stands(self, spoken: SpokenPrompt, heard: str) -> bool:
        """Ask the operator whether the right words were spoken. An attack is only flagged."""
        if self._trial.is_imitated:
            return True
        detail = f"Prompted: {spoken.shown}. Heard: {' '.join(heard) or 'no digits'}."
        choices = (
            Choice("keep", "They were right: keep it", "Y"),
            Choice("void", "They were wrong: void and repeat", "R"),
        )
        question = Question("words", "Were the right digits spoken?", detail, choices)
        keep = self.dialogue.ask(question).choice == "keep"
        self.journal.log("words_confirmed" if keep else "words_wrong")
        return keep

    def _aliases(self, subject: str) -> dict[str, str]:
        study = self.journal.study
        known = study.vault.facts(subject)
        if "phrase" not in known:
            known = words.aliases(chance_for(study, subject, "words"))
            self.journal.commit(study.vault.put_facts, subject, known)
        return known

    def _load_recordings(self) -> list[tuple[str, str, Sample]]:
        study, system = self.journal.study, self.transaction.system
        found = [
            (utterance, digest, sample)
            for utterance, digest in study.transactions.recordings(self.target, system)
            if (sample := study.vault.files.get(self.target, digest))
        ]
        if not found:
            raise Exhausted("The target's recordings are no longer kept.")
        return found

    def _recording(self, utterance: str) -> tuple[str, Sample]:
        fitting = [found for found in self._recordings if found[0] == utterance]
        return (fitting or self._recordings)[0][1:]

    def _play(self, sample: Sample, after_s: float = 0.0) -> None:
        if self.audible:
            self.journal.study.clock.sleep(after_s)
            self.equipment.play(self._voice.speaker, sample)
