"""A small rehearsal against a lab's own profile, through the command line, window and report."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from muster_analysis.schemes import cross_comparison
from muster_analysis.schemes.judging import judge_profile
from muster_analysis.study import analyse
from muster_app.gui.pages.results.messages import ResultsRequest
from muster_app.gui.pages.results.sheets import Sheets
from muster_app.operations.rehearsing import rehearsal
from muster_station.desk import corrections
from muster_station.store.offline import runs
from muster_station.store.study import Study
from tests.support.offline import invoke
from tests.support.studies import open_rehearsal, plan_text, query

OURS = """
title = "Our scheme"
source = "Our handbook"
edition = 2
confidence = 0.8
method = "bootstrap"
crew = { name = "Subjects", at_least = 6, genuine_each = 4 }
shares = [{ name = "Women", field = "gender", choice = "Female", at_least = 0.6 }]
rates = [
    { name = "FRR", measure = "frr", at_most = 0.9 },
    { name = "Strict FRR", measure = "frr", at_most = 0.2, optional = true },
    { name = "FAR", measure = "far", at_most = 0.9, offline = true, source = "An annex" },
    { name = "By gender", measure = "fnmr", field = "gender", times_overall = 1.1 },
]
attacks = [
    { name = "A", level = "A", at_most = 0.1, sources = 3, attacks_each = 4 },
    { name = "Any", at_most = 0.1, sources = 3, attacks_each = 4 },
    { name = "Pooled", pooled = true, at_most = 0.5, species = 2, sources = 3, attacks_each = 4 },
]
"""
CHANGES = {
    "profile": {"name": "attachments/ours.toml", "checked": True},
    "crew.size": 6,
    "crew.fields": {"gender": {"choices": ["female", "male"], "quotas": {"female": 3, "male": 3}}},
    "analysis.smallest_group": 1,
    "visits.1.genuine": 4,
    "environment": {},
    "systems.sensor.recognition.attempts_per_transaction": 3,
    "systems.sensor.source.settings.poor": 0.03,
    "attacks": {
        "sources": 3,
        "transactions": 4,
        "species": {
            "paper": {"modality": "fingerprint", "level": "A"},
            "glue": {"modality": "fingerprint", "level": "B"},
        },
    },
    "systems.sensor.matcher.settings": {
        "fnmr": 0.001,
        "fmr": 0.1,
        "iapmr": {"paper": 1e-6, "glue": 0.999},
        "fnmr_under": {"gender": {"male": 0.7}},
    },
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Before and after its offline run."""
    before = tmp_path_factory.mktemp("profile") / "a"
    with open_rehearsal(before, plan_text("fido", CHANGES)) as study:
        (before / "attachments/ours.toml").write_text(OURS)
        rehearsal.simulate(study, 6, {})
    after = shutil.copytree(before, before.with_name("b"))
    assert invoke("offline", str(after), "--workers", "1").exit_code == 0
    return before, after


def criteria(folder, *more):
    found = json.loads(invoke("results", str(folder), "--json", *more).stdout)["profile"]
    return found, {each["name"]: each for each in found["criteria"]}


def test_each_criterion_has_its_figure_limit_verdict_and_source(studies):
    profile, found = criteria(studies[1])
    assert (profile["name"], profile["verdicts"]) == ("ours.toml", {"sensor": "fail"})
    assert profile["checked"] and profile["planned"] and profile["final"]
    assert profile["changed_after_outcomes"] == []
    assert [found["Women"][key] for key in ("value", "limit", "verdict")] == [0.5, 0.6, "fail"]
    assert [found[n]["verdict"] for n in ("Subjects", "FRR", "FAR")] == ["pass"] * 3
    assert [found[n]["source"] for n in ("FRR", "FAR")] == ["Our handbook", "An annex"]
    assert found["Strict FRR"]["verdict"] != "pass"  # Six faultless subjects would show 27%.


def test_attacks_are_judged_by_level_by_the_worst_species_or_together(studies):
    found = criteria(studies[1])[1]
    assert [
        [found[n][key] for key in ("value", "of", "verdict")] for n in ("A", "Any", "Pooled")
    ] == [
        [0, "paper", "pass"],
        [1, "glue", "fail"],
        [0.5, "", "pass"],
    ]


def test_a_planted_differential_fails_its_criterion(studies):
    found = criteria(studies[1])[1]["By gender"]
    assert (found["of"], found["verdict"]) == ("male", "fail")


def test_far_counts_each_genuine_transaction_against_every_other_reference(studies):
    run = runs.load(*runs.current(studies[1]))
    scores = np.frombuffer(run.scores, "<f8").reshape(len(run.layout.probes), -1)
    sql = """SELECT p.id, a.transaction_id FROM presentations p JOIN attempts a ON a.id = attempt_id
        JOIN transactions t ON t.id = a.transaction_id
        WHERE t.kind = 'genuine' AND p.outcome IN ('match', 'non_match')"""
    transaction, accepted = dict(query(studies[1], sql)), {}
    for probe, row in zip(run.layout.probes, scores, strict=True):
        for target, score in zip(run.layout.gallery, row, strict=True):
            if target != probe.subject and probe.label in transaction:
                key = transaction[probe.label], target
                accepted[key] = accepted.get(key, False) or score >= 50
    rate = criteria(studies[1])[1]["FAR"]["rate"]
    assert (rate["errors"], rate["trials"]) == (sum(accepted.values()), 6 * 4 * 5)
    assert 0 < rate["errors"] < rate["trials"] < 5 * len(transaction)


def test_far_waits_for_an_offline_run_that_reproduces_the_live_decisions(studies, monkeypatch):
    found = criteria(studies[0])[1]["FAR"]
    assert (found["value"], found["verdict"]) == (None, "undecided")
    assert "muster offline" in found["needed"]
    real = cross_comparison.Matrix.of
    stricter = lambda run: replace(real(run), scores=real(run).scores - 20)  # noqa: E731
    monkeypatch.setattr(cross_comparison.Matrix, "of", stricter)
    far = judge_profile(analyse(studies[1])).criteria[4].outcome
    assert (far.value, far.verdict) == (None, "undecided")
    assert "does not reproduce" in far.needed


@pytest.mark.parametrize("name", ["fido-biolevel-1", "android-class-1", "nist-sp-800-63a-4"])
def test_too_little_data_passes_nothing(studies, name):
    profile, found = criteria(studies[1], "--profile", name)
    assert "pass" not in {each["verdict"] for each in found.values()}
    assert not (profile["checked"] or profile["planned"])


def test_progress_shows_what_is_needed_and_no_verdict(studies):
    sheets = Sheets(analyse(studies[0]))
    needed = sheets.answer(ResultsRequest("progress")).parts[0]
    assert [row[1] for row in needed.rows] == ["Women", "FAR"]
    assert "does not meet" in sheets.answer(ResultsRequest("claims")).parts[0].text


def edited(folder, tmp_path, *, profile=OURS, plan=None):
    folder = shutil.copytree(folder, tmp_path / "study")
    (folder / "attachments/ours.toml").write_text(profile)
    if plan:
        (folder / "plan.toml").write_text(plan_text("fido", CHANGES | plan))
        assert invoke("amend", str(folder), "--author", "A", "--reason", "B").exit_code == 0
    return folder


def test_a_limit_that_was_eased_after_the_outcomes_shows_in_the_summary(studies, tmp_path):
    eased = OURS.replace("at_most = 0.2", "at_most = 0.8").replace('"Any"', '"All"')
    folder = edited(studies[0], tmp_path, profile=f"checked = true  # Since today.\n{eased}")
    changes = [
        'the limit on attacks "Any" was removed',
        'at_most of the limit "Strict FRR" was changed from 0.2 to 0.8',
        'the limit on attacks "All" was added',
    ]
    assert criteria(folder)[0]["changed_after_outcomes"] == changes
    invoke("report", str(folder), "--out", str(tmp_path / "r.html"))
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "from 0.2 to 0.8" in text.partition("own comparison")[0]


def test_a_species_that_was_moved_out_of_a_limit_shows(studies, tmp_path):
    species = CHANGES["attacks"]["species"] | {"glue": {"modality": "fingerprint", "level": "C"}}
    plan = {"attacks": CHANGES["attacks"] | {"species": species}, "crew.size": 5}
    assert criteria(edited(studies[0], tmp_path, plan=plan))[0]["changed_after_outcomes"] == [
        "the crew's size was changed from 6 to 5",
        "a species was moved from level B to C",
    ]


@pytest.mark.parametrize("group", ['choice = "femal"', "values = { most = 17 }"])
def test_a_share_that_nobody_could_be_in_does_not_pass(studies, tmp_path, group):
    profile = OURS.replace('choice = "Female", at_least = 0.6', f"{group}, at_most = 0.1")
    found = criteria(edited(studies[0], tmp_path, profile=profile))[1]["Women"]
    assert (found["verdict"], found["value"]) == ("undecided", None)
    assert "female, male" in found["needed"]


def test_a_group_too_small_to_show_is_not_passed_among_others(studies, tmp_path):
    profile = OURS.replace("times_overall = 1.1", "at_most = 0.99")
    folder = edited(studies[0], tmp_path, profile=profile, plan={"analysis.smallest_group": 4})
    found = criteria(folder)[1]["By gender"]
    assert (found["verdict"], found["value"], found["of"]) == ("undecided", None, "")
    assert "too few to judge" in found["remark"]


def test_attacks_on_a_stricter_threshold_than_the_visits_had_pass_nothing(tmp_path):
    changes = CHANGES | {"crew.size": 3, "visits.1.genuine": 1, "visits.1.impostor": 0}
    first = changes | {"attacks": CHANGES["attacks"] | {"sources": 1}}
    first["systems.sensor.matcher.settings"] = {"iapmr": {"paper": 1e-6, "glue": 1e-6}}
    stricter = first | {"attacks": CHANGES["attacks"], "systems.sensor.threshold": 1000}
    with open_rehearsal(tmp_path / "a", plan_text("fido", first)) as study:
        (study.folder / "attachments/ours.toml").write_text(OURS)
        rehearsal.simulate(study, 3, {})
        study.set_plan(plan_text("fido", stricter), "A", "B")
        rehearsal.simulate(study, 3, {})
    results = analyse(tmp_path / "a")
    assert results.systems["sensor"].attacks.pooled.attacks == 24
    profile, judged = criteria(tmp_path / "a")
    assert profile["changed_after_outcomes"] == ["the number of attacks planned was changed"]
    found = judged["Any"]
    assert (found["verdict"], found["rate"]["trials"]) == ("undecided", 4)
    assert "no visit was held" in found["remark"]


def test_a_pass_says_that_accepted_attacks_were_voided(studies, tmp_path):
    folder = edited(
        studies[0], tmp_path, profile=OURS.replace("species = 2, sources = 3", "sources = 2")
    )
    [(id,)] = query(folder, "SELECT min(id) FROM transactions WHERE species = 'glue'")
    with Study(folder) as study:
        corrections.void_and_repeat(study, id, "equipment", "AB")
    found = criteria(folder)[1]["Pooled"]
    assert (found["verdict"], found["value"]) == ("pass", 11 / 23)
    assert found["remark"] == "Voided, and so not counted: 1 accepted attack."


def test_a_lost_profile_does_not_hold_back_the_results(studies, tmp_path):
    folder = shutil.copytree(studies[0], tmp_path / "study")
    (folder / "attachments/ours.toml").unlink()
    done = invoke("results", str(folder))
    assert (done.exit_code, "FRR" in done.stdout, "no profile" in done.stderr) == (0, True, True)


def test_the_report_has_the_verdicts_and_withholds_them_from_a_supplier(studies, tmp_path):
    def report(*more):
        assert (
            invoke("report", str(studies[1]), "--out", str(tmp_path / "r.html"), *more).exit_code
            == 0
        )
        return (tmp_path / "r.html").read_text(encoding="utf-8")

    text = report()
    assert "sensor does not meet the profile Our scheme" in text
    assert "Demographic differentials" in text
    assert "certified" not in text
    assert "Our handbook" not in report("--supplier", "sensor")
