"""Subjects at posts: where they go, what is stored, and what a broken link costs."""

import threading
import time
from collections import Counter
from datetime import timedelta
from random import Random

import pytest

from muster_analysis.study.conduct.room import readings_for
from muster_analysis.study.frames import Frames
from muster_app.posts import link
from muster_app.posts import messages as m
from muster_station.clock import Clock
from muster_station.desk import reception
from muster_station.errors import MusterError
from muster_station.plan.load import parse_plan
from muster_station.ports import Reading
from muster_station.protocol.order import next_order, williams
from muster_station.runner import routing
from muster_station.runner.attending.views import Intent, Reply
from muster_station.store.erasure import erasure
from muster_station.store.snapshot import Snapshot
from tests.support.devices.phone import VirtualPhone
from tests.support.lab import puppet
from tests.support.posts import floor_changes
from tests.support.studies import plan_text

KEYED = {"modality": "fingerprint", "keyed": True, "scores": "none"}
BOTH_KEYED = {"systems.a": KEYED, "systems.b": KEYED}
DISPOSITIONS = "SELECT disposition, reason FROM all_transactions WHERE system = 'a' ORDER BY id"


class WrongClock(Clock):
    skipped_s = -1e6

    def date(self):
        return super().date() - timedelta(days=9000)


def stop_at(post, topic):
    """Leaves that question open, and gives the event that says when it shows."""
    reached = threading.Event()

    def on_show(console, subject):
        if console.question and console.question.topic == topic:
            reached.set()
            return True
        return False

    post.on_show = on_show
    return reached


def test_two_subjects_cross_and_each_row_says_where_and_by_whom(open_floor):
    floor = open_floor()
    posts = {"A": floor.join("A"), "B": floor.join("B", clock=WrongClock())}
    at = {floor.desk.check_in(subject): subject for subject in floor.subjects}
    assert set(at) == {"A", "B"}
    with pytest.raises(MusterError, match="goes to post B next"):
        posts["A"].scan(at["B"])
    for ending, other in (("moved", "AB"), ("finished", "BA")):
        for name, first in zip("AB", other, strict=True):
            posts[name].scan(at[first], f"op-{name}")
        assert [post.ending() for post in posts.values()] == [ending] * 2
    assert "Please go to post B" in [subject.heading for _, subject in posts["A"].views]
    sql = "SELECT system, post, operator, sum(accepted), min(started_at) > '2020' FROM transactions"
    assert floor.rows(f"{sql} GROUP BY 1, 2, 3") == [
        ("a", "A", "op-A", 4, 1),
        ("b", "B", "op-B", 4, 1),
    ]
    waits = floor.rows("SELECT value FROM events WHERE kind = 'waited'")
    assert len(waits) == 4 and all(0 <= wait_s < 60 for (wait_s,) in waits)
    with pytest.raises(MusterError, match="not checked in"):
        posts["A"].scan(at["A"])


def test_a_free_post_breaks_ties_and_balance_comes_first():
    systems, uses, chance = list("abcd"), Counter(), Random(1)
    firsts = []
    for _ in range(8):
        order = next_order(systems, uses, chance, queues={"a": 3, "b": 0, "c": 2, "d": 1})
        uses[order, order] += 1
        firsts.append(order[0])
    assert firsts == list("bdcabdca")
    assert {order for order, _ in uses} == set(williams(systems))


def test_a_keyed_time_is_the_posts_own_however_slow_the_network(open_floor, monkeypatch):
    floor, send, chance = open_floor(BOTH_KEYED, posts="AB"), link.Link._send, Random(1)
    monkeypatch.setattr(link.Link, "_send", lambda *a: time.sleep(chance.random() / 50) or send(*a))
    clock = WrongClock()
    clock.now_s = lambda: clock.skipped_s
    post = floor.join(floor.desk.check_in(floor.subjects[0]), clock=clock)

    def on_show(console, subject):
        if console.question and console.question.topic == "keyed_outcome":
            clock.skipped_s += 2.5

    post.on_show = on_show
    assert post.turn(floor.subjects[0]) == "moved"
    assert floor.rows("SELECT waited_s, duration_s FROM presentations") == [(0, 2.5)] * 2


def test_a_pause_at_a_post_is_in_no_duration(open_floor):
    floor, clock, topics = open_floor({"systems.a": KEYED}, posts="A", genuine=0), WrongClock(), []
    clock.now_s = lambda: clock.skipped_s
    floor.desk.check_in(subject := floor.subjects[0])
    post = floor.join("A", clock=clock)

    def on_show(console, subject):
        topics.append(topic := console.question and console.question.topic)
        clock.skipped_s += {"keyed_outcome": 2, "paused": 100}.get(topic, 0)
        if topic == "keyed_outcome" and "paused" not in topics:
            threading.Thread(target=post.post.press(Intent("pause"))).start()
            return True
        return False

    post.on_show = on_show
    assert post.turn(subject) == "finished"
    assert floor.rows("SELECT duration_s FROM presentations") == [(4,)]


def test_a_phone_is_read_at_its_post(open_floor):
    with VirtualPhone(service="face") as phone:
        monitor = {"driver": "android", "settings": phone.settings}
        system = KEYED | {"modality": "face", "handsets": ["A"], "monitor": monitor}
        floor = open_floor({"systems.a": system}, posts="A")
        floor.desk.check_in(subject := floor.subjects[0])
        post = floor.join("A", clock=WrongClock())

        def on_show(console, subject):
            if console.question and console.question.topic == "keyed_outcome":
                if phone.counters["count"]:
                    return phone.decide(True) or True
                phone.counters["count"] = 1
            return False

        post.on_show = on_show
        assert post.turn(subject) == "finished"
    found = floor.rows("SELECT flags, duration_s < 30 FROM presentations ORDER BY id")
    assert found == [("keyed_by_operator", 1), ("read_from_device", 1)]


def test_a_dead_link_is_never_taken_for_a_subject_who_did_not_present(open_floor, monkeypatch):
    quick = KEYED | {"enrolment": {"presentation_s": {"most": 0.05}}}
    floor = open_floor({"systems.a": quick}, posts="A")
    floor.desk.check_in(subject := floor.subjects[0])
    post = floor.join("A")
    asked, ask = stop_at(post, "keyed_presentation"), link.Link.ask

    def never_answered(self, message):
        if isinstance(message, m.Beat):
            self.cut()
        return ask(self, message)

    monkeypatch.setattr(link.Link, "ask", never_answered)
    session = post.is_joined.wait(30) and floor.await_session("A")
    assert post.turn(subject) == "cut" and asked.is_set() and session.over.wait(30)
    assert floor.rows("SELECT * FROM presentation_records") == []
    assert [row[0] for row in floor.rows(DISPOSITIONS)] == ["void", "pending", "pending"]


def test_a_cut_voids_only_what_is_in_flight_and_the_turn_goes_on(open_floor):
    floor = open_floor(posts="A", genuine=2)
    floor.desk.check_in(subject := floor.subjects[0])
    post, prompts = floor.join("A"), []

    def cut_at_second_prompt(console, subject):
        prompts.extend([console.step] if console.step else [])
        if console.step and len(prompts) == 2:
            post.post._link.cut()

    post.on_show = cut_at_second_prompt
    assert post.turn(subject) == "cut"
    assert post.turn(subject) == "finished"
    found = floor.rows(DISPOSITIONS)
    assert Counter(row[0] for row in found) == {"decided": 3, "void": 1}
    assert ("void", "equipment") in found
    kinds = Counter(kind for (kind,) in floor.rows("SELECT kind FROM events"))
    assert (kinds["link_lost"], kinds["waited"]) == (1, 1)


def test_a_post_reaches_no_other_turn_and_late_keys_no_other_transaction(open_floor):
    floor = open_floor(BOTH_KEYED)
    at = {floor.desk.check_in(subject): subject for subject in floor.subjects}
    a, b = floor.join("A"), floor.join("B")
    for post, name in ((a, "A"), (b, "B")):
        asked = stop_at(post, "keyed_outcome")
        post.scan(at[name])
        assert asked.wait(30)
    first, others = (post.views[-1][0] for post in (a, b))
    stay, view, wire = a.post._stay, len(a.views), a.post._link
    void = Intent("void", "equipment", transaction_id=others.step.transaction_id, at_s=0)
    for message in (m.Pressed(stay, view, void), m.Pressed(b.post._stay, view, void)):
        with pytest.raises(MusterError, match=r"not run in this turn|has left"):
            wire.call(message)
    with pytest.raises(MusterError, match="still at this post"):
        a.post.scan(at["B"], "OP")
    for change in (reception.withdraw, reception.miss, erasure.erase):
        with pytest.raises(MusterError, match="is at post"):
            change(floor.study, at["A"])
    asked = stop_at(a, "keyed_outcome")
    answer = m.Answered(stay, first.question.number, Reply("yes", at_s=0))
    wire.call(answer)
    assert asked.wait(30)
    wire.call(answer)
    wire.call(m.Pressed(stay, view, Intent("guidance", at_s=0)))
    with pytest.raises(MusterError, match="too late"):
        wire.call(m.Pressed(stay, view, Intent("not_detected", at_s=0)))
    assert floor.rows("SELECT id FROM transactions WHERE accepted") == [
        (first.step.transaction_id,)
    ]
    helped = floor.rows("SELECT transaction_id, operator FROM events WHERE kind = 'guidance'")
    assert helped == [(first.step.transaction_id, "OP")]
    assert at["B"] not in repr((a.views, a.heard))


def test_a_post_runs_only_plug_ins_that_were_approved_there(open_floor, tmp_path):
    floor = open_floor({"systems.a": puppet()}, posts="A")
    floor.desk.check_in(floor.subjects[0])
    post = floor.join("A", folder=tmp_path)
    asked = stop_at(post, "fault")
    post.scan(floor.subjects[0])
    assert asked.wait(30)
    assert "you have not approved it" in post.views[-1][0].question.detail
    assert post.heard[0].plug_ins == (floor.study.plan.systems["a"].system,)


def test_the_desk_can_hold_the_posts_and_send_someone_elsewhere(open_floor):
    floor = open_floor(BOTH_KEYED)
    first = floor.desk.check_in(subject := floor.subjects[0])
    other = routing.put_off(floor.study, subject)
    assert {first, other} == {"A", "B"}
    post, floor.host.rules.hold = floor.join(other), "Wait."
    with pytest.raises(MusterError, match="Wait"):
        post.scan(subject)
    floor.host.rules.hold, asked = "", stop_at(post, "turn")
    post.scan(subject)
    assert asked.wait(30)
    post.post.press(Intent("stop"))()
    assert post.ending() == "stopped"
    with pytest.raises(MusterError, match="not checked in"):  # They come back another day.
        post.scan(subject)


def test_a_posts_readings_describe_only_its_own_attempts(open_floor):
    floor = open_floor(BOTH_KEYED, subjects=1)
    posts, add = {name: floor.join(name) for name in "AB"}, floor.study.events.add_readings
    first = floor.desk.check_in(subject := floor.subjects[0])
    add("room", [Reading("temperature", 20), Reading("humidity", 40)], 600)
    assert posts["A"].is_joined.wait(30)
    while floor.await_session("A").room is None:
        time.sleep(0.01)
    posts["A"].post.key_in({"temperature": 30})
    for name in sorted("AB", key=first.__ne__):
        posts[name].turn(subject)
    found = floor.rows(
        """SELECT DISTINCT post, quantity, value FROM attempt_environment e JOIN attempts a
        ON a.id = attempt_id JOIN transactions t ON t.id = a.transaction_id ORDER BY 1, 2"""
    )
    assert [row[2] for row in found] == [40, 30, 40, 20]
    with Snapshot(floor.study.folder) as snapshot:
        frames = Frames(snapshot)
        spans = frames.transactions.sort("post")
        assert readings_for(frames, spans, "temperature").to_list() == [30, 30, 20, 20]


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        ({"A": {"systems": ["a"]}}, "'b' stands at no post"),
        ({"A": {"systems": ["a", "b"]}, "B": {"systems": ["b"]}}, "at post A already"),
        ({"A": {"systems": ["a", "b"], "sensors": ["lux"]}}, "sensors have no 'lux'"),
    ],
)
def test_a_plan_places_each_system_once(posts, message):
    with pytest.raises(MusterError, match=message):
        parse_plan(plan_text("posts", floor_changes() | {"posts": posts}))
