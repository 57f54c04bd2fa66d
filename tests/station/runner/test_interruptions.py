"""The operator's keys at awkward moments: no result is lost, hidden or counted twice."""

import pytest

from muster_station.desk import reception
from muster_station.runner.attending.views import Intent
from tests.support.lab import ACCEPTED, NOT_RUN, PENDING, REJECTED, UNDECIDED, VOID, at, keyed


@pytest.mark.parametrize("key", ["pause", "not_detected"])
def test_a_key_does_not_excuse_a_hang_after_the_subject_has_presented(make_lab, key):
    lab = make_lab({"systems.a.answer_s": 0.5, "systems.a.recognition.presentation_s": {"most": 2}})
    (subject,) = lab.enrolled()
    lab.script("stall")
    lab.on_feedback = lambda feedback: lab.runner.send(Intent(key))
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [UNDECIDED]
    assert lab.events("system_failure", "detail") == ["hang"]


def test_a_keyed_hang_stands_though_a_pause_comes_with_it(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_outcome=[["hung", Intent("pause")]])
    assert lab.outcomes(subject, 2) == [UNDECIDED]


def test_a_pause_before_the_outcome_is_keyed_is_no_timeout(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    resume = [lambda: lab.clock.sleep(900) or "resume"]
    lab.visit(subject, keyed_outcome=[Intent("pause"), "yes"], paused=resume)
    ((*outcome, duration_s),) = lab.outcomes(subject, 2, "disposition, accepted, duration_s")
    assert tuple(outcome) == ACCEPTED and duration_s < 15


def test_any_fault_in_mid_transaction_voids_it_so_that_no_attempt_counts_twice(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.script("non_match", "misconfigured")
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED]


def test_a_void_behind_the_subjects_leaving_still_stands(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()
    lab.script("match", "wait")
    assert lab.visit(subject, at(2, Intent("leave"), Intent("void", "wrong_prompt"))) == "left"
    assert lab.outcomes(subject, 2) == [VOID, NOT_RUN, VOID, NOT_RUN]


def test_a_void_at_the_goodbye_still_stands(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()

    def void_at_the_end(console):
        if console.title == "Visit complete":
            lab.runner.send(Intent("void", "wrong_subject"))

    lab.on_show = void_at_the_end
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [VOID, NOT_RUN]


@pytest.mark.parametrize("second", ["match", "crash"])
def test_neither_a_time_limit_nor_a_crash_gives_away_a_hidden_outcome(make_lab, second):
    lab = make_lab(
        {"procedure.hide_outcome": True, "systems.a.recognition.transaction_s": {"most": 3}}
    )
    seen = []
    for subject, first in zip(lab.enrolled(2), ("match", "non_match"), strict=True):
        lab.script(first, first if second == "match" else second)
        lab.visit(subject)
        seen.append([(console.title, view) for console, view in lab.views])
    assert seen[0] == seen[1] and [view.countdown_s for _, view in lab.prompts] == [3, 1.5]
    assert lab.sql("SELECT accepted FROM transactions WHERE visit = 2 ORDER BY subject") == [1, 0]


def test_a_subject_who_comes_back_to_a_reopened_visit_settles_again(make_lab):
    lab = make_lab({"procedure.acclimatization_s": 300})
    (subject,) = lab.register()
    lab.visit(subject, acclimatization=["skip"], turn=["skip"])
    lab.clock.sleep(3600)
    reception.reopen(lab.study, lab.study.visits.of(subject)[0].id)
    lab.visit(subject)
    assert lab.topics == ["acclimatization", "turn"]


def test_a_stop_during_the_cool_down_begins_no_further_transaction(make_lab):
    lab = make_lab({"systems.a.cool_down_s": 60}, genuine=2)
    (subject,) = lab.enrolled()
    lab.script(*["non_match"] * 3)
    lab.on_show = lambda console: "cool down" in console.title and lab.runner.send(Intent("stop"))
    assert lab.visit(subject) == "stopped"
    assert lab.outcomes(subject, 2) == [REJECTED, PENDING]
