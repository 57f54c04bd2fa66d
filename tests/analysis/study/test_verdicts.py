"""The plan's claims."""

import pytest
from scipy.stats import binomtest

from muster_analysis.report.sections import summary
from muster_analysis.study.as_json import plain
from muster_station.errors import MusterError
from tests.support.scripted import LACKS, system


def claim(measure, below, **more):
    return {"system": "a", "measure": measure, "below": below} | more


def test_the_interval_supports_rejects_or_leaves_undecided(scripted):
    claims = [claim("fte", 0.5), claim("frr", 0.1), claim("far", 0.001)]
    lab = scripted({"claims": claims, "crew.size": 12})
    *crew, last = lab.enrolled(12)
    for subject in crew:
        lab.visit(subject, genuine=[[20]])
    judged = lab.results().claims
    assert [found.verdict for found in judged] == ["supported", "rejected", "undecided"]
    assert [found.final for found in judged] == [True, False, False]
    assert "provisional" in judged[1].sentence
    lab.visit(last)
    assert all(
        found.final and "provisional" not in found.sentence for found in lab.results().claims
    )


def test_a_claim_is_judged_on_the_headline_rate_by_the_plans_method(scripted):
    lab = scripted({"claims": [claim("fnmr", 0.3)], "analysis.method": "wilson"}, impostor=0)
    for number, subject in enumerate(lab.enrolled(30)):
        lab.visit(subject, genuine=[["quality", 20] if number < 4 else [80]])
    (judged,) = lab.results().claims
    assert (judged.rate.errors, judged.rate.trials) == (4, 30)
    assert judged.rate.high == pytest.approx(binomtest(4, 30).proportion_ci(method="wilson").high)
    assert (judged.verdict, judged.rate.method) == ("supported", "Wilson on effective trials")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"claims": [claim("frr", 0.9)]}, "the claim's limit was changed from 10% to 90%"),
        ({"claims": [claim("frr", 0.1), claim("frr", 0.9)]}, "the claim was added"),
        ({"claims": [claim("frr", 0.1), claim("fte", 0.9)]}, "the claim was added"),
        ({"claims": []}, "the claim was withdrawn"),
        ({"crew.size": 1}, "the crew's size was changed from 150 to 1"),
        ({"visits.1.genuine": 2}, "the transactions planned for each subject were changed"),
        ({"analysis.confidence": 0.8}, "the confidence level was changed from 95% to 80%"),
        ({"analysis.sides": 1}, "the number of sides was changed from 2 to 1"),
        (
            {"analysis.method": "wilson"},
            'the interval\'s method was changed from "default" to "wilson"',
        ),
    ],
)
def test_terms_that_change_after_outcomes_are_marked(scripted, changes, said):
    lab = scripted({"claims": [claim("frr", 0.1)]}, impostor=0)
    lab.visit(*lab.enrolled(1))
    lab.amend(changes)
    judged = lab.results().claims[-1]
    assert judged.changed_after_outcomes == (said,)
    assert said in judged.sentence


def test_a_verdict_is_final_and_unmarked_only_with_the_planned_crew(scripted):
    lab = scripted({"claims": [claim("fte", 0.9)], "crew.size": 2})
    found = []
    for _ in range(3):
        lab.enrolled(1)
        found += lab.results().claims
    assert [(judged.final, judged.changed_after_outcomes) for judged in found] == [
        (False, ()),
        (True, ()),
        (True, ("the crew grew to 3, beyond the 2 planned",)),
    ]
    assert "The planned crew lacks 1 subject." in found[0].sentence


def test_a_withdrawn_claim_keeps_its_verdict_in_the_summary(scripted):
    lab = scripted({"claims": [claim("far", 0.5)]}, impostor=0)
    lab.amend({"claims": [claim("frr", 0.4, method="sequential", good=0.01)]})
    lab.visit(*lab.enrolled(1), genuine=[[20]])
    lab.amend({"claims": []})
    (judged,) = lab.results().claims
    assert (judged.withdrawn, plain(judged)["verdict"]) == (True, "rejected")
    said = summary._claim(judged)
    assert "withdrawn after outcomes existed. It would be rejected." in said
    assert all("not show that it is as high as 40%" in text for text in (said, judged.sentence))


def test_terms_that_were_fixed_before_the_systems_outcomes_are_not_marked(scripted):
    lab = scripted({"claims": [claim("frr", 0.1)]})
    lab.amend({"claims": [claim("frr", 0.2)]})
    lab.enrolled(1)
    lab.amend({"analysis.confidence": 0.8})
    claims = [claim("frr", 0.2), claim("frr", 0.2, system="b")]
    lab.amend({"analysis.confidence": 0.95, "systems.b": system(), "claims": claims})
    lab.enrolled(1)
    assert [judged.changed_after_outcomes for judged in lab.results().claims] == [(), ()]


@pytest.mark.parametrize("measure", ["fnmr", "fmr", "gfar"])
def test_a_rate_that_steps_would_misstate_is_refused_in_the_plan(scripted, measure):
    with pytest.raises(MusterError, match=f"cannot judge {measure.upper()}"):
        scripted({"claims": [claim(measure, 0.5, method="sequential", good=0.1)]})


def test_the_sequential_test_steps_by_finished_subject(scripted):
    sequential = claim("gfrr", 0.5, method="sequential", good=0.1)
    lab = scripted({"claims": [sequential]}, impostor=0, visits=3)
    barred, (shaky, *good) = *lab.register(1), lab.enrolled(13)
    lab.visit(barred, enrolment=[LACKS])
    for subject in (barred, shaky, *good):
        lab.visit(subject, genuine=[[20 if subject == shaky else 80]])
    assert lab.results().claims[0].sequential.path == ()
    for subject in (shaky, barred):
        lab.visit(subject)
    (judged,) = lab.results().claims
    assert (judged.sequential.path, judged.final) == ((0.5, 1.5), False)
    for subject in good:
        lab.visit(subject)
    (judged,) = lab.results().claims
    # a = 1.340 and c = 0.2675, so 1.5 errors are first under the line at step 11.
    assert (judged.sequential.path, judged.verdict) == ((0.5, *[1.5] * 10), "supported")


def test_impostor_steps_share_nobody_and_never_change(scripted):
    lab = scripted({"claims": [claim("far", 0.1, method="sequential", good=0.01)]}, visits=3)
    crew = lab.enrolled(6)
    for subject in crew:
        lab.visit(subject, impostor=[[90 if subject in crew[1:3] else 10]])
    before = lab.results().claims[0].sequential
    assert (before.path, before.unit) == ((0, 1, 1), "pair")
    for subject in crew:
        lab.visit(subject, impostor=[[90]])
    assert lab.results().claims[0].sequential == before
