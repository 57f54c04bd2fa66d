"""The console's main panel: what is happening, and what the operator can answer."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit

from muster_app.gui import widgets
from muster_app.gui.visit.keycaps import KeyButton, KeyGrid
from muster_app.gui.widgets.countdown import Countdown
from muster_station.runner.attending.views import Choice, ConsoleView, StepView

_TROUBLE = ("fault", "failing", "storage", "changed", "clock")
_JUDGING = ("keyed_outcome", "keyed_entry", "words")
"""Beside these questions, the last outcome would pass for the answer."""
_SELF_TRIGGERING = "Waiting for the subject"


class StepPanel(widgets.Card):
    clicked = Signal(str)
    """The key of a choice that was clicked."""

    def __init__(self) -> None:
        self._context = widgets.paragraph("", "muted")
        self._title = widgets.paragraph()
        self._title.setProperty("role", "step")
        self._counts = [widgets.label("", "badge") for _ in range(5)]
        self._detail = widgets.paragraph("", "large")
        self._guidance, self.outcome = widgets.Banner(), widgets.Banner()
        self._warning = widgets.Banner()
        self.countdown = Countdown()
        self.entry = QLineEdit(maxLength=200)
        self.entry.setProperty("role", "large")
        self._status = widgets.label("", "heading", tone="info")
        self._keys = KeyGrid(spacing=8)
        self._choices: tuple[Choice, ...] = ()
        counts = widgets.row(*self._counts, None, spacing=6, margins=(0, 10, 0, 0))
        lines = (self._context, self._title, self._detail, counts)
        reading = widgets.scrolling(widgets.panel(widgets.column(*lines, None, spacing=4)))
        reading.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        answering = self.entry, self._status, self._keys, self.countdown
        banners = self._guidance, self._warning, self.outcome
        super().__init__("", reading, *banners, *answering, grow=[reading])
        self.body.setContentsMargins(20, 16, 20, 12)

    def set_view(self, view: ConsoleView, choices: tuple[Choice, ...]) -> None:
        question, step = view.question, view.step
        context = (view.system or "Arrival", step.trial if step and question else "")
        self._context.setText(" · ".join(filter(None, context)))
        counts = iter(_counts(step) if step else ())
        for label in self._counts:
            count = next(counts, "")
            label.setText(count)
            label.setVisible(bool(count))
        self._title.setText(question.title if question else view.title)
        topic = question.topic if question else None
        widgets.restyle(self._title, tone="bad" if topic in _TROUBLE else "")
        self._detail.setText(question.detail if question else view.detail)
        script = step.guidance if step else ""
        self._guidance.say(
            script and f"You may say: “{script}” Then press\N{NO-BREAK SPACE}G.", "warning"
        )
        self._warning.say("" if topic in _TROUBLE else view.warning, "warning")
        outcome = "" if topic in (*_TROUBLE, *_JUDGING) else view.outcome
        self.outcome.say(outcome and f"Last: {outcome}", view.tone)
        self.entry.setVisible(bool(question and question.entry))
        self.entry.setPlaceholderText(question.entry if question else "")
        self.countdown.run(question.wait_s if question else step.timeout_s if step else None)
        self.set_status(_SELF_TRIGGERING if step and not (choices or step.replay) else "")
        if choices != self._choices:
            self._offer(choices)
        self.set_answerable(True)

    def set_status(self, text: str) -> None:
        self._status.setText(text)
        self._status.setVisible(bool(text))

    def set_answerable(self, answerable: bool) -> None:
        for button in self._keys.buttons:
            button.setEnabled(answerable)

    def _offer(self, choices: tuple[Choice, ...]) -> None:
        self._choices = choices
        buttons = [self._button(choice) for choice in choices if choice.key]
        self._keys.set_buttons(buttons, 2 if len(choices) <= 4 else 3)

    def _button(self, choice: Choice) -> KeyButton:
        role = "primary" if choice.key in ("Space", "Return") else ""
        return KeyButton(choice.key, choice.label, partial(self.clicked.emit, choice.key), role)


def _counts(step: StepView) -> list[str]:
    counts = {
        "Transaction": step.transaction,
        "Level": step.level,
        "Attempt": step.attempt,
        "Presentation": step.presentation,
    }
    shown = [f"{name} {at} of {limit}" for name, (at, limit) in counts.items() if limit > 1]
    if step.samples is not None and step.samples[1] > 1:
        shown.append("Samples: {} of {}".format(*step.samples))
    return shown
