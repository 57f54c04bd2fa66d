"""The operator is asked whose fault it is, before failures cost more subjects."""

from muster_analysis.study import analyse
from muster_station.runner.attending.views import Intent
from tests.support.lab import ACCEPTED, UNDECIDED, VOID


def asked(lab):
    return [c.question for c, _ in lab.views if c.question and c.question.topic == "failing"]


def test_the_third_failure_in_a_row_stops_the_station_and_shows_the_cause(make_lab):
    lab = make_lab(genuine=2)
    first, second = lab.enrolled(2)
    lab.script("crash", "crash", "crash")
    lab.visit(first)
    assert not asked(lab)
    lab.visit(second, failing=["void"])
    (question,) = asked(lab)
    assert question.title == "a failed in 3 transactions"
    assert "about to crash" in question.detail and first in question.detail
    assert lab.topics[:3] == ["turn", "failing", "turn"]
    assert lab.outcomes(first, 2, "disposition") == ["void", "not_run"] * 2
    assert lab.outcomes(second, 2) == [VOID, ACCEPTED, ACCEPTED]


def test_failures_that_the_operator_confirms_stand_and_are_not_asked_about_again(make_lab):
    lab = make_lab(genuine=4)
    (subject,) = lab.enrolled()
    lab.script(*["crash"] * 4)
    lab.visit(subject, failing=["stand"])
    assert len(asked(lab)) == 1
    assert lab.outcomes(subject, 2) == [UNDECIDED] * 4
    (flag,) = (flag for flag in analyse(lab.folder).flags if flag.kind == "system_failures")
    assert flag.message.startswith("4 of 5 transactions ended in a system failure")
    assert lab.events("failures_confirmed", "operator") == ["AB"] * 3


def test_nobody_is_barred_by_crashes_without_the_offer_of_a_void(make_lab):
    lab = make_lab({"visits": [{"genuine": 1}]})
    (subject,) = lab.register()
    lab.script("crash", "crash")
    assert lab.visit(subject, failing=[Intent("stop")]) == "stopped"
    lab.visit(subject, failing=["void"])
    assert "the subject has failed to enrol" in asked(lab)[0].detail
    assert subject in lab.study.references.valid("a")
    assert lab.outcomes(subject, 1, "kind, disposition")[-1] == ("genuine", "decided")
    assert lab.sql("SELECT count(*) FROM transactions WHERE disposition = 'void'") == [2]


def test_any_failure_to_enrol_can_be_voided_when_it_is_announced(make_lab):
    lab = make_lab({"visits": [{"genuine": 1}]})
    (subject,) = lab.register()
    lab.script("poor", "poor")
    lab.visit(subject, failed_to_enrol=["void"])
    assert lab.outcomes(subject, 1, "kind, disposition")[-1] == ("genuine", "decided")
    assert lab.sql("SELECT reason FROM transactions WHERE disposition = 'void'") == [
        *["equipment"] * 2
    ]
