"""A phone through the real windows: the picker, the console and the Data page."""

from muster_app.gui.device_picker.picker import DevicePicker
from tests.support.devices.phone import VirtualPhone
from tests.support.station import at_the_station, rehearsal_folder
from tests.support.studies import query


def test_a_phone_is_tried_enrolled_read_and_wiped(qtbot, tmp_path):
    with VirtualPhone(service="face") as phone, at_the_station(qtbot) as operator:
        monitor = {"driver": "android", "settings": phone.settings}
        system = {"modality": "face", "keyed": True, "scores": "none", "handsets": ["A"]}
        changes = {"systems": {"phone": system | {"monitor": monitor}}, "visits.0.genuine": 1}
        (subject,) = rehearsal_folder(tmp_path / "study", "door", changes, 1)
        operator.open(tmp_path / "study")

        picker = DevicePicker(operator.workspace.tasks, "monitor", monitor, "face")
        qtbot.addWidget(picker)
        picker.show()
        picker.trial.start.click()
        operator.until(lambda: "is ready" in picker.trial.verdict.text())
        phone.decide(False)
        operator.until(lambda: "reports: rejected" in picker.trial.verdict.text())
        picker.close()
        operator.window.activateWindow()

        operator.check_in(subject)
        for topic, key in (("turn", "Space"), ("wipe", "Y"), ("keyed_presentation", "Space")):
            operator.answer(topic, key)
        phone.counters["count"] = 1
        operator.answer("keyed_outcome", "A")
        operator.answer("keyed_presentation", "Space")
        operator.question("keyed_outcome")
        phone.decide(True)
        operator.until(lambda: not operator.workspace.visit_running)

        operator.station.show_page("Data")
        card = operator.station.page("Data").handsets
        operator.until(lambda: card.table.rows == [(f"Handset A of phone holds {subject}.",)])
        card.table.selectRow(0)
        card.wiped.click()
        operator.until(lambda: card.table.rows == [("Handset A of phone holds nobody.",)])
    sql = "SELECT outcome, flags FROM presentations ORDER BY id"
    assert query(tmp_path / "study", sql) == [
        ("enrolled", "keyed_by_operator"),
        ("match", "read_from_device"),
    ]
