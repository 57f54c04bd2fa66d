"""What a reader must be told beside a figure, in each place where it appears."""

import json

import pytest
from scipy.stats import beta

import muster_analysis as ma
from muster_analysis.presentation import cells
from muster_analysis.report.renderers.html import to_html
from muster_app.gui.pages.results.messages import ResultsRequest
from muster_app.gui.pages.results.sheets import Sheets
from muster_app.operations.results import interim_summary
from muster_station.desk import reception
from tests.support.reports import Page, Report
from tests.support.scripted import LACKS, Scripted
from tests.support.studies import muster

CHANGE = "the claim's limit was changed from 1% to 60%"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    claim = {"system": "a", "measure": "frr", "below": 0.01}
    changes = {"claims": [claim], "analysis.barred": "planned", "analysis.method": "korn-graubard"}
    with Scripted(tmp_path_factory.mktemp("shown") / "s", changes, systems="ab", genuine=3) as lab:
        gone, unenrolled = lab.register(2)
        lab.visit(gone, enrolment=[LACKS])
        reception.miss(lab.study, gone)
        lab.visit(unenrolled, on="b", enrolment=[LACKS])
        men = lab.enrolled(6, demographics={"age": 40, "gender": "male"})
        for number, subject in enumerate([unenrolled, *men, *lab.enrolled(6)]):
            lab.visit(subject, on="a", genuine=[[20]] * 2 if number in (0, 1) else [])
        lab.amend({"claims": [claim | {"below": 0.6}]})
    return lab.folder


@pytest.fixture(scope="module")
def report(folder):
    return Report(folder)


@pytest.fixture(scope="module")
def text(report):
    return " ".join(Page(to_html(report.document)).text.split())


def test_a_claim_that_was_tuned_afterwards_is_marked_everywhere(folder, report, text):
    assert CHANGE in " ".join(muster("results", folder).stdout.split())
    for found in (
        json.loads(muster("results", folder, "--json").stdout),
        interim_summary(report.results),
    ):
        (claim,) = found["claims"]
        assert (claim["verdict"], claim["changed_after_outcomes"]) == ("supported", [CHANGE])
    remark = Sheets(report.results).answer(ResultsRequest("claims")).parts[0]
    assert CHANGE in remark.text and remark.tone == "warning"
    assert "supported, so far, but on terms that were set or changed after outcomes existed" in text
    assert CHANGE in text


def test_the_report_names_the_method_and_its_terms_give_the_limits(report, text):
    assert "Method: Korn-Graubard" in text
    terms = next(
        row for row in report.table("recomputing each interval") if row["Measure"] == "FRR"
    )
    p, size = int(terms["k"]) / int(terms["N"]), float(terms["E"])
    high = beta.ppf(0.975, p * size + 1, (1 - p) * size)
    assert (p, high) == pytest.approx((4 / 39, report.results.systems["a"].rates["frr"].high), 1e-4)


def test_the_attended_figure_stands_beside_the_planned_one(report, text):
    errors = {row["Measure"]: (row["Errors"], row["Trials"]) for row in report.table(". a")}
    assert (errors["GFRR"], errors["GFRR, attended visits"]) == (("7", "42"), ("4", "39"))
    assert "attended visits: 10.3%" in text


def test_a_difference_says_whom_it_rests_on_and_what_it_could_miss(folder, report, text):
    (found,) = (c.difference for c in report.results.comparisons if c.measure == "frr")
    assert (found.subjects, found.first.errors, found.significant) == (12, 2, False)
    assert "5.56% − 0% 12 subjects" in text
    assert f"{100 * found.high:.0f} points in FRR" in text
    by_gender = " ".join(muster("results", folder, "--by", "gender").stdout.split())
    assert "is significant. The study could have missed differences" in by_gender


@pytest.mark.parametrize(("value", "shown"), [(10.746, "10.7"), (0.1249, "0.12"), (1e-9, "0")])
def test_a_time_is_rounded_once(value, shown):
    assert cells.summary(ma.summarise([value, 20]))[3].text == shown
