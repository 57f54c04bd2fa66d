"""Every command that writes a file keeps the one rule of `store.folder.outputs`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typst

from muster_analysis.export import formats
from muster_station.errors import MusterError
from muster_station.store.db import dictionary
from muster_station.store.extract import Extract
from muster_station.store.folder import outputs
from muster_station.store.snapshot import Snapshot
from tests.support.needs import ROOT
from tests.support.offline import invoke
from tests.support.studies import PASSPHRASE, query, simulated

FIRST_RELEASE = ROOT / "tests/fixtures/format-1/outputs"
PDF_WRITERS = {
    "report": "report study --out {}",
    "badges": "crew badges study --out {}",
    "pins": "crew badges study --out spare.pdf --pins {}",
}
PRIVATE_WRITERS = (
    "export study {}/tables --format csv --names --samples",
    "export study {}/names.db --names",
    "export study {}/notes.xlsx --notes",
    "export study {}/all.db --samples",
    "corpus export study {}/corpus",
    "crew badges study --names --out {}/b.pdf",
    "crew badges study --out spare.pdf --pins {}/p.pdf",
    "passphrase study --recovery-key --key-file {}/key.txt",
    "devices capture camera --out {}/face.png",
)
linux = pytest.mark.skipif(sys.platform != "linux", reason="It uses what only Linux has.")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    changes = {f"systems.{name}": None for name in ("finger-a", "finger-b", "voice-d")}
    folder = tmp_path_factory.mktemp("rule") / "study"
    return simulated(folder, 2, changes=changes | {"visits.2": None}, passphrase=PASSPHRASE)


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    return shutil.copytree(original, tmp_path / "study")


def run(line, *places):
    return invoke(*line.format(*places).split())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_pdf_replaces_only_one_of_its_own_kind(study):
    for kind, line in PDF_WRITERS.items():
        assert run(line, f"{kind}.pdf").exit_code == 0
    Path("consent.pdf").write_bytes(
        typst.compile(b"#image(bytes(`<svg xmlns='http://www.w3.org/2000/svg'/>`.text)) *`Signed`*")
    )
    for kind, line in PDF_WRITERS.items():
        for other in {*PDF_WRITERS, "consent"} - {kind}:
            before = Path(f"{other}.pdf").read_bytes()
            assert "was left as it is" in run(line, f"{other}.pdf").stderr, (kind, other)
            assert Path(f"{other}.pdf").read_bytes() == before
        earlier = Path(f"{kind}.pdf").stat().st_ino
        assert run(line, f"{kind}.pdf").exit_code == 0
        assert Path(f"{kind}.pdf").stat().st_ino != earlier


def test_sheets_of_the_first_release_are_known_as_their_kind(study):
    for sheet in ("badges", "pins"):
        for kind, line in PDF_WRITERS.items():
            shutil.copyfile(FIRST_RELEASE / f"{sheet}.pdf", "old.pdf")
            assert (run(line, "old.pdf").exit_code == 0) == (kind == sheet), (kind, sheet)


def test_a_refused_badge_changes_no_pin_and_writes_no_slip(study):
    (study / "attachments" / "consent.pdf").write_text("signed")
    done = run(
        "crew badges study --lost --subject S0001B --pins p.pdf --out study/attachments/consent.pdf"
    )
    assert "is not a sheet of Muster's badges" in done.stderr
    assert (study / "attachments" / "consent.pdf").read_text() == "signed"
    assert not Path("p.pdf").exists()
    assert not query(study, "SELECT 1 FROM events WHERE kind IN ('badge_lost', 'pin_reset')")


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege on Windows.")
@pytest.mark.parametrize("line", PRIVATE_WRITERS)
def test_nothing_private_goes_into_any_study_or_backup(study, tmp_path, line):
    assert run("backup study backup").exit_code == 0
    assert run("new unused --template door").exit_code == 0
    Path("link").symlink_to(study / "attachments")
    Path("outside").mkdir()
    places = ("study", "backup", "unused", "link", "link/..", "outside/../study/attachments")
    before = contents(tmp_path).keys()
    for place in places:
        assert "is inside the study or backup" in run(line, place).stderr, place
    assert contents(tmp_path).keys() == before


def test_names_are_refused_from_within_the_study_and_allowed_beside_it(study, monkeypatch):
    monkeypatch.chdir(study)
    assert "names would go unencrypted" in run("export . tables --format csv --names").stderr
    assert run("export . ../tables --format csv --names").exit_code == 0
    assert run("export . tables --format csv").exit_code == 0
    assert [(f / "tables" / "names.csv").exists() for f in (study, study.parent)] == [False, True]


@pytest.mark.parametrize(
    "line",
    [
        "export study study/study.db-journal",
        "export study study/backup.json",
        "export study study/plan.toml.draft",
        "export study study/offline/run-1.db",
        "export study study/copies --format csv",
        "export study study/attachments --format csv",
        "report study --out study/VAULT/report.html",
        "crew badges study --out study/vault/badges.pdf",
    ],
)
def test_no_output_lands_on_musters_own_files(study, line):
    before = contents(study)
    assert "for itself" in run(line).stderr
    assert contents(study) == before


@linux
def test_a_shortcut_replaces_only_a_shortcut(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert [run("shortcut").exit_code for _ in range(2)] == [0, 0]
    entry = tmp_path / "applications" / "muster.desktop"
    entry.write_text("[Desktop Entry]\nName=Muster roll")
    assert "is not Muster's shortcut" in run("shortcut").stderr
    assert entry.read_text().endswith("roll")


def test_a_capture_replaces_no_picture(tmp_path):
    (tmp_path / "holiday.png").write_text("mine")
    done = invoke("devices", "capture", "camera", "--out", tmp_path / "holiday.png")
    assert "already exists" in done.stderr


def test_a_name_that_is_taken_while_the_draft_is_made_stays_its_owners(tmp_path):
    out = tmp_path / "data.db"
    with outputs.scratch_beside(out) as scratch:
        (scratch / "draft").write_text("ours")
        out.write_text("theirs")
        with pytest.raises(MusterError, match="already exists"):
            outputs.place(scratch / "draft", out, outputs.Kind("an export"))
    assert contents(tmp_path) == {out: b"theirs"}


@linux
@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_every_format_calls_a_full_disk_by_its_name(study, tmp_path, format):
    table, out = dictionary.tables()["configurations"], tmp_path / "new" / "folder" / "out"
    with Snapshot(study) as snapshot:
        extract = Extract(snapshot, tmp_path / "tables.db", [table])
        extract.copy(table, {})
        with pytest.raises(MusterError, match="disk is full"), outputs.scratch_beside(out) as draft:
            (file := draft / f"configurations.{format}").symlink_to("/dev/full")
            formats.WRITERS[format](extract, file if format == "xlsx" else draft)
    assert not (tmp_path / "new").exists()


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", disk], check=True)


@linux
@pytest.mark.parametrize(
    ("line", "step_kib"),
    [
        *(
            (f"export study {{}}/out --format {f}", 12)
            for f in ("sqlite", "csv", "xlsx", "parquet")
        ),
        ("export study {}/out --format scores", 4),
        ("export study {}/out.db --samples", 32),
        ("report study --out {0}/r.html --out {0}/r.pdf", 400),
    ],
)
def test_a_disk_that_fills_at_any_moment_is_left_empty(study, small_disk, line, step_kib):
    size_kib = 4
    while (done := run(line, small_disk / "new")).exit_code:
        assert "was not written: its disk is full" in done.stderr
        assert ".muster-" not in done.stderr
        assert not list(small_disk.iterdir())
        size_kib += step_kib
        subprocess.run(["mount", "-o", f"remount,size={size_kib}k", small_disk], check=True)
    assert size_kib > 4
    assert len(query(study, "SELECT 1 FROM events WHERE kind = 'export'")) == len(
        done.stdout.split()
    )
