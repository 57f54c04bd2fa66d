"""A hosted rehearsal, and posts whose operator is a script. They use the real link."""

import queue
import threading
import time
from contextlib import ExitStack

from muster_app.posts import messages as m
from muster_app.posts.address import Address
from muster_app.posts.host import Host
from muster_app.posts.post import Post
from muster_app.posts.session import HostRules
from muster_station.clock import Clock
from muster_station.crew import members
from muster_station.desk import floor, reception
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK
from muster_station.runner.attending.views import Reply
from muster_station.runner.visit import Runner
from tests.support.studies import held_key, open_rehearsal, plan_text

WAIT_S = 60


def steady_system(name, presentation_s=0.002):
    """It never errs, and always takes the same time."""
    half_s = presentation_s / 2
    source = {"name": name, "reaction_s": half_s, "capture_s": half_s, "jitter": 0}
    matcher = {"fnmr": 1e-9, "fmr": 1e-9, "compare_s": 0}
    return {
        "modality": "fingerprint",
        "source": {"driver": "simulated", "settings": source},
        "matcher": {"driver": "simulated", "settings": matcher},
        "threshold": 50,
    }


def floor_changes(posts="AB", genuine=1, presentation_s=0.002):
    """One visit, and at each post a system with its name in lower case."""
    return {
        "systems": {post.lower(): steady_system(post, presentation_s) for post in posts},
        "posts": {post: {"systems": [post.lower()]} for post in posts},
        "visits": [{"genuine": genuine}],
        "environment": {},
        "crew.pin": False,
        "procedure.briefing": "",
        "procedure.result_s": 0,
        "procedure.acclimatization_s": 0,
        "procedure.satisfaction": False,
    }


def open_floor(folder, changes, subjects):
    text = plan_text("posts", changes)
    study = open_rehearsal(folder, text, passphrase=held_key(folder), clock=Clock())
    members.register(study, [members.Registration()] * subjects)
    return study


class Desk:
    """Checks subjects in, takes their consent, and sends them to their first post."""

    def __init__(self, study, equipment=None, post=DESK):
        self._study, self._runner = study, Runner(study, equipment, self, post)

    def check_in(self, subject):
        agreed = dict.fromkeys(members.consent_scopes(self._study.plan), True)
        members.record_consent(self._study, subject, self._study.plan, agreed)
        self._runner.run(visit := reception.check_in(self._study, subject))
        found = floor.whereabouts(self._study, visit)
        return found and found.post

    def show(self, console, subject):
        if question := console.question:
            self._runner.reply(question.number, Reply(question.choices[0].value))


class ScriptedPost:
    """It takes each question's first choice, unless `on_show` returns true."""

    def __init__(self, address, pairing, folder, clock=None, silence_s=WAIT_S):
        self.post = Post(self, folder, clock, silence_s)
        self.on_show = lambda console, subject: None
        self.views, self.heard, self.refusal = [], [], None
        self.is_joined, self._endings = threading.Event(), queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=(address, pairing), daemon=True)
        self._thread.start()

    def scan(self, badge, operator="OP"):
        assert self.is_joined.wait(WAIT_S)
        self._endings = queue.SimpleQueue()
        self.post.scan(badge, operator)

    def ending(self):
        return self._endings.get(timeout=WAIT_S)

    def turn(self, badge, operator="OP"):
        self.scan(badge, operator)
        return self.ending()

    def refused(self):
        self._thread.join(WAIT_S)
        return self.refusal

    def close(self):
        self.post.close()
        self._thread.join(WAIT_S)

    def joined(self, post):
        self.is_joined.set()

    def lost(self, why):
        self.is_joined.clear()
        self._endings.put("cut")

    def told(self, message):
        self.heard.append(message)
        if isinstance(message, m.End):
            self._endings.put(message.error or message.ending)

    def show(self, console, subject):
        self.views.append((console, subject))
        if not self.on_show(console, subject) and (question := console.question):
            self.post.reply(question.number, Reply(question.choices[0].value))

    def feed_back(self, feedback):
        pass

    def _run(self, address, pairing):
        try:
            self.post.run(address, pairing)
        except MusterError as refusal:
            self.refusal = str(refusal)


class Floor(ExitStack):
    """A host on the loopback address, with all that is closed after it."""

    def __init__(self, folder, changes, subjects=2):
        super().__init__()
        self.study = open_floor(folder, changes, subjects)
        self.callback(self.study.close)
        self.host = Host(self.study, Address("127.0.0.1", 0), HostRules(silence_s=WAIT_S))
        self.callback(lambda: self.host.close())
        self.subjects, self.desk = self.study.subjects.all(), Desk(self.study)

    def join(self, name, pairing=None, address=None, folder=None, **options):
        pairing, folder = pairing or self.host.pair(name), folder or self.study.folder
        post = ScriptedPost(address or self.host.address, pairing, folder, **options)
        self.callback(post.close)
        return post

    def await_session(self, name):
        until_s = time.monotonic() + WAIT_S
        while name not in self.host.sessions and time.monotonic() < until_s:
            time.sleep(0.01)
        return self.host.sessions[name]

    def rows(self, sql, *values):
        return [tuple(row) for row in self.study.ledger.rows(sql, *values)]
