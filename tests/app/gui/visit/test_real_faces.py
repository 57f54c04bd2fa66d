"""A live study in the real windows, with real faces arriving through the camera driver."""

import cv2
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from muster_app.gui.pages.model_offer import ModelOffer
from muster_app.gui.visit.keycaps import KeyButton
from muster_station.crew import members
from muster_station.store.study import Study, create
from tests.support import gui, needs
from tests.support.devices.camera import VirtualCamera
from tests.support.models import installed_models, models_folder  # noqa: F401
from tests.support.station import rehearsal_folder
from tests.support.studies import PASSPHRASE, plan_text, query


def click(operator, text):
    def find():
        buttons = operator.console.findChildren(KeyButton)
        usable = (button for button in buttons if button.isVisible() and button.isEnabled())
        return next((button for button in usable if button.accessibleName() == text), None)

    operator.until(find)
    QTest.mouseClick(find(), Qt.MouseButton.LeftButton)


def check_in(operator, subject, *, first_of_study=False):
    operator.settle()
    operator.desk.table.select(subject)
    operator.desk.table.setFocus()
    operator.press("Return")
    operator.type(operator.workspace.study.vault.person(subject).pin)
    operator.click(operator.desk, "Check in")
    if first_of_study:
        operator.click(operator.dialog("Begin the study"), "Begin")
    operator.until(lambda: operator.workspace.visit_running)


def capture_until_the_end(operator):
    def next_step():
        return operator.console.view.step not in (None, taken)

    def is_parting():
        question = operator.console.view.question
        return question is not None and question.topic == "parting"

    click(operator, "Start")
    taken = None
    while True:
        operator.until(lambda: next_step() or is_parting() or not operator.workspace.visit_running)
        if not operator.workspace.visit_running:
            return
        if is_parting():
            assert operator.subject_window.view.heading == "Look away from the camera for a moment"
            click(operator, "They have looked away")
            operator.until(next_step)
        taken = operator.console.view.step
        operator.until(
            lambda: operator.console.preview.frame and operator.subject_window.mirror.frame
        )
        click(operator, "Capture now")


def test_missing_models_are_offered_by_the_equipment_check(operator, tmp_path, monkeypatch):
    needs.package("dlib")
    monkeypatch.setenv("MUSTER_MODELS", str(tmp_path / "models"))
    changes = {"systems.face.source": {"driver": "simulated"}}
    rehearsal_folder(tmp_path / "study", "face", changes)
    page = operator.open(tmp_path / "study").station.equipment
    assert gui.find_button(page, "Copy from a folder…")
    page.findChild(ModelOffer).copy_from(models_folder(tmp_path / "stick"))
    operator.until(
        lambda: (
            "Ready" in gui.texts(page)
            and "checked" not in operator.workspace.hold
            and "Not working" not in gui.texts(page)
        )
    )


def test_enrolment_and_a_later_visit(operator, tmp_path, installed_models):  # noqa: F811
    needs.package("dlib")
    people = sorted(path for path in needs.data("samples/orl_faces").iterdir() if path.is_dir())
    faces = [[cv2.imread(str(file)) for file in sorted(p.iterdir())[:2]] for p in people[:2]]
    folder = tmp_path / "study"
    with VirtualCamera() as camera:
        changes = {
            "systems.face.source.settings": camera.settings,
            "procedure.result_s": 0,
            "visits.1": {"genuine": 1, "impostor": 1},
        }
        create(folder, plan_text("face", changes))
        with Study(folder) as study:
            study.unlock(PASSPHRASE)
            first, second = members.register(study, [members.Registration()] * 2)
        operator.window.open_study(folder)
        operator.dialog("Passphrase")
        operator.type(f"{PASSPHRASE}\n")
        operator.dialog("Who is operating")
        operator.type("AB\n")
        operator.opened().click(operator.window, "Go to the desk")

        for subject, (face, _) in zip((first, second), faces, strict=True):
            camera.show(face)
            check_in(operator, subject, first_of_study=subject == first)
            while (topic := operator.question().topic) != "turn":
                operator.answer(topic, "Y" if topic == "consent" else "Space")
            capture_until_the_end(operator)
        camera.show(faces[0][1])
        check_in(operator, first)
        capture_until_the_end(operator)

    assert operator.workspace.mode == "live"
    assert query(
        folder,
        """SELECT subject, visit, kind, claimed, accepted, operator FROM transactions
        WHERE disposition <> 'pending' ORDER BY visit, kind, subject""",
    ) == [
        (first, 1, "enrolment", None, 1, "AB"),
        (second, 1, "enrolment", None, 1, "AB"),
        (first, 2, "genuine", first, 1, "AB"),
        (first, 2, "impostor", second, 0, "AB"),
    ]
    assert query(
        folder,
        """SELECT kind, outcome, count(*), min(score) > 0, max(score) <= 0.5 FROM attempts a
        JOIN transactions t ON t.id = a.transaction_id WHERE visit = 2 GROUP BY 1, 2""",
    ) == [("genuine", "match", 1, 1, 1), ("impostor", "non_match", 3, 1, 0)]
    assert (
        query(folder, "SELECT clock_start, sample_kept FROM presentations")
        == [("operator_key", 1)] * 6
    )
