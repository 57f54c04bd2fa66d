"""A live study with a scripted operator, on the real runner, store and child processes."""

import json
from pathlib import Path

from muster_app.operations.rehearsing import rehearsal
from muster_drivers.equipment import Equipment
from muster_drivers.process import trust
from muster_station.clock import VirtualClock
from muster_station.crew import members
from muster_station.desk import reception
from muster_station.protocol.person import Person
from muster_station.runner.attending.views import Intent, Reply
from muster_station.runner.visit import Runner
from muster_station.store.study import Study, create
from tests.support.studies import DAY_S, PASSPHRASE, plan_text, query

PUPPET = f"{Path(__file__).with_name('puppet.py')}:Puppet"

# A transaction's disposition, and whether it was accepted, as `Lab.outcomes` gives them.
ACCEPTED, REJECTED, UNDECIDED = ("decided", 1), ("decided", 0), ("undecided", 0)
VOID, NOT_RUN, PENDING = ("void", None), ("not_run", None), ("pending", None)


def puppet(name="a", **more):
    return {
        "modality": "fingerprint",
        "system": {"python": PUPPET, "settings": {"name": name}},
        "threshold": 50,
        "characteristics": ["right index finger", "left index finger"],
        "enrolment": {"presentations_per_attempt": 1, "attempts_per_transaction": 1},
        "recognition": {"presentations_per_attempt": 1},
        **more,
    }


def keyed(**more):
    """Changes that make system a a closed device."""
    driven = {"systems.a.system": None, "systems.a.threshold": None}
    return {"systems.a": puppet(keyed=True, **more), **driven}


def puppet_plan(changes=None, systems="a", genuine=1, impostor=0):
    later = {"earliest_day": 7, "latest_day": 14, "genuine": genuine, "impostor": impostor}
    base = {
        "systems": {name: puppet(name) for name in systems},
        "visits": [{}, later, {**later, "earliest_day": 28, "latest_day": 42}],
    }
    return plan_text("fingerprint", base | (changes or {}))


class Lab:
    def __init__(self, folder, text, clock=None):
        create(folder, text)
        self.folder, self.clock = folder, clock or VirtualClock()
        self.views, self.answers, self.on_prompt = [], {}, None
        self.on_feedback, self.on_show = lambda feedback: None, lambda console: None
        self.open()

    def open(self):
        self.study = Study(self.folder, self.clock)
        if self.study.plan.stand_ins:
            rehearsal.begin(self.study, 1)
        self.study.unlock(PASSPHRASE)
        self.study.station.sign_in("AB")
        self.approve()
        self.equipment = Equipment(self.folder, self.clock, lambda seen: self.on_feedback(seen))
        self.runner = Runner(self.study, self.equipment, self)

    def approve(self):
        for plug_in in trust.unapproved(self.study.plan, self.folder):
            trust.approve(plug_in)

    def close(self):
        self.equipment.shut_down()
        self.study.close()

    def amend(self, changes=None, **shape):
        self.study.set_plan(puppet_plan(changes, **shape), "EF", "A test")
        self.approve()

    def register(self, count=1, **details):
        known = len(self.study.subjects.registered())
        people = [Person(f"Test Person {known + n}") for n in range(count)]
        return members.register(self.study, [members.Registration(p, **details) for p in people])

    def enrolled(self, count=1):
        """Subjects who have had their first visit, a week ago."""
        subjects = self.register(count)
        for subject in subjects:
            self.visit(subject)
        self.clock.sleep(8 * DAY_S)
        return subjects

    def check_in(self, subject, **options):
        return reception.check_in(
            self.study, subject, self.study.vault.person(subject).pin, **options
        )

    def visit(self, subject, on_prompt=None, **answers):
        """Run a visit. Each keyword lists the replies to one topic; the first choice follows them.

        `on_prompt` is called with each prompt's number, from 1, and may give intents to send.
        """
        self.views, self.on_prompt = [], on_prompt
        self.answers = {topic: list(replies) for topic, replies in answers.items()}
        return self.runner.run(self.check_in(subject, anyway=True))

    def show(self, console, subject):
        self.views.append((console, subject))
        assert len(self.views) < 2000, "the visit does not end"
        self.on_show(console)
        if question := console.question:
            scripted = self.answers.get(question.topic)
            answer = scripted.pop(0) if scripted else question.choices[0].value
            self.send(answer() if callable(answer) else answer, question)
        elif subject.cue == "present" and self.on_prompt:
            self.send(self.on_prompt(len(self.prompts)), None)

    def send(self, answer, question):
        for one in answer if isinstance(answer, list) else [answer]:
            if isinstance(one, Intent):
                self.runner.send(one)
            elif one is not None and question is not None:
                self.runner.reply(question.number, one if isinstance(one, Reply) else Reply(one))

    @property
    def prompts(self):
        return [(c, s) for c, s in self.views if s.cue == "present" and c.question is None]

    @property
    def topics(self):
        return [console.question.topic for console, _ in self.views if console.question]

    def script(self, *actions, system="a"):
        (self.folder / f"{system}.script").write_text(" ".join(actions))

    def sent(self, system="a"):
        log = self.folder / f"{system}.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def sql(self, sql, *values):
        rows = query(self.folder, sql, *values)
        return [row[0] for row in rows] if rows and len(rows[0]) == 1 else rows

    def outcomes(self, subject, visit, columns="disposition, accepted"):
        sql = f"SELECT {columns} FROM transactions WHERE subject = ? AND visit = ?"
        return self.sql(f"{sql} ORDER BY system, sequence, id", subject, visit)

    def events(self, kind, columns="system"):
        return self.sql(f"SELECT {columns} FROM events WHERE kind = ? ORDER BY id", kind)


def at(number, *intents):
    """Send these intents at that prompt."""
    return lambda prompt: list(intents) if prompt == number else None
