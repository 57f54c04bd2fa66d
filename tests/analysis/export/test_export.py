import csv
import json
import os
import re
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from muster_analysis import det_curve
from muster_analysis.export import formats
from muster_analysis.export.request import ExportRequest
from muster_analysis.export.writing import export
from muster_analysis.study import analyse
from muster_app.operations.rehearsing import rehearsal
from muster_station.desk import corrections
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.store.db import dictionary, schema
from muster_station.store.erasure import erasure
from muster_station.store.extract import Extract
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from muster_station.store.vault.vault import Vault
from tests.support.scripted import Scripted
from tests.support.studies import PASSPHRASE, muster, open_rehearsal, plan_text, query, simulated

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

FORMULA = '=HYPERLINK("http://example.invalid","x")'
SECRETS = ("Quillfeather", "quill@example.invalid", "ROSTER-77Q", "86420975", "a private remark")
VIEWS = ("subjects", "device_order", "transactions", "attempts", "presentations", "environment")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "study"
    changes = {
        "title": FORMULA,
        "crew.fields.site.choices": ["@east", "-west", "<r>北京</r>"],
        "declarations.independence": "Zenith Ltd lent finger-b. We own no part of it.",
        "systems.finger-b.declarations.supplier": "Zenith Ltd, Leeds",
        "claims": [{"system": "finger-b", "measure": "far", "below": 0.1}],
    }
    with open_rehearsal(folder, plan_text(changes=changes), passphrase=PASSPHRASE) as opened:
        rehearsal.simulate(opened, 6, {})
        first = opened.subjects.all()[0]
        opened.vault.update_people({first: Person(*SECRETS[:4])})
        opened.station.sign_in("AB")
        sql = "SELECT id FROM transactions WHERE kind = 'genuine' AND system = 'face-c'"
        corrections.void(opened, opened.ledger.value(sql), "equipment", SECRETS[4])
    return folder


def exported(study, out, format="sqlite", vault=None, **choices):
    with Snapshot(study) as snapshot:
        export(snapshot, ExportRequest(out, format, **choices), vault)
    return out


def workbook(study, out):
    return CalamineWorkbook.from_path(exported(study, out, "xlsx"))


def rows(file, sql):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(sql).fetchall()


def every_byte(folder):
    found = b""
    for file in (f for f in folder.rglob("*") if f.is_file()):
        found += file.name.encode() + file.read_bytes()
        if file.suffix == ".xlsx":
            with zipfile.ZipFile(file) as book:
                found += b"".join(map(book.read, book.namelist()))
        elif file.suffix == ".parquet":
            found += pl.read_parquet(file).write_csv().encode()
    return found


def test_every_format_holds_the_views_with_corrections_applied(study, tmp_path):
    database = exported(study, tmp_path / "all.db")
    texts = exported(study, tmp_path / "csv", "csv")
    frames = exported(study, tmp_path / "parquet", "parquet")
    book = workbook(study, tmp_path / "all.xlsx")
    for view in VIEWS:
        expected = query(study, f"SELECT * FROM {view}")
        assert sorted(rows(database, f"SELECT * FROM {view}"), key=str) == sorted(expected, key=str)
        assert pl.read_csv(texts / f"{view}.csv", infer_schema=False).height == len(expected)
        assert pl.read_parquet(frames / f"{view}.parquet").height == len(expected)
        assert len(book.get_sheet_by_name(view).to_python()) == len(expected) + 1
    assert rows(database, "SELECT corrected_by FROM transactions WHERE disposition = 'void'") == [
        ("AB",)
    ]
    scores = [score for (score,) in rows(database, "SELECT score FROM attempts")]
    assert pl.read_parquet(frames / "attempts.parquet")["score"].to_list() == scores
    assert (
        pl.read_csv(texts / "attempts.csv", infer_schema_length=None)["score"].to_list() == scores
    )
    in_sheet = [row[4] for row in book.get_sheet_by_name("attempts").to_python()[1:]]
    assert [s or 0 for s in in_sheet] == [s or 0 for s in scores]
    assert "rehearsal" in dict(rows(database, "SELECT * FROM study"))["mode"]


def test_the_dictionary_describes_every_column(study, tmp_path):
    database = exported(study, tmp_path / "all.db")
    sql = "SELECT m.name, c.name FROM sqlite_schema m, pragma_table_info(m.name) c"
    described = "SELECT table_name, column_name FROM dictionary WHERE column_name IS NOT NULL"
    assert set(rows(database, sql)) == set(rows(database, described))


def test_the_keys_hold_whatever_is_left_out(tmp_path):
    with open_rehearsal(tmp_path / "study", plan_text()) as opened:
        rehearsal.simulate(opened, 5, {})
        first, second, third, *_ = opened.subjects.all()
        opened.station.sign_in("AB")
        corrections.relate(opened, first, second, "same")
        erasure.erase(opened, third)
    own = ("face-c",)
    choices = [{}, {"visits": (2,)}, {"supplier": own}, {"visits": (2,), "supplier": own}]
    links = "SELECT [from], [table], [to] FROM pragma_foreign_key_list('attempts')"
    for number, chosen in enumerate(choices):
        file = exported(tmp_path / "study", tmp_path / f"{number}.db", **chosen)
        assert rows(file, links) == [("transaction_id", "transactions", "id")]
        assert rows(file, "SELECT name FROM pragma_table_info('attempts') WHERE pk") == [("id",)]
        assert rows(file, "SELECT count(*) > 0 FROM attempts") == [(1,)]
        assert rows(file, "PRAGMA foreign_key_check") == []


def extract_of(snapshot, folder, values):
    table = dictionary.TableEntry("own", "", {"value": dictionary.ColumnEntry("any", "")})
    extract = Extract(snapshot, folder / "own.db", [table])
    extract.add(table, zip(values))
    return extract


def test_a_workbook_keeps_each_value_as_it_is(study, tmp_path):
    values = ["007", "1e5", "=1+1", "{=1+1}", "http://example.invalid", "mailto:a@example.invalid"]
    values += ["<r>a</r>", " a\n", "_x0041_", "TRUE", 7, 0.1 + 0.2, sys.float_info.max]
    with Snapshot(study) as snapshot:
        extract = extract_of(snapshot, tmp_path, [*values, "\U0001f600" * 20_000])
        formats.write_xlsx(extract, tmp_path / "own.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "own.xlsx").get_sheet_by_name("own")
    _, *found, long = (cell for (cell,) in sheet.to_python())
    assert found == values
    assert long.endswith("\U0001f600 [cut here: a cell holds no more]")
    assert b"hyperlink" not in every_byte(tmp_path)


def test_a_table_that_no_sheet_holds_is_refused(study, tmp_path):
    with Snapshot(study) as snapshot, pytest.raises(MusterError, match="1,048,575 rows"):
        formats.write_xlsx(extract_of(snapshot, tmp_path, range(2**20)), tmp_path / "own.xlsx")
    assert not (tmp_path / "own.xlsx").exists()


def test_a_default_export_holds_no_name_pin_note_or_sample(study, tmp_path):
    for format in ("sqlite", "csv", "xlsx", "parquet", "scores"):
        exported(study, tmp_path / f"out.{format}", format)
    found = every_byte(tmp_path)
    with closing(Vault(study, PASSPHRASE)) as vault:
        sql = """SELECT t.subject, sample_sha256 FROM presentations p JOIN attempts a
            ON a.id = attempt_id JOIN transactions t ON t.id = transaction_id WHERE sample_kept"""
        samples = [vault.files.get(*row).data for row in query(study, sql)[:20]]
        assert samples
        assert not [s for s in (*samples, *map(str.encode, SECRETS)) if s in found]
        asked = {"samples": True, "names": True, "notes": True}
        exported(study, tmp_path / "private" / "all.db", vault=vault, **asked)
    found = every_byte(tmp_path / "private")
    assert [secret for secret in SECRETS if secret.encode() not in found] == ["86420975"]
    assert all(sample in found for sample in samples)


def test_csv_tells_excel_that_it_is_unicode_and_keeps_its_first_heading(study, tmp_path):
    file = exported(study, tmp_path / "csv", "csv") / "subjects.csv"
    assert file.read_bytes().startswith(b"\xef\xbb\xbfsubject,")
    assert pl.read_csv(file).columns[0] == "subject"


def test_formulae_and_markup_stay_text(study, tmp_path):
    texts = exported(study, tmp_path / "csv", "csv")
    for file in texts.iterdir():
        with file.open(encoding="utf-8", newline="") as lines:
            cells = [cell for row in csv.reader(lines) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@]|-[^\d]", cell)]
    assert f"'{FORMULA}" in pl.read_csv(texts / "study.csv")["value"]
    book = workbook(study, tmp_path / "all.xlsx")
    assert ["title", FORMULA] in book.get_sheet_by_name("study").to_python()
    sites = [row[-1] for row in book.get_sheet_by_name("subjects").to_python()[1:]]
    assert sites == [site for (site,) in query(study, "SELECT site FROM subjects")]
    assert b"<f>" not in every_byte(tmp_path)


def test_score_files_leave_out_twins_and_keep_periods_apart(tmp_path):
    with Scripted(tmp_path / "s", {"crew.pair_relatives": True}) as lab:
        twin, other_twin, stranger = lab.enrolled(3)
        corrections.relate(lab.study, twin, other_twin, "twin")
        lab.visit(twin, impostor=[[90]], target=other_twin)
        lab.firmware = "2.0"
        lab.visit(stranger, genuine=[[70]], impostor=[[60]])
    folder = exported(lab.folder, tmp_path / "out", "scores")
    held = [(folder / f"a-period-{n}.txt").read_text() for n in (1, 2)]
    assert held == ["1 80.0\n", "1 70.0\n-1 60.0\n"]


@pytest.mark.parametrize("other", ["a-first", "A-Genuine"])
def test_systems_whose_score_files_would_share_a_name_are_numbered(tmp_path, other):
    system = {"modality": "face", "source": "simulated", "matcher": "simulated", "threshold": 50}
    changes = {"systems": {"a": system, other: system}, "visits": [{"genuine": 2}], "claims": []}
    study = simulated(tmp_path / "study", 2, changes=changes)
    folder = exported(study, tmp_path / "out", "scores")
    assert len({file.name.casefold() for file in folder.glob("*.txt")}) == 8
    sql = """SELECT score FROM attempts a JOIN transactions t ON t.id = transaction_id
        WHERE system = ? AND kind = 'genuine' AND score NOTNULL AND a.id IN
        (SELECT min(id) FROM attempts WHERE score NOTNULL GROUP BY transaction_id) ORDER BY 1"""
    for name, stem in (("a", "1-a"), (other, f"2-{other}")):
        scores = sorted(np.loadtxt(folder / f"{stem}-genuine.txt"))
        assert scores == [score for (score,) in query(study, sql, name)]
        assert f"Its files begin with {stem}." in (folder / "README").read_text()


def test_chosen_visits_bring_only_their_own_rows(study, tmp_path):
    database = exported(study, tmp_path / "second.db", visits=(2,))
    for table in ("visits", "transactions", "device_order"):
        assert rows(database, f"SELECT DISTINCT visit FROM {table}") == [(2,)]
    sql = "SELECT count(*) FROM attempts a JOIN transactions t ON t.id = transaction_id"
    assert rows(database, "SELECT count(*) FROM attempts") == query(study, f"{sql} WHERE visit = 2")
    [(readings,)], [(of_all,)] = (
        rows(file, "SELECT count(*) FROM environment") for file in (database, study / "study.db")
    )
    assert 0 < readings < of_all
    with pytest.raises(MusterError, match="no visit 4"):
        exported(study, tmp_path / "fourth.db", visits=(4,))


def test_a_supplier_gets_its_own_system_and_aliases(study, tmp_path):
    database = exported(study, tmp_path / "theirs.db", supplier=("FACE-C",))
    exported(study, tmp_path / "scores", "scores", supplier=("face-c",))
    found = every_byte(tmp_path)
    assert not [w for w in ("finger-a", "finger-b", "voice-d", "Zenith") if w.encode() in found]
    assert rows(database, "SELECT DISTINCT system FROM transactions") == [("face-c",)]
    sql = "SELECT count(*) FROM attempts a JOIN transactions t ON t.id = transaction_id"
    assert rows(database, "SELECT count(*) FROM attempts") == query(
        study, f"{sql} WHERE system = 'face-c'"
    )
    named = {system for (system,) in rows(database, "SELECT system FROM device_order")}
    assert named == {"face-c", "Other A", "Other B", "Other C"}
    assert rows(database, "SELECT DISTINCT age FROM subjects") == [("masked",)]
    assert ("AB",) not in rows(database, "SELECT corrected_by FROM transactions")
    with pytest.raises(MusterError, match="Did you mean 'face-c'"):
        exported(study, tmp_path / "other.db", supplier=("face",))
    with pytest.raises(MusterError, match="no names"):
        exported(study, tmp_path / "other.db", supplier=("face-c",), names=True)


def test_pyeer_reads_the_scores_with_distances_the_right_way_up(study, tmp_path):
    from pyeer.eer_info import get_eer_stats

    folder = exported(study, tmp_path / "scores", "scores")
    genuine, impostor = (
        [float(line) for line in (folder / f"face-c-{kind}.txt").read_text().splitlines()]
        for kind in ("genuine", "impostor")
    )
    sql = """SELECT -score FROM attempts a JOIN transactions t ON t.id = transaction_id
        WHERE system = 'face-c' AND kind = 'genuine' AND disposition <> 'void' AND a.id IN
        (SELECT min(id) FROM attempts WHERE score NOTNULL GROUP BY transaction_id)"""
    assert sorted(genuine) == sorted(score for (score,) in query(study, sql))
    assert get_eer_stats(genuine, impostor).eer < 0.25
    labels = [line.split()[0] for line in (folder / "face-c.txt").read_text().splitlines()]
    assert labels == ["1"] * len(genuine) + ["-1"] * len(impostor)
    assert (folder / "face-c-first.txt").read_text() == (folder / "face-c.txt").read_text()
    curve = det_curve(genuine, impostor)
    expected = analyse(study).systems["face-c"].curve.det
    assert (curve.eer, curve.non_mated) == (expected.eer, expected.non_mated)


def test_the_command_works_beside_a_station_and_is_logged(study, tmp_path):
    out = tmp_path / "new" / "data.db"
    with Study(study) as station:
        before = station.heads_digest, station.last_written
        done = muster("export", study, out)
        assert (done.returncode, done.stdout.strip()) == (0, str(out))
        logged = station.events.of_kind("export")[-1]
        assert (logged.detail, logged.value) == (str(out), "sqlite export")
        assert (station.heads_digest, station.last_written) == before
    assert dict(rows(out, "SELECT * FROM study"))["audit_digest"] == before[0]
    assert not rows(out, "SELECT * FROM events WHERE kind = 'export'")
    tool = [sys.executable, "-m", "sqlite_utils", "tables", str(out)]
    listed = json.loads(subprocess.run(tool, capture_output=True, check=True).stdout)
    assert set(VIEWS) <= {entry["table"] for entry in listed}
    if os.name == "posix":
        assert out.stat().st_mode & 0o077 == 0


def test_names_need_the_passphrase(study, tmp_path):
    done = muster("export", study, tmp_path / "names.db", "--names")
    assert done.returncode == 1
    assert "passphrase" in done.stderr
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(study, tmp_path):
    (tmp_path / "mine").write_text("mine")
    logged = query(study, "SELECT count(*) FROM events")
    for out, format in ((tmp_path / "mine", "sqlite"), (tmp_path, "csv"), (study, "parquet")):
        with pytest.raises(MusterError, match="already exists"):
            exported(study, out, format)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    assert query(study, "SELECT count(*) FROM events") == logged


def test_an_export_of_a_read_only_study_is_logged_when_it_is_next_opened(
    study, tmp_path, monkeypatch
):
    connect = schema.connect

    def read_only(file, **options):  # File modes would not stop a test that runs as root.
        connection = connect(file, **options)
        connection.execute("PRAGMA query_only = ON")
        return connection

    out = tmp_path / "data.db"
    with monkeypatch.context() as patch:
        patch.setattr(schema, "connect", read_only)
        with Snapshot(study) as snapshot:
            assert "logged in" in export(snapshot, ExportRequest(out)).remarks[0]
    sql = "SELECT count(*) FROM events WHERE detail = ?"
    assert query(study, sql, str(out)) == [(0,)]
    for _ in range(2):
        with Study(study) as opened:
            recover(opened)
            assert opened.heads_digest == dict(rows(out, "SELECT * FROM study"))["audit_digest"]
        assert query(study, sql, str(out)) == [(1,)]


@pytest.mark.parametrize("format", ["sqlite", "csv", "xlsx", "parquet"])
def test_an_empty_study_exports_empty_tables(tmp_path, format):
    create(tmp_path / "study", plan_text("door"))
    assert exported(tmp_path / "study", tmp_path / "out", format).exists()
    assert not (tmp_path / "study" / "study.db").exists()
    with pytest.raises(MusterError, match="No verification has given a score"):
        exported(tmp_path / "study", tmp_path / "scores", "scores")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "study"]
