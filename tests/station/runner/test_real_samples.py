"""Whole studies on public corpora, checked against the libraries called directly."""

import functools
import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest

from muster_drivers.capture.sample_files import load_sample
from muster_drivers.matchers import models
from muster_station.store.vault.subject_files import sha256
from muster_station.user_files.corpus import list_corpus
from tests.support import needs
from tests.support.models import installed_models  # noqa: F401
from tests.support.studies import muster, query, simulated

pytestmark = pytest.mark.usefixtures("installed_models")
JOINED = """FROM transactions t JOIN attempts a ON a.transaction_id = t.id
    JOIN presentations p ON p.attempt_id = a.id"""


def files_by_digest(corpus):
    files = [file for files in list_corpus(corpus).subjects.values() for file in files]
    return {sha256(load_sample(file).data): file for file in files}


def comparisons(study, corpus):
    """Each comparison as its probe's file, its reference's file, its kind and its score."""
    files = files_by_digest(corpus)
    enrolled = dict(
        query(study, f"SELECT subject, sample_sha256 {JOINED} WHERE p.outcome = 'enrolled'")
    )
    rows = query(study, f"SELECT sample_sha256, claimed, kind, score {JOINED} WHERE score NOT NULL")
    made = [(files[probe], files[enrolled[claimed]], *rest) for probe, claimed, *rest in rows]
    assert max(Counter(row[:2] for row in made).values()) == 1
    for probe, reference, kind, _ in made:
        assert probe != reference and (probe.parent == reference.parent) == (kind == "genuine")
    return made


def through_the_commands(study, modality, corpus, *options):
    assert muster("new", study, "--template", modality).returncode == 0
    run = muster("simulate", study, "--corpus", f"{modality}={corpus}", "--seed", 1, *options)
    assert run.returncode == 0, run.stderr
    return json.loads(muster("results", study, "--json").stdout)["systems"][modality]


@functools.cache
def face_library():
    import dlib

    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(models.locate(models.FACE_LANDMARKS))),
        dlib.face_recognition_model_v1(str(models.locate(models.FACE_NETWORK))),
    )


@functools.cache
def embedding(file):
    detect, landmarks, network = face_library()
    padded = cv2.copyMakeBorder(cv2.imread(str(file)), *[24] * 4, cv2.BORDER_REPLICATE)
    rgb = cv2.resize(padded, None, fx=2, fy=2)
    face = max(detect(rgb, 0), key=lambda box: box.area())
    return np.array(network.compute_face_descriptor(rgb, landmarks(rgb, face)))


def test_fingerprint_scores_equal_nbis(tmp_path):
    corpus = needs.data("samples/fvc2002_db1_b")
    needs.package("nbis")
    import nbis

    results = through_the_commands(tmp_path / "s", "fingerprint", corpus, "--subjects", 5)
    settings = nbis.NbisExtractorSettings(
        min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    minutiae = functools.cache(nbis.new_nbis_extractor(settings).extract_minutiae_from_image_file)
    made = comparisons(tmp_path / "s", corpus)
    assert len(made) > 55 and results["fte"]["trials"] == 5
    for probe, reference, _, score in made:
        assert score == minutiae(str(probe)).compare(minutiae(str(reference)))


def test_face_scores_equal_dlib(tmp_path):
    corpus = needs.data("samples/orl_faces")
    results = through_the_commands(tmp_path / "s", "face", corpus, "--subjects", 4)
    made = comparisons(tmp_path / "s", corpus)
    assert len(made) > 40 and results["frr"]["trials"] == 16
    for probe, reference, _, score in made:
        assert score == pytest.approx(np.linalg.norm(embedding(probe) - embedding(reference)), 1e-9)


@pytest.mark.parametrize("mode", ["open_set", "closed_set"])
def test_stored_ranks_agree_with_brute_force(tmp_path, mode):
    corpus = needs.data("samples/orl_faces")
    changes = {"systems.face.mode": mode, "visits.2": None}
    study = simulated(
        tmp_path / "s", 12, template="watchlist", changes=changes, corpora={"face": corpus}
    )
    files = files_by_digest(corpus)
    enrolled = query(study, f"SELECT subject, sample_sha256 {JOINED} WHERE p.outcome = 'enrolled'")
    gallery = {subject: embedding(files[digest]) for subject, digest in enrolled}
    assert len(gallery) == (9 if mode == "open_set" else 12)
    columns = "a.id, subject, kind, sample_sha256, mate_rank, gallery_size, a.outcome"
    searches = query(study, f"SELECT {columns} {JOINED} WHERE gallery_size")
    assert {row[2] for row in searches} == {
        "genuine",
        "impostor" if mode == "open_set" else "genuine",
    }
    for attempt, subject, kind, digest, mate_rank, size, outcome in searches:
        distance = {s: np.linalg.norm(embedding(files[digest]) - e) for s, e in gallery.items()}
        ranked = sorted(distance, key=distance.get)
        stored = query(
            study, "SELECT candidate FROM candidates WHERE attempt_id = ? ORDER BY rank", attempt
        )
        assert [row[0] for row in stored] == ranked and size == len(gallery)
        assert mate_rank == (ranked.index(subject) + 1 if kind == "genuine" else None)
        returned = mode == "closed_set" or distance[ranked[0]] <= 0.5
        assert (outcome == "match") == (returned and mate_rank in (None, 1))


def test_a_voice_study_on_real_speech(tmp_path):
    corpus = needs.data("samples/speechocean762_adults")
    results = through_the_commands(tmp_path / "s", "voice", corpus, "--subjects", 12)
    assert results["fnmr_first"]["trials"] > 30 and results["fnmr_first"]["value"] < 0.2
    assert results["fmr_first"]["trials"] > 40 and results["fmr_first"]["value"] < 0.05
    reasons = "SELECT kind, impostor_level, reason FROM transactions WHERE disposition = 'not_run'"
    assert set(query(tmp_path / "s", reasons)) >= {
        ("genuine", None, "no_samples"),
        ("impostor", 2, "needs_a_person"),
    }


def test_nbis_fails_on_a_tiny_image_and_is_restarted(tmp_path):
    """At 4 x 4 it always gives an error. At 8 x 8 it overruns its memory, and may not crash."""
    corpus = tmp_path / "corpus"
    for finger in ("101", "102"):
        shutil.copytree(
            needs.data("samples/fvc2002_db1_b") / finger,
            corpus / finger,
            copy_function=shutil.copyfile,
        )
    (corpus / "101").chmod(0o700)
    cv2.imwrite(
        str(corpus / "101/2.png"), np.random.default_rng(0).integers(0, 255, (4, 4), np.uint8)
    )
    changes = {"visits": [{}, {"genuine": 2}]}
    study = simulated(
        tmp_path / "s", 2, template="fingerprint", changes=changes, corpora={"fingerprint": corpus}
    )
    assert query(
        study,
        "SELECT disposition, reason FROM transactions WHERE visit = 2 ORDER BY subject, id",
    ) == [
        ("undecided", "system_failure"),
        *[("decided", "result")] * 3,
    ]
    assert query(study, "SELECT stage FROM attempts WHERE reason = 'system_failure'") == [
        ("extraction",)
    ]
