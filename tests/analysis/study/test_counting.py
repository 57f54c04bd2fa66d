"""What each measure counts, on small studies with chosen outcomes."""

import json
from dataclasses import replace

import pytest

from muster_analysis.study import analyse, as_json
from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.ports import Reading
from muster_station.store.erasure import erasure
from muster_station.store.records.records import Records
from muster_station.store.study import create
from tests.support.scripted import LACKS, Voided, counts, keyed, system
from tests.support.studies import DAY_S, plan_text, query


def everything(results):
    """Works out every measure, and checks that all of it is valid JSON."""
    for found in results.systems.values():
        for factor in results.factors:
            assert found.by(factor).p_values
    return json.loads(json.dumps(as_json(results, full=True), allow_nan=False))


@pytest.mark.parametrize("template", ["simulated", "watchlist", "voice", "door"])
def test_an_empty_study_is_unknown_and_is_left_untouched(tmp_path, template):
    create(tmp_path / "s", plan_text(template))
    found = everything(analyse(tmp_path / "s"))
    for rates in found["systems"].values():
        for key in ("fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar"):
            assert [rates[key][n] for n in ("trials", "value", "low", "high")] == [0, *[None] * 3]
    assert (found["rehearsal"], found["flags"]) == (False, [])
    assert not (tmp_path / "s" / "study.db").exists()


def test_a_half_finished_study_counts_only_what_has_ended(scripted):
    lab = scripted(genuine=2, impostor=0)
    done, midway, _ = lab.enrolled(3)
    failing, _ = lab.register(2)
    lab.visit(done, genuine=[[20]])
    lab.visit(midway, stop_after=1, state="open")
    lab.visit(failing, enrolment=[["quality"]], stop_after=1, state="open")
    results = lab.results()
    rates = results.systems["a"].rates
    assert (counts(rates["fte"]), counts(rates["frr"])) == ((0, 3), (1, 3))
    assert results.pending == everything(results)["pending"] == 1 + 2 + 2 + 3
    assert results.reconciliation["a"].unexplained == 0


def test_no_errors_still_gives_an_upper_bound_at_the_plans_level(scripted):
    lab = scripted({"analysis.confidence": 0.9, "analysis.sides": 1})
    lab.enrolled(10)
    fte = lab.results().systems["a"].rates["fte"]
    assert (fte.value, fte.low, fte.high) == (0, 0, pytest.approx(1 - 0.1 ** (1 / 10)))


def test_nobody_enrolled(scripted):
    lab = scripted()
    for subject in lab.register(5):
        lab.visit(subject, enrolment=[["quality"]] * 2)
        lab.visit(subject)
    results = lab.results()
    found = everything(results)["systems"]["a"]
    values = [found[key]["value"] for key in ("fte", "fnmr", "frr", "far", "gfrr", "gfar")]
    assert values == [1, None, None, None, 1, 0]
    assert "Nobody who tried could enrol." in found["notes"]
    assert [flag.kind for flag in results.flags] == ["failing"]


def test_a_system_without_scores_has_rates_and_no_curve(scripted):
    lab = scripted({"systems.a": keyed(scores="none")})
    for subject in lab.enrolled(3):
        lab.visit(subject, genuine=[["-", "+"]], impostor=[["-"]])
    found = everything(lab.results())["systems"]["a"]
    assert (found["fnmr"]["value"], found["fmr"]["trials"], found["curve"]) == (1, 3, None)


def test_fte_at_each_effort_level(scripted):
    lab = scripted({"systems.a.enrolment.presentations_per_attempt": 2})
    poor = "quality"
    scripts = [
        [["ok"]],
        [[poor, "ok"]],
        [[poor, poor, "ok"]],
        [[poor], ["ok"]],
        [[poor]] * 2,
        [LACKS],
    ]
    for subject, script in zip(lab.register(6), scripts, strict=True):
        lab.visit(subject, enrolment=script)
    system = lab.results().systems["a"]
    found = system.enrolment
    assert [r.errors for r in found.within_transactions.values()] == [3, 2]
    assert [r.errors for r in found.within_attempts.values()] == [4, 3, 2, 2]
    assert [r.errors for r in found.within_presentations.values()] == [5, 4, 3, 3, 2, 2, 2, 2]
    assert {r.trials for r in found.within_presentations.values()} == {6}
    assert (found.transactions, found.presentations, found.lacking.errors) == (8, 19, 1)
    assert (system.times.enrolment_s.most, system.times.enrolment_s.mean) == (5, 2.75)
    assert (system.times.failed_enrolment_s.count, system.times.failed_enrolment_s.mean) == (1, 8)


def test_leaving_after_a_failed_enrolment_does_not_flatter_the_system(scripted):
    lab = scripted()
    (subject,) = lab.register(1)
    lab.visit(subject, enrolment=[["quality"]], stop_after=1, state="left")
    found = lab.results().systems["a"].enrolment
    assert (counts(found.fte), found.cut_short) == ((1, 1), 1)
    lab.visit(subject, impostor=[["quality"]], target=subject)
    found = lab.results().systems["a"].enrolment
    assert (counts(found.fte), counts(found.within_transactions[1])) == ((0, 1), (1, 1))


def test_a_new_reference_restarts_the_interval_and_voids_its_comparisons(scripted):
    lab = scripted(impostor=0, visits=3)
    (subject,) = lab.enrolled(1)
    lab.study.clock.sleep(10 * DAY_S)
    lab.visit(subject, genuine=[[20]])
    assert lab.results().systems["a"].enrolment_to_probe_days.mean == pytest.approx(10, abs=0.01)
    corrections.re_enrol(lab.study, subject, "a", "The wrong finger")
    lab.visit(subject)
    found = lab.results().systems["a"]
    assert (counts(found.rates["fte"]), counts(found.rates["frr"])) == ((0, 1), (0, 1))
    assert found.enrolment_to_probe_days.most == pytest.approx(0, abs=0.01)


def test_rates_of_attempts_count_each_transaction_once(scripted):
    lab = scripted(genuine=4, impostor=2)
    genuine = [[20], ["quality", 20, 80], [20, "quality", 80], ["quality"]]
    lab.visit(lab.enrolled(2)[0], genuine=genuine, impostor=[[10, 90], ["quality", 90]])
    found = lab.results().systems["a"]
    keys = ("fta", "fnmr", "fmr")
    assert [counts(found.rates[key]) for key in keys] == [(2, 4), (3, 3), (1, 2)]
    assert [counts(found.effort[3][key]) for key in keys] == [(5, 12), (5, 7), (2, 3)]
    assert (found.curve.det.mated, found.curve.det.non_mated) == (3, 2)
    assert counts(found.rates["fnmr_first"]) == (2, 2)


@pytest.mark.parametrize(
    ("analysis", "made_by_first_release", "rule"),
    [
        ({"barred": "planned"}, False, "planned"),
        ({"barred": "attended"}, True, "attended"),
        ({}, False, "attended"),
        ({}, True, "planned"),
    ],
)
def test_the_rule_for_failed_enrollees(
    scripted, monkeypatch, analysis, made_by_first_release, rule
):
    with monkeypatch.context() as patch:
        if made_by_first_release:
            keep = Records.set_fact
            patch.setattr(Records, "set_fact", lambda r, k, v: k == "barred" or keep(r, k, v))
        lab = scripted({"analysis": analysis}, visits=3)
    (subject,) = lab.register(1)
    lab.visit(subject, enrolment=[LACKS])
    lab.visit(subject)
    reception.miss(lab.study, subject)
    rates = lab.results().systems["a"].rates
    found = {key: counts(rate) for key, rate in rates.items() if key.startswith("gf")}
    if rule == "planned":
        assert (found.pop("gfrr_attended"), found.pop("gfar_attended")) == ((1, 1), (0, 1))
    barred = 2 if rule == "planned" else 1
    assert found == {"gfrr": (barred, barred), "gfar": (0, barred)}


def test_attempts_after_the_decision_are_in_no_rate(scripted):
    lab = scripted({"procedure.hide_outcome": True})
    first, _ = lab.enrolled(2)
    lab.visit(first, genuine=[[20, 80, 20]], impostor=[[90, "quality", 90]])
    rates = lab.results().systems["a"].effort[3]
    assert [counts(rates[key]) for key in ("fnmr", "fmr", "fta")] == [(1, 2), (1, 1), (0, 2)]


def test_a_correction_moves_the_decision(scripted):
    lab = scripted({"systems.a": keyed(scores="none")}, impostor=0)
    (subject,) = lab.enrolled(1)
    visit = lab.visit(subject, genuine=[["-"]])
    (made,) = lab.study.transactions.in_visit(visit.id)
    second = lab.study.transactions.attempts(made.id)[1]
    corrections.correct_attempt(lab.study, made.id, second.id, "match", None, "A slip")
    found = lab.results().systems["a"]
    assert counts(found.effort[3]["fnmr"]) == (1, 2)
    assert [found.effort[n]["frr"].errors for n in (1, 2, 3)] == [1, 0, 0]
    assert found.times.recognition_s.count == 0
    late = "SELECT after_decision FROM attempts WHERE transaction_id = ? ORDER BY number"
    assert query(lab.folder, late, made.id) == [(0,), (0,), (1,)]
    corrections.correct_attempt(lab.study, made.id, second.id, "non_match", None, "It was right")
    assert query(lab.folder, late, made.id) == [(0,), (0,), (0,)]


def test_twins_are_shown_apart(scripted):
    lab = scripted({"crew.pair_relatives": True})
    twin, other_twin, stranger = lab.enrolled(3)
    corrections.relate(lab.study, twin, other_twin, "twin")
    for subject, target in ((twin, other_twin), (other_twin, twin)):
        lab.visit(subject, impostor=[[90]], target=target)
    lab.visit(stranger)
    found = lab.results().systems["a"]
    assert (counts(found.rates["far"]), counts(found.related[1].rates["far"])) == ((0, 1), (2, 2))
    assert found.curve.det.non_mated == 1


def test_an_erased_target_is_reconciled(scripted):
    lab = scripted()
    crew = lab.enrolled(3)
    for subject in crew:
        lab.visit(subject)
    erasure.erase(lab.study, crew[1])
    results = lab.results()
    sums = results.reconciliation["a"]
    assert (sums.expected, sums.erased, sums.unexplained) == (6, 1, 0)
    assert counts(results.systems["a"].rates["far"]) == (0, 1)
    assert not results.flags


def test_voice_levels_and_impostor_levels_are_never_pooled(scripted):
    voice = {"levels": ["id", "name", "phrase"], "combine": "majority"}
    effort = {"presentations_per_attempt": 1, "attempts_per_transaction": 2}
    plan = system(modality="voice", voice=voice, recognition=effort, enrolment={})
    lab = scripted({"systems.a": plan, "visits.1.informed": 1})
    subject, _ = lab.enrolled(2)
    lab.visit(subject, genuine=[[80, 20, 80, 20, 20]], impostor=[[10], [90]])
    found = lab.results().systems["a"]
    assert [found.effort[n]["frr"].errors for n in (1, 2)] == [1, 0]
    levels = found.verification_levels
    assert [counts(level.rates["fnmr"]) for level in levels.values()] == [(0, 1), (1, 1), (1, 1)]
    assert (counts(found.rates["fnmr"]), counts(found.effort[2]["fnmr"])) == ((0, 1), (3, 5))
    assert [level.rates["frr"].errors for level in levels.values()] == [0, 0, 1]
    assert [counts(m.rates["fmr"]) for m in found.impostor_levels.values()] == [(0, 1), (1, 1)]
    assert counts(found.rates["far"]) == (0, 1)
    informed = everything(lab.results())["systems"]["a"]["impostor_levels"]["2"]
    assert [level["far"]["value"] for level in informed["verification_levels"].values()] == [1] * 3


def test_voids_and_guidance_by_operator(scripted):
    lab = scripted(impostor=0)
    first, second = lab.enrolled(2)
    lab.visit(first)
    reception.hand_over(lab.study, "CD")
    visit = lab.visit(second, genuine=[Voided([20], "wrong_prompt")])
    repeat = lab.study.transactions.in_visit(visit.id)[-1]
    for _ in range(2):
        lab.study.events.add("extra_guidance", transaction_id=repeat.id, system="a")
    found = lab.results().systems["a"]
    assert {n: counts(r) for n, r in found.voids.by_operator.items()} == {
        "AB": (0, 3),
        "CD": (1, 2),
    }
    assert [counts(rate) for rate in found.voids.by_outcome.values()] == [(0, 4), (1, 1), (0, 0)]
    assert counts(found.guidance.beyond_policy.overall) == (1, 4)
    assert counts(found.guidance.beyond_policy.by_operator["CD"]) == (1, 1)


def test_times_and_throughput(scripted):
    lab = scripted(genuine=3, impostor=0)
    lab.visit(*lab.enrolled(1), genuine=[[80], [20, 80], [20]])
    times = lab.results().systems["a"].times
    assert (times.recognition_s.count, times.recognition_s.mean) == (2, 1.5)
    assert times.failed_recognition_s.mean == 3
    assert (times.transactions_per_hour, times.accepted_per_hour) == pytest.approx((1800, 1200))


def test_a_transaction_without_a_time_is_not_in_the_throughput(scripted):
    lab = scripted(genuine=2, impostor=0)
    untimed, _ = lab.study.transactions.in_visit(lab.visit(*lab.enrolled(1)).id)
    lab.study.transactions.end(untimed.id, "decided", "result", accepted=True)
    times = lab.results().systems["a"].times
    assert (times.transactions_per_hour, times.accepted_per_hour) == pytest.approx((3600, 3600))


def test_effort_runs_to_the_highest_limit_of_recognition(scripted):
    limit = "systems.a.recognition.attempts_per_transaction"
    lab = scripted({limit: 1, "systems.a.enrolment.attempts_per_transaction": 4}, impostor=0)
    first, second = lab.enrolled(2)
    assert lab.results().systems["a"].effort == {}
    lab.visit(first, genuine=[[20]])
    lab.amend({limit: 2})
    lab.visit(second, genuine=[[20, 80]])
    effort = lab.results(pool=True).systems["a"].effort
    assert {n: counts(rates["frr"]) for n, rates in effort.items()} == {1: (2, 2), 2: (1, 2)}


def test_two_levels_are_shown_apart_and_have_their_note(scripted):
    lab = scripted(
        {"systems.a": system(modality="voice", voice={"levels": ["id", "name"]}, enrolment={})}
    )
    lab.visit(lab.enrolled(2)[0], genuine=[[80, 20]])
    found = lab.results().systems["a"]
    errors = {name: level.rate(" FRR").errors for name, level in found.verification_levels.items()}
    assert errors == {"1: id": 0, "2: name": 1}
    (note,) = found.notes
    assert "first of its 2 levels" in note
    with pytest.raises(MusterError, match="no measure 'fr'"):
        found.rate("fr")


def test_a_silent_sensor_leaves_a_gap(scripted):
    lab = scripted({"environment": {"limits": {"temperature": {"most": 25}}}})
    for value in (21.0, 30.0, None):
        if value:
            lab.study.events.add_readings("t", [Reading("temperature", value)], fresh_s=60)
        lab.enrolled(1)
        lab.study.clock.sleep(100)
    (room,) = lab.results().room
    assert (room.attempts, room.covered, room.outside_limits) == (3, 2, 1)
    assert room.during_attempts.mean == 25.5


@pytest.mark.parametrize(("adapts", "known"), [("no", True), ("yes", False), ("unknown", False)])
def test_adaptation_is_unknown_until_the_system_reports_it(scripted, adapts, known):
    lab = scripted({"systems.a.adapts": adapts}, genuine=2)
    visit = lab.visit(lab.enrolled(2)[0])
    assert (lab.results().systems["a"].adaptation is not None) == known
    ledger = lab.study.transactions
    made = next(t for t in ledger.in_visit(visit.id) if t.kind == "genuine")
    (attempt,) = ledger.attempts(made.id)
    ledger.end_attempt(attempt.id, replace(attempt.result, adapted=True))
    found = lab.results().systems["a"]
    assert {kind: counts(rate) for kind, rate in found.adaptation.items()} == {
        "genuine": (1, 2),
        "impostor": (0, 1),
    }
    assert found.at_threshold(60).adaptive


def test_a_reassigned_visit_and_a_second_registration(scripted):
    lab = scripted()
    badge, really, again = lab.enrolled(3)
    visit = lab.visit(badge, genuine=[[20]], impostor=[[80]], target=really)
    lab.visit(again, genuine=[[20]])
    corrections.reassign(lab.study, visit.id, really, "The sign-in sheet")
    corrections.relate(lab.study, badge, again, "same")
    results = lab.results()
    rates = results.systems["a"].rates
    assert [counts(rates[key]) for key in ("fte", "frr", "far")] == [(0, 2), (0, 1), (0, 1)]
    assert results.reconciliation["a"].unexplained == 0
