"""The part of a roster's preview in which columns and codes are given their meaning."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import spelled_out
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.crew.roster import RosterMapping
from muster_station.crew.roster.meanings import IGNORE, Meaning, targets
from muster_station.crew.roster.sheet import Sheet
from muster_station.plan import wording
from muster_station.plan.crew import DECLINED, HABITUATION
from muster_station.user_files import dates

_MOST_CODES = 60
_EXAMPLE_ROWS = 200
_WIDEST = 40
_NOT_STORED = "Not stored"


class ColumnsPanel(QWidget):
    changed = Signal(RosterMapping)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._targets = workspace, targets(workspace.plan)
        self._sheet: Sheet | None = None
        self.is_edited = False
        self.table = TableView("Column", "Read as", "Examples")
        self._labels = {IGNORE: _NOT_STORED} | {name: spelled_out(name) for name in self._targets}
        self.meaning = forms.Picker(self._labels)
        self.codes: dict[str, forms.Picker] = {}
        self._codes = widgets.column()
        side = widgets.column(
            widgets.panel(widgets.form(("Read as", self.meaning))), self._codes, None, spacing=0
        )
        area = widgets.scrolling(widgets.panel(side))
        area.setFixedWidth(320)
        self.setLayout(widgets.row(self.table, area, grow=[self.table]))
        self.table.selection_changed.connect(self._show_column)
        self.meaning.activated.connect(self._choose_meaning)

    def show_sheet(self, sheet: Sheet) -> None:
        self._sheet, table, rows = sheet, sheet.table, []
        for index, title in enumerate(table.titles):
            cells = dict.fromkeys(table.value(row, index) for row in table.body[:_EXAMPLE_ROWS])
            examples = [" ".join(cell.split())[:_WIDEST] for cell in cells if cell][:3]
            rows.append((_short(title), self._outcome(sheet, index), ", ".join(examples)))
        self.setEnabled(True)
        self.table.set_rows(rows)
        if self.table.selected() is None:
            self.table.select(next(iter(sheet.unknown_codes), 0))
        self._show_column()

    def _target(self, sheet: Sheet, index: int) -> str:
        meaning = sheet.columns.meanings.get(index)
        found = next((name for name, known in self._targets.items() if known == meaning), IGNORE)
        return sheet.mapping.columns.get(sheet.table.titles[index], found)

    def _outcome(self, sheet: Sheet, index: int) -> IconCell | str:
        label = self._labels[target := self._target(sheet, index)]
        if index in sheet.unknown_codes:
            return IconCell(f"{label}: codes?", "warning")
        return label if target == IGNORE else IconCell(label, "good")

    def _show_column(self) -> None:
        sheet, index = self._sheet, self.table.selected()
        widgets.clear(self._codes)
        self.codes = {}
        self.meaning.setEnabled(index is not None)
        if sheet is None or index is None:
            return
        target = self._target(sheet, index)
        self.meaning.set_options(self._labels, target)
        known = sheet.mapping.codes.get(target, {})
        for code in sorted([*sheet.unknown_codes.get(index, ()), *known][:_MOST_CODES]):
            values = {value: value for value in self._values(self._targets[target])}
            picker = forms.Picker({None: "Choose…", **values, "": "unknown"}, known.get(code))
            picker.activated.connect(partial(self._choose_code, target, code))
            self.codes[code] = picker
        named = ((f"“{code[:16]}” means", picker) for code, picker in self.codes.items())
        self._codes.addWidget(widgets.panel(widgets.form(*named)))

    def _values(self, meaning: Meaning) -> list[str]:
        if meaning.kind == "day":
            return list(dates.ORDERS)
        if meaning.kind == "language":
            return list(wording.languages(self._workspace.folder))
        fields = self._workspace.plan.crew.fields
        return [
            *(HABITUATION if meaning.kind == "use" else fields[meaning.about].choices),
            DECLINED,
        ]

    def _choose_meaning(self) -> None:
        sheet, index, target = self._sheet, self.table.selected(), self.meaning.value()
        if sheet is None or target == self._target(sheet, index):
            return
        chosen = {sheet.table.titles[index]: target}
        if target == "contact":  # Several columns may hold contacts.
            chosen |= {title: to for title, to in sheet.mapping.columns.items() if to == target}
        self._change(RosterMapping(chosen).over(sheet.mapping))

    def _choose_code(self, target: str, code: str, _: int) -> None:
        assert self._sheet is not None
        mapping, value = self._sheet.mapping, self.codes[code].value()
        known = mapping.codes.get(target, {}) | {code: value}
        known = {code: value for code, value in known.items() if value is not None}
        self._change(replace(mapping, codes=mapping.codes | {target: known}))

    def _change(self, mapping: RosterMapping) -> None:
        assert self._sheet is not None
        self.is_edited = True
        self.changed.emit(replace(mapping, encoding=mapping.encoding or self._sheet.code_page))


def _short(title: str) -> str:
    return title if len(title) <= _WIDEST else f"{title[: _WIDEST - 1]}…"
