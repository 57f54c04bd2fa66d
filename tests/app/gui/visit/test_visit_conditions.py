"""Planned conditions on the console and at the desk, from the keyboard."""

from PySide6.QtWidgets import QLineEdit

from muster_app.gui.pages.desk.history import HistoryDialog
from muster_app.gui.widgets.forms import Picker
from tests.support import gui
from tests.support.station import rehearsal_folder
from tests.support.studies import query

DARK = {"operator": "Switch the lights off.", "limits": {"illuminance": {"most": 10}}}
CHANGES = {
    "visits": [{"genuine": 2}],
    "environment": {"by_hand": ["illuminance"], "limits": {"illuminance": {"least": 300}}},
    "conditions.light.levels": {"office": {}, "dark": DARK},
    "conditions.gloves": {
        "change": "quick",
        "levels": {"off": {}, "on": {"subject": "Please put on the gloves"}},
    },
    "combinations": [{"light": "dark", "gloves": "on"}],
}
LEVELS = """SELECT c.level
    FROM transaction_conditions c JOIN transactions t ON t.id = transaction_id
    WHERE condition = ? AND kind = 'genuine' AND disposition = 'decided' ORDER BY started_at"""


def test_a_visit_under_conditions_with_an_undo_and_wrong_levels(operator, tmp_path):
    folder = tmp_path / "study"
    subject, _ = rehearsal_folder(folder, changes=CHANGES)
    operator.open(folder).check_in(subject)
    for topic, key in [("set_up", "Space"), ("turn", "Space"), ("keyed_presentation", "Space")]:
        operator.answer(topic, key)
    operator.answer("keyed_outcome", "A")

    assert operator.question("set_up").title == "Set light: dark, gloves: on"
    assert "Switch the lights off." in gui.texts(operator.console)
    assert operator.subject_window.view.heading == "Please put on the gloves"
    operator.answer("set_up", "Space")
    assert "at most 10 lx" in operator.question("room").detail
    room = operator.station.room
    operator.click(room, "Key in…")
    operator.dialog("Key in")
    operator.type("4\n")
    operator.answer("turn", "Space")
    assert [condition.state for condition in room._log.conditions()] == ["ok"]
    assert "light: dark   ·   gloves: on" in gui.texts(operator.console)

    operator.answer("keyed_presentation", "Space")
    operator.answer("keyed_outcome", "R")
    operator.answer("keyed_presentation", "Z")
    operator.question("undo")
    operator.answer("undo", "Y")
    operator.answer("keyed_outcome", "A")
    operator.answer("keyed_presentation", "X")
    operator.dialog("Wrong level").findChild(Picker).pick(("gloves", "off"))
    operator.press("Return")
    operator.until(lambda: "1 transaction(s)" in operator.console.view.outcome)
    operator.finish({"keyed_outcome": "A", "room": "E"})
    assert query(folder, LEVELS, "gloves") == [("off",), ("on",)]

    history = HistoryDialog(operator.window, operator.workspace, subject)
    history.open()
    operator.until(lambda: history.transactions.rows)
    (last,) = query(folder, "SELECT id FROM transactions ORDER BY started_at DESC LIMIT 1")[0]
    history.transactions.select(last)
    operator.click(history, "Correct a level…")
    dialog = operator.dialog("Wrong level")
    dialog.findChild(Picker).pick(("light", "office"))
    dialog.findChildren(QLineEdit)[-1].setText("The blind was up")
    dialog.submit()
    operator.until(lambda: query(folder, LEVELS, "light") == [("office",)] * 2)
    operator.settle()
    history.accept()
