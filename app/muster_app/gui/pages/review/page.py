"""The Review page: a blind queue, and on request the suspects and each person's scores."""

import threading
from functools import partial

from PySide6.QtGui import QHideEvent

from muster_app.gui import widgets
from muster_app.gui.pages.results.sheet import SheetView
from muster_app.gui.pages.review import listing
from muster_app.gui.pages.review.listing import ReviewList
from muster_app.gui.pages.review.viewer import Viewer
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import dialogs
from muster_app.operations.offline import OfflineRequest
from muster_app.operations.review import corpora
from muster_app.operations.review.cases import Case
from muster_station.desk import reception

_SHOW_EVERY = 10
_QUEUE = (
    "Cases that look wrong are mixed with as many drawn at random, since removing only errors "
    "would flatter a product. The viewer does not say which is which."
)
_REVEAL = (
    "This shows who is suspected, and each person's scores. It is logged, and the verdicts that "
    "you give afterwards are reported as not blind."
)


class ReviewPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace, "Review", "Check that each sample belongs to the subject on record"
        )
        self.listing = ReviewList([], [], "", False, [])
        self.viewer: Viewer | None = None
        self._scored: list[corpora.Scored] = []
        self._loads, self._revealed, self._has_seen = 0, False, False
        self._stop = threading.Event()
        self.include = widgets.button("Include the corpora", self._score_corpora)
        self.reveal = widgets.button("Show suspects and scores…", self._ask_to_reveal)
        self.start = widgets.primary_button("Open the queue", self._open_queue)
        self.add_buttons(self.include, self.reveal, self.start)
        self.banner, self.sheet = widgets.Banner(), SheetView()
        self.waiting = widgets.heading("Looking…")
        self.body.addWidget(self.banner)
        self.body.addWidget(widgets.Card("", self.waiting, widgets.paragraph(_QUEUE, "muted")))
        self.body.addWidget(widgets.scrolling(self.sheet), 1)
        self.sheet.rate_chosen.connect(self._open_suspect)
        workspace.closing.connect(self._stop.set)
        self.include.hide()
        self.start.setEnabled(False)

    def reload(self) -> None:
        self._loads += 1
        self.start.setEnabled(False)
        load = partial(listing.load, self.workspace.study, self._scored, revealed=self._revealed)
        show = partial(self._show, self._loads)
        self.workspace.run(load, show, self.banner.show_error, slow=True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # The next to sit here may be an operator who is kept blind.
            self._revealed = False
            self.sheet.show_parts(())

    def _show(self, load: int, loaded: ReviewList) -> None:
        if load != self._loads:  # Slow tasks may finish out of order.
            return
        self.listing, count = loaded, len(loaded.queue)
        self.waiting.setText(f"Cases waiting: {count:,}" if count else "No case is waiting")
        self.start.setEnabled(bool(count))
        self.reveal.setVisible(not self._revealed)
        self.include.setVisible(loaded.has_corpora)
        left_out = loaded.has_corpora and not self._scored
        self.banner.say("Corpora are not in the queue yet." if left_out else loaded.advice)
        self.sheet.show_parts(loaded.parts)
        if self.viewer is not None:
            self.viewer.refill(loaded.queue)

    def _ask_to_reveal(self) -> None:
        dialogs.confirm(self, "Show suspects and scores?", _REVEAL, "Show", self._reveal)

    def _reveal(self) -> None:
        self._revealed = self._has_seen = True
        self.workspace.change(partial(reception.log_outcomes_shown, self.workspace.study))

    def _open_queue(self) -> None:
        self._open(self.listing.queue, follows=True)

    def _open_suspect(self, row: str) -> None:
        if case := self.listing.suspected[int(row)]:
            self._open([case])
        else:
            self.banner.say("That file cannot be read. Offline runs leave it out.")

    def _open(self, queue: list[Case], *, follows: bool = False) -> None:
        if self.viewer is None:
            self.viewer = Viewer(self, self.workspace, queue, blind=not self._has_seen)
            self.viewer.follows = follows
            self.viewer.finished.connect(self._closed)
            self.viewer.open()

    def _closed(self) -> None:
        self.viewer = None

    def _score_corpora(self) -> None:
        """It starts the matchers, so no visit may begin meanwhile."""
        workspace, notes = self.workspace, list[str]()

        def score() -> list[corpora.Scored]:
            asked = corpora.requests(workspace.study, OfflineRequest(), notes.append)
            return corpora.score(workspace.study, asked, progress, stop=self._stop)

        def progress(stage: str, done: int, total: int) -> None:
            if done % _SHOW_EVERY == 0:
                workspace.tasks.post(partial(dialog.say, f"{stage}: {done:,} of {total:,}"))

        def scored(found: list[corpora.Scored]) -> None:
            self._scored = found
            workspace.warn(notes)
            self.reload()

        text = (
            "Each corpus is run offline if it has changed, and its folders' samples are compared."
        )
        dialog = dialogs.Dialog(self, "Include the corpora", text, action="Compare")
        dialog.ask(partial(dialog.attempt, workspace.change, score, scored, slow=True))
