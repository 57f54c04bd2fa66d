"""The parts of the plan editor that are not forms: the faults, the text, and the versions."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.plan import outline
from muster_app.gui.pages.plan.draft import Draft
from muster_app.gui.widgets.table import TableView
from muster_station.desk.history import local_time
from muster_station.plan.checks.faults import Fault
from muster_station.plan.difference import changes

_MOST_SHOWN = 30


class TextView(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.editor, self._place = QPlainTextEdit(draft.text), widgets.label("Line 1", "caption")
        self.editor.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.editor.setAccessibleName("plan.toml")
        self.editor.textChanged.connect(lambda: draft.put_text(self.editor.toPlainText()))
        self.editor.cursorPositionChanged.connect(self._show_place)
        self.setLayout(widgets.column(self.editor, self._place))

    def _show_place(self) -> None:
        self._place.setText(f"Line {self.editor.textCursor().blockNumber() + 1}")


class RemarksView(QWidget):
    """Every fault, and every note on what is allowed but probably not meant."""

    def __init__(self, draft: Draft, go_to: Callable[[Fault], object]) -> None:
        super().__init__()
        self._draft, self._go_to, self._list = draft, go_to, widgets.column()
        content = widgets.panel(widgets.column(self._list, None))
        self.setLayout(widgets.column(widgets.scrolling(content)))
        draft.reviewed.connect(self._show)
        self._show()

    def _show(self) -> None:
        review = self._draft.review
        widgets.clear(self._list)
        for tone, found in (("bad", review.faults), ("warning", review.warnings)):
            for fault in found[:_MOST_SHOWN]:
                show = (
                    [widgets.button("Show", partial(self._go_to, fault))] if fault.location else []
                )
                self._list.addWidget(widgets.Banner(outline.worded(fault), tone, *show))
        if not (review.faults or review.warnings):
            self._list.addWidget(widgets.Banner("Nothing is wrong with the plan.", "good"))
        if review.undeclared:
            text = f"The report still needs {len(review.undeclared)} declarations."
            first = widgets.button("Show", partial(self._go_to, review.undeclared[0]))
            self._list.addWidget(widgets.Banner(text, "info", first))


class VersionsView(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._versions = versions = draft.stored.versions
        self.table = TableView("Version", "Date", "Author", "Reason")
        self.changes = QPlainTextEdit(readOnly=True)
        about = (
            "Until the first visit, the plan can be changed freely."
            if draft.workspace.mode is None
            else "Each visit keeps the version that it began under."
        )
        self.setLayout(widgets.column(widgets.paragraph(about, "muted"), self.table, self.changes))
        self.table.selection_changed.connect(self._show_changes)
        rows = [(v.plan_version, local_time(v.at), v.author, v.reason) for v in versions]
        self.table.set_rows(rows)
        self.table.select(len(versions) - 1)

    def _show_changes(self) -> None:
        place = self.table.selected()
        lines = ["The plan as it was first fixed."]
        if place:
            before, chosen = self._versions[place - 1 : place + 1]
            lines = [chosen.reason or "", "", *changes(before.plan, chosen.plan)]
        self.changes.setPlainText("\n".join(lines))
