"""The Floor page: hosting, the posts, and who is at which or waits for it."""

import subprocess
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPushButton

from muster_app.gui import widgets
from muster_app.gui.pages.floor import hosting
from muster_app.gui.pages.floor.board import Board
from muster_app.gui.pages.floor.pairing import PairingDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import dialogs, forms
from muster_app.gui.widgets.table import IconCell, TableView
from muster_app.posts.host import Host
from muster_station.desk import floor
from muster_station.desk.floor import Whereabouts
from muster_station.runner import routing

_REFRESH_MS = 15_000
_HELD = "The desk is holding the posts. Scan the badge again in a moment."
_NOT_HOSTING = "The study is not hosted, so this computer's console runs every system in turn."


class FloorPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Floor", "The posts, their current subjects and their queues")
        self.board, self.status = Board(self), widgets.Banner()
        self.posts = TableView("Post", "Systems", "Connection", "Subject", "Waiting", "Sensors")
        self.people = TableView(
            "Subject", "Post", "Status", "Minutes", empty="No subject is checked in."
        )
        self.posts.spreads = self.people.spreads = True
        self._opened: list[subprocess.Popen[bytes]] = []
        self.switch = widgets.primary_button("", self._switch)
        self.hold = widgets.button("", self._hold)
        self.add_buttons(widgets.button("Show the board", self._show_board), self.hold, self.switch)
        self.pair = self._action("Pair…", lambda host, post: PairingDialog(self, host, post).open())
        self.here = self._action("Open on this computer", self._open_here)
        self.revoke = self._action("Revoke…", self._revoke)
        self.accept = self._action("Accept changed sensors…", self._accept)
        self.put_off = widgets.button("Send to another post first", self._put_off)
        self.body.addWidget(self.status)
        self.body.addWidget(self.posts, 1)
        self.body.addLayout(widgets.row(self.pair, self.here, self.revoke, self.accept, None))
        self.body.addWidget(self.people, 1)
        self.body.addLayout(widgets.row(self.put_off, None))
        timer = QTimer(self, interval=_REFRESH_MS)
        for signal in (timer.timeout, workspace.floor_changed, workspace.hosting_changed):
            signal.connect(self._reload_if_visible)
        timer.start()
        self.posts.selection_changed.connect(self._enable)
        self.people.selection_changed.connect(self._enable)
        workspace.closing.connect(self._close_posts)

    def reload(self) -> None:
        self._enable()
        self.workspace.run(partial(floor.everyone, self.workspace.study), self._show)

    def _reload_if_visible(self) -> None:
        if self.isVisible() or self.board.isVisible():
            self.reload()

    def _action(self, text: str, act: Callable[[Host, str], object]) -> QPushButton:
        def press() -> None:
            if host := self.workspace.host:
                act(host, self.posts.selected())

        return widgets.button(text, press)

    def _show(self, people: list[Whereabouts]) -> None:
        plan, now = self.workspace.plan, self.workspace.study.clock.date()
        self.posts.set_rows([self._row(post, people) for post in plan.posts], list(plan.posts))
        rows = [
            (
                one.visit.subject,
                one.post,
                IconCell("At the post", "info", "current")
                if one.is_there
                else IconCell("Waiting", "neutral", "waiting"),
                max(int((now - one.since).total_seconds() // 60), 0),
            )
            for one in people
        ]
        self.people.set_rows(rows, [one.visit.subject for one in people])
        self.board.set_floor(list(plan.posts), people)

    def _row(self, post: str, people: list[Whereabouts]) -> tuple[object, ...]:
        host, planned = self.workspace.host, self.workspace.plan.posts[post]
        session = host.sessions.get(post) if host else None
        link = IconCell("Not paired" if host else "Not hosted", "neutral", "waiting")
        if host and post in host.keys.paired:
            link = IconCell("Joined", "good") if session else IconCell("Not joined", "warning")
        own = [one for one in people if one.post == post]
        there = [one.visit.subject for one in own if one.is_there]
        silent = list(session.room.faults) if session and session.room else []
        sensors = ", ".join(f"{s} (silent)" if s in silent else s for s in planned.sensors)
        systems = ", ".join(planned.systems)
        return post, systems, link, "".join(there), len(own) - len(there), sensors

    def _enable(self) -> None:
        host, post = self.workspace.host, self.posts.selected()
        is_held = bool(host and host.rules.hold)
        self.switch.setText("Stop hosting…" if host else "Start hosting…")
        self.hold.setText("Release the posts" if is_held else "Hold the posts")
        self.hold.setVisible(host is not None)
        for button in (self.pair, self.here):
            button.setEnabled(bool(host and post and post not in host.sessions))
        self.revoke.setEnabled(bool(host and post in host.keys.paired))
        session = host.sessions.get(post) if host else None
        self.accept.setEnabled(bool(session and session.room and session.room.faults))
        self.put_off.setEnabled(bool(host and self.people.selected()))
        if host is None:
            self.status.say(_NOT_HOSTING)
        elif is_held:
            text = "The posts take no new subjects. When they are empty, all pages are available."
            self.status.say(text, "warning")
        else:
            self.status.say(f"Hosting on {host.address}.", "good")

    def _switch(self) -> None:
        workspace = self.workspace
        if workspace.visit_running or workspace.is_checking or workspace.is_handing_over:
            workspace.notify("This computer's console or devices are in use. Try again after that.")
            return
        if workspace.host:
            text = "A transaction under way at a post becomes void. Every visit stays open."
            dialog = dialogs.Dialog(self, "Stop hosting?", text, action="Stop", danger=True)
            dialog.ask(
                lambda: dialog.attempt(workspace.run, partial(hosting.stop, workspace), slow=True)
            )
            return
        address = forms.line("Address", "127.0.0.1")
        text = (
            "Give this computer's address on the lab's network. "
            "With 127.0.0.1, only posts on this computer can join."
        )
        dialog = dialogs.Dialog(self, "Start hosting", text, address, action="Start")
        dialog.ask_to(workspace.run, partial(hosting.start, workspace), None, address)

    def _hold(self) -> None:
        if host := self.workspace.host:
            host.rules.hold = "" if host.rules.hold else _HELD
            self.workspace.floor_changed.emit()

    def _show_board(self) -> None:
        self.board.show()
        self.reload()

    def _open_here(self, host: Host, post: str) -> None:
        self.workspace.run(partial(hosting.open_here, host, post), self._opened.append)

    def _close_posts(self) -> None:
        for process in self._opened:
            process.terminate()

    def _revoke(self, host: Host, post: str) -> None:
        text = "Its computer is disconnected at once, and must be paired again before it can join."
        dialog = dialogs.Dialog(self, f"Revoke post {post}?", text, action="Revoke", danger=True)
        dialog.ask_to(self.workspace.change, partial(host.revoke, post))

    def _accept(self, host: Host, post: str) -> None:
        if (session := host.sessions.get(post)) and session.room:
            text = "\n".join(
                [*session.room.faults.values(), "A changed sensor starts a new period."]
            )
            name = f"Accept the sensors of post {post}?"
            dialog = dialogs.Dialog(self, name, text, action="Accept", cautious=True)
            dialog.ask(
                lambda: dialog.attempt(self.workspace.change, session.accept_sensors, slow=True)
            )

    def _put_off(self) -> None:
        workspace, subject = self.workspace, self.people.selected()
        workspace.change(
            partial(routing.put_off, workspace.study, subject),
            lambda post: workspace.notify(f"Send {subject} to post {post}."),
        )
