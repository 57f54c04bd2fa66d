"""Devices that hold one person at a time, and outcomes that are read from a device."""

import pytest
from click.testing import CliRunner

from muster_analysis import crew_needed
from muster_analysis.report.sections.optional import closed_devices
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.study import analyse
from muster_analysis.study.frames import read_frames
from muster_app.cli.main import main
from muster_app.operations.checks import claim_advice, preflight, verifying
from muster_app.operations.upkeep import erasing, handsets
from muster_station.desk import reception
from muster_station.plan.checks.consistency import checked_plan
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import parse_plan
from muster_station.protocol.visit_length import visit_minutes
from muster_station.runner.attending.views import Intent
from tests.support.devices.phone import AdbServer, VirtualPhone
from tests.support.devices.terminal import KEY, VirtualTerminal
from tests.support.lab import Lab
from tests.support.safekeeping import Station
from tests.support.scripted import counts
from tests.support.studies import plan_text, query, simulated

SMALL = {"visits": [{"genuine": 1, "impostor": 1}], "environment": {}}


@pytest.fixture
def open_lab(tmp_path):
    labs = []

    def open_lab(template="phone", **changes):
        prefix = "systems.phone" if template == "phone" else "systems.terminal"
        own = {
            key if key in ("visits", "crew") else f"{prefix}.{key}": v for key, v in changes.items()
        }
        labs.append(Lab(tmp_path / "study", plan_text(template, SMALL | own)))
        return labs[-1]

    yield open_lab
    for lab in labs:
        lab.close()


def asked(lab, *topics):
    questions = [c.question for c, _ in lab.views if c.question and c.question.topic in topics]
    return [question.title for question in {q.number: q for q in questions}.values()]


def holders(lab):
    return [handset.holder for handset in handsets.listed(lab.study)]


def test_later_subjects_try_the_handsets_of_earlier_ones_and_all_are_wiped_at_the_end(open_lab):
    lab = open_lab(handsets=["A", "B"], crew={"size": 4})
    a, b, c, d = crew = lab.register(4)
    for subject in crew[:3]:
        lab.visit(subject)
    steps = asked(lab, "wipe", "keyed_presentation")
    assert steps[:2] == ["Wipe handset A", "Enrol the subject on handset A"]
    assert sorted(steps[2:]) == ["Hand over handset A, locked", "Hand over handset B, locked"]
    assert holders(lab) == [c, b]
    lab.visit(d)
    assert asked(lab, "wipe")[-2:] == ["Wipe handset A", "Wipe handset B"]
    assert [(h.holder, h.handles) for h in handsets.listed(lab.study)] == [(None, ())] * 2
    sql = "SELECT subject, claimed, handset, reason FROM transactions WHERE kind = 'impostor'"
    tried = lab.sql(f"{sql} ORDER BY id")
    assert tried[0] == (a, None, None, "no_target")
    assert [row[:3] for row in tried[1:]] == [(b, a, "A"), (c, b, "B"), (d, c, "A")]
    assert not verifying.verify_open_study(lab.study).problems


def test_one_handset_is_tried_before_its_wipe_and_a_second_visit_enrols_afresh(open_lab):
    lab = open_lab(handsets=["A"], visits=[{"genuine": 1}, {"genuine": 1, "impostor": 1}])
    a, b = lab.enrolled(2)
    lab.visit(a)
    sql = "SELECT kind, claimed FROM transactions WHERE visit = 2 AND subject = ?"
    assert lab.sql(f"{sql} AND started_at ORDER BY started_at", a) == [
        ("impostor", b),
        ("enrolment", None),
        ("genuine", a),
    ]
    lab.visit(b, keyed_outcome=["no"] * 5)  # Three as an impostor, and two failures to enrol.
    assert asked(lab, "wipe") == ["Wipe handset A"] * 3
    phone = analyse(lab.folder).systems["phone"]
    assert (counts(phone.rates["fte"]), counts(phone.rates["gfrr"])) == ((0, 2), (1, 4))


def test_a_handset_whose_wipe_was_cut_short_is_nobodys_target(open_lab):
    lab = open_lab(handsets=["A", "B"])
    a, b, c, d = lab.register(4)
    lab.visit(a), lab.visit(b)
    assert lab.visit(c, wipe=[Intent("stop")]) == "stopped"
    lab.close(), lab.open()
    assert str(handsets.listed(lab.study)[0]) == "Handset A of phone must be wiped."
    lab.visit(d)
    assert asked(lab, "wipe") == ["Wipe handset A"]
    assert lab.sql("SELECT claimed FROM transactions WHERE subject = ? AND handset = 'B'", d) == [b]
    assert lab.outcomes(a, 1, "disposition").count("decided") == 2  # What was done stands.


def test_an_erased_or_withdrawn_person_is_wiped_off_their_handset(open_lab):
    lab = open_lab(handsets=["A", "B", "C"])
    a, b, c, d, e = lab.register(5)
    for subject in (a, b, c, d):
        lab.visit(subject)
    erasing.ErasureRequest(a).carry_out(lab.study, lab.equipment)
    assert erasing.left_on_devices(lab.study) == []  # A was wiped for the fourth subject.
    erasing.ErasureRequest(d).carry_out(lab.study, lab.equipment)
    (line,) = [line for line in erasing.left_to_do(lab.study) if "phone" in line]
    assert line.endswith("wipe handset A.")
    reception.withdraw(lab.study, b)
    lab.visit(e)
    assert asked(lab, "wipe") == ["Wipe handset A", "Wipe handset B"]
    assert (holders(lab), erasing.left_on_devices(lab.study)) == ([e, None, c], [])
    lab.close()
    listed = CliRunner().invoke(main, ["handsets", str(lab.folder), "--wiped", "c"]).output
    assert f"A of phone holds {e}" in listed and "C of phone holds nobody" in listed
    lab.open()


def test_each_station_keeps_its_own_handsets_through_a_split_and_a_merge(tmp_path):
    phone = {"modality": "face", "keyed": True, "handsets": ["A"], "threshold": 50}
    with Station.new(
        tmp_path / "whole", plan_text("phone", SMALL | {"systems.phone": phone})
    ) as whole:
        whole.devices_store = True
        whole.visit(*(before := whole.register()))
        folders = whole.split(tmp_path / "a", tmp_path / "b")
    with Station(folders[0]) as one, Station(folders[1]) as other:
        assert (holders(one), holders(other)) == (before, [None])
        for station in (one, other):
            station.devices_store = True
            station.visit(*station.register())
        here, there = holders(one), holders(other)
        one.take_in(other.folder)
        assert holders(one) == here != there
        assert sorted(one.study.references.valid("phone")) == sorted(here + there)
        erasing.ErasureRequest(*there).carry_out(one.study)
        assert holders(one) == here
        other.take_in(one.folder)
        assert str(*handsets.listed(other.study)) == "Handset A of phone must be wiped."
        assert not verifying.verify_open_study(other.study).problems


def test_the_template_is_simulated_and_uses_its_handsets_in_turn(tmp_path):
    folder = simulated(tmp_path / "study", 6, template="phone", changes={"crew.size": 6})
    sql = "SELECT handset, count(*) FROM transactions WHERE kind = 'genuine' GROUP BY 1"
    assert query(folder, sql) == [("A", 10), ("B", 10), ("C", 10)]


def test_enrolling_again_before_the_room_is_set_does_not_put_a_phone_first(tmp_path):
    changes = {
        "visits": [{"genuine": 1}] * 2,
        "conditions.light.levels": ["office", "dark"],
        "systems.reader": {"modality": "fingerprint", "keyed": True},
        "systems.phone.handsets": ["A"],
    }
    folder = simulated(tmp_path / "study", 4, template="phone", changes=changes)
    sql = "SELECT position FROM device_order WHERE visit = 2 AND system = 'phone' ORDER BY 1"
    assert query(folder, sql) == [(1,), (1,), (2,), (2,)]


def test_the_advice_allows_for_few_targets_and_for_wipes():
    def plan(handsets):
        changes = {
            "visits": [{"genuine": 1, "impostor": 10}] * 2,
            "crew.size": 30,
            "claims": [{"system": "phone", "measure": "far", "below": 0.01}],
            "systems.phone.handsets": [f"H{n}" for n in range(handsets)],
        }
        return parse_plan(plan_text("phone", changes))

    (warning,) = claim_advice.warnings(plan(3))
    assert f"at least {crew_needed(0.01, 10, 2)} subjects, more handsets" in warning.message
    assert not list(claim_advice.warnings(plan(30)))
    # Check-in 120 s, a walk 20 s, one genuine 13 s, and ten impostors of 31 s with 15 s to hand
    # over: 613 s. A wipe and an enrolment add 135 s.
    assert visit_minutes(plan(3), 2) == 15


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"handsets": ["A", "a"]}, "same name"),
        ({"mode": "closed_set"}, "Only a keyed system that verifies"),
        ({"monitor": {"driver": "android", "settings": {"serial": "1, 1, 2"}}}, "3 in all"),
        ({"monitor": "android", "handsets": []}, "Name each phone"),
        (
            {"monitor": {"driver": "osdp", "settings": {"key": KEY.hex(" ")}}},
            "must not hold the key",
        ),
    ],
)
def test_a_plan_that_cannot_work_is_refused(changes, message):
    text = plan_text("phone", {f"systems.phone.{key}": value for key, value in changes.items()})
    with pytest.raises(PlanError, match=message) as refused:
        checked_plan(text, "plan.toml")
    assert KEY.hex(" ") not in str(refused.value)


def given(lab):
    """The outcome of each recognition's presentation, and who gave it."""
    return lab.sql(
        """SELECT p.outcome, p.flags FROM presentations p JOIN attempts a ON a.id = p.attempt_id
        JOIN transactions t ON t.id = a.transaction_id WHERE t.kind <> 'enrolment' ORDER BY p.id"""
    )


READ, KEYED = "read_from_device", "keyed_by_operator"


def test_phones_give_their_outcomes_and_confirm_wipes_and_enrolments(open_lab):
    with AdbServer() as adb, VirtualPhone(adb, "ONE") as one, VirtualPhone(adb, "TWO") as two:
        monitor = {"driver": "android", "settings": {"serial": [one.address, two.address]}}
        lab = open_lab(handsets=["A", "B"], monitor=monitor, visits=[{"genuine": 2}])
        *_, check = preflight.check_devices(lab.study, lab.equipment)
        assert (
            "handset B: Test Stand-in" in check.detail and check.parts["handset B"].serial == "TWO"
        )

        def holds(count, reply):
            return lambda: one.counters.update(count=count) or reply

        def pull():
            one.pull()
            return "no"

        one.counters |= {"count": 1, "accept": 9}
        lab.visit(
            *lab.register(),
            wipe=["wiped", holds(0, "wiped")],
            fault=["retry", one.plug],
            keyed_outcome=[
                "yes",  # But it was enrolled on another phone, if at all.
                holds(1, "yes"),
                lambda: (one.decide(False), two.decide(True), None)[-1],
                lambda: one.decide(True) or "no",  # The device's word stands.
                pull,
                "yes",
            ],
        )
    faults = [c.question.detail for c, _ in lab.views if c.question and c.question.topic == "fault"]
    assert "Handset A reports 0 enrolments" in faults[0] and "plug it in" in faults[-1]
    assert any("Did you wipe another" in c.question.detail for c, _ in lab.views if c.question)
    assert given(lab) == [("non_match", READ), ("match", READ), ("match", KEYED)]
    assert lab.sql("SELECT kind FROM transactions WHERE disposition = 'void' ORDER BY id") == [
        "enrolment",
        "genuine",
    ]


def test_a_terminals_answer_reaches_only_its_own_attempt(open_lab):
    with VirtualTerminal() as terminal:
        monitor = {"driver": "osdp", "settings": terminal.settings}
        recognition = {"attempts_per_transaction": 7, "presentations_per_attempt": 1}
        lab = open_lab(
            "door", monitor=monitor, recognition=recognition, visits=[{}, {"genuine": 1}]
        )
        a, b = lab.enrolled(2)
        own, other = (lab.study.references.valid("terminal")[s].handle for s in (a, b))

        def names(user, reply=None):
            return lambda: terminal.name_user(user) and reply

        def after_a_while():
            lab.clock.sleep(4)
            return "presented"

        lab.visit(
            a,
            keyed_presentation=["presented"] * 2
            + [after_a_while, names(own, "presented"), after_a_while, after_a_while],
            keyed_outcome=[
                *("no",),  # Silence, until the operator keys.
                *(names(own), "no"),  # It may be the late answer to the first attempt.
                *(names(other),),
                *("no",),  # The answer came before the mark.
                *(names(4242), "no"),
                *(names(own),),
            ],
        )
    assert given(lab) == [
        ("non_match", KEYED),
        ("non_match", KEYED),
        ("non_match", f"{READ} named_another_user"),
        ("non_match", KEYED),
        ("non_match", KEYED),
        ("match", READ),
    ]
    assert lab.events("stray_decision", "detail") == ["accepted"] * 3
    stored = b"".join(file.read_bytes() for file in lab.folder.rglob("*") if file.is_file())
    assert KEY not in stored and KEY.hex().encode() not in stored
    (said,) = closed_devices.statements(
        ScenarioSource(read_frames(lab.folder).snapshot, None, None)
    )
    assert "2 outcomes of recognition came from the device. The operator keyed 4" in said
    assert "the claimed one in 1," in said


def test_a_key_file_in_the_study_is_refused(open_lab):
    settings = {"port": "absent", "key_file": "door.key"}
    lab = open_lab("door", monitor={"driver": "osdp", "settings": settings})
    (lab.folder / "door.key").write_text(KEY.hex())
    *_, check = preflight.check_devices(lab.study, lab.equipment)
    assert check.state == "failed" and "outside it" in check.detail


def test_a_plug_in_monitor_names_the_user_whom_a_search_found(open_lab, tmp_path):
    (tmp_path / "door.py").write_text(
        """import pathlib
class Door:
    def open(self): return {"make": "Test"}
    def enrolments(self): return None
    def decisions(self):
        said = pathlib.Path("said")
        users = said.read_text().split() if said.exists() else []
        said.unlink(missing_ok=True)
        return [{"accepted": True, "user": user} for user in users]
"""
    )
    monitor = {"python": f"{tmp_path / 'door.py'}:Door"}
    lab = open_lab("door", monitor=monitor, mode="closed_set", visits=[{}, {"genuine": 2}])
    crew = lab.enrolled(2)
    users = [lab.study.references.valid("terminal")[subject].handle for subject in crew]
    says = [lambda user=user: (lab.folder / "said").write_text(user) and None for user in users]
    lab.visit(crew[0], keyed_outcome=says)
    assert given(lab) == [("match", READ), ("non_match", READ)]
