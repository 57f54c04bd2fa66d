"""The Plan page: every value of plan.toml in forms, checked as it is typed."""

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QHideEvent, QIcon
from PySide6.QtWidgets import QListWidget, QScrollArea, QTabBar, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.plan import outline
from muster_app.gui.pages.plan.draft import Draft
from muster_app.gui.pages.plan.outline import Part
from muster_app.gui.pages.plan.plan_dialogs import AmendDialog, NameDialog
from muster_app.gui.pages.plan.plan_form import PlanForm
from muster_app.gui.pages.plan.plan_views import RemarksView, TextView, VersionsView
from muster_app.gui.pages.plan.rehearse import RehearseDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.dialogs import confirm
from muster_station.plan import editing
from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.difference import changes
from muster_station.plan.load import parse_plan

REMARKS, TEXT, VERSIONS = "Faults and notes", "Text", "Versions"
_UNSAVED = "Your changes to the plan are not saved, so they are not in force."


class PlanPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Plan")
        self.draft = Draft(workspace, self)
        self.view: QWidget | None = None
        self._parts: list[Part] = []
        self._title, self._tab, self._scrolled = "", "", 0
        self._sought: Fault | None = None
        self._focused: Location = ()
        self.undo = widgets.button("Discard changes", self._ask_discard)
        self.rehearse = widgets.button(
            "Rehearse…", partial(self.draft.when_applied, self._rehearse)
        )
        self.save = widgets.primary_button("Save", partial(self.draft.when_applied, self._save))
        self.add_buttons(self.undo, self.rehearse, self.save)
        self.verdict = widgets.Banner("", "info", widgets.button("Show", self._show_first))
        self.body.addLayout(widgets.row(self._contents(), self._pane(), spacing=18), 1)
        self.body.addWidget(self.verdict)  # Below, so that no field moves while it is typed in.
        self.draft.replaced.connect(self._rebuild)
        self.draft.reviewed.connect(self._show_review)
        self._show_review()

    def reload(self) -> None:
        self.workspace.retracted.emit(_UNSAVED)  # The page says so itself.
        self.draft.load()

    def go_to(self, title: str, tab: str = "") -> None:
        self._title, self._tab, self._scrolled = title, tab, 0
        self.draft.when_applied(self._show_part)

    def hideEvent(self, event: QHideEvent) -> None:
        self.draft.flush()
        if self.draft.is_unsaved and not event.spontaneous():
            self.workspace.notify(_UNSAVED, "warning")
        super().hideEvent(event)

    def _contents(self) -> QWidget:
        self.contents = QListWidget()
        self.contents.setAccessibleName("Parts of the plan")
        self.contents.currentTextChanged.connect(self.go_to)
        self.add = widgets.button("Add a system", self._add_system, icon="add")
        panel = widgets.panel(widgets.column(self.contents, self.add))
        panel.setFixedWidth(210)
        return panel

    def _pane(self) -> QWidget:
        self.heading, self.tabs = widgets.heading(""), QTabBar(expanding=False)
        self.rename = widgets.button("Rename…", self._rename_system, "quiet")
        self.remove = widgets.button("Remove…", self._remove_system, "quiet")
        self.tabs.currentChanged.connect(lambda at: self.go_to(self._title, self.tabs.tabText(at)))
        self._holder = widgets.column()
        top = widgets.row(self.heading, None, self.rename, self.remove)
        return widgets.panel(widgets.column(top, self.tabs, self._holder, spacing=4))

    @property
    def _part(self) -> Part:
        usual = self._parts[0] if self.draft.table is not None else Part(TEXT, {})
        return next((part for part in self._parts if part.title == self._title), usual)

    def _rebuild(self) -> None:
        if area := self.findChild(QScrollArea):
            self._scrolled = area.verticalScrollBar().value()
        fields = self.view.fields if isinstance(self.view, PlanForm) else {}
        self._focused = next((at for at, field in fields.items() if field.hasFocus()), ())
        self._show_part()

    def _show_part(self) -> None:
        table, languages = self.draft.table, self.draft.stored.languages
        self._parts = outline.parts(table, languages) if table is not None else []
        self._parts += [Part(title, {}) for title in (REMARKS, TEXT, VERSIONS)]
        part = self._part
        self._title = part.title
        self._tab = self._tab if self._tab in part.tabs else next(iter(part.tabs), "")
        self._list_parts(part)
        self.heading.setText(part.title)
        self.rename.setVisible(bool(part.system))
        self.remove.setVisible(bool(part.system))
        self.add.setEnabled(table is not None)
        for area in self.findChildren(QScrollArea):
            area.setParent(None)
            area.deleteLater()
        widgets.clear(self._holder)
        self._holder.addWidget(self._make_view(part))
        self._show_review()

    def _list_parts(self, shown: Part) -> None:
        titles = [part.title for part in self._parts]
        with QSignalBlocker(self.contents), QSignalBlocker(self.tabs):
            if titles != [self.contents.item(at).text() for at in range(self.contents.count())]:
                self.contents.clear()
                self.contents.addItems(titles)
            self.contents.setCurrentRow(titles.index(shown.title))
            while self.tabs.count():
                self.tabs.removeTab(0)
            for tab in shown.tabs:
                self.tabs.addTab(tab)
            self.tabs.setCurrentIndex([*shown.tabs, ""].index(self._tab))
        self.tabs.setVisible(len(shown.tabs) > 1)

    def _make_view(self, part: Part) -> QWidget:
        if part.tabs:
            self.view = form = PlanForm(self.draft, part.tabs[self._tab])
            area = widgets.scrolling(form)
            form.built.connect(partial(self._place, area, form))
            return area
        if part.title == REMARKS:
            self.view = RemarksView(self.draft, self._show_fault)
        else:
            self.view = TextView(self.draft) if part.title == TEXT else VersionsView(self.draft)
        return self.view

    def _place(self, area: QScrollArea, form: PlanForm) -> None:
        """Scroll to the fault that was asked for, or back to where the user was."""
        form.adjustSize()
        area.verticalScrollBar().setValue(self._scrolled)
        if field := form.fields.get(self._focused):
            field.setFocus()
        self._focused = ()
        sought, self._sought = self._sought, None
        if sought and (place := form.place_of(sought.location)):
            area.ensureWidgetVisible(form.remarks[place], 0, 160)
            form.fields.get(sought.location, form).setFocus()

    def _show_review(self) -> None:
        draft, review = self.draft, self.draft.review
        begun, versions = self.workspace.mode is not None, draft.stored.versions
        state = "It can be changed freely until the first visit."
        if begun and versions:
            state = f"Version {versions[-1].plan_version} is in force. A change is an amendment."
        self.about.setText(f"Not saved. {state}" if draft.is_unsaved else state)
        self.save.setText("Save as an amendment…" if begun else "Save")
        self.save.setEnabled(draft.is_unsaved and not review.faults)
        self.undo.setEnabled(draft.is_unsaved)
        self.rehearse.setEnabled(review.plan is not None and not review.faults)
        more = f" (and {len(review.faults) - 1} more)" if len(review.faults) > 1 else ""
        self.verdict.say(
            f"{outline.worded(review.faults[0])}{more}" if review.faults else "", "bad"
        )
        for place, part in enumerate(self._parts):
            self.contents.item(place).setIcon(self._mark(part))

    def _mark(self, part: Part) -> QIcon:
        review = self.draft.review
        for tone, found in review.by_tone.items():
            if any(part.title == REMARKS or part.tab_of(f.location) is not None for f in found):
                return theme.icon(tone, tone)
        return theme.icon("note", "outline")

    def _show_first(self) -> None:
        if self.draft.review.faults:
            self._show_fault(self.draft.review.faults[0])

    def _show_fault(self, fault: Fault) -> None:
        places = ((part.title, part.tab_of(fault.location)) for part in self._parts)
        title, tab = next(((title, tab) for title, tab in places if tab is not None), (TEXT, ""))
        self._sought = fault
        self.go_to(TEXT if "no such key" in fault.message else title, tab)

    def _add_system(self) -> None:
        kinds = {kind: kind for kind in editing.SYSTEM_KINDS}
        NameDialog(self, self.draft, "Add a system", editing.add_system, kinds, self._follow).open()

    def _rename_system(self) -> None:
        old = self._part.system
        dialog = NameDialog(
            self,
            self.draft,
            f"Rename “{old}”",
            lambda text, name, kind: editing.rename_system(text, old, name),
            done=self._follow,
        )
        dialog.name.setText(old)
        if self.workspace.mode is not None:
            text = "Under a new name it is a new system: everyone enrols on it again."
            dialog.banner.say(text, "warning")
        dialog.open()

    def _follow(self, system: str) -> None:
        self._title, self._tab = f"System: {system}", ""

    def _remove_system(self) -> None:
        name = self._part.system
        remove = partial(self.draft.restructure, partial(editing.remove_system, name=name))
        text = "Its settings and claims leave the plan. What it has recorded stays."
        confirm(self, f"Remove “{name}”?", text, "Remove", remove, danger=True)

    def _ask_discard(self) -> None:
        text = "The plan goes back to how it was last saved."
        confirm(self, "Discard your changes?", text, "Discard", self.draft.discard, danger=True)

    def _rehearse(self) -> None:
        RehearseDialog(self, self.workspace, self.draft.text).open()

    def _save(self) -> None:
        workspace, text = self.workspace, self.draft.text
        if workspace.mode is None:
            workspace.change(self.draft.save, self._saved)
        else:
            workspace.run(lambda: changes(workspace.study.plan, parse_plan(text)), self._amend)

    def _amend(self, changed: list[str]) -> None:
        if not changed:  # Only comments or layout.
            self.workspace.change(self.draft.save, self._saved)
            return
        AmendDialog(self, self.draft, changed, self._saved).open()

    def _saved(self, news: str) -> None:
        self.workspace.notify(news, "good")
        self.draft.restructure(lambda text: text)
