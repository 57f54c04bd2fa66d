"""The viewer plays a recording through a real speaker process, into a private sound server."""

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton, QWidget

from muster_app.gui.pages.review.viewer import Viewer
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations.review.cases import Case, Corpus
from tests.support import gui
from tests.support.devices.audio import RATE, VirtualMicrophone, heard
from tests.support.studies import open_rehearsal, plan_text

PITCH_HZ = {"probe.wav": 440, "reference.wav": 1500}


@pytest.fixture
def room():
    with VirtualMicrophone() as microphone:
        yield microphone


def test_each_key_plays_its_own_side_once_and_never_in_a_visit(qtbot, room, tmp_path):
    for name, pitch in PITCH_HZ.items():
        tone = 0.3 * np.sin(2 * np.pi * pitch * np.arange(RATE // 10) / RATE)
        soundfile.write(tmp_path / name, tone, RATE, "PCM_16")
    paths = {("anna", name): tmp_path / name for name in PITCH_HZ}
    corpus = Corpus(paths, {"anna": {name: name for name in PITCH_HZ}}, {"anna": ["reference.wav"]})
    with open_rehearsal(tmp_path / "s", plan_text("simulated", {})) as study:
        workspace, parent = Workspace(study), QWidget()
        qtbot.addWidget(parent)
        viewer = Viewer(parent, workspace, [Case("probe.wav", "anna", corpus=corpus)])
        viewer.open()
        gui.settle(qtbot, workspace)
        buttons = [b for b in viewer.findChildren(QPushButton) if b.text().startswith("Play")]
        assert [button.isVisible() for button in buttons] == [True, True]

        def pitches(*keys):
            def press():
                for key in keys:
                    QTest.keyClick(viewer, key)
                qtbot.waitUntil(lambda: all(b.isEnabled() for b in buttons), timeout=60_000)

            audio = heard(room, tmp_path, press)
            levels, bins = np.abs(np.fft.rfft(audio)), len(audio) / RATE
            return [hz for hz in PITCH_HZ.values() if levels[round(hz * bins)] > 2e6]

        assert pitches(Qt.Key.Key_1, Qt.Key.Key_2) == [440]
        assert pitches(Qt.Key.Key_2) == [1500]
        workspace.visit_running = True
        assert pitches(Qt.Key.Key_1) == []
        assert "Play it after the visit" in gui.texts(viewer)
        workspace.visit_running = False
        viewer.accept()
        workspace.close()
