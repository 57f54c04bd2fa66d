"""Opening a study, the pre-flight check, and the room's strips."""

import configparser
import os
import shlex
import subprocess
import sys

import pytest
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit

from muster_app.cli import terminal
from muster_app.gui.shell import pages
from muster_app.gui.visit.room.strip import runs_of
from muster_app.gui.widgets import theme
from muster_app.operations.passphrase import unlock_unasked
from muster_station.desk import reception
from muster_station.ports import Identity
from muster_station.store.backup import backup
from muster_station.store.erasure import amendments
from muster_station.store.study import Study, create
from tests.support import gui
from tests.support.safekeeping import Station, command, scribble
from tests.support.station import rehearsal_folder, simulated_system
from tests.support.studies import PASSPHRASE, muster, plan_text, query

ONE_SYSTEM = {"systems": {"a": simulated_system("a")}}
SENSOR = """
from muster_station.errors import EquipmentFault
from muster_station.ports import Identity, Reading
from pathlib import Path

class Thermometer:
    def __init__(self, context): pass
    def open(self): return Identity("Test", "thermometer")
    def close(self): pass
    def read(self):
        if not Path("degrees").exists():
            raise EquipmentFault("It is unplugged.")
        return [Reading("temperature", float(Path("degrees").read_text()))]
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


def test_a_second_station_is_refused(operator, folder):
    rehearsal_folder(folder)
    with Study(folder):
        operator.window.open_study(folder)
        dialog = operator.dialog("not opened")
        assert "another station" in dialog.banner.text()
        dialog.accept()
        done = muster("run", folder, timeout=60)
    assert (done.returncode, "another station" in done.stderr) == (1, True)


def test_with_no_display_the_command_says_so(folder):
    done = muster("run", folder, env={})
    assert (done.returncode, "needs a display" in done.stderr) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are for Linux")
def test_the_desktop_entry_starts_this_installation(tmp_path):
    muster("shortcut", env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    entry = configparser.ConfigParser()
    entry.read(tmp_path / "applications" / "muster.desktop")
    command = [*shlex.split(entry["Desktop Entry"]["Exec"]), "--version"]
    assert subprocess.check_output(command, text=True).startswith("Muster")
    assert list(tmp_path.rglob(f"{entry['Desktop Entry']['Icon']}.svg"))


def test_a_new_passphrase_is_typed_twice_and_asked_for_next_time(operator, folder):
    create(folder, plan_text("door"))
    operator.window.open_study(folder)
    dialog = operator.dialog("Choose a passphrase")
    operator.type(f"{PASSPHRASE}\nsomething else\n")
    operator.until(lambda: "differ" in dialog.banner.text())
    dialog.findChild(QCheckBox).setChecked(True)
    operator.press("Tab")
    operator.type(f"{PASSPHRASE}\n")
    operator.dialog("Who is operating")
    operator.type("AB\n")
    assert "no keyring" in operator.opened().station.notice.text()
    assert operator.station.current == "Equipment"
    assert operator.station.sidebar.mode.text() == "Not begun"
    assert gui.find_button(operator.station, "1. Plan")
    operator.press("Return")
    assert operator.station.current == "Desk"

    operator.window.open_study(folder)
    dialog = operator.dialog("Passphrase")
    operator.type("not the right one\n")
    operator.until(lambda: "not the passphrase" in dialog.banner.text())
    operator.press("Esc")
    operator.until(lambda: gui.find_button(operator.window, "New study…"))
    Study(folder).close()  # The lock was let go.


def test_simulated_drivers_are_offered_a_rehearsal(operator, folder):
    create(folder, plan_text("simulated", ONE_SYSTEM))
    operator.window.open_study(folder)
    operator.click(operator.dialog("rehearsal"), "Begin the rehearsal")
    operator.opened()
    assert operator.station.current == "Desk"
    assert operator.station.sidebar.mode.text() == "Rehearsal"
    assert "Rehearsal" in gui.texts(operator.subject_window)
    assert "rehearsal" in operator.window.windowTitle()
    assert not gui.find_button(operator.station.equipment, "1. Plan")


def test_no_simulated_reading_enters_a_study_that_may_go_live(operator, folder, monkeypatch):
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    create(folder, plan_text("simulated", ONE_SYSTEM))
    operator.window.open_study(folder)
    operator.click(operator.dialog("rehearsal"), "Not yet")
    operator.dialog("Who is operating")
    operator.type("AB\n")
    operator.opened().press("Return")
    operator.settle()
    assert query(folder, "SELECT * FROM environment") == []
    operator.click(operator.desk, "Begin as a rehearsal…")
    operator.click(operator.dialog("rehearsal"), "Begin the rehearsal")
    operator.until(lambda: query(folder, "SELECT * FROM environment"))


def test_a_killed_station_is_recovered_with_a_notice(operator, folder):
    subject, _ = rehearsal_folder(folder)
    with Study(folder) as study:
        unlock_unasked(study)
        (planned,) = study.transactions.in_visit(reception.check_in(study, subject).id)
        parts = {"system": Identity(model="Operator-keyed device")}
        study.transactions.start(planned.id, study.station.accept("terminal", parts).id)
    assert "void" in operator.open(folder).station.notice.text()
    assert query(folder, "SELECT reason FROM transactions WHERE id = ?", planned.id) == [
        ("station_stopped",)
    ]


def test_an_edited_plan_is_undone_or_amended(operator, folder):
    subject, _ = rehearsal_folder(folder)
    file = folder / "plan.toml"
    text = file.read_text()
    file.write_text("visits = 3")
    operator.window.open_study(folder)
    dialog = operator.dialog("edited")
    assert "visits" in dialog.banner.text()
    operator.click(dialog, "Undo the edit")
    operator.opened()
    assert (file.read_text(), (folder / "plan.toml.undone").read_text()) == (text, "visits = 3")

    file.write_text(text.replace("Door terminal", "Gate"))
    operator.type(f"{subject}\n")
    listed = operator.dialog("edited").findChild(QPlainTextEdit)
    operator.until(listed.toPlainText)
    assert "Door terminal" in listed.toPlainText() and "Gate" in listed.toPlainText()
    operator.type("AB\tRenamed\n")
    operator.until(lambda: operator.workspace.visit_running)
    study = operator.workspace.study
    assert query(folder, "SELECT author, reason FROM plans WHERE plan_version = 2") == [
        ("AB", None)
    ]
    assert amendments.reasons(study, study.vault) == {2: "Renamed"}
    assert query(folder, "SELECT plan_version FROM visits") == [(2,)]
    assert "Gate" in operator.window.windowTitle()


def test_a_changed_device_blocks_until_it_is_accepted(operator, folder):
    earlier, subject = rehearsal_folder(folder, "simulated", ONE_SYSTEM, 2)
    with Study(folder) as study:
        unlock_unasked(study)
        another = study.station.accept("a", {"source": Identity("Another", "reader")})
        visit = reception.check_in(study, earlier)
        study.transactions.start(study.transactions.in_visit(visit.id)[0].id, another.id)
    station = operator.open(folder).station
    assert "Another reader" in gui.texts(station.equipment)
    operator.press("Return")
    operator.type(f"{subject}\n")
    operator.settle()
    assert "Equipment" in operator.desk.check_in.banner.text()
    assert query(folder, "SELECT subject FROM visits") == [(earlier,)]

    station.show_page("Equipment")
    operator.click(station, "Accept the change…")
    operator.click(operator.dialog("Accept"), "Accept")
    operator.until(lambda: not operator.workspace.hold)
    assert query(folder, "SELECT max(period) FROM configurations WHERE device = 'a'") == [(2,)]


def test_the_page_fails_a_plug_in_that_opens_but_breaks_the_contract(operator, folder):
    rehearsal_folder(folder, "simulated", ONE_SYSTEM | {"systems.a.matcher": {"python": "m.py:M"}})
    (folder / "m.py").write_text("class M:\n    def open(self):\n        return {'make': 'Acme'}\n")
    operator.window.open_study(folder)
    operator.click(operator.dialog("plug-ins"), "Approve")
    shown = gui.texts(operator.opened().station.equipment)
    assert "Not working: a matcher plug-in" in shown and "has no method 'extract'" in shown


def test_a_plug_in_sensor_is_approved_first_and_its_strip_warns(operator, folder, monkeypatch):
    monkeypatch.setattr("muster_station.runner.room._RETRY_S", 0.05)
    room = {
        "interval_s": 0.1,
        "longest_gap_s": 60,
        "sensors": {"wall": {"python": "sensor.py:Thermometer"}},
        "limits": {"temperature": {"least": 18, "most": 26}},
    }
    rehearsal_folder(folder, changes={"environment": room})
    (folder / "sensor.py").write_text(SENSOR)
    (folder / "degrees").write_text("31.5")
    operator.window.open_study(folder)
    dialog = operator.dialog("plug-ins")
    bar = operator.station.room

    def shows(text):
        bar.refresh()
        return text in gui.texts(bar)

    operator.until(lambda: shows("not approved"))
    assert query(folder, "SELECT * FROM environment") == []
    operator.click(dialog, "Approve")
    operator.until(lambda: shows("31.5 °C, high"))
    operator.until(lambda: bar.strips["temperature"].chart.trace.runs)
    (folder / "degrees").unlink()
    operator.until(lambda: shows("No reading") and shows("It is unplugged."))


def test_readings_are_keyed_in_all_or_none(operator, folder):
    rehearsal_folder(folder, changes={"environment.by_hand": ["temperature", "humidity"]})
    bar = operator.open(folder).station.room
    operator.click(bar, "Key in…")
    dialog = operator.dialog()
    operator.type("21,5\t450\n")
    operator.until(lambda: "not a possible humidity" in dialog.banner.text())
    operator.press("Backspace", "Return")
    operator.no_dialog()
    assert query(folder, "SELECT value FROM environment") == [(21.5,), (45,)]
    assert "21.5 °C" in gui.texts(bar)


def test_no_line_is_drawn_across_a_gap():
    points = [(100, 1), (90, 2), (40, 3), (10, 4)]
    assert runs_of(points, 30) == [points[:2], points[2:]]


def test_every_page_builds_and_fits_in_both_themes(operator, folder):
    rehearsal_folder(folder)
    station, seen = operator.open(folder).station, []
    for page in pages.PAGES:
        station.sidebar.picked.emit(page.title)
        operator.until(lambda title=page.title: station.current == title)
        operator.settle()
        least = operator.window.minimumSizeHint()
        assert (least.width() <= 1366, least.height() <= 700) == (True, True), page.title
    for _ in range(3):
        station.sidebar.theme_button.click()
        seen.append(theme.colours())
    assert seen == [theme.LIGHT, theme.DARK, theme.LIGHT]


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_text_has_the_contrast_that_wcag_asks(colours):
    def luminance(colour):
        parts = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        red, green, blue = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    inks = ("text", "muted", "accent", "good", "warning", "bad")
    pairs = [(ink, paper) for ink in inks for paper in ("window", "surface", "info_soft")]
    pairs += [(tone, f"{tone}_soft") for tone in inks[3:]] + [("on_accent", "accent")]
    for pair in pairs:
        dark, light = sorted(luminance(colours.of(name)) for name in pair)
        assert light / dark >= 4.5, pair


@pytest.mark.parametrize("name", ["study.db", "vault/index.db"])
def test_a_study_with_an_older_file_is_repaired_on_the_way_in(operator, tmp_path, name):
    folder = tmp_path / "study"
    with Station.new(folder, plan_text("door")) as station:
        older = (folder / name).read_bytes()
        station.register(2)
    backup.back_up(folder, tmp_path / "backup")
    (tmp_path / "backup").rename(tmp_path / "found")
    (folder / name).write_bytes(older)
    operator.window.open_study(folder)
    if name != "study.db":
        operator.dialog("Passphrase")
        operator.type(f"{PASSPHRASE}\n")
    dialog = operator.dialog("Repair")
    assert f"{name.rpartition('/')[2]} is behind" in gui.texts(dialog)
    operator.click(dialog, "Repair")
    operator.until(dialog.secret.isVisible)
    dialog.secret.setText(PASSPHRASE)
    operator.click(dialog, "Repair")
    operator.until(dialog.accept_loss.isVisible)
    assert "is not connected" in dialog.banner.text()
    dialog.look_in(tmp_path / "found")
    operator.click(dialog, "Repair")
    operator.dialog("Passphrase")
    operator.type(f"{PASSPHRASE}\n")
    operator.dialog("operating")
    operator.type("AB\n")
    assert "has been repaired" in operator.opened().station.notice.text()
    assert len(operator.workspace.study.vault.people()) == 2


@pytest.fixture
def backup_has_the_earlier_passphrase(folder, tmp_path):
    with Station.new(folder, plan_text("door")) as station:
        station.register(2)
        backup.back_up(folder, tmp_path / "backup")
        station.study.vault.change_passphrase("the later one")
    scribble(folder / "vault/index.db", 5000)


@pytest.mark.usefixtures("backup_has_the_earlier_passphrase")
def test_the_repair_dialog_asks_for_a_copy_s_passphrase(operator, folder, monkeypatch):
    monkeypatch.setenv("MUSTER_PASSPHRASE", "the later one")
    operator.window.open_study(folder)
    dialog = operator.dialog("Repair")
    operator.click(dialog, "Repair")
    operator.until(dialog.of_copy.isVisible)
    assert "the name, contact and PIN" in dialog.banner.text()
    dialog.of_copy.setText(PASSPHRASE)
    operator.click(dialog, "Repair")
    operator.until(lambda: not dialog.of_copy.isVisible())
    assert "the name, contact and PIN" not in dialog.banner.text()
    dialog.reject()


@pytest.mark.usefixtures("backup_has_the_earlier_passphrase")
def test_the_repair_command_asks_for_a_copy_s_passphrase(folder, monkeypatch):
    monkeypatch.setattr(terminal, "can_ask", lambda: True)
    monkeypatch.setenv("MUSTER_PASSPHRASE", "the later one")
    done = command("repair", folder, typed=f"a wrong one\n{PASSPHRASE}\ny\n")
    assert done.exit_code == 0 and done.output.count("has another passphrase") == 2
    assert "PIN of" not in done.stdout


def test_the_data_page_closes_the_study_for_a_repair_and_opens_it_again(operator, folder):
    rehearsal_folder(folder)
    (folder / "vault" / "keys.json").write_text("{")
    first = operator.open(folder).station
    first.workspace.page_wanted.emit("Data")
    operator.click(first.page("Data"), "Repair…")
    operator.click(operator.dialog("Repair"), "Repair")
    assert "keys.json was written afresh" in operator.opened().station.notice.text()
