"""Staff and their roles, at the command line and in the operations."""

import shutil
from datetime import date

import pytest
from click.testing import CliRunner

from muster_analysis.export.request import ExportRequest
from muster_app.cli.main import main
from muster_app.operations import access, corpora, offline, passphrase, results, staffing
from muster_app.operations.plan_draft import DraftFile
from muster_app.operations.review.finding import Findings
from muster_app.operations.upkeep import backups, erasing, repairing, stations
from muster_app.operations.writing import export
from muster_station.crew import staff
from muster_station.store.study import Study
from tests.support.studies import PASSPHRASE, protect_for_good, query, simulated

EX = {"MUSTER_STAFF": "ex", "MUSTER_PIN": "1111"}
OP = {"MUSTER_STAFF": "OP", "MUSTER_PIN": "2222"}


def run(*arguments, who=None, typed=""):
    return CliRunner().invoke(main, list(map(str, arguments)), typed, who, catch_exceptions=False)


@pytest.fixture(scope="module")
def staffed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staffed") / "study"
    simulated(folder, 2, changes={"procedure.hide_outcome": True})
    with Study(folder) as study:
        staff.add(study, "EX", "experimenter", "1111")
        staff.add(study, "OP", "operator", "2222")
    return folder


@pytest.fixture
def folder(staffed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield shutil.copytree(staffed, tmp_path / "study")
    access.sign_out()


def test_an_operator_is_refused_every_route_and_nothing_changes(folder, tmp_path):
    before = query(folder, "SELECT count(*) FROM audit")
    subject = query(folder, "SELECT subject FROM subject_records")[0][0]
    for line in (
        "amend study --author OP --reason why",
        f"crew erase study {subject} --yes",
        f"crew erase study {subject} --yes --samples-only",
        "crew erase study --expired 2099-01-01 --yes",
        "backup study old --forget",
        "export study out.db",
        "corpus export study out",
        "crew attendance study out.csv",
        "report study --set client=X",
        "results study --json",
        "offline study",
        "review study",
        "split study a b",
        "merge new study",
        "repair study --accept-loss",
        "staff add study NEW --role experimenter",
        "staff role study OP experimenter",
        "staff remove study EX",
        "staff pin study EX",
    ):
        done = run(*line.split(), who=OP, typed="3333\n")
        assert done.exit_code == 1 and "OP is an operator" in done.stderr, line
        assert not done.stdout
    assert "MUSTER_STAFF" in run("export", folder, "out.db").stderr
    assert "not the PIN" in run("results", folder, who=EX | {"MUSTER_PIN": "2222"}).stderr
    assert query(folder, "SELECT count(*) FROM audit") == before
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


def test_the_operations_check_for_themselves(folder, tmp_path):
    with Study(folder) as study:
        study.unlock(None)
        protect_for_good(study)
        access.sign_in(study, "op", "2222")
        subject = study.subjects.all()[0]
        for work in (
            lambda: staffing.record_amendment(study, "OP", "why"),
            lambda: DraftFile(study).save("OP", "why"),
            lambda: staffing.show_outcomes(study),
            lambda: staffing.add(study, "NEW", "operator", "3333"),
            lambda: erasing.ErasureRequest(subject).carry_out(study),
            lambda: erasing.ErasureRequest(today=date(2099, 1, 1)).carry_out(study),
            lambda: export.export_open_study(study, ExportRequest(tmp_path / "x.db", "sqlite")),
            lambda: corpora.export_corpus(study, tmp_path / "corpus"),
            lambda: results.compute(folder),
            lambda: results.save_interim(study, {}),
            lambda: offline.latest(folder),
            lambda: Findings(folder),
            lambda: stations.split_study(study, [tmp_path / "a", tmp_path / "b"]),
            lambda: stations.Merger([], {}).merge_into(study),
            lambda: backups.forget_destroyed(folder, tmp_path / "gone"),
            lambda: repairing.repair(folder, None, [], accept_loss=True, of_copies=[]),
            lambda: passphrase.change(study, "another passphrase"),
            lambda: passphrase.NewRecoveryKey(study).save(),
        ):
            with pytest.raises(access.NotAllowed):
                work()
        plan = study.plans.current().text.replace("hide_outcome = true", "hide_outcome = false")
        study.set_plan(plan, "EX", "No longer blind")
        assert access.refusals(study).keys() == staff.EXPERIMENTERS_ONLY.keys() - {"results"}


def test_an_export_carries_the_experimenters_name_and_no_pin(folder, tmp_path):
    assert run("export", folder, "out.db", who=EX).exit_code == 0
    assert query(folder, "SELECT operator FROM events WHERE kind = 'export'") == [("EX",)]
    assert b"pin_digest" not in (tmp_path / "out.db").read_bytes()
    assert run("crew", "attendance", folder, "paid.csv", who=EX).exit_code == 0
    held = query(folder, "SELECT count(*) FROM visits WHERE checked_in_at NOTNULL")[0][0]
    assert len((tmp_path / "paid.csv").read_bytes().splitlines()) == 1 + held > 1
    assert run("export", folder, "again.db").exit_code == 1
    assert run("backup", folder, "copy").exit_code == run("verify", "copy").exit_code == 0
    assert "OP is an operator" in run("export", "copy", "again.db", who=OP).stderr


def test_the_list_keeps_an_experimenter(folder):
    for change in (["remove", folder, "EX"], ["role", folder, "ex", "operator"]):
        assert "last experimenter" in run("staff", *change, who=EX).stderr
    add = "staff", "add", folder
    assert "already" in run(*add, "op", "--role=operator", who=EX, typed="3333").stderr
    assert "4 to 12 digits" in run(*add, "N", "--role=operator", who=EX, typed="12").stderr
    assert run("staff", "pin", folder, "OP", who=OP, typed="4444").exit_code == 0
    assert run("staff", "role", folder, "OP", "experimenter", who=EX).exit_code == 0
    assert run("staff", "remove", folder, "EX", who=OP | {"MUSTER_PIN": "4444"}).exit_code == 0
    assert run("staff", "list", folder).stdout.split() == ["name", "role", "OP", "experimenter"]
    assert "not on this study's staff" in run("results", folder, who=EX).stderr
    assert run("new", "fresh", "--template", "simulated").exit_code == 0
    first = "staff", "add", "fresh", "A"
    assert "first" in run(*first, "--role=operator", typed="1234").stderr
    assert run(*first, "--role=experimenter", typed="1234").exit_code == 0


def test_the_passphrase_replaces_a_forgotten_pin_of_an_experimenter(folder):
    with Study(folder) as study:
        study.unlock(None)
        protect_for_good(study)
        access.sign_in(study, "EX", "1111")
        (key := passphrase.NewRecoveryKey(study)).save()
        access.sign_out()

    def forgot(name, secret):
        who = {"MUSTER_PASSPHRASE": secret}
        return run("staff", "pin", folder, name, "--forgotten", who=who, typed="9999")

    assert "not the passphrase" in forgot("EX", "some other words").stderr
    assert "OP is an operator" in forgot("OP", PASSPHRASE).stderr
    assert forgot("EX", PASSPHRASE).exit_code == forgot("EX", key.text).exit_code == 0
    assert run("export", folder, "out.db", who=EX | {"MUSTER_PIN": "9999"}).exit_code == 0
    logged = query(folder, "SELECT value, detail FROM events WHERE kind = 'staff_changed'")
    assert logged[-1] == ("EX", "new PIN as experimenter, by the passphrase")


def test_an_operator_makes_the_first_recovery_key_only(folder):
    with Study(folder) as study:
        study.unlock(None)
        study.vault.change_passphrase(PASSPHRASE)
    who = OP | {"MUSTER_PASSPHRASE": PASSPHRASE}
    make = ("passphrase", folder, "--recovery-key", "--key-file")
    assert run(*make, "first", who=who).exit_code == 0
    assert "OP is an operator" in run(*make, "second", who=who).stderr
    assert not (folder.parent / "second").exists()


def test_a_copy_from_before_the_list_lets_no_operator_merge(tmp_path):
    simulated(folder := tmp_path / "study", 2)
    old = shutil.copytree(folder, tmp_path / "old")
    with Study(folder) as study:
        staff.add(study, "EX", "experimenter", "1111")
        staff.add(study, "OP", "operator", "2222")
    assert "OP is an operator" in run("merge", old, folder, who=OP).stderr
    with Study(old) as study, pytest.raises(access.NotAllowed):
        stations.Merger([folder], {}).merge_into(study)
    assert run("merge", old, folder, who=EX).exit_code == 0


def test_a_merge_joins_the_lists_and_can_regain_an_experimenter(folder, tmp_path):
    with Study(folder) as study:
        staff.add(study, "E2", "experimenter", "3333")
    assert run("split", folder, "a", "b", who=EX).exit_code == 0
    for copy, gone in (("a", "E2"), ("b", "EX")):
        with Study(tmp_path / copy) as study:
            staff.set_role(study, gone, None)
    assert run("merge", "a", "b", who=EX).exit_code == 0
    assert run("staff", "list", "a").stdout.split()[2:] == ["OP", "operator"]
    assert run("staff", "pin", "a", "OP", "--forgotten", typed="5555").exit_code == 0
    assert run("staff", "list", "a").stdout.split()[2:] == ["OP", "experimenter"]
