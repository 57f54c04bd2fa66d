"""Corpora, studies and runs for tests of offline evaluation."""

import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from muster_app.cli.main import main
from muster_app.operations import corpora, offline
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.process import trust
from muster_station.plan.load import load_plan
from muster_station.store.offline import runs
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from muster_station.user_files.corpus import list_corpus
from tests.support import offline_matchers
from tests.support.studies import plan_text

MATCHERS = Path(offline_matchers.__file__)


def write_corpus(folder, people=6, each=4, marks=None, seed=0):
    """`marks` sets the first pixel of some samples, by (person, sample), counted from 0."""
    chance = np.random.default_rng(seed)
    for person in range(people):
        face = chance.integers(40, 200, 12)
        (folder / f"p{person}").mkdir(parents=True)
        for number in range(each):
            pixels = (face + chance.integers(-35, 35, 12)).astype(np.uint8)
            pixels[0] = (marks or {}).get((person, number), 50 + number)
            Image.fromarray(pixels[None]).save(folder / f"p{person}" / f"{number}.png")
    return folder


def matcher(kind="Plain", **settings):
    return {"python": f"{MATCHERS}:{kind}", "settings": settings}


def changes_for(driver=None, **system):
    """For the face template. Dots in a key are written as two underscores."""
    keys = {"matcher": driver or matcher(), "threshold": 110} | system
    return {f"systems.face.{key.replace('__', '.')}": value for key, value in keys.items()}


def new_study(folder, driver=None, **system):
    create(folder, plan_text("face", changes_for(driver, **system)))
    return approved(folder)


def approved(folder):
    for plug_in in trust.unapproved(load_plan(folder), folder):
        trust.approve(plug_in)
    return folder


def run_offline(folder, corpus=None, *, modality="face", passphrase=None, **options):
    """The first system's run, with a corpus's own names."""
    hooks = {name: options.pop(name) for name in ("progress", "stop") if name in options}
    request = offline.OfflineRequest(
        {modality: corpus} if corpus else {}, **{"workers": 2} | options
    )
    with Study(folder) as study:
        if corpus is None:
            study.unlock(passphrase)
        jobs = offline.jobs(study, request, print)
        run = offline.run(study, jobs, request, **hooks)[0]
    return traced(run, folder, corpus) if corpus else run


def traced(run, study, corpus):
    """The run with the names that `muster corpus trace` gives for its aliases."""
    with Snapshot(study) as records:
        files = corpora.trace_files(records, run.layout.setup.modality, corpus)
    names = {subject: file.parent.name for subject, _, file in files}
    names |= {label: file.name for _, label, file in files}
    people = [replace(p, subject=names.get(p.subject, p.subject)) for p in run.layout.people]
    entries = [
        replace(e, subject=names.get(e.subject, e.subject), label=names.get(e.label, e.label))
        for e in run.layout.entries
    ]
    return replace(run, layout=replace(run.layout, people=people, entries=entries))


def invoke(*arguments):
    """A command in this process, which is quicker than starting another."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def started(*arguments, stdout=subprocess.PIPE):
    """`muster offline` in a process of its own, to watch or to kill."""
    command = [sys.executable, "-m", "muster_app", "offline", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes)


def stored_scores(study, corpus):
    (file,) = runs.files(study)
    return scores_of(traced(runs.load(file), study, corpus))


def scores_of(run):
    """By the probe's subject, its label, and the reference's subject. No score is left out."""
    layout = run.layout
    matrix = np.frombuffer(run.scores).reshape(len(layout.probes), len(layout.gallery))
    return {
        (probe.subject, probe.label, owner): score
        for probe, row in zip(layout.probes, matrix.tolist(), strict=True)
        for owner, score in zip(layout.gallery, row, strict=True)
        if not math.isnan(score)
    }


def expected_scores(corpus, enrolled=1):
    """For a corpus in which every sample is usable."""
    pixels = {
        person.name: {file.name: Image.open(file).tobytes() for file in sorted(person.iterdir())}
        for person in sorted(corpus.iterdir())
    }
    references = {who: b"".join(list(own.values())[:enrolled]) for who, own in pixels.items()}
    return {
        (who, label, owner): offline_matchers.distance(probe, reference)
        for who, own in pixels.items()
        for label, probe in list(own.items())[enrolled:]
        for owner, reference in references.items()
    }


def double_loop(driver_class, corpus, enrolled=1):
    """One of Muster's own matchers in this process, with nothing of the offline engine."""
    driver, usable = driver_class(), {}
    driver.open()
    for who, paths in list_corpus(corpus).subjects.items():
        found = {path.name: driver.extract(load_sample(path)).data for path in paths}
        usable[who] = [(label, data) for label, data in found.items() if data]
    references = {
        who: driver.make_reference([data for _, data in own[:enrolled]])
        for who, own in usable.items()
    }
    scores = {}
    for who, own in usable.items():
        for label, probe in own[enrolled:]:
            for owner, reference in references.items():
                scores[who, label, owner] = driver.compare(probe, [reference])[0]
    return scores


def calls(log, name):
    """The process id and arguments of each call of this name in a test matcher's log."""
    lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    return [line[1:] for line in lines if line[:1] == [name]]
