"""Kills and cuts a host and its posts at random, and checks that no result is lost or doubled.

unshare -rn python -m tests.benchmarks.stress_posts [FAULTS] [SEED]

Each process gets a network namespace of its own. This script is the only way between them: it
passes their packets on, with delay, loss and partitions. It needs Linux, `ip` and /dev/net/tun.
"""

import fcntl
import heapq
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from random import Random

from tests.benchmarks.bench_posts import Lab
from tests.benchmarks.floor_roles import read_board
from tests.support.posts import floor_changes
from tests.support.studies import muster, query

_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
DELAY_S, LOSS, SILENCE_S = (0.002, 0.02), 0.01, 1.5


class Network:
    """The host is 10.0.0.1, and the posts follow."""

    def __init__(self, processes, chance):
        self._chance, self._devices, self._numbers, self._cut_until_s = chance, {}, {}, {}
        for number, (name, process) in enumerate(processes.items(), 1):
            while Path(f"/proc/{process.pid}/ns/net").samefile("/proc/self/ns/net"):
                time.sleep(0.01)
            device, link = os.open("/dev/net/tun", os.O_RDWR), f"tun{number}"
            fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH", link.encode(), _TUN_WITHOUT_HEADER))
            subprocess.run(["ip", "link", "set", link, "netns", str(process.pid)], check=True)
            inside = ["nsenter", "-t", str(process.pid), "-n", "ip"]
            subprocess.run([*inside, "addr", "add", f"10.0.0.{number}/24", "dev", link], check=True)
            subprocess.run([*inside, "link", "set", link, "up"], check=True)
            self._devices[number], self._numbers[name] = device, number
        threading.Thread(target=self._route, daemon=True).start()

    def cut(self, name, seconds):
        self._cut_until_s[self._numbers[name]] = time.monotonic() + seconds

    def _route(self):
        under_way = []
        while True:
            wait_s = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
            for device in select.select(self._devices.values(), [], [], wait_s)[0]:
                try:
                    packet, now_s = os.read(device, 65536), time.monotonic()
                except OSError:  # Its namespace has ended.
                    return
                is_cut = any(self._cut_until_s.get(packet[at], 0) > now_s for at in (15, 19))
                is_ours = packet[0] >> 4 == 4 and packet[19] in self._devices
                if is_ours and not is_cut and self._chance.random() > LOSS:
                    heapq.heappush(under_way, (now_s + self._chance.uniform(*DELAY_S), packet))
            while under_way and under_way[0][0] <= time.monotonic():
                packet = heapq.heappop(under_way)[1]
                os.write(self._devices[packet[19]], packet)


def await_work(lab):
    """Gives a post whose device has just answered, so that each fault hits work in flight."""
    logs = {post: lab.folder / f"{post}.log" for post in lab.posts}
    sizes, until_s = {post: log.stat().st_size for post, log in logs.items()}, time.time() + 120
    while time.time() < until_s:
        for post, log in logs.items():
            if log.stat().st_size > sizes[post]:
                return post
        time.sleep(0.005)
    raise TimeoutError("The posts have stopped working.")


def stress(folder, faults, seed, *, namespaces, posts="ABC"):
    """Without `namespaces`, all run on the loopback address, and a cut closes the socket."""
    chance, done = Random(seed), Counter()
    changes = floor_changes(posts, 4, 0.05) | {"procedure.result_s": 0.02}
    for system in changes["systems"].values():
        system["matcher"]["settings"]["fnmr"] = 0.4  # So that there are further attempts.
    options = {"address": "10.0.0.1", "silence_s": SILENCE_S, "wrap": ("unshare", "-n")}
    with Lab(folder, changes, 2 + faults, **(options if namespaces else {})) as lab:
        network = Network(lab.roles, Random(seed)) if namespaces else None
        lab.start()
        for number in range(faults):
            lab.admit(admitted := min(read_board(folder).get("finished", 0) + 6, 2 + faults))
            post = await_work(lab)
            time.sleep(chance.uniform(0, 0.15))
            fault = ("host killed", "post cut", "post killed", "post cut", "host cut")[number % 5]
            victim = "host" if fault.startswith("host") else post
            if fault.endswith("killed"):
                lab.kill(victim)
            elif network:
                network.cut(victim, chance.uniform(0.2, 1.6) * SILENCE_S)
            else:
                os.kill(lab.lives[post], signal.SIGUSR1)
            done[fault] += 1
        lab.hold_visits(admitted)
        shown, taken = lab.logged("shown"), Counter(id for id, _ in lab.logged("taken"))
    print(dict(done))
    check(folder, shown, taken, done.total() * len(posts))


def check(folder, shown, taken, most_voids):
    def rows(sql):
        return query(folder / "study", sql)

    stored = dict(rows("SELECT id, accepted FROM transactions WHERE accepted NOTNULL"))
    ((voids,),) = rows("SELECT count(*) FROM transactions WHERE disposition = 'void'")
    lost = [id for id, accepted in shown if stored.get(id) != accepted]
    doubled = rows(
        """SELECT visit_id FROM transactions WHERE visit_id NOTNULL GROUP BY visit_id, system,
            sequence HAVING sum(disposition IN ('decided', 'undecided')) <> 1
        UNION ALL SELECT transaction_id FROM transaction_ends GROUP BY 1 HAVING count(*) > 1"""
    )
    presented = rows(
        """SELECT transaction_id, count(*) FROM presentations p
        JOIN attempts a ON a.id = p.attempt_id GROUP BY 1"""
    )
    doubled += [id for id, count in presented if count > taken[id]]
    left = [file for disk in folder.glob("disk-?") for file in disk.rglob("*") if file.is_file()]
    print(f"{len(shown)} results shown, {len(stored)} stored, {voids} voids")
    print(f"Lost: {len(lost)}. Recorded twice: {len(doubled)}. Files at the posts: {len(left)}")
    assert shown and voids <= most_voids and not (lost or doubled or left), (lost, doubled, left)
    muster("verify", folder / "study").check_returncode()


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        sys.exit("Run it under 'unshare -rn', so that it touches no real network.")
    count, seed = (*map(int, sys.argv[1:]), *(500, int(time.time()))[len(sys.argv) - 1 :])
    with tempfile.TemporaryDirectory() as scratch:
        stress(Path(scratch), count, seed, namespaces=True)
    print(f"Seed {seed}. Load on {os.cpu_count()} cores: {os.getloadavg()[0]:.1f}")
