"""What goes wrong in the recognition visits, and what the record then says."""

from dataclasses import replace
from datetime import timedelta

import pytest

from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.runner.attending.views import Intent
from tests.support.lab import ACCEPTED, NOT_RUN, PENDING, VOID, at, puppet, puppet_plan
from tests.support.studies import DAY_S, UnsteadyClock


def test_early_needs_a_word_late_is_flagged_and_a_no_show_is_not_run(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    lab.visit(subject)
    with pytest.raises(reception.NeedsConfirmation, match="not due until"):
        lab.check_in(subject)
    statuses = []
    for days in (0, 7, 8):
        lab.clock.sleep(days * DAY_S)
        statuses += [due.status for due in reception.appointments(lab.study)]
    assert statuses == ["early", "due", "late"]
    reception.miss(lab.study, subject)
    assert lab.outcomes(subject, 2) == [NOT_RUN]
    reception.reopen(lab.study, lab.study.visits.of(subject)[-1].id)
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [ACCEPTED]
    assert lab.sql("SELECT timing FROM visits WHERE visit = 2") == ["late"]


@pytest.mark.parametrize(("rule", "row"), [("planned", ("barred", 0)), ("attended", NOT_RUN)])
def test_a_failed_enrollee_who_does_not_return(make_lab, rule, row):
    lab = make_lab({"analysis.barred": rule})
    (subject,) = lab.register()
    lab.script("poor", "poor")
    lab.visit(subject)
    reception.miss(lab.study, subject)
    assert (lab.outcomes(subject, 2), lab.outcomes(subject, 3)) == ([row], [PENDING])
    assert lab.sql("SELECT count(*) FROM device_order WHERE visit = 2") == [0]


def test_badge_and_pin_must_agree(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    with pytest.raises(MusterError, match="not the PIN"):
        reception.check_in(lab.study, subject, "wrong")
    with pytest.raises(MusterError, match="mistyped"):
        reception.check_in(lab.study, subject.replace("1", "2"))
    assert lab.study.visits.all() == [] and lab.study.mode is None


def test_a_reassigned_visit_is_relabelled_and_its_samples_move(make_lab):
    lab = make_lab(impostor=1)
    badge, really = lab.enrolled(2)
    lab.visit(badge)
    claims = dict(lab.outcomes(badge, 2, "id, claimed"))
    digests = lab.sql("SELECT sample_sha256 FROM presentations ORDER BY id")[2:]
    corrections.reassign(
        lab.study, lab.study.visits.of(badge)[-1].id, really, "Seen on the door log"
    )
    assert lab.outcomes(badge, 2) == [PENDING] * 2
    assert sorted(lab.outcomes(really, 2, "kind, claimed, impostor_level")) == [
        ("genuine", really, None),
        ("impostor", badge, 1),
    ]
    assert dict(lab.outcomes(really, 2, "id, claimed")) == claims
    vault = lab.study.vault
    assert all(
        vault.files.get(really, digest) and not vault.files.get(badge, digest) for digest in digests
    )


def test_a_wrong_reference_is_void_with_its_comparisons_and_is_enrolled_again(make_lab):
    lab = make_lab(impostor=1)
    subject, impostor = lab.enrolled(2)
    lab.visit(impostor)
    lab.visit(subject)
    corrections.re_enrol(lab.study, subject, "a", "The left finger was enrolled")
    against = "SELECT DISTINCT disposition FROM transactions WHERE claimed = ?"
    assert lab.sql(against, subject) == ["void"] and lab.sql(against, impostor) == ["decided"]
    lab.visit(subject)
    assert lab.outcomes(subject, 3, "kind, accepted")[0] == ("enrolment", 1)
    history = "SELECT void_reason FROM reference_history WHERE subject = ? ORDER BY id"
    assert lab.sql(history, subject) == ["wrong_reference", None]
    planned = (
        "SELECT count(*) FROM transactions WHERE purpose = 'planned' AND disposition <> 'void'"
    )
    assert lab.sql(planned) == [2 * 5]


def test_a_bandage_is_recorded_and_nothing_is_excluded(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.visit(subject, at(1, Intent("condition", text="Bandage")))
    assert lab.study.vault.note(*lab.events("condition", "id")) == "Bandage"
    assert lab.outcomes(subject, 2) == [ACCEPTED]


def test_blind_screens_are_the_same_for_accepted_and_rejected(make_lab):
    blind = {"procedure.hide_outcome": True, "procedure.sounds": True, "systems.a.cool_down_s": 5}
    lab = make_lab(blind)
    seen = []
    for subject, script in zip(lab.enrolled(2), (["match"] * 3, ["non_match"] * 3), strict=True):
        lab.script(*script)
        before_s = lab.clock.skipped_s
        lab.visit(subject)
        console = [(c.title, c.outcome, c.tone, c.step and c.step.guidance) for c, _ in lab.views]
        waited_s = round(lab.clock.skipped_s - before_s, 1)
        seen.append(([view for _, view in lab.views], console, waited_s))
    assert seen[0] == seen[1] and len(lab.prompts) == 3
    assert lab.sql("SELECT accepted FROM transactions WHERE visit = 2 ORDER BY subject") == [1, 0]
    assert lab.sql("SELECT count(*) FROM attempts WHERE after_decision") == [2]


@pytest.mark.parametrize("hidden", [True, False])
def test_only_the_console_can_know_the_trial_type(make_lab, hidden):
    lab = make_lab({"procedure.hide_trial_type": hidden}, impostor=1)
    subject, target = lab.enrolled(2)
    lab.visit(subject)
    (first, first_view), (second, second_view) = lab.prompts
    assert first_view == replace(second_view, progress=first_view.progress)
    trials = {first.step.trial, second.step.trial}
    assert trials == (
        {"Verification"} if hidden else {"Genuine", f"Impostor (zero effort), as {target}"}
    )


def test_targets_come_from_valid_references_and_a_substitution_is_logged(make_lab):
    lab = make_lab(genuine=0, impostor=1)
    (subject,) = lab.enrolled()
    lab.register()
    lab.visit(subject)
    assert lab.outcomes(subject, 2, "disposition, reason") == [("not_run", "no_target")]
    lab.enrolled(2)

    def revoke_target():
        (target,) = lab.outcomes(subject, 3, "claimed")[:1]
        corrections.re_enrol(lab.study, target, "a", "Wrong finger")
        return "retry"

    lab.script("unplug")
    lab.visit(subject, fault=[revoke_target])
    assert len(set(lab.outcomes(subject, 3, "claimed"))) == 2
    assert lab.events("target_substituted") == ["a"]


def test_a_reference_adapts_to_its_owner_and_is_restored_after_an_impostor(make_lab):
    lab = make_lab(
        {"systems.a.adapts": "yes", "visits.2.genuine": 0, "visits.2.impostor": 1}, genuine=2
    )
    owner, impostor = lab.enrolled(2)
    lab.script("adapt")
    lab.visit(owner)
    before, after = [c["references"][0]["reference"] for c in lab.sent() if c["call"] == "verify"]
    assert bytes.fromhex(after).startswith(b"adapted") and before != after
    assert lab.sql(
        "SELECT version FROM reference_history WHERE subject = ? ORDER BY id", owner
    ) == [1, 2]
    lab.visit(impostor)
    lab.script("adapt")
    lab.visit(impostor)
    assert lab.outcomes(impostor, 3, "kind, accepted") == [("impostor", 1)]
    assert lab.events("reference_restored") == ["a"]
    assert lab.study.reference_data(lab.study.references.valid("a")[owner]).hex() == after


def test_only_listed_reasons_void(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.script(*["non_match"] * 3)
    lab.visit(subject)
    (id,) = lab.outcomes(subject, 2, "id")
    with pytest.raises(MusterError, match="listed reasons"):
        corrections.void(lab.study, id, "it was rejected")
    for _ in range(2):
        corrections.void(lab.study, id, "wrong_prompt")
    assert lab.outcomes(subject, 2) == [VOID, NOT_RUN]
    assert [row["accepted"] for row in lab.study.transactions.history(id)] == [0, None]


def test_a_void_during_the_visit_is_repeated_in_it(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()
    lab.script("match", "wait")
    lab.visit(subject, at(2, Intent("void", "wrong_prompt")))
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED, ACCEPTED]


def test_cool_down_and_least_times_are_outside_the_timed_span(make_lab):
    least = {"systems.a.recognition.presentation_s": {"least": 10, "most": 15}}
    lab = make_lab({"systems.a.cool_down_s": 60, **least})
    (subject,) = lab.enrolled()
    lab.script(*["non_match"] * 3)
    before_s = lab.clock.now_s()
    lab.visit(subject)
    assert lab.clock.now_s() - before_s >= 90
    assert lab.outcomes(subject, 2, "duration_s") == [0.5 + 1.5 + 1.5]


def test_a_subject_of_another_station_needs_a_word(make_lab):
    lab = make_lab()
    (subject,) = lab.register()
    lab.study.station.remember("share_count", 2)
    with pytest.raises(reception.NeedsConfirmation, match="another station"):
        lab.check_in(subject)


def test_new_firmware_blocks_until_acknowledged_and_starts_a_period(make_lab):
    lab = make_lab()
    first, second = lab.enrolled(2)
    (lab.folder / "a.firmware").write_text("2.0")
    lab.visit(first, changed=["skip"])
    assert "version 2.0" in next(c.question.detail for c, _ in lab.views if c.question)
    lab.visit(second, changed=["accept"])
    assert lab.outcomes(first, 2) == [NOT_RUN]
    assert lab.outcomes(second, 1, "configuration_period") + lab.outcomes(
        second, 2, "configuration_period"
    ) == [1, 2]


def test_an_amendment_is_a_new_version_and_a_running_visit_keeps_its_own(make_lab):
    lab = make_lab()
    running, later = lab.enrolled(2)
    lab.check_in(running)
    stricter = puppet_plan({"systems.a.threshold": 90})
    (lab.folder / "plan.toml").write_text(stricter)
    with pytest.raises(MusterError, match="muster amend"):
        lab.study.check_plan_unchanged()
    with pytest.raises(MusterError, match="author and a reason"):
        lab.study.set_plan(stricter)
    lab.study.set_plan(stricter, "EF", "Interim analysis")
    lab.visit(running)
    lab.visit(later)
    assert lab.outcomes(running, 2, "plan_version, accepted") == [(1, 1)]
    assert lab.outcomes(later, 2, "plan_version, accepted") == [(2, 0)]


def test_a_system_can_be_withdrawn_and_another_added(make_lab):
    lab = make_lab(systems="ab")
    (subject,) = lab.enrolled()
    lab.study.set_plan(
        puppet_plan({"systems": {"a": puppet("a"), "c": puppet("c")}}), "EF", "b broke"
    )
    lab.approve()
    lab.visit(subject)
    assert lab.outcomes(subject, 2, "system, kind") == [
        ("a", "genuine"),
        ("c", "enrolment"),
        ("c", "genuine"),
    ]
    assert sorted(lab.outcomes(subject, 3, "system")) == ["a", "c"]


def test_leaving_half_way_keeps_what_was_done(make_lab):
    lab = make_lab(genuine=3)
    (subject,) = lab.enrolled()
    lab.script("match", "wait")
    assert lab.visit(subject, at(2, Intent("leave"))) == "left"
    assert lab.outcomes(subject, 2) == [ACCEPTED, VOID, NOT_RUN, NOT_RUN]
    reception.withdraw(lab.study, subject)
    assert lab.outcomes(subject, 3) == [NOT_RUN] * 3
    with pytest.raises(MusterError, match="withdrawn"):
        lab.check_in(subject)


def test_a_clock_step_changes_no_rate_and_leaves_the_time_out(make_lab):
    lab = make_lab(clock=UnsteadyClock(), genuine=2)
    (subject,) = lab.enrolled()
    lab.visit(subject, lambda prompt: setattr(lab.clock, "moved", timedelta(hours=-1)))
    assert lab.topics == ["turn", "clock", "parting"]
    assert lab.outcomes(subject, 2, "accepted, duration_s") == [(1, None), (1, 0.5)]
    for view in ("attempts", "presentations"):
        assert lab.sql(f"SELECT duration_s FROM {view} ORDER BY id") == [0.5, None, 0.5]
    assert lab.sql("SELECT waited_s, flags FROM presentations ORDER BY id") == [
        (1, None),
        (None, None),
        (1, None),
    ]


def test_a_late_answer_is_a_timeout(make_lab):
    lab = make_lab({"systems.a.recognition.attempts_per_transaction": 1})
    (subject,) = lab.enrolled()
    lab.script("slow")
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [("undecided", 0)]
    assert lab.sql("SELECT stage, score FROM attempts WHERE outcome = 'not_acquired'") == [
        ("timeout", None)
    ]


def test_a_decision_only_system(make_lab):
    lab = make_lab({"systems.a.threshold": None, "systems.a.scores": "none"})
    (subject,) = lab.enrolled()
    lab.script("no", "yes")
    lab.visit(subject)
    assert lab.sql("SELECT outcome, score FROM attempts ORDER BY id")[1:] == [
        ("non_match", None),
        ("match", None),
    ]


def test_whoever_takes_back_consent_is_no_longer_a_target(make_lab):
    lab = make_lab(genuine=0, impostor=2)
    subject, unwilling, willing = lab.enrolled(3)
    members.record_consent(lab.study, unwilling, lab.study.plan, {"fingerprint": False})
    lab.visit(subject)
    assert lab.outcomes(subject, 2, "claimed") == [willing] * 2


def test_a_result_that_is_given_no_time_reaches_the_console_alone(make_lab):
    lab = make_lab({"procedure.result_s": 0, "visits.1.genuine": 2})
    (subject, _) = lab.enrolled(2)
    lab.visit(subject)
    assert not any(view.cue == "result" for _, view in lab.views)
    assert [console.outcome for console, _ in lab.prompts] == ["", "Accepted"]


def test_a_live_study_waits_until_each_commit_would_outlast_a_power_cut(make_lab):
    lab = make_lab()
    (subject,), extra = lab.enrolled(), [(3,)]
    assert [tuple(row) for row in lab.study.ledger.rows("PRAGMA synchronous")] == extra
    assert lab.study.vault._read("PRAGMA synchronous") == extra
    with lab.study.vault.files._open(subject) as connection:
        assert connection.execute("PRAGMA synchronous").fetchall() == extra
