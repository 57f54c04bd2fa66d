"""Offline runs on a study's own samples, and what the rest of the study's life does to them."""

import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from muster_analysis.offline.results import offline_results
from muster_app.operations.rehearsing import rehearsal
from muster_station.crew import members
from muster_station.desk import corrections, verdicts
from muster_station.plan.load import parse_plan
from muster_station.store.erasure import erasure
from muster_station.store.offline import runs
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from tests.support.offline import (
    approved,
    calls,
    changes_for,
    expected_scores,
    invoke,
    matcher,
    new_study,
    run_offline,
    scores_of,
    write_corpus,
)
from tests.support.studies import PASSPHRASE, open_rehearsal, plan_text, query


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Six people's visits, played from a corpus, and then run offline."""
    root = tmp_path_factory.mktemp("played")
    corpus, changes = write_corpus(root / "corpus", 6, 12), changes_for(matcher(log="calls.log"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUSTER_CONFIG", str(root / "settings"))
        with open_rehearsal(root / "s", plan_text("face", changes)) as study:
            approved(study.folder)
            rehearsal.simulate(study, 6, {"face": corpus})
        run_offline(root / "s")
    (root / "s" / "calls.log").unlink()
    return root


@pytest.fixture
def study(played, tmp_path):
    return approved(shutil.copytree(played / "s", tmp_path / "s"))


def test_each_instance_has_a_run_and_a_corpus_of_its_own(tmp_path):
    corpus, folder = write_corpus(tmp_path / "corpus", 6, 12), tmp_path / "s"
    changes = changes_for(matcher())
    name = next(iter(parse_plan(plan_text("face", changes)).systems))
    changes |= {f"systems.{name}.instances": ["left", "right"], "visits.2": None}
    with open_rehearsal(folder, plan_text("face", changes)) as opened:
        approved(folder)
        rehearsal.simulate(opened, 3, {"face": corpus})
    found = json.loads(invoke("offline", folder, "--json").stdout)["systems"]
    assert list(found) == [f"{name} ({side} samples of {name})" for side in ("left", "right")]
    sql = """SELECT p.id FROM presentations p JOIN attempts a ON a.id = attempt_id
        JOIN transactions t ON t.id = transaction_id WHERE instance = ?"""
    for layout in (runs.load(file).layout for file in runs.files(folder)):
        own = query(folder, sql, layout.setup.origin.place.rpartition("/")[2])
        assert sorted(layout.gallery) == subjects(folder)
        assert {entry.label for entry in layout.entries} == {id for (id,) in own}
    export = ("corpus", "export", folder, tmp_path / "out", "--system")
    assert f'"{name}/left"' in invoke(*export, name).output
    assert invoke(*export, f"{name}/left").exit_code == 0


def subjects(study):
    return [row[0] for row in query(study, "SELECT subject FROM subjects ORDER BY 1")]


def only_run(study):
    (file,) = runs.files(study)
    return runs.load(file)


def offline_bytes(study):
    return b"".join(file.read_bytes() for file in (study / "offline").iterdir())


def erase(study, subject):
    assert invoke("crew", "erase", study, subject, "--yes").exit_code == 0


def verified(study):
    done = invoke("verify", study)
    return done.exit_code == 0 or done.output


def test_own_samples_give_the_scores_of_the_files_that_were_played(played, study):
    run = run_offline(study)
    distinct = query(study, "SELECT count(DISTINCT sample_sha256) FROM presentations")[0][0]
    assert len(scores_of(run)) == (distinct - 6) * 6
    assert set(scores_of(run).values()) <= set(expected_scores(played / "corpus").values())
    assert not (study / "calls.log").exists(), "the vault had the features"
    assert [file.name for file in (study / "offline").iterdir()] == [f"run-{run.id}.db"]


def test_own_samples_need_the_passphrase(tmp_path, monkeypatch):
    with open_rehearsal(tmp_path / "s", plan_text(), passphrase=PASSPHRASE) as study:
        rehearsal.simulate(study, 2, {})
    arguments = "offline", tmp_path / "s", "--system", "face-c"
    assert "needs the study's passphrase" in invoke(*arguments).stderr
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    assert invoke(*arguments).exit_code == 0


def test_samples_without_consent_or_of_a_void_transaction_are_left_out(study):
    first, second, *_ = subjects(study)
    with Study(study) as opened:
        opened.unlock(None)
        members.record_consent(opened, first, opened.plan, {"keep_samples": False})
        genuine = next(t for t in opened.transactions.of(second) if t.kind == "genuine")
        corrections.void(opened, genuine.id, "wrong_subject")
    report = invoke("report", study, "--technology", "--out", study / "r.html")
    assert report.exit_code == 0 and "was run before" in (study / "r.html").read_text()
    layout = run_offline(study).layout
    assert {e.reason for e in layout.entries if e.subject == first} == {"lacks consent"}
    assert first not in layout.gallery
    assert {e.subject for e in layout.entries if "void" in e.reason} == {second}


def test_erasure_takes_the_person_out_as_probe_and_as_reference(study, tmp_path):
    gone, before = subjects(study)[2], scores_of(only_run(study))
    assert invoke("backup", study, tmp_path / "b").exit_code == 0
    assert scores_of(only_run(tmp_path / "b")) == before
    erase(study, gone)
    kept = {row[0] for row in query(study, "SELECT id FROM presentations")}
    after = {k: v for k, v in before.items() if gone not in (k[0], k[2]) and k[1] in kept}
    theirs = {score for pair, score in before.items() if gone in pair} - set(after.values())
    assert len(theirs) > 30
    for copy in (study, tmp_path / "b"):
        held = offline_bytes(copy)
        assert scores_of(only_run(copy)) == after
        assert gone.encode() not in held
        assert not any(struct.pack("<d", score) in held for score in theirs)
        assert verified(copy) is True
    assert not list((study / "vault").rglob(f"{gone}*"))
    assert set(after.values()) <= set(scores_of(run_offline(study)).values())


def test_erasure_reaches_an_unfinished_run_and_removes_a_damaged_one(study):
    (file,) = runs.files(study)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("DELETE FROM about WHERE key = 'seal'")
        connection.execute("DELETE FROM scores WHERE probe % 2")
    file.with_name("run-0.db").write_bytes(file.read_bytes()[:5000])
    erase(study, gone := subjects(study)[0])
    assert runs.files(study) == [file] and gone.encode() not in offline_bytes(study)


def test_features_go_with_withdrawn_samples(study):
    first, second, *_ = subjects(study)
    with Study(study) as opened:
        opened.unlock(None)
        assert opened.vault.files.features(first)
        erasure.withdraw_samples(opened, first)
        assert not opened.vault.files.features(first) and opened.vault.files.features(second)
    assert verified(study) is True


def test_a_merge_carries_runs_over_and_brings_no_erased_person_back(study, tmp_path):
    a, b, before = tmp_path / "a", tmp_path / "b", scores_of(only_run(study))
    assert invoke("split", study, a, b).exit_code == 0
    other = run_offline(approved(b), seed=1)
    assert invoke("merge", tmp_path / "whole", a, b).exit_code == 0
    assert [scores_of(runs.load(f)) for f in runs.files(tmp_path / "whole")] == [before] * 2
    assert verified(tmp_path / "whole") is True
    erase(a, gone := subjects(study)[1])
    assert gone in other.layout.gallery
    for out, copies in ((tmp_path / "new", (b, a)), (a, (b,)), (b, (a,))):
        assert invoke("merge", out, *copies).exit_code == 0
        assert gone.encode() not in offline_bytes(out) and runs.files(out)
        assert verified(out) is True


@pytest.mark.parametrize("resealed", [False, True])
def test_an_edited_score_is_found_and_is_in_no_report(study, resealed):
    (file,) = runs.files(study)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE scores SET scores = zeroblob(48) WHERE probe = 3")
        connection.commit()
        if resealed:
            with runs.RunFile(file) as run:
                seal = run._read().seal
            connection.execute("UPDATE about SET value = ? WHERE key = 'seal'", (seal,))
    assert file.name in verified(study)
    assert file.name in invoke("report", study, "--technology").stderr
    assert file.name in invoke("offline", study).stderr
    assert invoke("offline", study, "--fresh").exit_code == 0
    assert verified(study) is True


def test_an_exported_corpus_gives_the_same_results_in_another_study(study, tmp_path):
    corpus, later = tmp_path / "out", new_study(tmp_path / "later")
    assert invoke("corpus", "export", study, corpus).exit_code == 0
    assert "already exists" in invoke("corpus", "export", study, corpus).stderr
    assert query(study, "SELECT detail FROM events WHERE kind = 'export'") == [(str(corpus),)]
    assert invoke("corpus", "import", later, corpus).exit_code == 0
    here, there = (json.loads(invoke("offline", s, "--json").stdout) for s in (study, later))
    assert there["rehearsal"]
    for key in ("mated", "non_mated", "eer", "cmc", "fnmr", "fmr", "elapsed_days", "segments"):
        assert there["systems"]["face"][key] == here["systems"]["face"][key], key


def test_a_changed_corpus_is_not_imported_and_its_changed_files_are_not_used(study, tmp_path):
    corpus, later = tmp_path / "out", new_study(tmp_path / "later")
    invoke("corpus", "export", study, corpus)
    first, second, *_ = subjects(study)
    (corpus / first / "002.png").replace(corpus / second / "003.png")
    shutil.copy(corpus / first / "003.png", corpus / first / "new.png")
    faults = [f"{first}/002.png is missing", f"{second}/003.png differs", "new.png is not in"]
    refused = invoke("corpus", "import", later, corpus)
    ran = invoke("offline", later, "--corpus", f"face={corpus}")
    assert (refused.exit_code, ran.exit_code) == (1, 0)
    for done in (refused, ran):
        assert [fault for fault in faults if fault not in done.stderr] == [], done.stderr


def test_a_run_on_the_studys_own_export_is_outdated_until_a_new_export(study, tmp_path):
    corpus = tmp_path / "out"

    def is_outdated():
        with Snapshot(study) as snapshot:
            found = offline_results(snapshot)
        (name,) = (n for n, run in found.runs.items() if run.setup.origin.kind == "export")
        assert (name in found.outdated) == (name in found.to_export)
        return name in found.outdated

    invoke("corpus", "export", study, corpus)
    before = run_offline(study, corpus)
    assert not is_outdated()
    (trial,) = query(study, "SELECT max(id) FROM transactions WHERE kind = 'genuine'")[0]
    with Study(study) as opened:
        opened.unlock(None)
        verdicts.give(opened, trial, verdicts.Ruling("void", "wrong_subject"))
    assert is_outdated()
    run_offline(study, corpus)
    assert is_outdated()
    shutil.rmtree(corpus)
    invoke("corpus", "export", study, corpus)
    assert len(run_offline(study, corpus).layout.probes) < len(before.layout.probes)
    assert not is_outdated()


def test_erasure_reaches_a_run_on_the_studys_own_export(study, tmp_path):
    corpus, gone = tmp_path / "out", subjects(study)[4]
    invoke("corpus", "export", study, corpus)
    assert gone in run_offline(study, corpus).layout.gallery
    erase(study, gone)
    assert gone.encode() not in offline_bytes(study)
    (study / "calls.log").unlink()
    run = run_offline(study, corpus)
    assert len(run.layout.gallery) == 5 and gone.encode() not in offline_bytes(study)
    assert len(calls(study / "calls.log", "extract")) == len(run.layout.probes) + 5
