"""Has the room and the subject made ready for a block's levels."""

from datetime import datetime
from functools import partial

from muster_station.desk import floor
from muster_station.plan.conditions import Levels, in_words
from muster_station.plan.values import Range
from muster_station.ports import UNITS, Quantity, with_signs
from muster_station.runner.agenda import Agenda
from muster_station.runner.attending.amends import LastKey
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.journal import Journal
from muster_station.store.records.transactions import Transaction

_DONE = Choice("done", "It is set")
_LEAVE_OUT = Choice("leave_out", "It cannot be set: leave it out", "S")
_OVERRIDE = Choice("override", "Go on anyway, and log it", "E")


class SetUp:
    """One for each sitting. What is set is not stored, so a resumed visit asks for it again."""

    def __init__(self, journal: Journal, dialogue: Dialogue) -> None:
        self._journal, self._dialogue, self._screens = journal, dialogue, dialogue.screens
        self._conditions = journal.plan.conditions
        self._repeats: set[str] = set()

    def forget(self, *, keep_slow: bool = False) -> None:
        """These levels can no longer be relied on."""
        shown = self._screens.console.levels if keep_slow else ()
        self._show(tuple(pair for pair in shown if self._conditions[pair[0]].change == "slow"))

    def prepare(self, agenda: Agenda, transaction: Transaction) -> bool:
        """False if all was set already. Otherwise anything may have happened meanwhile."""
        wanted = transaction.block.levels
        is_repeat = transaction.repeats not in (None, *self._dialogue.rekeyed)
        if wanted and is_repeat and transaction.id not in self._repeats:
            self._repeats.add(transaction.id)  # A wrong level may be why it was voided.
            self.forget()
        shown = self._screens.console.levels
        changes = tuple(pair for pair in wanted if pair not in shown)
        if not changes:
            return False
        kept = tuple(pair for pair in shown if pair[0] not in dict(changes))
        self._show(kept, coming=changes)
        since = self._journal.study.clock.date()
        post = floor.post_of(self._journal.study, self._journal.visit, agenda.name)
        if self._ask(changes, wanted) and self._await_room(changes, since, post):
            known = dict((*kept, *changes))
            self._show(tuple((name, known[name]) for name in self._conditions if name in known))
        else:
            self._show(kept)
            self._leave_out(agenda, transaction, changes)
        return True

    def _show(self, levels: Levels, coming: Levels = ()) -> None:
        self._screens.update(levels=levels, limits=self._limits((*levels, *coming)))

    def _limits(self, levels: Levels) -> tuple[tuple[Quantity, Range], ...]:
        planned = (self._conditions[name].levels[level] for name, level in levels)
        return tuple(limit for level in planned for limit in level.limits.items())

    def _ask(self, changes: Levels, wanted: Levels) -> bool:
        say = self._screens.say
        planned = [self._conditions[name].levels[level] for name, level in changes]
        lines = [level.operator for level in planned if level.operator]
        if unchanged := [pair for pair in wanted if pair not in changes]:
            lines.append(f"Unchanged: {in_words(unchanged)}.")
        title = f"Set {in_words(changes)}"
        question = Question("set_up", title, "\n".join(lines), (_DONE, _LEAVE_OUT))
        view = SubjectView("wait", say("please_wait"), say("changing_room"))
        if asked := [text for level in planned if (text := say.of(level.subject))]:
            view = SubjectView("wait", asked[0], "\n".join(asked[1:]))
        return self._dialogue.ask(question, view).choice == _DONE.value

    def _await_room(self, changes: Levels, since: datetime, post: str | None) -> bool:
        """Only a reading from after the change was asked for can confirm it."""
        limits, events = self._limits(changes), self._journal.study.events

        def unmet() -> list[tuple[Quantity, Range, float | None]]:
            found = []
            for quantity, allowed in limits:
                readings = events.readings(quantity, since, post)
                value = readings[-1][2] if readings else None
                if value is None or not allowed.holds(value):
                    found.append((quantity, allowed, value))
            return found

        if not unmet():
            return True
        lines = [
            f"{name.replace('_', ' ').capitalize()}: {_needed(name, r)}." for name, r in limits
        ]
        lines.insert(0, f"Set {in_words(changes)}.")
        lines.append(
            "The station goes on at the first reading that fits, from a sensor or by hand."
        )
        question = Question(
            "room", "Waiting for the room", "\n".join(lines), (_OVERRIDE, _LEAVE_OUT)
        )
        choice = self._dialogue.ask(question, until=lambda: not unmet()).choice
        if choice == _OVERRIDE.value:
            for quantity, _, value in unmet():
                self._journal.log("room_overridden", detail=quantity, value=value)
        return choice != _LEAVE_OUT.value

    def _leave_out(self, agenda: Agenda, transaction: Transaction, changes: Levels) -> None:
        """It covers this system's transactions that need all of these changes."""

        def needs(other: Transaction) -> bool:
            is_alike = other.is_enrolment == transaction.is_enrolment
            return is_alike and set(changes).issubset(other.block.levels)

        undo = partial(agenda.make_pending, agenda.end_pending("not_run", "skipped", needs))
        self._dialogue.last_key = LastKey(f"Leave out {in_words(changes)}", undo)


def _needed(quantity: Quantity, allowed: Range) -> str:
    bounds = (("at least", allowed.least), ("at most", allowed.most))
    words = " and ".join(f"{word} {value:g}" for word, value in bounds if value is not None)
    return f"{words} {with_signs(UNITS[quantity])}" if words else "any reading"
