"""The operator's side keys: what each is called, and what it asks before the runner is told."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from muster_app.gui.pages.desk.corrections import ask_level, ask_void
from muster_app.gui.visit.attendant import ScreensAttendant
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, confirm
from muster_station.runner.attending.views import ConsoleView, Intent, IntentKind, Voidable


@dataclass(frozen=True)
class SideKey:
    kind: IntentKind
    label: str
    unavailable: str = ""
    """What the operator is told on pressing it at the wrong moment."""


SIDE_KEYS = {
    "G": SideKey("guidance", "Guidance given", "The policy allows no guidance now. B logs any."),
    "B": SideKey("extra_guidance", "Other help given"),
    "W": SideKey("wrong_presentation", "Wrong finger, pose", "Nothing has been presented yet."),
    "U": SideKey("not_detected", "Not detected", "No device is waiting just now."),
    "O": SideKey("read_aloud", "Prompt read out"),
    "N": SideKey("note", "Note…"),
    "C": SideKey("condition", "Condition…"),
    "P": SideKey("pause", "Pause", "The visit is paused already. Space resumes it."),
    "V": SideKey("void", "Void…", "Nothing has been presented yet, so there is nothing to void."),
    "Z": SideKey("undo", "Undo last key…", "Answer this question first."),
    "X": SideKey("level", "Wrong level…", "No level of a condition has been set."),
    "L": SideKey("leave", "Subject leaves…"),
}
_CONDITIONS = {
    "bandage": "A bandage or an injury",
    "glasses": "New or different glasses",
    "cold": "A cold or a hoarse voice",
    "other": "Something else, as noted",
}
_LEAVING = {
    "stop": "Comes back later: keep the visit open",
    "leave": "Ends this visit, and agrees that the data are kept",
    "withdraw": "Withdraws from the study, or does not want the data kept",
}


class SideKeyActions(QObject):
    told = Signal(str, str)
    """A line for the operator, and its tone."""

    def __init__(self, console: QWidget, attendant: ScreensAttendant) -> None:
        super().__init__(console)
        self._console, self._attendant = console, attendant
        self.view = ConsoleView("", (0, 0))
        self._draft = ""
        self.withdrawing = False
        """The subject is leaving for good, so the desk must ask about the data."""

    def reset(self) -> None:
        self._draft, self.withdrawing = "", False

    def press(self, key: str) -> None:
        side = SIDE_KEYS[key]
        asking: dict[str, Callable[[], object]] = {
            "note": self._note,
            "condition": self._condition,
            "void": partial(self._attendant.pause_for_void, self._void),
            "level": self._level,
            "leave": self._leave,
        }
        if side.kind in asking:
            asking[side.kind]()
        else:
            is_logged = side.kind not in ("pause", "undo")
            self._send(Intent(side.kind), f"Logged: {side.label}" if is_logged else "")

    def _note(self) -> None:
        note = forms.line("Note", self._draft)
        text = "The visit goes on while you type. Notes are kept in the vault."
        dialog = Dialog(self._console, "Note", text, note, action="Save", cancel="Not now")
        note.textChanged.connect(self._keep_draft)
        dialog.accepted.connect(self._save_note)
        dialog.open()
        note.setFocus()
        note.deselect()

    def _keep_draft(self, text: str) -> None:
        self._draft = text

    def _save_note(self) -> None:
        """The draft goes only once it is committed."""

        def saved() -> None:
            self._draft = ""
            self.told.emit("Logged: Note", "good")

        if self._draft.strip():
            self._attendant.send(Intent("note", text=self._draft), saved)

    def _condition(self) -> None:
        note, text = forms.line("Note (optional)"), "It is recorded. Nothing is excluded."
        name = "The subject's condition"
        dialog = forms.PickDialog(self._console, name, text, _CONDITIONS, note, action="Record")

        def record(condition: str) -> None:
            said = f"{_CONDITIONS[condition]}. {note.text()}"
            self._send(Intent("condition", text=said), "Logged: Condition")
            dialog.accept()

        dialog.ask_pick(record)

    def _void(self, transaction: Voidable | None) -> None:
        if transaction is None:
            self.told.emit("There is nothing to void. Earlier ones are under History.", "warning")
            return
        id = transaction.id

        def void(dialog: Dialog, reason: str, note: str) -> None:
            self._send(Intent("void", reason, note, id))
            dialog.accept()

        ask_void(self._console, transaction, void, "It is repeated when you resume.")

    def _level(self) -> None:
        def correct(dialog: Dialog, condition: str, level: str) -> None:
            self._send(Intent("level", condition, level=level))
            dialog.accept()

        shown = dict((*self.view.levels, *self.view.noted))
        text = (
            "What was it really? This relabels the transactions since the condition was last set, "
            "and then the plan's level is asked for again. A noted condition changes for the "
            "whole visit."
        )
        self._send(Intent("pause"))
        ask_level(self._console, text, dict(self.view.conditions), shown, correct)

    def _leave(self) -> None:
        self._send(Intent("pause"))
        if not self.view.visit[0]:
            text, end = "What is left can be run later.", partial(self._send, Intent("leave"))
            confirm(self._console, "End this session of attacks?", text, "End it", end)
            return
        name, text = "The subject leaves", "What is done stays. Ask whether the data may be kept."
        dialog = forms.PickDialog(self._console, name, text, _LEAVING, action="Confirm")

        def leave(how: str) -> None:
            self.withdrawing = how == "withdraw"
            self._send(Intent("stop" if how == "stop" else "leave"))
            dialog.accept()

        dialog.ask_pick(leave)

    def _send(self, intent: Intent, confirmation: str = "") -> None:
        self._attendant.send(intent, partial(self.told.emit, confirmation, "good"))
