"""From a rate to its transactions, to their attempts, to their samples."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QBoxLayout, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.results.analyst import Analyst
from muster_app.gui.pages.results.messages import ResultsReply, ResultsRequest, TableText
from muster_app.gui.pages.results.sheet import ListingTable
from muster_app.gui.pages.review.playback import play
from muster_app.gui.shell.pages import load
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.preview import Preview
from muster_app.operations.review.cases import Case
from muster_station.errors import MusterError
from muster_station.ports import Sample

_WAVE_WIDTH, _WAVE_HEIGHT = 520, 280
_SUBJECT_COLUMN = 1


class TraceDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, analyst: Analyst, key: str) -> None:
        self._workspace, self._analyst = workspace, analyst
        self.trials: ListingTable | None = None
        self.presentations: ListingTable | None = None
        self._upper, self._lower = widgets.column(), widgets.column()
        self._wanted: tuple[str, str | None] = ("", None)
        self._subject, self._open = "", True
        self.sample, self._caption = Preview(), widgets.paragraph("", "muted")
        self.sample.setFixedWidth(240)
        self._caption.setFixedWidth(240)
        self._recording: Sample | None = None
        self.play = widgets.button("Play", self._play, icon="current")
        self.play.hide()
        shown = widgets.column(self._caption, self.sample, self.play)
        below = widgets.row(self._lower, shown, spacing=16)
        below.setStretch(0, 1)
        halves = widgets.column(self._upper, below, spacing=12)
        halves.setStretch(0, 3)
        halves.setStretch(1, 2)
        name = "Behind this number" + (" (rehearsal)" if workspace.is_rehearsal else "")
        super().__init__(parent, name, "", halves, action="Close", cancel="")
        self.body.setStretchFactor(halves, 1)
        self.view = widgets.button("Open in the viewer", self._view)
        self.view.setEnabled(False)
        self.add_buttons(self.view)
        self.banner.say("Listing the trials…")
        self.resize_within_window(1120, 700)
        analyst.ask(ResultsRequest("trials", key=key), self._show_trials)

    def _place(self, layout: QBoxLayout, reply: ResultsReply) -> ListingTable | None:
        self.banner.say(reply.error, "bad")
        widgets.clear(layout)
        if not reply.parts or not isinstance(listing := reply.parts[0], TableText):
            return None
        table = ListingTable(listing)
        table.empty = "Nothing was presented in this transaction."
        notes = [widgets.paragraph(listing.note, "muted")] if listing.note else []
        for widget in (widgets.heading(listing.title), *notes, table):
            layout.addWidget(widget)
        return table

    def _show_trials(self, reply: ResultsReply) -> None:
        if self._open and (table := self._place(self._upper, reply)):
            self.trials = table
            self.view.setEnabled(bool(table.rows))
            table.chosen.connect(lambda _: self._view())
            table.selection_changed.connect(self._ask_for_attempts)
            table.select(0)
            table.setFocus()

    def _ask_for_attempts(self) -> None:
        if self.trials is not None and (row := self.trials.selected()) is not None:
            listing = self.trials.listing
            id, subject = listing.keys[row][0], listing.rows[row][_SUBJECT_COLUMN]
            self._show_sample(None, "")
            self._wanted = (subject, None)
            request = ResultsRequest("presentations", key=str(id))
            self._analyst.ask(request, partial(self._show_attempts, row, subject))

    def _show_attempts(self, row: int, subject: str, reply: ResultsReply) -> None:
        if self._open and self.trials is not None and self.trials.selected() == row:
            self._subject, self.presentations = subject, self._place(self._lower, reply)
            if self.presentations is not None:
                self.presentations.selection_changed.connect(self._ask_for_sample)
                self.presentations.select(0)

    def _ask_for_sample(self) -> None:
        table, study = self.presentations, self._workspace.study
        if table is None or (row := table.selected()) is None:
            return
        subject, digest = wanted = self._wanted = (self._subject, table.listing.keys[row][0])
        if digest is None or not study.is_unlocked:
            locked = "The vault is locked, so samples cannot be shown."
            self._show_sample(None, locked if digest else "No sample was kept.")
            return
        ink = theme.colours().accent

        def fetch() -> tuple[QImage | None, str, Sample | None]:
            sample = study.vault.files.get(subject, digest)
            return *_picture(sample, ink), sample

        def arrived(found: tuple[QImage | None, str, Sample | None]) -> None:
            if wanted == self._wanted:
                self._show_sample(*found)

        self._workspace.run(fetch, arrived, slow=True)

    def _show_sample(
        self, picture: QImage | None, caption: str, sample: Sample | None = None
    ) -> None:
        self._recording = sample if sample and _is_recording(sample) else None
        self.play.setVisible(self._recording is not None)
        self.sample.wipe()
        if picture is not None:
            self.sample.set_frame(picture, face_guide=False)
        self._caption.setText(caption)

    def _play(self) -> None:
        if self._recording is not None:
            play(self._workspace, self._recording, [self.play], self.banner)

    def _view(self) -> None:
        """Every error of the rate, or else the selected transaction."""
        if self.trials is None:
            return
        listing, row = self.trials.listing, self.trials.selected()
        rows = _errors(listing) or [row or 0]
        found = [Case(str(listing.keys[at][0])) for at in sorted(rows, key=lambda at: at != row)]
        if self._workspace.visit_running:
            self.banner.say("The viewer can change the record, so open it after the visit.")
        else:
            find = partial(load, "gui.pages.review.viewer:Viewer")
            self._workspace.run(find, partial(self._open_viewer, found), slow=True)

    def _open_viewer(self, found: list[Case], viewer: Callable[..., Dialog]) -> None:
        viewer(self, self._workspace, found).open()

    def done(self, result: int) -> None:
        self._wanted, self._open = ("", None), False
        self._show_sample(None, "")
        super().done(result)


def _is_recording(sample: Sample) -> bool:
    return sample.media_type.startswith("audio/")


def _errors(listing: TableText) -> list[int]:
    is_rate = listing.columns[-1] == "In numerator"
    return [at for at, row in enumerate(listing.rows) if is_rate and row[-1] == "yes"]


def _picture(sample: Sample | None, ink: str) -> tuple[QImage | None, str]:
    if sample is None:
        return None, "The sample is no longer in the vault."
    if _is_recording(sample):
        try:
            return _waveform(sample, ink)
        except MusterError as error:
            return None, str(error)
    image = QImage.fromData(sample.data)
    if image.isNull():
        return None, "This sample is neither an image nor a recording."
    return image, f"{image.width()} × {image.height()} pixels"


def _waveform(sample: Sample, ink: str) -> tuple[QImage, str]:
    # This runs off the GUI thread, so NumPy's import holds up no visit.
    import numpy as np  # noqa: PLC0415

    from muster_drivers.encoding import decode_audio  # noqa: PLC0415

    audio, rate = decode_audio(sample)
    parts = np.array_split(np.abs(audio.astype(float)), _WAVE_WIDTH)
    peaks = np.array([part.max(initial=0) for part in parts])
    middle = _WAVE_HEIGHT / 2
    reach = peaks / (peaks.max() or 1) * middle
    image = QImage(_WAVE_WIDTH, _WAVE_HEIGHT, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setPen(QColor(ink))
        painter.drawLines(
            [QLineF(x, middle - r, x, middle + r) for x, r in enumerate(reach.tolist())]
        )
    return image, f"{len(audio) / rate:.1f} s of sound at {rate:,} Hz"
