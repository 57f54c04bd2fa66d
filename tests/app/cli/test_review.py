"""`muster review` on a corpus, and what a verdict on its files does to offline results."""

import json
import shutil

import numpy as np
import pytest

from muster_analysis.offline.results import offline_results
from muster_analysis.report import document as d
from muster_analysis.report.profiles.building import build
from muster_app.operations.offline import OfflineRequest
from muster_app.operations.review import cases, corpora
from muster_app.operations.review.finding import Findings, errors_of
from muster_drivers.capture.blank import is_blank
from muster_drivers.encoding import encode_audio, encode_image
from muster_station.desk.verdicts import Ruling
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from tests.support.offline import invoke, new_study, run_offline, write_corpus


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "c", people=14, each=6)


def review(*arguments):
    done = invoke("review", *arguments, "--json")
    assert done.exit_code == 0, done.output
    return {(s["kind"], *sorted(s["subjects"])): s["files"] for s in json.loads(done.stdout)}


def test_each_kind_is_found_under_the_corpus_s_own_names(tmp_path, corpus):
    study = new_study(tmp_path / "s")
    assert "no scores to review" in invoke("review", study).output
    (corpus / "p1/5.png").replace(corpus / "p2/9.png")
    (corpus / "p13/1.png").replace(corpus / "p3/0.png")
    shutil.rmtree(corpus / "p13")
    (corpus / "again").mkdir()
    for name in ("3.png", "4.png", "5.png"):
        (corpus / "p4" / name).replace(corpus / "again" / name)
    shutil.copytree(corpus / "p7", corpus / "copy")
    shutil.copy(corpus / "p5/1.png", corpus / "p5/7.png")
    (corpus / "p6/2.png").write_bytes(b"")
    found = review(study, "--corpus", f"face={corpus}")
    expected = {
        ("wrong_person", "p1", "p2"): ["9.png"],
        ("bad_enrolment", "p3"): ["0.png"],
        ("repeated_sample", "p5"): ["7.png"],
        ("empty_sample", "p6"): ["2.png"],
    }
    assert expected.items() <= found.items()
    assert {("same_person", "again", "p4"), ("same_person", "copy", "p7")} <= found.keys()
    assert review(study) == found
    shutil.rmtree(corpus)
    assert "Give it with --corpus face=FOLDER" in invoke("review", study).stderr


def test_offline_results_follow_a_void_file(tmp_path, corpus):
    folder = new_study(tmp_path / "s")
    (corpus / "p9/5.png").replace(corpus / "p2/9.png")
    with Study(folder) as study:

        def scored():
            asked = corpora.requests(study, OfflineRequest({"face": corpus}), print)
            return corpora.score(study, asked)

        first = scored()
        (before,) = offline_results(study).runs.values()
        for key in ("fnmr", "fmr", "frr", "rank_miss", "fnir_at_rank", "fpir_mates_removed"):
            assert len(errors_of(study, before.run.id, key)) == before.rates[key].errors > 0
        queue = Findings(folder, first).queue()
        assert [case.origin for case in queue].count("random") == 5
        (case,) = (case for case in queue if case.origin == "wrong_person")
        assert (case.subject, case.trial, case.closest) == ("p2", "9.png", "p9")
        cases.rule(study, case, cases.exhibits(study, case)[0], Ruling("void", "wrong_subject"))
        assert case not in Findings(folder, first).queue()
        assert offline_results(study).outdated == ["face"]
        assert not Findings(folder, scored()).suspects
        results = offline_results(study)
    after = results.runs["face"].rates["fnmr"]
    assert not results.outdated and after.errors == before.rates["fnmr"].errors - 1
    with Snapshot(folder) as snapshot:
        sections = build("technology", snapshot, None, None)[0].sections
    tables = [b for section in sections for b in section.blocks if type(b) is d.Table]
    (rates,) = (table for table in tables if "before and after" in table.caption)
    (row,) = (row for row in rates.rows if row[1].text == "FNMR")
    assert f"of {after.trials + 1}" in row[2].detail and f"of {after.trials}" in row[3].detail
    assert b"9.png" not in (folder / "study.db").read_bytes()
    moved = run_offline(folder, corpus.rename(tmp_path / "moved"))
    assert len(moved.layout.probes) == len(results.runs["face"].run.layout.probes)


def test_a_blank_sample_is_told_from_a_faint_one():
    noise = np.random.default_rng(0).normal(0, 8, (200, 200))
    faint = 128 + noise + 20 * (np.hypot(*np.ogrid[-100:100, -100:100]) < 50)
    assert is_blank(encode_image((128 + noise).astype(np.uint8)))
    assert not is_blank(encode_image(faint.astype(np.uint8)))
    hiss = 10 * noise.ravel()
    assert is_blank(encode_audio(hiss.astype(np.int16), 16_000))
    hiss[:8000] *= 6
    assert not is_blank(encode_audio(hiss.astype(np.int16), 16_000))
