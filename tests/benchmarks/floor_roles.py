"""A host and its posts as processes, for bench_posts and stress_posts.

    python -m tests.benchmarks.floor_roles FOLDER NAME ADDRESS SILENCE_S

NAME is a post's, or "host". Each line of input forks one life of that role, and prints its process
id, so a restart after a kill costs little. FOLDER holds the study, the pairings, each post's log,
and a board from which the posts read who is next.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from muster_app.posts import devices
from muster_app.posts.address import Address
from muster_app.posts.host import Host
from muster_app.posts.pairing import Pairing
from muster_app.posts.session import HostRules
from muster_station.desk import floor, reception
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.store.study import Study
from tests.support.posts import Desk, ScriptedPost


def be_host(folder, address, silence_s):
    """The desk keeps two subjects for each post on the floor, up to the number in `admit`."""
    study, changed = Study(folder / "study"), threading.Event()
    study.unlock(None)
    recover(study)
    rules = HostRules(on_stay_ended=lambda *_: changed.set(), silence_s=silence_s)
    Host(study, address, rules, folder / "keys")
    desk, known = Desk(study), {}
    while True:
        changed.clear()
        present = floor.everyone(study)
        states = {visit.subject: visit.state for visit in study.visits.all()}
        admitted = study.subjects.all()[: int((folder / "admit").read_text() or 0)]
        here = {one.visit.subject for one in present}
        coming = [s for s in admitted if states.get(s, "open") == "open" and s not in here]
        board = {one.post: one.visit.subject for one in reversed(present)}
        board["finished"] = list(states.values()).count("finished")
        if board != known:
            (folder / "board.new").write_text(json.dumps(known := board))
            (folder / "board.new").replace(folder / "board")
        if not coming or len(present) >= 2 * len(study.plan.posts):
            changed.wait(0.25)
        elif reception.appointment(study, coming[0]).visit:
            desk.check_in(coming[0])


def read_board(folder):
    with suppress(FileNotFoundError):
        return json.loads((folder / "board").read_text())
    return {}


def be_post(folder, name, address, silence_s):
    log = (folder / f"{name}.log").open("a", buffering=1)
    pairing = Pairing(**json.loads((folder / f"{name}.pairing").read_text()))
    now, take = {}, devices.Devices._take

    def timed_take(self, message):
        taken = take(self, message)
        now["answered_s"] = time.perf_counter()
        print(json.dumps(["taken", now["id"], taken.answer.duration_s]), file=log)
        return taken

    def on_show(console, subject):
        answered_s = now.pop("answered_s", None)
        if console.step:
            now["id"] = console.step.transaction_id
            if answered_s:
                print(json.dumps(["gap", time.perf_counter() - answered_s]), file=log)
        elif subject.cue == "result":
            print(json.dumps(["shown", now["id"], subject.tone == "good"]), file=log)

    devices.Devices._take = timed_take
    post = ScriptedPost(address, pairing, Path.cwd(), silence_s=silence_s)
    post.on_show = on_show
    signal.signal(signal.SIGUSR1, lambda *_: post.post._link and post.post._link.cut())
    while True:
        post.views.clear()
        if post.is_joined.wait() and (subject := read_board(folder).get(name)):
            with suppress(MusterError):
                post.turn(subject)
        time.sleep(0.01)


def main(folder, name, address, silence_s):
    sys.setswitchinterval(0.0002)  # As the windows do.
    life = None
    for _ in sys.stdin:
        if life:
            os.waitpid(life, 0)
        if not (life := os.fork()):
            try:
                if name == "host":
                    be_host(folder, address, silence_s)
                be_post(folder, name, address, silence_s)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            os._exit(1)
        print(life, flush=True)
    if life:
        os.kill(life, signal.SIGKILL)
        os.waitpid(life, 0)


if __name__ == "__main__":
    sys.setswitchinterval(0.0002)  # As the windows set it, in which hosts and posts really run.
    main(Path(sys.argv[1]), sys.argv[2], Address.parse(sys.argv[3]), float(sys.argv[4]))
