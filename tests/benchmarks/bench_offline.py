"""The figures of docs/offline.md.

Run `python -m tests.benchmarks.bench_offline [accuracy|speed|scale|recovery]...` from the
repository's root, after `muster models fetch`. `speed` needs idle cores, and prints the load.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from muster_drivers.matchers.dlib import DlibFaces
from muster_drivers.matchers.ge2e import Ge2e
from muster_drivers.matchers.nbis import Nbis
from muster_drivers.offline.pool import cores
from muster_station.store.offline import runs
from muster_station.store.study import create
from tests.support import needs
from tests.support.devices.driving import until
from tests.support.offline import (
    double_loop,
    new_study,
    run_offline,
    scores_of,
    started,
    stored_scores,
)
from tests.support.offline_cluster import loopback_cluster
from tests.support.studies import muster, plan_text

CORPORA = {
    "fingerprint": ("fvc2002_db1_b", Nbis, 1),
    "face": ("orl_faces", DlibFaces, 1),
    "voice": ("speechocean762_adults", Ge2e, 4),
}
LOOP = """
import sys
from pathlib import Path
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.matchers.nbis import Nbis
from muster_station.user_files.corpus import list_corpus
matcher = Nbis()
matcher.open()
people = list_corpus(Path(sys.argv[1])).subjects.values()
ways = matcher.extract, getattr(matcher, sys.argv[2])
features = [[ways[n > 0](load_sample(p)).data for n, p in enumerate(own)] for own in people]
references = [matcher.make_reference(own[:1]) for own in features]
for probe in (each for own in features for each in own[1:]):
    for reference in references:
        matcher.compare(probe, [reference])
"""
EMBEDDINGS = """
from muster_drivers.encoding import decode_image
from muster_drivers.matchers.embeddings import EmbeddingMatcher, pack
from muster_station.ports import Features, Identity

class Pixels(EmbeddingMatcher):
    dimensions, metric = 128, "euclidean"
    def __init__(self, context): pass
    def open(self): return Identity("Benchmark", "Pixels")
    def extract(self, sample): return Features(pack(decode_image(sample, grey=True) / 255))
"""


def fresh(scratch, template):
    study = Path(tempfile.mkdtemp(dir=scratch))
    create(study, plan_text(template))
    return study


def accuracy(scratch):
    for modality, (name, driver, enrolled) in CORPORA.items():
        corpus, study = needs.data(f"samples/{name}"), fresh(scratch, modality)
        printed = muster("offline", study, "--corpus", f"{modality}={corpus}", "--json").stdout
        found = json.loads(printed)["systems"][modality]
        same = stored_scores(study, corpus) == double_loop(driver, corpus, enrolled)
        counts = f"{found['mated']:,} mated and {found['non_mated']:,} non-mated"
        print(f"{name}: {counts}, EER {found['eer']:.2%}; equal to the double loop's: {same}")


def timed(work):
    """Wall time, and the cores' worth of time that other processes took meanwhile."""

    def own_s():
        times = os.times()
        return times.user + times.system + times.children_user + times.children_system

    def busy_s():
        times = psutil.cpu_times()
        return times.user + times.system + getattr(times, "steal", 0)

    before = time.perf_counter(), own_s(), busy_s()
    work()
    wall_s = time.perf_counter() - before[0]
    return wall_s, max(busy_s() - before[2] - (own_s() - before[1]), 0) / wall_s


def loop(corpus, for_probes):
    subprocess.run([sys.executable, "-c", LOOP, corpus, for_probes], check=True)


def speed(scratch, repeats=3):
    """Each side starts a process and loads NBIS. Only the command also analyses the scores.

    The lean loop, like Muster, leaves the probes' quality unrated.
    """
    larger = scratch / "three databases"
    for name in ("fvc2002_db1_b", "fvc2002_db2_b", "fvc2004_db1_b"):
        for person in needs.data(f"samples/{name}").glob("1*"):
            shutil.copytree(person, larger / f"{name}-{person.name}")
    for corpus, times in ((needs.data("samples/fvc2002_db1_b"), repeats), (larger, 1)):
        ways = {
            "loop": partial(loop, corpus, "extract"),
            "lean loop": partial(loop, corpus, "extract_probe"),
            "engine": lambda c=corpus: run_offline(
                fresh(scratch, "fingerprint"), c, modality="fingerprint", workers=None
            ),
            "command": lambda c=corpus: muster(
                "offline", fresh(scratch, "fingerprint"), "--corpus", f"fingerprint={c}"
            ).check_returncode(),
        }
        rounds = [{name: timed(work) for name, work in ways.items()} for _ in range(times)]
        best = {name: min(each[name] for each in rounds) for name in ways}
        print(f"{corpus.name} on {cores()} cores, best of {times}:")
        for name, (wall_s, others) in best.items():
            plain, lean = (best[way][0] / wall_s for way in ("loop", "lean loop"))
            ratio = f"{plain:.2f} times the loop's speed, {lean:.2f} the lean loop's"
            print(f"  {name}: {wall_s:.2f} s, {ratio}; other processes used {others:.2f} cores")


def scale(scratch):
    """Memory is the sum of the peaks of the command and of each of its matchers."""
    (scratch / "pixels.py").write_text(EMBEDDINGS)
    for people, each in ((1000, 11), (3163, 2)):
        corpus, chance = scratch / f"corpus-{people}", np.random.default_rng(0)
        for person in range(people):
            (corpus / str(person)).mkdir(parents=True)
            face = chance.normal(128, 16, (1, 128))
            for number in range(each):
                pixels = chance.normal(face, 22).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(corpus / str(person) / f"{number}.png")
        driver = {"python": f"{scratch / 'pixels.py'}:Pixels"}
        study = new_study(scratch / f"study-{people}", driver, threshold=1.55)
        run_offline(study, corpus)
        runs.files(study)[0].unlink()  # The features stay.
        peaks, output = {}, scratch / "output.json"

        def command(study=study, corpus=corpus, peaks=peaks, output=output):
            with output.open("w") as file:
                process = started(study, "--corpus", f"face={corpus}", "--json", stdout=file)
            while process.poll() is None:
                peaks.update(peak_bytes(process.pid))
                time.sleep(0.05)

        wall_s, others = timed(command)
        found = json.loads(output.read_text())["systems"]["face"]
        print(
            f"{people:,} people, {found['mated'] + found['non_mated']:,} comparisons: "
            f"{wall_s:.1f} s, {sum(peaks.values()) / 1e6:.0f} MB, EER {found['eer']:.2%}; "
            f"other processes used {others:.2f} cores"
        )


def peak_bytes(pid):
    peaks = {}
    try:
        for process in (root := psutil.Process(pid), *root.children()):
            if process is root or "muster_drivers.process.worker" in process.cmdline():
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[process.pid] = 1024 * int(status.split("VmHWM:")[1].split()[0])
    except (psutil.Error, OSError, IndexError):
        pass  # It has just ended.
    return peaks


def recovery(scratch):
    corpus = needs.data("samples/fvc2002_db1_b")
    option = "--corpus", f"fingerprint={corpus}"
    local = scores_of(run_offline(fresh(scratch, "fingerprint"), corpus, modality="fingerprint"))

    def rows(study):
        for file in runs.files(study):
            with runs.RunFile(file) as run:
                return len(run.done())
        return 0

    study = fresh(scratch, "fingerprint")
    with started(study, *option, "--workers", 1) as process:
        until(lambda: rows(study) >= 15, 300)
        process.kill()
    saved = rows(study)
    muster("offline", study, *option).check_returncode()
    same = stored_scores(study, corpus) == local
    print(f"killed after {saved} of 70 probes, and resumed: equal: {same}")
    study = fresh(scratch, "fingerprint")
    with (
        loopback_cluster(scratch) as cluster,
        started(
            study, *option, "--scheduler", cluster.address, "--send-samples-unencrypted"
        ) as process,
    ):
        until(lambda: rows(study) >= 1, 300)
        cluster.processes[1].kill()
        saved = rows(study)
        process.communicate()
    same = stored_scores(study, corpus) == local
    print(f"a Dask worker killed after {saved} of 70: equal: {same}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, scale, recovery)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MUSTER_CONFIG"] = folder
            parts[chosen](Path(folder))
