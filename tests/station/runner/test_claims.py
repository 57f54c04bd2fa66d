"""Which references a transaction is compared with."""

import re
from random import Random

import pytest

from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.protocol.trial_kinds import INFORMED, REPLAY, TRAINED
from muster_station.runner.transaction.claims import Claims
from tests.support.scripted import Scripted


def test_a_handle_is_long_unless_it_has_to_be_typed(make_lab):
    claims = Claims(make_lab().study)
    assert re.fullmatch("[0-9a-f]{16}", claims.new_handle(typed=False))
    assert all(re.fullmatch("[1-9][0-9]{5}", claims.new_handle(typed=True)) for _ in range(500))


def test_a_pair_has_met_only_in_a_transaction_that_stands_on_the_same_system(tmp_path):
    with Scripted(tmp_path / "study", systems="ab", genuine=0, visits=3) as lab:
        study, (subject, met, popular) = lab.study, lab.enrolled(3)
        for each in (met, popular):
            members.record_consent(study, each, study.plan, {"fingerprint": True})
        for _ in range(2):
            lab.visit(met, target=popular)
        made = study.transactions.in_visit(lab.visit(subject, target=met).id)
        corrections.void(study, next(t.id for t in made if t.system == "a"), "wrong_prompt")
        due = study.transactions.in_visit(reception.check_in(study, subject, anyway=True).id)
        targets = {t.system: Claims(study).target(study.plan, t, Random(0)).subject for t in due}
    assert targets == {"a": met, "b": popular}


def test_a_repeat_leaves_a_target_who_has_turned_out_to_be_a_twin(make_lab):
    lab = make_lab(genuine=0, impostor=1)
    subject, *others = lab.enrolled(3)

    def relate():
        corrections.relate(lab.study, subject, lab.outcomes(subject, 2, "claimed")[0], "twin")
        return "retry"

    lab.script("unplug")
    lab.visit(subject, fault=[relate])
    assert sorted(lab.outcomes(subject, 2, "claimed")) == others


def test_an_empty_gallery_is_not_searched(make_lab):
    lab = make_lab({"systems.a.mode": "open_set", "systems.a.identification.outsiders": 0.5})
    enrolled, outsider = lab.enrolled(2)
    members.record_consent(lab.study, enrolled, lab.study.plan, {"fingerprint": False})
    lab.visit(outsider)
    assert lab.outcomes(outsider, 2, "disposition, reason") == [("not_run", "no_target")]


def test_a_search_names_its_mates_reference_and_never_adapts_it(make_lab):
    lab = make_lab({"systems.a.mode": "closed_set"})
    (subject,) = lab.enrolled()
    lab.script("adapt", "match")
    lab.visit(subject)
    (reference,) = lab.sql("SELECT id FROM reference_history")
    assert lab.outcomes(subject, 2, "accepted, reference_id") == [(1, reference)]


def test_claims_are_spread_evenly_while_the_station_stays_open(make_lab):
    lab = make_lab(genuine=0, impostor=1)
    subject, *others = lab.enrolled(7)
    (due,) = lab.study.transactions.in_visit(lab.check_in(subject).id)
    claims = Claims(lab.study)
    assert sorted(claims.target(lab.study.plan, due, Random(0)).subject for _ in others) == others


@pytest.mark.parametrize("kept", [True, False])
def test_training_and_replay_need_a_target_whose_samples_are_kept(make_lab, kept):
    lab = make_lab({"data.keep_samples": kept})
    study, (agrees, refuses) = lab.study, lab.enrolled(2)
    for subject in (agrees, refuses):
        answers = {"imitation": True, "keep_samples": subject == agrees}
        members.record_consent(study, subject, study.plan, answers)
    willing = [
        Claims(study).willing(study.plan, "a", None, trial) for trial in (INFORMED, TRAINED, REPLAY)
    ]
    assert willing == [{agrees, refuses}, *[{agrees} if kept else set()] * 2]


def test_a_reference_that_the_system_itself_adapted_to_an_impostor_is_logged(make_lab):
    lab = make_lab(genuine=0, impostor=1)
    subject, _ = lab.enrolled(2)
    lab.script("learn")
    lab.visit(subject)
    assert lab.events("reference_polluted") == ["a"]
