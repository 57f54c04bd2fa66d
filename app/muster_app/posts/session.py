"""The host's side of one joined post: its runner, and its room's log.

What a post sends counts only within the stay, and for the view, that it names.
"""

import logging
import math
import secrets
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace

from muster_app.operations import visits
from muster_app.posts import messages as m
from muster_app.posts.link import SILENCE_S, Link
from muster_app.posts.remote import PostStamps, RemoteEquipment
from muster_station.crew import staff
from muster_station.desk import floor
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.plan.wording import Wording
from muster_station.runner import routing
from muster_station.runner.attending.views import (
    Attendant,
    ConsoleView,
    Intent,
    SubjectView,
    Voidable,
)
from muster_station.runner.room import RoomLog, device_name
from muster_station.runner.visit import Runner
from muster_station.store.records.station import checked_operator
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

_LARGEST_PICTURE = 16 * 2**20


@dataclass
class HostRules:
    """What all sessions share. The callbacks come on any thread."""

    hold: str = ""
    """Why no post may take a further subject just now."""
    on_change: Callable[[], object] = lambda: None
    on_stay_ended: Callable[[Visit, str, str], object] = lambda visit, ending, error: None
    adapt: Callable[[str, SystemPlan], SystemPlan] = lambda name, system: system
    adapt_sensor: Callable[[DriverPlan], DriverPlan] = lambda driver: driver
    silence_s: float = SILENCE_S


@dataclass
class _Stay:
    """One subject's time at the post."""

    number: int
    """Random, so that no other stay has it, whatever is restarted."""
    visit: Visit
    operator: str
    shown: list[str | None] = field(default_factory=lambda: [None])
    """By view, the transaction that was prompted last."""
    is_over: bool = False
    goes_home: bool = False


class Session:
    def __init__(
        self, study: Study, post: str, link: Link, computer: Mapping[str, object], rules: HostRules
    ) -> None:
        self.post, self.link, self.over = post, link, threading.Event()
        self.watcher: Attendant | None = None
        """It sees each view too. In an unattended rehearsal, it plays the operator."""
        self._study, self._computer, self._rules = study, computer, rules
        self._stamps = PostStamps(study.clock, link, self._stop)
        adapters = rules.adapt, rules.adapt_sensor
        self.equipment = RemoteEquipment(link, study.clock, self._stamps, *adapters)
        self.runner = Runner(study, self.equipment, self, post, self._stamps)
        self.room: RoomLog | None = None
        self._worker = ThreadPoolExecutor(1, f"muster-post-{post}")
        self._stopping = threading.Lock()
        self._stay: _Stay | None = None
        self._followed: object = None
        self._words: object = None
        self._room_shown: m.Room | None = None

    def serve(self) -> None:
        """Returns once the link is broken, and whatever was in flight is void."""
        self._worker.submit(self._follow_plan)
        self._rules.on_change()
        try:
            self.link.serve(m.ToHost, self._handle, self._show_room)
        finally:
            self._stop()
            self._worker.shutdown()
            if self.room:
                self.room.stop()

    def accept_sensors(self) -> None:
        """Take the post's sensors as they are now. A changed one starts a new period."""
        for name in self._study.plan.posts[self.post].sensors:
            sensor = self.equipment.sensor(name, self._study.plan.environment.sensors[name])
            self._study.station.accept(device_name(name), {"sensor": sensor.open()})

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        stay, rig = self._stay, self.equipment.in_use
        assert stay is not None
        self._send_words(self._study.plans.plan(stay.visit.plan_id), subject.language)
        if self.room:
            is_awaited = console.question is not None and console.question.topic == "room"
            self.room.expect(console.limits, hurry=is_awaited)
        stay.shown.append(console.step.transaction_id if console.step else stay.shown[-1])
        view = m.Show(len(stay.shown) - 1, console, subject)
        if not (rig and rig.carries(view)):
            self._stamps.await_post(view)
        if self.watcher:
            self.watcher.show(console, subject)

    def _stop(self) -> None:
        with self._stopping:  # Whoever comes second must also find the intent waiting.
            self.runner.send(Intent("stop"))

    def _handle(self, message: m.ToHost) -> None:
        self.link.answer(message, self._act)

    def _act(self, message: m.ToHost) -> object:
        stay = self._stay
        match message:
            case m.Scan():
                typed = checked_operator(message.operator)
                is_made_up = self._study.crew_is_made_up
                name = typed if is_made_up else staff.signature(self._study, typed)
                self._admit(message.badge, name)
            case m.Presenting() if rig := self.equipment.in_use:
                rig.presenting = True
            case m.KeyIn() if self.room:
                self.room.key_in_all(message.values)
            case m.Answered() | m.Pressed() | m.PauseForVoid():
                if stay is None or stay.number != message.stay:
                    raise MusterError("That subject has left this post. Use History at the desk.")
                with self._study.station.on_behalf_of(stay.operator, self._computer):
                    return self._act_within(stay, message)
        return None

    def _act_within(
        self, stay: _Stay, message: m.Answered | m.Pressed | m.PauseForVoid
    ) -> Voidable | None:
        if isinstance(message, m.PauseForVoid):
            return visits.pause_for_void(self.runner, self._study, message.at_s)
        key = message.reply if isinstance(message, m.Answered) else message.intent
        if key.at_s is None or not math.isfinite(key.at_s):
            raise MusterError("A key came without its time.")
        if isinstance(message, m.Answered):
            self.runner.reply(message.question, message.reply)
        elif 0 <= message.view < len(stay.shown):
            self._press(stay, message.view, message.intent)
        return None

    def _press(self, stay: _Stay, view: int, intent: Intent) -> None:
        is_late, seen = view < len(stay.shown) - 1, stay.shown[view]
        if intent.kind == "void":
            if intent.transaction_id is None or intent.transaction_id not in stay.shown:
                raise MusterError("That transaction was not run in this turn.")
        elif intent.kind == "not_detected" and is_late:
            raise MusterError("That key came too late: the presentation was over.")
        else:
            # The runner knows the latest presentation from the order of the post's messages.
            is_elsewhere = seen != stay.shown[-1] and intent.kind != "wrong_presentation"
            intent = replace(intent, transaction_id=seen if is_elsewhere else None)
        stay.goes_home |= intent.kind == "stop"
        visits.deliver(self.runner, self._study, stay.visit, intent)

    def _admit(self, badge: str, operator: str) -> None:
        last = self._stay
        if last and not last.is_over:
            raise MusterError(f"{last.visit.subject} is still at this post.")
        if self._rules.hold:
            raise MusterError(self._rules.hold)
        with self._study.station.on_behalf_of(operator, self._computer):
            visit = routing.admit(self._study, badge, self.post)
        self._stay = stay = _Stay(1 + secrets.randbits(62), visit, operator)
        self._worker.submit(self._host_stay, stay)

    def _host_stay(self, stay: _Stay) -> None:
        study, visit, ending, error = self._study, stay.visit, "stopped", ""
        try:
            self._follow_plan()
            planned = len(study.plans.plan(visit.plan_id).visits)
            self.link.tell(m.Begin(stay.number, visit.subject, (visit.number, planned)))
            self._rules.on_change()
            with study.station.on_behalf_of(stay.operator, self._computer):
                ending = self.runner.run(visit)
                if ending == "stopped" and stay.goes_home:
                    floor.send(study, visit, None)
                elif ending == "stopped" and self.link.lost.is_set():
                    study.events.add("link_lost", visit_id=visit.id, detail=self.post)
        except MusterError as fault:
            error = str(fault)
        except Exception as fault:  # The post must not be left waiting.
            logging.getLogger("muster").error("Unforeseen error", exc_info=fault)
            error = f"The host met an error of its own ({fault!r}). Scan the badge again."
        stay.is_over = True
        if self.room:
            self.room.expect(())
        self.link.tell(m.End(ending, error))
        self._rules.on_stay_ended(visit, ending, error)

    def _follow_plan(self) -> None:
        study, plan, mode = self._study, self._study.plan, self._study.mode
        if self._followed == (plan, mode):
            return
        self._followed, by_hand = (plan, mode), plan.environment.by_hand
        plug_ins = tuple(driver for driver in plan.drivers_at(self.post) if driver.is_plug_in)
        self.link.tell(m.Setting(mode == "rehearsal", plug_ins, by_hand))
        self._words = None
        self._send_words(plan, plan.crew.language)
        if self.room:
            self.room.stop()
        # A study that has not begun may yet go live, and must then hold no simulated reading.
        if mode is not None and not study.crew_is_made_up:
            self.room = RoomLog(study, self.equipment, self.post)
            self.room.start()

    def _send_words(self, plan: Plan, language: str) -> None:
        if self._words == (plan, language):
            return
        self._words, folder, pictures = (plan, language), self._study.folder, {}
        for name, system in plan.systems.items():
            if system.picture and plan.post_of(name) == self.post:
                with suppress(OSError):  # The post then shows Muster's own.
                    if (file := folder / system.picture).stat().st_size <= _LARGEST_PICTURE:
                        pictures[system.picture] = file.read_bytes()
        self.link.tell(m.Words(language, Wording(plan, folder, language).phrases, pictures))

    def _show_room(self) -> None:
        if room := self.room:
            now = m.Room(tuple(room.conditions()), dict(room.faults))
            if now != self._room_shown:
                self._room_shown = now
                self.link.tell(now)
