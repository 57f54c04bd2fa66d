"""The readings of a post's own sensors, as the host last logged them."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from muster_app.gui import widgets
from muster_app.gui.post.attendant import PostAttendant
from muster_app.gui.visit.room.bar import ask_readings, silence_of
from muster_app.gui.visit.room.strip import Strip
from muster_app.posts.messages import Room
from muster_station.ports import Quantity


class PostRoom(QFrame):
    def __init__(self, attendant: PostAttendant) -> None:
        super().__init__()
        self.setProperty("role", "footer")
        self.by_hand: Sequence[Quantity] = ()
        self._warning, self._row = widgets.Banner(), widgets.row(spacing=24)
        key_in = widgets.button("Key in…", partial(self._key_in, attendant))
        key_in.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        strips = widgets.row(self._row, None, key_in, spacing=18)
        self.setLayout(widgets.column(self._warning, strips, margins=(24, 8, 24, 8)))

    def set_room(self, room: Room) -> None:
        widgets.clear(self._row)
        for condition in room.conditions:
            strip = Strip(condition.quantity)
            strip.set_condition(condition)
            strip.chart.hide()
            self._row.addWidget(strip)
        self._warning.say(silence_of(room.faults), "warning")

    def _key_in(self, attendant: PostAttendant) -> None:
        ask_readings(self, attendant.tasks.run, self.by_hand, attendant.post.key_in)
