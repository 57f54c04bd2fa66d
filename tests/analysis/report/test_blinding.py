"""The report claims blinding only where it holds."""

from muster_analysis.report.document import Bullets
from tests.support.reports import Report
from tests.support.scripted import Scripted, keyed, system


def said(lab):
    blocks = Report(lab.folder).blocks
    return [item for block in blocks if type(block) is Bullets for item in block.items]


def test_a_keyed_device_blinds_neither_the_operator_nor_the_subject(tmp_path):
    changes = {"systems": {"a": system(), "door": keyed()}, "procedure.hide_outcome": True}
    with Scripted(tmp_path / "study", changes) as lab:
        lab.visit(lab.enrolled(2)[0])
        assert {
            "On a, the operator's screen does not say it either.",
            "On door, the operator is not blind: the user number that is entered on the device "
            "gives an impostor transaction away.",
            "On door, the device itself shows the outcome.",
        } <= set(said(lab))


def test_an_outcome_that_only_the_operator_sees_is_one_statement(tmp_path):
    with Scripted(tmp_path / "study", {"systems": {"a": system()}}) as lab:
        lab.visit(lab.enrolled(2)[0])
        assert (
            "The operator sees each attempt's outcome. "
            "On a, the subject's screen looks the same after every attempt."
        ) in said(lab)


def test_blinding_that_began_in_mid_study_is_not_claimed_for_all_of_it(tmp_path):
    with Scripted(tmp_path / "study", {"procedure.hide_trial_type": False}) as lab:
        first, second = lab.enrolled(2)
        lab.visit(first)
        lab.amend({"procedure.hide_trial_type": True})
        lab.visit(second)
        assert (
            "The operator's screen does not say it either, "
            "but only under some versions of the plan."
        ) in said(lab)


def test_a_version_that_did_not_part_presentations_is_told_of_and_is_a_period(tmp_path):
    with Scripted(
        tmp_path / "study", {"systems": {"a": system(separate_presentations=False)}}
    ) as lab:
        first, second = lab.enrolled(2)
        lab.visit(first)
        lab.amend({"systems": {"a": system()}})
        lab.visit(second)
        assert len(lab.results().systems) == 2
        assert any("under plan version 1, the subject was not asked" in s for s in said(lab))


def test_no_blinding_of_the_subject_is_claimed_on_a_shared_display(tmp_path):
    with Scripted(tmp_path / "study") as lab:
        visit = lab.visit(lab.enrolled(2)[0])
        lab.study.events.add("shared_display", visit_id=visit.id)
        assert any("but in 1 visit it was on the operator's display" in s for s in said(lab))
