"""In a session of attacks, has the right artefact, or the right person, brought to the device."""

from muster_station.desk.attack_sessions import giver_in
from muster_station.runner.agenda import Agenda
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question
from muster_station.store.records.transactions import Transaction

_READY = Choice("ready", "Ready")


class Presenter:
    """One for a system's turn. It asks at each change, and after a void, which a mix-up causes."""

    def __init__(self, agenda: Agenda, dialogue: Dialogue) -> None:
        self._agenda, self._dialogue, self._journal = agenda, dialogue, agenda.journal
        self._at_hand: tuple[str | None, str | None] | None = None

    def fetch(self, transaction: Transaction) -> bool:
        """False if it was at hand already. Otherwise anything may have happened meanwhile."""
        wanted = transaction.artefact, transaction.repeats
        if not self._journal.visit.is_session or wanted == self._at_hand:
            return False
        if self._dialogue.ask(self._question(transaction)).choice == _READY.value:
            self._at_hand = wanted
        else:
            self._agenda.end_pending("not_run", "skipped", lambda t: t.artefact == wanted[0])
        return True

    def _question(self, transaction: Transaction) -> Question:
        if transaction.species is None:
            giver = giver_in(self._journal.study, self._journal.visit)
            detail = (
                "Put the artefact away. This person presents as usual, with nothing in between."
            )
            away = Choice("leave_out", "They have left: leave these out", "S")
            return Question("presenter", f"Bona fide: {giver}", detail, (_READY, away))
        how = self._journal.plan.attacks.species[transaction.species].presented
        title = f"Attack: {transaction.species}, {transaction.artefact}"
        unusable = Choice("leave_out", "Missing or damaged: leave it out", "S")
        detail = f"Take the artefact labelled {transaction.artefact}. {how}".strip()
        return Question("presenter", title, detail, (_READY, unusable))
