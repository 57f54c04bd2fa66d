"""A post's window: it pairs with the host, takes a badge, and then is the console."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget

from muster_app.gui import widgets
from muster_app.gui.post.attendant import PostAttendant
from muster_app.gui.post.room import PostRoom
from muster_app.gui.shell import questions
from muster_app.gui.shell.appearance import Appearance
from muster_app.gui.shell.notices import Notices
from muster_app.gui.visit.screens import Screens
from muster_app.gui.widgets import dialogs, forms, theme
from muster_app.posts import messages as m
from muster_app.posts import pairing, post
from muster_app.posts.address import Address
from muster_app.posts.pairing import Pairing
from muster_drivers.process import trust
from muster_station.errors import MusterError
from muster_station.plan.systems import DriverPlan

_UNPAIRED = "This computer is not paired. Press Pair on the host's Floor page, and then here."
_ENDINGS = {
    "finished": "The visit of {} is complete.",
    "left": "{} has left. The rest of the visit is not run.",
    "stopped": "The visit of {} is still open. To continue, they check in at the desk.",
    "withdrawn": "{} has left, but is not withdrawn. Tell the desk, which asks about the data.",
    "cut": "The turn of {} was cut short. Only a transaction under way is repeated. "
    "Scan the badge again to go on.",
}


class PostWindow(QMainWindow):
    """`name` tells apart several posts on one computer. Plug-ins are looked for in `folder`."""

    def __init__(self, address: Address, name: str, folder: Path) -> None:
        super().__init__()
        self._address, self._name, self._folder = address, name, folder
        self.appearance = Appearance(self)
        self.attendant = PostAttendant(self, folder)
        self.tasks = self.attendant.tasks
        self.screens = Screens(self.attendant, self)
        self.notice, self.status, self.news = Notices(), widgets.Banner(), widgets.Banner()
        self.room, self._title = PostRoom(self.attendant), widgets.title("Post")
        self.operator = forms.line("Initials or staff code")
        self.badge = forms.CodeLine("Scan or type the badge")
        self.pair_button = widgets.primary_button("Pair with the host…", self._pair)
        self._stack = QStackedWidget()
        self._subject = ""
        self._plug_ins: tuple[DriverPlan, ...] = ()
        self._is_working = self._is_closing = False
        self._lay_out()
        self._connect()
        self._set_ready(False, _UNPAIRED, "info")
        if paired := pairing.recall(address, name):
            self._join(paired)

    def quit(self) -> None:
        self._is_closing = True
        self.attendant.post.close()
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._is_working:
            self.screens.close()
            self.tasks.retire()
            return
        event.ignore()
        if self.attendant.is_running and not self._is_closing:
            text = "All that is finished is saved. A transaction under way is repeated."
            dialogs.confirm(self, "Stop the turn and close?", text, "Close", self.quit, danger=True)
        elif not self._is_closing:
            self.quit()

    def _lay_out(self) -> None:
        self.setWindowIcon(theme.app_icon())
        self.setWindowTitle("Post – Muster")
        self.setMinimumSize(1024, 600)
        self.resize(self.screen().availableGeometry().size().boundedTo(QSize(1366, 768)))
        self.badge.setProperty("role", "large")
        fields = widgets.form(("Operator", self.operator), ("Badge", self.badge))
        self._card = widgets.Card("", widgets.heading("Next subject"), fields)
        tools = widgets.row(
            self.pair_button,
            None,
            widgets.button("Approve plug-ins…", partial(self._check_plug_ins, asked=True), "quiet"),
            widgets.button("Subject's screen", self.screens.placement.toggle, "quiet", "screen"),
        )
        items = self._title, self.status, self.news, self._card, tools, None
        self._idle = widgets.panel(widgets.column(*items, spacing=14, margins=(24, 18, 24, 16)))
        self._stack.addWidget(self._idle)
        self._stack.addWidget(self.screens.console)
        whole = widgets.column(self.notice, self._stack, self.room, spacing=0, grow=[self._stack])
        self.setCentralWidget(widgets.panel(whole))

    def _connect(self) -> None:
        attendant = self.attendant
        attendant.linked.connect(self._linked)
        attendant.unlinked.connect(self._unlinked)
        attendant.heard.connect(self._hear)
        attendant.noticed.connect(self.notice.add)
        attendant.retracted.connect(self.notice.retract)
        self.screens.ended.connect(self._ended)
        self.tasks.failed.connect(lambda error: self.notice.add(str(error), "warning"))
        self.operator.returnPressed.connect(self.badge.setFocus)
        self.badge.returnPressed.connect(self._scan)

    def _set_ready(self, is_ready: bool, text: str, tone: str) -> None:
        self.status.say(text, tone)
        self._card.setEnabled(is_ready)
        self.room.setVisible(is_ready)
        self.pair_button.setVisible(not self._is_working)

    def _pair(self) -> None:
        def pair() -> Pairing:
            paired = post.pair(self._address, self._await_confirmation)
            pairing.remember(self._address, self._name, paired)
            return paired

        self._is_working = True
        self._set_ready(False, f"Pairing with {self._address}…", "info")
        self.tasks.run(pair, self._join, self._left, slow=True)

    def _await_confirmation(self, code: str) -> bool:
        answer = Future[bool]()

        def ask() -> None:
            text = "Go on only if the host's screen shows the same code, and confirm it there too."
            shown = widgets.title(code)
            shown.setAlignment(Qt.AlignmentFlag.AlignCenter)
            dialog = dialogs.Dialog(
                self, "Is the code the same?", text, shown, action="Same code", cautious=True
            )
            dialog.finished.connect(lambda result: answer.set_result(bool(result)))
            dialog.open()

        self.tasks.post(ask)
        return answer.result()

    def _join(self, paired: Pairing) -> None:
        self._is_working = True
        self._set_ready(False, f"Joining the host at {self._address}…", "info")
        run = partial(self.attendant.post.run, self._address, paired)
        self.tasks.run(run, self._left, self._left, slow=True)

    def _left(self, error: MusterError | None) -> None:
        self._is_working = False
        self._set_ready(False, str(error or ""), "bad")
        if self._is_closing:
            self.close()

    def _linked(self, name: str) -> None:
        self._title.setText(f"Post {name}")
        self.setWindowTitle(f"Post {name} – Muster")
        self._set_ready(True, "", "good")
        (self.badge if self.operator.text() else self.operator).setFocus()

    def _unlinked(self, why: str) -> None:
        if self.attendant.is_running:
            self.attendant.finish("cut")
        self._set_ready(False, f"{why} The post keeps trying to connect.", "warning")

    def _hear(self, message: m.Message) -> None:
        match message:
            case m.Setting():
                self.room.by_hand, self._plug_ins = message.by_hand, message.plug_ins
                self._check_plug_ins()
            case m.Words() if not self.attendant.is_running:
                self.screens.rest()
            case m.Room():
                self.room.set_room(message)
            case m.Begin():
                self._subject, self.attendant.is_running = message.subject, True
                self.notice.clear()
                self._stack.setCurrentWidget(self.screens.console)
                self.screens.begin(message.subject, message.visit)
            case m.End():
                self.attendant.finish(message.ending)
                if message.error:
                    self.news.say(message.error, "bad")

    def _ended(self, ending: str) -> None:
        self._stack.setCurrentWidget(self._idle)
        text = _ENDINGS.get("finished" if ending == "empty" else ending, "").format(self._subject)
        tone = "warning" if ending in ("cut", "withdrawn") else "good"
        self.news.say(text or f"{self._subject} is done here. {self.screens.last_title}.", tone)
        self.badge.setFocus()

    def _scan(self) -> None:
        if badge := self.badge.text().strip():
            self.badge.clear()
            self.news.clear()
            scan = partial(self.attendant.post.scan, badge, self.operator.text())
            self.tasks.run(scan, None, self.news.show_error)

    def _check_plug_ins(self, *, asked: bool = False) -> None:
        def ask(plug_ins: list[trust.PlugIn]) -> None:
            if plug_ins:
                questions.ask_approval(self, self.tasks.run, plug_ins, lambda: None)
            elif asked:
                self.news.say("No plug-in of this post is waiting for approval.")

        self.tasks.run(partial(trust.unapproved_of, self._plug_ins, self._folder), ask, slow=True)
