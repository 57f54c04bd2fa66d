import io
import shutil
import sys
import threading
from collections import Counter

import pytest
from PIL import Image, PngImagePlugin

from muster_analysis.offline.measures import measure
from muster_drivers.matchers.dlib import DlibFaces
from muster_drivers.matchers.ge2e import Ge2e
from muster_drivers.matchers.nbis import Nbis
from muster_drivers.offline.pool import LocalPool, MatcherRecipe, RunStopped
from muster_station.errors import MusterError
from muster_station.offline import engine
from muster_station.plan.model import Analysis
from muster_station.plan.score_rule import ScoreRule
from muster_station.plan.systems import DriverPlan
from muster_station.store.study import create, write_plan
from muster_station.user_files import corpus as corpus_folder
from tests.support import needs
from tests.support import offline_matchers as m
from tests.support.models import installed_models  # noqa: F401
from tests.support.offline import (
    MATCHERS,
    approved,
    calls,
    changes_for,
    double_loop,
    expected_scores,
    matcher,
    new_study,
    run_offline,
    scores_of,
    write_corpus,
)
from tests.support.studies import plan_text

PROGRAM = {"command": [sys.executable, str(MATCHERS)]}


@pytest.mark.parametrize("driver", [matcher("Plain"), matcher("Batch"), PROGRAM])
def test_every_kind_of_matcher_gives_the_scores_of_a_double_loop(tmp_path, driver):
    corpus = write_corpus(tmp_path / "c", people=9, each=7)
    run = run_offline(new_study(tmp_path / "s", driver, enrolment__samples=2), corpus)
    assert scores_of(run) == expected_scores(corpus, enrolled=2)
    assert measure(run, Analysis()).restarts == 0


@pytest.mark.usefixtures("installed_models")
@pytest.mark.parametrize(
    ("modality", "name", "driver", "each", "enrolled"),
    [
        ("fingerprint", "fvc2002_db1_b", Nbis, 2, 1),
        ("face", "orl_faces", DlibFaces, 2, 1),
        ("voice", "speechocean762_adults", Ge2e, 5, 4),
    ],
)
def test_the_templates_run_on_real_samples(tmp_path, modality, name, driver, each, enrolled):
    subjects = corpus_folder.list_corpus(needs.data(f"samples/{name}")).subjects
    for who, paths in list(subjects.items())[:3]:
        (tmp_path / "c" / who).mkdir(parents=True)
        for path in paths[:each]:
            shutil.copy(path, tmp_path / "c" / who)
    create(tmp_path / "s", plan_text(modality))
    found = scores_of(run_offline(tmp_path / "s", tmp_path / "c", modality=modality, workers=1))
    assert len(found) == 9
    assert found == double_loop(driver, tmp_path / "c", enrolled)


def test_each_sample_is_extracted_once_and_each_pair_compared_once(tmp_path):
    corpus, log = write_corpus(tmp_path / "c"), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher(log=str(log)))
    first, seen = run_offline(study, corpus), log.read_text()
    pairs = Counter(tuple(call[1:]) for call in calls(log, "compare"))
    assert (len(calls(log, "extract")), len(pairs), max(pairs.values())) == (24, 18 * 6, 1)
    assert not [probe for probe, reference in pairs if probe == reference]
    assert run_offline(study, corpus).seal == first.seal
    assert log.read_text() == seen
    other_order = run_offline(study, corpus, seed=5)
    assert len(calls(log, "extract")) == 24
    assert other_order.layout.probes != first.layout.probes
    assert scores_of(other_order) == scores_of(first)
    run_offline(study, corpus, fresh=True)
    assert len(calls(log, "extract")) == 48


def test_a_new_threshold_needs_no_matcher_but_new_settings_do(tmp_path):
    corpus, log = write_corpus(tmp_path / "c"), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher(log=str(log)))
    first, seen = run_offline(study, corpus), log.read_text()
    write_plan(study, plan_text("face", changes_for(matcher(log=str(log)), threshold=90)))
    again = run_offline(study, corpus)
    assert (again.id, again.layout.setup.threshold, log.read_text()) == (first.id, 90, seen)
    write_plan(study, plan_text("face", changes_for(matcher(log=str(log), use=5))))
    assert scores_of(run_offline(approved(study), corpus)) != scores_of(first)
    assert len(calls(log, "extract")) == 48


def test_the_matcher_sees_a_seeded_shuffle_and_no_metadata(tmp_path):
    corpus, orders = write_corpus(tmp_path / "c"), []
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "p0")
    Image.open(io.BytesIO((corpus / "p0/1.png").read_bytes())).save(
        corpus / "p0/1.png", pnginfo=notes
    )
    for name in "ab":
        log = tmp_path / f"{name}.log"
        run_offline(new_study(tmp_path / name, matcher(log=str(log))), corpus, workers=1)
        orders.append([call[1:] for kind in ("extract", "compare") for call in calls(log, kind)])
    assert orders[0] == orders[1]
    extracted = [bytes.fromhex(pixels) for pixels, _ in orders[0][:24]]
    in_folder = [Image.open(file).tobytes() for file in sorted(corpus.glob("*/*"))]
    assert extracted != in_folder and sorted(extracted) == sorted(in_folder)
    assert {bytes.fromhex(info) for _, info in orders[0][:24]} == {b"{}"}


def test_a_batch_matcher_gets_its_gallery_once_and_many_probes_a_call(tmp_path):
    log = tmp_path / "log"
    study = new_study(tmp_path / "s", matcher("Batch", log=str(log)))
    run = run_offline(study, write_corpus(tmp_path / "c", each=9), workers=1)
    assert len(calls(log, "set_gallery")) == 1
    assert [len(call) - 1 for call in calls(log, "compare_gallery")] == [6] * 8
    counts = {name: s.count for name, s in measure(run, Analysis()).timings.items() if s.count}
    assert counts == {
        "enrolment": 6, "extraction": 48, "gallery": 1, "mated": 30, "non_mated": 90, "search": 48
    }  # fmt: skip


def test_scores_that_depend_on_the_gallery_stand_and_are_marked(tmp_path):
    run = run_offline(new_study(tmp_path / "s", matcher("Cohort")), write_corpus(tmp_path / "c"))
    assert max(scores_of(run).values()) == 1
    assert not any(single.agrees for search in run.searches for single in search.singles)


@pytest.mark.parametrize("kind", ["Plain", "Batch"])
def test_a_crash_or_a_hang_costs_only_its_own_comparison(tmp_path, kind):
    marks = {(0, 2): m.SPITEFUL, (1, 0): m.CRASHES, (2, 0): m.HANGS, (3, 1): m.CRASHES_EXTRACTION}
    corpus = write_corpus(tmp_path / "c", people=6, each=5, marks=marks)
    run = run_offline(new_study(tmp_path / "s", matcher(kind), answer_s=1), corpus)
    lost = {("p0", "2.png", "p1"), ("p0", "2.png", "p2")}
    lost |= {("p3", "1.png", f"p{n}") for n in range(6)}
    assert scores_of(run) == {k: v for k, v in expected_scores(corpus).items() if k not in lost}
    found = measure(run, Analysis())
    assert (found.failed_comparisons, found.rates["fta"].errors) == (2, 1)
    assert (found.timings["non_mated_failed"].count, found.timings["extraction_failed"].count) == (
        2,
        1,
    )


@pytest.mark.parametrize("broken", ["extract", "compare"])
def test_a_matcher_that_always_crashes_gives_an_error_and_no_result(tmp_path, broken):
    study = new_study(tmp_path / "s", matcher(broken=broken))
    corpus = write_corpus(tmp_path / "c", people=1, each=2)
    for _ in range(2):
        with pytest.raises(MusterError, match=r"failed on everything.*died"):
            run_offline(study, corpus)


def test_a_score_outside_the_declared_range_is_a_failed_comparison(tmp_path):
    corpus = write_corpus(tmp_path / "c")
    run = run_offline(new_study(tmp_path / "s", score_range={"most": 250}), corpus)
    within = {pair: score for pair, score in expected_scores(corpus).items() if score <= 250}
    assert scores_of(run) == within
    assert measure(run, Analysis()).failed_comparisons == 108 - len(within) > 0


def test_those_who_fail_to_enrol_still_probe(tmp_path):
    marks = {(0, 0): m.BLANK, (0, 1): m.BLANK, (1, 0): m.BLANK, (2, 0): m.NO_REFERENCE, (3, 0): 9}
    limits = {"presentations_per_attempt": 2, "attempts_per_transaction": 1, "transactions": 1}
    study = new_study(tmp_path / "s", enrolment=limits, least_quality=10)
    run = run_offline(study, write_corpus(tmp_path / "c", people=5, marks=marks))
    assert sorted(run.layout.gallery) == ["p1", "p3", "p4"]
    probes = Counter(probe.subject for probe in run.layout.probes)
    assert probes == {"p0": 2, "p1": 2, "p2": 4, "p3": 2, "p4": 3}
    assert len(scores_of(run)) == 13 * 3
    fte = measure(run, Analysis()).rates["fte"]
    assert (fte.errors, fte.trials) == (2, 5)


def test_only_probes_go_unrated_and_only_where_no_rule_reads_their_quality(tmp_path):
    corpus, log = write_corpus(tmp_path / "c", marks={(0, 0): m.BLANK}), tmp_path / "log"
    run = run_offline(new_study(tmp_path / "a", matcher("Quick", log=str(log))), corpus)
    rated = Counter((entry.role, entry.quality is not None) for entry in run.layout.entries)
    assert rated == {("reference", True): 6, ("enrolment", False): 1, ("probe", False): 17}
    assert len(calls(log, "extract")) == 24
    strict = run_offline(new_study(tmp_path / "b", matcher("Quick"), least_quality=1), corpus)
    assert None not in {probe.quality for probe in strict.layout.probes}
    assert scores_of(strict) == scores_of(run)


def test_an_open_set_keeps_its_share_of_people_out(tmp_path):
    run = run_offline(new_study(tmp_path / "s", mode="open_set"), write_corpus(tmp_path / "c", 8))
    rates = measure(run, Analysis()).rates
    assert (len(run.layout.gallery), rates["fpir"].trials, rates["fnir"].trials) == (6, 8, 18)
    assert rates["fte"].trials == 6


def test_bad_files_are_counted_and_named_and_the_run_goes_on(tmp_path, monkeypatch):
    corpus = write_corpus(tmp_path / "c", people=7)
    clean = expected_scores(corpus)
    for person, name in enumerate(["1.TIF", "1.Bmp", "1.pgm", "1.PNG"]):
        file = corpus / f"p{person}/1.png"
        image = Image.open(io.BytesIO(file.read_bytes()))
        file.unlink()
        image.save(file.with_name(name))
    (corpus / "p0/0 empty.png").touch()
    (corpus / "p1/0 cut.png").write_bytes((corpus / "p1/0.png").read_bytes()[:40])
    (corpus / "p2/0 huge.jpg").write_bytes(bytes(5001))
    (corpus / "p3/notes.txt").write_bytes(b"x")
    Image.open(corpus / "p4/0.png").save(corpus / "p4/9.bmp")
    shutil.copy(corpus / "p5/3.png", corpus / "p6/9.png")
    monkeypatch.setattr(corpus_folder, "MOST_BYTES", 5000)
    run = run_offline(new_study(tmp_path / "s"), corpus)
    found = measure(run, Analysis())
    assert {(e.subject, e.label, e.role, e.reason[:10]) for e in found.removed} == {
        ("p0", "0 empty.png", "at_source", "is empty"),
        ("p1", "0 cut.png", "at_source", "is damaged"),
        ("p2", "0 huge.jpg", "excluded", "is larger "),
        ("p4", "9.bmp", "excluded", "repeats an"),
        ("p5", "3.png", "excluded", "is filed u"),
        ("p6", "9.png", "excluded", "is filed u"),
    }
    assert run.layout.setup.origin.passed_over == ("p3/notes.txt",)
    assert found.at_source == (2, 29)
    kept = [score for pair, score in clean.items() if pair[:2] != ("p5", "3.png")]
    assert sorted(scores_of(run).values()) == sorted(kept)


def test_a_corpus_without_one_usable_file_is_refused(tmp_path):
    (tmp_path / "c" / "p").mkdir(parents=True)
    (tmp_path / "c" / "p" / "1.png").write_text("text")
    with pytest.raises(MusterError, match=r"no sample can be used.*p/1.png is damaged"):
        run_offline(new_study(tmp_path / "s"), tmp_path / "c")


def test_no_job_is_lost_when_the_workers_become_fewer(tmp_path):
    recipe = MatcherRecipe(DriverPlan(driver="simulated"), tmp_path, 10, ScoreRule("similarity", 0))
    with LocalPool(recipe, 2, threading.Event()) as pool:
        done = []
        for key, _ in pool.each("open", ((number, ()) for number in range(20))):
            done.append(key)
            pool.workers = 1
    assert sorted(done) == list(range(20))


def test_a_stopped_run_goes_on_from_where_it_was(tmp_path):
    corpus, log, stop = write_corpus(tmp_path / "c", each=6), tmp_path / "log", threading.Event()
    study = new_study(tmp_path / "s", matcher(log=str(log)))

    def stop_half_way(stage, done, total):
        if stage == "Comparisons of face" and 2 * done >= total:
            stop.set()

    with pytest.raises(RunStopped):
        run_offline(study, corpus, progress=stop_half_way, stop=stop)
    log.unlink()
    run = run_offline(study, corpus)
    assert scores_of(run) == expected_scores(corpus)
    assert (len(calls(log, "extract")), len(calls(log, "compare")), len(run.sittings)) == (0, 90, 2)


def test_a_run_past_the_limit_is_refused_before_any_extraction(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "MOST_COMPARISONS", 100)
    study = new_study(tmp_path / "s", matcher(log=str(tmp_path / "log")))
    with pytest.raises(MusterError, match="over 100 comparisons"):
        run_offline(study, write_corpus(tmp_path / "c"))
    assert not (tmp_path / "log").exists()


def test_a_copy_of_the_study_holds_no_readable_features(tmp_path):
    corpus = write_corpus(tmp_path / "c")
    run_offline(new_study(tmp_path / "s"), corpus)
    files = [file for file in (tmp_path / "s").rglob("*") if file.is_file()]
    held = b"".join(file.read_bytes() for file in files)
    assert not any(Image.open(file).tobytes() in held for file in corpus.glob("*/*"))
    if sys.platform != "win32":
        assert {file.stat().st_mode & 0o77 for file in files} == {0}
