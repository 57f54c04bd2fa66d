"""What a correction or an amendment does to the rows around it."""

import sqlite3
from contextlib import closing

import pytest

from muster_app.operations.checks import advice
from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.plan.checks.consistency import amendment_faults
from muster_station.plan.load import parse_plan
from muster_station.plan.templates import template_text
from muster_station.runner.attending.views import Reply
from muster_station.store.checks import verify
from muster_station.store.snapshot import Snapshot
from tests.support import scripted
from tests.support.lab import ACCEPTED, NOT_RUN, PENDING, VOID, keyed, puppet_plan
from tests.support.studies import plan_text, query


def reopen(lab, subject):
    reception.reopen(lab.study, lab.study.visits.of(subject)[-1].id)


@pytest.mark.parametrize("answers", [{}, {"turn": ["missing", "missing"]}])
def test_voiding_a_failed_enrolment_lifts_the_bar_that_it_set(make_lab, answers):
    lab = make_lab({"visits.0.genuine": 1})
    (subject,) = lab.register()
    lab.script("poor", "poor")
    lab.visit(subject, **answers)
    *_, failure, barred = lab.outcomes(subject, 1, "id, disposition")
    assert barred[1] == "barred"
    corrections.void(lab.study, failure[0], "operator_slip")
    assert lab.outcomes(subject, 1)[-3:] == [VOID, NOT_RUN, NOT_RUN]
    reopen(lab, subject)
    lab.script()
    lab.visit(subject)
    assert lab.outcomes(subject, 1)[-3:] == [VOID, ACCEPTED, ACCEPTED]


def test_the_repeat_of_an_earlier_failure_does_not_replace_a_reference(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    lab.script("poor")
    lab.visit(subject)
    corrections.void(lab.study, lab.outcomes(subject, 1, "id")[0], "wrong_prompt")
    reopen(lab, subject)
    lab.visit(subject)
    assert lab.outcomes(subject, 1, "reason") == ["wrong_prompt", "result", "already_enrolled"]


def test_of_one_persons_registrations_the_first_to_be_used_stands(make_lab):
    lab = make_lab()
    listed, again, walk_in = lab.register(3)
    lab.visit(walk_in)
    corrections.relate(lab.study, again, listed, "same")
    corrections.relate(lab.study, listed, walk_in, "same")
    assert lab.sql("SELECT subject, original FROM duplicates ORDER BY 1") == [
        (listed, walk_in),
        (again, walk_in),
    ]
    assert lab.outcomes(walk_in, 1) == [ACCEPTED]
    corrections.relate(lab.study, walk_in, listed, "distinct")
    assert lab.study.subjects.all() == [listed, walk_in]
    assert lab.sql("SELECT subject, relation FROM relations") == [(again, "same")]
    with pytest.raises(MusterError, match="two different subjects"):
        corrections.relate(lab.study, walk_in, "S0042W", "distinct")


def test_orders_are_counted_without_second_registrations_and_afresh_for_other_systems(make_lab):
    lab = make_lab(systems="ab")
    first, second, third = lab.register(3)
    _, freed = (lab.check_in(subject).assigned_order for subject in (first, second))
    corrections.relate(lab.study, first, second, "same")
    assert lab.study.visits.orders(1, "ab")[0].total() == 1
    assert lab.check_in(third).assigned_order == freed
    assert not lab.study.visits.orders(1, "abc")[0]


@pytest.mark.parametrize("consent", [["no", "yes"], ["yes", "no"]], ids=["modality", "keeping"])
def test_reassigned_samples_go_if_their_real_owner_refused(make_lab, consent):
    lab = make_lab()
    badge, really = lab.register(2)
    lab.visit(badge)
    lab.visit(really, consent=consent)
    lab.visit(badge)
    enrolled, *_, digest = lab.sql("SELECT sample_sha256 FROM presentations ORDER BY id")
    files = lab.study.vault.files
    assert files.get(badge, digest)
    corrections.reassign(lab.study, lab.study.visits.of(badge)[-1].id, really, "The door log")
    assert not files.get(really, digest) and not files.get(badge, digest)
    assert files.get(badge, enrolled)
    with Snapshot(lab.folder) as copy:
        assert verify.verify(copy, lab.study.vault).problems == []


def test_a_claim_relabels_only_genuine_and_impostor_transactions(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.visit(subject)
    with closing(sqlite3.connect(":memory:")) as copy:
        with closing(sqlite3.connect(lab.folder / "study.db")) as study:
            study.backup(copy)
        triggers = "SELECT name FROM sqlite_schema WHERE type = 'trigger'"
        for (trigger,) in copy.execute(triggers).fetchall():
            copy.execute(f"DROP TRIGGER {trigger}")
        copy.execute("PRAGMA ignore_check_constraints = ON")
        copy.execute("UPDATE transaction_records SET kind = 'attack' WHERE kind = 'genuine'")
        kinds = "SELECT DISTINCT kind, impostor_level FROM all_transactions WHERE claimed NOTNULL"
        assert copy.execute(kinds).fetchall() == [("attack", None)]
        copy.execute("UPDATE transaction_starts SET claimed = 'S0042W' WHERE claimed NOTNULL")
        assert copy.execute(kinds).fetchall() == [("attack", None)]


def test_a_corrected_outcome_must_fit_its_score(make_lab):
    lab = make_lab(keyed() | {"systems.a.threshold": 50})
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_entry=[Reply("save", "72")])
    (id,) = lab.outcomes(subject, 2, "id")
    (attempt,) = lab.study.transactions.attempts(id)
    with pytest.raises(MusterError, match="threshold 50"):
        corrections.correct_attempt(lab.study, id, attempt.id, "match", 27, "Digits swapped")
    corrections.correct_attempt(lab.study, id, attempt.id, "non_match", 0, "It showed 0")
    assert lab.sql("SELECT score FROM attempts WHERE id = ?", attempt.id) == [0]


def test_an_amendment_cannot_change_what_enrolments_and_consents_mean(make_lab):
    lab = make_lab(systems="ab")
    lab.check_in(*lab.register())
    lab.amend({"consent.text.fr": "Un texte de plus."}, systems="b")
    for change, said in [
        ({"systems.a.mode": "open_set"}, "new name"),
        ({"systems.a.modality": "face"}, "new name"),
        (keyed(), "new name"),
        ({"systems.a.system.python": "other.py:Puppet"}, "new name"),
        ({"systems.a.system": {"command": ["./other"]}}, "new name"),
        ({"consent.text.de": "Etwas anderes."}, "new version"),
    ]:
        with pytest.raises(MusterError, match=said):
            lab.amend(change)
    lab.amend({"consent.text.de": "Etwas anderes.", "consent.version": "2"})
    assert lab.study.plans.current().plan_version == 3


def test_a_plug_in_may_move_but_another_may_not_take_over_its_references():
    def plan(*command):
        return parse_plan(plan_text("face", {"systems.face.matcher": {"command": command}}))

    first = [plan("/opt/v1/match")]
    assert not list(amendment_faults(first, plan(r"C:\v1\match")))
    assert [fault.key for fault in amendment_faults(first, plan("/opt/v1/other"))] == [
        "systems.face"
    ]


def test_nobody_is_asked_about_samples_where_none_are_taken():
    assert members.consent_scopes(parse_plan(template_text("door"))) == ["fingerprint"]


@pytest.mark.parametrize(
    ("changes", "warned"),
    [
        ({}, True),
        ({"consent.text": ""}, True),
        ({"consent.text": "Our own."}, False),
        ({"consent.text.en": "Our own."}, True),
        ({"consent.text.en": "Our own.", "consent.text.de": " "}, True),
        ({"consent.text.en": "Our own.", "consent.text.de": "Unser Text."}, False),
    ],
)
def test_the_templates_consent_text_draws_a_warning(tmp_path, changes, warned):
    keys = [fault.key for fault in advice.warnings(parse_plan(puppet_plan(changes)), tmp_path)]
    assert ("consent.text" in keys) == warned


def test_a_withdrawal_makes_no_study_live_and_leaves_nothing_pending(make_lab):
    lab = make_lab()
    gone, stays = lab.register(2)
    reception.withdraw(lab.study, gone)
    with pytest.raises(MusterError, match="none can be missed"):
        reception.miss(lab.study, stays)
    assert lab.study.mode is None
    lab.check_in(stays)
    lab.amend({"visits": [{}, *[{"genuine": 1}] * 3]})
    recover(lab.study)
    assert (
        lab.sql("SELECT disposition FROM transactions WHERE subject = ?", gone) == ["not_run"] * 4
    )


def test_a_search_that_held_ones_own_second_registration_is_void(make_lab):
    lab = make_lab({"systems.a.mode": "closed_set"})
    (first,) = lab.enrolled()
    lab.visit(first)
    (second,) = lab.enrolled()
    lab.visit(first)
    corrections.relate(lab.study, first, second, "same")
    assert (lab.outcomes(first, 2), lab.outcomes(first, 3)) == ([ACCEPTED], [VOID, NOT_RUN])


def test_whoever_takes_back_consent_leaves_the_gallery(make_lab):
    lab = make_lab({"systems.a.mode": "closed_set"})
    subject, unwilling = lab.enrolled(2)
    members.record_consent(lab.study, unwilling, lab.study.plan, {"fingerprint": False})
    lab.visit(subject)
    assert lab.sql("SELECT gallery_size FROM attempts WHERE outcome = 'match'") == [1]


def test_a_bar_that_is_lifted_in_an_open_visit_leaves_its_transactions_to_be_run(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    lab.script("poor", "poor")
    lab.visit(subject)
    lab.check_in(subject, anyway=True)
    lab.study.transactions.end(*lab.outcomes(subject, 2, "id"), "barred", "failed_to_enrol")
    corrections.void(lab.study, lab.outcomes(subject, 1, "id")[-1], "operator_slip")
    assert lab.outcomes(subject, 2) == [PENDING]


def test_the_enrolment_limit_counts_from_the_last_success(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    corrections.re_enrol(lab.study, subject, "a", "The wrong finger")
    lab.script("poor", "poor")
    lab.visit(subject)
    assert lab.outcomes(subject, 2, "disposition") == ["undecided", "undecided", "barred"]


def test_a_void_takes_its_own_version_of_the_reference_and_no_other(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    corrections.re_enrol(lab.study, subject, "a", "The wrong finger")
    lab.script("usual", "adapt")
    lab.visit(subject)
    history = "SELECT void_reason FROM reference_history ORDER BY id"
    corrections.void(lab.study, *lab.outcomes(subject, 1, "id"), "wrong_prompt")
    assert lab.sql(history) == ["wrong_reference", None, None]
    corrections.void(lab.study, lab.outcomes(subject, 2, "id")[-1], "wrong_subject")
    assert lab.sql(history) == ["wrong_reference", None, "wrong_subject"]
    assert lab.sql("SELECT version FROM valid_references") == [1]


def test_corrections_that_do_not_fit_are_refused(make_lab):
    lab = make_lab()
    subject, again, other = lab.enrolled(3)
    lab.visit(subject)
    corrections.relate(lab.study, subject, again, "same")
    _, made = lab.study.transactions.of(subject)
    (attempt,) = lab.study.transactions.attempts(made.id)
    with pytest.raises(MusterError, match="Only a keyed"):
        corrections.correct_attempt(lab.study, made.id, attempt.id, "non_match", None, "A wish")
    for nobody in (subject, again):
        with pytest.raises(MusterError, match="not another subject"):
            corrections.reassign(lab.study, made.visit_id, nobody, "The door log")
    with pytest.raises(MusterError, match="two different subjects"):
        corrections.relate(lab.study, again, other, "twin")


def test_a_correction_rewrites_the_attempt_and_moves_the_decision_of_its_level_alone(tmp_path):
    system = scripted.keyed(modality="voice", voice={"levels": ["id", "name"]}, enrolment={})
    with scripted.Scripted(tmp_path / "s", {"systems.a": system}, impostor=0) as lab:
        visit = lab.visit(*lab.enrolled(1), genuine=[["+", "-"]])
        (made,) = lab.study.transactions.in_visit(visit.id)
        _, *second_level = lab.study.transactions.attempts(made.id)
        for attempt, outcome in zip(
            second_level, ("not_acquired", "match", "non_match"), strict=True
        ):
            corrections.correct_attempt(lab.study, made.id, attempt.id, outcome, 7, "A slip")
    sql = """SELECT outcome, score, system_accepted, after_decision FROM attempts
        WHERE transaction_id = ? ORDER BY id"""
    assert query(lab.folder, sql, made.id) == [
        ("match", None, None, 0),
        ("not_acquired", None, None, 0),
        ("match", 7, 1, 0),
        ("non_match", 7, 0, 1),
    ]
    assert query(lab.folder, "SELECT accepted FROM transactions WHERE id = ?", made.id) == [(1,)]


def test_the_last_word_on_a_consent_stands(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    for agreed in (True, False):
        members.record_consent(lab.study, subject, lab.study.plan, {"fingerprint": agreed})
    assert lab.sql("SELECT value FROM facts WHERE topic = 'consent'") == [0]


def test_a_reference_that_adapted_to_the_wrong_person_is_void(make_lab):
    lab = make_lab()
    badge, really = lab.enrolled(2)
    lab.script("adapt")
    lab.visit(badge)
    corrections.reassign(lab.study, lab.study.visits.of(badge)[-1].id, really, "The door log")
    assert lab.sql("SELECT version FROM valid_references") == [1, 1]


def test_a_visit_with_an_enrolment_among_its_transactions_is_not_reassigned(make_lab):
    lab = make_lab({"visits.0.genuine": 1})
    (badge,), (really,) = lab.enrolled(), lab.register()
    with pytest.raises(MusterError, match="cannot be relabelled"):
        corrections.reassign(lab.study, lab.study.visits.of(badge)[0].id, really, "The door log")


def test_a_lifted_bar_says_why_each_transaction_was_not_run_and_the_void_keeps_its_note(make_lab):
    lab = make_lab({"analysis.barred": "planned"})
    (subject,) = lab.register()
    lab.script("poor", "poor")
    lab.visit(subject)
    lab.visit(subject)
    reception.miss(lab.study, subject)
    failure = lab.outcomes(subject, 1, "id")[-1]
    corrections.void(lab.study, failure, "equipment", "A dirty platen")
    assert [lab.outcomes(subject, n, "reason") for n in (2, 3)] == [["visit_closed"], ["absent"]]
    ((event, about),) = lab.events("void", "id, transaction_id")
    assert (about, lab.study.vault.note(event)) == (failure, "A dirty platen")


def test_a_visit_is_not_reassigned_where_one_system_has_outsiders(make_lab):
    """Who stands outside the gallery decides what even an unrun search was planned as."""
    lab = make_lab({"systems.b.mode": "open_set"}, systems="ab")
    badge, really = lab.register(2)
    with pytest.raises(MusterError, match="cannot be relabelled"):
        corrections.reassign(lab.study, lab.check_in(badge).id, really, "The door log")
