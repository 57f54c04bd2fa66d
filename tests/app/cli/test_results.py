"""muster results, and interim analyses from the command line."""

import json
import shutil

import pytest
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_station.desk import interim
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from tests.support.scripted import Scripted, Voided
from tests.support.studies import muster, plan_text, query, simulated

CLAIM = {"system": "a", "measure": "far", "below": 0.01}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    changes = {"claims": [CLAIM], "analysis.interim_after": [4, 100], "title": "[red]\x1b[2J漢字"}
    with Scripted(tmp_path_factory.mktemp("results") / "s", changes, systems="ab") as lab:
        first, *others = lab.enrolled(6)
        lab.visit(first, genuine=[Voided([20]), [55]])
        for subject in others:
            lab.visit(subject)
        lab.register(1)
    return lab.folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "s")


def results(*arguments):
    return CliRunner().invoke(main, ["results", *map(str, arguments)], catch_exceptions=False)


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_the_json_has_its_public_shape(folder):
    found = json.loads(muster("results", folder, "--json").stdout)
    assert (found["rehearsal"], list(found["systems"])) == (True, ["a", "b"])
    keys = ("fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar", "fnmr_first", "fmr_first")
    for key in keys:
        rate = found["systems"]["a"][key]
        assert {"errors", "trials", "subjects", "value", "low", "high", "method"} <= set(rate)
        assert (rate["subjects"], rate["value"]) == (6, 0)


def test_the_table_says_what_the_numbers_are(folder):
    shown = lines(done := results(folder))
    assert shown[0] == "[red] [2J漢字"
    assert shown[1].startswith("Rehearsal")
    assert "Unfinished: 6 transactions to come." in shown[2]
    assert "FRR transaction 0% 0 to 46% 0 6 6 6" in shown
    assert "Undecided: the FAR of a is shown neither" in done.stdout
    assert "count the transactions of each visit attended" in done.stdout


def test_full_prints_every_table(folder):
    shown = lines(results(folder, "--full"))
    assert any(line.startswith("with voids FRR 14.3%") for line in shown)
    assert "a genuine 7 1 6 0 0 0 1 0" in shown
    for title in ("Failure to enrol", "a by position", "Subjects at each visit", "Voids"):
        assert title in shown
    assert shown[shown.index("System Attempts FRR FAR GFRR GFAR") + 2].startswith("0 to 46%; 0/6")


def test_breakdowns_thresholds_and_models(folder):
    options = ["--by", "Gender", "--threshold", "a=60", "--reweight", "gender=female:100%"]
    shown = lines(results(folder, *options))
    assert {"a by gender", "a at the threshold 60", "a, modelled for gender: 100% female"} <= set(
        shown
    )
    assert any(line.startswith("FRR, at most 16.7%") for line in shown)
    assert any(line.startswith("Censored") for line in shown)
    found = json.loads(results(folder, *options, "--json").stdout)["systems"]["a"]
    assert found["by"]["gender"]["groups"]["female"]["frr"]["trials"] == 6
    assert found["at_thresholds"][0]["rates"]["frr"]["censored"] == 1
    assert found["reweighted"]["frr"]["method"].startswith("A model")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "shoe"], "no factor 'shoe'"),
        (["--threshold", "c=1"], "no system 'c'"),
        (["--threshold", "60"], "SYSTEM=T"),
        (["--threshold", "a=0,5"], "with a point"),
        (["--threshold", "a=nan"], "not a number"),
        (["--rows", "a=eer"], "no measure 'eer'"),
        (["--reweight", "gender=female"], "GROUP:SHARE"),
        (["--reweight", "gender=female:-1"], "0 or more"),
    ],
)
def test_bad_options_print_no_results(folder, options, message):
    done = results(folder, *options)
    assert (bool(done.exit_code), done.stdout) == (True, "")
    assert message in done.stderr


def test_a_folder_that_is_no_study_is_refused(tmp_path):
    done = results(tmp_path)
    assert done.exit_code == 1
    assert "plan.toml" in done.stderr


def test_an_unused_study_has_no_interim_analysis_and_stays_unused(tmp_path):
    create(tmp_path / "s", plan_text())
    assert "No visit has been held" in results(tmp_path / "s", "--interim").stderr
    assert not (tmp_path / "s" / "study.db").exists()


def test_it_works_beside_an_open_station_and_changes_nothing(folder):
    with Study(folder):
        before = (folder / "study.db").read_bytes()
        assert muster("results", folder).returncode == 0
        refused = muster("results", folder, "--interim")
        assert refused.returncode == 1
        assert "open in another station" in refused.stderr
    assert (folder / "study.db").read_bytes() == before


def test_an_interim_analysis_is_due_until_it_is_saved(folder):
    assert "interim analysis is due" in results(folder).stderr
    assert "Saved" in results(folder, "--interim").stderr
    assert not results(folder).stderr
    assert "Interim analyses" in results(folder, "--full").stdout
    assert query(folder, "SELECT value FROM events WHERE kind = 'interim_analysis'") == [(12,)]
    with Snapshot(folder) as snapshot:
        (kept,) = interim.saved(snapshot)
        subjects = snapshot.subjects.all()
    assert kept.summary["systems"]["a"]["frr"]["trials"] == 6
    assert not any(name in json.dumps(kept.summary) for name in (*subjects, '"AB"', "female"))


def test_a_dry_run_warns_of_distances_declared_as_similarities(tmp_path, monkeypatch):
    """As with a plug-in that does not declare its scores."""
    monkeypatch.setattr("muster_drivers.process.host.Remote.check_scores", lambda *_: None)
    wrong = {"systems.face-c.scores": "similarity", "environment": {}}
    wrong |= {f"systems.{name}": None for name in ("finger-a", "finger-b", "voice-d")}
    folder = simulated(tmp_path / "s", 4, changes=wrong)
    assert "face-c: The scores look reversed" in results(folder).stdout
    done = results(folder, "--json")
    assert [flag["kind"] for flag in json.loads(done.stdout)["flags"]] == ["reversed_scores"]
    assert 'scores = "distance"' in done.stderr
