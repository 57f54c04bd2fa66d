"""Asks for a verdict's reason, and says what the verdict will do."""

from collections.abc import Sequence

from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import forms
from muster_app.operations.review.cases import Exhibit
from muster_station.desk.verdicts import REASONS, VERDICTS, Ruling, Verdict

_EFFECTS: dict[Verdict, tuple[str, str]] = {
    "sound": ("Nothing changes. The case is counted as reviewed, and leaves the queue.", ""),
    "void": (
        "This transaction of {subject} ({about}) stays on record, but is left out of all rates. To "
        "repeat it, reopen the visit at the Desk.",
        "Void the whole visit",
    ),
    "reassign": (
        "This whole visit was not {subject}'s. Its transactions are relabelled with the person "
        "who attended.",
        "They swapped: {subject} came to that person's visit",
    ),
    "link": (
        "If {subject} is the same person as another subject, only the one who came first counts. "
        "Trials between twins or relatives are reported apart.",
        "",
    ),
    "re_enrol": (
        "This reference of {target} becomes void, and so does every comparison with it. {target} "
        "enrols again at the next visit.",
        "Void all of {target}'s references",
    ),
}
"""What each verdict does, and what it does with `Ruling.whole`."""
_IN_A_CORPUS = (
    "Later offline runs leave out this file of {subject}. The corpus itself is not changed.",
    "Void the whole folder",
)
_WHO: dict[Verdict, str] = {"reassign": "Who attended", "link": "The other subject"}


class VerdictDialog(forms.PickDialog):
    """A digit picks the reason, 0 ticks the box, and Enter gives the verdict."""

    def __init__(
        self,
        parent: QWidget,
        verdict: Verdict,
        exhibit: Exhibit,
        target: str,
        people: Sequence[str],
        *,
        in_corpus: bool,
    ) -> None:
        self._verdict, self._target = verdict, target
        effects = _IN_A_CORPUS if in_corpus and verdict == "void" else _EFFECTS[verdict]
        names = {"subject": exhibit.subject, "target": target, "about": exhibit.about}
        text, whole = (effect.format(**names) for effect in effects)
        self.whole = QCheckBox(widgets.literal(f"0   {whole}"))
        others = {"": "Choose…"} | {who: who for who in people if who != exhibit.subject}
        self.other = forms.Picker(others, target if target in others else "")
        self.note = forms.line("Note (optional)")
        who = widgets.form((_WHO.get(verdict, ""), self.other))
        name, items = VERDICTS[verdict], (who, self.whole, self.note)
        super().__init__(parent, name, text, REASONS[verdict], *items, action=name)
        self.whole.setVisible(bool(whole))
        who.setRowVisible(self.other, verdict in _WHO)

    def ruling(self, reason: str, *, blind: bool) -> Ruling:
        other = self.other.value() if self._verdict in _WHO else self._target
        note, whole = self.note.text(), self.whole.isChecked()
        return Ruling(self._verdict, reason, note, whole, other, blind=blind)

    def submit(self) -> None:
        if self._verdict in _WHO and not self.other.value():
            self.say("Choose the other subject first.", "warning")
            self.other.setFocus()
        else:
            super().submit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() == "0" and self.whole.isVisible() and not event.isAutoRepeat():
            self.whole.toggle()
        else:
            super().keyPressEvent(event)
