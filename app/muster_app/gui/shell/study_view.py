"""An open study's window: the sidebar, the pages, the visit console and the room's strips."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.data.secrets import RecoveryKeyDialog
from muster_app.gui.pages.desk import actions
from muster_app.gui.pages.equipment import EquipmentPage
from muster_app.gui.pages.floor import hosting
from muster_app.gui.shell import pages, questions
from muster_app.gui.shell.appearance import Appearance
from muster_app.gui.shell.background import BackgroundUpkeep
from muster_app.gui.shell.notices import Notices
from muster_app.gui.shell.sidebar import VISIT, Sidebar
from muster_app.gui.shell.signing_in import SignInDialog
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.visit.own_screens import VisitScreens
from muster_app.gui.visit.room.bar import RoomBar
from muster_app.gui.widgets import dialogs
from muster_app.operations import staffing
from muster_station.crew import staff
from muster_station.desk import reception
from muster_station.desk.reception import Visit
from muster_station.errors import MusterError

_CHECK_FOUND = "The equipment check found something. See Equipment."
_ENDINGS = {
    "finished": ("Visit {number} of {subject} is complete.", "good"),
    "empty": ("Visit {number} of {subject} is over, with nothing run. History says why.", "info"),
    "left": ("{subject} has left. The rest of visit {number} is not run.", "info"),
    "moved": ("{subject} is checked in. {next}.", "good"),
    "stopped": ("Visit {number} of {subject} is still open. Check in again to go on.", "info"),
}


class StudyView(QWidget):
    close_wanted = Signal()

    def __init__(self, workspace: Workspace, appearance: Appearance, window: QWidget) -> None:
        super().__init__(window)
        self.workspace = workspace
        self.sidebar = Sidebar()
        self.room = RoomBar(workspace)
        self.current = self._wanted = ""
        self.screens: VisitScreens
        self._appearance = appearance
        self._built: dict[str, QWidget] = {}
        self._stack = QStackedWidget()
        self._checked_drivers = workspace.plan.drivers
        self._first_check = True
        self._refused: set[str] = set()
        self.notice = Notices()
        right = widgets.column(self.notice, self._stack, self.room, spacing=0, grow=[self._stack])
        self.setLayout(widgets.row(self.sidebar, right, spacing=0))
        self._connect()
        self._show_study()

    @property
    def equipment(self) -> EquipmentPage:
        page = self.page("Equipment")
        assert isinstance(page, EquipmentPage)
        return page

    @property
    def preparations(self) -> list[Callable[[], object]]:
        """To be called before `begin`, one at a time, since together they would freeze the window.

        The desk is among them, so that a badge scanned right after the check loses no character.
        """
        desk, equipment = (partial(self.page, title) for title in ("Desk", "Equipment"))
        return [desk, equipment, self._add_screens, self.ensurePolished]

    def begin(self, host_on: str | None = None) -> None:
        """Once the window is up: the pre-flight check, and the work behind the pages."""
        self.show_page("Equipment")
        self.equipment.finished.connect(self._checked)
        if host_on is None:
            self.equipment.check()
        else:
            self._pick(pages.FLOOR)
            start = partial(hosting.start, self.workspace, host_on)
            self.workspace.run(start, None, self._not_hosted)
        BackgroundUpkeep(self.workspace, self)

    def page(self, title: str) -> QWidget:
        if title not in self._built:
            self._built[title] = pages.load(_entry(title).factory)(self.workspace)
            self._stack.addWidget(self._built[title])
        return self._built[title]

    def show_page(self, title: str) -> None:
        page = self.page(title)
        self.current = self._wanted = title
        self.sidebar.set_current(title)
        self._stack.setCurrentWidget(page)
        if title != VISIT:  # The console knows where its focus belongs.
            page.setFocus()

    def retire(self) -> None:
        """From here on no visit begins, not even from a check-in that is under way."""
        self.workspace.closing.emit()
        self.workspace.tasks.retire()
        self.screens.attendant.tasks.retire()
        self.screens.close()

    def shut_down(self) -> None:
        """This waits for devices and unfinished work, so never call it on the GUI thread."""
        self.workspace.tasks.close()
        self.screens.attendant.tasks.close()
        hosting.stop(self.workspace)
        self.room.stop()
        self.workspace.close()

    def _add_screens(self) -> None:
        self.screens = VisitScreens(self.workspace, self)
        self.screens.visit_ended.connect(self._end_visit)
        self.screens.attendant.console_shown.connect(self.room.follow_visit)
        self.screens.attendant.ended.connect(lambda _: self.room.follow_visit())
        self.sidebar.screen_button.clicked.connect(self.screens.placement.toggle)
        self._stack.addWidget(self.screens.console)
        self._built[VISIT] = self.screens.console

    def _connect(self) -> None:
        workspace, sidebar = self.workspace, self.sidebar
        workspace.changed.connect(self._show_study)
        workspace.plan_changed.connect(self._check_new_drivers)
        workspace.failed.connect(partial(dialogs.show_error, self))
        workspace.noticed.connect(self.notice.add)
        workspace.retracted.connect(self.notice.retract)
        workspace.page_wanted.connect(self._pick)
        workspace.visit_wanted.connect(self._begin_visit)
        workspace.floor_changed.connect(self._lock_pages)
        workspace.hosting_changed.connect(self._lock_pages)
        workspace.hosting_changed.connect(self._hand_over_devices)
        workspace.passphrase_wanted.connect(self._protect)
        sidebar.picked.connect(self._pick)
        sidebar.operator.clicked.connect(self._hand_over)
        sidebar.close_button.clicked.connect(self.close_wanted)
        sidebar.theme_button.clicked.connect(self._appearance.switch)
        self._appearance.changed.connect(self._show_study)

    def _pick(self, title: str) -> None:
        """A page's libraries may take long to import, so that is done off the GUI thread."""

        def show(_: object) -> None:
            if self._wanted == title:
                self.show_page(title)

        needs = None if title == VISIT else _entry(title).needs
        if needs and not self.workspace.allows(needs):
            return
        if title != self.current:
            self.notice.drop_news()
        self._wanted = title
        self.sidebar.set_current(self.current)
        if title in self._built:
            self.show_page(title)
        else:
            self.workspace.run(partial(pages.load, _entry(title).factory), show, slow=True)

    def _show_study(self) -> None:
        workspace = self.workspace
        self.sidebar.set_study(
            workspace.plan.title, workspace.mode, workspace.study.station.operator
        )
        self.sidebar.set_has_posts(bool(workspace.plan.posts or workspace.host))
        self.sidebar.theme_button.setText(f" Theme: {self._appearance.scheme}")
        mark = " (rehearsal)" if workspace.is_rehearsal else ""
        self.setWindowTitle(f"{workspace.plan.title}{mark} – Muster")
        if self._refused != workspace.refusals.keys():
            self._refused = set(workspace.refusals)
            self._lock_pages()
            if self._refused and self.current not in ("", VISIT, pages.FLOOR):
                self.show_page("Desk")  # The page may show what an operator must not see.

    def _lock_pages(self) -> None:
        workspace, host = self.workspace, self.workspace.host
        are_open = host is not None and bool(workspace.study.running or not host.rules.hold)
        self.sidebar.set_visit_running(
            workspace.visit_running, posts_are_open=are_open, refused=workspace.refusals
        )

    def _not_hosted(self, error: MusterError) -> None:
        self.workspace.failed.emit(error)
        self._hand_over_devices()

    def _hand_over_devices(self) -> None:
        """While it hosts, the station leaves the posts' devices alone, even on this computer."""
        workspace = self.workspace

        def let_go() -> None:
            self.room.stop()
            workspace.equipment.shut_down()

        def go_on(_: object) -> None:
            workspace.is_handing_over = False
            self.room.start_again()
            self.equipment.check()

        workspace.is_handing_over = True
        workspace.set_hold("The equipment is being checked. It takes a moment.")
        workspace.run(let_go, go_on, go_on, slow=True)

    def _protect(
        self, why: str, go_on: Callable[[], object], give_up: Callable[[], object]
    ) -> None:
        workspace, parent = self.workspace, QApplication.activeModalWidget() or self

        def protected(warnings: list[str]) -> None:
            workspace.warn(warnings)
            offer = RecoveryKeyDialog(parent, workspace)
            offer.finished.connect(lambda _: go_on())
            offer.open()

        ask = questions.ask_to_protect(parent, workspace.change, workspace.study, why, protected)
        ask.rejected.connect(give_up)

    def _checked(self, all_well: bool) -> None:
        first, self._first_check = self._first_check, False
        self.notice.retract(_CHECK_FOUND)
        if first and all_well and self.workspace.is_rehearsal and self.current == "Equipment":
            self.show_page("Desk")
        elif not all_well and self.current != "Equipment":
            self.notice.add(_CHECK_FOUND, "warning")

    def _check_new_drivers(self) -> None:
        workspace = self.workspace
        if workspace.plan.drivers != self._checked_drivers and not workspace.visit_running:
            self._checked_drivers = workspace.plan.drivers
            self.equipment.check()

    def _hand_over(self) -> None:
        study, change = self.workspace.study, self.workspace.change
        name = "Hand over to another operator"

        def ask(members: list[staff.StaffMember]) -> None:
            if members:
                hand_over = partial(staffing.hand_over, study)
                SignInDialog(self, change, name, members, hand_over, study).open()
            else:
                by_initials = partial(reception.hand_over, study)
                questions.ask_operator(self, change, by_initials, self._show_study, name)

        self.workspace.run(partial(staff.everyone, study), ask)

    def _begin_visit(self, visit: Visit) -> None:
        if self.workspace.hold:  # The check-in itself brought an amendment with new drivers.
            self.notice.add(f"{self.workspace.hold} Then check in again.", "info")
            return
        if self.workspace.visit_running:
            text = "Scan the badge again when the console is free."
            self.notice.add(f"{visit.subject} is checked in. {text}", "info")
            return
        self.notice.clear()
        self.sidebar.set_visit_running(True, refused=self.workspace.refusals)
        self.show_page(VISIT)
        self.screens.start(visit)

    def _end_visit(self, visit: Visit, ending: str) -> None:
        self._lock_pages()
        if self.current == VISIT:
            self.show_page("Attacks" if visit.is_session else "Desk")
        if visit.is_session and ending != "moved":
            over = (
                "is over" if ending in ("finished", "empty") else "has stopped. Run the rest later"
            )
            self.notice.add(f"The session of attacks on {visit.subject} {over}.", "info")
        elif ending == "withdrawn":
            undone = f"{visit.subject} has left, but is not withdrawn. Do that at the Desk."
            ask = actions.withdraw(self, self.workspace, visit.subject)
            ask.rejected.connect(partial(self.notice.add, undone, "warning"))
        else:
            text, tone = _ENDINGS[ending]
            self.notice.add(
                text.format(
                    number=visit.number, subject=visit.subject, next=self.screens.last_title
                ),
                tone,
            )
        self._check_new_drivers()


def _entry(title: str) -> pages.PageEntry:
    return next(page for page in pages.PAGES if page.title == title)
