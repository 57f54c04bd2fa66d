from functools import partial

import pytest
from PySide6.QtGui import QDesktopServices

from muster_app.gui.pages.crew.page import CrewPage
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations.rehearsing import rehearsal
from muster_station.crew import members
from muster_station.protocol.person import Person
from tests.support import gui
from tests.support.studies import PASSPHRASE, open_rehearsal, plan_text

QUOTAS = {"crew.fields.gender.quotas": {"female": 1, "male": 5}}
ADA = members.Registration(
    Person("Ada Lindqvist", "ada@example.org"), {"age": 34, "gender": "female"}
)
BO = members.Registration(Person("<b>Bo</b> Roth", roster_id="017"))


@pytest.fixture
def page(qtbot, tmp_path):
    study = open_rehearsal(tmp_path / "study", plan_text(changes=QUOTAS), passphrase=PASSPHRASE)
    members.register(study, [ADA, BO])
    workspace = Workspace(study)
    errors = []
    workspace.failed.connect(errors.append)
    shown = CrewPage(workspace)
    qtbot.addWidget(shown)
    shown.show()
    gui.settle(qtbot, workspace)
    yield shown
    while left := gui.open_dialog():
        left.accept()
    workspace.close()
    assert not errors


def act(qtbot, page, subject, button, title):
    gui.settle(qtbot, page.workspace)
    page.table.select(subject)
    gui.click(qtbot, page, button)
    return gui.dialog(qtbot, title)


def submit(qtbot, page, dialog):
    dialog.action.click()
    gui.settle(qtbot, page.workspace)


def pick(qtbot, page, dialog, number):
    qtbot.keyClick(dialog, str(number))
    submit(qtbot, page, dialog)


def listed(page):
    return [row[0] for row in page.table.rows]


def known(page, subject):
    study = page.workspace.study
    facts = partial(study.subjects.facts, subject)
    return members.Registration(
        study.vault.person(subject),
        facts("demographic"),
        facts("status").get("language", ""),
        facts("habituation"),
        facts("characteristic"),
    )


def test_search_filters_and_quotas(page):
    assert "Gender female: 1 of 1, full" in gui.texts(page)
    for typed, found in [("LINDQ ada", ["S0001B"]), ("017", ["S0002C"]), ("s0002c", ["S0002C"])]:
        page.search.setText(typed)
        assert listed(page) == found
    assert "<b>Bo</b> Roth" in gui.texts(page)
    page.search.clear()
    page.view.pick("Withdrawn")
    assert listed(page) == []


def test_registration_stores_every_answer_and_shows_the_pin(qtbot, page):
    form = act(qtbot, page, None, "Register…", "Register")
    form.fields["age"].line.setText("200")
    submit(qtbot, page, form)
    assert "age: 200 is outside" in form.banner.text()
    form.fields["age"].declined.setChecked(True)
    form.fields["gender"].pick("other")
    form.language.pick("de")
    form.habituation["face-c"].pick("daily")
    form.characteristics["finger-a"].pick("left index finger")
    form.characteristics["voice-d"].pick(members.LACKS)
    submit(qtbot, page, form)
    stored = known(page, "S0003D")
    assert (stored.demographics, stored.language) == ({"age": "declined", "gender": "other"}, "de")
    assert stored.habituation == {"face-c": "daily"}
    assert stored.characteristics == {"finger-a": "left index finger", "voice-d": "lacks"}
    assert gui.dialog(qtbot, "S0003D").pin.text() == stored.person.pin
    assert page.table.selected() == "S0003D"


def test_escape_asks_before_it_throws_a_registration_away(qtbot, page):
    form = act(qtbot, page, None, "Register…", "Register")
    form.name.setText("Cy")
    form.reject()
    gui.dialog(qtbot, "Leave").reject()
    assert form.isVisible() and form.name.text() == "Cy"


@pytest.mark.parametrize(
    ("answer", "crew_size", "relatives"), [(1, 2, {}), (2, 3, {}), (3, 3, {"S0003D": "twin"})]
)
def test_a_person_decides_on_a_possible_duplicate(qtbot, page, answer, crew_size, relatives):
    form = act(qtbot, page, None, "Register…", "Register")
    form.name.setText("lindqvist, ada")
    submit(qtbot, page, form)
    assert len(listed(page)) == 2
    pick(qtbot, page, gui.dialog(qtbot, "Registered already"), answer)
    assert len(listed(page)) == crew_size
    assert page.workspace.study.subjects.relatives("S0001B") == relatives
    assert not page.doubts.isVisible()


def test_a_correction_can_take_an_answer_back_and_keeps_the_pin(qtbot, page):
    pin = known(page, "S0001B").person.pin
    form = act(qtbot, page, "S0001B", "Correct…", "Correct")
    form.fields["age"].line.setText("43")
    form.fields["gender"].pick("")
    submit(qtbot, page, form)
    assert (known(page, "S0001B").demographics, known(page, "S0001B").person.pin) == (
        {"age": 43},
        pin,
    )


def test_a_second_registration_leaves_the_crew_and_can_be_taken_back(qtbot, page):
    for answer, size in ((4, 1), (1, 2)):
        dialog = act(qtbot, page, "S0002C", "Twin, duplicate…", "related")
        dialog.other.setText("s0001b")
        pick(qtbot, page, dialog, answer)
        assert len(page.workspace.study.subjects.all()) == size


def test_staff_can_record_a_refusal_or_ask_again_but_never_agree(qtbot, page):
    study = page.workspace.study
    members.record_consent(study, "S0001B", study.plan, {"face": True, "voice": False})
    page.reload()
    dialog = act(qtbot, page, "S0001B", "Consent…", "Consent")
    assert dialog.answers["voice"].findText("Agreed") == -1
    dialog.answers["face"].pick(False)
    dialog.answers["voice"].pick(None)
    submit(qtbot, page, dialog)
    assert members.consents(study, "S0001B", study.plan) == {"face": False}
    assert "Face: refused" in gui.texts(page)


def test_refusing_to_have_samples_kept_deletes_them_after_a_question(qtbot, page):
    study = page.workspace.study
    rehearsal.simulate(study, 2, {})
    assert study.transactions.kept_samples("S0001B")
    page.reload()
    dialog = act(qtbot, page, "S0001B", "Consent…", "Consent")
    dialog.answers["keep_samples"].pick(False)
    submit(qtbot, page, dialog)
    assert study.transactions.kept_samples("S0001B")
    submit(qtbot, page, gui.dialog(qtbot, "Delete the samples"))
    assert not study.transactions.kept_samples("S0001B")
    assert study.transactions.kept_samples("S0002C")


def test_badges_are_printed_for_those_without_and_a_loss_changes_the_pin(
    qtbot, page, tmp_path, monkeypatch
):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    act(qtbot, page, None, "Print badges…", "badges").save(tmp_path / "b.pdf")
    old = known(page, "S0002C").person.pin
    dialog = act(qtbot, page, "S0002C", "PIN, lost badge…", "PIN")
    assert {file.name for file in tmp_path.glob("*.pdf")} == {"b.pdf", "b-pins.pdf"}
    dialog.lost.click()
    submit(qtbot, page, gui.dialog(qtbot, "lost"))
    assert old != known(page, "S0002C").person.pin == dialog.pin.text()
    page.view.pick("No badge")
    assert listed(page) == ["S0002C"]
    kinds = page.workspace.study.ledger.column(
        "SELECT kind FROM events WHERE subject = 'S0002C' ORDER BY id"
    )
    assert kinds == ["badge_issued", "pin_shown", "badge_lost", "pin_reset"]


def test_badges_are_not_saved_over_another_pdf(qtbot, page, tmp_path):
    (tmp_path / "consent.pdf").write_text("signed")
    dialog = act(qtbot, page, None, "Print badges…", "badges")
    dialog.save(tmp_path / "consent.pdf")
    gui.settle(qtbot, page.workspace)
    assert "was left as it is" in dialog.banner.text()
    assert [file.read_text() for file in tmp_path.glob("*.pdf")] == ["signed"]
    dialog.reject()


def test_a_roster_is_previewed_mended_and_imported(qtbot, page, tmp_path):
    file = tmp_path / "crew.csv"
    file.write_text("id,name,age\n1,Cy Berg,x\n")
    page.import_roster(file)
    dialog = gui.dialog(qtbot, "Import")
    gui.settle(qtbot, page.workspace)
    assert [str(cell) for cell in dialog.table.rows[0][:2]] == ["2", "age"]
    assert not dialog.action.isEnabled()
    file.write_text("id,name,age\n1,Cy Berg,20\n2,Ada Lindqvist,70\n017,Bo Roth,\n")
    dialog.again.click()
    gui.settle(qtbot, page.workspace)
    assert not dialog.action.isEnabled() and len(listed(page)) == 2
    dialog.corrects.setChecked(True)
    dialog.table.select(3)
    assert dialog.remark.text() == "It has the same name as S0001B."
    dialog.skip.click()
    submit(qtbot, page, dialog)
    names = [r.person.name for r in members.registrations(page.workspace.study).values()]
    assert names == ["Ada Lindqvist", "Bo Roth", "Cy Berg"]


def test_the_second_person_registered_is_the_one_selected(qtbot, page):
    page.listing.lines.pop(list(page.listing.lines)[1])  # As when the crew was one person.
    page.register()
    submit(qtbot, page, gui.dialog(qtbot, "Register"))
    assert page.table.selected() == page.workspace.study.subjects.all()[-1]


def test_a_rosters_columns_codes_and_code_page_are_chosen_in_the_preview(qtbot, page, tmp_path):
    file = tmp_path / "crew.csv"
    file.write_text("Kto,Płeć\nŁucja Przykładowa,2\n", encoding="cp1250")
    page.import_roster(file)
    dialog = gui.dialog(qtbot, "Import")

    def pick(picker, value):
        picker.pick(value)
        gui.settle(qtbot, page.workspace)

    gui.settle(qtbot, page.workspace)
    pick(dialog.encoding, "cp1250")
    for column, target in enumerate(["name", "gender"]):
        dialog.columns.table.select(column)
        pick(dialog.columns.meaning, target)
    assert not dialog.action.isEnabled()
    pick(dialog.columns.codes["2"], "female")
    submit(qtbot, page, dialog)
    *_, new = members.registrations(page.workspace.study).values()
    assert (new.person.name, new.demographics) == ("Łucja Przykładowa", {"gender": "female"})
    page.import_roster(file)
    dialog = gui.dialog(qtbot, "Import")
    gui.settle(qtbot, page.workspace)
    assert dialog.text.text() == "0 new, 1 already registered."
