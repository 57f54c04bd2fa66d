"""The PIN, the photograph and consent, in the real windows."""

import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from muster_app.gui.subject.window import SubjectWindow
from muster_station.crew import consent, members
from muster_station.protocol.person import Person
from muster_station.runner.arrival import reader
from muster_station.runner.attending.views import Choice, Display, SubjectView
from tests.support import gui
from tests.support.consent_form import LONG_FORM
from tests.support.station import rehearsal_folder
from tests.support.studies import query


def sign(pad):
    left, middle = Qt.MouseButton.LeftButton, pad.rect().center()
    QTest.mousePress(pad, left, pos=middle - QPoint(pad.width() // 5, 0))
    QTest.mouseMove(pad, middle + QPoint(pad.width() // 5, 5))
    QTest.mouseRelease(pad, left, pos=middle)


def test_a_subject_types_the_pin_reads_answers_and_signs(operator, tmp_path, monkeypatch):
    folder = tmp_path / "study"
    changes = {"consent.text": LONG_FORM, "consent.signature": "screen", "procedure.briefing": ""}
    changes |= {"crew.pin": True, "crew.photograph": True}
    (subject,) = rehearsal_folder(folder, "door", changes, 1, consented=False)
    study, window = operator.open(folder).workspace.study, operator.subject_window
    members.update(study, subject, members.Registration(Person("Ann", pin="0042"), {"age": 70}))
    operator.type(f"{subject}\n")
    operator.until(lambda: window.isVisible() and window.keypad.isVisible())
    window.paint_now()
    for key in ("9", "OK"):
        operator.click(window, key)
    operator.until(lambda: "not the right PIN" in gui.texts(window))
    assert window.isVisible() and not operator.desk.table.isVisible()
    for key in ("0", "0", "7", "Delete", "4", "2", "OK"):
        operator.click(window, key)
    operator.until(lambda: operator.workspace.visit_running)
    operator.question("consent_form")
    operator.press("Y", "F7")
    total = len(reader.pages_of(SubjectView("read", "", LONG_FORM["en"]), Display(True)))
    operator.until(lambda: study.subjects.facts(subject, "status").get("large_type"))
    for page in range(1, total + 1):
        operator.until(lambda page=page: f"Page {page} of {total}" in gui.texts(window))
        operator.click(window, "Next page" if page < total else "I have read it")
    operator.click(window, "Yes")
    operator.until(lambda: "photograph" in window.view.heading)
    operator.answer("consent", "Y")
    operator.question("signature")
    assert gui.find_button(window, "Done") is None
    sign(window.pad)
    operator.click(window, "Done")
    operator.question("turn")
    assert not window.pad.ink and consent.signed_by(study, subject, "1")[0].ink
    operator.finish({"keyed_outcome": "A"})

    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: None)
    Image.new("RGB", (30, 40)).save(tmp_path / "ann.png")
    operator.station.sidebar.picked.emit("Crew")
    crew = operator.station.page("Crew")
    operator.until(lambda: "by the operator:\n   Photograph: agreed" in gui.texts(crew))
    operator.click(crew, "Consent form…")
    operator.dialog("consent form").save(tmp_path / "copy.pdf")
    operator.no_dialog()
    assert (tmp_path / "copy.pdf").exists()
    operator.click(crew, "Photograph…")
    dialog = operator.dialog("Photograph")
    dialog.take(tmp_path / "ann.png")
    operator.until(dialog.remove.isEnabled)
    dialog.accept()
    operator.station.sidebar.picked.emit("Desk")
    for answer in ("Someone else", "Same person"):
        operator.settle()
        operator.desk.check_in.offer(subject)
        operator.desk.check_in.pin.setText("0042")
        operator.desk.check_in.submit()
        operator.click(operator.dialog("Is this"), answer)
        operator.no_dialog()
    operator.until(lambda: operator.workspace.visit_running)
    operator.question("turn")
    assert window.view.display.large_type
    checks = query(folder, "SELECT value FROM events WHERE kind = 'photograph_checked' ORDER BY id")
    assert checks == [(0,), (1,)]


@pytest.mark.parametrize("size", [(800, 600), (1920, 1080)])
def test_every_page_fits_in_type_that_can_be_read(qtbot, size):
    window = SubjectWindow()
    qtbot.addWidget(window)
    window.resize(*size)
    window.show()
    for display in (Display(), Display(large_type=True)):
        view = SubjectView("read", "Ihre Einwilligung", LONG_FORM["de"], display=display)
        for page in reader.pages_of(view, display)[:3]:
            choices = (Choice("next", "Nächste Seite"),)
            shown = SubjectView("read", view.heading, "1", choices=choices, page=page)
            window.set_view(shown)
            window.set_display(display)
            window.paint_now()
            laid_out = window.page.laid_out()
            assert laid_out.size().height() <= window.page.height()
            assert laid_out.defaultFont().pixelSize() >= (26 if display.large_type else 20)
    assert window.size().toTuple() == size
