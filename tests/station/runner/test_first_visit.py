"""What goes wrong before and during enrolment, and what the record then says."""

import pytest

from muster_app.operations.checks import preflight
from muster_app.operations.rehearsing import rehearsal
from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.runner.attending.views import Intent, Reply
from muster_station.store.study import Study, create
from tests.support.lab import ACCEPTED, REJECTED, VOID, at, keyed
from tests.support.studies import DAY_S, plan_text, query, simulated


def test_an_uneventful_study(make_lab):
    lab = make_lab(systems="ab", impostor=1)
    first, second = lab.enrolled(2)
    assert lab.topics == ["age", "consent_form", "consent", "consent", "briefing", "turn", "turn"]
    assert lab.visit(first) == "finished"
    assert lab.topics == ["turn", "parting"] * 2
    assert sorted(lab.outcomes(first, 2, "kind, claimed, duration_s")) == [
        *[("genuine", first, 0.5)] * 2,
        *[("impostor", second, 0.5)] * 2,
    ]
    assert lab.sql("SELECT count(*) FROM transactions") == [2 * 2 * (1 + 2 + 2)]
    assert lab.sql("SELECT count(*) FROM transactions WHERE disposition = 'pending'") == [12]
    assert lab.study.mode == "live"
    for digest in lab.study.transactions.kept_samples(first):
        assert lab.study.vault.files.get(first, digest).data.startswith(b"sample")


def test_started_is_committed_before_the_prompt_and_a_result_before_it_shows(make_lab):
    lab, seen = make_lab(), []
    show = lab.show
    lab.show = lambda console, subject: (
        seen.append(
            (
                subject.cue,
                *lab.sql(
                    "SELECT started_at NOT NULL, disposition FROM transactions WHERE visit = 1"
                )[0],
            )
        ),
        show(console, subject),
    )
    lab.visit(*lab.register())
    assert ("present", 1, "pending") in seen and ("result", 1, "decided") in seen


def test_a_live_study_refuses_simulation_and_simulated_drivers(make_lab, tmp_path):
    lab = make_lab()
    lab.enrolled()
    with pytest.raises(MusterError, match="live study"):
        rehearsal.begin(lab.study, 1)
    with pytest.raises(MusterError, match="no simulated drivers"):
        lab.study.set_plan(plan_text(), "AB", "testing")
    create(tmp_path / "left-in", plan_text("face", {"environment.sensors": {"room": "simulated"}}))
    with Study(tmp_path / "left-in") as study, pytest.raises(MusterError, match=r"sensors\.room"):
        study.begin("live")
    rehearsed = simulated(tmp_path / "r", 2, template="face")
    with Study(rehearsed) as study, pytest.raises(MusterError, match="is a rehearsal"):
        study.begin("live")


def test_preflight_names_a_missing_device_a_full_disk_and_a_clock_set_back(make_lab, monkeypatch):
    lab = make_lab(systems="ab")
    lab.enrolled()
    (lab.folder / "b.unplugged").touch()
    lab.clock.skipped_s = -DAY_S
    monkeypatch.setattr(preflight, "_LEAST_FREE_GB", 1e9)
    states = {c.name: c.state for c in preflight.check_devices(lab.study, lab.equipment)}
    assert states == {"disk": "failed", "clock": "warning", "a": "ok", "b": "failed"}


def test_cold_hands_wait_and_an_override_is_logged(make_lab):
    lab = make_lab({"procedure.acclimatization_s": 300})
    patient, hurried = lab.register(2)
    before_s = lab.clock.now_s()
    lab.visit(patient, acclimatization=[None])
    assert lab.clock.now_s() - before_s > 299
    lab.visit(hurried, acclimatization=["skip"])
    assert lab.events("acclimatization_skipped", "subject") == [hurried]


def test_without_consent_the_device_never_opens(make_lab):
    lab = make_lab({"systems.b.modality": "face"}, systems="ab")
    (subject,) = lab.register()
    lab.visit(subject, consent=["yes", "no", "no"])
    lab.visit(subject)
    assert lab.sent("b") == []
    assert lab.outcomes(subject, 2, "disposition, reason") == [
        ("decided", "result"),
        ("not_run", "no_consent"),
    ]
    assert lab.sql("SELECT DISTINCT sample_kept FROM presentations") == [0]
    (digest, _) = lab.sql("SELECT sample_sha256 FROM presentations")
    assert lab.study.vault.files.get(subject, digest) is None


def test_a_new_consent_version_is_asked_again(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    text = lab.study.plans.current().text
    lab.study.set_plan(text.replace('version = "1"', 'version = "2"'), "AB", "New wording")
    lab.visit(subject, consent=["no"])
    assert lab.outcomes(subject, 2) == [("not_run", None)]


def test_a_missing_finger_falls_back_and_is_remembered(make_lab):
    lab = make_lab()
    one, none = lab.register(2)
    lab.visit(one, turn=["missing"])
    lab.visit(one)
    assert lab.prompts[0][1].heading == "Place your left index finger on the sensor"
    assert lab.outcomes(one, 2, "characteristic") == ["left index finger"]
    lab.visit(none, turn=["missing", "missing"])
    lab.visit(none)
    assert lab.outcomes(none, 1, "disposition, reason") == [("undecided", "lacks_characteristic")]
    assert lab.outcomes(none, 2) == [("barred", 0)]


@pytest.mark.parametrize(("rule", "rows"), [("counts", [ACCEPTED]), ("voids", [VOID, ACCEPTED])])
def test_a_wrong_finger_counts_or_voids_as_the_plan_says(make_lab, rule, rows):
    lab = make_lab({"procedure.wrong_presentation": rule})
    (subject,) = lab.enrolled()
    lab.script("non_match", "wait" if rule == "voids" else "match")
    lab.visit(subject, at(2, Intent("wrong_presentation"), Intent("wrong_presentation")))
    assert lab.outcomes(subject, 2) == rows
    (attempt,) = lab.events("wrong_presentation", "attempt_id")
    assert lab.sql("SELECT outcome FROM attempts WHERE id = ?", attempt) == ["non_match"]


def test_an_undetected_finger_adds_effort_and_the_timeout_ends_the_attempt(make_lab):
    lab = make_lab({"systems.a.recognition.presentations_per_attempt": 3})
    (subject,) = lab.enrolled()
    lab.script("wait", "nobody", "match")
    lab.visit(subject, at(1, Intent("not_detected")))
    assert lab.sql("SELECT outcome FROM presentations ORDER BY id")[1:] == [
        "not_detected",
        "timed_out",
        "match",
    ]
    assert lab.sql("SELECT outcome, stage FROM attempts ORDER BY id")[1] == (
        "not_acquired",
        "detection",
    )


def test_past_the_enrolment_limit_a_try_is_off_protocol_and_the_failure_stands(make_lab):
    lab = make_lab(systems="ab", impostor=1)
    failed, _ = lab.register(2)
    lab.script("poor", "refuse", "usual")
    lab.visit(failed, failed_to_enrol=["try"])
    assert lab.outcomes(failed, 1) == [("undecided", 0), REJECTED, ACCEPTED]
    assert lab.sql("SELECT accepted FROM all_transactions WHERE purpose = 'off_protocol'") == [1]
    assert len([call for call in lab.sent() if call["call"] == "forget"]) == 3
    assert lab.outcomes(failed, 2)[:2] == [("pending", None)] * 2
    lab.visit(failed)
    assert lab.outcomes(failed, 2)[:2] == [("barred", 0)] * 2
    assert len(lab.sql("SELECT position FROM device_order WHERE visit = 2")) == 2


def test_guidance_is_offered_by_policy_and_each_key_logs_once(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.script("non_match", "poor")
    keys = [Intent("guidance"), Intent("guidance"), Intent("extra_guidance"), Intent("read_aloud")]
    lab.visit(subject, at(3, *keys))
    assert [bool(console.step.guidance) for console, _ in lab.prompts] == [False, False, True]
    last = lab.sql("SELECT max(id) FROM attempts")
    for kind in ("guidance", "extra_guidance", "read_aloud"):
        assert lab.events(kind, "attempt_id") == last
    assert lab.outcomes(subject, 2) == [ACCEPTED]


def test_a_pulled_cable_voids_and_repeats_against_the_same_target(make_lab):
    lab = make_lab(genuine=0, impostor=1)
    subject, *_ = lab.enrolled(5)
    lab.script("non_match", "unplug", "non_match", "non_match", "non_match")
    lab.visit(subject)
    assert [topic for topic in lab.topics if topic != "parting"] == ["turn", "fault", "turn"]
    void, repeat = lab.outcomes(subject, 2, "id, disposition, reason, claimed, repeats")
    assert void[1:3] == ("void", "equipment") and repeat[1] == "decided"
    assert (repeat[3], repeat[4]) == (void[3], void[0])
    assert lab.sql("SELECT outcome FROM attempts WHERE transaction_id = ?", void[0]) == [
        "non_match"
    ]


@pytest.mark.parametrize(("action", "stage"), [("hang", "timeout"), ("crash", "comparison")])
def test_the_systems_own_failure_is_undecided_and_it_is_restarted(make_lab, action, stage):
    limits = {"systems.a.answer_s": 1, "systems.a.recognition.presentation_s": {"most": 2}}
    lab = make_lab(limits, genuine=2)
    (subject,) = lab.enrolled()
    lab.script(action)
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [("undecided", 0), ACCEPTED]
    assert lab.sql("SELECT stage FROM attempts WHERE outcome = 'not_acquired'") == [stage]
    (event,) = lab.events("system_failure", "id")
    assert ("about to crash" if action == "crash" else "no answer") in lab.study.vault.note(event)


def test_a_wrongly_keyed_result_is_corrected_by_a_new_row(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_outcome=[["yes", "no"]])  # A double click answers once.
    (id,) = lab.outcomes(subject, 2, "id")
    (attempt,) = lab.study.transactions.attempts(id)
    with pytest.raises(MusterError, match="needs a reason"):
        corrections.correct_attempt(lab.study, id, attempt.id, "non_match", None, " ")
    corrections.correct_attempt(lab.study, id, attempt.id, "non_match", None, "It showed red")
    assert lab.outcomes(subject, 2, "disposition, accepted, corrected_by") == [(*REJECTED, "AB")]
    assert [row["accepted"] for row in lab.study.transactions.history(id)] == [1, 0]
    assert lab.sql("SELECT outcome FROM attempts WHERE transaction_id = ?", id) == ["non_match"]


def test_a_keyed_score_is_asked_for_until_it_is_possible(make_lab):
    lab = make_lab(keyed(score_range={"least": 0, "most": 100}))
    (subject,) = lab.enrolled()
    typed = ("abc", "nan", "720", "1,200", "72,5")
    lab.visit(subject, keyed_entry=[Reply("save", text) for text in typed])
    assert lab.sql("SELECT score FROM attempts WHERE outcome = 'match'") == [72.5]


@pytest.mark.parametrize("topic", ["keyed_outcome", "keyed_entry"])
def test_nothing_more_is_asked_about_a_keyed_transaction_once_it_is_void(make_lab, topic):
    lab = make_lab(keyed())
    (subject,) = lab.enrolled()
    lab.visit(subject, **{topic: [Intent("void", "operator_slip")]})
    assert lab.topics[lab.topics.index(topic) + 1] == "keyed_presentation"
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED]
    assert lab.sql("SELECT outcome FROM presentations ORDER BY id") == ["enrolled", "match"]


def test_each_transaction_carries_the_operator_of_its_time(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()
    lab.visit(subject, lambda prompt: reception.hand_over(lab.study, "CD") if prompt == 1 else None)
    assert lab.outcomes(subject, 2, "operator") == ["AB", "CD"]
    assert lab.events("hand_over", "operator") == ["CD"]


def test_a_system_that_is_down_is_deferred_or_skipped_and_the_actual_order_is_stored(make_lab):
    lab = make_lab(systems="abc")
    subject, other = lab.register(2)
    first, second, third = lab.check_in(subject).assigned_order
    (lab.folder / f"{first}.unplugged").touch()
    lab.visit(subject, fault=["retry", "defer", "skip"])
    order = "SELECT system FROM device_order WHERE subject = ? AND visit = ? ORDER BY position"
    assert lab.sql(order, subject, 1) == [second, third]
    (lab.folder / f"{first}.unplugged").unlink()
    lab.visit(subject)  # The enrolment that was skipped is made up first.
    assert lab.sql(
        """SELECT kind, accepted FROM transactions
        WHERE subject = ? AND visit = 2 AND system = ? ORDER BY sequence""",
        subject,
        first,
    ) == [("enrolment", 1), ("genuine", 1)]
    first, *rest = lab.check_in(other).assigned_order
    lab.visit(other, turn=["defer"])
    assert lab.sql(order, other, 1) == [*rest, first]


class PowerCut(BaseException):
    pass


def test_after_a_power_cut_the_visit_resumes_at_the_same_step(make_lab):
    lab = make_lab(systems="abc")
    (subject,) = lab.register()
    order = lab.check_in(subject).assigned_order

    def cut(prompt):
        if prompt == 2:
            raise PowerCut

    with pytest.raises(PowerCut):
        lab.visit(subject, cut)
    lab.close()
    lab.open()
    assert recover(lab.study) == 1
    lab.visit(subject)
    assert lab.topics == ["turn", "turn"]
    assert lab.sql("SELECT system FROM device_order ORDER BY position") == list(order)
    void = "SELECT system, handle FROM all_transactions WHERE reason = 'station_stopped'"
    ((system, handle),) = lab.sql(void)
    assert system == order[1] and {"call": "forget", "handle": handle} in lab.sent(system)


def test_a_pause_repeats_the_prompt_and_is_in_no_duration(make_lab):
    lab = make_lab()
    (subject,) = lab.enrolled()
    lab.script("non_match", "wait", "match")
    lab.visit(subject, at(2, Intent("pause")), paused=[lambda: lab.clock.sleep(900) or "resume"])
    assert lab.outcomes(subject, 2, "accepted, duration_s") == [(1, 0.5 + 1 + 0.5)]
    assert lab.sql("SELECT count(*) FROM presentations") == [3]


def test_closing_the_station_keeps_the_visit_open(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()
    lab.script("match", "wait")
    assert lab.visit(subject, at(2, Intent("stop"))) == "stopped"
    assert reception.appointment(lab.study, subject).status == "in_progress"
    assert lab.visit(subject) == "finished"
    assert lab.outcomes(subject, 2) == [ACCEPTED, VOID, ACCEPTED]


def test_a_second_registration_is_linked_and_the_first_enrolment_stands(make_lab):
    lab = make_lab(impostor=1)
    first, second = lab.enrolled(2)
    typed = members.Registration(Person("person,  TÉST 0"))
    assert members.registered_like(lab.study, typed) == [first]
    lab.visit(first)
    corrections.relate(lab.study, second, first, "same")
    assert lab.sql("SELECT subject FROM subjects") == [first]
    assert lab.sql("SELECT DISTINCT subject FROM transactions") == [first]
    impostor = (
        "SELECT disposition FROM transactions WHERE visit = 2 AND reason <> 'result' ORDER BY id"
    )
    assert lab.sql(impostor) == ["void", "not_run"]
    assert list(lab.study.references.valid("a")) == [first]
    with pytest.raises(MusterError, match=f"Use the badge {first}"):
        lab.check_in(second)


@pytest.mark.parametrize("paired", [False, True])
def test_twins_both_stay_and_the_plan_says_whether_they_are_paired(make_lab, paired):
    lab = make_lab({"crew.pair_relatives": paired}, genuine=0, impostor=2)
    twin, other_twin, stranger = lab.enrolled(3)
    corrections.relate(lab.study, twin, other_twin, "twin")
    lab.visit(twin)
    assert set(lab.outcomes(twin, 2, "claimed")) == (
        {other_twin, stranger} if paired else {stranger}
    )


def test_each_subject_has_a_language_and_the_plan_its_own_words(make_lab):
    lab = make_lab({"wording": {"de": {"enrolled": "Geschafft"}}})
    lab.visit(*lab.register(language="DE"))
    assert lab.prompts[0][1].heading == "Legen Sie Ihren rechten Zeigefinger auf den Sensor"
    assert "Geschafft" in [subject.heading for _, subject in lab.views]
    (lab.folder / "translations").mkdir()
    (lab.folder / "translations/fr.toml").write_text('prompt_fingerprint = "Posez le doigt"')
    lab.visit(*lab.register(language="fr"))
    assert lab.prompts[0][1].heading == "Posez le doigt"
    assert lab.events("briefing", "detail") == ["de", "fr"]


def test_training_comes_once_and_practice_is_in_no_result(make_lab):
    lab = make_lab({"systems.a.training": {"script": "Press flat.", "practice": 2}})
    (subject,) = lab.register()
    lab.script("poor")
    lab.visit(subject)
    assert [console.step.trial for console, _ in lab.prompts] == [
        "Practice",
        "Practice",
        "Enrolment",
    ]
    assert (
        lab.sql("SELECT outcome FROM attempts")
        == lab.sql("SELECT outcome FROM presentations")
        == ["enrolled"]
    )
    lab.visit(subject)
    assert lab.topics == ["turn"]


def test_failures_in_practice_use_up_no_enrolment(make_lab):
    lab = make_lab({"systems.a.training": {"script": "Press flat.", "practice": 2}})
    (subject,) = lab.register()
    lab.script("poor", "poor", "poor")
    lab.visit(subject)
    assert lab.outcomes(subject, 1, "purpose, accepted") == [("planned", 0), ("extra", 1)]


def test_a_system_that_gave_no_decision_keeps_its_place_in_the_order(make_lab):
    lab = make_lab(systems="ab")
    (subject,) = lab.register()
    order = lab.check_in(subject).assigned_order
    assert lab.sql("SELECT closed_at FROM visits") == [None]
    lab.script("poor", "poor", system=order[0])
    lab.visit(subject)
    assert lab.sql("SELECT system FROM device_order ORDER BY position") == list(order)
    assert lab.sql("SELECT closed_at > checked_in_at FROM visits") == [1]


def test_without_an_enrolment_nothing_else_is_run_and_nothing_is_barred(make_lab):
    lab = make_lab({"visits.0.genuine": 1})
    (subject,) = lab.register()
    enrolment, _ = lab.study.transactions.in_visit(lab.check_in(subject).id)
    lab.study.transactions.end(enrolment.id, "not_run", "no_samples")
    lab.visit(subject)
    assert lab.outcomes(subject, 1, "disposition, reason")[1] == ("not_run", "not_enrolled")


def test_ratings_and_conditions_are_recorded(make_lab):
    lab = make_lab(
        {"procedure.satisfaction": True, "procedure.conditions": {"handset": ["x", "y"]}}
    )
    lab.visit(*lab.register(), rating=["4"], condition=["y"])
    assert lab.events("rating", "system, value") == [("a", 4)]
    assert lab.events("visit_condition", "detail, value") == [("handset", "y")]


def test_a_second_station_is_refused_and_nothing_overwrites_a_study(make_lab):
    lab = make_lab()
    with pytest.raises(MusterError, match="open in another station"):
        Study(lab.folder)
    with pytest.raises(MusterError, match="not empty"):
        create(lab.folder, plan_text())


def test_study_db_holds_no_name_pin_note_or_sample(make_lab):
    lab = make_lab()
    (subject,) = members.register(
        lab.study, [members.Registration(Person("Zq Name", pin="zq-pin"))]
    )
    lab.visit(subject, at(1, Intent("note", text="Zq note")))
    files = [file for file in lab.folder.rglob("*.db") if file.is_file()]
    assert len(files) == 3
    (digest,) = lab.study.transactions.kept_samples(subject)
    marks = (b"Zq N", b"Zq n", b"zq-pin", lab.study.vault.files.get(subject, digest).data)
    for file in files:
        assert not any(mark in file.read_bytes() for mark in marks)
    assert lab.study.vault.note(*lab.events("note", "id")) == "Zq note"
    assert query(lab.folder, "PRAGMA foreign_key_check") == []


def test_a_void_while_the_outcome_is_being_keyed_stands(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_outcome=[Intent("void", "wrong_prompt"), "yes", "yes"])
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED]
