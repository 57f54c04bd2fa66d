from importlib.resources import files
from itertools import groupby

import pytest

from muster_analysis.study import analyse
from muster_station.desk import corrections, levels, reception
from muster_station.errors import MusterError
from muster_station.ports import Reading
from muster_station.runner.attending.views import Intent
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure
from tests.support.lab import at

FINGERS = ["right thumb", "left thumb"]
INSTANCES = {"systems.a.characteristics": None, "systems.a.instances": FINGERS}
LIGHT = {"conditions.light.levels": {"lit": {"operator": "Lamp on."}, "dark": {}}}
MASK = {
    "conditions.mask": {
        "change": "quick",
        "levels": {"off": {}, "on": {"subject": {"en": "Put on the mask", "de": "Maske auf"}}},
    }
}


def run(lab, subject, visit):
    """The system and the levels of each transaction that stands, in the order of running."""
    return lab.sql(
        """SELECT system || coalesce(' ' || (SELECT group_concat(level, ' ')
            FROM transaction_conditions WHERE transaction_id = t.id), '')
        FROM transactions t JOIN transaction_starts s ON s.transaction_id = t.id
        WHERE subject = ? AND visit = ? AND disposition = 'decided' ORDER BY s.id""",
        subject,
        visit,
    )


def asked(lab, topic="set_up"):
    return [c.question.title for c, _ in lab.views if c.question and c.question.topic == topic]


def runs(values):
    return [value for value, _ in groupby(values)]


def test_slow_levels_go_outside_the_systems_and_quick_ones_inside(make_lab):
    changes = (
        LIGHT | MASK | {"conditions.light.systems": ["a", "b"], "conditions.mask.systems": ["a"]}
    )
    lab = make_lab(changes | {"visits.1.systems.b.genuine": 2}, systems="abc")
    (subject,) = lab.enrolled()
    assert sorted(run(lab, subject, 1)) == ["a lit off", "b lit", "c"]
    planned = "SELECT level, count(*) FROM transaction_conditions WHERE transaction_id LIKE '%/%'"
    assert lab.sql(f"{planned} GROUP BY 1") == [("dark", 7), ("lit", 7), ("off", 4), ("on", 4)]
    lab.visit(subject)
    made = [one.split() for one in run(lab, subject, 2)]
    assert sorted(map(" ".join, made)) == [
        *("a dark off", "a dark on", "a lit off", "a lit on"),
        *("b dark", "b dark", "b lit", "b lit", "c"),
    ]
    assert len(runs(one[1] for one in made if one[0] != "c")) == 2
    assert len(runs(one[0] for one in made if one[0] != "c")) == 4
    assert sum("light" in title for title in asked(lab)) == 2
    assert [view.heading for _, view in lab.views].count("Put on the mask") == 2
    shown = [dict(console.levels) for console, _ in lab.prompts if console.system == "a"]
    assert [f"a {one['light']} {one['mask']}" for one in shown] == [
        " ".join(one) for one in made if one[0] == "a"
    ]


def test_a_block_waits_for_the_room_or_for_a_logged_override(make_lab):
    limits = {"dark": {"limits": {"illuminance": {"most": 10}}}}
    lab = make_lab({"conditions.light.levels": limits})

    def read(lux):
        return lambda: lab.study.events.add_readings("meter", [Reading("illuminance", lux)], 60)

    first, second = lab.register(2)
    lab.visit(first, room=[read(4)])
    assert len(asked(lab, "room")) == 1 and lab.events("room_overridden") == []
    lab.clock.sleep(1)  # The first subject's reading says nothing of the second's room.
    lab.visit(second, set_up=[lambda: [read(200)(), "done"]], room=["override"])
    assert lab.events("room_overridden", "detail, value") == [("illuminance", 200)]


def test_the_room_is_set_again_after_a_stop_a_void_and_a_reopening(make_lab):
    lab = make_lab(LIGHT, genuine=2)
    (subject,) = lab.enrolled()
    assert lab.visit(subject, at(1, Intent("stop"))) == "stopped"
    (first,) = asked(lab)
    assert lab.visit(subject, at(1, Intent("void", "interruption"), Intent("leave"))) == "left"
    assert asked(lab)[0] == first
    reception.reopen_last(lab.study, subject)
    lab.visit(subject)
    assert asked(lab)[0] == first
    assert sorted(run(lab, subject, 2)) == ["a dark"] * 2 + ["a lit"] * 2
    assert len(runs(run(lab, subject, 2))) == 2


def test_a_deferred_system_waits_for_its_stage_to_end_and_then_for_the_visits(make_lab):
    lab = make_lab(LIGHT, systems="ab")
    (subject,) = lab.enrolled()
    lab.visit(subject, turn=["defer", "start", "defer"])
    systems, lights = zip(*map(str.split, run(lab, subject, 2)), strict=True)
    assert len(runs(systems)) == 2 and len(runs(lights)) == 4
    assert len(asked(lab)) == 5


def test_a_level_that_cannot_be_set_is_left_out_and_can_be_made_up(make_lab):
    lab = make_lab(MASK)
    (subject,) = lab.enrolled()
    lab.visit(subject, set_up=["leave_out"])
    assert sorted(lab.outcomes(subject, 2, "reason")) == ["result", "skipped"]
    reception.reopen_last(lab.study, subject)
    lab.visit(subject)
    assert sorted(run(lab, subject, 2)) == ["a off", "a on"]


def test_a_wrong_level_is_corrected_in_the_visit_and_at_the_desk(make_lab):
    changes = {"conditions.light.levels": ["lit", "dim"], "procedure.conditions.line": ["x", "y"]}
    lab = make_lab(changes | {"combinations": [{"light": "dim"}]}, genuine=4)
    (subject,) = lab.enrolled()
    wrong = Intent("level", "light", level="lit"), Intent("level", "line", level="y")
    lab.visit(subject, at(2, *wrong))
    assert run(lab, subject, 2) == ["a lit y"] * 2 + ["a dim y"] * 2
    assert asked(lab) == ["Set light: dim"] * 2
    assert lab.views[-1][0].noted == (("line", "y"),)

    last = lab.study.transactions.begun(lab.study.visits.of(subject)[1].id)[-1].id
    levels.correct(lab.study, last, "line", "x", "The call dropped", alone=True)
    levels.correct(lab.study, last, "light", "lit", "The lamp was on")
    assert run(lab, subject, 2) == ["a lit y"] * 3 + ["a lit x"]
    for condition, level, fault in [
        ("light", "lit", "already"),
        ("light", "drak", "no level 'drak'"),
        ("mask", "on", "no condition 'mask'"),
    ]:
        with pytest.raises(MusterError, match=fault):
            levels.correct(lab.study, last, condition, level, "Why")


def test_a_level_found_wrong_before_any_use_relabels_nothing(make_lab):
    lab = make_lab({"conditions.light.levels": ["lit", "dim", "dark"]})
    (subject,) = lab.enrolled()

    def wrong():
        return Intent("level", "light", level=dict(lab.views[-1][0].levels)["light"])

    lab.visit(subject, turn=["start", wrong])
    assert sorted(run(lab, subject, 2)) == ["a dark", "a dim", "a lit"]
    assert len(asked(lab)) == 4


def test_each_finger_has_its_own_reference_failure_and_targets(make_lab):
    more = {"visits.1.other_instance": 1, "visits.2": None}
    lab = make_lab(INSTANCES | more, impostor=1)
    whole, maimed = lab.register(2)
    lab.visit(whole)
    lab.visit(maimed, turn=["start", "missing"])
    for subject in (whole, maimed):
        lab.visit(subject)
    sql = """SELECT t.subject, t.instance, coalesce(t.impostor_level, 0), t.disposition,
        r.subject, r.instance
        FROM transactions t LEFT JOIN reference_records r ON r.id = reference_id
        WHERE visit = 2 ORDER BY 1, 2 DESC, 3"""
    right, left = FINGERS
    assert lab.sql(sql) == [
        (whole, right, 0, "decided", whole, right),
        (whole, right, 1, "decided", maimed, right),
        (whole, right, 5, "decided", whole, left),
        (whole, left, 0, "decided", whole, left),
        (whole, left, 1, "not_run", None, None),
        (whole, left, 5, "decided", whole, right),
        (maimed, right, 0, "decided", maimed, right),
        (maimed, right, 1, "decided", whole, right),
        (maimed, right, 5, "not_run", None, None),
        *((maimed, left, level, "barred", None, None) for level in (0, 1, 5)),
    ]
    assert not [sent for sent in lab.sent() if "forget" in str(sent)]
    rates = analyse(lab.folder).systems["a"].rates
    found = {key: (rates[key].errors, rates[key].trials) for key in ("fte", "frr", "gfrr")}
    assert found == {"fte": (1, 4), "frr": (0, 3), "gfrr": (1, 4)}
    assert rates["fte"].unit == "instance"
    by_sql = lab.sql(files("muster_resources").joinpath("report/rates.sql").read_text())
    assert {key: (errors, n) for _, key, errors, n in by_sql if key in found} == found
    assert (rates["far"].trials, rates["frr"].presenters) == (2, 2)

    corrections.re_enrol(lab.study, whole, "a", "Wrong finger", left)
    assert [known.instance for known in lab.study.references.valid_of(whole)] == [right]
    erasure.erase(lab.study, maimed)
    assert list(verify._plan_problems(lab.study)) == []


def test_a_search_is_made_among_the_same_finger_of_each_person(make_lab):
    lab = make_lab(INSTANCES | {"systems.a.mode": "closed_set"})
    subject, _ = lab.enrolled(2)
    lab.visit(subject)
    assert lab.sql("SELECT gallery_size FROM attempts WHERE number = 1 AND gallery_size") == [2, 2]


def test_a_reassigned_visit_keeps_the_levels_that_it_ran_under(make_lab):
    groups = {"conditions.skin": {"assigned": "between", "levels": ["dry", "wet"]}}
    lab = make_lab(INSTANCES | groups | {"visits.1.other_instance": 1, "visits.2": None})
    holder, comer = lab.enrolled(2)
    lab.visit(holder)
    before = run(lab, holder, 2)
    corrections.reassign(lab.study, lab.study.visits.of(holder)[1].id, comer, "The sign-in sheet")
    assert run(lab, comer, 2) == before and set(before) != set(run(lab, comer, 1))
    assert set(lab.outcomes(comer, 2, "kind, impostor_level")) == {("impostor", 1)}
    lab.visit(holder)
    assert run(lab, holder, 2) == before
    erasure.erase(lab.study, comer)
    sql = """SELECT DISTINCT transaction_id IN (SELECT id FROM transactions)
        FROM transaction_conditions"""
    assert lab.sql(sql) == [1] and list(verify._plan_problems(lab.study)) == []
