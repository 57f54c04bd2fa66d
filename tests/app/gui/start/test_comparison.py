"""The wizard builds a comparison from the user's own systems."""

import contextlib
from collections import Counter

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest

from muster_app.gui.device_picker import devices
from muster_app.gui.device_picker.devices import FoundDevice
from muster_app.gui.start.start import StartScreen
from muster_station.plan.load import load_plan
from tests.app.gui.start.test_start_screen import advance, name_study, shown, until
from tests.support import gui
from tests.support.devices.usb_virtual_reader import VirtualReader, ridges
from tests.support.station import at_the_station
from tests.support.studies import PASSPHRASE, query

CLOSED = "Closed device, keyed by the operator"


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


@contextlib.contextmanager
def adding(qtbot, step, noun):
    count = len(step.entries)
    gui.click(qtbot, step, f"Add a {noun}…")
    dialog = gui.dialog(qtbot, f"Add a {noun}")
    yield dialog
    dialog.action.click()
    until(qtbot, lambda: len(step.entries) > count or dialog.banner.text())
    assert len(step.entries) > count, dialog.banner.text()


def add_system(qtbot, step, name, kind, modality=None):
    with adding(qtbot, step, "system") as dialog:
        retype(dialog.name, name)
        dialog.kind.pick(kind)
        if modality:
            dialog.modality.pick(modality)


def refusal(qtbot, dialog):
    dialog.banner.clear()
    dialog.action.click()
    until(qtbot, dialog.banner.text)
    return dialog.banner.text()


def test_a_clients_order_is_set_up_and_run_through_the_windows(qtbot, tmp_path, monkeypatch):
    """Two face-unlock products, one of them a phone, and a fingerprint reader. 60 people, 2 visits.

    Enrol bare-faced in office light; verify in three lights, with and without a mask.
    """
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    folder = tmp_path / "study"
    with VirtualReader() as reader, at_the_station(qtbot) as operator:
        found = FoundDevice("source", "libfprint", "Reader", reader.settings)
        monkeypatch.setattr(devices, "search", lambda: ([found], ""))
        operator.window.show_start()
        wizard = name_study(qtbot, operator.window.centralWidget(), "comparison", folder)
        systems = advance(qtbot, wizard)
        add_system(qtbot, systems, "Door panel", CLOSED, "face")
        add_system(qtbot, systems, "Phone", "Phone", "face")
        add_system(qtbot, systems, "Reader", "Fingerprint reader")
        conditions = advance(qtbot, wizard)
        for name in ("lighting", "mask"):
            with adding(qtbot, conditions, "condition") as dialog:
                dialog.start.pick(name)
        visits = advance(qtbot, wizard)
        assert (visits.crew.value(), visits.count.value()) == (60, 2)
        for key, text in (("earliest_day", "0"), ("genuine", "1")):
            retype(visits.visits[1][key], text)
        until(qtbot, lambda: not operator.window.centralWidget().tasks.busy)
        assert "25 min for visit 2. For a crew of 60" in visits.estimate.text()
        advance(qtbot, wizard)
        advance(qtbot, wizard)
        advance(qtbot, wizard)
        until(qtbot, wizard.length.text)
        assert "fewer handsets than subjects" in wizard.doubts.text()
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
        for number in (1, 2):
            operator.workspace.page_wanted.emit("Desk")
            operator.settle()
            operator.type(f"S0001B\n{pin}\n")
            if number == 1:
                operator.click(operator.dialog("Begin the study"), "Begin")
            operator.until(lambda: operator.workspace.visit_running)
            attend(operator, reader)

    plan = load_plan(folder)
    assert (plan.crew.size, plan.environment.by_hand) == (60, ("illuminance",))
    assert query(folder, "SELECT state FROM visits") == [("finished",)] * 2
    level = "(SELECT level FROM transaction_conditions WHERE transaction_id = id AND condition = ?)"
    sql = f"SELECT system, kind, {level}, {level} FROM transactions WHERE accepted"
    made = query(folder, sql, "lighting", "mask")
    faces = [("enrolment", "office", "off")]
    faces += [("genuine", a, b) for a in ("office", "dim", "dark") for b in ("off", "on")]
    expected = [(system, *each) for system in ("Door panel", "Phone") for each in faces]
    expected += [("Reader", kind, None, None) for kind in ("enrolment", "genuine")]
    assert Counter(made) == Counter(expected)
    assert not query(folder, "SELECT * FROM events WHERE kind = 'room_overridden'")


def attend(operator, reader):
    """Key each outcome, read the light meter when asked, and touch the reader in its turn."""

    def touch():
        if operator.console.view.system == "Reader":
            with contextlib.suppress(OSError):
                reader.present(ridges())

    timer = QTimer(interval=700)
    timer.timeout.connect(touch)
    timer.start()
    operator._answered = None
    while question := operator.question():
        if question.topic == "room":
            ((_, limits),) = operator.console.view.limits
            operator._answered = question.number
            operator.click(operator.station.room, "Key in…")
            operator.dialog("Key in")
            operator.type(f"{limits.most:g}\n")
            operator.no_dialog()
        else:
            keys = {"consent": "Y", "wipe": "Y", "keyed_outcome": "A"}
            operator.answer(question.topic, keys.get(question.topic, "Space"))
    timer.stop()
    operator.settle()


@pytest.fixture
def wizard(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "search", lambda: ([], ""))
    start = shown(qtbot, StartScreen())
    made = name_study(qtbot, start, "comparison", tmp_path / "study")
    advance(qtbot, made)
    yield made
    start.tasks.close()


def test_plug_ins_fingers_own_conditions_and_a_profile(qtbot, wizard, tmp_path):
    systems = wizard.steps.currentWidget()
    assert refusal(qtbot, wizard) == "Add a system first."
    with adding(qtbot, systems, "system") as dialog:
        dialog.kind.pick("Plug-in that captures and compares")
        dialog.modality.pick("iris")
        dialog.each.click()
        assert "A name has" in refusal(qtbot, dialog)
        retype(dialog.name, "Iris 2.0")
        assert "name the plug-in" in refusal(qtbot, dialog)
        retype(dialog.pickers["system"].runs, "acme.iris:Camera")
    with adding(qtbot, systems, "system") as dialog:
        dialog.kind.pick("Camera")
        retype(dialog.name, "iris 2.0")
        assert "already" in refusal(qtbot, dialog)
        retype(dialog.name, "face")
        dialog.pickers["matcher"].choice.pick("command")
        retype(dialog.pickers["matcher"].runs, "acme-match --fast")
        assert "System “face”, Threshold" in refusal(qtbot, dialog)  # dlib's does not carry over.
        retype(dialog.fields["Threshold"], "0,75")

    conditions = advance(qtbot, wizard)
    with adding(qtbot, conditions, "condition") as dialog:
        retype(dialog.name, "distance")
        assert "Name its levels" in refusal(qtbot, dialog)
        for row, name in zip(dialog.levels, ("near", "2 m"), strict=True):
            retype(row.name, name)
        dialog.enrolment.pick(dialog.levels[1])
        retype(dialog.levels[1].name, "far")
        retype(dialog.levels[1].subject, 'Stand on the "X"')
    for name in ("glasses", "noise"):
        with adding(qtbot, conditions, "condition") as dialog:
            dialog.start.pick(name)
            if name == "noise":
                dialog.assigned.pick("between")
                dialog.enrolment.pick(None)
                dialog.systems["face"].click()
    conditions.ticks[("distance", "near"), ("glasses", "on")].click()

    visits = advance(qtbot, wizard)
    retype(visits.visits[1]["impostor"], "90")
    until(qtbot, lambda: "tires the subjects" in visits.estimate.text())
    retype(visits.visits[1]["latest_day"], "3")
    assert "Visit 2, Latest day" in refusal(qtbot, wizard)
    retype(visits.visits[1]["latest_day"], "9")
    retype(visits.crew, "7")
    visits.profile.pick("fido-biolevel-1")
    attacks = advance(qtbot, wizard)
    with adding(qtbot, attacks, "species") as dialog:
        retype(dialog.name, "printed iris")
        dialog.level.pick("B")
        retype(dialog.presented, 'Hold it "flat"')
    retype(attacks.counts["sources"], "5")
    advance(qtbot, wizard)
    advance(qtbot, wizard)
    until(qtbot, lambda: "Crew size" in wizard.doubts.text())
    wizard.action.click()
    until(qtbot, lambda: not gui.open_dialog("New study"))

    plan = load_plan(tmp_path / "study")
    (species,) = plan.attacks.species.values()
    assert (species.modality, species.level, species.presented) == ("iris", "B", 'Hold it "flat"')
    assert plan.attacks.sources == 5
    iris, face = plan.systems.values()
    assert (iris.instances, iris.system.python) == (("right eye", "left eye"), "acme.iris:Camera")
    assert (face.matcher.command, face.threshold) == (("acme-match", "--fast"), 0.75)
    distance, glasses, noise = plan.conditions.values()
    assert (distance.enrolment, distance.levels["far"].subject) == ("far", 'Stand on the "X"')
    assert set(glasses.levels["on"].subject) == {"en", "de"}
    assert (noise.assigned, noise.enrolment, noise.systems) == ("between", "", ("Iris 2.0",))
    assert (len(plan.cells), plan.crew.size, plan.profile.name) == (3, 7, "fido-biolevel-1")
