import hashlib

import pytest

from muster_app.gui.device_picker import devices
from muster_app.gui.device_picker.devices import FoundDevice
from muster_app.gui.device_picker.picker import DevicePicker
from muster_app.gui.pages.model_offer import ModelOffer
from muster_app.gui.start import recent
from muster_app.gui.start.start import StartScreen
from muster_app.gui.widgets.tasks import Tasks
from muster_drivers import catalogue
from muster_drivers.matchers import models
from muster_station.plan.load import load_plan
from muster_station.plan.templates import template_text
from muster_station.store.study import create
from muster_station.user_settings import settings_folder
from tests.support import gui
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.serial_devices import VirtualLogger
from tests.support.station import at_the_station
from tests.support.studies import PASSPHRASE, query


@pytest.fixture
def tasks(qtbot):
    made = Tasks()
    yield made
    made.close()


def until(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


def shown(qtbot, widget):
    qtbot.addWidget(widget)
    widget.show()
    return widget


def advance(qtbot, wizard):
    step = wizard.steps.currentIndex()
    gui.click(qtbot, wizard, "Next")
    until(qtbot, lambda: wizard.steps.currentIndex() > step)
    return wizard.steps.currentWidget()


def name_study(qtbot, start, template, folder):
    gui.click(qtbot, start, "New study…")
    wizard = gui.dialog(qtbot, "New study")
    until(qtbot, lambda: wizard.templates.select(template))
    advance(qtbot, wizard)
    wizard.folder.line.setText(str(folder))
    return wizard


def test_recent_studies_are_listed_latest_first_and_a_lost_one_is_refused(qtbot, tmp_path):
    settings_folder().joinpath("recent.json").write_text("[1, not json")
    create(tmp_path / "door", template_text("door"))
    for name in ("door", "gone", "door"):
        recent.remember(tmp_path / name)
    start = shown(qtbot, StartScreen())
    until(qtbot, lambda: start.table.rows)
    assert [str(row[0]) for row in start.table.rows] == ["Door terminal", "gone (not found)"]
    with qtbot.waitSignal(start.study_chosen, timeout=60_000) as chosen:
        start.reopen.click()
    assert chosen.args == [tmp_path / "door"]
    start.table.selectRow(1)
    start.reopen.click()
    until(qtbot, lambda: "is not there" in start.banner.text())
    start.forget.click()
    until(qtbot, lambda: len(start.table.rows) == 1)


def test_the_wizard_finds_tries_and_writes_a_camera_and_a_sensor(qtbot, tmp_path, monkeypatch):
    with VirtualCamera() as camera, VirtualLogger() as logger:
        found = [
            FoundDevice("source", "microphone", "Headset", {"device": "Headset"}),
            FoundDevice("source", "camera", "Stream", camera.settings),
            FoundDevice("sensor", "lines", "Logger", logger.settings),
        ]
        monkeypatch.setattr(devices, "search", lambda: (found, ""))
        start = shown(qtbot, StartScreen())
        (tmp_path / "taken.txt").touch()
        wizard = name_study(qtbot, start, "face", tmp_path)
        wizard.action.click()
        until(qtbot, lambda: "not empty" in wizard.banner.text())
        wizard.folder.line.setText(str(tmp_path / "study"))
        picker = advance(qtbot, wizard)
        until(qtbot, lambda: "Stream" in picker.choice.currentText())
        picker.trial.start.click()
        until(qtbot, lambda: picker.trial.preview.frame)
        picker.trial.capture.click()
        until(qtbot, lambda: "works" in picker.trial.verdict.text())
        picker = advance(qtbot, wizard)
        picker.choice.pick(0)
        picker.trial.start.click()
        until(qtbot, lambda: "21.5 °C" in picker.trial.verdict.text())
        advance(qtbot, wizard)
        assert not (tmp_path / "study").exists()
        with qtbot.waitSignal(start.study_chosen, timeout=60_000):
            wizard.action.click()
        until(qtbot, lambda: not start.tasks.busy)  # Leaving a step lets go of its device.
    plan = load_plan(tmp_path / "study")
    assert plan.systems["face"].source.settings == {"trigger": "face", "device": camera.url}
    assert plan.environment.sensors["room"].settings == logger.settings


def test_a_serial_number_is_written_only_to_tell_two_readers_apart(qtbot, tasks):
    readers = [FoundDevice("source", "nb1010", f"Reader {n}", {"serial": n}) for n in "12"]
    picker = shown(qtbot, DevicePicker(tasks, "source", {"driver": "uru4500"}, "fingerprint"))
    picker.show_found((readers[:1], ""), adopt=True)
    assert picker.value() == {"driver": "nb1010"}
    picker.show_found((readers, ""))
    picker.choice.pick(1)
    assert picker.value() == {"driver": "nb1010", "settings": {"serial": "2"}}


@pytest.mark.parametrize(
    "driver",
    [
        {"command": ["C:\\Acme SDK\\run.exe", "--it's", "#1"], "settings": {"a": [1, 2], "b": "x"}},
        {"python": "door.py:Door"},
        {"driver": "modbus", "settings": {"registers": [{"quantity": "humidity", "address": 1}]}},
    ],
)
def test_a_driver_that_is_only_looked_at_comes_back_unchanged(qtbot, tasks, driver):
    picker = shown(qtbot, DevicePicker(tasks, "sensor", driver))
    until(qtbot, lambda: not tasks.busy)
    assert picker.value() == driver


def test_the_search_runs_and_every_driver_tells_its_settings():
    found, _ = devices.search()
    assert all(catalogue.find(device.role, device.driver) for device in found)
    settings = {
        name: devices.settings_of(role, name)
        for role, names in catalogue.DRIVERS.items()
        for name in names
    }
    assert ("dpi", 512) in [(setting.name, setting.default) for setting in settings["uru4500"]]


def test_missing_models_are_offered_and_copied(qtbot, tasks, tmp_path, monkeypatch):
    model = models.Model("tiny.bin", "dlib", "nowhere", hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setattr(models, "MODELS", (model,))
    monkeypatch.setenv("MUSTER_MODELS", str(tmp_path / "models"))
    offer = shown(qtbot, ModelOffer(tasks))
    offer.look({"dlib"})
    until(qtbot, lambda: "tiny.bin" in offer.banner.text())
    offer.copy_from(tmp_path)
    until(qtbot, lambda: "does not hold" in offer.banner.text())
    (tmp_path / "tiny.bin").write_bytes(b"weights")
    offer.copy_from(tmp_path)
    until(qtbot, lambda: "installed" in offer.banner.text())
    assert models.is_installed(model)


def test_from_the_start_screen_to_a_finished_visit(qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    monkeypatch.setattr(devices, "search", lambda: ([], ""))
    with at_the_station(qtbot) as operator:
        operator.window.show_start()
        wizard = name_study(qtbot, operator.window.centralWidget(), "door", tmp_path / "study")
        advance(qtbot, wizard)
        advance(qtbot, wizard)
        wizard.action.click()
        operator.dialog("Who is operating")
        operator.type("AB\n")
        operator.click(operator.dialog("recovery key"), "Later")
        operator.opened().workspace.page_wanted.emit("Crew")
        operator.click(operator.station.page("Crew"), "Register…")
        operator.click(operator.dialog("Register"), "Register")
        slip = operator.dialog("PIN")
        operator.settle()
        pin = slip.pin.text()
        slip.accept()
        operator.workspace.page_wanted.emit("Desk")
        operator.settle()
        operator.type(f"S0001B\n{pin}\n")
        operator.click(operator.dialog("Begin the study"), "Begin")
        operator.until(lambda: operator.workspace.visit_running)
        operator.finish({"consent": "Y", "keyed_outcome": "A"})
    assert query(tmp_path / "study", "SELECT state, operator FROM visits") == [("finished", "AB")]
    assert [study.title for study in recent.studies()] == ["Door terminal"]
