"""What makes a configuration period, and what does not."""

import hashlib
import json
import shutil

import pytest

from muster_analysis.report.document import Bullets
from muster_analysis.study import analyse
from muster_app.operations.checks import advice, preflight, readiness
from muster_drivers.process import trust
from muster_station.plan.load import parse_plan
from muster_station.ports import Identity
from muster_station.store.records import station
from muster_station.store.study import create
from tests.support.lab import PUPPET, Lab, puppet_plan
from tests.support.offline import invoke
from tests.support.reports import Report
from tests.support.studies import query


@pytest.fixture
def lab(tmp_path):
    plug_in = shutil.copy(PUPPET.rpartition(":")[0], tmp_path / "product.py")
    lab = Lab(tmp_path / "study", puppet_plan({"systems.a.system.python": f"{plug_in}:Puppet"}))
    lab.plug_in = plug_in
    yield lab
    lab.close()


class WithoutFormat:
    """JSON as format 1 wrote a configuration's host."""

    loads = json.loads

    @staticmethod
    def dumps(value):
        return json.dumps({key: value[key] for key in value if key != "format"})


def digest(lab):
    return hashlib.sha256(lab.plug_in.read_bytes()).hexdigest()[:12]


def edit(lab):
    lab.plug_in.write_text(lab.plug_in.read_text().replace("score=80))", "score=90))"))


def check(lab):
    found = next(c for c in preflight.check_devices(lab.study, lab.equipment) if c.name == "a")
    if found.state == "changed":
        preflight.accept(lab.study, found)
    return found.state


def test_an_edited_plug_in_starts_a_period_and_the_report_tells_of_it(lab):
    first, second, third = lab.enrolled(3)
    lab.visit(first)
    before = digest(lab)
    edit(lab)
    lab.visit(second, fault=["skip"])
    assert "not approved" in lab.study.vault.note(*lab.events("equipment_fault", "id"))
    lab.approve()
    lab.visit(third, changed=["accept"])
    assert lab.topics[0] == "changed"
    assert lab.sql("SELECT score FROM attempts WHERE score ORDER BY id") == [80, 90]
    report = Report(lab.folder)
    assert list(report.results.systems) == ["a (period 1)", "a (period 2)"]
    (row,) = report.table("changed during the study")
    assert (row["System"], row["Digest before"], row["Digest after"]) == ("a", before, digest(lab))


@pytest.mark.parametrize("edited", [False, True])
def test_a_study_that_has_no_digest_gains_one_without_a_change(lab, monkeypatch, edited):
    with monkeypatch.context() as format_1:
        format_1.setattr("muster_drivers.process.trust.PlugIn.digest", "")
        first, second = lab.enrolled(2)
        lab.visit(first)
    assert check(lab) == "ok"
    if edited:
        edit(lab)
        lab.approve()
    lab.visit(second)
    assert ("changed" in lab.topics) == edited
    assert lab.sql("SELECT period, instr(parts, 'digest') > 0 FROM configurations ORDER BY id") == [
        *[(1, 0), (1, 1), (2, 1)][: 2 + edited]
    ]
    assert len(analyse(lab.folder).systems) == 1 + edited


def test_an_approval_of_format_1_shows_an_edit_that_came_with_the_upgrade(lab, monkeypatch):
    before = digest(lab)
    with monkeypatch.context() as format_1:
        format_1.setattr(trust.PlugIn, "digest", "")
        format_1.setattr(trust, "_RECORDED", "")
        format_1.setattr(station, "json", WithoutFormat)
        trust.approve(trust.describe(lab.study.plan.systems["a"].system, lab.folder))
        first, second = lab.enrolled(2)
        lab.visit(first)
    edit(lab)
    lab.approve()
    lab.visit(second)
    assert lab.topics[0] == "changed"
    report = Report(lab.folder)
    assert list(report.results.systems) == ["a (period 1)", "a (period 2)"]
    (row,) = report.table("changed during the study")
    assert (row["Digest before"], row["Digest after"]) == (before, digest(lab))
    said = " ".join(item for b in report.blocks if type(b) is Bullets for item in b.items)
    assert "plug-ins of a is known only from" in said
    assert "On a, an earlier Muster ran 3 visits. It did not wait" in said


def test_an_approved_edit_starts_a_period_in_a_rehearsal(tmp_path):
    plug_in = shutil.copy(PUPPET.rpartition(":")[0], tmp_path / "product.py")
    changes = {"systems.a.system.python": f"{plug_in}:Puppet", "visits": [{"genuine": 1}]}
    create(folder := tmp_path / "study", puppet_plan(changes))
    for subjects in (1, 2):
        done = invoke("simulate", folder, "--subjects", subjects, "--approve")
        assert done.exit_code == 0, done.output
        plug_in.write_text(f"{plug_in.read_text()}\n")
    assert query(folder, "SELECT period FROM configurations WHERE device = 'a'") == [(1,), (2,)]


def test_equipment_that_was_never_used_makes_no_period(lab):
    lab.study.station.accept("a", {"system": Identity("On", "loan")})
    assert check(lab) == "ok"
    (enrolled,), (barred,) = lab.enrolled(), lab.register()
    lab.script("poor", "poor")
    lab.visit(barred)
    firmware = lab.folder / "a.firmware"
    firmware.write_text("2.0")
    assert check(lab) == "changed"
    lab.visit(barred)
    firmware.unlink()
    assert check(lab) == "ok"
    lab.visit(enrolled)
    assert lab.study.station.configuration("a").period == 1
    report = Report(lab.folder)
    assert list(report.results.systems) == ["a"]
    used = station.describe(lab.study.station.configuration("a").parts["system"])
    assert {row["Parts"] for row in report.table("identified itself")} == {f"System: {used}"}


def test_the_check_runs_a_plug_in_as_it_is_now(lab):
    lab.enrolled()
    lab.plug_in.write_text(lab.plug_in.read_text().replace("return self.act(", "return licence("))
    lab.approve()
    checks = {c.name: c for c in readiness.run_checks(lab.study, lab.equipment)}
    assert checks["a system plug-in"].state == "failed" and "a" not in checks
    assert "licence" in checks["a system plug-in"].detail


def test_a_listed_file_is_watched_and_one_that_only_a_setting_names_is_warned_of(tmp_path):
    def plan(*files):
        driver = {"settings": {"models": ["model.txt"], "side": 3}, "files": list(files)}
        return parse_plan(puppet_plan({f"systems.a.system.{k}": v for k, v in driver.items()}))

    def warned(plan):
        return any("model.txt" in fault.message for fault in advice.warnings(plan, tmp_path))

    listed = plan("model.txt")
    assert [fault.key for fault in advice.faults(listed, tmp_path)] == ["systems.a.system.files"]
    (tmp_path / "model.txt").write_text("0.9")
    assert warned(plan()) and not warned(listed)
    (before,) = trust.unapproved(listed, tmp_path)
    trust.approve(before)
    (tmp_path / "model.txt").write_text("0.2")
    (after,) = trust.unapproved(listed, tmp_path)
    assert after.digest != before.digest
