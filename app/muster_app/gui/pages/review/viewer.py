"""The viewer: a probe beside a reference and the person's other samples, worked by keys.

It shows no system, score or outcome, and never says why a case is there.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QPushButton, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.review import pictures
from muster_app.gui.pages.review.panes import ZOOM_STEP, Pane, Strip
from muster_app.gui.pages.review.pictures import Picture
from muster_app.gui.pages.review.playback import play
from muster_app.gui.pages.review.verdict_dialog import VerdictDialog
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.keys import key_name
from muster_app.operations.review import cases
from muster_app.operations.review.cases import Case, Exhibit
from muster_station.desk.verdicts import VERDICTS, Verdict

T = TypeVar("T")
_KEYS: dict[Verdict, str] = {
    "sound": "S",
    "void": "V",
    "reassign": "R",
    "link": "L",
    "re_enrol": "E",
}
_WAYS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_HINT = (
    "N, B: next, back.   ↑ ↓: the rest of the visit or folder.   ← →: other samples.   "
    "C, W: most similar person, any person.   + − 0: zoom.   Shift and arrow: move."
)


class Viewer(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, queue: Sequence[Case], *, blind: bool = False
    ) -> None:
        self._workspace, self._blind = workspace, blind
        self.queue, self._at, self.judged = list(queue), 0, 0
        self._exhibits: list[Exhibit] = []
        self._people: list[str] = []
        self._beside: list[Picture] = []
        self._page = self._asked = 0
        self.follows = self._awaits = False
        """Whether `refill` is called after each verdict, and whether the viewer waits for that."""
        self.probe, self.reference, self.strip = Pane("Probe"), Pane("Reference"), Strip()
        self.whose = forms.Picker({})
        self.whose.setAccessibleName("Whose reference")
        self._place, self._claim = widgets.label("", "muted"), widgets.label("", "strong")
        self._captions = widgets.label(), widgets.label()
        self._plays = [
            widgets.button(f"Play ({key})", partial(self._play, pane), "quiet")
            for key, pane in (("1", self.probe), ("2", self.reference))
        ]
        self._verdicts = {
            verdict: widgets.button(f"{name} ({_KEYS[verdict]})", partial(self._judge, verdict))
            for verdict, name in VERDICTS.items()
        }
        name = "Review" + (" (rehearsal)" if workspace.is_rehearsal else "")
        content = self._lay_out()
        super().__init__(parent, name, "", content, action="Close", cancel="")
        self.body.setStretchFactor(content, 1)
        self.body.setSpacing(8)
        self.add_buttons(*self._verdicts.values())
        self._connect()
        self.resize_within_window(1200, 860)
        self._show_case()

    @property
    def case(self) -> Case:
        return self.queue[self._at]

    def refill(self, queue: Sequence[Case]) -> None:
        """A verdict may settle other cases, or raise new ones. The one on the screen stays."""
        if self._awaits:
            self._go_on(queue)
        elif self.follows and self.queue:
            case = self.case
            rest = [c for c in queue if (c.trial, c.subject) != (case.trial, case.subject)]
            self._at = min(self._at, len(rest))
            self.queue = [*rest[: self._at], case, *rest[self._at :]]
            self._show_place()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = key_name(event)
        if key in _WAYS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._move(QPointF(*_WAYS[key]) * (0.2 / self.probe.zoom))
        elif action := self._keys().get(key):
            action()
        elif key != "Return":  # One Enter too many, after a verdict, must not close the viewer.
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        self._asked += 1
        super().done(result)

    def _keys(self) -> dict[str, Callable[[], object]]:
        return {key: partial(self._judge, verdict) for verdict, key in _KEYS.items()} | {
            **dict.fromkeys(("N", "PgDown"), partial(self._step, 1)),
            **dict.fromkeys(("B", "PgUp"), partial(self._step, -1)),
            **dict.fromkeys(("+", "="), partial(self._zoom, ZOOM_STEP)),
            "-": partial(self._zoom, 1 / ZOOM_STEP),
            "0": partial(self._zoom, 0),
            "Down": partial(self._turn, 1),
            "Up": partial(self._turn, -1),
            "Right": partial(self._pick, 1),
            "Left": partial(self._pick, -1),
            "C": self._switch_person,
            "W": self.whose.showPopup,
            "1": partial(self._play, self.probe),
            "2": partial(self._play, self.reference),
        }

    def _lay_out(self) -> QBoxLayout:
        back = widgets.button("Back", partial(self._step, -1), "quiet")
        onward = widgets.button("Next", partial(self._step, 1), "quiet")
        rest = widgets.button("More samples", partial(self._turn, 1), "quiet")
        top = widgets.row(self._claim, None, rest, self._place, back, onward)
        left = widgets.row(self._captions[0], None, self._plays[0])
        right = widgets.row(self.whose, self._captions[1], None, self._plays[1])
        panes = QGridLayout()
        for column, (caption, pane) in enumerate(((left, self.probe), (right, self.reference))):
            panes.addLayout(caption, 0, column)
            panes.addWidget(pane, 1, column)
            panes.setColumnStretch(column, 1)
        hint = widgets.paragraph(_HINT, "muted")
        return widgets.column(top, panes, self.strip, hint, grow=[panes])

    def _connect(self) -> None:
        for pane in (self.probe, self.reference):
            pane.zoomed.connect(self._zoom)
            pane.moved.connect(self._move)
        for caption in self._captions:  # A long file name must not widen its pane.
            caption.setMinimumWidth(1)
        for control in (*self.findChildren(QPushButton), self.whose):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.strip.currentRowChanged.connect(self._show_beside)
        self.whose.activated.connect(self._fetch_pictures)
        self.setFocus()

    def _fetch(self, work: Callable[[], T], show: Callable[[T], object]) -> None:
        """Only the last request's answer is shown, and no verdict is taken until it is."""
        self._asked = asked = self._asked + 1
        self._offer(())

        def arrived(found: T) -> None:
            if asked == self._asked:
                show(found)

        self._workspace.run(work, arrived, self.banner.show_error, slow=True)

    def _show_case(self) -> None:
        study, case = self._workspace.study, self.case
        self._exhibits, self._page = [], 0
        self._show_place()
        self._show_pictures((Picture(""), []))
        self._zoom(0)

        def show(found: tuple[list[Exhibit], list[str]]) -> None:
            self._exhibits, self._people = found
            self._turn(0)

        self._fetch(lambda: (cases.exhibits(study, case), cases.people(study, case)), show)

    def _show_place(self) -> None:
        page = f"{self._page + 1} of {len(self._exhibits)}   ·   " if self._exhibits else ""
        self._place.setText(
            f"{page}Case {self.judged + self._at + 1} of {self.judged + len(self.queue)}"
        )

    def _step(self, by: int) -> None:
        if not self._awaits:
            self.banner.clear()
            self._at += by
            self._go_on(self.queue)

    def _turn(self, by: int) -> None:
        if self._exhibits:
            self._page = (self._page + by) % len(self._exhibits)
            self.whose.set_options({who: who for who in self._people}, self._exhibit.target)
            self._show_place()
            self._fetch_pictures()

    @property
    def _exhibit(self) -> Exhibit:
        return self._exhibits[self._page]

    def _switch_person(self) -> None:
        if self._exhibits:
            exhibit = self._exhibit
            turns = dict.fromkeys((exhibit.target, self.case.closest, exhibit.subject))
            known = [who for who in turns if who in self._people] or [exhibit.target]
            at = known.index(now) + 1 if (now := self.whose.value()) in known else 0
            self.whose.set_options({who: who for who in self._people}, known[at % len(known)])
            self._fetch_pictures()

    def _fetch_pictures(self) -> None:
        if not self._exhibits:
            return
        study, case, exhibit, target = (
            self._workspace.study,
            self.case,
            self._exhibit,
            self.whose.value(),
        )

        def fetch() -> tuple[Picture, list[Picture]]:
            draw, enrolled = (
                partial(pictures.of, study, case),
                cases.references(study, case, exhibit, target),
            )
            first = [replace(draw(each), caption="Reference") for each in enrolled]
            none = Picture("Reference", about=f"No enrolment sample of {target} is kept.")
            others = [each for each in exhibit.others if each not in enrolled]
            return draw(exhibit.probe), [*(first or [none]), *map(draw, others)]

        self._fetch(fetch, self._show_pictures)

    def _show_pictures(self, found: tuple[Picture, list[Picture]]) -> None:
        probe, self._beside = found
        self._put(0, self.probe, probe, "")
        self.strip.set_pictures(self._beside)
        self._show_beside()
        if self._exhibits:
            exhibit = self._exhibit
            self._put(0, self.probe, probe, f"Probe of {exhibit.subject}, {exhibit.about}")
            self._offer(("sound", "void") if self.case.corpus else VERDICTS)

    def _show_beside(self) -> None:
        row = self.strip.currentRow()
        if not (self._exhibits and 0 <= row < len(self._beside)):
            self._claim.clear()
            self._put(1, self.reference, Picture(""), "")
            return
        picture, subject = self._beside[row], self._exhibit.subject
        owner = self.whose.value() if picture.caption == "Reference" else subject
        claim = (
            f"both are {subject}" if owner == subject else f"{subject} and {owner} are two people"
        )
        self._claim.setText(f"On record, {claim}")
        self._put(1, self.reference, picture, f"{picture.caption} of {owner}")

    def _put(self, side: int, pane: Pane, picture: Picture, caption: str) -> None:
        pane.set_picture(picture)
        self._captions[side].setText(f"{caption} ({picture.about})" if picture.image else caption)
        self._plays[side].setVisible(picture.recording is not None)

    def _offer(self, verdicts: Collection[Verdict]) -> None:
        for verdict, button in self._verdicts.items():
            button.setEnabled(verdict in verdicts)

    def _pick(self, by: int) -> None:
        self.strip.setCurrentRow((self.strip.currentRow() + by) % max(self.strip.count(), 1))

    def _zoom(self, factor: float) -> None:
        self.probe.zoom_by(factor)
        self.reference.zoom_by(factor)

    def _move(self, share: QPointF) -> None:
        self.probe.move_by(share)
        self.reference.move_by(share)

    def _play(self, pane: Pane) -> None:
        if pane.picture.recording is not None:
            play(self._workspace, pane.picture.recording, self._plays, self.banner)

    def _judge(self, verdict: Verdict) -> None:
        if not self._verdicts[verdict].isEnabled():
            return
        workspace, case, exhibit = self._workspace, self.case, self._exhibit
        about = exhibit, self.whose.value(), self._people
        dialog = VerdictDialog(self, verdict, *about, in_corpus=case.corpus is not None)

        def give(reason: str) -> None:
            ruling = dialog.ruling(reason, blind=self._blind)
            work = partial(cases.rule, workspace.study, case, exhibit, ruling)
            dialog.attempt(workspace.change, work, lambda _: self._given(verdict))

        dialog.ask_pick(give)

    def _given(self, verdict: Verdict) -> None:
        """A change may settle the next case too, so a queue that follows the study is awaited."""
        self.judged += 1
        self.banner.say(f"The verdict is saved: {VERDICTS[verdict].lower()}.", "good")
        if self.follows and verdict != "sound":
            self._awaits, self._exhibits = True, []
            self._show_pictures((Picture(""), []))
            self._offer(())
        else:
            self._go_on([*self.queue[: self._at], *self.queue[self._at + 1 :]])

    def _go_on(self, queue: Sequence[Case]) -> None:
        self.queue, self._awaits = list(queue), False
        if queue:
            self._at %= len(queue)
            self._show_case()
        else:
            self._workspace.notify("Every case has its verdict.", "good")
            self.accept()
