import json

import pytest

from muster_app.operations.rehearsing import rehearsal
from muster_station.offline import engine, sources
from muster_station.plan.load import parse_plan
from muster_station.store.study import Study, create
from muster_station.user_files.corpus import list_corpus
from tests.support import needs
from tests.support.devices.scans import save_scan
from tests.support.offline import calls, invoke, matcher, new_study, run_offline, write_corpus
from tests.support.studies import plan_text, query

SCANS = {1: (500, 8), 2: (385, 12), 6: (1000, 8)}
"""Presses that match each other, with the resolution and depth that each is saved at."""
TOLD = "2 at 385 dpi; 2 at 500 dpi; 2 at 1,000 dpi."


def scans(folder, presses=SCANS, **options):
    needs.package("nbis")
    for finger in ("101", "102"):
        for press, form in presses.items():
            name = f"{finger}/{press}.png"
            save_scan(needs.data(f"samples/fvc2002_db1_b/{name}"), folder / name, *form, **options)
    return f"fingerprint={folder}"


def plan(source="uru4500"):
    system = {"modality": "fingerprint", "source": source, "matcher": "nbis", "threshold": 25}
    return plan_text("fingerprint", {"systems": {"prints": system}, "visits": [{}, {"genuine": 2}]})


def errors_offline(study, corpus):
    done = invoke("offline", study, "--corpus", corpus, "--workers", 1, "--json")
    fnmr = json.loads(done.stdout)["systems"]["prints"]["at_threshold"]["fnmr"]
    assert fnmr["trials"] == 4
    return fnmr["errors"], done.stderr


def test_mixed_prints_match_offline_once_their_files_state_the_resolution(tmp_path):
    study = tmp_path / "study"
    create(study, plan())
    errors, told = errors_offline(study, scans(tmp_path / "c", stated=False))
    assert errors >= 3 and "6 unknown, which nbis takes to be 500 dpi" in told
    # The same pixels in the same place, so neither features nor scores may be taken up again.
    errors, told = errors_offline(study, scans(tmp_path / "c"))
    assert errors == 0 and TOLD in told


@pytest.mark.parametrize(
    ("driver", "told"), [("nb1010", "4 at 385 dpi; 2 at 1,000 dpi."), ("corpus", "6 at 385 dpi.")]
)
def test_a_corpus_s_dpi_overrides_the_files_and_a_reader_s_fills_in(tmp_path, driver, told):
    scans(tmp_path / "c", stated=False)
    scans(tmp_path / "c", {6: SCANS[6]})
    text = plan({"driver": driver, "settings": {"dpi": 385}})
    (notice,) = rehearsal.resolutions(parse_plan(text), {"prints": list_corpus(tmp_path / "c")})
    create(tmp_path / "study", text)
    with Study(tmp_path / "study") as study:
        found = sources.from_folder(study, tmp_path / "c", study.plan.systems["prints"])
    assert told in notice and told in found.collection.origin.facts.values()


def test_mixed_prints_match_in_visits_and_an_unknown_resolution_is_flagged(tmp_path):
    study, corpus = tmp_path / "study", scans(tmp_path / "c")
    scans(tmp_path / "c", {1: (500, 8)}, stated=False)
    create(study, plan())
    done = invoke("simulate", study, "--corpus", corpus)
    assert "2 at 385 dpi; 2 at 1,000 dpi; 2 unknown" in done.stderr
    assert query(study, "SELECT accepted FROM transactions WHERE kind = 'genuine'") == [(1,)] * 4
    flags = query(study, "SELECT count(*), flags FROM presentations GROUP BY flags ORDER BY 1")
    assert flags == [(2, "dpi_unknown"), (4, None)]


def test_features_of_an_earlier_revision_are_made_again(tmp_path, monkeypatch):
    corpus, log = write_corpus(tmp_path / "c", people=2, each=2), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher(log=str(log)))
    for revision, extracted in [(1, 4), (1, 4), (2, 8)]:
        monkeypatch.setattr(engine, "_IMAGE_REVISION", revision)
        run_offline(study, corpus, workers=1)
        assert len(calls(log, "extract")) == extracted


def test_what_nbis_assumes_is_not_said_of_a_plug_in(tmp_path):
    changed = plan().replace('matcher = "nbis"', 'matcher = { python = "own.py:Own" }')
    corpora = {"fingerprint": write_corpus(tmp_path, 1, 2)}
    own = parse_plan(changed)
    (told,) = rehearsal.resolutions(own, rehearsal.listed(own, corpora, tmp_path))
    assert "2 unknown." in told
