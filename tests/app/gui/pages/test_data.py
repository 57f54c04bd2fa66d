import shutil
import threading

import pytest
from PySide6.QtWidgets import QRadioButton

from muster_app.gui.pages.data.page import DataPage
from muster_app.gui.shell.background import BackgroundUpkeep
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations.upkeep import backups
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure
from muster_station.store.folder import copies
from muster_station.store.records import tombstones
from muster_station.store.vault import keys
from muster_station.store.vault.vault import Vault, WrongPassphrase
from tests.support import gui
from tests.support.safekeeping import Station, contents, edit, findings, plan
from tests.support.studies import PASSPHRASE, query


class Desk:
    def __init__(self, qtbot, folder):
        self.qtbot, self.notices, self.errors = qtbot, [], []
        self.station = Station.new(folder, plan({"data.backup_folder": "../disk/backups"}))
        self.subjects = self.station.register(2)
        self.station.visit(*self.subjects * 2)
        self.workspace = Workspace(self.station.study, self.station)
        self.workspace.noticed.connect(lambda text, tone: self.notices.append((text, tone)))
        self.workspace.failed.connect(self.errors.append)
        self.page = DataPage(self.workspace)
        qtbot.addWidget(self.page)
        self.page.show()
        self.settle()

    def settle(self):
        gui.settle(self.qtbot, self.workspace)

    def click(self, widget, text):
        gui.click(self.qtbot, widget, text)
        self.settle()


@pytest.fixture
def desk(qtbot, tmp_path):
    made = Desk(qtbot, tmp_path / "study")
    yield made
    while dialog := gui.open_dialog():
        dialog.reject()
    made.workspace.tasks.close()
    made.station.study.close()
    assert made.errors == []


def write_down_key(desk):
    dialog = gui.dialog(desk.qtbot, "recovery key")
    key = dialog.shown.text()
    desk.click(dialog, "I have written it down")
    assert "Check your note" in dialog.banner.text() and desk.station.study.vault.needs_recovery_key
    dialog.typed.setText(key[-4:].lower())
    desk.click(dialog, "I have written it down")
    return key


def test_a_new_vault_shows_its_recovery_key_until_it_is_written_down(desk):
    BackgroundUpkeep(desk.workspace, desk.page)
    desk.click(gui.dialog(desk.qtbot, "recovery key"), "Later")
    assert "no recovery key" in gui.texts(desk.page)
    desk.click(desk.page, "Make a recovery key…")
    Vault(desk.station.folder, write_down_key(desk)).close()
    BackgroundUpkeep(desk.workspace, desk.page)
    desk.settle()
    assert gui.open_dialog() is None and "no recovery key" not in gui.texts(desk.page)


def test_changing_the_passphrase_needs_the_present_one(desk):
    desk.click(desk.page, "Change passphrase…")
    dialog = gui.dialog(desk.qtbot, "Change")
    for old, again, words in (
        ("guess", "a new one!", "not the present"),
        (PASSPHRASE, "a", "differ"),
    ):
        dialog.old.setText(old), dialog.new.setText("a new one!"), dialog.again.setText(again)
        desk.click(dialog, "Change")
        assert words in dialog.banner.text()
    dialog.again.setText("a new one!")
    desk.click(dialog, "Change")
    for secret in (write_down_key(desk), "a new one!"):
        Vault(desk.station.folder, secret).close()
    with pytest.raises(WrongPassphrase):
        Vault(desk.station.folder, PASSPHRASE)


def test_the_backup_after_a_visit_does_not_hold_up_the_next(desk, tmp_path, monkeypatch):
    station, go_on, real = desk.station, threading.Event(), backups.back_up
    keys.set_recovery_key(station.folder, station.study.vault.key, keys.new_recovery_key())
    BackgroundUpkeep(desk.workspace, desk.page)
    desk.workspace.end_visit("finished")
    desk.settle()
    ((text, tone),) = desk.notices
    assert "Connect its disk" in text and tone == "bad"

    (tmp_path / "disk").mkdir()
    monkeypatch.setattr(backups, "back_up", lambda *to: go_on.wait(60) and real(*to))
    desk.workspace.end_visit("finished")
    station.visit(desk.subjects[0])
    desk.workspace.end_visit("finished")
    go_on.set()
    desk.settle()
    out = backup.automatic_folder(station.study)
    assert out.resolve().parent == tmp_path / "disk" / "backups" and len(desk.notices) == 1
    assert contents(out) == contents(station.folder)


def test_backing_up_and_checking(desk, tmp_path):
    desk.page.back_up_to(tmp_path)
    desk.settle()
    ((_, out),) = desk.page.backups.rows
    assert out.parent == tmp_path and findings(out).problems == []
    desk.click(desk.page, "Check the study")
    assert "No fault was found" in desk.page.verdict.text()
    edit(desk.station.folder, "UPDATE attempt_ends SET score = 1")
    desk.click(desk.page, "Check the study")
    assert "edited from outside" in desk.page.verdict.text()
    desk.page.backups.select(out)
    desk.click(desk.page, "Update")
    assert "therefore kept" in desk.page.backup_state.text()


def test_erasure_names_the_person_asks_twice_and_lists_the_rest(desk):
    study, (gone, other) = desk.station.study, desk.subjects
    name = study.vault.person(gone).name
    desk.workspace.hold = "The equipment is being checked."
    desk.page.badge.setText(gone.lower())
    desk.click(desk.page, "Erase…")
    dialog = gui.dialog(desk.qtbot, f"Erase {gone}")
    assert name in gui.texts(dialog)
    dialog.typed.setText(other)
    desk.click(dialog, "Erase permanently")
    assert study.subjects.all() == desk.subjects
    dialog.typed.setText(gone)
    desk.click(dialog, "Erase permanently")
    assert study.subjects.all() == [other] and len(desk.page.left.rows) == 2
    desk.page.left.select(1)
    desk.click(desk.page, "It is off the device")
    assert [held.system for held in tombstones.left_on_devices(study)] == ["a"]

    desk.page.badge.setText(other)
    desk.click(desk.page, "Delete samples only…")
    dialog = gui.dialog(desk.qtbot, "Delete the samples")
    dialog.typed.setText(other)
    desk.click(dialog, "Delete permanently")
    assert study.subjects.all() == [other] and not study.transactions.kept_samples(other)


def test_a_merge_waits_for_a_choice_on_each_conflict(desk, tmp_path):
    here, subject = desk.station, desk.subjects[0]
    folder, _ = here.split(tmp_path / "a", tmp_path / "b")
    with Station(folder) as there:
        there.visit(subject)
        there.study.vault.change_passphrase("their own words")
    here.visit(subject)
    desk.page.merge_from(folder)
    dialog = gui.dialog(desk.qtbot, "Merge")
    desk.click(dialog, "Merge")
    assert "has a different passphrase" in dialog.banner.text()
    dialog.secret.setText("their own words")
    desk.click(dialog, "Merge")
    assert f"{subject}, visit 3" in gui.texts(dialog)
    desk.click(dialog, "Merge")
    assert "Choose one record" in dialog.banner.text()
    (theirs,) = [b for b in dialog.findChildren(QRadioButton) if "other copy" in b.text()]
    theirs.click()
    desk.click(dialog, "Merge")
    assert query(here.folder, "SELECT station FROM visits WHERE visit = 3") == [("station-1",)]
    assert desk.notices[-1][0].startswith("Merged") and findings(here.folder).problems == []


def test_expired_samples_go_only_when_todays_date_is_typed(desk):
    study, today = desk.station.study, desk.station.study.clock.date().date()
    assert not desk.page.expired_button.isVisible()
    study.set_plan(plan({"data.delete_samples_after": today}), "AB", "A shorter retention")
    study.clock.sleep(400 * 86_400)
    desk.workspace.change(lambda: None)
    desk.page.reload()
    desk.settle()
    desk.click(desk.page, "Delete the expired samples…")
    dialog = gui.dialog(desk.qtbot, "expired samples")
    for typed, said in (("soon", "year-month-day"), (str(today), "none was deleted")):
        dialog.typed.setText(typed)
        desk.click(dialog, "Delete permanently")
        assert said in dialog.banner.text()
    assert study.transactions.kept_samples(desk.subjects[0])
    dialog.typed.setText(f"{today.year + 1}-12-31")
    desk.click(dialog, "Delete permanently")
    assert not study.transactions.kept_samples(desk.subjects[0])


def test_an_erasure_that_is_left_undone_is_recalled(desk):
    desk.page.badge.setText(desk.subjects[0])
    desk.click(desk.page, "Erase…")
    gui.dialog(desk.qtbot, "Erase").reject()
    ((text, tone),) = desk.notices
    assert f"Nothing of {desk.subjects[0]} was erased" in text and tone == "warning"


def test_a_split_makes_a_sound_copy_for_each_station(desk, tmp_path):
    desk.click(desk.page, "Split…")
    dialog = gui.dialog(desk.qtbot, "Split")
    dialog.stations.setValue(3)
    dialog.place.take(desk.station.folder)
    desk.click(dialog, "Split")
    assert "Keep them apart" in dialog.banner.text()
    dialog.place.take(tmp_path / "stick")
    desk.click(dialog, "Split")
    assert "open study-station-1" in desk.notices[-1][0]
    for number in (1, 2, 3):
        with Station(tmp_path / "stick" / f"study-station-{number}") as there:
            assert there.study.station.share == (number - 1, 3)
            assert there.study.subjects.all() == desk.subjects
        assert findings(there.folder).problems == []


def test_a_destroyed_copy_is_ticked_off_but_not_one_that_is_there(desk, tmp_path):
    page, study, other = desk.page, desk.station.study, tmp_path / "other"
    out, _ = backups.into(study, tmp_path)
    copies.note_once(study.folder, [other], "source")
    erasure.withdraw_samples(study, desk.subjects[0])
    desk.workspace.change(lambda: None)
    desk.settle()
    page.backups.select(out)
    desk.click(page, "Mark destroyed…")
    dialog = gui.dialog(desk.qtbot, "destroyed")
    desk.click(dialog, "Mark as destroyed")
    assert "still there" in dialog.banner.text() and len(page.backups.rows) == 1
    shutil.rmtree(out)
    desk.click(dialog, "Mark as destroyed")
    assert not page.backups.rows

    page.left.select(next(n for n, (c,) in enumerate(page.left.rows) if str(other) in str(c)))
    desk.click(page, "It is destroyed…")
    desk.click(gui.dialog(desk.qtbot, "destroyed"), "Mark as destroyed")
    assert copies.known(study.folder) == [] and str(other) not in str(page.left.rows)
