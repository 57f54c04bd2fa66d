"""Keeps the room's log running while a study is open, and shows it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.visit.room.strip import Point, RecentReadings, Strip, name_of, runs_of, unit_of
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, Run
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK
from muster_station.ports import UNITS, Quantity
from muster_station.runner.attending.views import ConsoleView
from muster_station.runner.room import RoomLog
from muster_station.store.study import Study
from muster_station.typed import typed_number

_TICK_MS = 1000
_READINGS_SHOWN = 60
_REDRAW_S = 10.0


class RoomBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setProperty("role", "footer")
        self._workspace = workspace
        self.strips: dict[Quantity, Strip] = {}
        self.warning = widgets.Banner()
        self._log: RoomLog | None = None
        self._switching = threading.Lock()
        self._logged: object = None
        self._drawn: tuple[object, float] = (None, 0.0)
        self._row = widgets.row(spacing=24)
        key_in = widgets.button("Key in…", self._key_in)
        key_in.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        strips = widgets.row(self._row, key_in, spacing=18)
        self.setLayout(widgets.column(self.warning, strips, margins=(24, 8, 24, 8)))
        self.hide()
        timer = QTimer(self, interval=_TICK_MS)
        timer.timeout.connect(self.refresh)
        timer.start()
        workspace.changed.connect(self._follow_plan)
        self._follow_plan()

    def stop(self) -> None:
        """This waits for the sensors, so never call it on the GUI thread."""
        with self._switching:
            log, self._log = self._log, None
            if log is not None:
                log.stop()

    def start_again(self) -> None:
        self._logged = None
        self._follow_plan()

    def follow_visit(self, view: ConsoleView | None = None) -> None:
        """Judge the room by the limits of the levels that are set. With no view, by the plan's."""
        topic = view.question.topic if view and view.question else None
        if (log := self._log) is not None:
            log.expect(view.limits if view else (), hurry=topic == "room")

    def refresh(self) -> None:
        if (log := self._log) is None:
            return
        conditions, faults = log.conditions(), dict(log.faults)
        if [condition.quantity for condition in conditions] != list(self.strips):
            widgets.clear(self._row)
            self.strips = {c.quantity: Strip(c.quantity) for c in conditions}
            for strip in self.strips.values():
                self._row.addWidget(strip, 1)
        for condition in conditions:
            self.strips[condition.quantity].set_condition(condition)
        self.warning.say(silence_of(faults), "warning")
        self.setVisible(bool(conditions or faults))
        now_s = self._workspace.study.clock.now_s()
        if conditions != self._drawn[0] or now_s - self._drawn[1] > _REDRAW_S:
            self._drawn = conditions, now_s
            self._workspace.run(
                partial(_traces, self._workspace.study, DESK if self._workspace.host else None),
                self._draw,
                lambda _: None,
            )

    def _follow_plan(self) -> None:
        workspace, wanted = self._workspace, self._workspace.plan.environment
        # The study may yet go live, and then must hold no simulated reading.
        barred = workspace.mode is None and any(d.stands_in for d in wanted.sensors.values())
        now = wanted, workspace.plan.posts
        if now != self._logged and not (barred or workspace.is_handing_over):
            self._logged = now
            workspace.run(self._restart, lambda _: self.refresh(), slow=True)

    def _restart(self) -> None:
        with self._switching:
            if self._log is not None:
                self._log.stop()
            workspace = self._workspace
            self._log = RoomLog(
                workspace.study, workspace.equipment, DESK if workspace.host else None
            )
            self._log.start()

    def _draw(self, traces: dict[Quantity, RecentReadings]) -> None:
        for quantity, strip in self.strips.items():
            strip.chart.set_trace(traces[quantity])

    def _key_in(self) -> None:
        def save(values: dict[Quantity, float]) -> None:
            assert self._log is not None
            self._log.key_in_all(values)
            self._workspace.tasks.post(self.refresh)

        ask_readings(self, self._workspace.run, self._workspace.plan.environment.by_hand, save)


def silence_of(faults: Mapping[str, str]) -> str:
    return "\n".join(f"The sensor '{name}' is silent. {cause}" for name, cause in faults.items())


def ask_readings(
    parent: QWidget,
    run: Run,
    by_hand: Sequence[Quantity],
    save: Callable[[dict[Quantity, float]], object],
) -> None:
    fields = {quantity: forms.line() for quantity in by_hand or UNITS}

    def read(*typed: str) -> None:
        numbers = zip(fields, map(typed_number, typed), strict=True)
        values = {quantity: number for quantity, number in numbers if number is not None}
        if not values:
            raise MusterError("Type at least one reading.")
        save(values)

    form = widgets.form(*((f"{name_of(q)} ({unit_of(q)})", f) for q, f in fields.items()))
    text = "Type what the instruments show now. Leave the rest empty."
    dialog = Dialog(parent, "Key in readings", text, form, action="Save")
    dialog.ask_to(run, read, None, *fields.values())


def _traces(study: Study, post: str | None) -> dict[Quantity, RecentReadings]:
    plan, now = study.plan.environment, study.clock.date()
    span_s = _READINGS_SHOWN * plan.interval_s
    traces = {}
    for quantity in UNITS:
        by_sensor: dict[str, list[Point]] = defaultdict(list)
        for at, sensor, value in study.events.readings(
            quantity, now - timedelta(seconds=span_s), post
        ):
            if at <= now:  # A rehearsal may have run ahead of the calendar.
                by_sensor[sensor].append(((now - at).total_seconds(), value))
        runs = [run for points in by_sensor.values() for run in runs_of(points, plan.fresh_s)]
        traces[quantity] = RecentReadings(span_s, runs)
    return traces
