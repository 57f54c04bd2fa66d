import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_app.operations.writing import badges
from muster_station.crew import members
from muster_station.desk import reception
from muster_station.errors import MusterError
from muster_station.plan.templates import template_text
from muster_station.store.study import Study, create
from tests.support.studies import PASSPHRASE, open_rehearsal, plan_text, query


def run(*arguments, passphrase=None):
    arguments = ["crew", *map(str, arguments)]
    environment = {"MUSTER_PASSPHRASE": passphrase}
    return CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    create(tmp_path / "study", template_text("door"))
    (tmp_path / "crew.csv").write_text("id;name;age;sex\n007;Ada Lindqvist;34;F\n8;Bo Roth;;M\n")
    done = run("import", tmp_path / "study", tmp_path / "crew.csv", passphrase=PASSPHRASE)
    assert done.stdout == "2 new. The crew has 2.\n"
    return tmp_path / "study"


def events(folder):
    sql = "SELECT kind, subject FROM events WHERE kind LIKE 'badge%' ORDER BY id"
    return query(folder, sql)


def test_the_list_needs_neither_passphrase_nor_lock_and_no_name_is_outside_the_vault(folder):
    with Study(folder):
        listed = run("list", folder, "--json")
    assert json.loads(listed.stdout) == [
        {"subject": "S0001B", "age": 34, "gender": "female"},
        {"subject": "S0002C", "age": None, "gender": "male"},
    ]
    assert run("list", folder).stdout.splitlines()[2].split() == ["S0002C", "-", "male"]
    assert not any(b"Lindqvist" in f.read_bytes() for f in folder.rglob("*") if f.is_file())


def test_a_faulty_roster_fails_and_a_dry_run_adds_nobody(folder, tmp_path):
    file = tmp_path / "more.csv"
    file.write_text("id,age\n9,20\n10,abc\n")
    done = run("import", folder, file, passphrase=PASSPHRASE)
    assert done.exit_code == 1 and "Row 3, column 'age'" in done.stderr
    file.write_text("id,age\n9,20\n")
    assert "1 new" in run("import", folder, file, "--dry-run", passphrase=PASSPHRASE).stdout
    assert query(folder, "SELECT count(*) FROM subjects") == [(2,)]


def test_issue_loss_and_reissue_are_logged_and_a_loss_changes_the_pin(folder, tmp_path):
    with Study(folder) as study:
        study.unlock(PASSPHRASE)
        old_pin = study.vault.person("S0002C").pin
    assert run("badges", folder).exit_code == 0
    assert (folder / "badges.pdf").read_bytes().startswith(b"%PDF")
    assert "Nobody is without" in run("badges", folder, "--new").stderr
    lost = "--lost", "--subject", "s0002c", "--pins", tmp_path / "pins.pdf"
    assert run("badges", folder, *lost, passphrase=PASSPHRASE).exit_code == 0
    assert events(folder) == [
        ("badge_issued", "S0001B"),
        ("badge_issued", "S0002C"),
        ("badge_lost", "S0002C"),
        ("badge_reissued", "S0002C"),
    ]
    with Study(folder) as study, pytest.raises(MusterError, match="not the PIN"):
        study.unlock(PASSPHRASE)
        reception.check_in(study, "S0002C", old_pin)


def test_a_badge_that_was_not_written_is_not_logged(folder):
    assert run("badges", folder, "--out", folder / "absent" / "b.pdf").exit_code == 1
    assert run("badges", folder, "--out", folder / "study.db").exit_code == 1
    assert run("badges", folder, "--subject", "S0001C").exit_code == 1
    assert events(folder) == []


def test_a_badge_holds_no_name_or_pin_unless_asked(folder, monkeypatch, tmp_path):
    printed = []
    monkeypatch.setattr(badges, "render", lambda study, cards: printed.append(cards) or b"")
    run("badges", folder)
    assert (printed[0][0].keys(), printed[0][0]["name"]) == ({"subject", "name", "code"}, "")
    assert run("badges", folder, "--names", passphrase=PASSPHRASE).exit_code == 2
    run("badges", folder, "--names", "--out", tmp_path / "b.pdf", passphrase=PASSPHRASE)
    assert printed[1][0]["name"] == "Ada Lindqvist"


def test_a_printed_code_scans_as_its_subject_whatever_the_title_and_name(tmp_path):
    markup = '#panic("x") ] *$ \\'
    with open_rehearsal(tmp_path / "s", plan_text(changes={"title": markup * 20})) as study:
        (subject,) = members.register(study, [members.Registration()])
        page = badges.render(study, [badges.badge(subject, markup)], "png")
        pixels = cv2.imdecode(np.frombuffer(page, np.uint8), cv2.IMREAD_GRAYSCALE)
        scanned, *_ = cv2.QRCodeDetector().detectAndDecode(pixels[:500, :400])
        assert reception.identify(study, scanned) == subject


@pytest.mark.parametrize("options", [("--pins",), ("--names", "--out")])
def test_no_name_or_pin_is_printed_into_the_study(folder, options):
    done = run("badges", folder, *options, folder / "attachments" / "x.pdf", passphrase=PASSPHRASE)
    assert "every backup" in done.stderr and not list(folder.rglob("*.pdf"))


def test_columns_and_a_code_page_are_named_once(folder, tmp_path):
    file = tmp_path / "more.csv"
    file.write_text("Кто;Пол\nИван Примеров;1\n", encoding="cp1251")
    columns = [f"--column={text}" for text in ("name=Кто", "gender=Пол", "gender:1=male")]
    first = run("import", folder, file, *columns, "--encoding", "cp1251", passphrase=PASSPHRASE)
    assert first.stdout.startswith("1 new") and "Иван" not in first.stderr
    assert "1 already" in run("import", folder, file, passphrase=PASSPHRASE).stdout
    assert "no header" in run("import", folder, file, "--forget", passphrase=PASSPHRASE).stderr
