import re
import shutil

import pytest
from PySide6.QtWidgets import QLineEdit, QPushButton

from muster_app.gui.device_picker import devices
from muster_app.gui.pages.plan import outline, scratch_window
from muster_app.gui.pages.plan.plan_page import PlanPage
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations import plan_draft
from muster_station.errors import MusterError
from muster_station.plan.load import load_plan
from muster_station.plan.templates import template_text
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from tests.support import gui
from tests.support.studies import PASSPHRASE


class Editor:
    def __init__(self, qtbot, folder):
        self.qtbot, self.folder, self.errors = qtbot, folder, []
        self.open()

    def open(self):
        self.workspace = Workspace(Study(self.folder, durable=False))
        self.workspace.failed.connect(self.errors.append)
        self.page = PlanPage(self.workspace)
        self.qtbot.addWidget(self.page)
        self.page.show()
        self.settle()

    def close(self):
        self.page.hide()
        self.workspace.close()

    def settle(self):
        page = self.page
        page.draft.flush()
        self.qtbot.waitUntil(lambda: gui.is_idle(page), timeout=60_000)
        return page.view

    def go(self, *place):
        self.page.go_to(*place)
        return self.settle()

    def type(self, location, text):
        field = self.page.view.fields[location]
        field = field if isinstance(field, QLineEdit) else field.findChildren(QLineEdit)[-1]
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        return self.settle()

    def click(self, button):
        button.click()
        return self.settle()

    def name(self, title, name):
        dialog = gui.dialog(self.qtbot, title)
        dialog.name.setText(name)
        return self.click(dialog.action)

    def save(self):
        assert self.page.save.isEnabled(), self.page.draft.review.faults
        self.click(self.page.save)
        return load_plan(self.folder)


@pytest.fixture
def editor(qtbot, tmp_path, request, monkeypatch):
    monkeypatch.setattr(devices, "search", lambda: ([], ""))
    create(tmp_path / "study", template_text(getattr(request, "param", "face")))
    opened = Editor(qtbot, tmp_path / "study")
    yield opened
    while left := gui.open_dialog():
        left.accept()
    opened.close()
    assert not opened.errors


@pytest.mark.parametrize("editor", ["voice"], indirect=True)
def test_every_key_has_a_field_and_looking_changes_nothing(editor):
    draft, shown = editor.page.draft, set()
    for part in outline.parts(draft.table, draft.stored.languages):
        for tab in part.tabs:
            shown |= editor.go(part.title, tab).fields.keys()

    def keys(value, at=()):
        if at in shown or not (isinstance(value, dict) or at == ("visits",)):
            yield at
        else:
            for key, held in value.items() if isinstance(value, dict) else enumerate(value):
                yield from keys(held, (*at, key))

    hidden = set(keys(load_plan(editor.folder).model_dump())) - shown
    # These have no bearing in this plan, or are lists that are empty in it.
    unused = ("identification", "earliest_day", "latest_day", "fields", "claims", "combinations")
    unused += ("other_instance",)
    assert [at for at in hidden if not set(at) & set(unused)] == []
    assert not draft.is_unsaved


def test_a_fault_shows_at_its_field_and_blocks_saving_until_it_is_mended(editor):
    at = "systems", "face", "threshold"
    editor.go("System: face", "Decision")
    form = editor.type(at, "low")
    assert "'low' is not a number" in form.remarks[at].text()
    assert not editor.page.save.isEnabled()
    editor.go("Crew")
    gui.click(editor.qtbot, editor.page.verdict, "Show")
    assert editor.settle().remarks[at].isVisible()
    assert not editor.type(at, "0,45").remarks[at].isVisible()
    editor.save()
    saved = (editor.folder / "plan.toml").read_text()
    assert saved == template_text("face").replace("threshold = 0.5", "threshold = 0.45")
    assert editor.workspace.plan.systems["face"].threshold == 0.45


def test_an_open_declaration_is_marked_at_its_question_only_until_it_is_answered(editor):
    at = "systems", "face", "declarations", "supplier"
    assert "still needs" not in gui.texts(editor.go("System: face", "Decision"))
    form = editor.go("System: face", "Declarations")
    assert "still needs" in form.remarks[at].text()
    form.fields[at].text.setPlainText("The lab itself")
    assert not editor.settle().remarks[at].isVisible()


def test_a_study_is_set_up_in_forms_alone(editor):
    editor.click(editor.go("Visits").buttons["visits",])
    editor.type(("visits", 3, "earliest_day"), "60")
    editor.click(editor.page.view.buttons["visits", 1])
    editor.page.add.click()
    editor.name("Add a system", "Acme reader")
    editor.page.view.fields["systems", "Acme reader", "source"].findChild(QPushButton).click()
    dialog = gui.dialog(editor.qtbot, "Acme reader")
    dialog.picker.choice.pick("libfprint")
    editor.settle()
    editor.qtbot.keyClicks(dialog.picker.fields["dpi"], "508")
    editor.click(dialog.action)
    editor.go("Crew").buttons["crew", "fields"].click()
    editor.name("Add a field", "glasses")
    editor.type(("crew", "fields", "glasses", "quotas", "yes"), "40")
    editor.go("Room").buttons["environment", "sensors"].click()
    editor.name("Add a sensor", "wall")
    editor.type(("environment", "limits", "humidity"), "70")
    editor.click(editor.go("Analysis and claims").buttons["claims",])
    editor.go("Consent").fields["consent", "text"].boxes["en"].setPlainText("Our text.")
    answer = editor.go("Declarations").fields["declarations", "agreements"]
    answer.kind.pick("not_applicable")
    answer.text.setPlainText("In-house test.")
    editor.settle()
    plan = editor.save()
    assert [visit.earliest_day for visit in plan.visits] == [0, 28, 60]
    assert plan.systems["Acme reader"].source.settings == {"dpi": 508}
    assert plan.crew.fields["glasses"].quotas == {"yes": 40}
    assert (list(plan.environment.sensors), plan.environment.limits["humidity"].most) == (
        ["wall"],
        70,
    )
    assert (plan.claims[0].system, plan.consent.text["en"]) == ("face", "Our text.")
    assert plan.declarations.agreements.not_applicable == "In-house test."
    saved = (editor.folder / "plan.toml").read_text()
    lost = [c for c in re.findall("# .*", template_text("face")) if c not in saved]
    assert [comment[:13] for comment in lost] == ["# Zero effort"]  # The removed visit's own.


def test_broken_text_is_named_and_can_be_discarded(editor):
    editor.go("Text").editor.appendPlainText("size = = 3")
    editor.settle()
    assert "not valid TOML" in editor.page.verdict.text()
    editor.go("Crew")
    assert editor.page.heading.text() == "Text"
    editor.page.undo.click()
    editor.click(gui.dialog(editor.qtbot, "Discard").action)
    assert (editor.page.draft.text, editor.page.verdict.text()) == (template_text("face"), "")


def test_unsaved_changes_outlive_the_window_but_are_not_in_force(editor):
    editor.qtbot.keyClicks(editor.page.view.fields["title",], "New ")
    editor.close()
    editor.open()
    assert editor.page.view.fields["title",].text() == "New Face verification"
    assert editor.workspace.plan.title == "Face verification"
    assert editor.save().title == "New Face verification"
    assert not list(editor.folder.glob("plan.toml.*"))


def test_saving_keeps_what_another_program_wrote_meanwhile(editor):
    editor.type(("title",), "Mine")
    theirs = template_text("face") + "# theirs\n"
    (editor.folder / "plan.toml").write_text(theirs)
    assert editor.save().title == "Mine"
    assert (editor.folder / "plan.toml.replaced").read_text() == theirs


def test_after_the_start_a_change_is_an_amendment_with_author_and_reason(editor):
    editor.workspace.study.unlock(PASSPHRASE)
    editor.workspace.change(lambda: editor.workspace.study.begin("live"))
    editor.go("Crew")
    editor.type(("crew", "size"), "200")
    editor.click(editor.page.save)
    dialog = gui.dialog(editor.qtbot, "Amend")
    assert dialog.changes.toPlainText() == "crew.size: 150 → 200"
    editor.click(dialog.action)
    assert "author and a reason" in dialog.banner.text()
    assert load_plan(editor.folder).crew.size == 150
    dialog.author.setText("AB")
    dialog.reason.setText("More drop-outs than expected")
    editor.click(dialog.action)
    rows = editor.go("Versions").table.rows
    assert [(row[0], *row[2:]) for row in rows] == [
        (1, None, None),
        (2, "AB", "More drop-outs than expected"),
    ]


def test_a_rehearsal_plays_the_unsaved_plan_and_leaves_the_study_alone(editor, monkeypatch):
    def files():
        return {f: f.read_bytes() for f in editor.folder.rglob("*") if f.is_file()}

    opened = []
    monkeypatch.setattr(scratch_window, "show", lambda folder, key: opened.append(folder))
    editor.type(("title",), "Unsaved")
    editor.type(("data", "backup_folder"), str(editor.folder.parent / "backups"))
    before = files()
    editor.click(editor.page.rehearse)
    dialog = gui.dialog(editor.qtbot, "Rehearse")
    editor.qtbot.keyClick(dialog, "2")
    editor.click(dialog.action)
    with Snapshot(opened[0]) as rehearsed:
        assert (rehearsed.mode, rehearsed.plan.title) == ("rehearsal", "Unsaved")
        assert (len(rehearsed.visits.all()), rehearsed.plan.data.backup_folder) == (36, "")
    shutil.rmtree(opened[0])
    assert (files(), editor.workspace.study.mode) == (before, None)


def test_an_attachment_never_replaces_another(tmp_path):
    picture = tmp_path / "room.png"
    picture.write_bytes(b"one")
    assert plan_draft.attach(tmp_path, picture) == plan_draft.attach(tmp_path, picture)
    picture.write_bytes(b"two")
    with pytest.raises(MusterError, match="already"):
        plan_draft.attach(tmp_path, picture)


def test_conditions_are_set_up_in_forms_alone(editor):
    light = "conditions", "light"
    editor.click(editor.go("Conditions").buttons["conditions",])
    editor.name("Add a condition", "light")
    for level in ("office", "dark"):
        editor.click(editor.page.view.buttons[*light, "levels"])
        editor.name("Add a level", level)
    editor.type((*light, "levels", "dark", "operator"), "Lights off")
    editor.type((*light, "levels", "dark", "limits", "illuminance"), "10")
    editor.page.view.fields[*light, "enrolment"].pick("office")
    editor.click(editor.settle().buttons["conditions",])
    dialog = gui.open_dialog("Add a condition")
    dialog.kind.pick("mask")
    dialog.action.click()
    system, box = next(iter(editor.settle().fields["conditions", "mask", "systems"].boxes.items()))
    box.click()
    editor.click(editor.settle().buttons["combinations",])
    editor.page.view.fields["combinations", 0, "light"].pick("dark")
    editor.settle()
    plan = editor.save()
    dark = plan.conditions["light"].levels["dark"]
    assert (dark.operator, dark.limits["illuminance"].most) == ("Lights off", 10)
    assert plan.conditions["mask"].systems == (system,)
    assert plan.cells == [(("light", "dark"), ("mask", level)) for level in ("off", "on")]
    assert plan.conditions["light"].enrolment == "office"
