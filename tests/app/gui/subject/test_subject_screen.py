"""What the subject sees and hears."""

import io

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QRect

from muster_drivers.encoding import decode_audio
from muster_drivers.process.host import Remote
from muster_station.crew import members
from muster_station.errors import Unavailable
from muster_station.ports import Feedback
from tests.support import gui
from tests.support.station import rehearsal_folder, simulated_system
from tests.support.studies import query

RED = (200, 0, 0)


def red_png():
    encoded = io.BytesIO()
    Image.new("RGB", (64, 48), RED).save(encoded, "PNG")
    return encoded.getvalue()


def shows_red(widget):
    image = widget.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)
    return bool((pixels[:, 2::-1] == RED).all(axis=1).any())


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


def test_no_image_outlives_its_subject(operator, folder):
    first, second = rehearsal_folder(folder, changes={"systems.terminal.modality": "face"})
    operator.open(folder).check_in(first)
    operator.answer("turn", "Space")
    operator.question("keyed_presentation")
    frame, feed = Feedback("preview", image=red_png()), operator.workspace.feedback
    feed.emit(frame)
    operator.until(lambda: shows_red(operator.console) and shows_red(operator.subject_window))
    operator.finish({"keyed_outcome": "A"})
    feed.emit(frame)  # A straggler.
    operator.check_in(second)
    operator.question("turn")
    assert not shows_red(operator.console)
    assert not shows_red(operator.subject_window)


def test_it_has_the_plans_picture_and_the_subjects_language(operator, folder):
    subject, _ = rehearsal_folder(folder, changes={"systems.terminal.picture": "how.png"})
    (folder / "how.png").write_bytes(red_png())
    operator.open(folder)
    members.update(operator.workspace.study, subject, members.Registration(language="de"))
    operator.check_in(subject)
    operator.answer("turn", "Space")
    operator.question("keyed_presentation")
    window, feed = operator.subject_window, operator.workspace.feedback
    assert shows_red(window)
    assert window.countdown.left_s > 0
    assert "Probelauf" in gui.texts(window)
    assert subject not in gui.texts(window)

    feed.emit(Feedback("lift"))
    operator.until(lambda: "erneut" in gui.texts(window))
    feed.emit(Feedback("presented"))
    feed.emit(Feedback("lift"))
    operator.until(lambda: "Heben Sie jetzt" in gui.texts(window))


def test_with_one_small_display_it_is_always_in_sight_and_covers_nothing(operator, folder):
    subject, _ = rehearsal_folder(folder)
    station, window = operator.open(folder).station, operator.subject_window
    assert not window.isVisible()
    operator.check_in(subject)
    operator.answer("turn", "Space")
    operator.question("keyed_presentation")
    assert "Right index finger" in gui.texts(operator.console.panel)

    def is_docked():
        return window.isVisible() and window.window() is operator.window

    def area(widget):
        return QRect(widget.mapToGlobal(QPoint()), widget.size())

    assert is_docked()
    assert not area(window).intersects(area(operator.console.preview))
    station.sidebar.picked.emit("Desk")
    operator.until(lambda: window.isWindow() and window.isVisible())
    station.sidebar.picked.emit("Visit")
    operator.until(is_docked)
    station.sidebar.screen_button.click()
    assert window.isWindow() and not operator.console.dock.isVisible()
    window.close()
    operator.until(is_docked)
    operator.finish({"keyed_outcome": "A"})
    assert not window.isVisible()
    assert query(folder, "SELECT subject FROM events WHERE kind = 'shared_display'") == [(subject,)]


def test_a_picture_that_cannot_be_read_is_named(operator, folder):
    rehearsal_folder(folder, changes={"systems.terminal.picture": "how.png"})
    (folder / "how.png").write_text("not a picture")
    operator.open(folder)
    assert "how.png" in operator.station.notice.text()


def test_blind_accepts_and_rejects_look_and_sound_alike(operator, folder, monkeypatch):
    changes = {"procedure.hide_outcome": True, "procedure.sounds": True, "visits.1.impostor": 0}
    shown = {"visits.1.genuine": 1, "procedure.result_s": 0.01}
    first, second = rehearsal_folder(folder, changes=changes | shown)
    heard = set()
    monkeypatch.setattr(Remote, "play", lambda _, sample: heard.add(sample))
    operator.open(folder)
    window, seen = operator.subject_window, []

    def look(view):
        window.countdown.run(None)  # The bar moves with the clock.
        seen[-1].append((view.cue, view.sound, window.grab().toImage()))

    operator.station.screens.attendant.subject_shown.connect(look)
    for subject, key in ((first, "A"), (second, "A"), (first, "A"), (second, "R")):
        seen.append([])
        operator.check_in(subject)
        operator.finish({"keyed_outcome": key})
    accepted = "SELECT accepted FROM transactions WHERE visit = 2 ORDER BY subject"
    assert query(folder, accepted) == [(1,), (0,)]
    assert seen[2] == seen[3]
    assert [cue for cue, _, _ in seen[2]].count("result") == 1
    assert 1 <= len(heard) <= 2
    assert all(np.abs(decode_audio(tone)[0]).max() > 1000 for tone in heard)


def test_a_missing_loudspeaker_is_told_and_stops_nothing(operator, folder, monkeypatch):
    def absent(remote, sample):
        raise Unavailable("There is no loudspeaker.")

    changes = {"procedure.sounds": True, "systems": {"v": simulated_system("v", "voice")}}
    (subject,) = rehearsal_folder(folder, "simulated", changes, 1)
    monkeypatch.setattr(Remote, "play", absent)
    operator.open(folder).check_in(subject)
    operator.finish()
    assert operator.station.notice.text().count("no loudspeaker") == 1
    assert query(folder, "SELECT state FROM visits") == [("finished",)]


def test_the_subject_clicks_a_rating(operator, folder):
    changes = {"procedure.satisfaction": True, "systems": {"a": simulated_system("a")}}
    (subject,) = rehearsal_folder(folder, "simulated", changes, 1)
    operator.open(folder).check_in(subject)
    operator.answer("turn", "Space")
    operator.question("rating")
    operator.click(operator.subject_window, "Good")
    operator.until(lambda: not operator.workspace.visit_running)
    assert query(folder, "SELECT value FROM events WHERE kind = 'rating'") == [(4,)]
