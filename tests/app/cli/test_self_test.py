from pathlib import Path

from click.testing import CliRunner

from muster_app.cli.main import main
from muster_app.gui.start.self_test import SelfTestDialog
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations.checks import self_test
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.serial_devices import VirtualOmron


def obeying(device):
    """Does what the self-test asks for."""
    actions = {"unplug it now.": device.pull, "plug it in again.": device.plug}
    return lambda asked: actions.get(asked.rpartition(": ")[2], lambda: None)()


def test_a_sensor_is_read_unplugged_and_found_again(tmp_path):
    out = tmp_path / "found.txt"
    with VirtualOmron() as stick:
        test = self_test.SelfTest(uses=2, tell=obeying(stick))
        assert test.run([self_test.named("omron-2jcie", stick.settings)], out) == []
    text = out.read_text()
    assert "2 of 2: temperature 18.3 degC" in text and "Reading: median" in text
    assert "Unplugged: " in text and "it is the same device" in text and "pyserial" in text


def test_a_device_that_stays_away_is_a_fault(tmp_path):
    with VirtualOmron() as stick:
        test = self_test.SelfTest(1, 1, tell=lambda asked: "unplug" in asked and stick.pull())
        faults = test.run([self_test.named("omron-2jcie", stick.settings)], tmp_path / "found")
    assert faults == ["omron-2jcie: It did not work again after it was unplugged."]


def test_the_file_holds_no_password_or_home_folder(tmp_path):
    out = tmp_path / "found.txt"
    with VirtualCamera() as camera:
        address = camera.settings["device"].replace("://", "://ada:secret@")
        words = f"devices test camera --uses 2 --no-unplug --set device={address} --out".split()
        CliRunner().invoke(main, [*words, str(out)], catch_exceptions=False)
    assert "a sample (image/png)" in out.read_text() and "secret" not in out.read_text()
    words = ["devices", "test", "lines", "--set", f"port={Path.home() / 'port'}", "--out", str(out)]
    assert CliRunner().invoke(main, words).exit_code == 1
    assert "FAULT: " in out.read_text() and f"{Path.home() / 'port'}" not in out.read_text()


def test_the_dialog_runs_it(qtbot, tmp_path, monkeypatch):
    with VirtualOmron() as stick:
        found = [self_test.named("omron-2jcie", stick.settings)]
        monkeypatch.setattr("muster_app.gui.start.self_test.find_devices", lambda: found)
        dialog = SelfTestDialog(None, tasks := Tasks())
        monkeypatch.setattr(dialog, "_tell", obeying(stick))
        dialog.open()
        qtbot.waitUntil(dialog.action.isEnabled)
        dialog.start(tmp_path / "found.txt")
        qtbot.waitUntil(lambda: not tasks.busy, timeout=60_000)
    assert "10 of 10" in (tmp_path / "found.txt").read_text()
    assert "No fault was found" in dialog.banner.text()
    dialog.reject()
