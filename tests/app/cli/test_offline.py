"""`muster offline` as a user runs it."""

import csv
import json
from pathlib import Path

import pytest

from muster_app.operations.pace import Pace
from muster_station.store.offline import runs
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create, write_plan
from tests.support.devices.driving import is_running, until
from tests.support.offline import (
    approved,
    calls,
    changes_for,
    expected_scores,
    invoke,
    matcher,
    new_study,
    run_offline,
    started,
    stored_scores,
    write_corpus,
)
from tests.support.offline_cluster import loopback_cluster
from tests.support.safekeeping import plain_bytes
from tests.support.studies import muster, plan_text, simulated


def all_ended(log):
    return not any(is_running(int(call[0])) for call in calls(log, "compare"))


def test_a_fresh_study_needs_no_passphrase_and_stays_unbegun(tmp_path):
    corpus, study = write_corpus(tmp_path / "c"), new_study(tmp_path / "s")
    (corpus / "p1" / "notes.txt").touch()
    (corpus / "p2" / "7.jpg").write_text("not an image")
    done = muster("offline", study, "--corpus", f"Face={corpus}", "--json")
    found = json.loads(done.stdout)["systems"]["face"]
    assert (found["mated"], found["non_mated"], found["cmc"][-1]) == (18, 90, 1)
    assert 0 <= found["eer"] < 0.1 and set(found["at_fmr"]["0.01"]) == {"threshold", "fmr", "fnmr"}
    assert found["corpus"]["failure_at_source"] == 1 / 25
    assert "p1/notes.txt" in done.stderr and "p2/7.jpg is damaged" in done.stderr
    assert not (study / "vault").exists()
    write_plan(study, plan_text("face", changes_for(threshold=5)))
    with Study(study) as opened:
        assert (opened.mode, opened.plan.systems["face"].threshold) == (None, 5)


def test_a_corpus_leaves_no_name_in_the_study_and_its_scores_can_be_traced(tmp_path):
    corpus, study = write_corpus(tmp_path / "c"), new_study(tmp_path / "s")
    for person in list(corpus.iterdir()):
        for file in list(person.iterdir()):
            file.rename(person / f"Surname {file.name}")
        person.rename(corpus / f"Surname {person.name}")
    (corpus / "Surname p1" / "Surname.txt").touch()
    (corpus / "Surname p2" / "Surname 9.jpg").write_text("not an image")
    (corpus / "Surname p9").mkdir()
    (corpus / "Surname p9" / "Surname.png").touch()
    option = "--corpus", f"face={corpus}"
    assert "Surname p2/Surname 9.jpg is damaged" in invoke("offline", study, *option).stderr
    assert invoke("report", study, "--out", study / "report.html").exit_code == 0
    assert b"surname" not in plain_bytes(study).lower()

    _, *rows = csv.reader(invoke("corpus", "trace", study, *option).stdout.splitlines())
    entries = runs.load(runs.files(study)[0]).layout.entries
    assert {(e.subject, e.label) for e in entries} == {(row[0], row[1]) for row in rows}
    assert {Path(row[2]) for row in rows} == set(corpus.glob("*/*.*g"))


def test_an_alias_cannot_be_worked_out_from_the_name_and_outlasts_other_folders(tmp_path):
    study = new_study(tmp_path / "s")

    def aliases(corpus):
        lines = invoke("corpus", "trace", study, "--corpus", f"face={corpus}").stdout.splitlines()
        return {alias for row in csv.reader(lines[1:]) for alias in row[:2]}

    whole = aliases(write_corpus(tmp_path / "a"))
    assert aliases(write_corpus(tmp_path / "fewer", people=4)) < whole
    assert not aliases(write_corpus(tmp_path / "namesakes", seed=1)) & whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no stored samples yet. For a folder of samples, run 'muster offline' with"),
        (["--corpus", "voice=c"], "No matcher takes 'voice'. The plan has: face."),
        (["--corpus", "face=nowhere"], "is not a folder"),
        (["--corpus", "face=c/p0"], "do not say whose sample"),
        (["--corpus", "face=c", "--system", "fase"], "No system 'fase'"),
    ],
)
def test_mistakes_are_explained(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(write_corpus(tmp_path / "c").parent)
    done = invoke("offline", new_study(tmp_path / "s"), *arguments)
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr


def test_a_plug_in_does_not_run_unapproved(tmp_path):
    corpus, log = write_corpus(tmp_path / "c"), tmp_path / "log"
    create(tmp_path / "s", plan_text("face", changes_for(matcher(log=str(log)))))
    arguments = "offline", tmp_path / "s", "--corpus", f"face={corpus}"
    assert "--approve" in invoke(*arguments).stderr and not log.exists()
    assert "Rank 1" in invoke(*arguments, "--approve").stdout


def test_the_simulated_systems_show_their_true_rates(tmp_path):
    study = simulated(tmp_path / "s", 24)
    printed = json.loads(invoke("offline", study, "--json", "--system", "voice-d").stdout)
    found = printed["systems"]["voice-d"]
    assert printed["rehearsal"] and found["non_mated"] > 5000
    assert 0.02 < found["fmr"]["value"] < 0.07 and 0.05 < found["fnmr"]["value"] < 0.16
    assert found["elapsed_days"]["least"] >= 6
    assert "REHEARSAL" in invoke("offline", study, "--system", "voice-d").stdout


def test_a_real_matcher_is_not_given_simulated_samples(tmp_path):
    done = invoke("offline", simulated(tmp_path / "s", 3, template="fingerprint"))
    assert done.exit_code == 1 and "only simulated" in done.stderr


def test_a_new_version_is_compared_with_the_earlier_one(tmp_path):
    corpus, study = write_corpus(tmp_path / "c", 25, 5), new_study(tmp_path / "s")
    later = new_study(tmp_path / "later", matcher(use=3))
    arguments = "offline", study, "--corpus", f"face={corpus}", "--json"
    assert json.loads(invoke(*arguments).stdout)["comparisons"] == []
    pairs = json.loads(invoke(*arguments, "--matchers", later).stdout)["comparisons"]
    (ranks,) = [pair for pair in pairs if pair["measure"] == "rank_miss"]
    assert ranks["systems"] == ["face (v99)", "face (v3)"]
    assert ranks["value"] < 0 and ranks["significant"]
    with Snapshot(study) as unchanged:
        assert unchanged.plan.systems["face"].matcher.settings == {}


def test_a_run_under_a_clock_in_the_future_does_not_hide_later_ones(tmp_path, monkeypatch):
    corpus, study = write_corpus(tmp_path / "c"), new_study(tmp_path / "s")
    with monkeypatch.context() as wrong:
        wrong.setattr(runs, "timestamp", lambda date: "2099-01-01T00:00:00.000Z")
        run_offline(study, corpus, seed=1)
    run_offline(study, corpus, seed=2)
    assert [setup.seed for setup in runs.current(study).values()] == [2]


def test_two_systems_of_one_modality_share_the_corpus(tmp_path):
    second = {"modality": "face", "source": "camera", "scores": "distance", "threshold": 60}
    changes = changes_for() | {"systems.other": second | {"matcher": matcher("Batch", use=6)}}
    create(tmp_path / "s", plan_text("face", changes))
    corpus = write_corpus(tmp_path / "c")
    done = invoke("offline", approved(tmp_path / "s"), "--corpus", f"face={corpus}")
    assert "face less other, paired by subject" in done.stdout


def test_a_run_that_was_killed_resumes_with_the_same_scores(tmp_path):
    corpus, log = write_corpus(tmp_path / "c", 8, 9), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher(log=str(log), pause_s=0.012))
    arguments = study, "--corpus", f"face={corpus}", "--workers", 1

    def has_saved():
        with runs.RunFile(runs.files(study)[0]) as run:
            return run.done()

    with started(*arguments) as process:
        until(lambda: runs.files(study) and has_saved(), 60)
        process.kill()
    until(lambda: all_ended(log))
    saved = len(has_saved())
    log.unlink()
    assert invoke("offline", *arguments[:3]).exit_code == 0
    assert stored_scores(study, corpus) == expected_scores(corpus)
    assert 0 < len(calls(log, "compare")) == (64 - saved) * 8
    assert not calls(log, "extract")


def test_a_cluster_that_loses_a_worker_gives_the_same_scores(tmp_path):
    corpus, log = write_corpus(tmp_path / "c", 8, 7), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher("Batch", log=str(log), pause_s=0.01))
    with loopback_cluster(tmp_path) as cluster:
        plain = "--scheduler", cluster.address, "--send-samples-unencrypted"
        with started(study, "--corpus", f"face={corpus}", *plain) as process:
            until(lambda: len({call[0] for call in calls(log, "compare")}) == 2, 60)
            cluster.processes[1].kill()
            _, told = process.communicate(timeout=120)
        assert process.returncode == 0, told
        until(lambda: all_ended(log))
    assert told.startswith("Samples and features will leave this machine")
    assert stored_scores(study, corpus) == expected_scores(corpus)


def test_the_time_left_leaves_out_what_an_earlier_run_did():
    times_s = iter([0, 10, 10])
    pace = Pace(lambda: next(times_s))
    assert pace.see("Comparisons", 9000, 10_000) and str(pace) == "Comparisons: 9,000 of 10,000"
    pace.see("Comparisons", 9200, 10_000)
    assert str(pace).endswith("about 40 s left")
