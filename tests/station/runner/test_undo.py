import pytest

from muster_station.runner.attending.views import Intent, Reply
from tests.support.lab import ACCEPTED, REJECTED, VOID, at, keyed

UNDO = Intent("undo")


def attempts(lab):
    """The outcomes of the attempts that count in the second visit, by transaction."""
    return lab.sql(
        """SELECT group_concat(a.outcome, ' ') FROM attempts a
        JOIN transactions t ON t.id = a.transaction_id
        WHERE t.visit = 2 AND t.disposition <> 'void' GROUP BY t.id ORDER BY t.sequence"""
    )


def test_an_acceptance_keyed_by_mistake_goes_on_with_the_next_attempt(make_lab):
    lab = make_lab(keyed(scores="none"), genuine=2)
    (subject,) = lab.enrolled()
    marks, outcomes = ["presented", "presented", UNDO], ["no", "yes", "no", "yes", "no", "no", "no"]
    lab.visit(subject, keyed_presentation=marks, keyed_outcome=outcomes, undo=["undo"])
    # The second transaction had begun, and so ends before the first one is taken up again.
    assert attempts(lab) == ["non_match non_match non_match", "match"]
    assert lab.outcomes(subject, 2) == [VOID, REJECTED, ACCEPTED]
    assert len(lab.events("key_undone")) == 1


def test_a_rejection_keyed_by_mistake_needs_no_further_presentation(make_lab):
    lab = make_lab(keyed(scores="similarity"))
    (subject,) = lab.enrolled()
    scores = [Reply("save", "10"), Reply("save", "90")]
    answers = {"keyed_outcome": ["no", "yes"], "keyed_entry": scores, "undo": ["undo"]}
    lab.visit(subject, keyed_presentation=["presented", UNDO], **answers)
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED]
    assert lab.topics.count("keyed_presentation") == 2
    assert lab.sql("SELECT score FROM attempts WHERE outcome = 'match'") == [90]


def test_an_undo_that_is_not_confirmed_changes_nothing(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_presentation=["presented", UNDO], keyed_outcome=["no"])
    assert attempts(lab) == ["non_match match"] and lab.events("key_undone") == []


def test_a_mark_can_be_taken_back(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_outcome=[UNDO], undo=["undo"])
    assert lab.outcomes(subject, 2) == [ACCEPTED]
    assert lab.topics[-3:] == ["undo", "keyed_presentation", "keyed_outcome"]


def test_undone_guidance_is_in_no_view_but_stays_on_record(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.visit(subject, at(1, Intent("extra_guidance"), UNDO), undo=["undo"])
    assert lab.events("extra_guidance") == [] and lab.outcomes(subject, 2) == [ACCEPTED]
    assert lab.sql("SELECT count(*) FROM event_records WHERE kind = 'extra_guidance'") == [1]


def test_a_skipped_system_comes_back(make_lab):
    lab = make_lab(systems="ab")
    (subject,) = lab.enrolled()
    lab.visit(subject, turn=["skip", UNDO], undo=["undo"])
    assert lab.outcomes(subject, 2) == [ACCEPTED, ACCEPTED]


@pytest.mark.parametrize("missing", [1, 2])
def test_a_finger_that_was_called_missing_is_used_after_all(make_lab, missing):
    lab = make_lab(systems="ab")
    (subject,) = lab.register()
    lab.visit(subject, turn=["missing"] * missing + [UNDO], undo=["undo"])
    used = lab.sql("SELECT characteristic FROM transactions WHERE accepted ORDER BY started_at")
    assert used == [("right index finger", "left index finger")[missing - 1], "right index finger"]


def test_a_rating_is_asked_again(make_lab):
    lab = make_lab({"procedure.satisfaction": True}, systems="ab")
    (subject,) = lab.register()
    lab.visit(subject, turn=["start", UNDO], rating=["1", "5", "4"], undo=["undo"])
    assert lab.events("rating", "value") == [5, 4]
